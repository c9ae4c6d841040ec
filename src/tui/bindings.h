/* The table of key bindings, which drives dispatch, the help view and the footer. */
#pragma once

#include "base/units.h"
#include "tui/request.h"

/* A Unicode character, or the negated code of one of ncurses' function keys. */
typedef int32_t keystroke;

#define FUNCTION_KEY(code) (-(keystroke)(code))
#define CONTROL(letter) ((letter)&0x1f)

enum { ASCII_ESCAPE = 0x1b, ASCII_DELETE = 0x7f, BINDING_MAX_KEYS = 7 };

struct key_binding {
    const char *group; /* a section title in the help; set on the first binding of the section */
    enum tui_action action;
    keystroke keys[BINDING_MAX_KEYS]; /* a key's index is the argument of its request */
    const char *help;
    const char *label; /* in the footer, or NULL */
    unsigned priority; /* a narrow footer drops the lowest first */
};

/* Returns NULL if `index` is past the last binding. */
const struct key_binding *binding_get(size_t index);

struct tui_request binding_find_request(keystroke key);

/* Returns the names of all keys of `binding`: "↓ j". */
struct label binding_format_keys(const struct key_binding *binding);
struct label keystroke_get_name(keystroke key);
