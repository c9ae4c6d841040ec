#include "engine/batch_queue.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/macros.h"
#include "base/memory.h"

enum { WAKE_THRESHOLD = 6 }; /* batches that are ready before a blocked thread is woken */

struct batch_queue {
    pthread_mutex_t mutex;
    pthread_cond_t not_empty, not_full;
    size_t capacity;
    struct batch **batches, **ring;
    struct batch **free_batches; /* a stack, so that the next batch is still in the CPU cache */
    size_t allocated_count, free_count, head_index, queued_count;
    bool closed;
    struct queue_progress *progress; /* may be NULL */
    void (*consume_directly)(void *context, struct batch *batch);
    void *direct_context;
};

struct batch_queue *batch_queue_create(size_t max_batch_count)
{
    struct batch_queue *queue = NEW(struct batch_queue);
    pthread_mutex_init(&queue->mutex, NULL);
    pthread_cond_init(&queue->not_empty, NULL);
    pthread_cond_init(&queue->not_full, NULL);
    queue->capacity = MAX(max_batch_count, (size_t)2 * WAKE_THRESHOLD);
    queue->batches = memory_allocate(3 * queue->capacity, sizeof(struct batch *));
    queue->ring = queue->batches + queue->capacity;
    queue->free_batches = queue->ring + queue->capacity;
    return queue;
}

void batch_queue_free(struct batch_queue *queue)
{
    for (size_t i = 0; i < queue->allocated_count; i++)
        free(queue->batches[i]);
    free(queue->batches);
    pthread_cond_destroy(&queue->not_full);
    pthread_cond_destroy(&queue->not_empty);
    pthread_mutex_destroy(&queue->mutex);
    free(queue);
}

void batch_queue_set_progress(struct batch_queue *queue, struct queue_progress *progress)
{
    queue->progress = progress;
}

void batch_queue_bypass(struct batch_queue *queue,
                        void (*consume)(void *context, struct batch *batch), void *context)
{
    queue->consume_directly = consume;
    queue->direct_context = context;
}

static struct batch *swap_batch(void *context, struct batch *filled)
{
    struct batch_queue *queue = context;
    if (filled && queue->consume_directly) {
        queue->consume_directly(queue->direct_context, filled);
        return filled;
    }
    if (filled && queue->progress)
        queue->progress->produced_count++;
    pthread_mutex_lock(&queue->mutex);
    if (filled)
        queue->ring[(queue->head_index + queue->queued_count++) % queue->capacity] = filled;
    if (queue->free_count == 0 && queue->allocated_count < queue->capacity)
        queue->free_batches[queue->free_count++] = queue->batches[queue->allocated_count++] =
            NEW(struct batch);
    while (queue->free_count == 0)
        pthread_cond_wait(&queue->not_full, &queue->mutex);
    struct batch *empty = queue->free_batches[--queue->free_count];
    const bool should_wake = queue->queued_count == WAKE_THRESHOLD;
    pthread_mutex_unlock(&queue->mutex);
    if (should_wake)
        pthread_cond_signal(&queue->not_empty);
    return empty;
}

struct batch_sink batch_queue_get_sink(struct batch_queue *queue)
{
    return (struct batch_sink){queue, swap_batch};
}

void batch_queue_wake_consumer(struct batch_queue *queue)
{
    if (!batch_queue_is_empty(queue))
        pthread_cond_signal(&queue->not_empty);
}

void batch_queue_close(struct batch_queue *queue)
{
    pthread_mutex_lock(&queue->mutex);
    queue->closed = true;
    if (queue->progress)
        queue->progress->produced_count++; /* the consumer has to run once more */
    pthread_mutex_unlock(&queue->mutex);
    pthread_cond_signal(&queue->not_empty);
}

struct batch *batch_queue_pop_batch(struct batch_queue *queue, struct batch *previous_batch)
{
    pthread_mutex_lock(&queue->mutex);
    if (previous_batch)
        queue->free_batches[queue->free_count++] = previous_batch;
    if (queue->free_count == WAKE_THRESHOLD)
        pthread_cond_signal(&queue->not_full);
    if (previous_batch && queue->progress)
        queue->progress->consumed_count++;
    while (queue->queued_count == 0 && !queue->closed)
        pthread_cond_wait(&queue->not_empty, &queue->mutex);
    struct batch *next = NULL;
    if (queue->queued_count > 0) {
        next = queue->ring[queue->head_index];
        queue->head_index = (queue->head_index + 1) % queue->capacity;
        queue->queued_count--;
    }
    pthread_mutex_unlock(&queue->mutex);
    return next;
}

bool batch_queue_is_empty(struct batch_queue *queue)
{
    pthread_mutex_lock(&queue->mutex);
    const bool empty = queue->queued_count == 0;
    pthread_mutex_unlock(&queue->mutex);
    return empty;
}
