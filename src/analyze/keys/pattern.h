/* A key pattern: a key with "*" for each id. */
#pragma once

#include "base/arena.h"

struct pattern {
    uint64_t hash;
    uint16_t size;
    uint16_t prefix, suffix; /* fixed bytes before the first wildcard and after the last */
    bool has_wildcard;
    uint8_t bytes[];
};

/* Fills `pattern`, which has room for `text` after it. */
void pattern_init(struct pattern *pattern, struct bytes text);

static inline struct bytes pattern_get_bytes(const struct pattern *pattern)
{
    return (struct bytes){pattern->bytes, pattern->size};
}

static inline bool pattern_has_one_wildcard(const struct pattern *pattern)
{
    return pattern->has_wildcard && pattern->prefix + pattern->suffix + 1 == pattern->size;
}

/* Returns the part of `key` that names its object: the last id, or else all of `key`. `pattern` may
 * be NULL. */
struct bytes pattern_find_id(const struct pattern *pattern, struct bytes key);

/* Returns the sum of hash_id() over the ids of `key`, which matches `pattern`. */
uint32_t pattern_hash_ids(const struct pattern *pattern, struct bytes key);

/* Returns the hash of an id on its own, such as the reply element "7". */
uint32_t hash_id(struct bytes id);

/* Returns whether `pattern` has the text of `general` before its first and after its last wildcard.
 */
bool pattern_has_same_ends(const struct pattern *general, const struct pattern *pattern);

/* If `patterns` differ in exactly one word, returns a pattern in `arena` with a wildcard for that
 * word. Otherwise returns NULL; or, with `allows_several_words`, their common prefix and a wildcard
 * if they have one. */
struct pattern *pattern_generalize(const struct pattern *const *patterns, size_t count,
                                   bool allows_several_words, struct arena *arena);
