/* Builds the snapshot's tables from the counters. */
#pragma once

#include "analyze/stats/traffic_stats.h"

struct row_source {
    const struct traffic_stats *stats;
    const struct resolved_stats *resolved_stats;
    const struct shape_table *shapes;
    const struct peer_table *peers;
    int64_t first_epoch; /* 0 for all traffic */
    bool show_values;
};

/* Fills the rows of commands, patterns, clients, servers and keys in `snapshot`, and its `total`,
 * `inferred_calls` and `savings.rtt`. */
void rows_export(const struct row_source *source, struct snapshot *snapshot);

/* These return printable text that is allocated in `arena`. `version` may be empty. */
const char *format_client(const struct client *client, struct arena *arena);
const char *format_masked_key(struct bytes key, bool show_values, struct arena *arena);
const char *format_library(const char *library, const char *version, struct arena *arena);
