/* What --server adds to a report. */
#include <signal.h>

#include "analyze/findings/server_context.h"
#include "model/server_info.h"
#include "server/fixtures.h"

static const char *get_server_property(json_t *report, const char *name)
{
    const char *text =
        STRING_AT(json_find_item(json_get_path(report, "server_facts"), "name", name), "text");
    ck_assert_msg(text, "no fact named %s", name);
    return text;
}

static void check_advice_matches_version(const char *program, const char *product)
{
    struct test_server server = test_server_start(program, NULL);
    const char *input = monitor_log_save_loop("SET token:# 1 EX 60", 100);
    json_t *report = json_parse_output(
        RESPSCOPE("report", "-r", input, "--server", server.url, "--format", "json"));
    assert_contains(get_server_property(report, "version"), product);
    const bool has_msetex = strcmp(redis_call(server.control, "MSETEX 1 k v EX 1"), "1") == 0;
    ck_assert_pstr_eq(STRING_AT(report, "findings/0/fix/use"), has_msetex ? "MSETEX" : "pipeline");
    test_server_stop(&server);
}

TEST_IF(advice_matches_redis, require_redis)
{
    check_advice_matches_version(NULL, "Redis");
}
END_TEST

TEST_IF(advice_matches_redis_8, require_redis8)
{
    check_advice_matches_version(get_redis8_program(), "Redis 8");
}
END_TEST

TEST_IF(advice_matches_valkey, require_valkey)
{
    check_advice_matches_version(get_valkey_program(), "Valkey");
}
END_TEST

TEST_IF(a_live_report_has_names_counts_and_the_slow_log, require_live_redis)
{
    struct test_server server = test_server_start(
        NULL, ARGV("--slowlog-log-slower-than", "0", "--unixsocket", temp_get_path("s"),
                   "--client-output-buffer-limit", "normal", "8mb", "2mb", "30"));
    redis_call(server.control, "CLIENT SETNAME checkout");
    const struct process reporter =
        START_RESPSCOPE("report", "-i", "lo", "--port", server.port_text, "--server", server.url,
                        "--format", "json");
    process_wait_for_text(&reporter, "listening on");
    redisContext *uncaptured = redisConnectUnix(temp_get_path("s"));
    for (int i = 0; i < 30; i++)
        redis_call(uncaptured, "PING");
    redisFree(uncaptured);
    test_server_set_profiles(&server, 9);
    redis_call(server.control, "KEYS user:*");

    json_t *report = json_parse_output(process_stop(&reporter, SIGINT));
    ck_assert_int_eq(INTEGER_AT(report, "total/calls"), 10);
    ck_assert_pstr_eq(STRING_AT(report, "clients/0/name"), "checkout");
    assert_contains(get_server_property(report, "share seen"), "25% of the 40 commands");
    assert_contains(get_server_property(report, "server time"), "in 9 calls");
    assert_contains(get_server_property(report, "output buffers"),
                    "8.00 MiB, or 2.00 MiB for 30 s");
    json_t *evidence = json_get_path(
        json_find_item(json_get_path(report, "findings"), "rule", "full-scan"), "evidence");
    assert_contains(json_string_value(json_array_get(evidence, json_array_size(evidence) - 1)),
                    "SLOWLOG holds 1 such call");
    test_server_stop(&server);
}
END_TEST

TEST_EACH_IF(own_queries_are_excluded_from_monitor, 2, require_redis)
{
    struct test_server server = test_server_start(NULL, ARGV("--unixsocket", temp_get_path("s")));
    const char *url = _i ? test_printf("unix://%s", temp_get_path("s")) : server.url;
    const struct process reporter = START_RESPSCOPE("report", "--monitor", url, "--server", url,
                                                    "--duration", "60", "--format", "json");
    process_wait_for_text(&reporter, "listening on");
    test_server_set_profiles(&server, 3);
    redis_call(server.control, "SLOWLOG LEN"); /* hidden; its reply follows the MONITOR lines */
    json_t *report = json_parse_output(process_stop(&reporter, SIGINT));
    ck_assert_int_eq(INTEGER_AT(report, "total/calls"), 3);
    assert_contains(get_server_property(report, "server time"), "SET");
    test_server_stop(&server);
}
END_TEST

/* A module with one command, whose key is its second argument. */
static const char module_source[] =
    "static int run(void *context, void **arguments, int count) { return 0; }\n"
    "int RedisModule_OnLoad(void *context) {\n"
    "    int (*find)(const char *, void *) = *(void **)context;\n"
    "    void (*name)(void *, const char *, int, int);\n"
    "    int (*add)(void *, const char *, void *, const char *, int, int, int);\n"
    "    find(\"RedisModule_SetModuleAttribs\", &name);\n"
    "    find(\"RedisModule_CreateCommand\", &add);\n"
    "    name(context, \"shelf\", 1, 1);\n"
    "    return add(context, \"shelf.take\", run, \"readonly\", 2, 2, 1);\n"
    "}\n";

static const char *require_compiler(void)
{
    return require_redis() ? require_redis() : require_program("cc");
}

TEST_IF(the_keys_of_module_commands_come_from_the_server, require_compiler)
{
    const char *module = temp_get_path("shelf.so");
    const struct process_result built =
        RUN("cc", "-shared", "-fPIC", "-o", module, temp_write_file("shelf.c", module_source));
    assert_status(built, 0);
    struct test_server server = test_server_start(NULL, ARGV("--loadmodule", module));
    json_t *report = json_parse_output(
        RESPSCOPE("report", "-r", monitor_log_save_loop("shelf.take top book:#", 100), "--server",
                  server.url, "--format", "json"));
    ck_assert_pstr_eq(STRING_AT(report, "findings/0/shape/0"), "SHELF.TAKE book:*");
    test_server_stop(&server);
}
END_TEST

static void assert_evidence_count(const char *key, nanos ended_at, size_t expected)
{
    static const struct rule_info rule = {.name = "big-payload"};
    static const struct step step = {"GET report:*", "GET", "report:*", NULL};
    struct finding finding = {.rule = &rule,
                              .steps = &step,
                              .step_count = 1,
                              .first_seen = 100 * SECOND,
                              .last_seen = 110 * SECOND};
    struct snapshot snapshot = {.findings = &finding, .finding_count = 1, .end = 200 * SECOND};
    struct slowlog_entry call = {ended_at, 40 * MILLISECOND, command_get_by_id(COMMAND_GET),
                                 bytes_from_string(key)};
    server_context_annotate_snapshot(&snapshot,
                                     &(struct server_info){.address = "a",
                                                           .has_slowlog = true,
                                                           .slowlog_entries = &call,
                                                           .slowlog_entry_count = 1},
                                     NULL);
    ck_assert_uint_eq(finding.evidence_count, expected);
    arena_free(&snapshot.arena);
}

TEST(a_slowlog_entry_must_match_the_pattern_and_the_time)
{
    assert_evidence_count("report:2024", 105 * SECOND, 1);
    assert_evidence_count("report:2024", 99 * SECOND, 1);
    assert_evidence_count("invoice:2024", 105 * SECOND, 0);
    assert_evidence_count("report:2024", 150 * SECOND, 0);
}
END_TEST

TEST(reset_counters_give_no_percentage)
{
    struct snapshot snapshot = {.capture_status.finished = true};
    struct server_command_stats earlier = {"GET", 900, SECOND};
    struct server_command_stats later = {"GET", 5, MILLISECOND};
    server_context_annotate_snapshot(
        &snapshot,
        &(struct server_info){.address = "a", .command_stats = &later, .command_stats_count = 1},
        &(struct server_info){.command_stats = &earlier, .command_stats_count = 1});
    ck_assert_uint_eq(snapshot.server_property_count, 2);
    assert_contains(snapshot.server_properties[1].text, "reset");
    arena_free(&snapshot.arena);
}
END_TEST
