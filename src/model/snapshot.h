/* Everything that a report or screen shows at one time. It shares no memory with the analyzer, and
 * every string but those of a process_info is printable UTF-8, already masked. */
#pragma once

#include "base/arena.h"
#include "base/endpoint.h"
#include "base/histogram.h"
#include "model/capture_status.h"
#include "model/finding.h"

struct traffic {
    uint64_t calls, errors, round_trips;
    uint64_t request_bytes, reply_bytes;
    uint64_t hits, misses;
    uint64_t timed; /* calls with a latency: paired, and not blocking */
    nanos latency_sum, latency_p50, latency_p99, latency_max;
    double hit_rate;                     /* negative without reads */
    double calls_per_round_trip;         /* 0 if round trips are unknown */
    uint64_t batch_p50, batch_max;       /* keys or elements to a call; 0 if not variadic */
    const struct histogram *latencies;   /* microseconds; NULL if nothing was timed */
    const struct histogram *batch_sizes; /* NULL if not variadic */
};

struct command_row {
    const char *name;
    struct traffic traffic;
};

struct pattern_row {
    const char *pattern;
    const char *commands; /* the most used ones: "GET, SET" */
    struct traffic traffic;
};

/* A client host, or a server's address and port. */
struct peer_row {
    const char *address;
    const char *name, *library;  /* "" if none was given */
    struct process_info process; /* a client's first; not yet escaped, and zeros if unknown */
    uint64_t connections;
    nanos rtt; /* or NO_TIME */
    struct traffic traffic;
};

struct key_row {
    const char *key;
    const char *pattern;   /* as in its pattern_row */
    uint64_t calls, bytes; /* at least this many */
    uint64_t largest;      /* bytes of its largest request or reply */
};

struct connection_row {
    const char *host; /* as in its client's peer_row */
    const char *client, *server, *name, *library;
    struct endpoint client_endpoint;
    struct process_info process; /* not yet escaped; zeros if unknown */
    uint64_t calls, round_trips;
    nanos opened_at; /* NO_TIME if the SYN was not captured */
    nanos last_active, rtt;
    bool open;
    struct trace recent;
};

struct timeline_bucket {
    uint64_t calls, round_trips, errors;
    nanos latency_mean, latency_max;
    const char *slowest; /* the step that took latency_max, or NULL */
};

struct timeline {
    nanos start, step;
    size_t count;
    struct timeline_bucket buckets[TIMELINE_MAX_BUCKETS];
};

enum { RECENT_RATE_SECONDS = 60 };

/* The last whole seconds of packet time, oldest first. */
struct recent_rates {
    size_t count;
    uint64_t calls[RECENT_RATE_SECONDS], round_trips[RECENT_RATE_SECONDS];
};

struct savings_summary {
    nanos waiting;   /* on all round trips but blocking ones; NO_TIME if no reply was timed */
    nanos avoidable; /* the savings of the findings that remove round trips */
    double avoidable_share; /* NAN where `waiting` is NO_TIME */
    uint64_t avoidable_round_trips;
    uint64_t handshakes; /* round trips of connection setups that findings count */
    nanos handshake_time, waiting_in_findings; /* of those findings; `waiting` allows for both */
    nanos rtt;                                 /* of the typical round trip, or NO_TIME */
    bool rtt_is_bound;
    nanos assumed_rtt;                         /* from --rtt, or NO_TIME */
    size_t by_severity[SEVERITY_CRITICAL + 1]; /* findings */
    size_t ignored_count;
};

/* One property that --server reported: "version", "Redis 8.0.2". */
struct server_property {
    const char *name, *text;
};

/* A busy, unbatched shape for which the evidence neither shows nor rules out a loop. */
struct inconclusive_shape {
    const struct step *steps;
    size_t step_count;
    const char *shape; /* the steps' texts, joined by "; " */
    uint64_t calls;
    const char *reason; /* a sentence without a capital or a full stop */
};

enum snapshot_scope { SCOPE_TOTAL, SCOPE_RECENT };

/* Findings are ordered by gain, other rows by calls, the log by time. */
struct snapshot {
    struct capture_status capture_status;
    enum snapshot_scope scope;
    nanos start, end; /* of the traffic that the rows cover */
    bool saw_redis;
    bool from_run; /* see struct settings */
    /* The SYN of the first command's connection was not captured; the last command's connection
     * had not closed. Both are true for MONITOR input. */
    bool starts_mid_connection, ends_mid_connection;
    uint64_t connections_seen;
    uint64_t inferred_calls; /* from TLS record sizes: in `total`, but in no command's row */
    struct savings_summary savings;
    struct traffic total;

    struct finding *findings;
    struct command_row *commands;
    struct pattern_row *patterns;
    struct peer_row *clients, *servers;
    struct key_row *hot_keys, *big_keys;
    struct trace_entry *slowest;
    struct server_property *server_properties;
    size_t finding_count, command_count, pattern_count, client_count, server_count;
    size_t hot_key_count, big_key_count, slowest_count, server_property_count;
    struct inconclusive_shape *inconclusive; /* ordered by calls */
    size_t inconclusive_count;
    struct timeline timeline;

    /* Filled only with settings.interactive. */
    struct connection_row *connections;
    struct trace_entry *log;
    size_t connection_count, log_count;
    struct recent_rates recent_rates;

    struct arena arena;
};

void snapshot_free(struct snapshot *snapshot);

/* How the TUI and the exporter follow a capture that runs on other threads. */
struct snapshot_feed {
    void *context;
    /* Returns within a few milliseconds. The caller frees the snapshot. */
    struct snapshot *(*create_snapshot)(void *context, enum snapshot_scope scope);
    /* Changes whenever a new snapshot would differ. It does not block. */
    uint64_t (*get_revision)(void *context);
};
