/* Connections, bulk and stalls. */
#include "analyze/scenarios.h"
#include "base/text.h"

static void connect_per_request(struct test_connection *app, int n)
{
    struct test_connection *temporary = builder_open_connection(app->builder, NULL, NULL);
    call(temporary, OK_REPLY, "AUTH secret");
    sets(temporary, n);
    builder_close_connection(temporary, PEER_CLIENT);
}

static void send_health_check(struct test_connection *app, int n)
{
    (void)n;
    struct test_connection *temporary = builder_open_connection(app->builder, NULL, NULL);
    call(temporary, "+PONG\r\n", "PING");
    builder_close_connection(temporary, PEER_CLIENT);
}

static void close_before_reply(struct test_connection *app, const char *command)
{
    struct test_connection *temporary = builder_open_connection(app->builder, NULL, NULL);
    builder_send_commands(temporary, "%s", command);
    builder_advance_time(app->builder, MILLISECOND);
    builder_send_flag(temporary, PEER_SERVER, TCP_ACK);
    builder_advance_time(app->builder, 200 * MILLISECOND);
    builder_close_connection(temporary, PEER_CLIENT);
}

static void abandon_write(struct test_connection *app, int n)
{
    (void)n;
    close_before_reply(app, "INCR visits");
}

static void abandon_blocking_pop(struct test_connection *app, int n)
{
    (void)n;
    close_before_reply(app, "BLPOP jobs 0");
}

static void leave_reply_unread(struct test_connection *app, int n)
{
    builder_send_commands(app, "GET blob:%d", n);
    builder_send_reply(app, "$8\r\nhalf");
    app->windows[PEER_CLIENT] = 0;
    builder_send_flag(app, PEER_CLIENT, TCP_ACK);
    builder_advance_time(app->builder, SECOND);
    app->windows[PEER_CLIENT] = 1000;
    builder_send_flag(app, PEER_CLIENT, TCP_ACK);
    builder_send_reply(app, "rest\r\n");
}

/* Sends `start`, then `part` for each of `count` numbers, then `end`, and gets replies likewise. */
static void send_repeated_parts(struct test_connection *app, int count,
                                const char *const request[3], const char *const reply[3])
{
    struct text sent = {0};
    struct text received = {0};
    text_add_string(&sent, request[0]);
    text_add_string(&received, reply[0]);
    for (int i = 0; i < count; i++) {
        text_printf(&sent, "%s%d", request[1], i);
        text_add_string(&received, reply[1]);
    }
    text_add_string(&sent, request[2]);
    text_add_string(&received, reply[2]);
    call(app, text_get_string(&received), text_get_string(&sent));
    text_free(&sent);
    text_free(&received);
}

static void delete_many_keys(struct test_connection *app, int n)
{
    send_repeated_parts(app, 1000 + n, (const char *[]){"DEL", " item:", ""},
                        (const char *[]){ONE_REPLY, "", ""});
}

static void send_long_pipeline(struct test_connection *app, int n)
{
    send_repeated_parts(app, 9999 + n, (const char *[]){"INCR n:0", "\nINCR n:", ""},
                        (const char *[]){ONE_REPLY, ONE_REPLY, ""});
}

static void send_mass_insertion(struct test_connection *app, int n)
{
    send_long_pipeline(app, n + 1);
    call(app, "$20\r\n01234567890123456789\r\n", "ECHO 01234567890123456789");
}

static void send_long_transaction(struct test_connection *app, int n)
{
    send_repeated_parts(app, 300 + n, (const char *[]){"MULTI", "\nINCR n:", "\nEXEC"},
                        (const char *[]){OK_REPLY, "+QUEUED\r\n", "*0\r\n"});
}

static void read_large_hash(struct test_connection *app, int n)
{
    (void)n;
    send_repeated_parts(app, 100000, (const char *[]){"HGETALL wide\nECHO ", "", ""},
                        (const char *[]){"*100000\r\n", VALUE_REPLY, VALUE_REPLY});
}

/* The server sends no reply for 80 ms; `first` is the earliest unanswered command. */
static void block_server(struct test_connection *app, const char *first, const char *reply)
{
    struct test_connection *other = builder_open_connection(app->builder, "192.0.2.20:40000", NULL);
    builder_send_commands(app, "%s", first);
    builder_advance_time(app->builder, 20 * MILLISECOND);
    builder_send_commands(other, "GET item:1");
    builder_advance_time(app->builder, 60 * MILLISECOND);
    builder_send_reply(other, VALUE_REPLY);
    builder_send_reply(app, "%s", reply);
    builder_close_connection(other, PEER_CLIENT);
}

static void sort_large_list(struct test_connection *app, int n)
{
    (void)n;
    block_server(app, "SORT ids LIMIT 0 1", "*0\r\n");
}

static void overload_server(struct test_connection *app, int n)
{
    struct test_connection *other = builder_join_connection(app->builder, NULL, NULL);
    builder_send_commands(app, "LRANGE list:%d 0 99", n);
    builder_send_commands(other, "LRANGE list:%d 0 99", n + 1);
    builder_advance_time(app->builder, 30 * MILLISECOND);
    builder_send_reply(app, "*0\r\n");
    builder_send_reply(other, "*0\r\n");
}

static void read_through_one_pause(struct test_connection *app, int n)
{
    if (n == 50)
        block_server(app, "HGET settings theme", VALUE_REPLY);
    else
        reads_fields(app, n);
}

static void read_through_many_pauses(struct test_connection *app, int n)
{
    if (n % 5 == 0)
        block_server(app, "HGET settings theme", VALUE_REPLY);
    else if (n % 5 < 3)
        block_server(app, "GET theme", VALUE_REPLY);
    else
        reads_fields(app, n);
}

const struct scenario server_scenarios[SERVER_SCENARIOS] = {
    {connect_per_request, 50, 0, "connection-churn", "SET item:*", "pool"},
    {.request = send_health_check, 50, REQUEST_INTERVAL},
    {abandon_write, 30, 0, "abandoned-command", "INCR visits", "timeout"},
    {.request = abandon_blocking_pop, 3},
    {abandon_blocking_pop, 50, 0, "connection-churn", "BLPOP jobs", "timeout"},
    {leave_reply_unread, 1, 0, "slow-reader", "GET blob:*", "page"},
    {.request = delete_many_keys, 1},
    {delete_many_keys, 2, 0, "oversized-batch", "DEL item:*", "batch"},
    {.request = send_long_pipeline, 1},
    {.request = send_mass_insertion, 1},
    {send_long_pipeline, 2, 0, "oversized-pipeline", "INCR n:*", "batch"},
    {send_long_transaction, 3, 0, "needless-transaction", "MULTI; INCR n:*; EXEC", "pipeline"},
    {read_large_hash, 1, 0, "big-payload", "HGETALL wide", "HSCAN"},
    {sort_large_list, 2, REQUEST_INTERVAL, "stall", "SORT ids", "pool"},
    {.request = overload_server, 100, SECOND},
    {.request = read_through_one_pause, 100, REQUEST_INTERVAL},
    {.request = read_through_many_pauses, 18, REQUEST_INTERVAL},
};
