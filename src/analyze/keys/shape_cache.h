/* Finds the shape of most keys without building their template. A `tag` identifies the command and
 * the script. There are two levels: by the key with all digits alike, and by a pattern's prefix and
 * suffix for ids with the lengths and characters that the pattern's earlier ids had. */
#pragma once

#include "analyze/keys/pattern.h"
#include "base/hash.h"
#include "base/map.h"
#include "model/exchange.h"

enum { OUTLINE_SLOTS = 4096, PREFIX_SIZE_BITS = 12 };

/* 2^64 divided by the golden ratio, for multiplicative hashing. */
#define HASH_MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)

/* The ids that a shape with one wildcard has had. */
struct id_profile {
    struct shape *shape;
    const struct pattern *pattern; /* of `shape`, to save a dependent cache miss */
    struct id_profile *next;       /* in the same slot of the cache */
    uint64_t sizes;                /* bit n for n bytes; the last bit also for more */
    uint32_t classes_in_all, classes_in_any;
    uint32_t id_count;
    uint32_t generation; /* one more than the cache's while it is in the cache */
};

/* Start from {0}. */
struct shape_cache {
    struct outline_slot {
        uint64_t outline;
        struct shape *shape;
    } outlines[OUTLINE_SLOTS];
    uint64_t prefix_sizes[1 << PREFIX_SIZE_BITS]; /* of profiles: bit n for n bytes */
    struct map profiles;
    uint32_t generation;
};

enum { MAX_SIZE_BIT = 63 };

static inline uint64_t get_size_bit(size_t size)
{
    return (uint64_t)1 << MIN(size, MAX_SIZE_BIT);
}

/* The hashes of one key, which are computed some time before they are used. */
struct shape_lookup {
    uint64_t tag;
    uint64_t outline;     /* 0 until it is computed */
    uint64_t prefix_hash; /* of the first `prefix_size` bytes */
    size_t prefix_size;   /* SIZE_MAX without a `prefix_hash` */
};

/* Returns a hash that is equal only for keys with equal templates. `key` is preceded by 2 readable
 * bytes and followed by 15. */
static FORCE_INLINE uint64_t shape_cache_hash_outline(struct bytes key, uint64_t tag)
{
    typedef uint8_t byte_vector __attribute__((vector_size(16)));
    static const byte_vector indexes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    if (key.size == 0)
        return tag;
    /* Padded to whole vectors, since the hash would stall on a load that spans two recent stores.
     */
    uint8_t outline[STORED_ARGUMENT_BYTES];
    for (size_t offset = 0; offset < key.size; offset += sizeof(byte_vector)) {
        byte_vector bytes;
        byte_vector previous;
        byte_vector second_previous;
        memcpy(&bytes, key.data + offset, sizeof bytes);
        memcpy(&previous, key.data + offset - 1, sizeof bytes);
        memcpy(&second_previous, key.data + offset - 2, sizeof bytes);
        const byte_vector may_be_version =
            (byte_vector)((previous == 'v') |
                          ((second_previous == 'v') & ((byte_vector)(previous - '0') < 10)));
        bytes &= ~((byte_vector)((byte_vector)(bytes - '0') < 10) & ~may_be_version & 0x0f);
        bytes &= (byte_vector)(indexes < (uint8_t)MIN(key.size - offset, sizeof bytes));
        memcpy(outline + offset, &bytes, sizeof bytes);
    }
    const uint64_t django_version = key.data[0] == ':' && key.size > 1 ? key.data[1] : 0;
    return hash_bytes(outline, roundup(key.size, sizeof(byte_vector))) + tag +
           ((key.size + (django_version << 16)) << 32);
}

static inline void shape_cache_add_outline(struct shape_cache *cache, uint64_t outline,
                                           struct shape *shape)
{
    cache->outlines[outline % OUTLINE_SLOTS] = (struct outline_slot){outline, shape};
}

/* Returns the index in `prefix_sizes` for the keys with the size and first byte of `key`. */
static inline size_t shape_cache_get_prefix_slot(uint64_t tag, struct bytes key)
{
    return ((tag << 17 | key.size << 8 | key.data[0]) * HASH_MULTIPLIER) >> (64 - PREFIX_SIZE_BITS);
}

/* Returns a bit for each size that the prefix of a profile of `key` can have. */
static inline uint64_t shape_cache_get_prefix_sizes(const struct shape_cache *cache, uint64_t tag,
                                                    struct bytes key)
{
    if (!cache->profiles.count || key.size < 2)
        return 0;
    /* Keys of other sizes may share the slot. */
    return cache->prefix_sizes[shape_cache_get_prefix_slot(tag, key)] &
           (get_size_bit(key.size) - 1);
}

/* `sizes` is a nonzero result of shape_cache_get_prefix_sizes(). */
void shape_cache_prefetch_profiles(const struct shape_cache *cache, struct bytes key,
                                   uint64_t sizes, struct shape_lookup *lookup);
/* Returns NULL unless `key` fits a profile. */
struct shape *shape_cache_find_profile(const struct shape_cache *cache, struct bytes key,
                                       uint64_t sizes, const struct shape_lookup *lookup);

/* Sets the fields of `lookup` after `tag`. */
static FORCE_INLINE void shape_cache_prepare_lookup(const struct shape_cache *cache,
                                                    struct bytes key, struct shape_lookup *lookup)
{
    const uint64_t sizes = shape_cache_get_prefix_sizes(cache, lookup->tag, key);
    if (sizes) {
        lookup->outline = 0;
        shape_cache_prefetch_profiles(cache, key, sizes, lookup);
        return;
    }
    lookup->prefix_size = SIZE_MAX;
    lookup->outline = shape_cache_hash_outline(key, lookup->tag);
    prefetch_line(&cache->outlines[lookup->outline % OUTLINE_SLOTS]);
}

/* Returns NULL if `cache` has no shape for `key`; `lookup->outline` is then set. */
static FORCE_INLINE struct shape *shape_cache_find_shape(const struct shape_cache *cache,
                                                         struct bytes key,
                                                         struct shape_lookup *lookup)
{
    const uint64_t sizes = shape_cache_get_prefix_sizes(cache, lookup->tag, key);
    struct shape *shape = sizes ? shape_cache_find_profile(cache, key, sizes, lookup) : NULL;
    if (shape)
        return shape;
    if (!lookup->outline)
        lookup->outline = shape_cache_hash_outline(key, lookup->tag);
    const struct outline_slot *slot = &cache->outlines[lookup->outline % OUTLINE_SLOTS];
    return slot->outline == lookup->outline ? slot->shape : NULL;
}

/* Adds the id of `key` to the profile of `shape`. `is_any_word`: a rule makes any word an id. */
void shape_cache_add_id(struct shape_cache *cache, uint64_t tag, struct bytes key,
                        struct shape *shape, bool is_any_word);

/* Removes all shapes from `cache` and frees its memory. The shapes keep their profiles. */
void shape_cache_clear(struct shape_cache *cache);
