/* What a finding or a row states: whose traffic it is, and only the times that were measured. */
#include "analyze/analysis.h"
#include "support/temp_directory.h"
#include "support/test.h"

static const char *repeat_text(const char *format, int count)
{
    struct text text = {0};
    for (int i = 0; i < count; i++)
        for (const char *character = format; *character; character++)
            if (*character == '#')
                text_printf(&text, "%05d", i);
            else
                text_add_char(&text, *character);
    const char *result = test_printf("%s", text_get_string(&text));
    text_free(&text);
    return result;
}

/* Returns `count` lines for builder_send_commands(), with # replaced by a number. */
static const char *repeat_command(const char *command, int count)
{
    return repeat_text(test_printf("\n%s", command), count) + 1;
}

static void read_users(struct test_connection *connection, int count)
{
    for (int i = 0; i < count; i++)
        builder_add_call(connection, VALUE_REPLY, "GET user:%d", i);
}

TEST(finding_takes_the_library_of_its_own_connections)
{
    struct capture_builder builder = {.rtt = MILLISECOND};
    struct test_connection *python = builder_open_connection(&builder, NULL, NULL);
    struct test_connection *node = builder_open_connection(&builder, NULL, NULL);
    struct test_connection *unnamed = builder_open_connection(&builder, NULL, NULL);
    builder_add_call(python, OK_REPLY OK_REPLY,
                     "CLIENT SETINFO LIB-NAME redis-py\nCLIENT SETNAME worker");
    builder_add_call(node, OK_REPLY, "CLIENT SETINFO LIB-NAME ioredis");
    builder_add_call(node, "*0\r\n", "KEYS user:*");
    builder_add_call(unnamed, "-CROSSSLOT no\r\n", "MGET a b");
    struct analysis analysis = analyze_capture(&builder);
    ck_assert_str_eq(expect_finding(&analysis, "full-scan", "KEYS")->reported_library, "ioredis");
    ck_assert_ptr_null(expect_finding(&analysis, "cross-slot", "MGET a")->reported_library);
    ck_assert_str_eq(analysis.snapshot->clients[0].library, "redis-py, ioredis");
    ck_assert_str_eq(analysis.snapshot->clients[0].name, "");
    analysis_free(&analysis);
}

static struct process_info get_process_by_port(const struct endpoint *client)
{
    return client->port == 3 ? (struct process_info){3, "cron", ""}
                             : (struct process_info){client->port, "gunicorn", ""};
}

TEST(services_on_one_host_are_separate_clients_and_their_workers_are_not)
{
    struct capture_builder builder = {.rtt = MILLISECOND};
    for (int port = 1; port <= 3; port++) {
        struct test_connection *app =
            builder_open_connection(&builder, test_printf("192.0.2.10:%d", port), NULL);
        for (int i = 0; i < 2 * port; i++)
            builder_add_call(app, "*0\r\n", "KEYS user:*");
    }
    struct analysis analysis = {.get_process = get_process_by_port};
    analysis_run(&analysis, &builder);
    const struct snapshot *snapshot = analysis.snapshot;
    ck_assert_uint_eq(snapshot->client_count, 2);
    ck_assert_str_eq(snapshot->clients[0].process.name, "gunicorn");
    ck_assert_uint_eq(snapshot->clients[0].connections, 2);
    const struct finding *finding = expect_only_finding(&analysis, "full-scan", "KEYS");
    ck_assert_uint_eq(finding->client_count, 1);
    ck_assert_uint_eq(finding->host_count, 1);
    ck_assert_uint_eq(finding->process_count, 3);
    ck_assert_str_eq(finding->processes[0].name, "cron");
    ck_assert_uint_eq(finding->processes[1].pid, 2);
    analysis_free(&analysis);
}

TEST(full_scan_shows_its_pattern_and_an_empty_result)
{
    struct capture_builder builder = {.rtt = MILLISECOND};
    struct test_connection *app = builder_open_connection(&builder, NULL, NULL);
    for (int i = 0; i < 2; i++)
        builder_add_call(app, "*0\r\n", "KEYS mail:ann@example.com:*");
    struct analysis analysis = analyze_capture(&builder);
    const struct finding *finding = expect_only_finding(&analysis, "full-scan", "KEYS");
    expect_evidence(finding, "the pattern mail:");
    expect_evidence(finding, "matched no key");
    assert_not_contains(finding->evidence[1], "ann@example");
    analysis_free(&analysis);
}

TEST(median_batch_size_of_one_call_is_exact)
{
    struct capture_builder builder = {.rtt = MILLISECOND};
    struct test_connection *app = builder_open_connection(&builder, NULL, NULL);
    builder_add_call(app, ONE_REPLY, "DEL%s", repeat_text(" item:#", 5500));
    struct analysis analysis = analyze_capture(&builder);
    ck_assert_uint_eq(analysis.snapshot->commands[0].traffic.batch_p50, 5500);
    analysis_free(&analysis);
}

TEST(joined_connection_has_no_opening_time_and_an_assumed_pairing)
{
    struct capture_builder builder = {.rtt = MILLISECOND};
    read_users(builder_join_connection(&builder, NULL, NULL), 100);
    struct analysis analysis = {.interactive = true};
    analysis_run(&analysis, &builder);
    ck_assert_int_eq(analysis.snapshot->connections[0].opened_at, NO_TIME);
    ck_assert(analysis.snapshot->starts_mid_connection && analysis.snapshot->ends_mid_connection);
    ck_assert_int_eq(expect_only_finding(&analysis, "round-trip-loop", "GET user:*")->confidence,
                     CONFIDENCE_MEDIUM);
    analysis_free(&analysis);
}

TEST(short_subscriptions_are_not_churn)
{
    struct capture_builder builder = {.rtt = MILLISECOND};
    for (int i = 0; i < 50; i++) {
        struct test_connection *subscriber = builder_open_connection(&builder, NULL, NULL);
        builder_add_call(subscriber, "*3\r\n$9\r\nsubscribe\r\n$4\r\nnews\r\n:1\r\n",
                         "SUBSCRIBE news");
        if (i % 2)
            builder_add_call(subscriber, "*3\r\n$11\r\nunsubscribe\r\n$4\r\nnews\r\n:0\r\n",
                             "UNSUBSCRIBE news");
        builder_close_connection(subscriber, PEER_CLIENT);
    }
    struct analysis analysis = analyze_capture(&builder);
    expect_no_warning(&analysis);
    analysis_free(&analysis);
}

TEST_EACH(coarse_clock_keeps_the_counts_and_states_no_short_time, 2)
{
    const bool has_assumed_rtt = _i;
    struct capture_builder builder = {.rtt = MILLISECOND};
    struct test_connection *app = builder_open_connection(&builder, NULL, NULL);
    read_users(app, 101);
    builder_advance_time(&builder, SECOND);
    builder_send_commands(app, "KEYS *");
    builder_advance_time(&builder, 500 * MILLISECOND);
    builder_send_reply(app, "*0\r\n");
    struct analysis analysis = {.clock_resolution = 15 * MILLISECOND,
                                .options =
                                    has_assumed_rtt ? (const char *[]){"rtt", "2ms", NULL} : NULL};
    analysis_run(&analysis, &builder);
    const struct finding *loop = expect_finding(&analysis, "round-trip-loop", "GET user:*");
    ck_assert_double_eq(loop->round_trips_per_occurrence, 100);
    ck_assert_int_eq(loop->saving, has_assumed_rtt ? 200 * MILLISECOND : NO_TIME);
    ck_assert_int_eq(loop->rtt, NO_TIME);
    ck_assert_uint_eq(analysis.snapshot->commands[0].traffic.timed, 0);
    ck_assert_uint_eq(analysis.snapshot->slowest_count, 1);
    ck_assert_int_eq(expect_finding(&analysis, "full-scan", "KEYS")->severity, SEVERITY_CRITICAL);
    analysis_free(&analysis);
}

TEST(commands_that_a_proxy_forwards_count_once)
{
    struct capture_builder builder = {.rtt = 20 * MICROSECOND};
    struct test_connection *app = builder_open_connection(&builder, NULL, "192.0.2.1:22121");
    struct test_connection *upstreams[] = {
        builder_open_connection(&builder, "127.0.0.1:40001", "127.0.0.1:7001"),
        builder_open_connection(&builder, "127.0.0.1:40002", "127.0.0.1:7002")};
    for (int i = 0; i < 200; i++) {
        builder_send_commands(app, "GET user:%d", i);
        builder_advance_time(&builder, 30 * MICROSECOND);
        builder_add_call(upstreams[i % 2], VALUE_REPLY, "GET user:%d", i);
        builder_send_reply(app, VALUE_REPLY);
        builder_advance_time(&builder, 50 * MICROSECOND);
    }
    struct analysis analysis = analyze_capture(&builder);
    const struct finding *loop = expect_only_finding(&analysis, "round-trip-loop", "GET user:*");
    expect_near((double)loop->commands, 200, 0.04);
    expect_near((double)analysis.snapshot->total.calls, 200, 0.04);
    ck_assert_str_eq(loop->fix.use, "MGET");
    ck_assert_uint_eq(loop->client_count, 1);
    ck_assert_str_eq(loop->clients[0], "192.0.2.10");
    analysis_free(&analysis);
}

TEST(one_command_sent_to_two_servers_at_once_counts_twice)
{
    struct capture_builder builder = {.rtt = 20 * MICROSECOND};
    struct test_connection *servers[] = {
        builder_open_connection(&builder, "127.0.0.1:40001", "127.0.0.1:7001"),
        builder_open_connection(&builder, "127.0.0.1:40002", "127.0.0.1:7002")};
    for (int i = 0; i < 200; i++) {
        for (int server = 0; server < 2; server++) {
            builder_send_commands(servers[server], "SET lock:%d token NX", i);
            builder_advance_time(&builder, 20 * MICROSECOND);
        }
        builder_send_reply(servers[i % 2], OK_REPLY);
        builder_advance_time(&builder, 20 * MICROSECOND);
        builder_send_reply(servers[1 - i % 2], OK_REPLY);
        builder_advance_time(&builder, 20 * MILLISECOND);
    }
    struct analysis analysis = analyze_capture(&builder);
    ck_assert_uint_eq(analysis.snapshot->total.calls, 400);
    analysis_free(&analysis);
}

/* Each GET takes 28 bytes, so 215 make the part that redis-py writes. */
static const struct {
    int part_commands, parts_per_chunk; /* a pause to read replies follows each chunk */
    int overlap_period;                 /* every such part is followed before its replies; or 0 */
    bool is_one_pipeline;
} writers[] = {
    {215, 100, 0, true},
    {215, 4, 0, false},
    {160, 100, 4, true},
    {160, 100, 0, false},
};

TEST_EACH(pipeline_that_is_written_in_parts_is_one, COUNT_OF(writers))
{
    const char *commands = repeat_command("GET row:#", writers[_i].part_commands);
    const char *replies = repeat_text(NULL_REPLY, writers[_i].part_commands);
    struct capture_builder builder = {.rtt = 20 * MICROSECOND, .segment_size = 32768};
    struct test_connection *app = builder_open_connection(&builder, NULL, NULL);
    for (int part = 1; part <= 100; part++) {
        builder_send_commands(app, "%s", commands);
        builder_advance_time(&builder, 100 * MICROSECOND);
        const int period = writers[_i].overlap_period;
        if (period && part % period == 1)
            continue;
        builder_send_reply(app, "%s%s", replies, period && part % period == 2 ? replies : "");
        builder_advance_time(&builder, part % writers[_i].parts_per_chunk ? 30 * MICROSECOND
                                                                          : 5 * MILLISECOND);
    }
    struct analysis analysis = analyze_capture(&builder);
    if (writers[_i].is_one_pipeline)
        ck_assert_int_eq(
            (int)expect_only_finding(&analysis, "oversized-pipeline", "GET row:*")->largest,
            100 * writers[_i].part_commands);
    else
        expect_no_finding(&analysis, "oversized-pipeline");
    analysis_free(&analysis);
}

TEST_EACH(reset_names_a_pipeline_of_over_1000_commands, 2)
{
    struct capture_builder builder = {.rtt = MILLISECOND};
    struct test_connection *app = builder_open_connection(&builder, NULL, NULL);
    builder_send_commands(app, "%s", repeat_command("GET row:#", 1000 + _i));
    builder_advance_time(&builder, 10 * MILLISECOND);
    builder_send_flag(app, PEER_SERVER, TCP_ACK);
    builder_send_flag(app, PEER_SERVER, TCP_RST);
    struct analysis analysis = analyze_capture(&builder);
    ck_assert_str_eq(expect_only_finding(&analysis, "abandoned-command", "GET row:*")->fix.use,
                     _i ? "batch" : "timeout");
    analysis_free(&analysis);
}

TEST(long_transaction_among_short_ones_is_a_stall)
{
    struct capture_builder builder = {.rtt = MILLISECOND};
    struct test_connection *app = builder_open_connection(&builder, NULL, NULL);
    struct test_connection *other = builder_open_connection(&builder, "192.0.2.20:40000", NULL);
    for (int i = 0; i < 50; i++) {
        builder_add_call(app, OK_REPLY "+QUEUED\r\n*1\r\n" ONE_REPLY, "MULTI\nINCR visits\nEXEC");
        builder_advance_time(&builder, 300 * MILLISECOND);
    }
    builder_send_commands(app, "MULTI\n%s\nEXEC", repeat_command("APPEND log:# x", 5));
    builder_advance_time(&builder, 10 * MILLISECOND);
    builder_send_commands(other, "GET item:1");
    builder_advance_time(&builder, 110 * MILLISECOND);
    builder_send_reply(app, OK_REPLY "%s*5\r\n%s", repeat_text("+QUEUED\r\n", 5),
                       repeat_text(ONE_REPLY, 5));
    builder_send_reply(other, VALUE_REPLY);
    struct analysis analysis = analyze_capture(&builder);
    const struct finding *stall =
        expect_only_finding(&analysis, "stall", "MULTI; APPEND log:*; EXEC");
    expect_near((double)stall->saving, 109 * MILLISECOND, 0.01);
    analysis_free(&analysis);
}

/* The rule adds its intervals late, when the share of the calls that stalled must still be low. */
TEST(a_cheap_command_that_is_first_in_a_few_pauses_is_no_stall)
{
    struct capture_builder builder = {.rtt = MILLISECOND};
    struct test_connection *app = builder_open_connection(&builder, NULL, NULL);
    struct test_connection *other = builder_open_connection(&builder, "192.0.2.20:40000", NULL);
    for (int id = 0; id < 600; id++) {
        builder_advance_time(&builder, 300 * MILLISECOND);
        if (id % 100 < 99) {
            builder_add_call(app, ONE_REPLY, "SCARD fans:%d", id);
            continue;
        }
        builder_send_commands(app, "SCARD fans:%d", id);
        builder_advance_time(&builder, 10 * MILLISECOND);
        builder_send_commands(other, "GET item:%d", id);
        builder_advance_time(&builder, 110 * MILLISECOND);
        builder_send_reply(app, ONE_REPLY);
        builder_send_reply(other, VALUE_REPLY);
    }
    struct analysis analysis = analyze_capture(&builder);
    expect_no_warning(&analysis);
    analysis_free(&analysis);
}
