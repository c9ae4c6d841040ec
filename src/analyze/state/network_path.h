/* The path between a client host and a server, and how a round trip on it divides into costs. */
#pragma once

#include "model/connection.h"
#include "model/exchange.h"

struct cost {
    nanos network, server, application;
    nanos removable; /* the part of `network` and `server` that each round trip adds */
};

static inline void cost_add(struct cost *into, const struct cost *from)
{
    into->network += from->network;
    into->server += from->server;
    into->application += from->application;
    into->removable += from->removable;
}

static inline struct cost cost_scale(const struct cost *cost, double factor)
{
    return (struct cost){
        (nanos)((double)cost->network * factor), (nanos)((double)cost->server * factor),
        (nanos)((double)cost->application * factor), (nanos)((double)cost->removable * factor)};
}

static inline nanos cost_get_waiting(const struct cost *cost)
{
    return cost->network + cost->server;
}

static inline nanos cost_get_elapsed(const struct cost *cost)
{
    return cost_get_waiting(cost) + cost->application;
}

/* The time from the capture point to one end of the path and back. */
struct path_side {
    nanos time;    /* the minimum over handshakes, ACKs and exchanges; or UNKNOWN_PARTIAL_RTT */
    bool measured; /* by a handshake or a prompt ACK; otherwise `time` is an upper bound */
};

struct network_path {
    struct client *client;
    struct server *server;
    struct path_side to_server, to_client;
    /* If the server is a proxy: its RTT to the servers behind it, and at least 1. Otherwise 0. */
    nanos upstream_rtt;
    bool is_proxy_upstream; /* a proxy forwards calls on it */
    uint32_t index;         /* dense; reused after an eviction */
    uint32_t serial;        /* in order of appearance, from 1 */
    uint32_t pin_count;     /* each open connection holds one pin */
    uint32_t pinning_block; /* the latest block of the sequence detector that holds a pin */
    uint64_t last_used;     /* peer_table.clock when its latest connection closed */
    uint64_t connection_count;
    uint64_t loss_count; /* gaps in the captured bytes of its connections */
};

#define UNKNOWN_PARTIAL_RTT (3600 * SECOND)
/* A capture point that is this far from the server is at the client. */
#define FAR_FROM_SERVER (150 * MICROSECOND)
/* Below this RTT, a reply can arrive before a client that does not wait sends its next command. */
#define NEARBY_RTT (300 * MICROSECOND)

/* Updates the partial RTTs of `path` from those that the decoder measured on `connection`. */
void path_update_rtt(struct network_path *path, const struct connection *connection);

/* Prevents the eviction of `path`, its client and its server until a matching path_unpin(). */
static inline struct network_path *path_pin(struct network_path *path)
{
    path->pin_count++;
    return path;
}

/* `path` may be NULL. */
static inline void path_unpin(struct network_path *path)
{
    if (path)
        path->pin_count--;
}

static inline nanos path_get_server_rtt(const struct network_path *path)
{
    return path->to_server.time == UNKNOWN_PARTIAL_RTT ? 0
                                                       : path->to_server.time + path->upstream_rtt;
}

/* Returns whether the client's partial RTT is only the shortest gap from a reply to a command. */
static inline bool path_client_rtt_is_bound(const struct network_path *path)
{
    return !path->to_client.measured && path_get_server_rtt(path) < FAR_FROM_SERVER;
}

static inline nanos path_get_client_rtt(const struct network_path *path)
{
    const bool is_known = path->to_client.measured || path_client_rtt_is_bound(path);
    return is_known && path->to_client.time != UNKNOWN_PARTIAL_RTT ? path->to_client.time : 0;
}

static inline nanos path_get_rtt(const struct network_path *path)
{
    return path_get_server_rtt(path) + path_get_client_rtt(path);
}

static inline bool path_rtt_is_bound(const struct network_path *path)
{
    return !path->to_server.measured || path_client_rtt_is_bound(path);
}

/* Returns whether a command captured at `sent_at` left the client before a reply captured at
 * `replied_at` can have reached the client. */
static inline bool path_send_precedes_reply(const struct network_path *path, nanos sent_at,
                                            nanos replied_at)
{
    return sent_at < replied_at + path_get_client_rtt(path) * 3 / 4;
}

/* Like path_send_precedes_reply(), and also true for MONITOR input, which has no replies. */
static inline bool path_send_may_precede_reply(const struct network_path *path, nanos replied_at,
                                               const struct exchange *exchange)
{
    return exchange->flags & EXCHANGE_MONITORED ||
           path_send_precedes_reply(path, exchange->sent_at, replied_at);
}

/* Returns the application's own time between a reply and the next command. */
static inline nanos path_compute_pause(const struct network_path *path, nanos replied_at,
                                       nanos sent_at)
{
    return MAX(sent_at - replied_at - path_get_client_rtt(path), 0);
}

/* Adds `gap`, the time from a reply to the next round trip, to `cost` of that round trip. */
static inline void path_add_gap_cost(const struct network_path *path, nanos gap, struct cost *cost)
{
    /* The typical partial RTT exceeds the minimum; application time hides by how much. */
    const nanos client_rtt = path_get_client_rtt(path);
    const nanos network = MIN(MAX(gap, 0), client_rtt + client_rtt / 20);
    cost->network += network - client_rtt;
    cost->removable += network - client_rtt;
    cost->application = MAX(gap, 0) - network;
}

/* Divides `wait`, an exchange's waiting time at the capture point, into costs. */
static inline struct cost path_compute_cost(const struct network_path *path, nanos wait,
                                            bool starts_round_trip)
{
    /* The server's read and write system calls, which a batch needs only once. */
    const nanos server_io_time = 50 * MICROSECOND;
    if (!starts_round_trip)
        return (struct cost){.server = wait};
    /* The typical partial RTT exceeds the minimum. */
    const nanos server_rtt = MIN(wait, path_get_server_rtt(path) * 5 / 4);
    const nanos network = server_rtt + path_get_client_rtt(path);
    return (struct cost){.network = network,
                         .server = wait - server_rtt,
                         .removable = network + MIN(wait - server_rtt, server_io_time)};
}
