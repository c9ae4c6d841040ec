#include "analyze/state/peers.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "redis/slot.h"

enum { SLOT_RANGE_COUNT = 16, PATHS_PER_EVICTION = MAX_PATHS / 4 };

static uint64_t hash_endpoint(const struct endpoint *endpoint)
{
    return hash_bytes(endpoint, sizeof *endpoint);
}

/* Leaves out the pid, so that the prefork workers of one service are one client. */
static uint64_t hash_client(const struct connection *connection)
{
    const struct process_info *process = &connection->process;
    const uint64_t hash =
        hash_bytes(&connection->client.address, sizeof connection->client.address);
    if (!process->pid)
        return hash;
    return hash_pair(
        hash, hash_pair(hash_bytes(process->name, strnlen(process->name, sizeof process->name)),
                        hash_bytes(process->container,
                                   strnlen(process->container, sizeof process->container))));
}

static uint64_t find_host_serial(const struct peer_table *peers, const struct client *client)
{
    size_t position = 0;
    for (const struct client *other;
         peers->has_processes && (other = map_next(&peers->clients, &position));)
        if (address_equal(&other->address, &client->address))
            return other->host_serial;
    return client->serial;
}

static struct client *acquire_client(struct peer_table *peers, const struct connection *connection,
                                     uint64_t hash)
{
    struct client *client = map_get(&peers->clients, hash);
    if (!client) {
        client = NEW(struct client);
        *client = (struct client){.address = connection->client.address,
                                  .process = connection->process,
                                  .hash = hash,
                                  .serial = peers->client_serial++,
                                  .serial_round_trips = UINT32_MAX};
        peers->has_processes |= connection->process.pid != 0;
        client->host_serial = find_host_serial(peers, client);
        map_put(&peers->clients, hash, client);
    }
    client->path_count++;
    return client;
}

static struct server *acquire_server(struct peer_table *peers, const struct endpoint *endpoint)
{
    struct server *server = map_get(&peers->servers, hash_endpoint(endpoint));
    if (!server) {
        server = NEW(struct server);
        server->endpoint = *endpoint;
        map_put(&peers->servers, hash_endpoint(endpoint), server);
    }
    server->path_count++;
    return server;
}

static void evict_path(struct peer_table *peers, struct network_path *path)
{
    const uint64_t server_hash = hash_endpoint(&path->server->endpoint);
    peers->on_eviction(peers->eviction_context, path);
    peers->evicted_path_count++;
    peers->paths[path->index] = NULL;
    peers->first_free_index = MIN(peers->first_free_index, path->index);
    map_remove(&peers->paths_by_endpoints, hash_pair(path->client->hash, server_hash));
    if (--path->client->path_count == 0) {
        map_remove(&peers->clients, path->client->hash);
        free(path->client);
    }
    if (--path->server->path_count == 0) {
        map_remove(&peers->servers, server_hash);
        free(path->server);
    }
    free(path);
}

static int compare_last_use(const void *a, const void *b)
{
    const struct network_path *first = *(const struct network_path *const *)a;
    const struct network_path *second = *(const struct network_path *const *)b;
    const int order = COMPARE(first->last_used, second->last_used);
    return order ? order : COMPARE(first->index, second->index);
}

static void evict_idle_paths(struct peer_table *peers)
{
    const struct map *paths = &peers->paths_by_endpoints;
    struct network_path **idle = memory_allocate(paths->count, sizeof(struct network_path *));
    size_t idle_count = 0;
    for (size_t i = 0; i < peers->path_index_count; i++) {
        struct network_path *path = peers->paths[i];
        if (path && !path->pin_count && peers->clock - path->last_used > PATH_PROTECTED_TICKS)
            idle[idle_count++] = path;
    }
    qsort((void *)idle, idle_count, sizeof(struct network_path *), compare_last_use);
    for (size_t i = 0; i < idle_count && paths->count > MAX_PATHS - PATHS_PER_EVICTION; i++)
        evict_path(peers, idle[i]);
    free((void *)idle);
    peers->next_eviction_count = paths->count + PATHS_PER_EVICTION;
}

static uint32_t allocate_path_index(struct peer_table *peers)
{
    size_t index = peers->first_free_index;
    while (index < peers->path_index_count && peers->paths[index])
        index++;
    RESERVE(peers->paths, peers->path_capacity, index + 1);
    peers->path_index_count = MAX(peers->path_index_count, index + 1);
    peers->first_free_index = index + 1;
    return (uint32_t)index;
}

struct network_path *peer_table_get_path(struct peer_table *peers,
                                         const struct connection *connection)
{
    const uint64_t client_hash = hash_client(connection);
    const uint64_t key = hash_pair(client_hash, hash_endpoint(&connection->server));
    peers->clock++;
    struct network_path *path = map_get(&peers->paths_by_endpoints, key);
    if (path)
        return path;
    if (peers->paths_by_endpoints.count >= MAX(peers->next_eviction_count, MAX_PATHS))
        evict_idle_paths(peers);
    path = NEW(struct network_path);
    *path = (struct network_path){.client = acquire_client(peers, connection, client_hash),
                                  .server = acquire_server(peers, &connection->server),
                                  .to_server = {.time = UNKNOWN_PARTIAL_RTT},
                                  .to_client = {.time = UNKNOWN_PARTIAL_RTT},
                                  .index = allocate_path_index(peers),
                                  .serial = ++peers->path_serial};
    path->upstream_rtt = path->server->upstream_rtt;
    peers->paths[path->index] = path;
    map_put(&peers->paths_by_endpoints, key, path);
    return path;
}

void peer_table_set_upstream_rtt(const struct peer_table *peers, struct server *server, nanos rtt)
{
    if (server->upstream_rtt)
        return;
    server->upstream_rtt = rtt;
    for (size_t i = 0; i < peers->path_index_count; i++)
        if (peers->paths[i] && peers->paths[i]->server == server)
            peers->paths[i]->upstream_rtt = rtt;
}

bool peer_table_has_cluster_node(const struct peer_table *peers)
{
    size_t position = 0;
    for (const struct server *server; (server = map_next(&peers->servers, &position));)
        if (server->in_cluster)
            return true;
    return false;
}

void peer_table_free(struct peer_table *peers)
{
    free((void *)peers->paths);
    map_free(&peers->paths_by_endpoints, free);
    map_free(&peers->clients, free);
    map_free(&peers->servers, free);
}

void server_sample_key(struct server *server, struct bytes key, uint64_t key_hash)
{
    uint64_t *bits = &server->sampled_key_bits[key_hash / 64 % COUNT_OF(server->sampled_key_bits)];
    const uint64_t bit = UINT64_C(1) << key_hash % 64;
    if (*bits & bit)
        return;
    *bits |= bit;
    server->sampled_key_count++;
    server->slot_ranges |= (uint16_t)(1U << slot_compute(key) / (SLOT_COUNT / SLOT_RANGE_COUNT));
}

/* A capture that starts in mid-connection has no cluster command, but only some slots' keys. */
bool server_is_cluster_node(const struct server *server)
{
    return server->in_cluster ||
           (server->sampled_key_count >= SLOT_SAMPLE_SIZE &&
            __builtin_popcount(server->slot_ranges) <= SLOT_RANGE_COUNT / 2 + 1);
}
