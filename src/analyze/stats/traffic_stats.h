/* Counts each call by shape, path, time and key. */
#pragma once

#include "analyze/stats/exchange_log.h"
#include "analyze/stats/shape_stats.h"
#include "analyze/stats/timeline.h"
#include "analyze/stats/top_keys.h"

/* The latest calls, which are not in the counters yet. Those of a pipeline have one shape, path and
 * time, and are added at once; and the delay hides the cache misses on the counters. */
struct pending_counts {
    struct call_counts counts;
    const struct shape *shape;
    const struct network_path *path;
    nanos replied_at;
    struct counters *shape_counters, *path_counters;
};

/* Initialize with {0}, and set `is_interactive`. */
struct traffic_stats {
    bool is_interactive;
    bool has_replies;       /* otherwise `waiting` is only an estimate from the commands' spacing */
    nanos waiting, network; /* over all round trips */
    uint64_t round_trips;
    nanos first_time, last_time;
    int64_t epoch; /* see struct counters; 0 unless `is_interactive` */
    struct pending_counts pending;
    struct load_timeline timeline;
    struct exchange_log log;
    /* By path index. The last entry is for evicted paths and those with a higher index. */
    struct counters *path_counters[MAX_PATHS + 1];
    uint64_t evicted_connection_count; /* of the evicted paths */
    struct shape_stats_table shapes;
    struct top_keys keys;
};

void traffic_stats_add_call(struct traffic_stats *stats, const struct call *call);
/* Completes the counters and the timeline. Call it before they are read or evicted. */
void traffic_stats_flush_counts(struct traffic_stats *stats);

/* Returns the number of calls on `path`, or on all paths that share its counters. */
uint64_t traffic_stats_get_path_call_count(const struct traffic_stats *stats,
                                           const struct network_path *path);
/* Returns the number of connections that the last entry of `path_counters` covers. */
uint64_t traffic_stats_count_other_connections(const struct traffic_stats *stats,
                                               const struct peer_table *peers);
/* Moves the counts of `path` to the last entry of `path_counters`. */
void traffic_stats_evict_path(struct traffic_stats *stats, const struct network_path *path);

void traffic_stats_free(struct traffic_stats *stats);
