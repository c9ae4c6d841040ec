#include "analyze/rules/rule_list.h"
#include "analyze/rules/sequence_occurrences.h"

enum redundancy { REDUNDANT_PROBE, REDUNDANT_READ, REDUNDANT_QUERY };

/* A probe is systematic if it recurs within this many data calls. */
enum { MAX_PROBE_DISTANCE = 8 };
/* A pool may test a connection both when it is returned and when it is borrowed. */
enum { MAX_CONSECUTIVE_PROBES = 2 };

#define MAX_PAUSE_AFTER_PROBE (2 * MILLISECOND)
#define MIN_HEARTBEAT_INTERVAL SECOND
/* Separate requests for one popular key also follow each other, but not most of the time. */
#define MIN_REPEATED_SHARE 0.7
/* They also overlap, which the reads of one caller never do. */
#define MAX_OVERLAP_SHARE 0.05

/* The probes that no data call has followed yet. */
struct redundant_command_connection {
    shape_id probe_shape; /* 0 if there are none */
    uint64_t probe_count;
    struct cost cost;
    uint64_t last_probed_call; /* the number of the latest data call that followed a probe */
    uint64_t last_query_call;  /* likewise for a server query */
};

/* A server query belongs to requests if its client repeats it more often than a health check would,
 * and within this many data calls: of its connection, or of the client if that has none. */
#define MAX_QUERY_INTERVAL (500 * MILLISECOND)
enum { MAX_QUERY_DISTANCE = 32, QUERY_STATE_COUNT = 64 };

/* A client's latest server query. The data call may go to another node of a cluster. */
struct query_state {
    uint64_t client_hash;
    shape_id pending_shape;    /* 0 once a data call has followed */
    nanos sent_at, replied_at; /* `replied_at` advances with the setup commands that follow */
    uint64_t data_call_count;  /* of the client since then */
    struct cost cost;
};

struct redundant_command_state {
    nanos last_query_at;
    struct query_state queries[QUERY_STATE_COUNT];
};

struct redundant_command_totals {
    uint64_t frequent_query_count; /* whether or not a data call followed promptly */
    uint64_t overlap_count;        /* identical reads that were in flight together */
};

static void record_query(const struct rule_context *context, struct query_state *query,
                         const struct call *call)
{
    struct redundant_command_connection *state =
        rule_get_connection_state(context, call->connection);
    const uint64_t client_hash = call->path->client->hash;
    const uint64_t data_call_count = call->connection->data_call_count;
    /* The first query on a connection is part of its setup. */
    const bool is_frequent =
        state->last_query_call && query->client_hash == client_hash &&
        call->exchange->sent_at - query->sent_at <= MAX_QUERY_INTERVAL &&
        (data_call_count ? data_call_count + 1 - state->last_query_call <= MAX_QUERY_DISTANCE
                         : query->data_call_count <= MAX_PROBE_DISTANCE);
    state->last_query_call = data_call_count + 1;

    *query = (struct query_state){.client_hash = client_hash,
                                  .sent_at = call->exchange->sent_at,
                                  .replied_at = call->exchange->replied_at,
                                  .cost = call_compute_cost(call)};
    if (!is_frequent)
        return;
    query->pending_shape = call->shape->id;
    struct redundant_command_totals totals = {.frequent_query_count = 1};
    struct aggregate occurrence =
        aggregate_from_connection(context, call->connection, call->shape->id, query->sent_at);
    occurrence.variant = REDUNDANT_QUERY;
    occurrence.occurrences = 0;
    occurrence.totals = &totals;
    rule_add_occurrence(context, &occurrence);
}

static void track_queries(const struct rule_context *context, const struct call *call)
{
    struct redundant_command_state *state = context->state;
    const uint64_t client_hash = call->path->client->hash;
    struct query_state *query = &state->queries[client_hash % QUERY_STATE_COUNT];
    const nanos sent_at = call->exchange->sent_at;
    const bool follows = query->client_hash == client_hash && sent_at >= query->replied_at;
    const bool is_prompt = follows && path_compute_pause(call->path, query->replied_at, sent_at) <=
                                          MAX_PAUSE_AFTER_PROBE;
    /* Of several different queries in a row, the first is reported. */
    const bool extends_query =
        is_prompt && query->pending_shape && query->pending_shape != call->shape->id;
    if (call->flags & CALL_SERVER_QUERY && !extends_query) {
        state->last_query_at = sent_at;
        record_query(context, query, call);
        return;
    }
    if (!follows)
        return;
    if (call->flags & CALL_SETUP) {
        query->replied_at = is_prompt ? call->exchange->replied_at : query->replied_at;
        return;
    }
    struct shape *shape = rule_get_shape(context, query->pending_shape);
    query->pending_shape = 0;
    query->data_call_count++;
    if (!shape || !is_prompt)
        return;
    struct aggregate occurrence = aggregate_from_call(context, call);
    occurrence.variant = REDUNDANT_QUERY;
    occurrence.steps[0] = shape;
    occurrence.cost = query->cost;
    rule_add_occurrence(context, &occurrence);
}

static void record_probe(const struct rule_context *context, const struct call *call)
{
    struct redundant_command_connection *state =
        rule_get_connection_state(context, call->connection);
    if (state->probe_shape != call->shape->id || state->probe_count >= MAX_CONSECUTIVE_PROBES ||
        call->exchange->sent_at - call->connection->replied_at > MIN_HEARTBEAT_INTERVAL) {
        state->probe_count = 0;
        state->cost = (struct cost){0};
    }
    state->probe_shape = call->shape->id;
    state->probe_count++;
    const struct cost cost = call_compute_cost(call);
    cost_add(&state->cost, &cost);
}

static void handle_call(const struct rule_context *context, const struct call *call)
{
    const struct connection_state *connection = call->connection;
    const struct redundant_command_state *queries = context->state;
    if (UNLIKELY(call->flags & CALL_SERVER_QUERY ||
                 call->exchange->sent_at - queries->last_query_at <= MAX_QUERY_INTERVAL))
        track_queries(context, call);
    if (call->flags & CALL_PROBE) {
        if (!(call->exchange->flags & EXCHANGE_OVERTAKEN))
            record_probe(context, call);
        return;
    }
    struct redundant_command_connection *state = rule_find_connection_state(context, connection);
    if (LIKELY(!state || !state->probe_shape) || call->flags & CALL_SETUP)
        return;
    struct shape *probe = rule_get_shape(context, state->probe_shape);
    state->probe_shape = 0;
    if (!probe || path_compute_pause(call->path, connection->replied_at, call->exchange->sent_at) >
                      MAX_PAUSE_AFTER_PROBE)
        return;
    const uint64_t previous_call = state->last_probed_call;
    state->last_probed_call = connection->data_call_count + 1;
    if (!previous_call || state->last_probed_call - previous_call > MAX_PROBE_DISTANCE)
        return;
    struct aggregate occurrence = aggregate_from_call(context, call);
    occurrence.steps[0] = probe;
    occurrence.commands = occurrence.round_trips = state->probe_count;
    occurrence.cost = state->cost;
    occurrence.first_seen -= cost_get_waiting(&state->cost) + MAX_PAUSE_AFTER_PROBE;
    rule_add_occurrence(context, &occurrence);
}

static void handle_event(const struct rule_context *context, const struct analysis_event *event)
{
    const struct call_summary *earlier = event->detected->sequence->calls[0];
    const struct call_summary *read = event->detected->sequence->calls[1];
    struct redundant_command_totals totals = {.overlap_count = read->sent_at < earlier->ready_at};
    struct aggregate occurrence =
        aggregate_from_sequence(context, &(struct call_sequence){{read}, 1});
    occurrence.variant = REDUNDANT_READ;
    occurrence.totals = &totals;
    /* An occurrence is a read with all its repeats. */
    occurrence.occurrences = !(earlier->flags & SUMMARY_REPEATS);
    if (occurrence.step_count)
        rule_add_occurrence(context, &occurrence);
}

static void build_finding(const struct rule_context *context, struct aggregate *aggregate)
{
    struct shape *shape = aggregate->steps[0];
    const uint64_t first_read_count = rule_get_call_count(context, shape) - aggregate->commands;
    const struct redundant_command_totals *totals = aggregate->totals;
    const uint64_t candidate_count =
        aggregate->variant == REDUNDANT_QUERY ? totals->frequent_query_count : first_read_count;
    const bool is_by_chance =
        aggregate->variant != REDUNDANT_PROBE &&
        (compute_ratio(aggregate->occurrences, candidate_count) < MIN_REPEATED_SHARE ||
         compute_ratio(totals->overlap_count, aggregate->commands) > MAX_OVERLAP_SHARE);
    if (aggregate->occurrences < context->thresholds->habit_repeats || is_by_chance ||
        rule_find_finding(context, &busy_polling_rule, shape))
        return;
    struct finding_builder *builder = finding_begin(context, aggregate, SEVERITY_WARNING);
    if (aggregate->variant == REDUNDANT_READ) {
        finding_add_evidence(builder,
                             "%s asked again for what had just been read, and got the same answer",
                             format_quantity(aggregate->commands, "call").text);
        finding_set_fix(builder, "reuse", "keep the value for the rest of the request");
    } else if (aggregate->variant == REDUNDANT_QUERY) {
        finding_add_evidence(builder, "%s went to %s right before a request's commands",
                             format_quantity(aggregate->round_trips, "round trip").text,
                             shape->command->name);
        finding_set_fix(
            builder, "reuse",
            "send %s once and cache its result; refresh it on a timer or after an error",
            shape->command->name);
    } else {
        finding_add_evidence(builder, "%s went to a %s right before the real command",
                             format_quantity(aggregate->round_trips, "round trip").text,
                             shape->command->name);
        finding_set_fix(
            builder, "pool",
            shape_has_command(shape, COMMAND_SELECT)
                ? "choose the database once for each connection, with a pool for each database"
                : "have the pool test idle connections, not each one that is borrowed");
    }
    finding_compute_saving(builder, 0);
    finding_set_severity_by_saving(builder);
}

const struct rule redundant_command_rule = {
    .info = {.name = "redundant-command",
             .summary =
                 "A round trip adds nothing: a probe before each command, or the same read twice."},
    .state_size = sizeof(struct redundant_command_state),
    .totals_size = sizeof(struct redundant_command_totals),
    .connection_state_size = sizeof(struct redundant_command_connection),
    .call_flags = CALL_AWAITED,
    .handle_call = handle_call,
    .event_mask = DETECTOR_EVENT_BIT(SEQUENCE_REPEATED_READ),
    .handle_event = handle_event,
    .build_finding = build_finding,
};
