/* Round trips, RTTs, zero windows and the ways in which a connection closes. */
#include "decode/decode_result.h"
#include "support/temp_directory.h"

TEST(a_round_trip_starts_only_when_every_reply_was_acknowledged)
{
    struct capture_builder builder = {.rtt = MILLISECOND};
    struct test_connection *client = builder_open_connection(&builder, NULL, NULL);
    builder_send_commands(client, "GET a\nGET b");
    builder_send_reply(client, "_\r\n");
    const uint32_t after_first = client->sent[PEER_SERVER];
    builder_send_reply(client, "_\r\n");
    /* As captured at the server: both replies were sent, and the client has received only one. */
    client->manual_acks = true;
    client->acked[PEER_CLIENT] = after_first;
    builder_send_commands(client, "GET c");
    client->manual_acks = false;
    builder_send_reply(client, "_\r\n");
    builder_add_call(client, "_\r\n", "GET d");
    struct decode_result *result = decode_capture(&builder);
    ck_assert_str_eq(format_flags(result, EXCHANGE_STARTS_ROUND_TRIP, 's'), "s..s");
    ck_assert_str_eq(format_flags(result, EXCHANGE_SAME_WRITE, 'w'), ".w..");
    ck_assert_str_eq(format_flags(result, EXCHANGE_OVERTAKEN, 'o'), "o...");
    ck_assert_uint_eq(result->exchanges[2].answered_count, 1);
    ck_assert_uint_eq(result->last.answered_count, 3);
    ck_assert_int_eq(exchange_get_latency(&result->last), MILLISECOND);
    decode_result_destroy(result);
}

TEST(the_handshake_gives_both_partial_rtts)
{
    struct capture_builder builder = {.rtt = 80 * MILLISECOND};
    builder_add_call(builder_open_connection(&builder, NULL, NULL), "_\r\n", "GET a");
    struct decode_result *result = decode_capture(&builder);
    const struct connection *connection = &find_last_event(result, CONNECTION_OPENED)->connection;
    ck_assert_int_eq(connection->server_partial_rtt, 80 * MILLISECOND);
    ck_assert_int_eq(connection->client_partial_rtt, 0);
    ck_assert_int_eq(connection->handshake_duration, 80 * MILLISECOND);
    decode_result_destroy(result);
}

TEST(a_zero_window_and_a_reset_within_a_reply_are_reported)
{
    struct capture_builder builder = {0};
    struct test_connection *client = builder_open_connection(&builder, NULL, NULL);
    builder_send_commands(client, "GET big");
    builder_send_reply(client, "$9000\r\nvvvv");
    client->windows[PEER_CLIENT] = 0;
    builder_send_flag(client, PEER_CLIENT, TCP_ACK);
    builder_advance_time(&builder, SECOND);
    builder_send_flag(client, PEER_CLIENT, TCP_RST);
    struct decode_result *result = decode_capture(&builder);
    ck_assert_int_eq(find_last_event(result, CONNECTION_ZERO_WINDOW)->duration, SECOND);
    ck_assert_int_eq(find_last_event(result, CONNECTION_CLOSED)->close_reason, CLOSE_CLIENT_RESET);
    ck_assert(find_last_event(result, CONNECTION_CLOSED)->has_partial_reply);
    ck_assert_str_eq(format_flags(result, EXCHANGE_ABANDONED, 'a'), "a");
    decode_result_destroy(result);
}

enum after_fin { NO_REPLY, REPLY_READ, REPLY_REJECTED, REPLY_MISSED, AFTER_FIN_CASES };

TEST_EACH(a_command_is_abandoned_only_if_its_reply_was_never_read, AFTER_FIN_CASES)
{
    struct capture_builder builder = {0};
    struct test_connection *client = builder_open_connection(&builder, NULL, NULL);
    builder_send_commands(client, "GET a");
    builder_advance_time(&builder, 100 * MILLISECOND);
    builder_send_flag(client, PEER_CLIENT, TCP_FIN);
    if (_i != NO_REPLY)
        builder_send_reply(client, "_\r\n");
    if (_i == REPLY_MISSED)
        drop_last_segment(&builder);
    builder_send_flag(client, PEER_SERVER, TCP_FIN);
    client->manual_acks = _i == REPLY_REJECTED;
    builder_send_flag(client, PEER_CLIENT, _i == REPLY_REJECTED ? TCP_RST : TCP_ACK);
    struct decode_result *result = decode_capture(&builder);
    ck_assert_str_eq(format_flags(result, EXCHANGE_ABANDONED, 'a'),
                     _i == NO_REPLY || _i == REPLY_REJECTED ? "a" : ".");
    ck_assert_int_eq(result->status.incomplete, _i == REPLY_MISSED);
    ck_assert_int_eq(find_last_event(result, CONNECTION_CLOSED)->close_reason, CLOSE_CLIENT_FIN);
    if (_i == NO_REPLY)
        ck_assert_int_eq(exchange_get_latency(&result->last), 100 * MILLISECOND);
    decode_result_destroy(result);
}

TEST(an_unsolicited_error_is_a_refusal)
{
    struct capture_builder builder = {0};
    struct test_connection *client = builder_open_connection(&builder, NULL, "192.0.2.1:7000");
    builder_send_reply(client, "-ERR max number of clients reached\r\n");
    builder_send_commands(client, "GET a");
    builder_close_connection(client, PEER_SERVER);
    struct decode_result *result = decode_capture(&builder);
    ck_assert_str_eq(find_last_event(result, CONNECTION_REFUSED)->error,
                     "ERR max number of clients reached");
    ck_assert_str_eq(format_flags(result, EXCHANGE_ABANDONED, 'a'), ".");
    decode_result_destroy(result);
}
static const struct {
    nanos server_rtt, client_rtt; /* from the capture point */
    nanos ack_delay, resume_delay;
    int first_part_size;
    uint16_t expected_ms;
} split_requests[] = {
    {MILLISECOND, 0, 40 * MILLISECOND, 20 * MICROSECOND, 1, 40},
    {0, 8 * MILLISECOND, 200 * MILLISECOND, 20 * MICROSECOND, 1, 200}, /* captured at the server */
    {MILLISECOND, 0, 34 * MILLISECOND, 20 * MICROSECOND, 1, 0},
    {80 * MILLISECOND, 0, 0, 20 * MICROSECOND, 1, 0},          /* a prompt ACK on a long path */
    {MILLISECOND, 0, 40 * MILLISECOND, 5 * MILLISECOND, 1, 0}, /* the application paused */
    {MILLISECOND, 0, 40 * MILLISECOND, 20 * MICROSECOND, 15000, 0}, /* a full window */
};

TEST_EACH(a_request_that_resumes_after_a_delayed_ack_has_the_delay, COUNT_OF(split_requests))
{
    const int size = split_requests[_i].first_part_size;
    struct capture_builder builder = {.rtt = split_requests[_i].server_rtt};
    struct test_connection *connection = builder_open_connection(&builder, NULL, NULL);
    builder_advance_time(&builder, split_requests[_i].client_rtt);
    builder.segments[builder.count - 1].time += split_requests[_i].client_rtt;
    builder_send_bytes(
        connection, PEER_CLIENT,
        bytes_from_string(test_printf("*2\r\n$4\r\nECHO\r\n$%d\r\n%0*d", size + 1, size, 0)));
    builder_advance_time(&builder, builder.rtt + split_requests[_i].ack_delay);
    builder_send_flag(connection, PEER_SERVER, TCP_ACK);
    builder_advance_time(&builder, split_requests[_i].client_rtt + split_requests[_i].resume_delay);
    builder_send_bytes(connection, PEER_CLIENT, bytes_from_string("0\r\n"));
    builder_send_reply(connection, "_\r\n");
    builder_add_call(connection, "_\r\n", "GET a");
    struct decode_result *result = decode_capture(&builder);
    ck_assert_uint_eq(result->paired_count, 2);
    ck_assert_uint_eq(result->exchanges[0].ack_delay_ms, split_requests[_i].expected_ms);
    ck_assert_uint_eq(result->exchanges[1].ack_delay_ms, 0);
    decode_result_destroy(result);
}
