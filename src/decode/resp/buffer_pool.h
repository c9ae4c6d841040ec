/* Buffers for requests and replies that span chunks. Start from {0}. */
#pragma once

#include <stddef.h>

enum { POOL_BUFFER_SIZE = 4096, POOL_MAX_BUFFERS = 12288 };

struct buffer_pool {
    struct free_buffer *free_list;
    size_t used_count;
};

/* Returns an uninitialized buffer of POOL_BUFFER_SIZE bytes, or NULL if `pool` already has
 * POOL_MAX_BUFFERS buffers in use. */
void *buffer_pool_acquire(struct buffer_pool *pool);
/* `buffer` may be NULL. */
void buffer_pool_release(struct buffer_pool *pool, void *buffer);
void buffer_pool_free(struct buffer_pool *pool);
