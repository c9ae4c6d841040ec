#include "decode/monitor/reader.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "base/bytes.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"
#include "decode/monitor/line.h"
#include "decode/monitor/timing.h"
#include "decode/pairing/identity.h"
#include "decode/pairing/modes.h"

/* MONITOR does not show disconnects, so the least recently active client is evicted. */
enum { MAX_CLIENTS = 16384 };
enum { MAX_LINE_SIZE = 256 * 1024 * 1024 };

/* A fraction from Redis ends in 6 once in ten lines, and one from Dragonfly always does. */
enum { LINES_TO_DETECT_DRAGONFLY = 8, MAX_HELD_BYTES = 4 << 20 };

struct monitor_client {
    uint64_t origin; /* the hash of monitor_line.origin */
    struct connection connection;
    struct monitor_timing timing;
    uint32_t ordinal, answered_count;
    bool is_shared; /* represents all clients of a Unix socket */
    enum { OUTSIDE_TRANSACTION, AFTER_MULTI, IN_TRANSACTION } transaction;
    TAILQ_ENTRY(monitor_client) by_activity;
};

struct monitor_reader {
    struct batch_writer *writer;
    struct catalog *catalog;
    struct map clients;
    TAILQ_HEAD(, monitor_client) by_activity; /* least recently active first */
    struct monitor_client *last_client;

    /* Lines are held until their timestamps show which server wrote them. */
    enum { FORMAT_UNKNOWN, FORMAT_REDIS, FORMAT_DRAGONFLY } time_format;
    struct text held_lines;
    uint64_t ambiguous_count;   /* lines so far, all with a fraction that ends in 6 */
    bool has_unpadded_fraction; /* one of those did not have six digits */

    struct text partial_line;
    bool is_overlong;
    struct monitor_line line;
    uint8_t stored[STORED_REQUEST_BYTES];
    uint64_t total_bytes, missed_bytes;
    uint64_t command_count, damaged_lines, overlong_lines, unix_socket_commands;
};

struct monitor_reader *monitor_reader_create(struct batch_writer *writer, struct catalog *catalog)
{
    struct monitor_reader *reader = NEW(struct monitor_reader);
    reader->writer = writer;
    reader->catalog = catalog;
    TAILQ_INIT(&reader->by_activity);
    return reader;
}

static void close_client(struct monitor_reader *reader, struct monitor_client *client)
{
    batch_writer_add_plain_event(reader->writer, &client->connection, CONNECTION_CLOSED,
                                 client->timing.time);
    map_remove(&reader->clients, client->origin);
    TAILQ_REMOVE(&reader->by_activity, client, by_activity);
    free(client);
}

static struct monitor_client *open_client(struct monitor_reader *reader, uint64_t origin)
{
    if (reader->clients.count == MAX_CLIENTS)
        close_client(reader, TAILQ_FIRST(&reader->by_activity));
    struct monitor_client *client = NEW(struct monitor_client);
    client->origin = origin;
    client->connection = (struct connection){
        .opened_at = reader->line.time, .server_partial_rtt = -1, .client_partial_rtt = -1};
    struct label address;
    snprintf(address.text, sizeof address.text, "%.*s",
             (int)MIN(reader->line.origin.size, sizeof address.text), reader->line.origin.data);
    client->is_shared = !parse_endpoint(address.text, &client->connection.client);
    if (client->is_shared)
        client->connection.client = (struct endpoint){0};
    batch_writer_open_connection(reader->writer, &client->connection);
    map_put(&reader->clients, origin, client);
    return client;
}

static struct monitor_client *find_client(struct monitor_reader *reader)
{
    const uint64_t origin = hash_bytes(reader->line.origin.data, reader->line.origin.size);
    if (reader->last_client && reader->last_client->origin == origin)
        return reader->last_client;
    struct monitor_client *client = map_get(&reader->clients, origin);
    if (client)
        TAILQ_REMOVE(&reader->by_activity, client, by_activity);
    else
        client = open_client(reader, origin);
    TAILQ_INSERT_TAIL(&reader->by_activity, client, by_activity);
    return client;
}

/* Queued commands are shown together when EXEC runs them, whenever they were sent. */
static bool follows_multi(const struct monitor_client *client, const struct line_timing *line)
{
    if (client->transaction == OUTSIDE_TRANSACTION || line->command->id == COMMAND_MULTI)
        return false;
    /* On a shared origin, a pause shows that the MULTI was another client's. */
    return !client->is_shared || client->transaction == AFTER_MULTI ||
           line->time - client->timing.time < MILLISECOND;
}

static unsigned get_round_trip_flags(struct monitor_client *client, const struct line_timing *line)
{
    const unsigned id = line->command->id;
    if (follows_multi(client, line)) {
        const bool ends_transaction =
            id == COMMAND_EXEC || id == COMMAND_DISCARD || id == COMMAND_RESET;
        client->transaction = ends_transaction ? OUTSIDE_TRANSACTION : IN_TRANSACTION;
        monitor_timing_record_line(&client->timing, line);
        return EXCHANGE_SAME_WRITE | (ends_transaction ? 0 : EXCHANGE_QUEUED);
    }
    client->transaction = id == COMMAND_MULTI ? AFTER_MULTI : OUTSIDE_TRANSACTION;
    const enum command_spacing spacing = monitor_timing_classify_line(&client->timing, line);
    if (spacing == SPACING_PIPELINED)
        return EXCHANGE_SAME_WRITE;
    client->answered_count = client->ordinal;
    return EXCHANGE_STARTS_ROUND_TRIP | (spacing == SPACING_AMBIGUOUS ? EXCHANGE_UNCERTAIN : 0);
}

static unsigned get_header_size(uint64_t number)
{
    unsigned size = sizeof "$0\r\n" - 1;
    for (; number >= 10; number /= 10)
        size++;
    return size;
}

/* Returns the size of `request` as RESP. Arguments beyond `known_count` are estimated from their
 * quoted size. */
static uint64_t estimate_request_size(const struct request *request, const uint8_t *line_end)
{
    enum { QUOTES_AND_SPACE = 3 };
    uint64_t size = get_header_size(request->count);
    for (uint32_t i = 0; i < request->known_count; i++)
        size += get_header_size(request->lengths[i]) + request->lengths[i] + 2;
    const uint64_t remaining_count = request->count - request->known_count;
    if (remaining_count == 0)
        return size;
    const struct bytes last = request->arguments[request->known_count - 1];
    const uint64_t mean_quoted_size =
        (uint64_t)(line_end - (last.data + last.size)) / remaining_count;
    const uint64_t mean_size = mean_quoted_size - MIN(mean_quoted_size, QUOTES_AND_SPACE);
    return size + remaining_count * (get_header_size(mean_size) + mean_size + 2);
}

static void apply_request(struct monitor_reader *reader, struct monitor_client *client,
                          struct exchange *exchange)
{
    const struct monitor_line *line = &reader->line;
    if (exchange->command->flags & COMMAND_MAY_BLOCK && !(exchange->flags & EXCHANGE_QUEUED))
        exchange->flags |=
            modes_apply_command(&(struct modes){0}, &line->request, exchange) & EXCHANGE_BLOCKING;
    uint16_t database = 0; /* unused: every line has the database */
    if (!client->is_shared && identity_apply_command(&client->connection, &database, exchange))
        batch_writer_add_plain_event(reader->writer, &client->connection, CONNECTION_UPDATED,
                                     line->time);
    reader->unix_socket_commands += client->is_shared;
}

static void add_command(struct monitor_reader *reader)
{
    const struct monitor_line *line = &reader->line;
    const struct bytes text = line->text;
    struct exchange exchange = {.sent_at = line->time,
                                .request_ended_at = line->time,
                                .reply_started_at = line->time,
                                .replied_at = line->time,
                                .database = line->database};
    request_keep(&line->request, reader->catalog, &exchange, reader->stored);
    /* MONITOR omits the commands that the server rejects. */
    if (catalog_is_placeholder(reader->catalog, exchange.command))
        request_resolve_name(&exchange, reader->catalog, true);

    const bool in_script = bytes_equal(line->origin, bytes_from_string("lua"));
    struct monitor_client *client =
        in_script && reader->last_client ? reader->last_client : find_client(reader);
    const struct line_timing line_timing = {line->time, text.size, line->request.count,
                                            exchange.command, client != reader->last_client};
    reader->last_client = client;

    if (in_script) {
        monitor_timing_record_line(&client->timing, &line_timing);
        exchange.flags = EXCHANGE_MONITORED | EXCHANGE_IN_SCRIPT;
    } else {
        exchange.flags =
            (uint16_t)(EXCHANGE_MONITORED | get_round_trip_flags(client, &line_timing));
        exchange.request_bytes = estimate_request_size(&line->request, text.data + text.size);
        apply_request(reader, client, &exchange);
    }
    exchange.connection = client->connection.index;
    exchange.ordinal = client->ordinal;
    exchange.answered_count = client->answered_count;
    client->ordinal += !in_script;
    reader->command_count++;
    batch_writer_add_exchange(reader->writer, &exchange, (struct bytes){0}, NULL);
}

static void parse_line(struct monitor_reader *reader, char *text, size_t size)
{
    const bool is_dragonfly =
        reader->time_format == FORMAT_DRAGONFLY ||
        (reader->time_format == FORMAT_UNKNOWN && reader->has_unpadded_fraction);
    const enum monitor_line_type type =
        monitor_line_parse((uint8_t *)text, size, is_dragonfly, &reader->line);
    if (type == LINE_COMMAND)
        add_command(reader);
    if (type == LINE_DAMAGED) {
        reader->damaged_lines++;
        reader->missed_bytes += size;
    }
}

void monitor_reader_flush(struct monitor_reader *reader)
{
    struct text *held = &reader->held_lines;
    for (size_t offset = 0; offset < held->size;) {
        char *line = held->data + offset;
        const size_t size = (size_t)((char *)memchr(line, '\n', held->size - offset) - line);
        parse_line(reader, line, size);
        offset += size + 1;
    }
    text_free(held);
}

static void detect_time_format(struct monitor_reader *reader, struct bytes line)
{
    const struct bytes fraction = monitor_line_get_fraction(line);
    text_add_bytes(&reader->held_lines, line.data, line.size);
    text_add_char(&reader->held_lines, '\n');
    if (fraction.size) {
        reader->has_unpadded_fraction |= fraction.size != strlen("123456");
        if (fraction.data[fraction.size - 1] != '6' ||
            (fraction.data[0] == '0' && fraction.size > 2))
            reader->time_format = FORMAT_REDIS;
        else if (++reader->ambiguous_count >= LINES_TO_DETECT_DRAGONFLY &&
                 reader->has_unpadded_fraction)
            reader->time_format = FORMAT_DRAGONFLY;
    }
    if (reader->time_format != FORMAT_UNKNOWN || reader->held_lines.size > MAX_HELD_BYTES)
        monitor_reader_flush(reader);
}

static void finish_line(struct monitor_reader *reader)
{
    struct text *line = &reader->partial_line;
    if (reader->is_overlong) {
        reader->overlong_lines++;
        reader->missed_bytes += MAX_LINE_SIZE;
    } else if (line->size && reader->time_format == FORMAT_UNKNOWN)
        detect_time_format(reader, text_get_bytes(line));
    else if (line->size)
        parse_line(reader, line->data, line->size);
    line->size = 0;
    reader->is_overlong = false;
}

void monitor_reader_add_text(struct monitor_reader *reader, struct bytes text)
{
    reader->total_bytes += text.size;
    while (text.size) {
        const uint8_t *line_feed = bytes_find_line_end(text);
        const size_t size = line_feed ? (size_t)(line_feed - text.data) : text.size;
        reader->is_overlong |= reader->partial_line.size + size > MAX_LINE_SIZE;
        if (!reader->is_overlong)
            text_add_bytes(&reader->partial_line, text.data, size);
        if (!line_feed)
            return;
        finish_line(reader);
        text = (struct bytes){line_feed + 1, text.size - size - 1};
    }
}

void monitor_reader_finish(struct monitor_reader *reader)
{
    finish_line(reader);
    monitor_reader_flush(reader);
    reader->last_client = NULL;
    while (!TAILQ_EMPTY(&reader->by_activity))
        close_client(reader, TAILQ_FIRST(&reader->by_activity));
}

void monitor_reader_get_status(const struct monitor_reader *reader, struct capture_status *status)
{
    status->without_replies = true;
    status->redis_bytes += reader->total_bytes;
    status->missed_bytes += reader->missed_bytes;
    status->incomplete |= reader->damaged_lines || reader->overlong_lines;
    if (reader->command_count)
        capture_status_add_diagnostic(
            status, DIAGNOSTIC_INFO, "monitor", reader->command_count,
            "MONITOR shows no replies, so latency, reply sizes, errors, hit rates and keys that "
            "come from a reply cannot be known, nor when connections open and close; round trips "
            "and savings are estimated from the times between commands");
    if (reader->unix_socket_commands)
        capture_status_add_diagnostic(
            status, DIAGNOSTIC_INFO, "monitor-unix-socket", reader->unix_socket_commands,
            "MONITOR does not tell the clients of a Unix socket apart, so they count as "
            "one connection");
    if (reader->damaged_lines)
        capture_status_add_diagnostic(
            status, DIAGNOSTIC_WARNING, "monitor-damaged", reader->damaged_lines,
            "left out %s of the MONITOR log, cut off or not as the server writes them",
            format_quantity(reader->damaged_lines, "line").text);
    if (reader->overlong_lines)
        capture_status_add_diagnostic(
            status, DIAGNOSTIC_WARNING, "monitor-overlong", reader->overlong_lines,
            "left out %s of the MONITOR log, longer than %s",
            format_quantity(reader->overlong_lines, "line").text, format_size(MAX_LINE_SIZE).text);
}

void monitor_reader_destroy(struct monitor_reader *reader)
{
    map_free(&reader->clients, free);
    text_free(&reader->held_lines);
    text_free(&reader->partial_line);
    free(reader);
}
