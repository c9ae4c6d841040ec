/* prove on its private server. Round trips are checked, as times depend on the machine. */
#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "support/json.h"
#include "support/monitor_log.h"
#include "support/redis.h"
#include "support/requirements.h"
#include "support/temp_directory.h"
#include "support/test.h"

static json_t *prove_rule(const char *input, const char *rule)
{
    json_t *report = json_parse_output(RESPSCOPE("report", "-r", input, "--format", "json"));
    const char *id =
        STRING_AT(json_find_item(json_get_path(report, "findings"), "rule", rule), "id");
    ck_assert_msg(id, "no %s", rule);
    json_t *proof =
        json_parse_output(RESPSCOPE("prove", "-r", input, "--finding", id, "--format", "json"));
    ck_assert_uint_eq(json_array_size(json_get_path(proof, "experiments")), 1);
    ck_assert_pstr_eq(STRING_AT(proof, "experiments/0/skipped"), NULL);
    return json_get_path(proof, "experiments/0");
}

static json_t *find_variant(json_t *experiment, const char *name, const char *value)
{
    json_t *variant = json_find_item(json_get_path(experiment, "variants"), name, value);
    ck_assert_msg(variant, "no variant with %s %s", name, value);
    ck_assert_pstr_eq(STRING_AT(variant, "skipped"), NULL);
    return variant;
}

static json_int_t get_round_trips(json_t *experiment, const char *role)
{
    return INTEGER_AT(find_variant(experiment, "role", role), "round_trips");
}

TEST_IF(a_loop_of_reads_is_compared_with_batches_and_a_pipeline, require_redis)
{
    json_t *loop = prove_rule(get_sample_path("loop-slow"), "round-trip-loop");
    ck_assert_int_eq(get_round_trips(loop, "captured"), 500);
    ck_assert_str_eq(STRING_AT(find_variant(loop, "role", "advised"), "label"), "one MGET");
    ck_assert_int_eq(get_round_trips(loop, "advised"), 1);
    ck_assert_int_eq(INTEGER_AT(find_variant(loop, "label", "batches of 100"), "round_trips"), 5);
    ck_assert_int_eq(INTEGER_AT(find_variant(loop, "label", "one pipeline"), "round_trips"), 1);

    json_t *captured = find_variant(loop, "role", "captured");
    ck_assert_double_ge(json_real_value(json_get_path(captured, "projected_s")),
                        499.9 * json_real_value(json_get_path(loop, "projected_rtt_s")));
    ck_assert(json_is_real(json_get_path(captured, "server_cpu_s")));
    ck_assert(json_is_real(json_get_path(captured, "bystander_wait_s")));
    ck_assert(json_is_real(json_get_path(loop, "predicted_saving_s")));
}
END_TEST

TEST_IF(a_large_read_gets_a_best_batch_size, require_redis)
{
    json_t *batch = prove_rule(get_sample_path("batch-slow"), "oversized-batch");
    ck_assert_int_eq(get_round_trips(batch, "captured"), 1);
    ck_assert_int_eq(INTEGER_AT(find_variant(batch, "label", "GET loop"), "round_trips"), 8000);
    ck_assert_int_eq(INTEGER_AT(find_variant(batch, "label", "batches of 500"), "round_trips"), 16);
    const json_int_t best = INTEGER_AT(batch, "best_batch_size");
    ck_assert(best == 100 || best == 500 || best == 1000);
}
END_TEST

TEST_IF(a_sequence_becomes_one_pipeline_each_time, require_redis)
{
    json_t *sequence = prove_rule(get_sample_path("sequence-slow"), "pipeline-opportunity");
    ck_assert_int_eq(get_round_trips(sequence, "captured"),
                     4 * get_round_trips(sequence, "advised"));
}
END_TEST

static const struct {
    const char *command, *advised, *absent;
} loops[] = {
    {"SET item:# value", "one MSET", NULL},
    {"SET token:# 1 EX 60", "one pipeline", "one MSET"},
    {"HGET settings field#", "one HMGET", NULL},
    {"HSET settings field# 1", "one HSET", NULL},
    {"SISMEMBER admins user#", "one SMISMEMBER", NULL},
    {"ZADD scores 5 player#", "one ZADD", NULL},
    {"GEOADD shops 13.4 52.5 shop#", "one GEOADD", NULL},
    {"XACK events mailers 1700000000000-#", "one XACK", NULL},
    {"XACK events group# 1700000000000-1", "one pipeline", NULL},
    {"XDEL events 1700000000000-#", "one XDEL", NULL},
    {"DEL item:#", "one DEL", NULL},
    {"INCRBYFLOAT total:# 1.5", "one pipeline", NULL},
    {"LRANGE feed:# 0 -1", "one pipeline", NULL},
    {"XADD stream:# * field value", "one pipeline", NULL},
    {"PFADD visitors:# someone", "one pipeline", NULL},
    {"EVALSHA 0123abcd 1 lock:# owner", "one pipeline", NULL},
};

TEST_EACH_IF(each_kind_of_loop_runs_on_data_of_its_type, COUNT_OF(loops), require_redis)
{
    json_t *loop = prove_rule(monitor_log_save_loop(loops[_i].command, 40), "round-trip-loop");
    ck_assert_int_ge(get_round_trips(loop, "captured"), 39);
    ck_assert_str_eq(STRING_AT(find_variant(loop, "role", "advised"), "label"), loops[_i].advised);
    ck_assert(!loops[_i].absent ||
              !json_find_item(json_get_path(loop, "variants"), "label", loops[_i].absent));
}
END_TEST

TEST_IF(the_steps_of_a_body_share_their_keys, require_redis)
{
    static const char *const body[] = {"GET hits:#", "INCR hits:#", "HSET page:# seen 1",
                                       "EXPIRE page:# 60"};
    struct monitor_log log = {0};
    for (unsigned i = 0; i < 50 * COUNT_OF(body); i++)
        monitor_log_add_command(&log, MILLISECOND, body[i % COUNT_OF(body)], i / COUNT_OF(body));
    json_t *loop = prove_rule(monitor_log_save(&log), "round-trip-loop");
    ck_assert_int_eq(get_round_trips(loop, "captured"), 200);
    ck_assert_int_eq(get_round_trips(loop, "advised"), 1);
}
END_TEST

TEST_IF(a_long_pipeline_is_compared_with_shorter_ones, require_redis)
{
    struct monitor_log log = {0};
    for (unsigned i = 0; i < 12000; i++)
        monitor_log_add_command(&log, MICROSECOND, "GET item:#", i);
    json_t *pipeline = prove_rule(monitor_log_save(&log), "oversized-pipeline");
    ck_assert_int_eq(get_round_trips(pipeline, "captured"), 1);
    ck_assert_int_eq(INTEGER_AT(find_variant(pipeline, "label", "pipelines of 500"), "round_trips"),
                     24);
}
END_TEST

TEST_IF(keys_is_compared_with_scan, require_redis)
{
    json_t *scan = prove_rule(monitor_log_save_loop("KEYS user:*", 1), "full-scan");
    ck_assert_int_eq(get_round_trips(scan, "captured"), 1);
    ck_assert_int_gt(get_round_trips(scan, "advised"), 5);
}
END_TEST

TEST_EACH_IF(small_pages_are_compared_with_large_ones, 2, require_redis)
{
    json_t *scan = prove_rule(monitor_log_save_loop(_i ? "HSCAN big # COUNT 20" : "SCAN #", 300),
                              "small-scan");
    ck_assert_int_gt(get_round_trips(scan, "captured"), 20 * get_round_trips(scan, "advised"));
}
END_TEST

/* Captures the traffic of `client`, for rules that MONITOR has too little information for. */
static const char *capture_client(void (*client)(const struct test_server *server))
{
    struct test_server server = test_server_start(NULL, NULL);
    const char *path = temp_get_path("recorded.pcap");
    const struct process recorder =
        START_RESPSCOPE("report", "-i", "lo", "--port", server.port_text, "-w", path);
    process_wait_for_text(&recorder, "listening on");
    client(&server);
    process_stop(&recorder, SIGINT);
    test_server_stop(&server);
    return path;
}

static void connect_per_command(const struct test_server *server)
{
    for (int i = 0; i < 60; i++) {
        redisContext *connection = test_server_connect(server);
        redis_call(connection, "SET item:%d 1", i);
        redisFree(connection);
    }
}

TEST_IF(new_connections_are_compared_with_one, require_live_redis)
{
    json_t *churn = prove_rule(capture_client(connect_per_command), "connection-churn");
    ck_assert_int_eq(get_round_trips(churn, "captured"), 120);
    ck_assert_int_eq(get_round_trips(churn, "advised"), 60);
}
END_TEST

static void send_unpipelined_transactions(const struct test_server *server)
{
    for (int i = 0; i < 40; i++) {
        redis_call(server->control, "MULTI");
        redis_call(server->control, "DECRBY account:%d 5", i);
        redis_call(server->control, "LPUSH ledger moved");
        redis_call(server->control, "EXEC");
    }
}

TEST_IF(a_transaction_is_compared_with_one_write, require_live_redis)
{
    json_t *transaction =
        prove_rule(capture_client(send_unpipelined_transactions), "chatty-transaction");
    ck_assert_int_eq(get_round_trips(transaction, "captured"), 160);
    ck_assert_int_eq(get_round_trips(transaction, "advised"), 40);
}
END_TEST

TEST_IF(the_text_fits_a_terminal_and_shows_no_data, require_redis)
{
    const struct process_result result =
        RESPSCOPE("prove", "-r", monitor_log_save_loop("SET user:#:mail hidden@example.org", 300),
                  "--rtt", "2ms");
    assert_status(result, 0);
    assert_contains(result.out, "SET loop (captured)");
    assert_contains(result.out, "Projected to an RTT of 2.00 ms");
    assert_contains(result.out, "█");
    assert_not_contains(result.out, "hidden");
    for (char *rest = test_printf("%s", result.out); rest;)
        ck_assert_uint_le(text_get_width(strsep(&rest, "\n")), 80);
}
END_TEST

static const char *find_first_entry(const char *path)
{
    DIR *directory = opendir(path);
    const struct dirent *entry = NULL;
    while ((entry = readdir(directory)) && entry->d_name[0] == '.')
        continue;
    const char *name = entry ? test_printf("%s/%s", path, entry->d_name) : NULL;
    closedir(directory);
    return name;
}

static redisContext *connect_to_private_server(const char *parent)
{
    const char *path = find_first_entry(parent);
    redisContext *connection = redisConnectUnix(test_printf("%s/socket", path ? path : parent));
    if (!connection->err)
        return connection;
    redisFree(connection);
    return NULL;
}

TEST_IF(ctrl_c_removes_the_private_server, require_redis)
{
    const char *input = monitor_log_save_loop("GET item:#", 50000);
    char parent[] = "/tmp/prove-XXXXXX"; /* short enough for a socket */
    setenv("TMPDIR", mkdtemp(parent), 1);
    const struct process prover = START_RESPSCOPE("prove", "-r", input);
    redisContext *connection = NULL;
    WAIT_UNTIL((connection = connect_to_private_server(parent)));
    const char *pid = strstr(redis_call(connection, "INFO server"), "process_id:");
    redisFree(connection);

    const struct process_result result = process_stop(&prover, SIGINT);
    assert_status(result, 2);
    ck_assert_int_eq(kill((pid_t)strtol(strchr(pid, ':') + 1, NULL, 10), 0), -1);
    ck_assert_int_eq(rmdir(parent), 0);
}
END_TEST

TEST(prove_explains_why_it_cannot_start)
{
    const char *input = monitor_log_save_loop("GET item:#", 50);
    struct process_result result = RESPSCOPE("prove", "-r", input, "--finding", "000000");
    assert_status(result, 2);
    assert_contains(result.err, "no finding");

    setenv("PATH", temp_get_path(""), 1);
    result = RESPSCOPE("prove", "-r", input);
    assert_status(result, 2);
    assert_contains(result.err, "neither redis-server nor valkey-server");

    result = RESPSCOPE("prove", "-r", get_sample_path("loop-fixed"));
    assert_status(result, 0);
    assert_contains(result.out, "nothing to prove");
}
END_TEST

TEST_IF(valkey_is_used_if_redis_is_absent, require_valkey)
{
    ck_assert_int_eq(symlink(get_valkey_program(), temp_get_path("valkey-server")), 0);
    setenv("PATH", temp_get_path(""), 1);
    json_t *proof = json_parse_output(
        RESPSCOPE("prove", "-r", monitor_log_save_loop("GET item:#", 50), "--format", "json"));
    assert_contains(STRING_AT(proof, "server/version"), "Valkey");
    ck_assert_int_eq(get_round_trips(json_get_path(proof, "experiments/0"), "advised"), 1);
}
END_TEST
