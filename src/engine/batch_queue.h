/* A bounded queue of batches from one producer thread to one consumer thread. A blocked thread is
 * woken only once several batches are ready, so most batches cost no system call. */
#pragma once

#include <stdbool.h>

#include "model/batch.h"
#include "platform/idle_scheduler.h"

struct batch_queue;

/* The producer blocks while `max_batch_count` batches are in use. They are allocated on demand. */
struct batch_queue *batch_queue_create(size_t max_batch_count);
void batch_queue_free(struct batch_queue *queue);

/* Makes `queue` count its batches in `progress`, which may be NULL. Call it before threads start.
 */
void batch_queue_set_progress(struct batch_queue *queue, struct queue_progress *progress);

/* Makes the producer pass each batch to `consume` itself. Call it before threads start. */
void batch_queue_bypass(struct batch_queue *queue,
                        void (*consume)(void *context, struct batch *batch), void *context);

/* For the producer. */
struct batch_sink batch_queue_get_sink(struct batch_queue *queue);
/* Wakes the consumer if any batch is queued. */
void batch_queue_wake_consumer(struct batch_queue *queue);
void batch_queue_close(struct batch_queue *queue);

/* For the consumer: releases `previous_batch`, unless it is NULL, and blocks until the next batch
 * is available. Returns NULL once `queue` is closed and empty. */
struct batch *batch_queue_pop_batch(struct batch_queue *queue, struct batch *previous_batch);

bool batch_queue_is_empty(struct batch_queue *queue);
