/* --monitor against real servers. */
#include <signal.h>

#include "server/fixtures.h"

static void send_loop_pipeline_and_script(const struct test_server *server)
{
    for (int i = 0; i < 300; i++) {
        redis_call(server->control, "GET user:%d:profile", i);
        /* The application's work, so that even the fastest machine leaves a clear gap. */
        const nanos until = clock_read(CLOCK_MONOTONIC) + 30 * MICROSECOND;
        while (clock_read(CLOCK_MONOTONIC) < until)
            continue;
    }
    for (int i = 0; i < 300; i++)
        redisAppendCommand(server->control, "EXISTS piped:%d", i);
    for (int i = 0; i < 300; i++) {
        void *reply = NULL;
        ck_assert_int_eq(redisGetReply(server->control, &reply), REDIS_OK);
        freeReplyObject(reply);
    }
    redis_call(server->control, "EVAL %s 0",
               "for i = 1, 300 do redis.call('TTL', 'lua:' .. i) end");
    redis_call(server->control, "ECHO finished");
}

/* Returns the loop's finding id, or NULL. Asserts that the pipeline and script give no warning. */
static const char *get_loop_id(struct process_result result)
{
    json_t *findings = json_get_path(json_parse_output(result), "findings");
    json_t *loop = json_find_item(findings, "shape/0", "GET user:*:profile");
    for (size_t i = 0; i < json_array_size(findings); i++)
        if (json_array_get(findings, i) != loop)
            ck_assert_str_eq(STRING_AT(json_array_get(findings, i), "severity"), "info");
    return STRING_AT(loop, "id");
}

/* Returns false if machine load distorted the client's timing so that a source found no loop. */
static bool all_sources_find_the_loop(const char *program)
{
    struct test_server server = test_server_start(program, NULL);
    const struct process redis_cli = START("redis-cli", "-p", server.port_text, "monitor");
    process_wait_for_text(&redis_cli, "OK");
    const struct process streamer =
        START_RESPSCOPE("report", "--monitor", server.url, "--duration", "60", "--format", "json");
    process_wait_for_text(&streamer, "listening on");
    const struct process sniffer =
        START_RESPSCOPE("report", "-i", "lo", "--port", server.port_text, "--format", "json");
    process_wait_for_text(&sniffer, "listening on");

    send_loop_pipeline_and_script(&server);
    process_wait_for_text(&redis_cli, "finished");
    process_stop(&redis_cli, SIGTERM);
    const char *sniffed = get_loop_id(process_stop(&sniffer, SIGINT));
    const char *streamed = get_loop_id(process_stop(&streamer, SIGINT));
    const struct process_result report =
        RESPSCOPE("report", "-r", redis_cli.out_path, "--format", "json");
    const char *saved = get_loop_id(report);
    assert_contains(report.out, "MONITOR shows no replies");
    test_server_stop(&server);
    ck_assert_pstr_eq(streamed, saved);
    if (sniffed && saved)
        ck_assert_str_eq(sniffed, saved);
    return sniffed && saved;
}

TEST_IF(a_capture_a_log_and_a_stream_find_the_same_loop, require_live_redis)
{
    WAIT_UNTIL(all_sources_find_the_loop(NULL));
    if (get_redis8_program())
        WAIT_UNTIL(all_sources_find_the_loop(get_redis8_program()));
    if (get_valkey_program())
        WAIT_UNTIL(all_sources_find_the_loop(get_valkey_program()));
}
END_TEST

TEST_IF(a_lost_monitor_connection_still_gives_a_report, require_redis)
{
    struct test_server server = test_server_start(NULL, NULL);
    const struct process streamer =
        START_RESPSCOPE("report", "--monitor", server.url, "--duration", "60", "--format", "json");
    process_wait_for_text(&streamer, "listening on");
    test_server_set_profiles(&server, 3);
    redis_call(server.control, "PING"); /* its reply follows the earlier MONITOR lines */
    redis_call(server.control, "CLIENT KILL TYPE normal");

    json_t *report = json_parse_output(process_wait(&streamer));
    ck_assert_int_eq(
        INTEGER_AT(json_find_item(json_get_path(report, "commands"), "name", "SET"), "calls"), 3);
    ck_assert_ptr_nonnull(
        json_find_item(json_get_path(report, "capture/notes"), "code", "monitor-lost"));
    ck_assert(json_is_false(json_get_path(report, "capture/complete")));
    test_server_stop(&server);
}
END_TEST
