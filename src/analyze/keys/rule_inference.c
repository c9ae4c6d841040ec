/* The templates are walked like a prefix tree. At each prefix, the runs of words that could be ids
 * are grouped by their anchor, and a group with enough distinct runs becomes a rule. */
#include "analyze/keys/rule_inference.h"

#include <stdlib.h>

#include "analyze/keys/id_group.h"
#include "base/hash.h"

/* Tries the uncovered candidates of one anchor: all of them, and then those of a single word. */
static void infer_rule_for_anchor(struct id_rules *rules, const struct prefix_node *node,
                                  const struct bucket *anchor, const struct buckets *first_words)
{
    struct id_candidate **members = memory_allocate(anchor->count, sizeof(struct id_candidate *));
    size_t previous_count = 0;
    for (int allows_compounds = 1; allows_compounds >= 0; allows_compounds--) {
        size_t count = 0;
        for (struct id_candidate *candidate = anchor->first; candidate; candidate = candidate->next)
            if (!candidate->item->is_covered &&
                (allows_compounds || candidate->span.first == candidate->span.last))
                members[count++] = candidate;
        struct id_rule rule;
        if (count > 0 && count != previous_count &&
            id_group_infer_rule(node, members, count, first_words, &rule)) {
            /* A rare "ann.lee" among user names must not stay a pattern of its own. */
            if (allows_compounds && !prefix_node_is_namespace(node) && node->has_name)
                rule.content |=
                    CONTENT_JOINERS & ~node->separator &
                    ~walked_sample_get_word(members[0]->item, members[0]->span.last)->delimiter;
            id_rules_add_rule(rules, &rule);
            for (size_t i = 0; i < count; i++)
                members[i]->item->is_covered = true;
            break;
        }
        previous_count = count;
    }
    free(members);
}

/* Whether `candidate` could be an id. `is_literal`: its first word begins a known family. */
static bool can_be_id(const struct prefix_node *node, const struct id_candidate *candidate,
                      bool is_literal)
{
    const struct key_words *key = &candidate->item->key;
    const struct id_span *span = &candidate->span;
    const struct key_word *first = &key->words[span->first];
    const struct key_word *last = &key->words[span->last];
    const bool ends_key = span->last + 1 == key->count;
    if (span->content & CONTENT_CODES)
        return !node->is_in_url;
    if (prefix_node_has_url(node, span))
        return (node->is_in_url || first->delimiter == CONTENT_URL_SCHEME) &&
               (ends_key || last->delimiter & (CONTENT_SEPARATOR | node->separator));
    if (is_literal && (last > first || (!ends_key && last[1].has_wildcard && !last->has_wildcard)))
        return false;
    /* An id of several segments is the whole rest of the key, and has only words. */
    if (span->content & (CONTENT_SEPARATOR | CONTENT_URL_PUNCTUATION))
        return node->family_count < MIN_NAMESPACE_FAMILIES && node->item_count >= MIN_CERTAIN_IDS &&
               id_candidate_classify_anchor(candidate) == ANCHOR_END &&
               !(span->content & CONTENT_EMAIL) &&
               !memchr(key->text.data + first->start, WILDCARD, (size_t)(last->end - first->start));
    return last->delimiter != CONTENT_URL_SCHEME &&
           (last->is_email || !(span->content & CONTENT_EMAIL));
}

static uint64_t hash_next_two_words(const struct walked_sample *item)
{
    const struct key_word *word = walked_sample_get_word(item, item->position);
    return item->position + 1 < item->key.count ? hash_pair(word->hash, word[1].hash) : 0;
}

/* Whether the next word of `item` leads to an id with enough keys to be a family. "ann" in
 * "ann.lee*" does not if other surnames follow it too. `first_words` also counts
 * hash_next_two_words(). */
static bool begins_family(const struct walked_sample *item, const struct buckets *first_words)
{
    const struct key_word *first = walked_sample_get_word(item, item->position);
    if (key_sample_count_keys(item->sample) < MIN_FAMILY_KEYS ||
        item->position + 1 == item->key.count || first->delimiter == CONTENT_URL_SCHEME ||
        first->code)
        return false;
    const bool is_usual_pair =
        buckets_find(first_words, hash_next_two_words(item))->count * MIN_HINTED_IDS >
        buckets_find(first_words, first->hash)->count;
    bool has_id = first->has_wildcard;
    for (const struct key_word *word = first + 1; word < item->key.words + item->key.count; word++)
        has_id |=
            key_word_is_wildcard(word) || ((word->has_wildcard || word->is_email) && is_usual_pair);
    return has_id;
}

static void mark_literals(struct id_rules *rules, struct prefix_node *node,
                          const struct buckets *first_words)
{
    for (const struct walked_sample *item = node->items; item && !node->is_in_url;
         item = item->next) {
        const struct key_word *word = walked_sample_get_word(item, item->position);
        if (begins_family(item, first_words) && !id_rules_has_literal(rules, node->hash, word)) {
            id_rules_add_literal(rules, node->hash, word);
            node->family_count += !word->has_wildcard;
        }
    }
}

/* Whether `item` needs no minimum of distinct words after the prefix of `node`. */
static bool has_form_evidence(const struct prefix_node *node, const struct walked_sample *item)
{
    return node->is_in_url ||
           walked_sample_get_word(item, item->position)->delimiter == CONTENT_URL_SCHEME ||
           item->has_email || walked_sample_get_word(item, item->position)->code;
}

static void infer_rules_for_candidates(struct id_rules *rules, const struct prefix_node *node,
                                       struct id_candidate *candidates, size_t count,
                                       const struct buckets *first_words)
{
    const struct buckets anchors = buckets_create(count);
    for (size_t i = 0; i < count; i++) {
        struct bucket *anchor = buckets_find(&anchors, candidates[i].span.anchor);
        candidates[i].next = anchor->first;
        anchor->first = &candidates[i];
        anchor->count++;
    }
    /* In the order in which id_rules_match() tries them: the shortest id first. */
    for (enum anchor_kind kind = 0; kind < ANCHOR_KIND_COUNT; kind++)
        for (const struct id_candidate *last = candidates; last < candidates + count; last++) {
            if (last->next || id_candidate_classify_anchor(last) != kind)
                continue;
            const struct bucket *anchor = buckets_find(&anchors, last->span.anchor);
            if (anchor->count >= MIN_HINTED_IDS || has_form_evidence(node, last->item))
                infer_rule_for_anchor(rules, node, anchor, first_words);
        }
    free(anchors.slots);
}

struct candidate_list {
    struct id_candidate *candidates;
    size_t count, capacity;
};

static void add_candidates(struct candidate_list *list, const struct id_rules *rules,
                           const struct prefix_node *node, struct walked_sample *item)
{
    const bool is_literal =
        id_rules_has_literal(rules, node->hash, walked_sample_get_word(item, item->position));
    /* A confirmed rule has settled where the id ends. */
    struct id_span confirmed;
    if (!id_rules_match(rules, node->hash, &item->key, item->position, &confirmed))
        confirmed.last = item->key.count;
    struct id_candidate candidate = {item, id_span_start(&item->key, item->position), NULL};
    do {
        if (can_be_id(node, &candidate, is_literal)) {
            RESERVE(list->candidates, list->capacity, list->count + 1);
            list->candidates[list->count++] = candidate;
        }
    } while (id_span_extend(&item->key, &candidate.span) && candidate.span.last <= confirmed.last);
}

static void infer_rules_at(struct id_rules *rules, struct prefix_node *node)
{
    const struct buckets first_words = buckets_create(2 * node->item_count);
    size_t first_word_count = 0;
    for (const struct walked_sample *item = node->items; item; item = item->next) {
        first_word_count +=
            buckets_count_key(&first_words, walked_sample_get_word(item, item->position)->hash);
        buckets_count_key(&first_words, hash_next_two_words(item));
    }
    mark_literals(rules, node, &first_words);
    node->has_confirmed_rule = id_rules_has_prefix(rules, node->hash);
    /* Two of the fewest ids that can make a rule may begin with the same word. */
    const bool has_enough_words = first_word_count >= MIN_HINTED_IDS - 1;
    struct candidate_list list = {0};
    for (struct walked_sample *item = node->items; item; item = item->next) {
        const struct key_word *word = walked_sample_get_word(item, item->position);
        const bool may_begin_slug = key_word_is_wildcard(word) && word->delimiter == CONTENT_DASH;
        item->is_covered = false;
        if (word->start < word->end &&
            (has_enough_words || may_begin_slug || has_form_evidence(node, item)))
            add_candidates(&list, rules, node, item);
    }
    if (list.count)
        infer_rules_for_candidates(rules, node, list.candidates, list.count, &first_words);
    free(list.candidates);
    free(first_words.slots);
}

/* Returns the node that follows `parent` with the word before the position of `item`. */
static struct prefix_node create_child(const struct prefix_node *parent,
                                       const struct bucket *bucket)
{
    struct walked_sample *item = bucket->first;
    const struct key_word *word = walked_sample_get_word(item, item->position - 1);
    const struct bytes text = bytes_slice(item->key.text, word->start, word->end);
    const bool is_id = item->is_covered || key_word_is_wildcard(word);
    /* Templates keep digits only in versions. */
    const bool is_version = !is_id && text.size && is_digit(text.data[text.size - 1]);
    /* A path after a separator is a URL without its host: "page:/shoes/red". */
    const bool begins_url = word->delimiter == CONTENT_URL_SCHEME ||
                            (word->delimiter == (CONTENT_SEPARATOR | CONTENT_SLASH) &&
                             item->key.text.data[word->end] == ':');
    const bool is_in_url =
        begins_url || (parent->is_in_url &&
                       !(is_id && word->delimiter & (CONTENT_SEPARATOR | parent->separator)));
    return (struct prefix_node){
        .hash = bucket->key,
        .separator = is_in_url ? parent->separator : word->delimiter,
        .is_in_url = is_in_url,
        .has_name = parent->has_name || (!is_id && !is_version && text.size),
        .has_wildcard = parent->has_wildcard || is_id,
        .ends_with_wildcard = is_id,
        .ends_with_version = is_version,
        .items = item,
        .item_count = bucket->count,
    };
}

/* Recurses once for each word of a template, so at most MAX_KEY_WORDS deep. */
// NOLINTNEXTLINE(misc-no-recursion)
static void walk_prefix(struct id_rules *rules, struct prefix_node *node)
{
    if (node->item_count == 1 && !node->items->has_email)
        return;
    infer_rules_at(rules, node);
    const struct buckets children = buckets_create(node->item_count);
    for (struct walked_sample *item = node->items, *next; item; item = next) {
        next = item->next;
        struct id_span span;
        item->is_covered = id_rules_match(rules, node->hash, &item->key, item->position, &span);
        const struct key_word *word =
            walked_sample_get_word(item, item->is_covered ? span.last : item->position);
        item->is_covered |= word->is_email;
        item->position = (size_t)(word - item->key.words) + 1;
        if (item->position == item->key.count)
            continue;
        struct bucket *child =
            buckets_find(&children, id_prefix_extend(node->hash, word, item->is_covered));
        item->next = child->first;
        child->first = item;
        child->count++;
    }
    for (size_t i = 0; i < children.capacity; i++)
        if (children.slots[i].count) {
            struct prefix_node child = create_child(node, &children.slots[i]);
            walk_prefix(rules, &child);
        }
    free(children.slots);
}

void id_rules_infer(struct id_rules *rules, struct key_sample *const *samples, size_t sample_count)
{
    struct arena arena = {0};
    struct walked_sample *items = arena_allocate(&arena, sample_count, sizeof *items);
    struct prefix_node root = {0};
    for (size_t i = 0; i < sample_count; i++) {
        struct key_word words[MAX_KEY_WORDS];
        struct key_words key = key_words_split(key_sample_get_bytes(samples[i]), words);
        if (key.count == 0)
            continue;
        key.words = arena_copy_bytes(&arena, words, key.count * sizeof *words);
        items[i] =
            (struct walked_sample){.sample = samples[i],
                                   .key = key,
                                   .has_email = memchr(key.text.data, EMAIL_DOMAIN, key.text.size),
                                   .next = root.items};
        root.items = &items[i];
        root.item_count++;
    }
    if (root.items)
        walk_prefix(rules, &root);
    arena_free(&arena);
}
