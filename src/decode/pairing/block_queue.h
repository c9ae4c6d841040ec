/* A FIFO queue of entries of any size, in linked blocks. An entry keeps its address until it is
 * popped. In every function, `*total_bytes` is the memory of all queues that share the counter. */
#pragma once

#include <stdint.h>

#include "base/macros.h"

enum { QUEUE_ALIGNMENT = sizeof(uint64_t) };
enum { QUEUE_MAX_IDLE_BYTES = 8 << 20 }; /* above this total, empty queues retain no block */

struct queue_block {
    struct queue_block *next;
    uint32_t capacity, read_offset, write_offset;
    _Alignas(QUEUE_ALIGNMENT) uint8_t bytes[];
};

/* Start from {0}. An empty queue retains one block, so a steady connection allocates nothing. */
struct block_queue {
    struct queue_block *first, *last;
    uint32_t count;
};

void block_queue_add_block(struct block_queue *queue, size_t min_size, size_t *total_bytes);
void block_queue_drop_block(struct block_queue *queue, size_t *total_bytes);
void block_queue_free(struct block_queue *queue, size_t *total_bytes);

static inline uint32_t block_queue_align_size(size_t size)
{
    return (uint32_t)((size + QUEUE_ALIGNMENT - 1) & ~(size_t)(QUEUE_ALIGNMENT - 1));
}

/* Returns space for an entry of up to `max_size` bytes, for block_queue_push_entry() to add. */
static inline void *block_queue_reserve_entry(struct block_queue *queue, size_t max_size,
                                              size_t *total_bytes)
{
    const uint32_t size = block_queue_align_size(max_size);
    if (UNLIKELY(!queue->last || queue->last->capacity - queue->last->write_offset < size))
        block_queue_add_block(queue, size, total_bytes);
    return queue->last->bytes + queue->last->write_offset;
}

static inline void block_queue_push_entry(struct block_queue *queue, size_t size)
{
    queue->last->write_offset += block_queue_align_size(size);
    queue->count++;
}

/* Returns NULL if `queue` is empty. */
static inline void *block_queue_get_oldest(const struct block_queue *queue)
{
    return queue->count ? queue->first->bytes + queue->first->read_offset : NULL;
}

/* Removes the oldest entry, which was pushed with `size`. */
static inline void block_queue_pop_entry(struct block_queue *queue, size_t size,
                                         size_t *total_bytes)
{
    struct queue_block *block = queue->first;
    block->read_offset += block_queue_align_size(size);
    queue->count--;
    if (block->read_offset < block->write_offset)
        return;
    block->read_offset = block->write_offset = 0;
    if (UNLIKELY(block->next || *total_bytes > QUEUE_MAX_IDLE_BYTES))
        block_queue_drop_block(queue, total_bytes);
}
