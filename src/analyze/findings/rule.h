/* The interface of a rule. It adds occurrences to aggregates while traffic passes, and builds
 * findings from those aggregates when a snapshot is taken. */
#pragma once

#include "analyze/findings/aggregate.h"
#include "analyze/findings/setting.h"
#include "analyze/sequence/events.h"
#include "analyze/state/call_builder.h"
#include "analyze/stats/ratio.h"
#include "analyze/stats/traffic_stats.h"

enum analysis_event_type {
    EVENT_CONNECTION,  /* every connection_event but CONNECTION_UPDATED */
    EVENT_PIPELINE,    /* a pipeline of more than thresholds.pipeline_commands_info has ended */
    EVENT_TRANSACTION, /* EXEC has been answered */
    EVENT_REWRITE,     /* see sequence/rewrites.h */
    EVENT_WINDOW_END,  /* a minute or more has passed since the last one; for aging state */
    EVENT_DETECTOR,    /* plus an enum sequence_event_type */
    EVENT_TYPE_COUNT = EVENT_DETECTOR + SEQUENCE_EVENT_COUNT,
};

#define EVENT_BIT(type) (UINT64_C(1) << (type))
#define DETECTOR_EVENT_BIT(type) EVENT_BIT(EVENT_DETECTOR + (type))

struct analysis_event {
    enum analysis_event_type type;
    const struct connection_state *connection; /* for the first four types */
    union {
        const struct connection_event *connection_event;
        const struct command_group *group;
        const struct rewrite *rewrite;
        const struct sequence_event *detected;
    };
};

/* The state that all rules can read. */
struct analysis_state {
    const struct settings *settings;
    struct server_features features;
    struct peer_table peers;
    struct connection_table connections;
    struct traffic_stats stats;
    struct call_builder calls;
};

/* The per-connection state of all rules: one block for each connection that needs any. */
struct connection_blocks {
    char **blocks; /* by connection.index */
    size_t capacity, block_size;
};

struct rule_context {
    const struct analysis_state *analysis;
    const struct thresholds *thresholds;
    struct aggregate_table *aggregates; /* during a snapshot, its copy */
    /* These two are NULL except during a snapshot. */
    const struct resolved_stats *resolved_stats;
    struct finding_list *findings;
    enum site_scope scope; /* of the aggregate that build_finding() received */

    const struct rule *rule;
    const void *settings; /* the rule's own struct */
    void *state;          /* likewise */
    struct connection_blocks *connection_blocks;
    size_t connection_state_offset; /* in each block */
};

/* Every function but `build_finding` may be NULL. */
struct rule {
    struct rule_info info;
    const struct setting *settings; /* the rule's own options, or NULL */
    /* The sizes of the rule's own structs. The last three start zeroed. */
    size_t settings_size, state_size, connection_state_size, totals_size;

    /* Receives the calls that have any of `call_flags`. */
    call_flags call_flags;
    bool skips_bulk_writes; /* but not those in connection_state.in_bulk_write */
    void (*handle_call)(const struct rule_context *context, const struct call *call);
    /* Receives the events whose EVENT_BIT() is in `event_mask`. Unfinished pipelines and sequences
     * also arrive during a snapshot, so those events must not change the rule's state. */
    uint64_t event_mask;
    void (*handle_event)(const struct rule_context *context, const struct analysis_event *event);

    /* If NULL, the totals must consist of 64-bit integers, and those are added. */
    void (*merge_totals)(void *into, const void *from);
    /* Adds unfinished occurrences to the snapshot's aggregates. It must not change the state. */
    void (*export_pending)(const struct rule_context *context);
    /* Returns whether `smaller` is the same problem as `larger`, which has more commands. It is
     * then merged into `larger`, which also gains its first step if cyclic. */
    bool (*has_same_cause)(const struct aggregate *larger, const struct aggregate *smaller);
    /* Calls finding_begin() if `aggregate` is a problem. Aggregates arrive by descending commands,
     * and belong to the snapshot, so they may be changed. */
    void (*build_finding)(const struct rule_context *context, struct aggregate *aggregate);
    void (*free_state)(void *state);
};

/* These return one occurrence of context->rule. A transaction's steps include MULTI and EXEC. */
struct aggregate aggregate_from_call(const struct rule_context *context, const struct call *call);
struct aggregate aggregate_from_group(const struct rule_context *context,
                                      const struct analysis_event *event);
/* The occurrence has no step if `shape` is 0 or evicted. */
struct aggregate aggregate_from_connection(const struct rule_context *context,
                                           const struct connection_state *connection,
                                           shape_id shape, nanos time);
/* Appends `shape` to the steps of `occurrence`, unless it is 0 or evicted. */
void aggregate_add_step(const struct rule_context *context, struct aggregate *occurrence,
                        shape_id shape);

/* Replaces the steps of `occurrence` by those of the transaction that `exec` ends, if known. */
void aggregate_set_transaction_steps(const struct rule_context *context,
                                     struct aggregate *occurrence, const struct call *exec);

static inline struct aggregate *rule_add_occurrence(const struct rule_context *context,
                                                    const struct aggregate *occurrence)
{
    return aggregate_table_add(context->aggregates, occurrence);
}

/* Also keeps `call` as the sample if it is the first, or occurrence->largest is a new maximum. */
struct aggregate *rule_add_sampled_occurrence(const struct rule_context *context,
                                              const struct aggregate *occurrence,
                                              const struct call *call);

/* Returns the rule's state for `connection`, or NULL if it is known to be all zero. */
static inline void *rule_find_connection_state(const struct rule_context *context,
                                               const struct connection_state *connection)
{
    const struct connection_blocks *blocks = context->connection_blocks;
    const size_t index = connection->info.index;
    char *block = index < blocks->capacity ? blocks->blocks[index] : NULL;
    return block ? block + context->connection_state_offset : NULL;
}

/* Returns the rule's state for `connection`, which is allocated if needed. */
void *rule_get_connection_state(const struct rule_context *context,
                                const struct connection_state *connection);

/* Returns NULL if `id` is 0 or its shape was evicted. */
static inline struct shape *rule_get_shape(const struct rule_context *context, shape_id id)
{
    return shape_table_get_shape(&context->analysis->calls.shapes, id);
}

/* Returns the number of calls of `shape`, whether or not they belong to an aggregate. */
uint64_t rule_get_call_count(const struct rule_context *context, struct shape *shape);
/* Returns the lowest rule_get_call_count() among the steps of `aggregate`. */
uint64_t rule_get_min_call_count(const struct rule_context *context,
                                 const struct aggregate *aggregate);

/* Call it after each occurrence is added to `aggregate`, if rule_get_step_share() is needed. */
void rule_track_step_shares(const struct rule_context *context, struct aggregate *aggregate);
/* Returns the occurrences of `aggregate` as a share of the calls of its step `index`, 0 or 1: over
 * all traffic, or over a period in which they occurred if that is higher. */
double rule_get_step_share(const struct rule_context *context, const struct aggregate *aggregate,
                           size_t index);
