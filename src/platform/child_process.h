/* The command of `run`. It is forked before privileges are dropped, and executed only once the
 * capture is active. Linux only. */
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "base/error.h"

/* The exit statuses of a POSIX shell. */
enum { STATUS_NOT_EXECUTABLE = 126, STATUS_NOT_FOUND = 127, STATUS_SIGNAL_BASE = 128 };

struct child_process {
    pid_t pid;
    int control_socket;
    const char *program;
    sigset_t previous_mask;
};

/* Call before any thread starts. Blocks the forwarded signals until child_process_wait() returns.
 */
bool child_process_fork(struct child_process *child, const char *const *argv, struct error *error);

/* Returns 0 if the command was executed, else the status to exit with. */
int child_process_exec(struct child_process *child, struct error *error);

/* Forwards signals to `child` until it exits, and returns its exit status. A child that was never
 * executed exits immediately. */
int child_process_wait(struct child_process *child);
