/* The byte streams and events that a flow table gives to its consumer. */
#include "base/text.h"
#include "support/capture_builder.h"
#include "support/temp_directory.h"
#include "support/test.h"
#include "tcp/flow_table.h"

struct stream_log {
    /* "(" opens a stream and ")" closes it. ">" precedes a chunk from side 0, and "<" one from
     * side 1. A gap is written as its size in brackets. */
    const char *text;
    struct byte_stream last_stream;
    struct capture_status status;
};

static void log_chunk(struct byte_stream *stream, unsigned side, const struct chunk *chunk)
{
    struct stream_log *log = stream->state;
    const char *content = chunk->data ? test_printf("%.*s", (int)chunk->size, chunk->data)
                                      : test_printf("[%u]", (unsigned)chunk->size);
    log->text = test_printf("%s%c%s", log->text, "><"[side], content);
    stream->protocol = FLOW_REDIS;
}

static void log_event(struct byte_stream *stream, const struct stream_event *event)
{
    struct stream_log *log = stream->state;
    if (event->type != STREAM_CLOSED)
        return;
    log->text = test_printf("%s)", log->text);
    if (stream->protocol == FLOW_REDIS)
        log->last_stream = *stream;
}

static void open_stream(void *context, struct byte_stream *stream)
{
    static const struct stream_handler handler = {log_chunk, log_event, 0};
    struct stream_log *log = context;
    log->text = test_printf("%s(", log->text);
    stream->handler = &handler;
    stream->state = log;
}

static void ignore_time(void *context, nanos now)
{
    (void)context, (void)now;
}

/* Frees `builder`. The result is valid until the next call. */
static const struct stream_log *log_streams(struct capture_builder *builder)
{
    static struct stream_log log;
    log = (struct stream_log){.text = ""};
    struct flow_table *table =
        flow_table_create((struct stream_consumer){&log, ignore_time, open_stream, NULL});
    for (size_t i = 0; i < builder->count; i++)
        flow_table_add_segment(table, &builder->segments[i]);
    flow_table_finish(table);
    flow_table_get_status(table, &log.status);
    flow_table_destroy(table);
    builder_free(builder);
    return &log;
}

static void send_text(struct test_connection *connection, enum peer_role role, const char *text)
{
    builder_send_bytes(connection, role, bytes_from_string(text));
}

static const struct {
    const char *order; /* of the segments "ab", "cd", "ef" and the server's "ok" */
    const char *expected;
} arrivals[] = {
    {"0123", "(>ab>cd>ef<ok)"},    {"2103", "(>ab>cd>ef<ok)"}, {"3012", "(>ab>cd>ef<ok)"},
    {"0102133", "(>ab>cd>ef<ok)"}, {"023", "(>ab>[2]>ef<ok)"}, {"03", "(>ab>[4]<ok)"},
};

TEST_EACH(each_byte_is_delivered_once_and_in_order_or_as_a_gap, COUNT_OF(arrivals))
{
    struct capture_builder builder = {.segment_size = 2};
    struct test_connection *connection = builder_open_connection(&builder, NULL, NULL);
    send_text(connection, PEER_CLIENT, "abcdef");
    send_text(connection, PEER_SERVER, "ok");
    struct segment sent[4];
    builder.count -= COUNT_OF(sent);
    memcpy(sent, builder.segments + builder.count, sizeof sent);
    for (const char *digit = arrivals[_i].order; *digit; digit++)
        builder_add_segment(&builder, &sent[*digit - '0']);
    ck_assert_str_eq(log_streams(&builder)->text, arrivals[_i].expected);
}

TEST(a_prompt_bare_ack_gives_a_partial_rtt_and_a_delayed_one_does_not)
{
    struct capture_builder builder = {0};
    struct test_connection *connection = builder_join_connection(&builder, NULL, NULL);
    send_text(connection, PEER_CLIENT, "a");
    builder_advance_time(&builder, 2 * MILLISECOND);
    builder_send_flag(connection, PEER_SERVER, TCP_ACK);
    send_text(connection, PEER_SERVER, "b");
    builder_advance_time(&builder, 40 * MILLISECOND);
    builder_send_flag(connection, PEER_CLIENT, TCP_ACK);
    const struct byte_stream *stream = &log_streams(&builder)->last_stream;
    ck_assert_int_eq(stream->partial_rtts[PEER_SERVER], 2 * MILLISECOND);
    ck_assert_int_lt(stream->partial_rtts[PEER_CLIENT], 0);
}

TEST_EACH(a_reused_port_opens_a_new_stream_with_or_without_a_close_or_handshake, 4)
{
    struct capture_builder builder = {0};
    struct test_connection *first = builder_open_connection(&builder, "192.0.2.10:40000", NULL);
    send_text(first, PEER_CLIENT, "a");
    if (_i & 1)
        builder_close_connection(first, PEER_CLIENT);
    struct test_connection *second = (_i & 2 ? builder_open_connection : builder_join_connection)(
        &builder, "192.0.2.10:40000", NULL);
    send_text(second, PEER_CLIENT, "b");
    ck_assert_str_eq(log_streams(&builder)->text, "(>a)(>b)");
}

/* A probe repeats the last sequence number, with `size` zero bytes. */
static void send_keep_alive(struct test_connection *connection, uint32_t size)
{
    builder_send_flag(connection, PEER_CLIENT, TCP_ACK);
    struct segment *probe = &connection->builder->segments[connection->builder->count - 1];
    probe->sequence--;
    probe->payload = (const uint8_t *)"";
    probe->captured = probe->length = size;
    builder_send_flag(connection, PEER_SERVER, TCP_ACK);
}

TEST_EACH(a_stream_survives_keep_alives_and_idle_hours, 2)
{
    struct capture_builder builder = {0};
    struct test_connection *connection = builder_join_connection(&builder, NULL, NULL);
    send_keep_alive(connection, (uint32_t)_i);
    send_text(connection, PEER_CLIENT, "a");
    send_keep_alive(connection, (uint32_t)_i);
    builder_advance_time(&builder, SECOND * 3600 * 6);
    send_text(connection, PEER_CLIENT, "b");
    ck_assert_str_eq(log_streams(&builder)->text, "(>a>b)");
}

TEST(traffic_before_and_after_nat_is_delivered_once)
{
    struct capture_builder outside = {.rtt = MILLISECOND};
    struct test_connection *connection = builder_open_connection(&outside, NULL, "192.0.2.1:16379");
    for (int i = 0; i < 6; i++)
        send_text(connection, i % 2 ? PEER_SERVER : PEER_CLIENT, test_printf("%d", i));

    struct endpoint container;
    ck_assert(parse_endpoint("172.17.0.2:6379", &container));
    struct capture_builder both = {0};
    for (size_t i = 0; i < outside.count; i++) {
        struct segment copies[] = {outside.segments[i], outside.segments[i]};
        const bool is_reply = copies[0].source.port == 16379;
        *(is_reply ? &copies[0].source : &copies[1].destination) = container;
        builder_add_segment(&both, &copies[0]);
        builder_add_segment(&both, &copies[1]);
    }
    builder_free(&outside);
    const struct stream_log *log = log_streams(&both);
    ck_assert_str_eq(log->text, "((>0)<1>2<3>4<5)");
    ck_assert_uint_eq(log->last_stream.endpoints[1].port, 16379);
    ck_assert_str_eq(log->status.diagnostics[0].code, "nat-duplicates");
}
