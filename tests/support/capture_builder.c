#include "support/capture_builder.h"

#include <check.h>
#include <netinet/in.h>
#include <pcap/pcap.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"
#include "decode/resp/tokenizer.h"
#include "support/temp_directory.h"

enum { ETHERNET_MSS = 1448, FIRST_PORT = 33000, PORTS_PER_HOST = 30000, HEADER_BYTES = 40 };

void builder_advance_time(struct capture_builder *builder, nanos duration)
{
    builder->elapsed += duration;
}

void builder_add_segment(struct capture_builder *builder, const struct segment *segment)
{
    if (builder->flow_table) {
        flow_table_add_segment(builder->flow_table, segment);
        return;
    }
    struct segment copy = *segment;
    if (copy.captured)
        copy.payload = arena_copy_bytes(&builder->arena, copy.payload, copy.captured);
    RESERVE(builder->segments, builder->capacity, builder->count + 1);
    builder->segments[builder->count++] = copy;
}

static void send_segment(struct test_connection *connection, enum peer_role role, unsigned flags,
                         struct bytes payload)
{
    if (!connection->manual_acks)
        connection->acked[role] = connection->sent[!role];
    const struct segment segment = {
        .time = CAPTURE_START_TIME + connection->builder->elapsed,
        .payload = payload.data,
        .captured = (uint32_t)payload.size,
        .length = (uint32_t)payload.size,
        .sequence = connection->sent[role],
        .acknowledgement = flags & TCP_ACK ? connection->acked[role] : 0,
        .source = connection->ends[role],
        .destination = connection->ends[!role],
        .window = connection->windows[role],
        .flags = (uint8_t)flags,
    };
    connection->sent[role] += segment.length + (flags & (TCP_SYN | TCP_FIN) ? 1 : 0);
    builder_add_segment(connection->builder, &segment);
}

struct test_connection *builder_join_connection(struct capture_builder *builder, const char *client,
                                                const char *server)
{
    const uint32_t number = builder->connection_count++;
    struct test_connection *connection = arena_allocate(&builder->arena, 1, sizeof *connection);
    connection->builder = builder;
    ck_assert(parse_endpoint(client ? client : "192.0.2.10:1", &connection->ends[PEER_CLIENT]) &&
              parse_endpoint(server ? server : "192.0.2.1:6379", &connection->ends[PEER_SERVER]));
    if (!client) {
        connection->ends[PEER_CLIENT].address.bytes[15] += (uint8_t)(number / PORTS_PER_HOST);
        connection->ends[PEER_CLIENT].port = (uint16_t)(FIRST_PORT + number % PORTS_PER_HOST);
    }
    for (unsigned role = 0; role < 2; role++) {
        connection->sent[role] = connection->acked[!role] = (uint32_t)hash_pair(number, role);
        connection->windows[role] = UINT16_MAX;
    }
    return connection;
}

struct test_connection *builder_open_connection(struct capture_builder *builder, const char *client,
                                                const char *server)
{
    struct test_connection *connection = builder_join_connection(builder, client, server);
    send_segment(connection, PEER_CLIENT, TCP_SYN, bytes_from_string(""));
    builder_advance_time(builder, builder->rtt);
    builder_send_flag(connection, PEER_SERVER, TCP_SYN);
    builder_send_flag(connection, PEER_CLIENT, TCP_ACK);
    return connection;
}

void builder_send_flag(struct test_connection *connection, enum peer_role role, enum tcp_flag flag)
{
    send_segment(connection, role, TCP_ACK | flag, bytes_from_string(""));
}

void builder_close_connection(struct test_connection *connection, enum peer_role role)
{
    builder_send_flag(connection, role, TCP_FIN);
    builder_advance_time(connection->builder, connection->builder->rtt);
    builder_send_flag(connection, !role, TCP_FIN);
    builder_send_flag(connection, role, TCP_ACK);
}

void builder_send_bytes(struct test_connection *connection, enum peer_role role, struct bytes bytes)
{
    const size_t segment_size = connection->builder->segment_size;
    const size_t limit = segment_size ? segment_size : ETHERNET_MSS;
    for (size_t offset = 0; offset < bytes.size; offset += limit)
        send_segment(connection, role, bytes.size - offset <= limit ? TCP_ACK | TCP_PSH : TCP_ACK,
                     (struct bytes){bytes.data + offset, MIN(limit, bytes.size - offset)});
}

static void send_text(struct test_connection *connection, enum peer_role role, struct text *text)
{
    builder_send_bytes(connection, role, (struct bytes){(const uint8_t *)text->data, text->size});
    text_free(text);
}

static void add_argument(struct text *resp, struct bytes argument)
{
    text_printf(resp, "$%zu\r\n", argument.size);
    text_add_bytes(resp, argument.data, argument.size);
    text_add_string(resp, "\r\n");
}

static void add_command(struct text *resp, uint8_t *line, size_t size)
{
    struct text arguments = {0};
    size_t count = 0;
    struct bytes argument;
    for (struct tokenizer tokenizer = tokenizer_init(line, size);
         tokenizer_next_token(&tokenizer, &argument) == RESP_OK; count++)
        add_argument(&arguments, argument);
    text_printf(resp, "*%zu\r\n", count);
    text_add_bytes(resp, arguments.data, arguments.size);
    text_free(&arguments);
}

PRINTF_LIKE(2, 0)
static void send_commands(struct test_connection *connection, const char *format, va_list arguments)
{
    struct text lines = {0};
    struct text resp = {0};
    text_vprintf(&lines, format, arguments);
    text_get_string(&lines);
    for (char *rest = lines.data, *line; (line = strsep(&rest, "\n"));)
        if (*line)
            add_command(&resp, (uint8_t *)line, strlen(line));
    text_free(&lines);
    send_text(connection, PEER_CLIENT, &resp);
}

void builder_send_commands(struct test_connection *connection, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    send_commands(connection, format, arguments);
    va_end(arguments);
}

void builder_send_reply(struct test_connection *connection, const char *format, ...)
{
    struct text resp = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&resp, format, arguments);
    va_end(arguments);
    send_text(connection, PEER_SERVER, &resp);
}

void builder_add_call(struct test_connection *connection, const char *reply, const char *format,
                      ...)
{
    va_list arguments;
    va_start(arguments, format);
    send_commands(connection, format, arguments);
    va_end(arguments);
    builder_advance_time(connection->builder, connection->builder->rtt);
    builder_send_bytes(connection, PEER_SERVER, bytes_from_string(reply));
    builder_advance_time(connection->builder, 10 * MICROSECOND);
}

static void write_big_endian(uint8_t *bytes, size_t size, uint32_t number)
{
    for (size_t i = size; i-- > 0; number >>= 8)
        bytes[i] = (uint8_t)number;
}

static void save_segment(pcap_dumper_t *file, const struct segment *segment)
{
    uint8_t *packet = memory_allocate(1, HEADER_BYTES + segment->captured);
    packet[0] = 0x45;
    write_big_endian(packet + 2, 2, HEADER_BYTES + segment->length);
    packet[8] = 64;
    packet[9] = IPPROTO_TCP;
    memcpy(packet + 12, segment->source.address.bytes + 12, 4);
    memcpy(packet + 16, segment->destination.address.bytes + 12, 4);
    write_big_endian(packet + 20, 2, segment->source.port);
    write_big_endian(packet + 22, 2, segment->destination.port);
    write_big_endian(packet + 24, 4, segment->sequence);
    write_big_endian(packet + 28, 4, segment->acknowledgement);
    packet[32] = 0x50;
    packet[33] = segment->flags;
    write_big_endian(packet + 34, 2, segment->window);
    if (segment->captured)
        memcpy(packet + HEADER_BYTES, segment->payload, segment->captured);
    const struct pcap_pkthdr header = {{segment->time / SECOND, segment->time % SECOND},
                                       HEADER_BYTES + segment->captured,
                                       HEADER_BYTES + segment->length};
    pcap_dump((u_char *)file, &header, packet);
    free(packet);
}

void builder_save_pcap(const struct capture_builder *builder, const char *path)
{
    pcap_t *pcap =
        pcap_open_dead_with_tstamp_precision(DLT_RAW, UINT16_MAX, PCAP_TSTAMP_PRECISION_NANO);
    pcap_dumper_t *file = pcap_dump_open(pcap, path);
    ck_assert_msg(file, "%s", pcap_geterr(pcap));
    for (size_t i = 0; i < builder->count; i++)
        save_segment(file, &builder->segments[i]);
    pcap_dump_close(file);
    pcap_close(pcap);
}

void builder_free(struct capture_builder *builder)
{
    free(builder->segments);
    arena_free(&builder->arena);
}

struct test_connection *builder_begin_capture(void)
{
    struct capture_builder *builder = NEW(struct capture_builder);
    builder->rtt = MILLISECOND;
    return builder_open_connection(builder, "192.0.2.10:50000", "192.0.2.20:6379");
}

const char *builder_finish_capture(struct test_connection *connection)
{
    struct capture_builder *builder = connection->builder;
    const char *path = temp_get_path("capture.pcap");
    builder_save_pcap(builder, path);
    builder_free(builder);
    free(builder);
    return path;
}
