/* Worker threads, and a one-time event for them to wait on. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "base/clock.h"

/* Starts `function(context)` with all signals blocked, so that signals reach the main thread and
 * SIGPIPE becomes a failed write. `name` has at most 15 bytes. Returns 0 or an errno value. */
int thread_start(pthread_t *thread, const char *name, void *(*function)(void *), void *context);

/* Stays set once it is set. */
struct latch {
    pthread_mutex_t mutex;
    pthread_cond_t condition;
    _Atomic bool is_set;
};

void latch_init(struct latch *latch);
void latch_destroy(struct latch *latch);
void latch_set(struct latch *latch);

/* Returns false if `latch` is not set within `timeout`. */
bool latch_wait(struct latch *latch, nanos timeout);
