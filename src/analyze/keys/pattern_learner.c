#include "analyze/keys/pattern_learner.h"

#include <limits.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"

/* A streak allows for the other steps of a loop's body between two new templates. */
enum { MAX_STREAK_STRIDE = 4 };
#define MAX_STREAK_GAP (100 * MILLISECOND)

/* Lookups after which a template that still has few keys is not expected to get more. */
enum { MAX_SAMPLE_LOOKUPS = 32 };

/* An inference takes time in proportion to the samples. These keep it a small part of the analysis:
 * it runs when the samples have grown by a share, or after a number of calls per sample.
 * Hints start one at once, up to a total of samples that further calls pay off. */
enum {
    GROWTH_DIVISOR = 8,
    COVERED_GROWTH_DIVISOR = 2,
    CALLS_PER_SAMPLE = 64,
    MAX_HINTED_WORK = 8 * MAX_KEY_SAMPLES
};

/* This many uncovered samples count as a hint, since each of them takes a shape. */
enum { MAX_WAITING_SAMPLES = 32 };

static struct key_sample *create_sample(struct pattern_learner *learner, struct bytes text,
                                        uint64_t hash)
{
    struct key_sample *sample = memory_allocate(1, sizeof *sample + text.size);
    sample->hash = hash;
    sample->size = (uint16_t)text.size;
    memcpy(sample->bytes, text.data, text.size);
    map_put(&learner->samples, hash, sample);
    learner->sample_bytes += text.size;
    return sample;
}

static void remove_sample(struct pattern_learner *learner, struct key_sample *sample)
{
    map_remove(&learner->samples, sample->hash);
    learner->sample_bytes -= sample->size;
    free(sample);
}

/* Returns the streak that a new template of `exchange` continues or begins. Calls follow each other
 * on one connection, or, where a pool rotates its connections, in the capture as a whole. */
static const struct key_streak *extend_streak(struct pattern_learner *learner,
                                              const struct exchange *exchange, uint64_t call_count)
{
    struct key_streak *streak = &learner->streaks[exchange->connection % STREAK_SLOTS];
    const bool follows_on_connection = streak->length &&
                                       streak->connection == exchange->connection &&
                                       exchange->ordinal - streak->ordinal <= MAX_STREAK_STRIDE;
    if (!follows_on_connection)
        *streak = learner->latest_streak;
    if (exchange->sent_at - streak->time > MAX_STREAK_GAP ||
        (!follows_on_connection && call_count - streak->call_count > MAX_STREAK_STRIDE))
        *streak = (struct key_streak){.id = ++learner->streak_count};
    *streak = (struct key_streak){exchange->sent_at, call_count, exchange->connection,
                                  exchange->ordinal, streak->id, streak->length + 1};
    learner->latest_streak = *streak;
    return streak;
}

void pattern_learner_add_key(struct pattern_learner *learner, const struct exchange *exchange,
                             struct bytes key, uint64_t call_count, struct learned_key *result)
{
    struct key_template *specific = &result->specific;
    key_template_build(key, specific);
    result->applied = id_rules_apply(&learner->rules, ALL_RULES, call_count,
                                     key_template_get_bytes(specific), &result->general);
    const bool is_covered = result->applied.has_tentative;
    if (result->applied.has_confirmed) {
        struct key_template confirmed;
        const struct key_template *source = &result->general;
        if (is_covered || result->applied.has_weak) {
            id_rules_apply(&learner->rules, CONFIRMED_RULES, call_count,
                           key_template_get_bytes(specific), &confirmed);
            source = &confirmed;
        }
        memcpy(specific->bytes, source->bytes, source->size);
        specific->size = source->size;
        specific->has_text_removed = true;
    }

    const uint64_t hash = hash_bytes(specific->bytes, specific->size);
    struct key_sample *sample = map_get(&learner->samples, hash);
    result->is_new = !sample;
    if (!sample) {
        const struct key_streak *streak = extend_streak(learner, exchange, call_count);
        sample = create_sample(learner, key_template_get_bytes(specific), hash);
        sample->streak = streak->id * MAX_COMMAND_IDS + exchange->command->id;
        learner->has_hint |= !is_covered && (streak->length >= MIN_STREAK_IDS ||
                                             learner->uncovered_count >= MAX_WAITING_SAMPLES);
        learner->covered_count += is_covered;
        learner->uncovered_count += !is_covered;
    }
    sample->last_call = call_count;
    if (sample->lookup_count < MAX_SAMPLE_LOOKUPS)
        sample->lookup_count++;
    const unsigned key_count = key_sample_count_keys(sample);
    if (key_count < MIN_FAMILY_KEYS) {
        sample->key_bits |=
            1U << hash_bytes(key.data, key.size) % (sizeof sample->key_bits * CHAR_BIT);
        /* More keys for a word that was taken for an id are evidence against the rule. */
        const bool has_recurred = key_count > 0 && key_sample_count_keys(sample) > key_count;
        learner->uncovered_count += has_recurred && is_covered;
        const bool is_family = key_sample_count_keys(sample) == MIN_FAMILY_KEYS;
        learner->covered_count += is_family;
        learner->has_hint |= is_family && is_covered && result->applied.has_ambiguous;
    }
    result->is_settled = key_count == MIN_FAMILY_KEYS || sample->lookup_count == MAX_SAMPLE_LOOKUPS;
}

void pattern_learner_add_hint(struct pattern_learner *learner, uint64_t hash)
{
    struct key_sample *sample = map_get(&learner->samples, hash);
    if (sample && !sample->is_hinted && key_sample_count_keys(sample) < MIN_FAMILY_KEYS) {
        sample->is_hinted = true;
        learner->has_hint = true;
        learner->uncovered_count++;
    }
}

static void **list_values(const struct map *map)
{
    void **values = memory_allocate(map->count + 1, sizeof *values);
    size_t position = 0;
    for (size_t i = 0; i < map->count; i++)
        values[i] = map_next(map, &position);
    return values;
}

/* For qsort: the most recently used first. */
static int compare_rules(const void *left, const void *right)
{
    const struct id_rule *a = *(const struct id_rule *const *)left;
    const struct id_rule *b = *(const struct id_rule *const *)right;
    return a->last_call != b->last_call ? COMPARE(b->last_call, a->last_call)
                                        : COMPARE(a->prefix + a->anchor, b->prefix + b->anchor);
}

static int compare_samples(const void *left, const void *right)
{
    const struct key_sample *a = *(const struct key_sample *const *)left;
    const struct key_sample *b = *(const struct key_sample *const *)right;
    return a->last_call != b->last_call ? COMPARE(b->last_call, a->last_call)
                                        : COMPARE(a->hash, b->hash);
}

/* Drops all rules but the MAX_CONFIRMED_RULES confirmed ones that were used last. */
static void reset_rules(struct pattern_learner *learner)
{
    struct id_rules previous = learner->rules;
    learner->rules = (struct id_rules){0};
    const struct id_rule **rules = (const struct id_rule **)list_values(&previous.by_anchor);
    if (previous.by_anchor.count > MAX_CONFIRMED_RULES)
        qsort(rules, previous.by_anchor.count, sizeof(struct id_rule *), compare_rules);
    for (size_t i = 0; rules[i] && learner->rules.by_anchor.count < MAX_CONFIRMED_RULES; i++)
        if (rules[i]->is_confirmed)
            id_rules_add_rule(&learner->rules, rules[i]);
    free(rules);
    id_rules_free(&previous);
}

/* Replaces the `samples` that confirmed rules cover by one sample of their pattern. */
static void collapse_samples(struct pattern_learner *learner, struct key_sample *const *samples,
                             uint64_t call_count)
{
    for (size_t i = 0; samples[i]; i++) {
        struct key_template template;
        if (!id_rules_apply(&learner->rules, CONFIRMED_RULES, call_count,
                            key_sample_get_bytes(samples[i]), &template)
                 .has_confirmed)
            continue;
        const uint64_t hash = hash_bytes(template.bytes, template.size);
        if (hash == samples[i]->hash)
            continue;
        struct key_sample *general = map_get(&learner->samples, hash);
        if (!general) {
            general = create_sample(learner, key_template_get_bytes(&template), hash);
            general->streak = samples[i]->streak;
        }
        general->key_bits |= samples[i]->key_bits;
        general->last_call = MAX(general->last_call, samples[i]->last_call);
        remove_sample(learner, samples[i]);
    }
}

/* Whether the samples take more than `quarters` / 4 of their limits. */
static bool exceeds_quarters(const struct pattern_learner *learner, size_t quarters)
{
    return learner->samples.count > MAX_KEY_SAMPLES / 4 * quarters ||
           learner->sample_bytes > MAX_KEY_SAMPLE_BYTES / 4 * quarters;
}

/* Frees the least recently used samples. A rule that loses samples is confirmed, since nothing has
 * contradicted it for that long, and it could not be inferred again. */
static void evict_samples(struct pattern_learner *learner, uint64_t call_count)
{
    struct key_sample **samples = (struct key_sample **)list_values(&learner->samples);
    qsort(samples, learner->samples.count, sizeof(struct key_sample *), compare_samples);
    struct key_template template;
    for (size_t i = learner->samples.count / 2; samples[i]; i++)
        id_rules_apply(&learner->rules, CONFIRMING_RULES, call_count,
                       key_sample_get_bytes(samples[i]), &template);
    collapse_samples(learner, samples, call_count);
    free(samples);

    samples = (struct key_sample **)list_values(&learner->samples);
    qsort(samples, learner->samples.count, sizeof(struct key_sample *), compare_samples);
    while (exceeds_quarters(learner, 3))
        remove_sample(learner, samples[learner->samples.count - 1]);
    free(samples);
}

/* Returns a sum that grows when a rule is confirmed, or a confirmed one covers more. */
static size_t sum_confirmed_rules(const struct id_rules *rules)
{
    size_t count = 0;
    size_t position = 0;
    for (const struct id_rule *rule; (rule = map_next(&rules->by_anchor, &position));)
        count += rule->is_confirmed ? 1U + rule->content : 0;
    return count;
}

static void infer_rules(struct pattern_learner *learner, uint64_t call_count)
{
    reset_rules(learner);
    const size_t confirmed_before = sum_confirmed_rules(&learner->rules);
    struct key_sample **samples = (struct key_sample **)list_values(&learner->samples);
    id_rules_infer(&learner->rules, samples, learner->samples.count);
    if (sum_confirmed_rules(&learner->rules) != confirmed_before)
        collapse_samples(learner, samples, call_count);
    free(samples);
    if (exceeds_quarters(learner, 4))
        evict_samples(learner, call_count);
    learner->uncovered_count = learner->covered_count = 0;
    learner->has_hint = false;
}

bool pattern_learner_update_rules(struct pattern_learner *learner, uint64_t call_count,
                                  bool is_forced)
{
    if (learner->uncovered_count + learner->covered_count == 0)
        return false;
    const size_t sample_count = learner->samples.count;
    const uint64_t paid_work = (call_count - learner->inferred_at_call) / CALLS_PER_SAMPLE;
    const uint64_t hinted_work = learner->hinted_work - MIN(learner->hinted_work, paid_work);
    const bool has_grown = learner->uncovered_count * GROWTH_DIVISOR +
                               learner->covered_count * COVERED_GROWTH_DIVISOR >
                           sample_count;
    const bool is_due = is_forced || has_grown || exceeds_quarters(learner, 4) ||
                        (learner->uncovered_count && paid_work >= sample_count);
    if (!is_due && !(learner->has_hint && hinted_work < MAX_HINTED_WORK))
        return false;
    learner->hinted_work = hinted_work + (is_due ? 0 : sample_count);
    learner->inferred_at_call = call_count;
    infer_rules(learner, call_count);
    return true;
}

void pattern_learner_free(struct pattern_learner *learner)
{
    map_free(&learner->samples, free);
    id_rules_free(&learner->rules);
}
