#include "analyze/keys/id_group.h"

#include <stdlib.h>

#include "base/hash.h"

/* Words that have this many keys each, on average, name families. */
enum { MIN_RECURRING_KEYS = 3 };
/* Two counts differ clearly if one is this many times the other. */
enum { CLEAR_RATIO = 4 };
enum { MIN_SLUG_WORDS = 3 };
/* In percent. Each id occurs in each family, but not each given name with each surname. */
enum { COMPLETE_PAIR_DENSITY = 90 };
/* Full names are confirmed only after this many keys, since a few families that share their ids
 * look the same at first. */
enum { KEYS_TO_CONFIRM_FULL_NAMES = 512 };

/* The first or the last words of the ids that have several words. */
struct edge_statistics {
    size_t word_count;   /* distinct */
    size_t closed_count; /* ids whose word recurs at this edge and hardly anywhere else */
};

struct group_statistics {
    size_t member_count, key_count;
    size_t id_count; /* distinct */
    size_t hinted_count;
    size_t streak_count;               /* the most ids that share one streak */
    size_t numbered_count, slug_count; /* ids like "ann*", and like "red-desk-lamp" */
    size_t compound_count, pair_count; /* ids of several words, and of exactly two */
    size_t start_count;                /* distinct first words */
    size_t suffix_count;               /* distinct texts after the id */
    size_t wildcard_suffix_count;      /* members with a wildcard there */
    size_t continuation_count; /* templates that begin with the one-word ids, whatever the anchor */
    unsigned content;
    struct edge_statistics edges[2];
};

enum counted_kind {
    COUNT_FIRST,
    COUNT_LAST,
    COUNT_ANY,
    COUNT_START,
    COUNT_ID,
    COUNT_SUFFIX,
    COUNT_STREAK
};

static const struct key_word *get_edge_word(const struct id_candidate *candidate, size_t edge)
{
    return walked_sample_get_word(candidate->item, edge == COUNT_FIRST ? candidate->span.first
                                                                       : candidate->span.last);
}

static bool is_slug(const struct id_span *span)
{
    return span->content == CONTENT_DASH && span->last - span->first + 1 >= MIN_SLUG_WORDS;
}

/* The number in "red-lamp-7" is part of the slug; that in "price_7" is not. */
static bool is_slug_number(const struct id_candidate *candidate, size_t edge)
{
    return is_slug(&candidate->span) && key_word_is_wildcard(get_edge_word(candidate, edge));
}

static void measure_edges(const struct buckets *counts, struct id_candidate *const *compounds,
                          struct group_statistics *group)
{
    /* Among a few slugs, a word may occur twice at one edge and nowhere else by chance. */
    const size_t min_recurrence = group->compound_count < MIN_AMBIGUOUS_IDS ? 3 : 2;
    for (size_t i = 0; i < group->compound_count; i++)
        for (size_t edge = COUNT_FIRST; edge <= COUNT_LAST; edge++) {
            const struct key_word *word = get_edge_word(compounds[i], edge);
            const size_t at_edge = buckets_find(counts, hash_pair(word->hash, edge))->count;
            const size_t anywhere = buckets_find(counts, hash_pair(word->hash, COUNT_ANY))->count;
            /* The words of slugs occur in every position. A family's name may too, but it is then
             * far more frequent, or in another segment. */
            const bool is_slug_word = (anywhere - at_edge) * CLEAR_RATIO >= at_edge &&
                                      at_edge * 2 <= group->compound_count &&
                                      !(group->content & CONTENT_SEPARATOR);
            group->edges[edge].closed_count +=
                at_edge >= min_recurrence && !is_slug_word && !is_slug_number(compounds[i], edge);
        }
}

static struct group_statistics measure_group(struct id_candidate *const *members, size_t count,
                                             const struct buckets *first_words)
{
    size_t max_keys = 0;
    for (size_t i = 0; i < count; i++)
        max_keys += members[i]->span.last - members[i]->span.first + 1 + COUNT_STREAK;
    const struct buckets counts = buckets_create(max_keys);
    struct id_candidate **compounds = memory_allocate(count, sizeof(struct id_candidate *));
    struct group_statistics group = {.member_count = count};
    for (size_t i = 0; i < count; i++) {
        const struct walked_sample *item = members[i]->item;
        const struct id_span *span = &members[i]->span;
        const struct key_word *first = walked_sample_get_word(item, span->first);
        const struct key_word *last = walked_sample_get_word(item, span->last);
        const struct bytes suffix = bytes_slice_from(item->key.text, last->end);
        const uint64_t id_hash =
            hash_bytes(item->key.text.data + first->start, last->end - first->start);
        group.key_count += key_sample_count_keys(item->sample);
        group.content |= span->content;
        group.wildcard_suffix_count += memchr(suffix.data, WILDCARD, suffix.size) != NULL;
        group.suffix_count +=
            buckets_count_key(&counts, hash_bytes(suffix.data, suffix.size) + COUNT_SUFFIX);
        if (!buckets_count_key(&counts, id_hash + COUNT_ID))
            continue;
        group.id_count++;
        group.start_count += buckets_count_key(&counts, hash_pair(first->hash, COUNT_START));
        group.hinted_count += item->sample->is_hinted;
        const size_t streak_count =
            ++buckets_find(&counts, hash_pair(item->sample->streak, COUNT_STREAK))->count;
        group.streak_count = MAX(group.streak_count, streak_count);
        group.numbered_count += last->has_wildcard && !key_word_is_wildcard(last);
        group.slug_count += is_slug(span);
        if (first == last) {
            group.continuation_count += buckets_find(first_words, first->hash)->count;
            continue;
        }
        compounds[group.compound_count++] = members[i];
        group.pair_count += first + 1 == last;
        group.edges[COUNT_FIRST].word_count +=
            buckets_count_key(&counts, hash_pair(first->hash, COUNT_FIRST)) ||
            is_slug_number(members[i], COUNT_FIRST);
        group.edges[COUNT_LAST].word_count +=
            buckets_count_key(&counts, hash_pair(last->hash, COUNT_LAST)) ||
            is_slug_number(members[i], COUNT_LAST);
        for (const struct key_word *word = first; word <= last; word++)
            buckets_count_key(&counts, hash_pair(word->hash, COUNT_ANY));
    }
    measure_edges(&counts, compounds, &group);
    free(compounds);
    free(counts.slots);
    return group;
}

/* A few first or last words are a few families, however they recur. */
static bool has_varied_edges(const struct group_statistics *group)
{
    return MIN(group->edges[0].word_count, group->edges[1].word_count) * 2 >=
           MIN(group->compound_count, MIN_PLAIN_IDS);
}

/* Whether few of the ids begin or end with a word that recurs like the name of a family. */
static bool has_open_edges(const struct group_statistics *group)
{
    return (group->compound_count < MIN_PLAIN_IDS || has_varied_edges(group)) &&
           MAX(group->edges[0].closed_count, group->edges[1].closed_count) * CLEAR_RATIO <=
               group->compound_count;
}

/* Returns the share, in percent, of the possible pairs of first and last word that occur. */
static size_t compute_pair_density(const struct group_statistics *group)
{
    return 100 * group->compound_count / (group->edges[0].word_count * group->edges[1].word_count);
}

/* Whether ids whose first and last words both recur are full names. In "ann.lee" the two recur
 * alike; in "price_ann" the family's name recurs far more, or with every id. */
static bool are_full_names(const struct prefix_node *node, const struct id_candidate *member,
                           const struct group_statistics *group)
{
    const struct edge_statistics *edges = group->edges;
    const size_t min_words = MIN(edges[0].word_count, edges[1].word_count);
    const size_t closed_difference = MAX(edges[0].closed_count, edges[1].closed_count) -
                                     MIN(edges[0].closed_count, edges[1].closed_count);
    const bool is_balanced =
        closed_difference * 2 <= group->compound_count && has_varied_edges(group) &&
        min_words * (CLEAR_RATIO - 1) > MAX(edges[0].word_count, edges[1].word_count);
    if (!is_balanced || group->pair_count * 2 < group->compound_count ||
        group->content & (CONTENT_SEPARATOR | CONTENT_URL_PUNCTUATION))
        return false;
    const bool has_separator = group->content & node->separator;
    if (has_separator && compute_pair_density(group) >= COMPLETE_PAIR_DENSITY)
        return false;
    const enum anchor_kind anchor = id_candidate_classify_anchor(member);
    if (anchor != ANCHOR_JOINER)
        return anchor == ANCHOR_SEPARATOR || !prefix_node_is_namespace(node);
    /* "price_ann_lee" looks like "ann_lee_price", unless that anchor is one of few. */
    const unsigned delimiter = get_edge_word(member, COUNT_LAST)->delimiter;
    return group->content & CONTENT_EMAIL || (!has_separator && delimiter & node->separator) ||
           group->member_count * MIN_PLAIN_IDS > node->item_count;
}

/* Whether an anchor such as "_cart" ends the ids, and is not just a word of slugs or addresses. */
static bool is_joiner_anchor_structural(const struct prefix_node *node,
                                        const struct id_candidate *member,
                                        const struct group_statistics *group,
                                        const struct buckets *first_words)
{
    const struct key_word *last = get_edge_word(member, COUNT_LAST);
    const struct key_word *anchor = last + 1;
    const bool could_be_chance = (node->is_in_url || group->content & last->delimiter) &&
                                 group->member_count * CLEAR_RATIO < node->item_count;
    const bool ends_slug = key_word_is_wildcard(anchor) && last->delimiter == CONTENT_DASH &&
                           group->content & CONTENT_DASH;
    return !anchor->is_email && !ends_slug &&
           group->id_count >= (could_be_chance ? MIN_PLAIN_IDS : MIN_HINTED_IDS) &&
           (group->suffix_count - 1) * MIN_STREAK_IDS < group->id_count &&
           (anchor->has_wildcard ||
            buckets_find(first_words, anchor->hash)->count * CLEAR_RATIO <= group->id_count);
}

/* "user:ann:cart" and "user:cart:ann" look alike. The id is the word with more distinct values. */
static bool has_more_ids_than_continuations(const struct prefix_node *node,
                                            const struct id_candidate *member,
                                            const struct group_statistics *group)
{
    const size_t word_count = group->id_count - group->compound_count;
    const bool is_joined = id_candidate_classify_anchor(member) == ANCHOR_JOINER;
    size_t margin = is_joined || prefix_node_is_namespace(node) || !node->has_name ? 2 : 1;
    if (is_joined && !(get_edge_word(member, COUNT_LAST)->delimiter & node->separator))
        margin = CLEAR_RATIO;
    /* The template "ann*" stands for several ids. */
    const size_t value_count =
        group->numbered_count * 2 > group->id_count ? group->key_count : word_count;
    return word_count < group->compound_count ||
           value_count * word_count > margin * group->continuation_count;
}

/* Where the rest of the key varies too, each word could name a family. */
enum surroundings {
    SURROUNDINGS_FIXED,
    SURROUNDINGS_NAMED_ID,    /* "team:WORD:member:7": the other id has a name of its own */
    SURROUNDINGS_ADJACENT_ID, /* "app:WORD:7" or "user:7:WORD" */
};

static enum surroundings classify_surroundings(const struct prefix_node *node,
                                               const struct id_candidate *member,
                                               const struct group_statistics *group)
{
    const bool suffix_varies =
        MAX(group->wildcard_suffix_count, group->suffix_count - 1) * 2 >= group->id_count;
    if ((!suffix_varies && !node->has_wildcard) || group->numbered_count * 2 > group->id_count)
        return SURROUNDINGS_FIXED;
    const size_t next = member->span.last + 1;
    const bool is_adjacent = node->ends_with_wildcard ||
                             (node->ends_with_version && suffix_varies) ||
                             (next < member->item->key.count &&
                              walked_sample_get_word(member->item, next)->has_wildcard);
    return is_adjacent && group->slug_count * 2 <= group->id_count ? SURROUNDINGS_ADJACENT_ID
                                                                   : SURROUNDINGS_NAMED_ID;
}

static bool has_enough_ids(const struct prefix_node *node, const struct id_candidate *member,
                           const struct group_statistics *group, enum surroundings surroundings)
{
    const bool is_hinted = group->hinted_count >= MIN_HINTED_IDS ||
                           group->streak_count >= MIN_STREAK_IDS ||
                           (node->has_confirmed_rule && group->id_count >= MIN_STREAK_IDS &&
                            id_candidate_classify_anchor(member) != ANCHOR_END);
    if (group->content & ~(unsigned)CONTENT_JOINERS)
        return group->id_count >= MIN_CERTAIN_IDS && surroundings == SURROUNDINGS_FIXED;
    if (surroundings == SURROUNDINGS_FIXED) {
        const bool is_ambiguous =
            id_candidate_classify_anchor(member) == ANCHOR_END
                ? group->content & node->separator || prefix_node_is_namespace(node) ||
                      !node->has_name
                : group->content & node->separator && group->slug_count * 2 <= group->id_count;
        return is_hinted || group->id_count >= (is_ambiguous ? MIN_AMBIGUOUS_IDS : MIN_PLAIN_IDS);
    }
    if (group->id_count >= MAX_FAMILIES)
        return true;
    if (group->key_count >= MIN_RECURRING_KEYS * group->id_count)
        return false;
    return surroundings == SURROUNDINGS_NAMED_ID &&
           (is_hinted || group->id_count >= MIN_AMBIGUOUS_IDS);
}

bool id_group_infer_rule(const struct prefix_node *node, struct id_candidate *const *members,
                         size_t count, const struct buckets *first_words, struct id_rule *rule)
{
    const struct id_candidate *member = members[0];
    const struct group_statistics group = measure_group(members, count, first_words);
    *rule = (struct id_rule){.prefix = node->hash,
                             .anchor = member->span.anchor,
                             .content = (uint16_t)group.content,
                             .is_confirmed = group.id_count >= MIN_CERTAIN_IDS,
                             .has_few_ids = group.id_count < MIN_AMBIGUOUS_IDS};
    if (group.content & CONTENT_CODES) {
        rule->is_confirmed = !rule->has_few_ids;
        return group.id_count >=
               (group.content & CONTENT_UPPER_CODE ? MIN_UPPER_CODES : MIN_LOWER_CODES);
    }
    if (id_candidate_classify_anchor(member) == ANCHOR_JOINER && !(group.content & CONTENT_EMAIL) &&
        !is_joiner_anchor_structural(node, member, &group, first_words))
        return false;
    if (prefix_node_has_url(node, &member->span)) {
        rule->content |= CONTENT_DELIMITERS & ~CONTENT_SEPARATOR;
        rule->is_ambiguous = true;
        /* A word that follows the URL needs time to become an anchor. */
        if (node->separator & CONTENT_JOINERS)
            rule->is_confirmed = group.id_count >= MAX_FAMILIES;
        /* The id begins where the URLs first differ. */
        return group.start_count >= MIN_URL_IDS;
    }
    if (!has_open_edges(&group)) {
        if (!are_full_names(node, member, &group))
            return false;
        rule->is_confirmed = compute_pair_density(&group) < COMPLETE_PAIR_DENSITY &&
                             group.key_count >= KEYS_TO_CONFIRM_FULL_NAMES;
    }
    const enum surroundings surroundings = classify_surroundings(node, member, &group);
    const bool is_email = group.content & CONTENT_EMAIL;
    /* If many addresses begin with the same word, as in "cart.member7@", it names their family. */
    if (is_email && group.compound_count && group.start_count == 1 &&
        group.key_count >= MIN_FAMILY_KEYS)
        return false;
    rule->skips_literals = surroundings == SURROUNDINGS_ADJACENT_ID && !is_email;
    rule->is_ambiguous = rule->skips_literals ||
                         (group.compound_count &&
                          (prefix_node_is_namespace(node) || group.content & node->separator));
    if (surroundings != SURROUNDINGS_FIXED && !is_email)
        rule->is_confirmed = !rule->skips_literals && group.id_count >= MAX_FAMILIES;
    return is_email || (has_enough_ids(node, member, &group, surroundings) &&
                        has_more_ids_than_continuations(node, member, &group));
}
