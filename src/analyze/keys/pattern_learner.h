/* Keeps a bounded sample of recent templates, and infers the id rules anew as the sample grows. */
#pragma once

#include "analyze/keys/rule_inference.h"

enum { MAX_KEY_SAMPLES = 4096, MAX_KEY_SAMPLE_BYTES = 192 * 1024, MAX_CONFIRMED_RULES = 4096 };
enum { STREAK_SLOTS = 64 };

/* Start from {0}. */
struct pattern_learner {
    struct id_rules rules;
    struct map samples;
    size_t sample_bytes;
    /* Calls that bring new templates in quick succession: by connection, and the latest of all. */
    struct key_streak {
        nanos time;
        uint64_t call_count;
        uint32_t connection, ordinal;
        uint32_t id, length;
    } streaks[STREAK_SLOTS], latest_streak;
    uint32_t streak_count;
    /* Since the latest inference. */
    size_t uncovered_count, covered_count; /* new samples */
    bool has_hint;
    uint64_t inferred_at_call;
    uint64_t hinted_work; /* samples that inferences for hints have processed and not paid off */
};

/* What the learner makes of one key. */
struct learned_key {
    struct key_template specific; /* with the confirmed rules applied */
    struct key_template general;  /* with all rules applied */
    struct applied_rules applied;
    bool is_new;     /* `specific` was not in the sample */
    bool is_settled; /* further keys of `specific` would add no evidence */
};

/* Adds `key` of `exchange` to the sample. `call_count` numbers the exchanges. */
void pattern_learner_add_key(struct pattern_learner *learner, const struct exchange *exchange,
                             struct bytes key, uint64_t call_count, struct learned_key *result);

/* Marks the sample of the template with `hash`, if there is one, as sent among its siblings. */
void pattern_learner_add_hint(struct pattern_learner *learner, uint64_t hash);

/* Infers the rules if enough has changed to be worth the time, or if anything has and `is_forced`.
 * Returns whether it did. */
bool pattern_learner_update_rules(struct pattern_learner *learner, uint64_t call_count,
                                  bool is_forced);

void pattern_learner_free(struct pattern_learner *learner);
