/* The parts of a finding that several views show. */
#pragma once

#include "tui/views/view.h"

enum color_role finding_get_severity_role(enum severity severity);

/* Returns a link that opens finding_view. */
struct row_link finding_get_link(const struct finding *finding);

/* Adds a linked line with the severity, rule and shape of `finding`. */
void finding_add_name(struct text_buffer *buffer, const struct finding *finding);

void finding_add_evidence_lines(struct text_buffer *buffer, const struct finding *finding);

/* Adds a bar of network, server and application time with a legend, if those times are known. */
void finding_add_time_breakdown(struct text_buffer *buffer, const struct finding *finding);

/* Adds a section that links to each finding for which `is_match` holds, if there is any. */
void finding_add_related(struct text_buffer *buffer, const struct view_query *query,
                         bool (*is_match)(const struct finding *finding, const char *subject));
