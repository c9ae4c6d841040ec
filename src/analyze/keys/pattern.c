#include "analyze/keys/pattern.h"

#include "analyze/keys/key_template.h"
#include "base/hash.h"

void pattern_init(struct pattern *pattern, struct bytes text)
{
    *pattern =
        (struct pattern){.hash = hash_bytes(text.data, text.size), .size = (uint16_t)text.size};
    memcpy(pattern->bytes, text.data, text.size);
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] == WILDCARD || text.data[i] == EMAIL_DOMAIN) {
            pattern->prefix = pattern->has_wildcard ? pattern->prefix : (uint16_t)i;
            pattern->suffix = (uint16_t)(text.size - i - 1);
            pattern->has_wildcard = true;
        }
}

static bool has_room_for_id(const struct pattern *pattern, struct bytes key)
{
    return pattern && pattern->has_wildcard && key.size > (size_t)pattern->prefix + pattern->suffix;
}

struct bytes pattern_find_id(const struct pattern *pattern, struct bytes key)
{
    if (!has_room_for_id(pattern, key))
        return key;
    const size_t end = key.size - pattern->suffix;
    size_t start = pattern_has_one_wildcard(pattern) ? pattern->prefix : end - 1;
    while (start > pattern->prefix && !is_separator_byte(key.data[start - 1]))
        start--;
    return bytes_slice(key, start, end);
}

uint32_t hash_id(struct bytes id)
{
    return (uint32_t)hash_bytes(id.data, id.size);
}

uint32_t pattern_hash_ids(const struct pattern *pattern, struct bytes key)
{
    if (!has_room_for_id(pattern, key))
        return 0;
    struct bytes ids = bytes_slice(key, pattern->prefix, key.size - pattern->suffix);
    const uint8_t *first = pattern->bytes + pattern->prefix;
    const uint8_t *last = pattern->bytes + pattern->size - pattern->suffix - 1;
    uint32_t sum = 0;
    for (const uint8_t *wildcard = first; wildcard < last && ids.size;) {
        const uint8_t *next = memchr(wildcard + 1, WILDCARD, (size_t)(last - wildcard - 1));
        next = next ? next : last;
        const size_t literal_size = (size_t)(next - wildcard - 1);
        const uint8_t *literal = memmem(ids.data + 1, ids.size - 1, wildcard + 1, literal_size);
        if (!literal)
            break;
        const size_t id_size = (size_t)(literal - ids.data);
        /* One digit before another id is a version or a shard, as in "shop:1:user:42". */
        if (wildcard > first || id_size > 1 || !is_digit(ids.data[0]))
            sum += hash_id(bytes_slice(ids, 0, id_size));
        ids = bytes_slice_from(ids, id_size + literal_size);
        wildcard = next;
    }
    return sum + hash_id(ids);
}

bool pattern_has_same_ends(const struct pattern *general, const struct pattern *pattern)
{
    return pattern->size > general->prefix + general->suffix &&
           memcmp(pattern->bytes, general->bytes, general->prefix) == 0 &&
           memcmp(pattern->bytes + pattern->size - general->suffix,
                  general->bytes + general->size - general->suffix, general->suffix) == 0;
}

struct pattern *pattern_generalize(const struct pattern *const *patterns, size_t count,
                                   bool allows_several_words, struct arena *arena)
{
    const struct bytes first = pattern_get_bytes(patterns[0]);
    size_t start = first.size;
    size_t suffix_size = first.size;
    for (size_t i = 1; i < count; i++) {
        const struct bytes other = pattern_get_bytes(patterns[i]);
        size_t equal = 0;
        while (equal < MIN(start, other.size) && other.data[equal] == first.data[equal])
            equal++;
        start = equal;
        for (equal = 0; equal < MIN(suffix_size, other.size) &&
                        other.data[other.size - equal - 1] == first.data[first.size - equal - 1];)
            equal++;
        suffix_size = equal;
    }
    while (start > 0 && is_word_byte(first.data[start - 1]))
        start--;
    while (suffix_size > 0 && is_word_byte(first.data[first.size - suffix_size]))
        suffix_size--;
    bool differ_in_one_word = true;
    for (size_t i = 0; i < count; i++) {
        differ_in_one_word &= patterns[i]->size > start + suffix_size;
        for (size_t offset = start; offset + suffix_size < patterns[i]->size; offset++)
            differ_in_one_word &=
                is_word_byte(patterns[i]->bytes[offset]) || patterns[i]->bytes[offset] == WILDCARD;
    }
    if (!differ_in_one_word) {
        start = patterns[0]->has_wildcard ? MIN(start, patterns[0]->prefix) : start;
        suffix_size = 0;
        if (!allows_several_words || start == 0 || start == STORED_ARGUMENT_BYTES)
            return NULL;
    }
    uint8_t text[STORED_ARGUMENT_BYTES];
    memcpy(text, first.data, start);
    text[start] = WILDCARD;
    memcpy(text + start + 1, first.data + first.size - suffix_size, suffix_size);
    const size_t size = start + 1 + suffix_size;
    struct pattern *pattern = arena_allocate(arena, 1, sizeof *pattern + size);
    pattern_init(pattern, (struct bytes){text, size});
    return pattern;
}
