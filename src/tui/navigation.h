/* The current tab, the stack of views opened from it, and the filter, sort order and scroll
 * position of each. */
#pragma once

#include "tui/viewport.h"
#include "tui/views/view.h"

enum { TAB_COUNT = 7, MAX_STACK_DEPTH = 4 };

struct view_state {
    const struct view *view;
    struct text subject, filter;
    struct sort_order sort;
    nanos cursor_time;
    struct viewport viewport;
};

struct navigation {
    struct view_state tabs[TAB_COUNT], stack[MAX_STACK_DEPTH];
    size_t tab, stack_depth;

    const struct snapshot *snapshot;
    size_t width, height;
    struct text_buffer buffer; /* of the top view; rewritten when `is_dirty` */
    bool is_dirty;
};

void navigation_init(struct navigation *navigation);
void navigation_free(struct navigation *navigation);

/* Borrows `snapshot` until the next call. */
void navigation_set_snapshot(struct navigation *navigation, const struct snapshot *snapshot);
void navigation_resize(struct navigation *navigation, size_t width, size_t height);

struct view_state *navigation_get_state(struct navigation *navigation);
const struct text_buffer *navigation_get_buffer(struct navigation *navigation);
/* Returns NULL if no row is selected. */
const struct row_link *navigation_get_selection(struct navigation *navigation);

void navigation_set_filter(struct navigation *navigation, const char *filter);

/* Whether `action` applies to the current view. True for actions that navigation does not handle.
 */
bool navigation_is_action_enabled(struct navigation *navigation, enum tui_action action);
/* Ignores `request` if its action is not enabled. */
void navigation_handle_request(struct navigation *navigation, struct tui_request request);

/* `row` and `column` are relative to the viewport. */
void navigation_handle_click(struct navigation *navigation, size_t row, size_t column);
void navigation_scroll(struct navigation *navigation, ptrdiff_t lines);
