/* A trace as a sequence diagram of requests and replies, in time order. */
#pragma once

#include "model/finding.h"
#include "tui/text_buffer.h"

enum { TRACE_HEADING_LINES = 2 };

/* The first TRACE_HEADING_LINES lines hold `title`, the totals of `trace`, and the column labels.
 */
void trace_add_diagram(struct text_buffer *buffer, const struct trace *trace, const char *title);
