/* The functions with which a rule builds a finding from an aggregate. */
#pragma once

#include "analyze/findings/clock_support.h"
#include "analyze/findings/rule.h"
#include "base/units.h"

enum { MAX_EVIDENCE = 6, MAX_ADVISED_BATCH_BYTES = 512 * 1024 };

/* The findings of one snapshot, in the order in which they were begun. */
struct finding_list {
    struct snapshot *snapshot;
    struct finding_builder **builders;
    size_t count, capacity;
};

struct finding_builder {
    struct finding finding;
    struct aggregate aggregate;
    const struct analysis_state *analysis;
    const struct snapshot *snapshot;
    struct arena *arena; /* the snapshot's */
    const char *kind;    /* part of the id, where the steps do not identify the problem; or NULL */
    nanos gain;          /* ranks a finding that has no saving */
    uint64_t avoidable_round_trips;
    nanos waiting;       /* on all round trips, at the RTT for which the saving is stated */
    uint64_t handshakes; /* round trips that carry no command */
    nanos handshake_time;
};

/* Adds a finding with the steps, clients, counts and sample of `aggregate`, and high confidence. */
struct finding_builder *finding_begin(const struct rule_context *context,
                                      const struct aggregate *aggregate, enum severity severity);

/* Appends a sentence without a capital or a full stop. */
void finding_add_evidence(struct finding_builder *builder, const char *format, ...)
    PRINTF_LIKE(2, 3);
/* Appends the masked error of the sample's first exchange to the evidence, if it has one. */
void finding_add_error_text(struct finding_builder *builder);
void finding_set_confidence(struct finding_builder *builder, enum confidence confidence,
                            const char *reason);
/* See struct fix for `use`. */
void finding_set_fix(struct finding_builder *builder, const char *use, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Sets the times and the savings, in total and per occurrence, of a fix that leaves
 * `remaining_round_trips`, and adds the waiting time to the evidence. */
void finding_compute_saving(struct finding_builder *builder, uint64_t remaining_round_trips);
/* Adds how long the server was blocked, on average over `count` calls that took `server_time` in
 * total, to the evidence. Returns that mean, or 0 if it is unknown. */
nanos finding_add_server_time(struct finding_builder *builder, nanos server_time, uint64_t count);
/* Sets the severity from the confidence and the result of finding_compute_saving(). */
void finding_set_severity_by_saving(struct finding_builder *builder);
/* Shows the sampled occurrence after the fix, as `round_trips` exchanges with these texts. */
void finding_set_advised_trace(struct finding_builder *builder, uint64_t round_trips,
                               const char *request, const char *reply);

/* For a connection that ended with unread or unanswered commands. If aggregate.largest, the size of
 * its pipeline, is above thresholds.pipeline_commands_info, names that pipeline as the cause, sets
 * the fix and returns true. */
bool finding_attribute_to_pipeline(struct finding_builder *builder);

/* Returns the steps of `aggregate` as masked text, in the snapshot's arena. */
struct step *rule_format_steps(const struct rule_context *context,
                               const struct aggregate *aggregate);
/* Returns the texts of `steps`, joined by "; ". */
const char *join_step_texts(const struct step *steps, size_t count, struct arena *arena);

/* Returns the first finding so far that has `shape` among its steps, or NULL. Unless `rule` is
 * NULL, only the findings of that rule count. */
struct finding_builder *rule_find_finding(const struct rule_context *context,
                                          const struct rule *rule, const struct shape *shape);

/* Returns the number of items per batch that keeps a batch within MAX_ADVISED_BATCH_BYTES, given
 * that `item_count` items took `bytes`. */
uint32_t compute_batch_size(uint64_t bytes, uint64_t item_count);

/* Returns "once", "twice" or "12 times". */
struct label format_repeat_count(uint64_t count);
