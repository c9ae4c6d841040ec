/* Connections to one server, or to every primary of its cluster. */
#pragma once

#include "redis/slot.h"
#include "server/connection.h"

/* Initialize with {0}. */
struct node_set {
    struct server_connection *connections;
    size_t count;
    bool cluster;
    uint16_t *slot_owners; /* for each slot, an index into `connections`; NULL without a cluster */
    struct arena arena;
};

/* Connects to the server of `url` only. Call node_set_close() even after a failure. */
bool node_set_open(struct node_set *nodes, const struct url *url, struct error *error);

/* If the server belongs to a cluster, replaces its connection with one to each primary. On failure
 * `nodes` keeps the original connection. */
bool node_set_discover_primaries(struct node_set *nodes, struct error *error);

/* Reopens the closed connections. */
bool node_set_reconnect(struct node_set *nodes, struct error *error);

static inline struct server_connection *node_set_get_connection(const struct node_set *nodes,
                                                                uint16_t slot)
{
    return &nodes->connections[nodes->slot_owners ? nodes->slot_owners[slot] : 0];
}

void node_set_close(struct node_set *nodes);
