/* Distinguishing Redis from other traffic, and client from server, by content. */
#include "decode/decode_result.h"

static const char *const servers[] = {"192.0.2.1:6379", "192.0.2.1:7001", "192.0.2.1:60123"};

TEST_EACH(a_connection_is_joined_on_any_port_whichever_side_sends_first, 2 * COUNT_OF(servers))
{
    struct capture_builder builder = {0};
    struct test_connection *connection = builder_join_connection(&builder, NULL, servers[_i / 2]);
    if (_i % 2)
        builder_send_reply(connection, "*2\r\n$3\r\nget\r\n$1\r\nx\r\n");
    builder_add_call(connection, "$1\r\n1\r\n", "GET a");
    builder_add_call(connection, "$1\r\n2\r\n", "GET b");
    struct decode_result *result = decode_capture(&builder);
    ck_assert_str_eq(format_exchanges(result), "GET a -> string 1; GET b -> string 2");
    ck_assert_str_eq(format_endpoint(&result->events[0].connection.server).text, servers[_i / 2]);
    ck_assert(!result->status.incomplete);
    decode_result_destroy(result);
}

TEST_EACH(a_connection_is_joined_within_a_long_value, COUNT_OF(servers))
{
    struct capture_builder builder = {0};
    struct test_connection *connection = builder_join_connection(&builder, NULL, servers[_i]);
    builder_send_reply(connection, "%0400000d\r\n", 0);
    builder_add_call(connection, "$1\r\n1\r\n", "GET a");
    struct decode_result *result = decode_capture(&builder);
    ck_assert_str_eq(format_exchanges(result), "GET a -> string 1");
    ck_assert(result->status.incomplete);
    ck_assert_uint_eq(result->status.missed_bytes, 0);
    decode_result_destroy(result);
}

static const struct {
    const char *server, *request, *reply, *expected;
} other_protocols[] = {
    {"192.0.2.1:80", "GET / HTTP/1.1\r\n\r\n", "HTTP/1.1 200 OK\r\n\r\n", "only HTTP on port 80"},
    {"192.0.2.1:6379", "GET / HTTP/1.1\r\n\r\n", "", "only HTTP on port 6379"},
    {"192.0.2.1:11211", "get user:1\r\n", "END\r\n", "only memcached on port 11211"},
    {"192.0.2.1:110", "QUIT\r\n", "+OK bye\r\n", "only POP3 on port 110"},
    {"192.0.2.1:16379", "RCmb\1\2", "RCmb\1\2", "only the Redis cluster bus on port 16379"},
    {"192.0.2.1:4222", "PING\r\n", "PONG\r\n", "only other TCP traffic on port 4222"},
};

TEST_EACH(other_protocols_are_ignored_and_named, 2 * COUNT_OF(other_protocols))
{
    struct capture_builder builder = {0};
    struct test_connection *connection =
        (_i % 2 ? builder_join_connection
                : builder_open_connection)(&builder, NULL, other_protocols[_i / 2].server);
    for (int i = 0; i < 200; i++) {
        builder_send_bytes(connection, PEER_CLIENT,
                           bytes_from_string(other_protocols[_i / 2].request));
        builder_send_bytes(connection, PEER_SERVER,
                           bytes_from_string(other_protocols[_i / 2].reply));
    }
    struct decode_result *result = decode_capture(&builder);
    ck_assert_uint_eq(result->opened_count, 0);
    ck_assert_str_eq(result->status.other_traffic, other_protocols[_i / 2].expected);
    ck_assert(!result->status.incomplete);
    decode_result_destroy(result);
}

static const struct {
    const char *unsolicited, *command, *reply, *expected;
    enum connection_role role;
} server_streams[] = {
    {"*3\r\n$7\r\nmessage\r\n$1\r\na\r\n$2\r\nhi\r\n", "PING", "*2\r\n$4\r\npong\r\n$0\r\n\r\n",
     "PING -> array of 2", ROLE_SUBSCRIBER},
    {"+1700000000.000001 [0 lua] \"get\" \"k\"\r\n", "PING", "+PONG\r\n", "PING -> status PONG",
     ROLE_MONITOR},
    {"*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$1\r\nv\r\n", "REPLCONF ACK 9", "", "REPLCONF ACK 9 -> none",
     ROLE_REPLICA},
};

TEST_EACH(unsolicited_server_data_is_neither_command_nor_reply, 2 * COUNT_OF(server_streams))
{
    struct capture_builder builder = {0};
    struct test_connection *connection = builder_join_connection(&builder, NULL, servers[_i % 2]);
    for (int i = 0; i < 300; i++) {
        if (i == 200)
            builder_send_commands(connection, "%s", server_streams[_i / 2].command);
        builder_send_bytes(connection, PEER_SERVER,
                           bytes_from_string(server_streams[_i / 2].unsolicited));
        builder_send_flag(connection, PEER_CLIENT, TCP_ACK);
        if (i == 200)
            builder_send_bytes(connection, PEER_SERVER,
                               bytes_from_string(server_streams[_i / 2].reply));
    }
    struct decode_result *result = decode_capture(&builder);
    ck_assert_str_eq(format_exchanges(result), server_streams[_i / 2].expected);
    ck_assert_int_eq(find_last_event(result, CONNECTION_CLOSED)->connection.role,
                     server_streams[_i / 2].role);
    decode_result_destroy(result);
}

TEST(named_ports_exclude_the_others)
{
    const uint16_t port = 7001;
    struct decode_result *result =
        decode_result_create(&(struct decoder_options){.ports = &port, .port_count = 1});
    struct capture_builder builder = {.flow_table = result->flow_table};
    builder_add_call(builder_join_connection(&builder, NULL, servers[0]), "_\r\n", "GET a");
    builder_add_call(builder_join_connection(&builder, NULL, servers[1]), "_\r\n", "GET b");
    decode_result_finish(result);
    ck_assert_str_eq(format_exchanges(result), "GET b -> null");
    builder_free(&builder);
    decode_result_destroy(result);
}
