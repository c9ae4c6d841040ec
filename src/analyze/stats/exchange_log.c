#include "analyze/stats/exchange_log.h"

#include <stdlib.h>

#include "analyze/stats/rows.h"
#include "base/memory.h"

struct connection_log {
    const struct connection_state *open_connection; /* NULL after the close */
    struct connection_state final_state;            /* set at the close; its path is pinned */
    struct stored_exchange ring[MAX_EXCHANGES_PER_CONNECTION];
    uint64_t added_count;
};

void exchange_log_add_slow(struct exchange_log *log, const struct call *call)
{
    stored_exchange_set(&log->slowest[log->fastest_index], call->exchange,
                        &call->connection->info.client);
    log->slowest_waits[log->fastest_index] = call->wait;
    for (size_t i = 0; i < MAX_SLOWEST_EXCHANGES; i++)
        if (log->slowest_waits[i] < log->slowest_waits[log->fastest_index])
            log->fastest_index = i;
}

/* Returns the next log in round-robin order, or NULL if an open connection uses it. */
static struct connection_log *acquire_connection_log(struct exchange_log *log,
                                                     const struct connection_state *connection)
{
    struct connection_log **slot = &log->connection_logs[log->next_log_index];
    log->next_log_index = (log->next_log_index + 1) % MAX_LOGGED_CONNECTIONS;
    if (!*slot)
        *slot = NEW(struct connection_log);
    if ((*slot)->open_connection)
        return NULL;
    path_unpin((*slot)->final_state.path);
    (*slot)->open_connection = connection;
    (*slot)->added_count = 0;
    return *slot;
}

void exchange_log_add(struct exchange_log *log, const struct call *call)
{
    const struct connection *info = &call->connection->info;
    if (!log->ring)
        log->ring = memory_allocate(MAX_LOGGED_EXCHANGES, sizeof *log->ring);
    stored_exchange_set(&log->ring[log->added_count++ % MAX_LOGGED_EXCHANGES], call->exchange,
                        &info->client);
    if (info->index >= log->connection_capacity)
        RESERVE(log->logs_by_connection, log->connection_capacity, (size_t)info->index + 1);
    if (!log->logs_by_connection[info->index])
        log->logs_by_connection[info->index] = acquire_connection_log(log, call->connection);
    struct connection_log *own = log->logs_by_connection[info->index];
    if (own)
        stored_exchange_set(&own->ring[own->added_count++ % MAX_EXCHANGES_PER_CONNECTION],
                            call->exchange, &info->client);
}

void exchange_log_close_connection(struct exchange_log *log,
                                   const struct connection_state *connection)
{
    const size_t index = connection->info.index;
    if (index >= log->connection_capacity || !log->logs_by_connection[index])
        return;
    struct connection_log *own = log->logs_by_connection[index];
    log->logs_by_connection[index] = NULL;
    own->final_state = *connection;
    own->open_connection = NULL;
    path_pin(connection->path);
}

/* Returns the entries of `ring`, to which `added_count` exchanges were added, oldest first. */
static struct trace_entry *format_ring(const struct stored_exchange *ring, size_t size,
                                       uint64_t added_count, bool show_values, struct arena *arena)
{
    const size_t count = MIN(added_count, size);
    struct trace_entry *entries = arena_allocate(arena, count, sizeof *entries);
    for (size_t i = 0; i < count; i++)
        entries[i] =
            stored_exchange_format(&ring[(added_count - count + i) % size], show_values, arena);
    return entries;
}

static struct connection_row create_connection_row(const struct connection_log *log,
                                                   bool show_values, struct arena *arena)
{
    const struct connection_state *connection =
        log->open_connection ? log->open_connection : &log->final_state;
    const struct connection *info = &connection->info;
    struct connection_row row = {
        .host = format_client(connection->path->client, arena),
        .client = arena_copy_string(arena, format_endpoint(&info->client).text),
        .server = arena_copy_string(arena, format_endpoint(&info->server).text),
        .name = format_masked_key(bytes_from_string(info->name), show_values, arena),
        .library = format_library(info->library, info->library_version, arena),
        .client_endpoint = info->client,
        .process = info->process,
        .calls = connection->call_count,
        .round_trips = connection->round_trip_count,
        .opened_at = info->handshake_duration ? info->opened_at : NO_TIME,
        .last_active = connection->last_active,
        .rtt = path_get_rtt(connection->path),
        .open = log->open_connection,
        .recent = {.entries = format_ring(log->ring, MAX_EXCHANGES_PER_CONNECTION, log->added_count,
                                          show_values, arena),
                   .entry_count = MIN(log->added_count, MAX_EXCHANGES_PER_CONNECTION)},
    };
    for (size_t i = 0; i < row.recent.entry_count; i++) {
        const struct trace_entry *entry = &row.recent.entries[i];
        row.recent.round_trips += entry->starts_round_trip;
        row.recent.elapsed = MAX(entry->replied_at, entry->sent_at) - row.recent.entries[0].sent_at;
    }
    return row;
}

static int compare_latency(const void *a, const void *b)
{
    const struct trace_entry *first = a;
    const struct trace_entry *second = b;
    const int order = COMPARE(exchange_get_latency(second->raw), exchange_get_latency(first->raw));
    return order ? order : COMPARE(first->sent_at, second->sent_at);
}

static int compare_connection_rows(const void *a, const void *b)
{
    const struct connection_row *first = a;
    const struct connection_row *second = b;
    const int order = COMPARE(second->calls, first->calls);
    return order ? order : strcmp(first->client, second->client);
}

void exchange_log_export(const struct exchange_log *log, bool show_values,
                         struct snapshot *snapshot)
{
    struct arena *arena = &snapshot->arena;
    snapshot->slowest = arena_allocate(arena, MAX_SLOWEST_EXCHANGES, sizeof *snapshot->slowest);
    for (size_t i = 0; i < MAX_SLOWEST_EXCHANGES; i++)
        if (log->slowest_waits[i] && log->slowest[i].exchange.replied_at >= snapshot->start)
            snapshot->slowest[snapshot->slowest_count++] =
                stored_exchange_format(&log->slowest[i], show_values, arena);
    qsort(snapshot->slowest, snapshot->slowest_count, sizeof *snapshot->slowest, compare_latency);
    if (!log->ring)
        return;

    snapshot->log =
        format_ring(log->ring, MAX_LOGGED_EXCHANGES, log->added_count, show_values, arena);
    snapshot->log_count = MIN(log->added_count, MAX_LOGGED_EXCHANGES);
    snapshot->connections =
        arena_allocate(arena, MAX_LOGGED_CONNECTIONS, sizeof *snapshot->connections);
    for (size_t i = 0; i < MAX_LOGGED_CONNECTIONS && log->connection_logs[i]; i++)
        snapshot->connections[snapshot->connection_count++] =
            create_connection_row(log->connection_logs[i], show_values, arena);
    qsort(snapshot->connections, snapshot->connection_count, sizeof *snapshot->connections,
          compare_connection_rows);
}

static void free_ring(struct stored_exchange *ring, size_t size)
{
    for (size_t i = 0; i < size; i++)
        free(ring[i].buffer);
}

void exchange_log_free(struct exchange_log *log)
{
    free_ring(log->slowest, MAX_SLOWEST_EXCHANGES);
    free_ring(log->ring, log->ring ? MAX_LOGGED_EXCHANGES : 0);
    free(log->ring);
    for (size_t i = 0; i < MAX_LOGGED_CONNECTIONS && log->connection_logs[i]; i++) {
        free_ring(log->connection_logs[i]->ring, MAX_EXCHANGES_PER_CONNECTION);
        free(log->connection_logs[i]);
    }
    free((void *)log->logs_by_connection);
}
