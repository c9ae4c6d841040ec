/* A child process that keeps a few capabilities after respscope has dropped its own. It parses no
 * traffic, ignores signals, and exits when its socket closes, so also when respscope is killed. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

struct helper_process {
    pid_t pid;  /* 0 if not started */
    int socket; /* SOCK_SEQPACKET */
};

/* Forks a process named `name` that calls `run`, which must return at the end of `socket`.
 * `capabilities` has a bit for each CAP_ number to keep. Call before any thread starts. */
bool helper_process_start(struct helper_process *helper, const char *name, uint64_t capabilities,
                          void (*run)(void *context, int socket), void *context,
                          struct error *error);

/* Called in the helper: lets helper_process_stop() return before the helper has exited. */
void helper_process_release_parent(int socket);

/* Ends the input of `helper`, if it was started, and waits until it exits or releases its parent.
 */
void helper_process_stop(struct helper_process *helper);
