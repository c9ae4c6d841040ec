/* A failing function returns a message for the user in a struct error; only src/cli prints it. */
#pragma once

#include <stdbool.h>

#include "base/macros.h"

enum exit_status { STATUS_DONE = 0, STATUS_GATE_FAILED = 1, STATUS_ERROR = 2 };

struct error {
    char message[1024];
};

/* Formats the message; `error->message` may be one of the arguments. Returns false, for
 * `return error_set(...)`. */
bool error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
