#include "server/fixtures.h"

#include "redis/slot.h"

void start_cluster(struct test_server nodes[NODE_COUNT],
                   const char *const *const arguments[NODE_COUNT])
{
    enum { MAX_ARGUMENTS = 32, COMMON_ARGUMENTS = 6 };
    const char *bus_ports[NODE_COUNT];
    for (int i = 0; i < NODE_COUNT; i++) {
        bus_ports[i] = test_printf("%u", find_free_port());
        const char *argv[MAX_ARGUMENTS] = {"--cluster-enabled",     "yes",
                                           "--cluster-port",        bus_ports[i],
                                           "--cluster-config-file", test_printf("%d.conf", i)};
        for (size_t j = 0; arguments[i] && arguments[i][j]; j++)
            argv[COMMON_ARGUMENTS + j] = arguments[i][j];
        nodes[i] = test_server_start(NULL, argv);
        redis_call(nodes[i].control, "CLUSTER SET-CONFIG-EPOCH %d", i + 1);
        redis_call(nodes[i].control, "CLUSTER ADDSLOTSRANGE %d %d", i * SLOT_COUNT / NODE_COUNT,
                   (i + 1) * SLOT_COUNT / NODE_COUNT - 1);
        redis_call(nodes[i].control, "CLUSTER MEET 127.0.0.1 %d %s", nodes[0].port, bus_ports[0]);
    }
    for (int i = 0; i < NODE_COUNT; i++)
        WAIT_UNTIL(strstr(redis_call(nodes[i].control, "CLUSTER INFO"), "cluster_state:ok"));
}

void stop_cluster(struct test_server nodes[NODE_COUNT])
{
    for (int i = 0; i < NODE_COUNT; i++)
        test_server_stop(&nodes[i]);
}

void assert_no_password(struct process_result result)
{
    assert_not_contains(result.out, "s3cret");
    assert_not_contains(result.err, "s3cret");
}

void assert_server_error(const char *url, const char *code, const char *message)
{
    const char *input = monitor_log_save_loop("GET user:#:profile", 50);
    const struct process_result failures[] = {RESPSCOPE("prove", "-r", input, "--server", url),
                                              RESPSCOPE("report", "--monitor", url)};
    for (size_t i = 0; i < COUNT_OF(failures); i++) {
        assert_status(failures[i], 2);
        assert_contains(failures[i].err, message);
        assert_no_password(failures[i]);
    }
    const struct process_result report =
        RESPSCOPE("report", "-r", input, "--server", url, "--format", "json");
    json_t *json = json_parse_output(report);
    ck_assert_pstr_eq(STRING_AT(json, "findings/0/rule"), "round-trip-loop");
    json_t *diagnostic = json_find_item(json_get_path(json, "capture/notes"), "code", code);
    ck_assert_ptr_nonnull(diagnostic);
    assert_contains(STRING_AT(diagnostic, "text"), message);
    assert_no_password(report);
}

void assert_unreachable(const char *url, const char *message)
{
    assert_server_error(url, "server-unreachable", message);
}

void assert_reachable(const char *url)
{
    json_t *json =
        json_parse_output(RESPSCOPE("prove", "-r", monitor_log_save_loop("GET user:#:profile", 50),
                                    "--server", url, "--format", "json"));
    ck_assert_ptr_nonnull(STRING_AT(json, "server/version"));
    ck_assert_int_eq(INTEGER_AT(json, "experiments/0/variants/0/round_trips"), 50);
}
