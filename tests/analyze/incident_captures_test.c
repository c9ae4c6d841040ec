/* The incident rules on captures that need single connections or packets. */
#include "analyze/analysis.h"
#include "support/temp_directory.h"
#include "support/test.h"

static const struct {
    int connection_count;
    nanos open_interval;
    nanos later_traffic; /* on the first connection, after the last one opened */
    int close_delay;     /* in connections opened; 0 to leave them open */
    bool is_leak;
} connection_patterns[] = {
    {200, 40 * MILLISECOND, 0, 0, true},
    {110, 40 * MILLISECOND, 0, 0, false},             /* under 100 have been idle for 1 s */
    {200, MILLISECOND, 1100 * MILLISECOND, 0, false}, /* a burst */
    {200, 15 * MILLISECOND, 10 * SECOND, 0, false},   /* a warm-up */
    {1000, 15 * MILLISECOND, 0, 150, false},          /* closed late */
};

TEST_EACH(only_steadily_growing_idle_connections_are_a_leak, COUNT_OF(connection_patterns))
{
    const int count = connection_patterns[_i].connection_count;
    const int close_delay = connection_patterns[_i].close_delay;
    struct capture_builder builder = {.rtt = 100 * MICROSECOND};
    struct test_connection *connections[1000] = {0};
    for (int i = 0; i < count; i++) {
        connections[i] = builder_open_connection(&builder, NULL, NULL);
        builder_add_call(connections[i], VALUE_REPLY, "GET session:%d", i);
        if (close_delay && i >= close_delay)
            builder_close_connection(connections[i - close_delay], PEER_CLIENT);
        builder_advance_time(&builder, connection_patterns[_i].open_interval);
    }
    for (nanos time = 0; time < connection_patterns[_i].later_traffic; time += 300 * MILLISECOND) {
        builder_advance_time(&builder, 300 * MILLISECOND);
        builder_add_call(connections[0], VALUE_REPLY, "GET session:1");
    }
    struct analysis analysis = analyze_capture(&builder);
    if (connection_patterns[_i].is_leak)
        expect_near(
            (double)expect_only_finding(&analysis, "connection-leak", "GET session:*")->occurrences,
            175, 0.02);
    else
        expect_no_finding(&analysis, "connection-leak");
    analysis_free(&analysis);
}

TEST(connections_that_only_ping_can_leak)
{
    struct capture_builder builder = {.rtt = 100 * MICROSECOND};
    for (int i = 0; i < 200; i++) {
        builder_add_call(builder_open_connection(&builder, NULL, NULL), "+PONG\r\n", "PING");
        builder_advance_time(&builder, 40 * MILLISECOND);
    }
    struct analysis analysis = analyze_capture(&builder);
    expect_only_finding(&analysis, "connection-leak", "");
    analysis_free(&analysis);
}

TEST_EACH(connections_of_a_short_process_are_churn_unless_they_are_reused, 2)
{
    enum { CONNECTION_COUNT = 30 };
    const bool is_reused = _i;
    struct capture_builder builder = {.rtt = 100 * MICROSECOND};
    struct test_connection *pool[CONNECTION_COUNT];
    for (int i = 0; i < CONNECTION_COUNT; i++)
        pool[i] = builder_open_connection(&builder, NULL, NULL);
    for (int round = 0; round < (is_reused ? 3 : 1); round++) {
        for (int i = 0; i < CONNECTION_COUNT; i++)
            builder_add_call(pool[i], VALUE_REPLY, "GET session:%d", i);
        builder_advance_time(&builder, 600 * MILLISECOND);
    }
    for (int i = 0; i < CONNECTION_COUNT; i++)
        builder_close_connection(pool[i], PEER_CLIENT);
    struct analysis analysis = analyze_capture(&builder);
    if (is_reused)
        expect_no_finding(&analysis, "connection-churn");
    else
        expect_finding(&analysis, "connection-churn", "GET session:*");
    analysis_free(&analysis);
}

TEST_EACH(watch_is_contended_when_most_transactions_abort, 2)
{
    const bool is_contended = _i;
    struct capture_builder builder = {.rtt = MILLISECOND};
    struct test_connection *app = builder_open_connection(&builder, NULL, NULL);
    for (int i = 0; i < 120; i++) {
        const bool aborts = is_contended ? i % 3 != 2 : i % 3 == 2;
        builder_add_call(app, OK_REPLY, "WATCH stock");
        builder_add_call(app, VALUE_REPLY, "GET stock");
        builder_add_call(
            app, aborts ? OK_REPLY "+QUEUED\r\n*-1\r\n" : OK_REPLY "+QUEUED\r\n*1\r\n" OK_REPLY,
            "MULTI\nSET stock 1\nEXEC");
    }
    struct analysis analysis = analyze_capture(&builder);
    if (is_contended) {
        const struct finding *finding =
            expect_only_finding(&analysis, "lock-contention", "WATCH stock; GET stock");
        expect_evidence(finding, "80 of 120 transactions aborted");
        expect_near(finding->round_trips_per_occurrence, 8, 0.01);
    } else {
        expect_no_warning(&analysis);
    }
    analysis_free(&analysis);
}

static const struct {
    const char *before, *after; /* commands around the flush, or NULL */
    bool from_run, is_reported;
} flushes[] = {
    {"GET user:1", NULL, false, true},
    {NULL, "GET user:1", false, true},
    {"CLIENT SETINFO LIB-NAME redis-py", NULL, false, true},
    {"GET user:1", NULL, true, true},
    {"PING", "DBSIZE", false, false},
};

TEST_EACH(flush_is_unsafe_only_from_an_application, COUNT_OF(flushes))
{
    struct capture_builder builder = {.rtt = MILLISECOND};
    struct test_connection *app = builder_open_connection(&builder, NULL, NULL);
    const char *const commands[] = {flushes[_i].before, "FLUSHDB", flushes[_i].after};
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (commands[i])
            builder_add_call(app, OK_REPLY, "%s", commands[i]);
    struct analysis analysis = {.from_run = flushes[_i].from_run};
    analysis_run(&analysis, &builder);
    if (flushes[_i].is_reported) {
        const struct finding *finding = expect_only_finding(&analysis, "unsafe-command", "FLUSHDB");
        ck_assert_int_eq(finding->severity,
                         flushes[_i].from_run ? SEVERITY_INFO : SEVERITY_WARNING);
        ck_assert_uint_eq(finding->commands, 1);
    } else {
        expect_no_finding(&analysis, "unsafe-command");
    }
    analysis_free(&analysis);
}

TEST_EACH(requests_that_wait_for_delayed_acks_are_reported_from_five, 2)
{
    const int count = 4 + _i;
    struct capture_builder builder = {.rtt = MILLISECOND};
    struct test_connection *app = builder_open_connection(&builder, NULL, NULL);
    builder_add_call(app, VALUE_REPLY, "GET config");
    for (int i = 0; i < count; i++) {
        builder_send_bytes(
            app, PEER_CLIENT,
            bytes_from_string(test_printf("*3\r\n$3\r\nSET\r\n$7\r\ndraft:%d\r\n", i)));
        builder_advance_time(&builder, 41 * MILLISECOND);
        builder_send_flag(app, PEER_SERVER, TCP_ACK);
        builder_advance_time(&builder, 20 * MICROSECOND);
        builder_send_bytes(app, PEER_CLIENT, bytes_from_string(VALUE_REPLY));
        builder_advance_time(&builder, MILLISECOND);
        builder_send_reply(app, OK_REPLY);
        builder_advance_time(&builder, SECOND);
    }
    struct analysis analysis = analyze_capture(&builder);
    if (count == 5)
        expect_near((double)expect_only_finding(&analysis, "nagle-delay", "SET draft:*")->saving,
                    200 * MILLISECOND, 0.05);
    else
        expect_no_warning(&analysis);
    analysis_free(&analysis);
}

TEST(script_that_is_sent_once_per_connection_is_cached)
{
    struct capture_builder builder = {.rtt = MILLISECOND};
    struct test_connection *app = NULL;
    for (int i = 0; i < 30; i++) {
        app = builder_open_connection(&builder, NULL, NULL);
        builder_add_call(app, ONE_REPLY, "EVAL %0256d 1 quota:%d", 0, i);
    }
    builder_add_call(app, ONE_REPLY, "EVALSHA " LONG_SCRIPT_HASH " 1 quota:1");
    struct analysis analysis = analyze_capture(&builder);
    expect_no_finding(&analysis, "script-not-cached");
    analysis_free(&analysis);
}

static const struct {
    const char *reply;
    bool arguments_change, is_polling;
} script_calls[] = {
    {NULL_REPLY, false, true},
    {"*3\r\n:0\r\n:0\r\n$-1\r\n", true, true},
    {ONE_REPLY, true, false}, /* a producer */
};

TEST_EACH(script_without_a_new_result_is_polling, COUNT_OF(script_calls))
{
    struct capture_builder builder = {.rtt = MILLISECOND};
    struct test_connection *app = builder_open_connection(&builder, NULL, NULL);
    for (int i = 0; i < 200; i++)
        builder_add_call(app, script_calls[_i].reply, "EVALSHA " SCRIPT_HASH " 1 tasks %d",
                         script_calls[_i].arguments_change ? i : 0);
    struct analysis analysis = analyze_capture(&builder);
    if (script_calls[_i].is_polling)
        ck_assert_str_eq(
            expect_only_finding(&analysis, "busy-polling", "EVALSHA 01234567 tasks")->fix.use,
            "backoff");
    else
        expect_no_finding(&analysis, "busy-polling");
    analysis_free(&analysis);
}

TEST(script_that_is_sent_in_full_can_poll)
{
    struct capture_builder builder = {.rtt = MILLISECOND};
    struct test_connection *app = builder_open_connection(&builder, NULL, NULL);
    for (int i = 0; i < 200; i++)
        builder_add_call(app, NULL_REPLY, "EVAL %0256d 1 tasks", 0);
    struct analysis analysis = analyze_capture(&builder);
    expect_finding(&analysis, "busy-polling", "EVAL 80a963e5 tasks");
    analysis_free(&analysis);
}

TEST_EACH(script_on_a_shared_connection_polls_unless_each_call_has_a_request, 2)
{
    const bool is_per_request = _i;
    struct capture_builder builder = {.rtt = 100 * MICROSECOND};
    struct test_connection *app = builder_open_connection(&builder, NULL, NULL);
    for (int i = 0; i < 300; i++) {
        builder_add_call(app, "*0\r\n", "EVALSHA " SCRIPT_HASH " 1 delayed %d", i);
        builder_advance_time(&builder, 5 * MILLISECOND);
        if (is_per_request || i % 2)
            builder_add_call(app, VALUE_REPLY, "GET session:%d", i * 7919 % 1000);
        builder_advance_time(&builder, 5 * MILLISECOND);
    }
    struct analysis analysis = analyze_capture(&builder);
    if (is_per_request)
        expect_no_finding(&analysis, "busy-polling");
    else
        expect_finding(&analysis, "busy-polling", "EVALSHA 01234567 delayed");
    analysis_free(&analysis);
}

TEST_EACH(server_query_is_redundant_per_request_but_not_on_a_timer, 2)
{
    const bool is_per_request = _i;
    struct capture_builder builder = {.rtt = MILLISECOND};
    struct test_connection *app = builder_open_connection(&builder, NULL, NULL);
    for (int i = 0; i < 50; i++) {
        builder_add_call(app, VALUE_REPLY, "INFO");
        builder_add_call(app, ONE_REPLY, "LLEN queue:%d", i);
        builder_advance_time(&builder, is_per_request ? 50 * MILLISECOND : SECOND);
    }
    struct analysis analysis = analyze_capture(&builder);
    if (is_per_request)
        ck_assert_str_eq(expect_only_finding(&analysis, "redundant-command", "INFO")->fix.use,
                         "reuse");
    else
        expect_no_warning(&analysis);
    analysis_free(&analysis);
}

TEST(hash_tag_of_a_job_queue_is_no_skew)
{
    struct capture_builder builder = {.rtt = MILLISECOND};
    struct test_connection *worker = builder_open_connection(&builder, NULL, NULL);
    for (int i = 0; i < 300; i++) {
        builder_add_call(worker, ONE_REPLY,
                         "EVALSHA " SCRIPT_HASH " 3 {mail}:wait {mail}:active {mail}:done %d", i);
        builder_add_call(worker, ONE_REPLY, "HSET {mail}:%d progress 100", i);
    }
    struct analysis analysis = {.features.cluster = true};
    analysis_run(&analysis, &builder);
    expect_no_finding(&analysis, "slot-skew");
    analysis_free(&analysis);
}
