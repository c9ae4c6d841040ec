/* Runs the generated code, in each library that is installed, against a server and a cluster. */
#include <stdlib.h>

#include "analyze/advice/cases.h"
#include "analyze/advice/harness.h"
#include "support/requirements.h"
#include "support/temp_directory.h"
#include "support/test.h"

enum { CLUSTER_NODE_COUNT = 2 };

struct deployment {
    struct test_server nodes[CLUSTER_NODE_COUNT];
    size_t node_count;
};

static struct deployment start_standalone(void)
{
    return (struct deployment){{test_server_start(get_redis8_program(), NULL)}, 1};
}

static struct deployment start_cluster(void)
{
    const char *const slot_ranges[CLUSTER_NODE_COUNT] = {"0 8191", "8192 16383"};
    struct deployment cluster = {.node_count = CLUSTER_NODE_COUNT};
    for (size_t i = 0; i < CLUSTER_NODE_COUNT; i++) {
        const char *bus_port = test_printf("%u", find_free_port());
        cluster.nodes[i] = test_server_start(
            get_redis8_program(),
            ARGV("--cluster-enabled", "yes", "--cluster-announce-ip", "127.0.0.1", "--cluster-port",
                 bus_port, "--cluster-config-file", temp_get_path(test_printf("nodes%zu", i))));
        redis_call(cluster.nodes[i].control,
                   test_printf("CLUSTER ADDSLOTSRANGE %s", slot_ranges[i]));
        redis_call(cluster.nodes[0].control, "CLUSTER MEET 127.0.0.1 %s %s",
                   cluster.nodes[i].port_text, bus_port);
    }
    for (size_t i = 0; i < CLUSTER_NODE_COUNT; i++)
        WAIT_UNTIL(strstr(redis_call(cluster.nodes[i].control, "CLUSTER INFO"), "state:ok"));
    return cluster;
}

/* Sends `format` to the node that has its key. `argument` is for a "%s" in `format`. */
static const char *call_owner(const struct deployment *deployment, const char *format,
                              const char *argument)
{
    const char *reply = redis_call(deployment->nodes[0].control, format, argument);
    if (reply && bytes_has_prefix(bytes_from_string(reply), "MOVED"))
        return redis_call(deployment->nodes[1].control, format, argument);
    return reply;
}

/* Returns the replies of all nodes, concatenated. */
static const char *call_all(const struct deployment *deployment, const char *format,
                            const char *argument)
{
    const char *replies = "";
    for (size_t i = 0; i < deployment->node_count; i++)
        replies = test_printf("%s%s", replies,
                              redis_call(deployment->nodes[i].control, format, argument));
    return replies;
}

/* Returns `setup` as a hiredis format, with `number` in place of each "#". */
static const char *format_setup(const char *setup, int number)
{
    const char *format = "";
    for (; *setup; setup++)
        format = *setup == '#' ? test_printf("%s%d", format, number)
                               : test_printf("%s%s%c", format, *setup == '%' ? "%" : "", *setup);
    return format;
}

/* The script cache holds only the script whose hash is the harnesses' variable `sha`. */
static void set_up_case(const struct deployment *deployment, const struct fix_case *fix_case)
{
    call_all(deployment, "FLUSHALL", NULL);
    call_all(deployment, "SCRIPT FLUSH", NULL);
    const char *hashes =
        call_all(deployment, "SCRIPT LOAD %s", "return redis.call('SET',KEYS[1],ARGV[1])");
    setenv("SHA", test_printf("%.40s", hashes), 1);
    if (strstr(fix_case->example.steps, "XREADGROUP"))
        call_owner(deployment, "XGROUP CREATE jobs workers 0 MKSTREAM", NULL);
    for (int number = 1; fix_case->setup && number <= ITEM_COUNT; number++)
        call_owner(deployment, format_setup(fix_case->setup, number), NULL);
    call_all(deployment, "CONFIG RESETSTAT", NULL);
}

#define assert_case(condition, code, actual)                                                       \
    ck_assert_msg(condition, "%s is false after:\n%s\nwith: %.1500s", #condition, code, actual)

static void check_case(const struct deployment *deployment, const struct harness_process *harness,
                       size_t index, const struct fix_case *fix_case, const char *code)
{
    set_up_case(deployment, fix_case);
    harness_run_code(harness, index);
    if (fix_case->flags & CASE_SUBSCRIBES) {
        WAIT_UNTIL(strcmp(call_owner(deployment, "PUBLISH job:7 job:7", NULL), "0") != 0);
        harness_read_until(harness, fix_case->output, code);
        return;
    }
    const char *output = harness_read_until(harness, "END\n", code);
    if (strstr(output, "LIBRARY TOO OLD"))
        return;
    const char *statistics = call_all(deployment, "INFO commandstats errorstats", NULL);
    assert_case(!fix_case->output || strstr(output, fix_case->output), code, output);
    if (deployment->node_count == 1)
        assert_case(!fix_case->calls || strstr(statistics, fix_case->calls), code, statistics);
    if (strcmp(fix_case->example.use, "pipeline") == 0)
        assert_case(!strstr(statistics, "errorstat_MOVED"), code, statistics);
    if (fix_case->key)
        assert_case(call_owner(deployment, "GET %s", fix_case->key), code, fix_case->key);
    if (fix_case->query) {
        const char *answer = call_owner(deployment, fix_case->query, NULL);
        assert_case(answer && strcmp(answer, fix_case->answer) == 0, code, answer ? answer : "nil");
    }
}

/* Returns NULL if `library` has no code for `fix_case` that can run on this topology. */
static const char *generate_code(const char *library, const struct fix_case *fix_case,
                                 bool is_cluster)
{
    if (fix_case->flags & (is_cluster ? CASE_MULTI_SLOT : CASE_CLUSTER_ONLY) ||
        (fix_case->flags & CASE_NEEDS_REDIS8 && require_redis8()))
        return NULL;
    struct finding finding = example_build_finding(fix_case->example);
    finding.on_cluster = is_cluster;
    const struct fix fix = example_generate_fix(finding, library);
    const bool is_own_code = fix.library && strcmp(fix.library, library) == 0;
    const bool is_properties_file = is_own_code && strstr(fix.code, "spring.data.redis.");
    return is_own_code && !is_properties_file ? fix.code : NULL;
}

static void check_library(const char *library, bool is_cluster)
{
    struct harness_process harness = {.variant = library};
    for (size_t i = 0; i < fix_case_count; i++) {
        const char *code = generate_code(library, &fix_cases[i], is_cluster);
        if (code)
            harness_add_code(&harness, code);
    }
    ck_assert_uint_gt(harness.code_count, 0);
    struct deployment deployment = is_cluster ? start_cluster() : start_standalone();
    set_up_case(&deployment, &fix_cases[0]);
    harness_start(&harness, &deployment.nodes[0], is_cluster);
    for (size_t i = 0, index = 0; i < fix_case_count; i++) {
        const char *code = generate_code(library, &fix_cases[i], is_cluster);
        if (code)
            check_case(&deployment, &harness, index++, &fix_cases[i], code);
    }
    harness_stop(&harness);
    for (size_t i = 0; i < deployment.node_count; i++)
        test_server_stop(&deployment.nodes[i]);
}

/* Run 0 is against a server, and run 1 against a cluster. */
#define TEST_LIBRARY(name, library)                                                                \
    static const char *require_##name##_harness(void)                                              \
    {                                                                                              \
        return harness_get_skip_reason(library);                                                   \
    }                                                                                              \
    TEST_EACH_IF(name##_code_runs, 1 + harness_supports_cluster(library),                          \
                 require_##name##_harness)                                                         \
    {                                                                                              \
        check_library(library, _i == 1);                                                           \
    }                                                                                              \
    END_TEST

TEST_LIBRARY(redis_py, "redis-py")
TEST_LIBRARY(redis_asyncio, "redis.asyncio")
TEST_LIBRARY(ioredis, "ioredis")
TEST_LIBRARY(node_redis, "node-redis")
TEST_LIBRARY(hiredis, "hiredis")
TEST_LIBRARY(redis_rb, "redis-rb")
TEST_LIBRARY(phpredis, "phpredis")
TEST_LIBRARY(predis, "predis")
TEST_LIBRARY(jedis, "jedis")
TEST_LIBRARY(lettuce, "lettuce")
TEST_LIBRARY(spring, "spring")
TEST_LIBRARY(go_redis, "go-redis")
TEST_LIBRARY(stackexchange, "stackexchange")
