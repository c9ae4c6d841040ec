/* Selects the exchanges that a dump writes: those that meet every condition and match any pattern
 * of each non-empty list. */
#pragma once

#include "base/text.h"
#include "model/connection.h"
#include "model/settings.h"
#include "model/snapshot.h"

struct dump_pattern_list {
    const char *const *items;
    size_t count;
};

/* A zeroed filter matches every exchange. */
struct dump_filter {
    struct dump_pattern_list commands; /* "get"; "CLIENT" also matches its subcommands */
    struct dump_pattern_list keys;     /* globs for any key of a command, masked or unmasked */
    struct dump_pattern_list clients;  /* globs for a host, host and port, client name or process */
    nanos min_latency;
    uint64_t min_size, min_arguments;
    bool only_errors;

    const struct finding *finding;
    const struct snapshot *snapshot; /* the snapshot that holds `finding` */
};

/* Restricts `filter` to the shape, clients and time range of `finding`, and to the errors, sizes or
 * latencies that its rule reports under `thresholds`. */
void dump_filter_select_finding(struct dump_filter *filter, const struct snapshot *snapshot,
                                const struct finding *finding, const struct thresholds *thresholds);

/* Both overwrite `scratch`. */
bool dump_filter_match_connection(const struct dump_filter *filter,
                                  const struct connection *connection, struct text *scratch);
bool dump_filter_match_exchange(const struct dump_filter *filter, const struct exchange *exchange,
                                struct text *scratch);
