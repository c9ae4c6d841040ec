#include "analyze/state/connection_state.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"

struct client_metadata {
    bool is_excluded;
    struct connection info; /* only `name` and `library` are set */
};

#define COPY_IF_EMPTY(to, from) ((to)[0] ? (void)0 : (void)memcpy(to, from, sizeof(to)))

bool connection_was_reset_in_reply(const struct connection_state *connection,
                                   const struct connection_event *close_event)
{
    /* Without an abandoned command, a late reply merely crossed the client's close. */
    return close_event->has_partial_reply && close_event->close_reason == CLOSE_CLIENT_RESET &&
           connection->abandoned.count;
}

const char *connection_table_get_library(const struct connection_table *table, uint32_t id)
{
    for (size_t i = 0; id && i < MAX_LIBRARIES; i++)
        if (table->libraries[i].id == id)
            return table->libraries[i].name;
    return NULL;
}

/* Moves the library of `info` to the front of table->libraries, and returns its id. */
static uint32_t intern_library(struct connection_table *table, const struct connection *info)
{
    const uint32_t id = (uint32_t)hash_bytes(info->library, strlen(info->library)) | 1;
    size_t index = 0;
    while (index + 1 < MAX_LIBRARIES && table->libraries[index].id != id)
        index++;
    memmove(table->libraries + 1, table->libraries, index * sizeof *table->libraries);
    table->libraries[0].id = id;
    memcpy(table->libraries[0].name, info->library, sizeof info->library);
    return id;
}

static void add_client_library(struct client *client, const struct connection *info)
{
    for (size_t i = 0; i < MAX_CLIENT_LIBRARIES; i++) {
        struct client_library *library = &client->libraries[i];
        COPY_IF_EMPTY(library->name, info->library);
        if (strcmp(library->name, info->library) == 0) {
            COPY_IF_EMPTY(library->version, info->library_version);
            return;
        }
    }
}

static void add_client_name(struct client *client, struct connection_state *connection)
{
    if (client->named_connection_count == 0)
        memcpy(client->name, connection->info.name, sizeof client->name);
    else if (strcmp(client->name, connection->info.name) != 0)
        client->name[0] = '\0';
    client->named_connection_count += !connection->is_name_counted;
    connection->is_name_counted = true;
}

static void update_info(struct connection_table *table, struct connection_state *connection)
{
    struct connection *info = &connection->info;
    const struct client_metadata *metadata =
        map_get(&table->client_metadata, hash_bytes(&info->client, sizeof info->client));
    if (metadata) {
        connection->is_excluded |= metadata->is_excluded;
        COPY_IF_EMPTY(info->name, metadata->info.name);
        COPY_IF_EMPTY(info->library, metadata->info.library);
    }
    if (connection->is_excluded)
        return;
    path_update_rtt(connection->path, info);
    if (info->name[0])
        add_client_name(connection->path->client, connection);
    if (info->library[0]) {
        connection->library_id = intern_library(table, info);
        add_client_library(connection->path->client, info);
    }
}

static void add_connection(struct connection_table *table, struct peer_table *peers,
                           const struct connection *info)
{
    RESERVE(table->connections, table->capacity, (size_t)info->index + 1);
    struct connection_state *connection = NEW(struct connection_state);
    table->connections[info->index] = connection;
    connection->path = path_pin(peer_table_get_path(peers, info));
    connection->serial = ++table->last_serial;
    connection->last_active = info->opened_at;
    connection->client_open_count = ++connection->path->client->open_connection_count;
}

struct connection_state *connection_table_handle_event(struct connection_table *table,
                                                       struct peer_table *peers,
                                                       const struct thresholds *thresholds,
                                                       const struct connection_event *event)
{
    if (event->type == CONNECTION_OPENED)
        add_connection(table, peers, &event->connection);
    struct connection_state *connection = table->connections[event->connection.index];
    connection->info = event->connection;
    connection->pid = connection->info.process.pid;
    connection->has_subscribed |= connection->info.role == ROLE_SUBSCRIBER;
    update_info(table, connection);
    switch (event->type) {
    case CONNECTION_OPENED:
        connection->path->connection_count += !connection->is_excluded;
        table->opened_count += !connection->is_excluded;
        break;
    case CONNECTION_LOST_DATA:
        connection->path->loss_count++;
        connection->has_lost_data = true;
        connection->replied_at = 0;
        command_groups_reset(connection);
        break;
    case CONNECTION_ZERO_WINDOW:
        /* No reply would end a subscriber's unread time. */
        if (event->duration >= thresholds->unread_time && connection->info.role != ROLE_SUBSCRIBER)
            connection->unread_time += event->duration;
        break;
    case CONNECTION_REFUSED:
        connection->was_refused = true;
        break;
    default:
        break;
    }
    return connection;
}

void connection_table_remove(struct connection_table *table, const struct peer_table *peers,
                             struct connection_state *connection)
{
    table->connections[connection->info.index] = NULL;
    /* A later connection may reuse the client's port. */
    const uint64_t key = hash_bytes(&connection->info.client, sizeof connection->info.client);
    struct client_metadata *metadata = map_get(&table->client_metadata, key);
    if (metadata)
        map_remove(&table->client_metadata, key);
    free(metadata);
    connection->path->last_used = peers->clock;
    connection->path->client->open_connection_count--;
    path_unpin(connection->path);
    command_groups_reset(connection);
    free(connection->transaction.group);
    free(connection);
}

void connection_table_set_metadata(struct connection_table *table, const struct endpoint *client,
                                   const char *name, const char *library)
{
    const uint64_t key = hash_bytes(client, sizeof *client);
    if (map_get(&table->client_metadata, key))
        return;
    struct client_metadata *metadata = NEW(struct client_metadata);
    metadata->is_excluded = !name;
    snprintf(metadata->info.name, sizeof metadata->info.name, "%s", name ? name : "");
    snprintf(metadata->info.library, sizeof metadata->info.library, "%s", library ? library : "");
    map_put(&table->client_metadata, key, metadata);
    for (size_t i = 0; i < table->capacity; i++) {
        struct connection_state *connection = table->connections[i];
        if (connection && endpoint_equal(&connection->info.client, client))
            update_info(table, connection);
    }
}

void connection_table_free(struct connection_table *table, const struct peer_table *peers)
{
    for (size_t i = 0; i < table->capacity; i++)
        if (table->connections[i])
            connection_table_remove(table, peers, table->connections[i]);
    free((void *)table->connections);
    map_free(&table->client_metadata, free);
}
