/* Judges one group of possible ids: the runs of words between one prefix and one anchor. */
#pragma once

#include "analyze/keys/buckets.h"
#include "analyze/keys/rule_inference.h"

/* The distinct ids that a rule needs grow with the harm that it would do if it were wrong. */
enum {
    MIN_URL_IDS = 2,
    MIN_UPPER_CODES = 2,
    MIN_LOWER_CODES = 4,    /* fewer may be fields: "user:7_id", "user:7_ip" */
    MIN_PLAIN_IDS = 16,     /* "user:ann:cart" */
    MIN_AMBIGUOUS_IDS = 32, /* "user_ann_lee", "team:red:member:7", or among families */
    MIN_CERTAIN_IDS = 128,  /* "geo:paris:north"; also confirms a rule without contrary signs */
    MAX_FAMILIES = 1024,    /* "app:price:7", where the word names a family up to this count */
};

/* One family may share its prefix with ids, as "user:online:*" does with "user:ann". */
enum { MIN_NAMESPACE_FAMILIES = 2 };

/* A sample during the walk over the prefixes. */
struct walked_sample {
    const struct key_sample *sample;
    struct key_words key;
    size_t position; /* the first word after the prefix */
    bool has_email;
    bool is_covered; /* by a rule at the current prefix */
    struct walked_sample *next;
};

/* A prefix, with the samples that continue it. */
struct prefix_node {
    uint64_t hash;
    unsigned separator; /* the enum id_content of its last delimiter outside a URL */
    bool is_in_url, has_name, has_wildcard, ends_with_wildcard, ends_with_version;
    struct walked_sample *items;
    size_t item_count;
    bool has_confirmed_rule; /* so ids are known to begin here */
    size_t family_count;     /* known families that continue it */
};

struct id_candidate {
    struct walked_sample *item;
    struct id_span span;
    struct id_candidate *next;
};

static inline const struct key_word *walked_sample_get_word(const struct walked_sample *item,
                                                            size_t index)
{
    return &item->key.words[index];
}

static inline bool prefix_node_has_url(const struct prefix_node *node, const struct id_span *span)
{
    return node->is_in_url || span->content & CONTENT_URL_SCHEME;
}

/* Whether the words after the prefix are more likely to name families than to be ids. */
static inline bool prefix_node_is_namespace(const struct prefix_node *node)
{
    return node->ends_with_version || node->family_count >= MIN_NAMESPACE_FAMILIES;
}

enum anchor_kind { ANCHOR_JOINER, ANCHOR_SEPARATOR, ANCHOR_END, ANCHOR_KIND_COUNT };

static inline enum anchor_kind id_candidate_classify_anchor(const struct id_candidate *candidate)
{
    const unsigned delimiter =
        walked_sample_get_word(candidate->item, candidate->span.last)->delimiter;
    if (delimiter & ~(unsigned)CONTENT_JOINERS)
        return ANCHOR_SEPARATOR;
    return candidate->span.last + 1 == candidate->item->key.count ? ANCHOR_END : ANCHOR_JOINER;
}

/* Returns whether the `count` `members`, which share an anchor, are ids; if so, `rule` covers them.
 * `first_words` counts the samples of `node` by the hash of their next word. */
bool id_group_infer_rule(const struct prefix_node *node, struct id_candidate *const *members,
                         size_t count, const struct buckets *first_words, struct id_rule *rule);
