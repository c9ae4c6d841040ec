/* A hash table from well-mixed 64-bit keys (see hash.h) to pointers. Initialize with {0}. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

struct map_slot {
    uint64_t key;
    void *value; /* NULL in an empty slot */
};

struct map {
    struct map_slot *slots;
    size_t count, capacity;
};

static inline struct map_slot *map_find_slot(const struct map *map, uint64_t key)
{
    size_t index = key & (map->capacity - 1);
    while (map->slots[index].value && map->slots[index].key != key)
        index = (index + 1) & (map->capacity - 1);
    return &map->slots[index];
}

static inline void *map_get(const struct map *map, uint64_t key)
{
    return map->capacity ? map_find_slot(map, key)->value : NULL;
}

static inline void map_prefetch_slot(const struct map *map, uint64_t key)
{
    if (map->capacity)
        prefetch_line(&map->slots[key & (map->capacity - 1)]);
}

/* Inserts or replaces the entry for `key`. `value` must not be NULL. */
void map_put(struct map *map, uint64_t key, void *value);
void map_remove(struct map *map, uint64_t key);

/* Returns the next value and advances `*position`, which starts at 0. Returns NULL at the end. */
void *map_next(const struct map *map, size_t *position);

/* Passes each value to `release`, unless that is NULL, and empties the map. */
void map_free(struct map *map, void (*release)(void *));
