/* The largest inputs that doc/decoding.md promises to read, and some beyond its limits. */
#include <stdlib.h>
#include <sys/resource.h>

#include "decode/decode_result.h"

enum { MEMORY_LIMIT_KIB = 256 * 1024, BLOCK_BYTES = 60000 };

struct load_test {
    struct decode_result *result;
    struct capture_builder builder;
};

static struct load_test start_load(void)
{
    struct decode_result *result = decode_result_create(NULL);
    result->counts_only = true;
    return (struct load_test){result,
                              {.flow_table = result->flow_table, .segment_size = BLOCK_BYTES}};
}

static void send_repeated(struct test_connection *connection, enum peer_role role, const char *unit,
                          size_t count)
{
    const size_t size = strlen(unit);
    const size_t per_block = MIN(BLOCK_BYTES / size, count);
    struct text block = {0};
    for (size_t i = 0; i < per_block; i++)
        text_add_string(&block, unit);
    for (size_t done = 0; done < count; done += per_block)
        builder_send_bytes(
            connection, role,
            (struct bytes){(uint8_t *)block.data, MIN(per_block, count - done) * size});
    text_free(&block);
}

/* Check runs each test in its own process. Memory is not checked under a sanitizer. */
static void finish_load(struct load_test *load)
{
#if !defined(__SANITIZE_ADDRESS__) && !defined(__clang__)
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    ck_assert_int_lt(usage.ru_maxrss, MEMORY_LIMIT_KIB);
#endif
    builder_free(&load->builder);
    decode_result_destroy(load->result);
}

TEST(a_value_of_512_mib_is_sent_and_received)
{
    struct load_test load = start_load();
    struct test_connection *connection = builder_open_connection(&load.builder, NULL, NULL);
    builder_send_bytes(connection, PEER_CLIENT,
                       bytes_from_string("*3\r\n$6\r\nGETSET\r\n$1\r\nk\r\n"));
    for (enum peer_role role = PEER_CLIENT; role <= PEER_SERVER; role++) {
        builder_send_bytes(connection, role, bytes_from_string("$536870912\r\n"));
        send_repeated(connection, role, "01234567", 64 << 20);
        builder_send_bytes(connection, role, bytes_from_string("\r\n"));
    }
    decode_result_finish(load.result);
    ck_assert_uint_eq(load.result->last.request_bytes, 536870949);
    ck_assert_uint_eq(load.result->last.reply_bytes, 536870926);
    finish_load(&load);
}

TEST(an_mget_has_five_million_keys)
{
    struct load_test load = start_load();
    struct test_connection *connection = builder_open_connection(&load.builder, NULL, NULL);
    builder_send_bytes(connection, PEER_CLIENT, bytes_from_string("*5000001\r\n$4\r\nMGET\r\n"));
    send_repeated(connection, PEER_CLIENT, "$6\r\nuser:1\r\n", 5000000);
    builder_send_reply(connection, "*5000000\r\n");
    send_repeated(connection, PEER_SERVER, "$-1\r\n", 5000000);
    decode_result_finish(load.result);
    ck_assert_uint_eq(load.result->last.key_count, 5000000);
    ck_assert_uint_eq(load.result->last.reply_nulls, 5000000);
    finish_load(&load);
}

#define SET_REQUEST "*3\r\n$3\r\nSET\r\n$14\r\nuser:1234:name\r\n$10\r\n0123456789\r\n"

TEST(a_million_commands_wait_for_their_replies)
{
    struct load_test load = start_load();
    struct test_connection *connection = builder_open_connection(&load.builder, NULL, NULL);
    send_repeated(connection, PEER_CLIENT, SET_REQUEST, 1000000);
    send_repeated(connection, PEER_SERVER, "+OK\r\n", 1000000);
    decode_result_finish(load.result);
    ck_assert_uint_eq(load.result->paired_count, 1000000);
    finish_load(&load);
}

TEST(evicted_commands_are_counted_and_later_ones_still_pair)
{
    struct load_test load = start_load();
    struct test_connection *connection = builder_open_connection(&load.builder, NULL, NULL);
    send_repeated(connection, PEER_CLIENT, SET_REQUEST, 3000000);
    builder_send_commands(connection, "INCR n");
    send_repeated(connection, PEER_SERVER, "+OK\r\n", 3000000);
    builder_send_reply(connection, ":1\r\n");
    decode_result_finish(load.result);
    ck_assert_uint_eq(load.result->count, 3000001);
    ck_assert(load.result->status.state_discarded);
    ck_assert_int_eq(load.result->last.reply_type, REPLY_INTEGER);
    ck_assert_uint_eq(load.result->paired_count +
                          find_diagnostic(load.result, "too-many-unanswered")->count,
                      3000001);
    finish_load(&load);
}

TEST(a_hundred_thousand_connections_are_open_at_once)
{
    enum { CONNECTIONS = 100000 };
    struct load_test load = start_load();
    struct test_connection **connections = calloc(CONNECTIONS, sizeof(struct test_connection *));
    for (size_t i = 0; i < CONNECTIONS; i++)
        connections[i] = builder_open_connection(&load.builder, NULL, NULL);
    for (size_t i = 0; i < CONNECTIONS; i++)
        builder_send_commands(connections[i], "BLPOP jobs 0");
    for (size_t i = 0; i < CONNECTIONS; i++)
        builder_send_reply(connections[i], "*-1\r\n");
    decode_result_finish(load.result);
    ck_assert_uint_eq(load.result->paired_count, CONNECTIONS);
    ck_assert_uint_eq(load.result->opened_count, CONNECTIONS);
    free(connections);
    finish_load(&load);
}

TEST_EACH(three_hundred_thousand_connections_close_or_are_evicted, 2)
{
    enum { CONNECTIONS = 300000 };
    struct load_test load = start_load();
    for (size_t i = 0; i < CONNECTIONS; i++) {
        struct test_connection *connection = builder_open_connection(&load.builder, NULL, NULL);
        builder_add_call(connection, "_\r\n", "GET k");
        if (_i)
            builder_close_connection(connection, PEER_CLIENT);
        arena_free(&load.builder.arena);
    }
    decode_result_finish(load.result);
    ck_assert_uint_eq(load.result->paired_count, CONNECTIONS);
    ck_assert_int_eq(find_diagnostic(load.result, "too-many-connections")->count > 0, !_i);
    ck_assert_int_eq(load.result->status.state_discarded, !_i);
    ck_assert(!_i || load.result->last.connection == 0);
    finish_load(&load);
}

TEST(nesting_has_no_limit)
{
    struct load_test load = start_load();
    struct test_connection *connection = builder_open_connection(&load.builder, NULL, NULL);
    builder_send_commands(connection, "EVALSHA abc 0");
    send_repeated(connection, PEER_SERVER, "*1\r\n", 2000000);
    builder_send_reply(connection, ":1\r\n");
    decode_result_finish(load.result);
    ck_assert_uint_eq(load.result->last.reply_bytes, 8000004);
    finish_load(&load);
}

static const struct {
    enum peer_role role;
    const char *unit;
    size_t count;
} invalid_inputs[] = {
    {PEER_CLIENT, "*99999999999999999999999\r\n", 1},
    {PEER_CLIENT, "*2147483647\r\n$3\r\nDEL\r\n$-5\r\n", 1},
    {PEER_CLIENT, "*2\r\n$3\r\nGET\r\n$9223372036854775807\r\n", 1},
    {PEER_CLIENT, "endless line ", 3000000},
    {PEER_CLIENT, "*1\r\n", 3000000},
    {PEER_SERVER, "$9223372036854775807\r\n", 1},
    {PEER_SERVER, "%1099511627776\r\n", 1000000},
    {PEER_SERVER, "*-7\r\n", 1},
};

TEST_EACH(invalid_input_is_skipped_and_counted, COUNT_OF(invalid_inputs))
{
    struct load_test load = start_load();
    struct test_connection *connection = builder_open_connection(&load.builder, NULL, NULL);
    builder_send_commands(connection, "PING");
    send_repeated(connection, invalid_inputs[_i].role, invalid_inputs[_i].unit,
                  invalid_inputs[_i].count);
    builder_send_reply(connection, "+PONG\r\n");
    builder_advance_time(&load.builder, SECOND);
    builder_add_call(connection, ":1\r\n", "INCR n");
    builder_close_connection(connection, PEER_CLIENT);
    decode_result_finish(load.result);
    ck_assert_int_eq(load.result->last.command->id, COMMAND_INCR);
    ck_assert_int_eq(load.result->last.reply_type, REPLY_INTEGER);
    ck_assert_uint_gt(find_diagnostic(load.result, "skipped-bytes")->count, 0);
    finish_load(&load);
}

TEST_EACH(only_accepted_names_can_exhaust_the_command_ids, 2)
{
    const bool is_accepted = _i;
    struct load_test load = start_load();
    struct test_connection *connection = builder_open_connection(&load.builder, NULL, NULL);
    for (int i = 0; i < 2 * MAX_COMMAND_IDS; i++)
        builder_add_call(connection, is_accepted ? ":1\r\n" : "-ERR unknown command\r\n",
                         "VERB%c%c%c x", 'A' + i % 26, 'A' + i / 26 % 26, 'A' + i / 26 / 26);
    builder_add_call(connection, ":1\r\n", "MY.GET user:1");
    decode_result_finish(load.result);
    ck_assert_str_eq(load.result->last.command->name, is_accepted ? "(unlisted)" : "MY.GET");
    ck_assert(bytes_equal(exchange_get_key(&load.result->last), bytes_from_string("user:1")));
    ck_assert_int_eq(find_diagnostic(load.result, "too-many-names")->count > MAX_COMMAND_IDS,
                     is_accepted);
    finish_load(&load);
}
