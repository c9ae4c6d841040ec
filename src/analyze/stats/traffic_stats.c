#include "analyze/stats/traffic_stats.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "model/arguments.h"

static struct counter_delta compute_delta(const struct call *call)
{
    const struct exchange *exchange = call->exchange;
    struct counter_delta delta = {
        .request_bytes = exchange->request_bytes,
        .reply_bytes = exchange->reply_bytes,
        .errors = exchange->reply_errors > 0,
        .round_trips = exchange->flags & EXCHANGE_STARTS_ROUND_TRIP ? 1 : 0,
    };
    if ((call->flags & (CALL_LOOKUP | CALL_ERROR)) != CALL_LOOKUP ||
        !exchange_has_reply(exchange) || exchange->flags & EXCHANGE_QUEUED)
        return delta;
    if (exchange->command->first_element && exchange->reply_type == REPLY_ARRAY) {
        delta.misses = exchange->reply_nulls;
        delta.hits = exchange->reply_elements - exchange->reply_nulls;
    } else {
        delta.misses = (call->flags & CALL_EMPTY) != 0;
        delta.hits = !delta.misses;
    }
    return delta;
}

/* The size of each key's value is not stored, so the keys share the bytes evenly. */
static NEVER_INLINE void add_several_keys(struct top_keys *keys, struct key_use use)
{
    struct arguments arguments;
    exchange_get_arguments(use.call->exchange, &arguments);
    use.bytes /= use.call->exchange->key_count;
    for (size_t i = 0; i < arguments.count; i++)
        if (arguments.roles[i] == ARGUMENT_KEY) {
            use.key = arguments.values[i];
            use.hash = hash_bytes(use.key.data, use.key.size);
            top_keys_add(keys, &use);
        }
}

static void add_keys(struct top_keys *keys, const struct call *call)
{
    const struct exchange *exchange = call->exchange;
    const struct key_use use = {exchange_get_key(exchange), call->key_hash,
                                MAX(exchange->request_bytes, exchange->reply_bytes), call};
    if (LIKELY(exchange->key_count == 1))
        top_keys_add(keys, &use);
    else if (exchange->key_count)
        add_several_keys(keys, use);
}

static struct counters *get_path_counters(struct traffic_stats *stats, size_t path_index)
{
    struct counters **counters = &stats->path_counters[MIN(path_index, MAX_PATHS)];
    if (UNLIKELY(!*counters))
        *counters = NEW(struct counters);
    return *counters;
}

void traffic_stats_flush_counts(struct traffic_stats *stats)
{
    struct pending_counts *pending = &stats->pending;
    if (!pending->shape)
        return;
    counters_add_calls(pending->shape_counters, &pending->counts, stats->epoch);
    counters_add_calls(pending->path_counters, &pending->counts, stats->epoch);
    load_timeline_add_calls(&stats->timeline, &pending->counts, pending->shape->id);
    pending->shape = NULL;
}

/* Replaces the pending counts by empty ones for calls like `call`. */
static void begin_counts(struct traffic_stats *stats, const struct call *call, nanos latency)
{
    const struct exchange *exchange = call->exchange;
    traffic_stats_flush_counts(stats);
    if (UNLIKELY(!stats->first_time || exchange->sent_at < stats->first_time))
        stats->first_time = exchange->sent_at;
    stats->last_time = MAX(stats->last_time, exchange->replied_at);
    if (UNLIKELY(stats->is_interactive))
        stats->epoch = stats->last_time / EPOCH_LENGTH + 1;
    if (UNLIKELY(!load_timeline_is_at(&stats->timeline, exchange->replied_at)))
        load_timeline_seek(&stats->timeline, exchange->replied_at);
    stats->has_replies |= latency >= 0;

    struct pending_counts *pending = &stats->pending;
    pending->counts = (struct call_counts){
        .latency = latency,
        .latency_bucket = histogram_get_bucket((uint64_t)latency / MICROSECOND)};
    pending->shape = call->exact_shape;
    pending->path = call->path;
    pending->replied_at = exchange->replied_at;
    pending->shape_counters =
        &shape_stats_get(&stats->shapes, call->exact_shape, exchange)->counters;
    pending->path_counters = get_path_counters(stats, call->path->index);
    counters_prefetch_totals(pending->shape_counters, &pending->counts);
    counters_prefetch_totals(pending->path_counters, &pending->counts);
}

void traffic_stats_add_call(struct traffic_stats *stats, const struct call *call)
{
    const struct exchange *exchange = call->exchange;
    const bool is_timed = exchange_has_reply(exchange) && !(exchange->flags & EXCHANGE_BLOCKING);
    const nanos latency = is_timed ? MAX(exchange_get_latency(exchange), 0) : NO_TIME;
    struct pending_counts *pending = &stats->pending;
    if (exchange->replied_at != pending->replied_at || latency != pending->counts.latency ||
        latency <= 0 || call->exact_shape != pending->shape || call->path != pending->path)
        begin_counts(stats, call, latency);
    const struct counter_delta delta = compute_delta(call);
    pending->counts.call_count++;
    counter_delta_add(&pending->counts.sums, &delta);
    if (exchange->command->first_element)
        counters_add_batch_size(pending->shape_counters, call->element_count);
    if (UNLIKELY(stats->is_interactive))
        exchange_log_add(&stats->log, call);
    add_keys(&stats->keys, call);
    call->connection->round_trip_count += delta.round_trips;

    if ((call->wait || call->flags & CALL_AWAITED) && !(exchange->flags & EXCHANGE_BLOCKING)) {
        const struct cost cost = call_compute_cost(call);
        stats->waiting += cost_get_waiting(&cost);
        stats->network += cost.network;
        stats->round_trips += (call->flags & CALL_AWAITED) != 0;
    }
    if (UNLIKELY(exchange_log_is_among_slowest(&stats->log, call->wait)))
        exchange_log_add_slow(&stats->log, call);
}

uint64_t traffic_stats_get_path_call_count(const struct traffic_stats *stats,
                                           const struct network_path *path)
{
    const struct counters *counters = stats->path_counters[MIN(path->index, MAX_PATHS)];
    return counters ? counters->total.calls : 0;
}

uint64_t traffic_stats_count_other_connections(const struct traffic_stats *stats,
                                               const struct peer_table *peers)
{
    uint64_t count = stats->evicted_connection_count;
    for (size_t i = MAX_PATHS; i < peers->path_index_count; i++)
        count += peers->paths[i] ? peers->paths[i]->connection_count : 0;
    return count;
}

void traffic_stats_evict_path(struct traffic_stats *stats, const struct network_path *path)
{
    stats->evicted_connection_count += path->connection_count;
    struct counters *counters = path->index < MAX_PATHS ? stats->path_counters[path->index] : NULL;
    if (!counters)
        return;
    counters_merge(get_path_counters(stats, MAX_PATHS), counters);
    counters_free(counters);
}

void traffic_stats_free(struct traffic_stats *stats)
{
    for (size_t i = 0; i < COUNT_OF(stats->path_counters); i++) {
        if (stats->path_counters[i])
            counters_free(stats->path_counters[i]);
        free(stats->path_counters[i]);
    }
    exchange_log_free(&stats->log);
    shape_stats_table_free(&stats->shapes);
    top_keys_free(&stats->keys);
}
