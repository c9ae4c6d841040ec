/* The decoder as the consumer of a producer other than TCP. */
#include "decode/decode_result.h"

static void write_text(struct byte_stream *stream, uint64_t offsets[2], unsigned side,
                       const char *text, uint32_t thread_id)
{
    offsets[side] += strlen(text);
    const struct chunk chunk = {.data = (const uint8_t *)text,
                                .size = strlen(text),
                                .end_offset = offsets[side],
                                .peer_offset = offsets[!side],
                                .time = stream->last_activity_at += MILLISECOND,
                                .flags = CHUNK_ENDS_WRITE,
                                .thread_id = thread_id};
    stream->handler->consume_chunk(stream, side, &chunk);
}

TEST(a_stream_without_addresses_gives_exchanges_with_process_and_thread_ids)
{
    struct decode_result *result = decode_result_create(NULL);
    const struct stream_consumer consumer = decoder_get_stream_consumer(result->decoder);
    struct byte_stream stream = {.is_seen_from_start = true,
                                 .is_visible = {true, true},
                                 .partial_rtts = {-1, -1},
                                 .process = &(struct process_info){.pid = 4211}};
    uint64_t offsets[2] = {0};
    consumer.open_stream(consumer.context, &stream);
    for (uint32_t thread_id = 7; thread_id <= 8; thread_id++) {
        write_text(&stream, offsets, PEER_CLIENT, "*2\r\n$4\r\nINCR\r\n$1\r\nn\r\n", thread_id);
        write_text(&stream, offsets, PEER_SERVER, ":1\r\n", 0);
    }
    ck_assert_int_eq(stream.protocol, FLOW_REDIS);
    byte_stream_deliver_event(&stream, &(struct stream_event){.type = STREAM_CLOSED});
    decode_result_finish(result);
    ck_assert_str_eq(format_exchanges(result), "INCR n -> integer 1; INCR n -> integer 1");
    ck_assert_str_eq(format_flags(result, EXCHANGE_STARTS_ROUND_TRIP, 's'), "ss");
    ck_assert_uint_eq(result->exchanges[0].thread_id, 7);
    ck_assert_uint_eq(result->exchanges[1].thread_id, 8);
    ck_assert_uint_eq(find_last_event(result, CONNECTION_OPENED)->connection.process.pid, 4211);
    decode_result_destroy(result);
}
