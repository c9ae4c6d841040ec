#include "report/dump/dump.h"

#include <stdlib.h>

#include "base/memory.h"

/* Bytes buffered before a write: fits the CPU cache and keeps system calls rare. */
enum { WRITE_SIZE = 64 * 1024 };

struct dump_connection {
    struct line_context context;
    bool selected;
};

static void write_lines(struct dump *dump)
{
    struct text *lines = &dump->writer.text;
    if (!dump->has_written_header && dump->format->header)
        fputs(dump->format->header, dump->out);
    dump->has_written_header = true;
    if (lines->size && !ferror(dump->out))
        fwrite(lines->data, 1, lines->size, dump->out);
    lines->size = 0;
}

static void handle_event(void *context, const struct connection_event *event)
{
    struct dump *dump = context;
    const struct connection *connection = &event->connection;
    if (event->type != CONNECTION_OPENED && event->type != CONNECTION_UPDATED)
        return;
    RESERVE(dump->connections, dump->connection_capacity, (size_t)connection->index + 1);
    struct dump_connection *state = &dump->connections[connection->index];
    state->selected = dump_filter_match_connection(&dump->filter, connection, &dump->scratch);
    if (event->type == CONNECTION_UPDATED)
        return;
    const struct line_format *format = dump->format;
    snprintf(state->context.endpoints, sizeof state->context.endpoints, "%s%.60s%s%.60s%s",
             format->endpoints_prefix, format_endpoint(&connection->client).text,
             format->endpoints_separator, format_endpoint(&connection->server).text,
             format->endpoints_suffix);
    state->context.endpoints_size = (uint8_t)strlen(state->context.endpoints);
    state->context.round_trip = 0;
    state->context.pid = connection->process.pid;
}

static void handle_exchanges(void *context, const struct exchange *exchanges, size_t count)
{
    struct dump *dump = context;
    dump->exchange_count += count;
    for (const struct exchange *exchange = exchanges; exchange < exchanges + count; exchange++) {
        struct dump_connection *connection = &dump->connections[exchange->connection];
        if ((exchange->flags & EXCHANGE_STARTS_ROUND_TRIP) || connection->context.round_trip == 0)
            connection->context.round_trip++;
        if (!connection->selected ||
            !dump_filter_match_exchange(&dump->filter, exchange, &dump->scratch))
            continue;
        dump->written_count++;
        dump->format->add_line(&dump->writer, exchange, &connection->context);
        if (dump->writer.text.size >= WRITE_SIZE)
            write_lines(dump);
    }
}

bool dump_write_batch(struct dump *dump, const struct batch *batch)
{
    static const struct batch_visitor visitor = {handle_exchanges, handle_event};
    batch_visit(batch, &visitor, dump);
    return !ferror(dump->out);
}

bool dump_flush(struct dump *dump)
{
    write_lines(dump);
    return fflush(dump->out) == 0 && !ferror(dump->out);
}

void dump_free(struct dump *dump)
{
    text_free(&dump->writer.text);
    text_free(&dump->scratch);
    free(dump->connections);
}
