/* Terminal modes and input. Output goes to stdout; keys are read from the controlling terminal if
 * stdin carries the capture. */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "tui/bindings.h"

enum terminal_event_type {
    EVENT_NONE,
    EVENT_KEY,
    EVENT_CLICK,
    EVENT_WHEEL_UP,
    EVENT_WHEEL_DOWN,
    EVENT_RESIZE,
    EVENT_INTERRUPT, /* Ctrl-C or SIGTERM */
    EVENT_HANGUP,
};

struct terminal_event {
    enum terminal_event_type type;
    keystroke key;
    size_t row, column;
};

struct terminal;

/* Returns NULL if the terminal does not support full-screen output. */
struct terminal *terminal_open(struct error *error);
void terminal_close(struct terminal *terminal);

/* Waits for at most `timeout`, or indefinitely if it is negative. Handles Ctrl-Z internally. */
struct terminal_event terminal_wait_for_event(struct terminal *terminal, nanos timeout);
