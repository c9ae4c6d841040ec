#include "decode/pairing/block_queue.h"

#include <stdlib.h>

#include "base/memory.h"

enum { MAX_BLOCK_SIZE = 32 * 1024 };

void block_queue_add_block(struct block_queue *queue, size_t min_size, size_t *total_bytes)
{
    const size_t doubled = queue->last ? MIN(queue->last->capacity * 2, MAX_BLOCK_SIZE) : 0;
    const size_t capacity = MAX(min_size, doubled);
    if (!queue->count)
        block_queue_free(queue, total_bytes);
    struct queue_block *block = memory_resize(NULL, 1, sizeof *block + capacity);
    *block = (struct queue_block){.capacity = (uint32_t)capacity};
    *(queue->last ? &queue->last->next : &queue->first) = block;
    queue->last = block;
    *total_bytes += capacity;
}

void block_queue_drop_block(struct block_queue *queue, size_t *total_bytes)
{
    struct queue_block *block = queue->first;
    queue->first = block->next;
    if (!block->next)
        queue->last = NULL;
    *total_bytes -= block->capacity;
    free(block);
}

void block_queue_free(struct block_queue *queue, size_t *total_bytes)
{
    while (queue->first)
        block_queue_drop_block(queue, total_bytes);
    queue->count = 0;
}
