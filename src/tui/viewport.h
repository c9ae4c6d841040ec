/* The visible range of a text buffer, and its selected line. */
#pragma once

#include <stddef.h>

#include "tui/text_buffer.h"

/* Start from {0}. */
struct viewport {
    size_t top, height;
    size_t selected;       /* a line index; valid if `row_id` is not 0 */
    uint64_t row_id;       /* of the selected line */
    bool tracks_selection; /* if false, the first row is selected, or the last in a log */
};

/* Call after `buffer` was rewritten. `follows_tail` is true if rows are appended, as in a log. */
void viewport_attach(struct viewport *viewport, const struct text_buffer *buffer, size_t height,
                     bool follows_tail);

/* Moves the selection by `lines`, or scrolls if no line is selectable. */
void viewport_move_selection(struct viewport *viewport, const struct text_buffer *buffer,
                             ptrdiff_t lines);
/* Scrolls by `lines` and keeps the selection visible. */
void viewport_scroll(struct viewport *viewport, const struct text_buffer *buffer, ptrdiff_t lines);
/* Selects the next row in `direction` if it opens `view`. Returns whether it did. */
bool viewport_select_adjacent(struct viewport *viewport, const struct text_buffer *buffer,
                              const struct view *view, ptrdiff_t direction);
void viewport_select_line(struct viewport *viewport, const struct text_buffer *buffer, size_t line);

/* Returns the line index shown on screen row `row`, which may be past the end of `buffer`. */
size_t viewport_get_line(const struct viewport *viewport, const struct text_buffer *buffer,
                         size_t row);
/* Returns NULL if no visible row is selected. */
const struct row_link *viewport_get_selection(const struct viewport *viewport,
                                              const struct text_buffer *buffer);
/* Returns the height without the pinned heading; at least 1. */
size_t viewport_get_page_height(const struct viewport *viewport, const struct text_buffer *buffer);
