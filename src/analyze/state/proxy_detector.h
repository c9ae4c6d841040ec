/* Recognizes the connections on which a proxy such as twemproxy forwards commands. A capture on the
 * proxy's host has each command twice, and the forwarded copy must not be counted. */
#pragma once

#include "analyze/state/connection_state.h"

/* Only the first data calls of a connection are examined. */
enum { PROXY_EXAMINED_CALLS = 64 };

/* Initialize with {0}, and set `peers`. */
struct proxy_detector {
    const struct peer_table *peers;
    nanos last_sent_at; /* the latest among `candidates` */
    uint64_t upstream_count;
    /* Calls that may have been forwarded, by key hash. Each completes before its original. */
    struct forwarded_call {
        uint64_t key_hash, connection_serial;
        const struct command *command;
        uint32_t connection_index;
        nanos sent_at, replied_at;
    } candidates[256];
};

void proxy_detector_examine_call(struct proxy_detector *detector,
                                 const struct connection_table *connections,
                                 const struct call *call);

/* Sets `is_excluded` of a connection once `call` shows that a proxy forwards on it. */
static inline void proxy_detector_add_call(struct proxy_detector *detector,
                                           const struct connection_table *connections,
                                           const struct call *call)
{
    if (detector->peers->servers.count > 1 &&
        UNLIKELY(call->connection->data_call_count < PROXY_EXAMINED_CALLS ||
                 call->exchange->sent_at <= detector->last_sent_at))
        proxy_detector_examine_call(detector, connections, call);
}
