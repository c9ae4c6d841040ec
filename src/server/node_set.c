#include "server/node_set.h"

#include "server/reply.h"

/* The elements of a range and of a node in the reply to CLUSTER SLOTS. */
enum { RANGE_FIRST, RANGE_LAST, RANGE_PRIMARY };
enum { NODE_ENDPOINT, NODE_PORT };

bool node_set_open(struct node_set *nodes, const struct url *url, struct error *error)
{
    nodes->connections = arena_allocate(&nodes->arena, 1, sizeof *nodes->connections);
    nodes->count = 1;
    return server_open_named_connection(nodes->connections, url, error);
}

static void close_connections(struct server_connection *connections, size_t count)
{
    for (size_t i = 0; i < count; i++)
        server_close_connection(&connections[i]);
}

/* Sets `url` for the `primary` of a slot range. A null or empty endpoint means the host that was
 * queried; "?" means that the node's endpoint is unknown, and it may be on any host. */
static bool get_primary_url(struct node_set *nodes, const redisReply *primary, struct url *url,
                            struct error *error)
{
    *url = nodes->connections->url;
    const char *host = reply_get_string(reply_get_element(primary, NODE_ENDPOINT));
    if (strcmp(host, "?") == 0)
        return error_set(error,
                         "%s gives no address for a primary of its cluster; set "
                         "cluster-announce-hostname on every node",
                         nodes->connections->name);
    if (*host)
        url->host = url->tls_node_name = arena_copy_string(&nodes->arena, host);
    if (url->host)
        url->port = (uint16_t)reply_get_integer(reply_get_element(primary, NODE_PORT));
    return true;
}

static size_t find_connection(const struct server_connection *connections, size_t count,
                              const struct url *url)
{
    for (size_t i = 0; i < count; i++) {
        const struct url *other = &connections[i].url;
        if (other->port == url->port &&
            (other->host == url->host ||
             (other->host && url->host && strcmp(other->host, url->host) == 0)))
            return i;
    }
    return count;
}

static bool connect_primaries(struct node_set *nodes, const redisReply *ranges, struct error *error)
{
    struct server_connection *connections =
        arena_allocate(&nodes->arena, reply_get_count(ranges), sizeof *connections);
    uint16_t *slot_owners = arena_allocate(&nodes->arena, SLOT_COUNT, sizeof *slot_owners);
    size_t count = 0;
    for (size_t i = 0; i < reply_get_count(ranges); i++) {
        const redisReply *range = reply_get_element(ranges, i);
        struct url url;
        const bool has_url =
            get_primary_url(nodes, reply_get_element(range, RANGE_PRIMARY), &url, error);
        const size_t owner = find_connection(connections, count, &url);
        if (!has_url ||
            (owner == count && !server_open_named_connection(&connections[count++], &url, error))) {
            close_connections(connections, count);
            return false;
        }
        const int64_t first = reply_get_integer(reply_get_element(range, RANGE_FIRST));
        const int64_t last = reply_get_integer(reply_get_element(range, RANGE_LAST));
        for (int64_t slot = MAX(first, 0); slot <= last && slot < SLOT_COUNT; slot++)
            slot_owners[slot] = (uint16_t)owner;
    }
    close_connections(nodes->connections, nodes->count);
    nodes->connections = connections;
    nodes->count = count;
    nodes->slot_owners = slot_owners;
    return true;
}

bool node_set_discover_primaries(struct node_set *nodes, struct error *error)
{
    redisReply *info = server_run_command(nodes->connections, "INFO cluster", error);
    const char *enabled = reply_find_info_field(info, "cluster_enabled");
    const bool standalone = enabled && enabled[0] == '0';
    nodes->cluster = enabled && !standalone;
    freeReplyObject(info);
    if (standalone || !nodes->connections->context)
        return standalone;

    /* If the ACL denies INFO, a reply to CLUSTER SLOTS is the only sign of a cluster. */
    redisReply *ranges = server_run_command(nodes->connections, "CLUSTER SLOTS", error);
    nodes->cluster |= ranges != NULL;
    const bool succeeded = reply_get_count(ranges)
                               ? connect_primaries(nodes, ranges, error)
                               : ranges || (!nodes->cluster && nodes->connections->context);
    freeReplyObject(ranges);
    return succeeded;
}

bool node_set_reconnect(struct node_set *nodes, struct error *error)
{
    bool all_open = true;
    for (size_t i = 0; i < nodes->count; i++) {
        const struct url url = nodes->connections[i].url;
        if (!nodes->connections[i].context &&
            !server_open_named_connection(&nodes->connections[i], &url, error))
            all_open = false;
    }
    return all_open;
}

void node_set_close(struct node_set *nodes)
{
    close_connections(nodes->connections, nodes->count);
    arena_free(&nodes->arena);
    *nodes = (struct node_set){0};
}
