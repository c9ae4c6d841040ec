#include "base/map.h"

#include <stdlib.h>

#include "base/memory.h"

enum { INITIAL_CAPACITY = 16 };

static void grow_map(struct map *map)
{
    const struct map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : INITIAL_CAPACITY;
    map->slots = memory_allocate(map->capacity, sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].value)
            *map_find_slot(map, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

void map_put(struct map *map, uint64_t key, void *value)
{
    if (map->count * 2 >= map->capacity)
        grow_map(map);
    struct map_slot *slot = map_find_slot(map, key);
    map->count += !slot->value;
    *slot = (struct map_slot){key, value};
}

void map_remove(struct map *map, uint64_t key)
{
    if (!map_get(map, key))
        return;
    const size_t mask = map->capacity - 1;
    size_t hole = (size_t)(map_find_slot(map, key) - map->slots);
    /* Backward-shift deletion: later entries move into the hole, so that no probe stops early. */
    for (size_t index = (hole + 1) & mask; map->slots[index].value; index = (index + 1) & mask)
        if (((index - map->slots[index].key) & mask) >= ((index - hole) & mask)) {
            map->slots[hole] = map->slots[index];
            hole = index;
        }
    map->slots[hole].value = NULL;
    map->count--;
}

void *map_next(const struct map *map, size_t *position)
{
    while (*position < map->capacity) {
        void *value = map->slots[(*position)++].value;
        if (value)
            return value;
    }
    return NULL;
}

void map_free(struct map *map, void (*release)(void *))
{
    size_t position = 0;
    for (void *value; release && (value = map_next(map, &position));)
        release(value);
    free(map->slots);
    *map = (struct map){0};
}
