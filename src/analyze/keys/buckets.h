/* A hash table of fixed capacity, for counting and grouping by a 64-bit hash. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"

struct bucket {
    uint64_t key;
    size_t count; /* 0 in an empty slot */
    void *first;  /* the head of a list that the caller links */
};

struct buckets {
    struct bucket *slots; /* release with free() */
    size_t capacity;
};

static inline struct buckets buckets_create(size_t max_keys)
{
    size_t capacity = 4;
    while (capacity < max_keys + max_keys / 2 + 1)
        capacity *= 2;
    return (struct buckets){memory_allocate(capacity, sizeof(struct bucket)), capacity};
}

/* Returns the bucket of `key`. It stays empty unless the caller raises its count. */
static inline struct bucket *buckets_find(const struct buckets *buckets, uint64_t key)
{
    size_t index = (key ^ key >> 32) & (buckets->capacity - 1);
    while (buckets->slots[index].count && buckets->slots[index].key != key)
        index = (index + 1) & (buckets->capacity - 1);
    buckets->slots[index].key = key;
    return &buckets->slots[index];
}

/* Counts `key`, and returns whether it is new. */
static inline bool buckets_count_key(const struct buckets *buckets, uint64_t key)
{
    return buckets_find(buckets, key)->count++ == 0;
}
