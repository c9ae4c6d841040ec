/* Maps keys to the indexes of a fixed array. A key belongs to one small set of slots, and replaces
 * the least recently used key of that set if it is full. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { SLOTS_PER_SET = 4 };

struct table_slot {
    uint64_t key; /* 0 in an unused slot */
    uint32_t last_used, index;
};

enum slot_status { SLOT_FOUND, SLOT_ADDED, SLOT_REPLACED };

struct slot_result {
    uint32_t index;
    enum slot_status status; /* with SLOT_REPLACED, the entry at `index` is still the old key's */
};

static inline uint32_t mix_hashes(uint32_t first, uint32_t second)
{
    return (uint32_t)((((uint64_t)first << 32 | second) * UINT64_C(0x9e3779b97f4a7c15)) >> 32);
}

static inline struct table_slot *slot_table_get_set(struct table_slot *slots, size_t slot_count,
                                                    uint64_t key)
{
    const uint64_t hash = mix_hashes((uint32_t)(key >> 32), (uint32_t)key);
    return slots + (hash * (slot_count / SLOTS_PER_SET) >> 32) * SLOTS_PER_SET;
}

/* Returns NULL if no slot has `key`. */
static inline struct table_slot *slot_table_find(struct table_slot *slots, size_t slot_count,
                                                 uint64_t key)
{
    struct table_slot *set = slot_table_get_set(slots, slot_count, key);
    for (struct table_slot *slot = set; slot < set + SLOTS_PER_SET && slot->key; slot++)
        if (slot->key == key)
            return slot;
    return NULL;
}

/* Finds or adds `key`, which is not 0. `*index_count` is the number of indexes in use. */
static inline struct slot_result slot_table_acquire(struct table_slot *slots, size_t slot_count,
                                                    uint32_t *index_count, uint64_t key,
                                                    uint32_t now)
{
    struct table_slot *set = slot_table_get_set(slots, slot_count, key);
    struct table_slot *oldest = set;
    for (struct table_slot *slot = set; slot < set + SLOTS_PER_SET; slot++) {
        if (slot->key == key) {
            slot->last_used = now;
            return (struct slot_result){slot->index, SLOT_FOUND};
        }
        if (!slot->key) {
            *slot = (struct table_slot){key, now, (*index_count)++};
            return (struct slot_result){slot->index, SLOT_ADDED};
        }
        oldest = now - slot->last_used > now - oldest->last_used ? slot : oldest;
    }
    *oldest = (struct table_slot){key, now, oldest->index};
    return (struct slot_result){oldest->index, SLOT_REPLACED};
}
