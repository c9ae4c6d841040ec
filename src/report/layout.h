/* Fits printable UTF-8 into terminal columns. */
#pragma once

#include "base/text.h"

#define ELLIPSIS "…"

enum alignment { ALIGN_LEFT, ALIGN_RIGHT };

void layout_add_repeated(struct text *text, const char *unit, size_t count);

/* Appends `string`, cut with an ellipsis if it is wider than `columns`. Returns the width used. */
size_t layout_add_clipped(struct text *text, const char *string, size_t columns);

/* Appends `string`, clipped or padded with spaces to exactly `columns`. */
void layout_add_padded(struct text *text, const char *string, size_t columns,
                       enum alignment alignment);

/* Block characters fill a cell in eighths. */
enum { EIGHTHS = 8 };

/* Returns `fraction` of `cells` in eighths of a cell; at least 1 if `fraction` is positive. */
size_t layout_count_eighths(double fraction, size_t cells);
void layout_add_bar(struct text *text, size_t eighths);

/* Returns the next line of `*rest` and advances `*rest`, to "" after the last line. Breaks at a
 * newline, else at the last space within `columns`, else inside a word. Keeps the indentation after
 * a newline. */
struct bytes layout_take_line(const char **rest, size_t columns);
