#include "analyze/analyzer.h"

#include <math.h>
#include <stdlib.h>

#include "analyze/findings/finding_list.h"
#include "analyze/rules/rule_registry.h"
#include "analyze/sequence/detector.h"
#include "analyze/sequence/rewrites.h"
#include "analyze/state/proxy_detector.h"
#include "analyze/stats/rows.h"
#include "base/memory.h"

/* Cache misses overlap with the analysis of earlier calls: this many calls are prepared in advance.
 */
enum { PREPARED_CALLS = 2 };
/* Counted in calls rather than batches, since batch boundaries must not change a result. */
enum { CALLS_PER_EVICTION = 1024 };

/* A window lasts this long and has at least this many calls. */
#define MIN_WINDOW_DURATION (60 * SECOND)
enum { MIN_WINDOW_CALLS = 4096 };

/* Where events go: to the analyzer's aggregates, or to a snapshot's copy. */
struct event_target {
    const struct rule_registry *rules;
    struct rule_context context;
    struct command_group_sink group_sink;
    struct sequence_sink sequence_sink;
};

struct analyzer {
    struct event_target target;
    unsigned calls_since_eviction;
    nanos window_start;
    uint64_t window_call_count;
    bool starts_mid_connection;
    uint64_t last_open_serial; /* of the latest call's connection; 0 once that has closed */
    struct rule_registry rules;
    struct aggregate_table aggregates;
    struct analysis_state state;
    struct proxy_detector proxies;
    struct rewrite_tracker rewrites;
    struct sequence_detector *detector;
};

const struct rule_info *rule_registry_get_info(size_t index)
{
    return index < RULE_COUNT ? &rule_registry_get_rule(index)->info : NULL;
}

const struct rule_info *rule_registry_find_info(const char *name)
{
    for (size_t i = 0; i < RULE_COUNT; i++)
        if (strcmp(rule_registry_get_info(i)->name, name) == 0)
            return rule_registry_get_info(i);
    return NULL;
}

static void dispatch_event(const struct event_target *target, const struct analysis_event *event)
{
    rule_registry_dispatch_event(target->rules, &target->context, event);
}

static void forward_group(void *context, const struct connection_state *connection,
                          enum command_group_kind kind, const struct command_group *group)
{
    const enum analysis_event_type type =
        kind == GROUP_PIPELINE ? EVENT_PIPELINE : EVENT_TRANSACTION;
    dispatch_event(context, &(struct analysis_event){type, connection, .group = group});
}

static void forward_sequence_event(void *context, const struct sequence_event *event)
{
    dispatch_event(context,
                   &(struct analysis_event){EVENT_DETECTOR + event->type, .detected = event});
}

static void init_target(struct event_target *target, const struct analyzer *analyzer,
                        struct aggregate_table *aggregates)
{
    const struct thresholds *thresholds = &analyzer->state.settings->thresholds;
    *target = (struct event_target){
        .rules = &analyzer->rules,
        .context = {.analysis = &analyzer->state,
                    .thresholds = thresholds,
                    .aggregates = aggregates},
        .group_sink = {thresholds->pipeline_commands_info, forward_group, target},
        .sequence_sink = {forward_sequence_event, target}};
}

static void handle_path_eviction(void *context, const struct network_path *path)
{
    traffic_stats_evict_path(context, path);
}

static void handle_shape_eviction(void *context, struct shape *shape)
{
    shape_stats_evict(context, shape);
}

struct analyzer *analyzer_create(const struct settings *settings)
{
    struct analyzer *analyzer = NEW(struct analyzer);
    struct analysis_state *state = &analyzer->state;
    state->settings = settings;
    state->calls.thresholds = &settings->thresholds;
    state->stats.is_interactive = settings->interactive;
    state->peers.on_eviction = handle_path_eviction;
    state->peers.eviction_context = &state->stats;
    analyzer->proxies.peers = &state->peers;
    analyzer->aggregates.settings = settings;
    analyzer->aggregates.timeline = &state->stats.timeline;
    init_target(&analyzer->target, analyzer, &analyzer->aggregates);
    rule_registry_init(&analyzer->rules, &analyzer->target.context);
    analyzer->detector =
        detector_create(settings, &state->calls.shapes, &analyzer->target.sequence_sink);
    return analyzer;
}

void analyzer_set_server_features(struct analyzer *analyzer, struct server_features features)
{
    analyzer->state.features = features;
}

void analyzer_exclude_client(struct analyzer *analyzer, const struct endpoint *client)
{
    connection_table_set_metadata(&analyzer->state.connections, client, NULL, NULL);
}

void analyzer_set_client_metadata(struct analyzer *analyzer, const struct endpoint *client,
                                  const char *name, const char *library)
{
    connection_table_set_metadata(&analyzer->state.connections, client, name ? name : "", library);
}

static void age_state(struct analyzer *analyzer)
{
    struct analysis_state *state = &analyzer->state;
    traffic_stats_flush_counts(&state->stats);
    state->peers.clock += CALLS_PER_EVICTION;
    analyzer->window_call_count += CALLS_PER_EVICTION;
    analyzer->calls_since_eviction = 0;
    if (analyzer->window_call_count >= MIN_WINDOW_CALLS &&
        state->stats.last_time - MAX(analyzer->window_start, state->stats.first_time) >=
            MIN_WINDOW_DURATION) {
        dispatch_event(&analyzer->target, &(struct analysis_event){.type = EVENT_WINDOW_END});
        top_keys_decay_votes(&state->stats.keys);
        analyzer->window_start = state->stats.last_time;
        analyzer->window_call_count = 0;
    }
    shape_table_evict_shapes(&state->calls.shapes, handle_shape_eviction, &state->stats.shapes);
}

struct prepared_call {
    struct call call;
    struct shape_lookup lookup;
};

static void analyze_call(struct analyzer *analyzer, struct prepared_call *prepared)
{
    struct call *call = &prepared->call;
    struct analysis_state *state = &analyzer->state;
    const struct exchange *exchange = call->exchange;
    if (UNLIKELY(call->connection->is_excluded))
        return;
    if (UNLIKELY(++analyzer->calls_since_eviction == CALLS_PER_EVICTION))
        age_state(analyzer);
    if (UNLIKELY(!state->stats.first_time))
        analyzer->starts_mid_connection = !call->connection->info.handshake_duration;
    analyzer->last_open_serial = call->connection->serial;

    call->exact_shape =
        shape_table_finish_lookup(&state->calls.shapes, exchange, &prepared->lookup);
    call_builder_begin_call(&state->calls, call);
    traffic_stats_add_call(&state->stats, call);
    /* The stall rule compares such a call with the counters of its shape. */
    if (UNLIKELY(call->flags & (CALL_SLOW | CALL_TRANSACTION)))
        traffic_stats_flush_counts(&state->stats);
    struct rewrite rewrite;
    if (call->flags & CALL_SHALLOW &&
        UNLIKELY(rewrite_tracker_add_call(&analyzer->rewrites, call, &rewrite)))
        dispatch_event(&analyzer->target, &(struct analysis_event){EVENT_REWRITE, call->connection,
                                                                   .rewrite = &rewrite});
    rule_registry_dispatch_call(&analyzer->rules, call);
    if (UNLIKELY(exchange->flags & EXCHANGE_IN_SCRIPT))
        return;
    command_groups_add_call(&analyzer->target.group_sink, call);
    detector_add_call(analyzer->detector, call);
    proxy_detector_add_call(&analyzer->proxies, &state->connections, call);
    call_builder_end_call(&state->calls, call);
    if (UNLIKELY(exchange->call_site_id))
        call->connection->call_site_id = exchange->call_site_id;
}

/* Starts the call of `exchange`, and prefetches what analyze_call() will use. */
static void prepare_call(const struct analysis_state *state, const struct exchange *exchange,
                         struct prepared_call *prepared)
{
    struct call *call = &prepared->call;
    batch_prefetch_entries(exchange, exchange->stored);
    call_init(call, exchange, state->connections.connections[exchange->connection]);
    if (!(exchange->flags & EXCHANGE_SAME_WRITE))
        prefetch(call->connection, offsetof(struct connection_state, info.server));
    shape_table_prepare_lookup(&state->calls.shapes, exchange, &prepared->lookup);
    top_keys_prefetch_slot(&state->stats.keys, call->key_hash);
}

static void handle_exchanges(void *context, const struct exchange *exchanges, size_t count)
{
    struct analyzer *analyzer = context;
    struct prepared_call calls[PREPARED_CALLS];
    for (size_t i = 0; i < count + PREPARED_CALLS; i++) {
        if (i >= PREPARED_CALLS)
            analyze_call(analyzer, &calls[i % PREPARED_CALLS]);
        if (i + PREPARED_CALLS < count)
            prefetch_line((const void *)&analyzer->state.connections
                              .connections[exchanges[i + PREPARED_CALLS].connection]);
        if (i < count)
            prepare_call(&analyzer->state, &exchanges[i], &calls[i % PREPARED_CALLS]);
    }
    traffic_stats_flush_counts(&analyzer->state.stats);
}

static void handle_connection_event(void *context, const struct connection_event *event)
{
    struct analyzer *analyzer = context;
    struct analysis_state *state = &analyzer->state;
    struct connection_state *connection = connection_table_handle_event(
        &state->connections, &state->peers, &state->settings->thresholds, event);
    if (event->type != CONNECTION_UPDATED && !connection->is_excluded)
        dispatch_event(&analyzer->target, &(struct analysis_event){EVENT_CONNECTION, connection,
                                                                   .connection_event = event});
    if (event->type != CONNECTION_CLOSED)
        return;
    command_groups_export_pending(&analyzer->target.group_sink, connection);
    if (connection->serial == analyzer->last_open_serial && event->close_reason != CLOSE_NONE)
        analyzer->last_open_serial = 0;
    exchange_log_close_connection(&state->stats.log, connection);
    rule_registry_remove_connection(&analyzer->rules, connection);
    connection_table_remove(&state->connections, &state->peers, connection);
}

void analyzer_consume_batch(struct analyzer *analyzer, const struct batch *batch)
{
    static const struct batch_visitor visitor = {handle_exchanges, handle_connection_event};
    batch_visit(batch, &visitor, analyzer);
}

static void add_findings(const struct analyzer *analyzer,
                         const struct resolved_stats *resolved_stats, struct snapshot *snapshot)
{
    struct aggregate_table aggregates = aggregate_table_copy(&analyzer->aggregates);
    struct finding_list findings = {.snapshot = snapshot};
    struct event_target target;
    init_target(&target, analyzer, &aggregates);
    target.context.resolved_stats = resolved_stats;
    target.context.findings = &findings;

    detector_export_pending(analyzer->detector, &target.sequence_sink);
    const struct connection_table *connections = &analyzer->state.connections;
    for (size_t i = 0; i < connections->capacity; i++)
        if (connections->connections[i])
            command_groups_export_pending(&target.group_sink, connections->connections[i]);

    rule_registry_build_findings(&analyzer->rules, &target.context);
    finding_list_finish(&findings, analyzer->state.settings);
    aggregate_table_free(&aggregates);
}

/* Covers all traffic in either scope, as the findings' savings do. */
static void add_waiting_time(const struct analysis_state *state, struct savings_summary *savings)
{
    const struct traffic_stats *stats = &state->stats;
    savings->assumed_rtt = state->settings->rtt;
    if (!stats->has_replies) {
        savings->waiting = NO_TIME;
        savings->avoidable_share = NAN;
        return;
    }
    nanos waiting = stats->waiting + savings->handshake_time;
    if (savings->assumed_rtt >= 0)
        waiting += savings->assumed_rtt * (nanos)stats->round_trips - stats->network;
    /* The findings' waiting time can be higher: they use the final RTT, and callers that share a
     * connection wait concurrently, which the connection counts once. */
    savings->waiting = MAX(waiting, MAX(savings->waiting_in_findings, savings->avoidable));
    savings->avoidable_share =
        compute_ratio((uint64_t)savings->avoidable, (uint64_t)savings->waiting);
}

static uint64_t count_overflow_calls(const struct analysis_state *state)
{
    uint64_t count = 0;
    for (size_t i = 0; i < shape_table_get_index_count(&state->calls.shapes); i++) {
        const struct shape_stats *stats = state->stats.shapes.by_index[i];
        if (stats && shape_table_get_shape_at(&state->calls.shapes, i)->overflow)
            count += stats->counters.total.calls;
    }
    return count;
}

static void add_limit_diagnostics(const struct analyzer *analyzer, struct capture_status *status)
{
    const struct analysis_state *state = &analyzer->state;
    const uint64_t overflow_calls = count_overflow_calls(state);
    if (overflow_calls)
        capture_status_add_diagnostic(status, DIAGNOSTIC_WARNING, "pattern-limit", overflow_calls,
                                      "%s came while the table of %s key patterns was nearly full; "
                                      "they count as (other) and join no loop",
                                      format_quantity(overflow_calls, "command").text,
                                      format_count(SHAPE_LIMIT).text);
    const uint64_t evicted_shapes = state->stats.shapes.evicted_shape_count;
    if (evicted_shapes)
        capture_status_add_diagnostic(
            status, DIAGNOSTIC_INFO, "patterns-evicted", evicted_shapes,
            "%s fell out of use and made room for new ones; their commands count as (other)",
            format_quantity(evicted_shapes, "key pattern").text);
    const uint64_t other_connections =
        traffic_stats_count_other_connections(&state->stats, &state->peers);
    if (other_connections)
        capture_status_add_diagnostic(
            status, DIAGNOSTIC_INFO, "peer-limit", other_connections,
            "the tables list %s pairs of client host and server; %s count as (other)",
            format_count(MAX_PATHS).text, format_quantity(other_connections, "connection").text);
    const uint64_t truncated_runs = detector_get_truncated_run_count(analyzer->detector);
    if (truncated_runs)
        capture_status_add_diagnostic(
            status, DIAGNOSTIC_INFO, "caller-limit", truncated_runs,
            "so many callers were active at once that %s of a loop had to be split",
            format_quantity(truncated_runs, "run").text);
    if (analyzer->proxies.upstream_count)
        capture_status_add_diagnostic(
            status, DIAGNOSTIC_INFO, "proxy-upstream", analyzer->proxies.upstream_count,
            "a proxy forwards commands on %s; apart from the first few, those copies are not "
            "counted",
            format_quantity(analyzer->proxies.upstream_count, "connection").text);
    const uint64_t evicted_occurrences = analyzer->aggregates.evicted_occurrences;
    if (evicted_occurrences)
        capture_status_add_diagnostic(
            status, DIAGNOSTIC_WARNING, "finding-limit", evicted_occurrences,
            "there were more than %s candidate findings, so the oldest were evicted, with %s",
            format_count(MAX_AGGREGATES).text,
            format_quantity(evicted_occurrences, "occurrence").text);
    status->state_discarded |= overflow_calls || evicted_occurrences;
}

struct snapshot *analyzer_create_snapshot(struct analyzer *analyzer,
                                          const struct capture_status *capture_status,
                                          enum snapshot_scope scope)
{
    const struct analysis_state *state = &analyzer->state;
    const struct settings *settings = state->settings;
    const struct shape_table *shapes = &state->calls.shapes;
    if (capture_status->finished) {
        shape_table_finish_learning(&analyzer->state.calls.shapes);
        detector_finish(analyzer->detector);
    }
    struct snapshot *snapshot = NEW(struct snapshot);
    snapshot->capture_status = *capture_status;
    snapshot->scope = settings->interactive ? scope : SCOPE_TOTAL;
    snapshot->from_run = settings->from_run;
    snapshot->starts_mid_connection = analyzer->starts_mid_connection;
    snapshot->ends_mid_connection = analyzer->last_open_serial != 0;
    snapshot->start = state->stats.first_time;
    snapshot->end = state->stats.last_time;
    snapshot->saw_redis = shape_table_get_index_count(shapes) > 0 || analyzer->aggregates.count > 0;
    snapshot->connections_seen = state->connections.opened_count;

    /* In a live view, time advances even when no packet arrives. */
    const bool is_live = settings->interactive && capture_status->live && !capture_status->finished;
    const nanos now = MAX(snapshot->end, is_live ? clock_read(CLOCK_REALTIME) : 0);
    struct resolved_stats resolved_stats = resolved_stats_create(&state->stats.shapes, shapes);
    struct row_source rows = {&state->stats, &resolved_stats, shapes, &state->peers,
                              .show_values = settings->show_values};
    if (snapshot->scope == SCOPE_RECENT) {
        rows.first_epoch = MAX(now / EPOCH_LENGTH, 1);
        snapshot->start = MAX(snapshot->start, (rows.first_epoch - 1) * EPOCH_LENGTH);
        snapshot->end = now;
    }
    rows_export(&rows, snapshot);
    exchange_log_export(&state->stats.log, settings->show_values, snapshot);
    load_timeline_export(&state->stats.timeline, shapes, now, settings->show_values, snapshot);
    add_findings(analyzer, &resolved_stats, snapshot);
    add_waiting_time(state, &snapshot->savings);
    add_limit_diagnostics(analyzer, &snapshot->capture_status);
    snapshot_remove_unsupported_times(snapshot);
    resolved_stats_free(&resolved_stats);
    return snapshot;
}

void snapshot_free(struct snapshot *snapshot)
{
    if (snapshot)
        arena_free(&snapshot->arena);
    free(snapshot);
}

void analyzer_free(struct analyzer *analyzer)
{
    if (!analyzer)
        return;
    struct analysis_state *state = &analyzer->state;
    detector_free(analyzer->detector);
    aggregate_table_free(&analyzer->aggregates);
    rule_registry_free(&analyzer->rules);
    traffic_stats_free(&state->stats);
    connection_table_free(&state->connections, &state->peers);
    peer_table_free(&state->peers);
    shape_table_free(&state->calls.shapes);
    free(analyzer);
}
