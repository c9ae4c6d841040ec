/* The Clients tab, and the views of one client, server or connection. */

#include "report/summary.h"
#include "report/timestamp.h"
#include "tui/widgets/finding.h"
#include "tui/widgets/list.h"
#include "tui/widgets/trace.h"

/* `subject` is an address, or an address, a space and the text of a process. */
static bool is_subject(const char *subject, const char *address, const struct process_info *process)
{
    const size_t length = strlen(address);
    if (strncmp(subject, address, length) != 0 || (subject[length] && subject[length] != ' '))
        return false;
    if (!subject[length] || !process)
        return !subject[length];
    /* The workers of a service are one client, so the pid in brackets may differ. */
    const struct label label = summary_format_process(process);
    const char *text = subject + length + 1;
    return strncmp(text, label.text, (size_t)(strrchr(label.text, '[') - label.text) + 1) == 0 &&
           strcmp(strrchr(text, ']'), strrchr(label.text, ']')) == 0;
}

static bool involves_host(const struct finding *finding, const char *subject)
{
    for (size_t i = 0; i < finding->client_count; i++)
        for (size_t j = 0; j < MAX(finding->process_count, 1); j++)
            if (is_subject(subject, finding->clients[i],
                           finding->process_count ? &finding->processes[j] : NULL))
                return true;
    return false;
}

static bool is_connection_of(const void *row, const char *peer)
{
    const struct connection_row *connection = row;
    return is_subject(peer, connection->host, &connection->process) ||
           strcmp(connection->server, peer) == 0;
}

/* `query` is as in list_add_rows(). */
static void add_connections(struct text_buffer *buffer, const struct snapshot *snapshot,
                            const struct peer_row *peer, const struct view_query *query)
{
    const char *subject = peer->process.pid
                              ? arena_printf(&buffer->arena, "%s %s", peer->address,
                                             summary_format_process(&peer->process).text)
                              : peer->address;
    const struct table connections =
        list_filter_table(table_from_snapshot(snapshot, TABLE_CONNECTIONS, SIZE_MAX),
                          is_connection_of, subject, &buffer->arena);
    buffer_add_section(buffer, connections.row_count < peer->connections
                                   ? arena_printf(&buffer->arena, "Connections: %zu of %s are kept",
                                                  connections.row_count,
                                                  format_count(peer->connections).text)
                                   : "Connections");
    list_add_rows(buffer,
                  &(struct list_widget){
                      .table = connections, .ordered_by = "calls", .target_view = &connection_view},
                  query);
}

static bool write_peer(struct text_buffer *buffer, const struct view_query *query,
                       enum table_type type)
{
    struct table table = table_from_snapshot(query->snapshot, type, SIZE_MAX);
    const struct peer_row *peer = list_find_row(&table, query->subject);
    if (!peer)
        return false;
    view_add_title(buffer, &clients_view, peer->address);
    list_add_fields(buffer, &table);
    add_connections(buffer, query->snapshot, peer, query);
    finding_add_related(buffer, query, involves_host);
    return true;
}

static bool write_client(struct text_buffer *buffer, const struct view_query *query)
{
    return write_peer(buffer, query, TABLE_CLIENTS);
}

static bool write_server(struct text_buffer *buffer, const struct view_query *query)
{
    return write_peer(buffer, query, TABLE_SERVERS);
}

const struct view client_view = {.write = write_client};
const struct view server_view = {.write = write_server};

static bool write_peer_lists(struct text_buffer *buffer, const struct view_query *query)
{
    list_add_rows(buffer,
                  &(struct list_widget){
                      .table = table_from_snapshot(query->snapshot, TABLE_CLIENTS, SIZE_MAX),
                      .ordered_by = "calls",
                      .target_view = &client_view},
                  query);
    buffer_add_blank_line(buffer);
    list_add_rows(buffer,
                  &(struct list_widget){
                      .table = table_from_snapshot(query->snapshot, TABLE_SERVERS, SIZE_MAX),
                      .ordered_by = "calls",
                      .target_view = &server_view},
                  query);
    return true;
}

static void preview_peer(struct text_buffer *buffer, const struct snapshot *snapshot,
                         const void *item)
{
    add_connections(buffer, snapshot, item, NULL);
}

const struct view clients_view = {
    .name = "Clients", .write = write_peer_lists, .write_preview = preview_peer};

static bool write_connection(struct text_buffer *buffer, const struct view_query *query)
{
    struct table table = table_from_snapshot(query->snapshot, TABLE_CONNECTIONS, SIZE_MAX);
    const struct connection_row *connection = list_find_row(&table, query->subject);
    if (!connection)
        return false;
    view_add_title(buffer, &clients_view,
                   arena_printf(&buffer->arena, "%s, %s", connection->client,
                                connection->open ? "open" : "closed"));
    list_add_fields(buffer, &table);
    buffer_add_blank_line(buffer);
    if (connection->recent.entry_count == 0) {
        buffer_add_paragraph(buffer, ROLE_FAINT, "None of its exchanges is among those kept.");
        return true;
    }
    const struct trace trace = {connection->recent.entries, connection->recent.entry_count, 0, 0};
    const size_t first = buffer->line_count;
    trace_add_diagram(buffer, &trace,
                      arena_printf(&buffer->arena, "The last %s, from %s",
                                   format_quantity(trace.entry_count, "exchange").text,
                                   format_time_of_day(trace.entries[0].sent_at, 3).text));
    buffer_pin_lines(buffer, first, TRACE_HEADING_LINES);
    return true;
}

const struct view connection_view = {.write = write_connection};
