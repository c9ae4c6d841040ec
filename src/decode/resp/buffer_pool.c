#include "decode/resp/buffer_pool.h"

#include <stdlib.h>

#include "base/memory.h"

struct free_buffer {
    struct free_buffer *next;
};

void *buffer_pool_acquire(struct buffer_pool *pool)
{
    if (pool->used_count == POOL_MAX_BUFFERS)
        return NULL;
    pool->used_count++;
    struct free_buffer *node = pool->free_list;
    if (!node)
        return memory_resize(NULL, 1, POOL_BUFFER_SIZE);
    pool->free_list = node->next;
    return node;
}

void buffer_pool_release(struct buffer_pool *pool, void *buffer)
{
    if (!buffer)
        return;
    struct free_buffer *node = buffer;
    node->next = pool->free_list;
    pool->free_list = node;
    pool->used_count--;
}

void buffer_pool_free(struct buffer_pool *pool)
{
    for (struct free_buffer *node; (node = pool->free_list); free(node))
        pool->free_list = node->next;
}
