/* Signal handling while the TUI owns the terminal. Non-fatal signals are queued in a pipe. */
#pragma once

#include "base/error.h"

enum { MAX_RESET_SEQUENCE_SIZE = 256 };

/* Saves the modes of `terminal_fd`, so call this before changing them. On a fatal signal or exit(),
 * the modes are restored and `reset_sequence` is written. */
bool signals_install_handlers(int terminal_fd, const char *reset_sequence, struct error *error);
void signals_restore_handlers(void);

/* Returns a descriptor that is readable while a signal is queued. */
int signals_get_fd(void);
/* Returns the number of the next queued signal, or 0. */
int signals_read_next(void);

/* Calls `before_stop`, stops the process with SIGTSTP, and returns after SIGCONT. */
void signals_suspend(void (*before_stop)(void));
