/* The safety rules of prove on a named server. */
#include <signal.h>
#include <stdlib.h>

#include "prove/safety.h"
#include "support/json.h"
#include "support/monitor_log.h"
#include "support/redis.h"
#include "support/requirements.h"
#include "support/temp_directory.h"
#include "support/test.h"

static bool is_allowed(enum server_access access, int id)
{
    struct error error;
    return safety_allows_command(access, command_get_by_id((enum command_id)id), &error);
}

TEST(each_access_allows_only_its_own_commands)
{
    for (int id = 0; id < COMMAND_KNOWN_COUNT; id++) {
        const struct command *command = command_get_by_id((enum command_id)id);
        if (command->flags & (COMMAND_IS_ADMIN | COMMAND_MAY_BLOCK) ||
            (command->flags & COMMAND_WRITES && command->first_key == 0 && id != COMMAND_MSETEX))
            ck_assert_msg(!is_allowed(ACCESS_PRIVATE, id), "%s", command->name);
        if (command->flags & (COMMAND_RUNS_SCRIPT | COMMAND_IS_PUBSUB) || id == COMMAND_KEYS)
            ck_assert_msg(!is_allowed(ACCESS_SCRATCH, id), "%s", command->name);
        if (command->flags & COMMAND_WRITES || !is_allowed(ACCESS_SCRATCH, id))
            ck_assert_msg(!is_allowed(ACCESS_READ_ONLY, id), "%s", command->name);
    }
}
END_TEST

static json_t *prove_on_server(const struct test_server *server, const char *input, bool scratch)
{
    return json_parse_output(RESPSCOPE("prove", "-r", input, "--all", "--format", "json",
                                       "--server", server->url, scratch ? "--scratch" : NULL));
}

static const char *save_mixed_log(void)
{
    static const char *const loops[] = {
        "GET user:#:profile",    "SET user:#:profile new",    "DEL user:#:profile",
        "GETDEL user:#:profile", "GETEX user:#:profile EX 1", "INCR counter:#",
        "RPUSH events event-#",  "HSET settings field# on",   "EVALSHA 0123abcd 1 user:#:profile",
        "MOVE user:#:profile 1", "PUBLISH channel:# news",    "SET token:# 1 EX 60",
    };
    struct monitor_log log = {0};
    for (size_t loop = 0; loop < COUNT_OF(loops); loop++)
        for (unsigned i = 0; i < 30; i++)
            monitor_log_add_command(&log, i ? MILLISECOND : SECOND, loops[loop], i);
    monitor_log_add_command(&log, SECOND, "KEYS user:*", 0);
    struct text batch = {0};
    for (unsigned i = 0; i < 1500; i++)
        text_printf(&batch, "%s user:%u:profile", i ? "" : "MGET", i);
    monitor_log_add_command(&log, SECOND, text_get_string(&batch), 0);
    text_free(&batch);
    return monitor_log_save(&log);
}

static json_t *find_experiment(json_t *proof, const char *step)
{
    json_t *experiment = json_find_item(json_get_path(proof, "experiments"), "shape/0", step);
    ck_assert_msg(experiment, "no experiment on %s", step);
    return experiment;
}

static void assert_measured(json_t *proof, const char *step)
{
    ck_assert_msg(json_is_real(json_get_path(find_experiment(proof, step), "measured_saving_s")),
                  "%s was not measured", step);
}

static void assert_skipped(json_t *proof, const char *step, const char *error)
{
    const char *actual_reason = STRING_AT(find_experiment(proof, step), "skipped");
    ck_assert_msg(actual_reason, "%s was not skipped", step);
    assert_contains(actual_reason, error);
}

static void assert_forbidden_commands_not_sent(const struct test_server *server, json_t *proof)
{
    json_t *scan = json_find_item(json_get_path(proof, "experiments"), "rule", "full-scan");
    assert_contains(STRING_AT(scan, "skipped"), "private server");
    assert_skipped(proof, "MOVE user:*:profile", "never replayed");
    static const char *const forbidden[] = {"keys", "eval", "evalsha", "move", "publish"};
    for (size_t i = 0; i < COUNT_OF(forbidden); i++)
        ck_assert_uint_eq(test_server_count_calls(server, forbidden[i]), 0);
}

static void check_data_is_unchanged(const char *program)
{
    struct test_server server = test_server_start(program, NULL);
    test_server_set_profiles(&server, 100);
    const char *changes = test_server_get_change_count(&server);
    json_t *proof = prove_on_server(&server, save_mixed_log(), false);

    ck_assert_str_eq(test_server_get_change_count(&server), changes);
    ck_assert_str_eq(redis_call(server.control, "DBSIZE"), "100");
    ck_assert_str_eq(redis_call(server.control, "TTL user:1:profile"), "-1");
    assert_measured(proof, "GET user:*:profile");
    assert_skipped(proof, "SET user:*:profile", "--scratch");
    assert_skipped(proof, "GETDEL user:*:profile", "--scratch");
    assert_forbidden_commands_not_sent(&server, proof);
    json_t *batches = json_get_path(find_experiment(proof, "MGET user:*:profile"), "variants");
    assert_contains(STRING_AT(json_find_item(batches, "role", "captured"), "skipped"), "--scratch");
    ck_assert_int_eq(INTEGER_AT(json_find_item(batches, "role", "advised"), "round_trips"), 2);
    test_server_stop(&server);
}

/* The ACL lets prove touch no other key, so any attempt would be in its log. */
static void check_scratch_leaves_nothing(const char *program)
{
    struct test_server server = test_server_start(program, NULL);
    test_server_set_profiles(&server, 100);
    redis_call(server.control, "ACL SETUSER prover on nopass ~respscope:* +@all");
    server.url = test_printf("redis://prover:any@127.0.0.1:%u", server.port);
    json_t *proof = prove_on_server(&server, save_mixed_log(), true);

    ck_assert_str_eq(redis_call(server.control, "ACL LOG"), "0");
    ck_assert_str_eq(redis_call(server.control, "DBSIZE"), "100");
    static const char *const steps[] = {
        "GET user:*:profile", "SET user:*:profile", "DEL user:*:profile", "INCR counter:*",
        "RPUSH events",       "HSET settings",      "SET token:*",        "MGET user:*:profile"};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        assert_measured(proof, steps[i]);
    assert_forbidden_commands_not_sent(&server, proof);
    test_server_stop(&server);
}

TEST_IF(without_scratch_the_data_is_unchanged, require_redis)
{
    check_data_is_unchanged(NULL);
}
END_TEST

TEST_IF(with_scratch_nothing_is_left, require_redis)
{
    check_scratch_leaves_nothing(NULL);
}
END_TEST

TEST_IF(safety_rules_hold_on_redis_8, require_redis8)
{
    check_data_is_unchanged(get_redis8_program());
    check_scratch_leaves_nothing(get_redis8_program());
}
END_TEST

TEST_IF(safety_rules_hold_on_valkey, require_valkey)
{
    check_data_is_unchanged(get_valkey_program());
    check_scratch_leaves_nothing(get_valkey_program());
}
END_TEST

TEST_IF(large_keys_are_not_read, require_redis)
{
    struct test_server server = test_server_start(NULL, NULL);
    redis_call(server.control, "SETRANGE blob:3 1000000 x");
    for (int i = 0; i < 1001; i++)
        redis_call(server.control, "SADD tags:3 %d", i);
    redis_call(server.control, "HSET cart:3 field %s", test_printf("%300000s", ""));

    static const char *const reads[][3] = {{"GET blob:#", "get", "977 KiB"},
                                           {"SMEMBERS tags:#", "smembers", "1,001 elements"},
                                           {"HGETALL cart:#", "hgetall", "KiB"},
                                           {"HGET cart:# field", "hget", "293 KiB"}};
    for (size_t i = 0; i < COUNT_OF(reads); i++) {
        json_t *proof = prove_on_server(&server, monitor_log_save_loop(reads[i][0], 20), false);
        ck_assert_msg(STRING_AT(proof, "experiments/0/skipped"), "%s", reads[i][0]);
        assert_contains(STRING_AT(proof, "experiments/0/skipped"), reads[i][2]);
        ck_assert_uint_eq(test_server_count_calls(&server, reads[i][1]), 0);
    }
    test_server_stop(&server);
}
END_TEST

static struct process start_long_proof(const struct test_server *server)
{
    const struct process prover =
        START_RESPSCOPE("prove", "-r", monitor_log_save_loop("HINCRBY cart:# items 1", 20000),
                        "--server", server->url, "--scratch");
    WAIT_UNTIL(test_server_count_calls(server, "hincrby") > 0);
    return prover;
}

TEST_IF(ctrl_c_removes_the_scratch_keys, require_redis)
{
    struct test_server server = test_server_start(NULL, NULL);
    const struct process prover = start_long_proof(&server);
    const struct process_result result = process_stop(&prover, SIGINT);
    assert_status(result, 2);
    assert_contains(result.err, "interrupted");
    ck_assert_str_eq(redis_call(server.control, "DBSIZE"), "0");
    test_server_stop(&server);
}
END_TEST

TEST_IF(scratch_keys_expire_if_prove_is_killed, require_redis)
{
    struct test_server server = test_server_start(NULL, NULL);
    const struct process prover = start_long_proof(&server);
    process_stop(&prover, SIGKILL);
    WAIT_UNTIL(!strstr(redis_call(server.control, "CLIENT LIST"), "name=respscope"));
    const char *keys = redis_call(server.control, "DBSIZE");
    if (strcmp(keys, "0") != 0)
        assert_contains(redis_call(server.control, "INFO keyspace"),
                        test_printf("keys=%s,expires=%s,", keys, keys));
    test_server_stop(&server);
}
END_TEST

TEST_IF(scratch_writes_nothing_that_it_could_not_delete, require_redis)
{
    struct test_server server = test_server_start(NULL, NULL);
    redis_call(server.control, "ACL SETUSER default -unlink");
    assert_skipped(prove_on_server(&server, monitor_log_save_loop("SET a:# 1", 20), true),
                   "SET a:*", "denies UNLINK");
    ck_assert_uint_eq(test_server_count_calls(&server, "set"), 0);
    test_server_stop(&server);
}
END_TEST

TEST_IF(scratch_keys_evict_no_other_keys, require_redis)
{
    struct test_server server =
        test_server_start(NULL, ARGV("--maxmemory", "4mb", "--maxmemory-policy", "allkeys-lru"));
    const char *input = monitor_log_save_loop(test_printf("SET a:# %020000d", 1), 200);
    assert_skipped(prove_on_server(&server, input, true), "SET a:*", "maxmemory");
    ck_assert_uint_eq(test_server_count_calls(&server, "set"), 0);
    test_server_stop(&server);
}
END_TEST
