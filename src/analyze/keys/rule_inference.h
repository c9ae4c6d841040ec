/* Decides from a set of templates which of their words are ids. The result depends only on the set,
 * so a rule that more keys contradict is not inferred again. */
#pragma once

#include "analyze/keys/id_rules.h"

/* Distinct keys from which a template with a wildcard is known to be a family of its own. */
enum { MIN_FAMILY_KEYS = 8 };
/* Distinct words that are ids if their keys first appeared in one streak of calls, or in a hint. */
enum { MIN_STREAK_IDS = 8, MIN_HINTED_IDS = 5 };

/* A template that the traffic had. */
struct key_sample {
    uint64_t hash;
    uint64_t last_call;
    uint32_t key_bits; /* one bit for each of its keys, chosen by the key's hash */
    uint32_t streak;   /* equal for samples that one command brought in quick succession */
    uint16_t size;
    bool is_hinted;
    uint8_t lookup_count; /* saturates */
    uint8_t bytes[];
};

static inline struct bytes key_sample_get_bytes(const struct key_sample *sample)
{
    return (struct bytes){sample->bytes, sample->size};
}

/* Returns an estimate of the distinct keys of `sample`, up to MIN_FAMILY_KEYS. */
static inline unsigned key_sample_count_keys(const struct key_sample *sample)
{
    return MIN((unsigned)__builtin_popcount(sample->key_bits), MIN_FAMILY_KEYS);
}

/* Adds the rules that `samples` support to `rules`, which holds only confirmed ones.  */
void id_rules_infer(struct id_rules *rules, struct key_sample *const *samples, size_t sample_count);
