/* The effect of each kind of missing data. */
#include "decode/decode_result.h"

static void remove_segment(struct capture_builder *builder, size_t from_end)
{
    struct segment *lost = builder->segments + builder->count-- - from_end;
    memmove(lost, lost + 1, (from_end - 1) * sizeof *lost);
}

TEST(a_gap_within_a_value_is_skipped_by_length)
{
    struct capture_builder builder = {0};
    struct test_connection *connection = builder_open_connection(&builder, NULL, NULL);
    builder_send_commands(connection, "SET a %04000d\nGET a\nINCR n", 0);
    remove_segment(&builder, 2);
    builder_send_reply(connection, "+OK\r\n$4000\r\n%04000d\r\n:1\r\n", 0);
    remove_segment(&builder, 2);
    struct decode_result *result = decode_capture(&builder);
    ck_assert_uint_eq(result->paired_count, 3);
    ck_assert_uint_eq(result->exchanges[1].reply_bytes, 4009);
    ck_assert_uint_eq(find_diagnostic(result, "lost-packets")->count, 2);
    ck_assert_ptr_null(find_last_event(result, CONNECTION_LOST_DATA));
    decode_result_destroy(result);
}

TEST_EACH(a_lost_request_or_reply_costs_one_pair, 2)
{
    struct capture_builder builder = {.rtt = MILLISECOND};
    struct test_connection *connection = builder_open_connection(&builder, NULL, NULL);
    builder_add_call(connection, ":1\r\n", "INCR a");
    builder_add_call(connection, ":2\r\n", "INCR b");
    remove_segment(&builder, _i ? 1 : 2);
    builder_add_call(connection, ":3\r\n", "INCR c");
    struct decode_result *result = decode_capture(&builder);
    ck_assert_str_eq(format_exchanges(result),
                     _i ? "INCR a -> integer 1; INCR b -> ?; INCR c -> integer 3"
                        : "INCR a -> integer 1; INCR c -> integer 3");
    ck_assert_str_eq(format_flags(result, EXCHANGE_UNCERTAIN, 'u'), _i ? ".u." : "..");
    ck_assert_ptr_nonnull(find_last_event(result, CONNECTION_LOST_DATA));
    ck_assert_uint_eq(result->status.redis_bytes, 3 * (21 + 4));
    ck_assert_uint_eq(result->status.missed_bytes, _i ? 4 : 21);
    ck_assert(result->status.incomplete);
    decode_result_destroy(result);
}

TEST(a_client_that_overlapped_only_at_first_is_paired_again_at_once)
{
    struct capture_builder builder = {0};
    struct test_connection *connection = builder_open_connection(&builder, NULL, NULL);
    builder_send_commands(connection, "HELLO 3");
    builder_add_call(connection, "%0\r\n+OK\r\n", "SELECT 1");
    for (int i = 0; i < 100; i++) {
        builder_add_call(connection, ":1\r\n", "INCR n");
        if (i >= 50 && i % 5 == 0)
            drop_last_segment(&builder);
    }
    struct decode_result *result = decode_capture(&builder);
    ck_assert_uint_eq(result->paired_count, 92);
    decode_result_destroy(result);
}

TEST(a_pair_with_a_reply_from_before_the_capture_is_revoked)
{
    struct capture_builder builder = {0};
    struct test_connection *connection = builder_join_connection(&builder, NULL, NULL);
    builder_send_commands(connection, "INCR early");
    drop_last_segment(&builder);
    builder_send_commands(connection, "INCR a");
    builder_send_reply(connection, ":1\r\n");
    builder_send_reply(connection, ":2\r\n");
    builder_add_call(connection, ":3\r\n", "INCR b");
    builder_close_connection(connection, PEER_CLIENT);
    struct decode_result *result = decode_capture(&builder);
    ck_assert_str_eq(format_exchanges(result), "INCR a -> ?; INCR b -> integer 3");
    decode_result_destroy(result);
}

TEST(commands_within_a_value_are_not_counted_after_a_gap)
{
    struct capture_builder builder = {.segment_size = 500};
    struct test_connection *connection = builder_open_connection(&builder, NULL, NULL);
    builder_add_call(connection, "+PONG\r\n", "PING");
    struct text value = {0};
    for (int i = 0; i < 50; i++)
        text_add_string(&value, "*1\\r\\n$8\\r\\nFLUSHALL\\r\\n");
    builder_add_call(connection, "+OK\r\n", "SET k \"%s\"", text_get_string(&value));
    remove_segment(&builder, 3);
    builder_add_call(connection, ":1\r\n", "INCR a");
    struct decode_result *result = decode_capture(&builder);
    ck_assert_str_eq(format_exchanges(result), "PING -> status PONG; INCR a -> integer 1");
    text_free(&value);
    decode_result_destroy(result);
}

TEST(a_blank_line_after_a_bulk_load_discards_no_command)
{
    struct capture_builder builder = {0};
    struct test_connection *connection = builder_join_connection(&builder, NULL, NULL);
    for (int i = 0; i < 10; i++) {
        builder_add_call(connection, "+OK\r\n", "SET k:%d v", i);
        drop_last_segment(&builder);
    }
    builder_send_bytes(connection, PEER_CLIENT, bytes_from_string("\r\n"));
    builder_send_commands(connection, "ECHO end");
    struct decode_result *result = decode_capture(&builder);
    ck_assert_uint_eq(result->count, 11);
    decode_result_destroy(result);
}

TEST(a_short_snap_length_keeps_names_keys_and_sizes)
{
    struct capture_builder builder = {0};
    struct test_connection *connection = builder_open_connection(&builder, NULL, NULL);
    builder_add_call(connection, "+OK\r\n", "SET k %0500d", 0);
    builder_add_call(connection, "*0\r\n", "MGET a b c d e f g h i j");
    builder_send_commands(connection, "GET k");
    builder_send_reply(connection, "$500\r\n%0500d\r\n", 0);
    for (size_t i = 0; i < builder.count; i++)
        builder.segments[i].captured = MIN(builder.segments[i].length, 30);
    struct decode_result *result = decode_capture(&builder);
    ck_assert_uint_eq(result->count, 3);
    ck_assert_uint_eq(result->paired_count, 3);
    ck_assert_uint_eq(result->exchanges[0].request_bytes, 528);
    ck_assert_int_eq(result->exchanges[0].reply_type, REPLY_STATUS);
    ck_assert_uint_eq(result->exchanges[1].key_count, 10);
    ck_assert_uint_eq(result->last.reply_bytes, 508);
    ck_assert_uint_eq(find_diagnostic(result, "snap-length")->count, 3);
    decode_result_destroy(result);
}

TEST_EACH(the_advice_for_a_truncated_packet_depends_on_its_size, 2)
{
    struct capture_builder builder = {.segment_size = 500000};
    struct test_connection *connection = builder_open_connection(&builder, NULL, NULL);
    builder_send_commands(connection, "SET k %0400000d", 0);
    struct segment *segment = &builder.segments[builder.count - 1];
    segment->captured = _i ? 262144 - 66 : 65535 - 66;
    const uint32_t cut_size = segment->length - segment->captured;
    struct decode_result *result = decode_capture(&builder);
    assert_contains(find_diagnostic(result, "snap-length")->text, _i ? "gso_max_size" : "-s 0");
    ck_assert_uint_eq(result->status.missed_bytes, cut_size);
    decode_result_destroy(result);
}

TEST(a_truncated_key_is_not_reported_as_a_key)
{
    struct capture_builder builder = {0};
    struct test_connection *connection = builder_open_connection(&builder, NULL, NULL);
    builder_send_commands(connection, "GET user:1234");
    builder.segments[builder.count - 1].captured -= 4;
    builder_send_reply(connection, "_\r\n");
    struct decode_result *result = decode_capture(&builder);
    ck_assert_uint_eq(result->paired_count, 1);
    ck_assert_uint_eq(exchange_get_key(&result->last).size, 0);
    ck_assert_str_eq(format_flags(result, EXCHANGE_UNCERTAIN, 'u'), "u");
    decode_result_destroy(result);
}

/* Bit 0: which side is captured. Bit 1: with the handshake. Bit 2: on an unusual port. */
TEST_EACH(one_way_traffic_is_counted_promptly_and_reported, 8)
{
    const enum peer_role visible_role = _i & 1 ? PEER_SERVER : PEER_CLIENT;
    struct capture_builder builder = {.rtt = MILLISECOND};
    struct test_connection *connection =
        (_i & 2 ? builder_open_connection
                : builder_join_connection)(&builder, NULL, _i & 4 ? "192.0.2.1:7001" : NULL);
    for (int i = 0; i < 10; i++)
        builder_add_call(connection, "$1\r\nv\r\n_\r\n", "GET a\nMGET b c");
    struct decode_result *result = decode_result_create(NULL);
    for (size_t i = 0; i < builder.count; i++)
        if (endpoint_equal(&builder.segments[i].source, &connection->ends[visible_role]))
            flow_table_add_segment(result->flow_table, &builder.segments[i]);
    decoder_flush(result->decoder);
    ck_assert_uint_eq(result->count, visible_role == PEER_CLIENT ? 20 : 0);
    decode_result_finish(result);
    ck_assert_uint_eq(result->paired_count, 0);
    ck_assert_uint_eq(find_diagnostic(result, _i & 1 ? "replies-only" : "requests-only")->count, 1);
    ck_assert_uint_eq(result->status.diagnostic_count, 1);
    ck_assert_uint_gt(result->status.missed_bytes, result->status.redis_bytes / 10);
    ck_assert_uint_lt(result->status.missed_bytes, result->status.redis_bytes);
    if (visible_role == PEER_CLIENT)
        ck_assert_str_eq(format_flags(result, EXCHANGE_STARTS_ROUND_TRIP, 's'),
                         "s.s.s.s.s.s.s.s.s.s.");
    builder_free(&builder);
    decode_result_destroy(result);
}
