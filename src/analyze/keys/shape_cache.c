#include "analyze/keys/shape_cache.h"

#include "analyze/keys/shapes.h"

enum { MIN_PROFILE_IDS = 8 };
/* A shorter text with the characters of random ids may well be a word: "job:failed". */
enum { MIN_RANDOM_ID_SIZE = 8 };
/* An outdated prefix size only costs a probe, while relearning one costs a template. */
enum { PREFIX_SIZE_GENERATIONS = 256 };

/* Digits, hex letters, other letters of each case and bytes that are not ASCII have a bit each. The
 * other bytes share the rest, with none of "-_./:|{}@" on the same bit. */
enum { DIGIT_CLASS = 1 };
#define CLASS(byte)                                                                                \
    ((byte) >= '0' && (byte) <= '9'                     ? (unsigned)DIGIT_CLASS                    \
     : ((byte) | 0x20) >= 'a' && ((byte) | 0x20) <= 'f' ? 2U                                       \
     : (byte) >= 'a' && (byte) <= 'z'                   ? 4U                                       \
     : (byte) >= 'A' && (byte) <= 'Z'                   ? 8U                                       \
     : (byte) > 0x7f                                    ? 16U                                      \
                                                        : 32U << (byte) % 23)
#define CLASSES_4(first) CLASS(first), CLASS((first) + 1), CLASS((first) + 2), CLASS((first) + 3)
#define CLASSES_16(first)                                                                          \
    CLASSES_4(first), CLASSES_4((first) + 4), CLASSES_4((first) + 8), CLASSES_4((first) + 12)
#define CLASSES_64(first)                                                                          \
    CLASSES_16(first), CLASSES_16((first) + 16), CLASSES_16((first) + 32), CLASSES_16((first) + 48)

static uint32_t collect_classes(struct bytes id)
{
    static const uint32_t table[] = {CLASSES_64(0), CLASSES_64(64), CLASSES_64(128),
                                     CLASSES_64(192)};
    uint32_t classes = 0;
    size_t i = 0;
    for (; i + 4 <= id.size; i += 4)
        classes |= table[id.data[i]] | table[id.data[i + 1]] | table[id.data[i + 2]] |
                   table[id.data[i + 3]];
    for (; i < id.size; i++)
        classes |= table[id.data[i]];
    return classes;
}

/* Patterns with one prefix are told apart by the last bytes of their suffix, if it has that many.
 */
static uint64_t hash_suffix(struct bytes key)
{
    return (uint64_t)read_be16(key.data + key.size - 2) * HASH_MULTIPLIER >> 16;
}

static struct bytes find_id(const struct pattern *pattern, struct bytes key)
{
    return bytes_slice(key, pattern->prefix, key.size - pattern->suffix);
}

static bool has_suffix(const struct pattern *pattern, struct bytes key)
{
    return key.size > (size_t)pattern->prefix + pattern->suffix &&
           (pattern->suffix == 0 ||
            memcmp(key.data + key.size - pattern->suffix, pattern->bytes + pattern->prefix + 1,
                   pattern->suffix) == 0);
}

static FORCE_INLINE struct shape *match_profiles(const struct id_profile *profile, struct bytes key)
{
    for (; profile; profile = profile->next) {
        prefetch_line(profile->shape);
        const struct pattern *pattern = profile->pattern;
        if (!has_suffix(pattern, key) ||
            !(profile->sizes & get_size_bit(find_id(pattern, key).size)))
            continue;
        const uint32_t classes = collect_classes(find_id(pattern, key));
        if (!(profile->classes_in_all & ~classes) && !(classes & ~profile->classes_in_any))
            return profile->shape;
    }
    return NULL;
}

static size_t get_largest_size(uint64_t sizes)
{
    return (size_t)(MAX_SIZE_BIT - __builtin_clzll(sizes));
}

void shape_cache_prefetch_profiles(const struct shape_cache *cache, struct bytes key,
                                   uint64_t sizes, struct shape_lookup *lookup)
{
    lookup->prefix_size = get_largest_size(sizes);
    lookup->prefix_hash = hash_bytes(key.data, lookup->prefix_size) + lookup->tag;
    map_prefetch_slot(&cache->profiles, lookup->prefix_hash);
    map_prefetch_slot(&cache->profiles, lookup->prefix_hash + hash_suffix(key));
}

struct shape *shape_cache_find_profile(const struct shape_cache *cache, struct bytes key,
                                       uint64_t sizes, const struct shape_lookup *lookup)
{
    while (sizes) {
        const size_t size = get_largest_size(sizes);
        sizes ^= get_size_bit(size);
        const uint64_t hash = size == lookup->prefix_size
                                  ? lookup->prefix_hash
                                  : hash_bytes(key.data, size) + lookup->tag;
        struct shape *shape =
            match_profiles(map_get(&cache->profiles, hash + hash_suffix(key)), key);
        if (shape || (shape = match_profiles(map_get(&cache->profiles, hash), key)))
            return shape;
    }
    return NULL;
}

void shape_cache_add_id(struct shape_cache *cache, uint64_t tag, struct bytes key,
                        struct shape *shape, bool is_any_word)
{
    const struct pattern *pattern = shape->pattern;
    if (!pattern_has_one_wildcard(pattern) || pattern->prefix >= MAX_SIZE_BIT ||
        !has_suffix(pattern, key))
        return;
    struct id_profile *profile = &shape->id_profile;
    const struct bytes id = find_id(pattern, key);
    const uint32_t classes = collect_classes(id);
    /* Numbers are found by their outline. */
    if (classes == DIGIT_CLASS || (!is_any_word && id.size < MIN_RANDOM_ID_SIZE))
        return;
    profile->sizes |= get_size_bit(id.size);
    profile->classes_in_all = profile->id_count ? profile->classes_in_all & classes : classes;
    profile->classes_in_any |= classes;
    profile->id_count += profile->id_count < MIN_PROFILE_IDS;
    if (profile->id_count < MIN_PROFILE_IDS)
        return;
    cache->prefix_sizes[shape_cache_get_prefix_slot(tag, key)] |= get_size_bit(pattern->prefix);
    if (profile->generation == cache->generation + 1)
        return;
    const uint64_t hash =
        hash_bytes(key.data, pattern->prefix) + tag + (pattern->suffix >= 2 ? hash_suffix(key) : 0);
    profile->shape = shape;
    profile->pattern = pattern;
    profile->next = map_get(&cache->profiles, hash);
    profile->generation = cache->generation + 1;
    map_put(&cache->profiles, hash, profile);
}

void shape_cache_clear(struct shape_cache *cache)
{
    memset(cache->outlines, 0, sizeof cache->outlines);
    if (cache->generation % PREFIX_SIZE_GENERATIONS == 0)
        memset(cache->prefix_sizes, 0, sizeof cache->prefix_sizes);
    map_free(&cache->profiles, NULL);
    cache->generation++;
}
