/* A long history neither fills a table for good nor dilutes a problem that starts later. */
#include "analyze/analysis.h"
#include "analyze/findings/aggregate.h"
#include "analyze/state/peers.h"
#include "support/temp_directory.h"
#include "support/test.h"

enum { HISTORY_CALLS = 20000 };

/* Sends `command` on as many different keys, 20 ms apart. */
static void add_history(struct test_connection *app, const char *reply, const char *command,
                        const char *arguments)
{
    for (int i = 0; i < HISTORY_CALLS; i++) {
        builder_add_call(app, reply, "%s%d%s", command, i * 7919 % 100000, arguments);
        builder_advance_time(app->builder, (nanos)(10 + i * 31 % 21) * MILLISECOND);
    }
}

static bool has_diagnostic(const struct snapshot *snapshot, const char *code)
{
    for (size_t i = 0; i < snapshot->capture_status.diagnostic_count; i++)
        if (strcmp(snapshot->capture_status.diagnostics[i].code, code) == 0)
            return true;
    return false;
}

TEST(read_modify_write_is_found_after_many_plain_writes)
{
    struct capture_builder builder = {.rtt = MILLISECOND};
    struct test_connection *app = builder_open_connection(&builder, NULL, NULL);
    add_history(app, OK_REPLY, "SET views:", " 0");
    for (int i = 0; i < 12; i++) {
        builder_add_call(app, "$2\r\n41\r\n", "GET views:%d", i);
        builder_add_call(app, OK_REPLY, "SET views:%d 42", i);
        builder_advance_time(&builder, 200 * MILLISECOND);
    }
    struct analysis analysis = analyze_capture(&builder);
    expect_finding(&analysis, "read-modify-write", "GET views:*; SET views:*");
    analysis_free(&analysis);
}

TEST_EACH(redirects_are_found_after_a_history_unless_brief, 2)
{
    const bool is_lasting = _i;
    struct capture_builder builder = {.rtt = MILLISECOND};
    struct test_connection *app = builder_open_connection(&builder, NULL, NULL);
    add_history(app, VALUE_REPLY, "GET item:", "");
    for (int i = 0; i < (is_lasting ? 100 : 20); i++)
        builder_add_call(app, "-MOVED 1 192.0.2.2:6379\r\n", "GET item:%d", i);
    struct analysis analysis = analyze_capture(&builder);
    if (is_lasting)
        expect_finding(&analysis, "cluster-redirect", "GET item:*");
    else
        expect_no_finding(&analysis, "cluster-redirect");
    analysis_free(&analysis);
}

TEST(hot_key_and_hash_tag_are_found_after_a_history)
{
    struct capture_builder builder = {.rtt = MILLISECOND};
    struct test_connection *app = builder_open_connection(&builder, NULL, NULL);
    add_history(app, VALUE_REPLY, "GET item:", "");
    add_history(app, VALUE_REPLY, "GET item:", "");
    for (int i = 0; i < 6000; i++) {
        builder_add_call(app, VALUE_REPLY, "GET {shop}:sku:%d", i % 2 ? i : 7);
        builder_advance_time(&builder, (nanos)(10 + i * 31 % 21) * MILLISECOND);
    }
    struct analysis analysis = {.features.cluster = true};
    analysis_run(&analysis, &builder);
    expect_finding(&analysis, "hot-key", "GET {shop}:sku:7");
    expect_finding(&analysis, "slot-skew", "GET {shop}:sku:*");
    analysis_free(&analysis);
}

TEST(burst_of_churn_is_a_warning_after_rare_connections)
{
    struct capture_builder builder = {.rtt = MILLISECOND};
    for (int i = 0; i < 60; i++) {
        struct test_connection *script = builder_open_connection(&builder, NULL, NULL);
        builder_add_call(script, OK_REPLY, "SET item:%d x", i);
        builder_close_connection(script, PEER_CLIENT);
        builder_advance_time(&builder, i < 30 ? 60 * SECOND : 50 * MILLISECOND);
    }
    struct analysis analysis = analyze_capture(&builder);
    ck_assert_int_eq(expect_finding(&analysis, "connection-churn", "SET item:*")->severity,
                     SEVERITY_WARNING);
    analysis_free(&analysis);
}

TEST(new_host_replaces_old_ones_in_the_tables)
{
    enum { PIPELINE_SIZE = 20, HOST_COUNT = 2 * MAX_PATHS };
    struct text commands = {0};
    struct text replies = {0};
    for (int i = 0; i < PIPELINE_SIZE; i++) {
        text_printf(&commands, "%sINCR visits", i ? "\n" : "");
        text_add_string(&replies, ONE_REPLY);
    }
    struct capture_builder builder = {.rtt = MILLISECOND};
    for (int i = 0; i < HOST_COUNT; i++) {
        struct test_connection *host = builder_open_connection(
            &builder, test_printf("10.0.%d.%d:40000", i / 256, i % 256), NULL);
        builder_add_call(host, text_get_string(&replies), "%s", text_get_string(&commands));
        builder_close_connection(host, PEER_CLIENT);
    }
    builder_add_call(builder_open_connection(&builder, "10.1.0.1:40000", NULL), "*0\r\n", "KEYS *");
    struct analysis analysis = analyze_capture(&builder);
    const struct snapshot *snapshot = analysis.snapshot;
    ck_assert_str_eq(expect_finding(&analysis, "full-scan", "KEYS")->clients[0], "10.1.0.1");
    ck_assert_uint_le(snapshot->client_count, MAX_PATHS + 1);
    ck_assert_str_eq(snapshot->clients[0].address, "(other)");
    ck_assert_str_eq(snapshot->clients[snapshot->client_count - 1].address, "10.1.0.1");
    uint64_t calls = 0;
    uint64_t connections = 0;
    for (size_t i = 0; i < snapshot->client_count; i++) {
        calls += snapshot->clients[i].traffic.calls;
        connections += snapshot->clients[i].connections;
    }
    ck_assert_uint_eq(calls, HOST_COUNT * PIPELINE_SIZE + 1);
    ck_assert_uint_eq(connections, HOST_COUNT + 1);
    ck_assert(has_diagnostic(snapshot, "peer-limit") && !snapshot->capture_status.state_discarded);
    text_free(&commands);
    text_free(&replies);
    analysis_free(&analysis);
}

TEST(flood_of_one_rule_spares_other_findings_and_is_reported)
{
    struct capture_builder builder = {.rtt = MILLISECOND};
    struct test_connection *app = builder_open_connection(&builder, NULL, NULL);
    builder_add_call(app, "*0\r\n", "KEYS *");
    for (int i = 0; i < MAX_AGGREGATES + 100; i++)
        for (int repeat = 0; repeat < 3; repeat++)
            builder_add_call(app, "-CROSSSLOT no\r\n", "EVALSHA %08x%032d 0", i, 0);
    builder_add_call(app, "-OOM command not allowed\r\n", "SET item x");
    struct analysis analysis = {.options = (const char *[]){"ignore", "cross-slot", NULL}};
    analysis_run(&analysis, &builder);
    expect_finding(&analysis, "full-scan", "KEYS");
    expect_finding(&analysis, "server-error", "SET item");
    ck_assert(has_diagnostic(analysis.snapshot, "finding-limit"));
    ck_assert(analysis.snapshot->capture_status.state_discarded);
    analysis_free(&analysis);
}

TEST(transactions_with_their_commands_in_any_order_are_one_finding)
{
    static const char *const names[] = {"views", "likes", "saves",  "votes",
                                        "plays", "skips", "shares", "clicks"};
    struct random random = {0};
    struct capture_builder builder = {.rtt = MILLISECOND};
    struct test_connection *app = builder_open_connection(&builder, NULL, NULL);
    for (int i = 0; i < 100; i++) {
        struct text commands = {0};
        struct text replies = {0};
        for (int command = 0; command < 100; command++) {
            text_printf(&commands, "INCR %s:%d\n",
                        names[random_next_below(&random, COUNT_OF(names))], command);
            text_add_string(&replies, "+QUEUED\r\n");
        }
        builder_add_call(app, test_printf(OK_REPLY "%s*0\r\n", text_get_string(&replies)),
                         "MULTI\n%sEXEC", text_get_string(&commands));
        text_free(&commands);
        text_free(&replies);
    }
    struct analysis analysis = analyze_capture(&builder);
    ck_assert_uint_eq(analysis.snapshot->finding_count, 1);
    ck_assert_str_eq(analysis.snapshot->findings->rule->name, "needless-transaction");
    ck_assert_uint_eq(analysis.snapshot->findings->occurrences, 100);
    analysis_free(&analysis);
}
