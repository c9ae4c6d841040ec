/* Runs a consumer thread only on otherwise idle CPUs while it keeps up with its queue, so that it
 * does not delay the server and its clients. Leaving SCHED_IDLE takes CAP_SYS_NICE, so a helper
 * process sets the policy. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

/* In memory that the helper shares. */
struct queue_progress {
    atomic_uint_least64_t produced_count, consumed_count;
    atomic_int consumer_id; /* see idle_scheduler_register_consumer() */
};

struct idle_scheduler;

#ifdef HAVE_LIBCAP_NG

/* `capacity` is the size of the queue. Returns NULL if the thread has to keep its policy. Call it
 * before privileges are dropped and threads start. */
struct idle_scheduler *idle_scheduler_start(uint64_t capacity);

/* Returns NULL for NULL. */
struct queue_progress *idle_scheduler_get_progress(struct idle_scheduler *scheduler);

/* Makes the calling thread the one that is scheduled. Accepts NULL. */
void idle_scheduler_register_consumer(struct idle_scheduler *scheduler);

/* Call it after the consumer has ended. Accepts NULL. */
void idle_scheduler_stop(struct idle_scheduler *scheduler);

#else

#define idle_scheduler_start(capacity) NULL
#define idle_scheduler_get_progress(scheduler) NULL
#define idle_scheduler_register_consumer(scheduler) ((void)0)
#define idle_scheduler_stop(scheduler) ((void)0)

#endif
