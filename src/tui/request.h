/* The request that a key or a click is mapped to. */
#pragma once

#include <stdint.h>

enum tui_action {
    ACTION_NONE,
    ACTION_UP,
    ACTION_DOWN,
    ACTION_PAGE_UP,
    ACTION_PAGE_DOWN,
    ACTION_HALF_PAGE_UP,
    ACTION_HALF_PAGE_DOWN,
    ACTION_FIRST,
    ACTION_LAST,
    ACTION_LEFT,
    ACTION_RIGHT,
    ACTION_OPEN,
    ACTION_BACK,
    ACTION_CANCEL,
    ACTION_NEXT_TAB,
    ACTION_PREVIOUS_TAB,
    ACTION_SHOW_TAB, /* argument: the tab index */
    ACTION_FILTER,
    ACTION_SORT_LEFT,
    ACTION_SORT_RIGHT,
    ACTION_SORT_BY, /* argument: an index into view_controls.sort_columns */
    ACTION_REVERSE,
    ACTION_SET_CURSOR, /* argument: a timestamp on the timeline */
    ACTION_PAUSE,
    ACTION_SCOPE,
    ACTION_SAVE,
    ACTION_HELP,
    ACTION_REDRAW,
    ACTION_QUIT,
};

struct tui_request {
    enum tui_action action;
    int64_t argument;
};
