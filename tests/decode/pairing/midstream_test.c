/* Connections that are joined in mid-stream, with commands from before the capture in flight. */
#include "decode/decode_result.h"

enum { COMMAND_COUNT = 200, REQUEST_SIZE = sizeof "*2\r\n$3\r\nGET\r\n$3\r\n000\r\n" - 1 };

struct window_client {
    int backlog;   /* commands that the server has received but not answered, besides one */
    int in_flight; /* commands that are on their way to the server when a reply leaves it */
    nanos think_time;
};

/* The client sends a command for each reply, and each reply is its command's key. */
static struct decode_result *decode_window_client(struct window_client client)
{
    struct capture_builder builder = {0};
    struct test_connection *connection = builder_join_connection(&builder, NULL, NULL);
    connection->manual_acks = true;
    const int window = client.backlog + client.in_flight + 1;
    for (int i = 0; i < COMMAND_COUNT; i++) {
        connection->acked[PEER_CLIENT] = connection->sent[PEER_SERVER];
        builder_send_commands(connection, "GET %03d", i + window - 1);
        builder_advance_time(&builder, 300 * MICROSECOND);
        connection->acked[PEER_SERVER] =
            connection->sent[PEER_CLIENT] - (uint32_t)client.in_flight * REQUEST_SIZE;
        builder_send_reply(connection, "$3\r\n%03d\r\n", i);
        builder_advance_time(&builder, client.think_time);
    }
    return decode_capture(&builder);
}

static size_t count_assumed(const struct decode_result *result)
{
    size_t count = 0;
    for (size_t i = 0; i < result->count; i++)
        count += !!(result->exchanges[i].flags & EXCHANGE_PAIRING_ASSUMED);
    return count;
}

TEST_EACH(a_visible_fixed_window_is_left_unpaired, 6)
{
    struct decode_result *result = decode_window_client((struct window_client){
        .backlog = _i / 2 * 3, .in_flight = 1 + _i % 2 * 4, .think_time = MICROSECOND});
    ck_assert_uint_eq(result->count, COMMAND_COUNT);
    ck_assert_uint_eq(result->paired_count, 0);
    decode_result_destroy(result);
}

/* With and without a backlog, these captures differ only in the values of the replies. */
TEST_EACH(pairs_are_assumed_while_a_backlog_cannot_be_excluded, 2)
{
    struct decode_result *result = decode_window_client(
        (struct window_client){.backlog = _i * 7, .think_time = 2 * MILLISECOND});
    ck_assert_uint_eq(count_assumed(result), COMMAND_COUNT);
    decode_result_destroy(result);
}

TEST(a_pause_of_many_latencies_proves_the_pairing)
{
    struct decode_result *result =
        decode_window_client((struct window_client){.think_time = 3 * MILLISECOND});
    ck_assert_uint_eq(result->paired_count, COMMAND_COUNT);
    ck_assert_uint_eq(count_assumed(result), 2);
    decode_result_destroy(result);
}

TEST(silence_since_the_start_of_the_capture_proves_the_pairing)
{
    struct capture_builder builder = {.rtt = MILLISECOND};
    builder_add_call(builder_open_connection(&builder, NULL, NULL), "_\r\n", "GET a");
    builder_advance_time(&builder, 20 * MILLISECOND);
    struct test_connection *connection = builder_join_connection(&builder, NULL, NULL);
    for (int i = 0; i < 3; i++)
        builder_add_call(connection, "_\r\n", "GET b");
    struct decode_result *result = decode_capture(&builder);
    ck_assert_str_eq(format_flags(result, EXCHANGE_PAIRING_ASSUMED, 'a'), ".a..");
    decode_result_destroy(result);
}
