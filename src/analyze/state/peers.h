/* Client hosts, servers, and the network paths between them. */
#pragma once

#include "analyze/state/network_path.h"
#include "base/map.h"

/* From this many paths on, a new one evicts those that are neither pinned nor protected. */
enum { MAX_PATHS = 4096 };
/* A path is protected until peer_table.clock has advanced this far since its last connection. */
enum { PATH_PROTECTED_TICKS = 65536 };

enum { MAX_CLIENT_LIBRARIES = 3 };

/* A host; or, if processes are known, those of one host with one name and container. */
struct client {
    struct address address;
    struct process_info process; /* the first of them */
    uint64_t hash;
    uint64_t serial;      /* in order of appearance */
    uint64_t host_serial; /* shared by the clients with one address */
    uint64_t call_count;
    uint32_t open_connection_count;
    uint32_t path_count;
    /* Round trips since two of its connections were last busy at the same time. */
    uint32_t serial_round_trips;
    nanos replied_at;           /* of its latest reply */
    uint64_t replied_on_serial; /* of the connection that carried that reply */
    /* The name of its named connections; empty if they differ. */
    char name[sizeof((struct connection *)0)->name];
    uint64_t named_connection_count;
    struct client_library {
        char name[sizeof((struct connection *)0)->library];
        char version[sizeof((struct connection *)0)->library_version];
    } libraries[MAX_CLIENT_LIBRARIES]; /* the first few that its connections reported */
};

/* Returns whether `client` has recently had only one command in flight at a time. */
static inline bool client_is_serial(const struct client *client)
{
    enum { MIN_SERIAL_ROUND_TRIPS = 16 };
    return client->serial_round_trips >= MIN_SERIAL_ROUND_TRIPS;
}

struct server {
    struct endpoint endpoint;
    uint32_t path_count;
    nanos upstream_rtt;         /* see struct network_path */
    bool in_cluster;            /* a command or an error showed it */
    uint16_t sampled_key_count; /* distinct keys whose slots are in `slot_ranges` */
    uint16_t slot_ranges;       /* one bit for each sixteenth of the slots */
    uint64_t sampled_key_bits[4];
};

enum { SLOT_SAMPLE_SIZE = 96 };

/* Records the slot of `key`. Call it while server->sampled_key_count < SLOT_SAMPLE_SIZE. */
void server_sample_key(struct server *server, struct bytes key, uint64_t key_hash);
bool server_is_cluster_node(const struct server *server);

typedef void path_callback(void *context, const struct network_path *path);

/* Initialize with {0}, and set `on_eviction`. */
struct peer_table {
    struct map clients, servers, paths_by_endpoints;
    struct network_path **paths; /* by index; NULL for a free one */
    size_t path_index_count, path_capacity;
    size_t first_free_index;    /* no lower index is free */
    size_t next_eviction_count; /* the number of paths at which to try to evict again */
    uint64_t clock;             /* advances with each call and each new connection */
    uint64_t client_serial;
    bool has_processes; /* some client has a pid */
    uint32_t path_serial;
    uint64_t evicted_path_count;
    path_callback *on_eviction; /* called just before a path is freed */
    void *eviction_context;
};

/* Returns the path of `connection`, which is created if needed. May evict other paths. */
struct network_path *peer_table_get_path(struct peer_table *peers,
                                         const struct connection *connection);
/* Marks `server` as a proxy, on its present and future paths, unless it already is one. */
void peer_table_set_upstream_rtt(const struct peer_table *peers, struct server *server, nanos rtt);
bool peer_table_has_cluster_node(const struct peer_table *peers);
void peer_table_free(struct peer_table *peers);
