/* The most used and the largest keys, in fixed memory. Counts are lower bounds. */
#pragma once

#include "analyze/state/call.h"

enum { KEY_SLOT_COUNT = 4096, MAX_BIG_KEYS = 64 };

/* Keys that hash to one slot compete for it by majority vote. */
struct key_slot {
    uint64_t hash, votes, calls, bytes;
};

/* For a key_slot, this is filled in at the key's second call, since most keys have none. */
struct key_details {
    shape_id shape;
    uint32_t library_id;
    struct network_path *path; /* pinned */
    nanos first_seen, last_seen;
    uint64_t largest; /* bytes of one request or reply */
    uint16_t size;
    uint8_t bytes[STORED_ARGUMENT_BYTES];
};

/* Initialize with {0}. */
struct top_keys {
    struct key_slot slots[KEY_SLOT_COUNT];
    struct key_details *details[KEY_SLOT_COUNT];
    uint64_t use_count, bytes;
    uint64_t miss_count; /* uses of a key that did not own its slot: about the distinct keys */
    struct key_slot big[MAX_BIG_KEYS];
    struct key_details big_details[MAX_BIG_KEYS];
    size_t smallest_big_index;
};

/* One key of `call`. */
struct key_use {
    struct bytes key;
    uint64_t hash, bytes;
    const struct call *call;
};

void top_keys_update_details(struct top_keys *top, const struct key_use *use);
void top_keys_add_big(struct top_keys *top, const struct key_use *use);

static inline void top_keys_prefetch_slot(const struct top_keys *top, uint64_t hash)
{
    prefetch(&top->slots[hash % KEY_SLOT_COUNT], sizeof top->slots[0]);
}

static inline void top_keys_add(struct top_keys *top, const struct key_use *use)
{
    struct key_slot *slot = &top->slots[use->hash % KEY_SLOT_COUNT];
    top->use_count++;
    top->bytes += use->bytes;
    if (slot->hash == use->hash) {
        slot->votes++;
        slot->calls++;
        slot->bytes += use->bytes;
        top_keys_update_details(top, use);
    } else {
        top->miss_count++;
        if (slot->votes > 1)
            slot->votes--;
        else
            *slot = (struct key_slot){use->hash, 1, 1, use->bytes};
    }
    if (UNLIKELY(use->bytes > top->big_details[top->smallest_big_index].largest))
        top_keys_add_big(top, use);
}

/* Returns NULL unless the key in slot `index` was used more than once. */
static inline const struct key_details *top_keys_get_details(const struct top_keys *top,
                                                             size_t index)
{
    return top->slots[index].calls > 1 ? top->details[index] : NULL;
}

/* Halves the votes, so that a key that is no longer used loses its slot. */
void top_keys_decay_votes(struct top_keys *top);

void top_keys_free(struct top_keys *top);
