#include <signal.h>

#include "server/fixtures.h"

static void check_proof(const struct test_server *nodes, const char *command, const char *option)
{
    json_t *proof =
        json_parse_output(RESPSCOPE("prove", "-r", monitor_log_save_loop(command, 200), "--format",
                                    "json", "--server", nodes[0].url, option));
    json_t *advised =
        json_find_item(json_get_path(proof, "experiments/0/variants"), "role", "advised");
    ck_assert_pstr_eq(STRING_AT(advised, "label"), "one pipeline");
    ck_assert_pstr_eq(STRING_AT(advised, "skipped"), NULL);
    for (int i = 0; i < NODE_COUNT; i++) {
        ck_assert_str_eq(redis_call(nodes[i].control, "DBSIZE"), "0");
        assert_not_contains(redis_call(nodes[i].control, "INFO errorstats"), "MOVED");
    }
}

static void check_monitor(const struct test_server *nodes)
{
    const struct process monitor =
        START_RESPSCOPE("dump", "--monitor", nodes[0].url, "--duration", "60");
    process_wait_for_text(&monitor, "listening on");
    for (int i = 0; i < NODE_COUNT; i++) {
        redis_call(nodes[i].control, i ? "STRLEN {a}" : "EXISTS {b}");
        process_wait_for_text(&monitor, i ? "STRLEN" : "EXISTS");
    }
    process_stop(&monitor, SIGINT);

    const struct process reporter = START_RESPSCOPE("report", "--monitor", nodes[0].url,
                                                    "--duration", "60", "--format", "json");
    process_wait_for_text(&reporter, "listening on");
    redis_call(nodes[1].control, "KEYS user:*");
    redis_call(nodes[1].control, "PING"); /* its reply follows the MONITOR line of KEYS */
    json_t *report = json_parse_output(process_stop(&reporter, SIGINT));
    ck_assert(json_is_true(json_get_path(report, "findings/0/on_cluster")));
}

TEST_IF(every_primary_of_a_cluster_is_used, require_redis)
{
    struct test_server nodes[NODE_COUNT];
    start_cluster(nodes, (const char *const *const[]){NULL, NULL});

    json_t *report = json_parse_output(RESPSCOPE("report", "-r",
                                                 monitor_log_save_loop("GET user:#:profile", 200),
                                                 "--server", nodes[0].url, "--format", "json"));
    ck_assert_pstr_eq(STRING_AT(report, "findings/0/fix/use"), "pipeline");

    check_proof(nodes, "GET user:#:profile", NULL);
    check_proof(nodes, "HSET user:# name someone", "--scratch");
    check_monitor(nodes);
    for (int i = 0; i < NODE_COUNT; i++) {
        ck_assert_uint_gt(test_server_count_calls(&nodes[i], "get"), 1);
        ck_assert_uint_gt(test_server_count_calls(&nodes[i], "hset"), 0);
    }
    stop_cluster(nodes);
}
END_TEST

static void start_cluster_with_endpoint_type(struct test_server *nodes, const char *type)
{
    const char *const *arguments = ARGV("--cluster-preferred-endpoint-type", type);
    start_cluster(nodes, (const char *const *const[]){arguments, arguments});
}

TEST_IF(a_null_endpoint_means_the_queried_host, require_redis)
{
    struct test_server nodes[NODE_COUNT];
    start_cluster_with_endpoint_type(nodes, "unknown-endpoint");
    assert_reachable(nodes[0].url);
    ck_assert_uint_gt(test_server_count_calls(&nodes[1], "get"), 0);
    stop_cluster(nodes);
}
END_TEST

/* A node without cluster-announce-hostname is listed as "?". */
TEST_IF(an_unknown_endpoint_is_not_connected_to, require_redis)
{
    struct test_server nodes[NODE_COUNT];
    start_cluster_with_endpoint_type(nodes, "hostname");
    assert_server_error(nodes[0].url, "server-refused", "no address for a primary");
    ck_assert_uint_eq(test_server_count_calls(&nodes[1], "client|setname"), 0);
    stop_cluster(nodes);
}
END_TEST
