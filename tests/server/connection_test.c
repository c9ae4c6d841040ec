/* Connection and authentication failures, through each option that names a server. */
#include <signal.h>
#include <stdlib.h>

#include "server/fixtures.h"

static const char *format_url(const struct test_server *server, const char *credentials)
{
    return test_printf("redis://%s@127.0.0.1:%u", credentials, server->port);
}

TEST(a_refused_connection_is_reported)
{
    assert_unreachable(test_printf("redis://:s3cret@127.0.0.1:%u", find_free_port()),
                       "Connection refused");
    assert_unreachable(test_printf("unix://%s", temp_get_path("absent")), "No such file");
}
END_TEST

TEST_IF(an_unresponsive_server_times_out, require_redis)
{
    struct test_server server = test_server_start(NULL, NULL);
    kill(server.process.pid, SIGSTOP);
    assert_unreachable(test_printf("%s?timeout=100ms", format_url(&server, ":s3cret")),
                       "timed out");
    test_server_stop(&server);
}
END_TEST

TEST_IF(passwords_come_from_the_url_or_the_environment, require_redis)
{
    struct test_server server = test_server_start(NULL, ARGV("--requirepass", "right-s3cret"));
    unsetenv("REDISCLI_AUTH");
    assert_unreachable(server.url, "needs a password");
    assert_unreachable(format_url(&server, ":wrong-s3cret"), "rejected the user name or password");
    assert_reachable(format_url(&server, "default:right-s3cret"));
    setenv("REDISCLI_AUTH", "right-s3cret", 1);
    assert_reachable(server.url);

    const struct process_result result =
        RESPSCOPE("report", "--monitor", format_url(&server, "right-s3cret"), "--duration", "0.1",
                  "--format", "json");
    assert_contains(STRING_AT(json_parse_output(result), "capture/source"), server.port_text);
    assert_no_password(result);
    test_server_stop(&server);
}
END_TEST

TEST_IF(a_password_that_the_server_echoes_stays_hidden, require_redis)
{
    struct test_server server = test_server_start(NULL, ARGV("--rename-command", "AUTH", ""));
    assert_unreachable(format_url(&server, ":s3cret"), "rejected");
    test_server_stop(&server);
}
END_TEST

TEST_IF(an_unneeded_password_is_ignored, require_redis)
{
    struct test_server server = test_server_start(NULL, ARGV("--unixsocket", temp_get_path("s")));
    setenv("REDISCLI_AUTH", "for-another-server", 1);
    assert_reachable(test_printf("unix://%s?db=2", temp_get_path("s")));
    test_server_stop(&server);
}
END_TEST

TEST_IF(acl_denials_name_the_command, require_redis)
{
    struct test_server server = test_server_start(NULL, NULL);
    redis_call(server.control, "ACL SETUSER app on >s3cret ~* +@read +info -mget");
    const char *url = format_url(&server, "app:s3cret");
    const char *input = monitor_log_save_loop("GET user:#:profile", 50);

    struct process_result result = RESPSCOPE("report", "--monitor", url);
    assert_status(result, 2);
    assert_contains(result.err, "denies MONITOR");

    result = RESPSCOPE("report", "-r", input, "--server", url, "--format", "json");
    ck_assert_ptr_nonnull(json_get_path(json_parse_output(result), "findings/0"));
    assert_contains(result.out, "denies SLOWLOG");
    assert_contains(result.out, "denies CLIENT LIST");
    assert_contains(result.out, "standalone");

    result = RESPSCOPE("prove", "-r", input, "--server", url, "--format", "json");
    json_t *variants = json_get_path(json_parse_output(result), "experiments/0/variants");
    ck_assert_int_eq(INTEGER_AT(variants, "0/round_trips"), 50);
    assert_contains(STRING_AT(json_find_item(variants, "role", "advised"), "skipped"),
                    "denies MGET");
    assert_no_password(result);
    test_server_stop(&server);
}
END_TEST

TEST_IF(the_documented_acl_allows_every_query, require_redis)
{
    struct test_server server = test_server_start(NULL, NULL);
    char *command = strstr(file_read(get_source_path("doc/server.md"), NULL), "ACL SETUSER");
    ck_assert_str_eq(redis_call(server.control, strsep(&command, "\n")), "OK");
    json_t *report = json_parse_output(
        RESPSCOPE("report", "-r", get_sample_path("loop-slow"), "--format", "json", "--server",
                  test_printf("%s/2", format_url(&server, "respscope:PASSWORD"))));
    ck_assert(json_find_item(json_get_path(report, "server_facts"), "name", "version"));
    ck_assert_str_eq(redis_call(server.control, "ACL LOG"), "0");
    test_server_stop(&server);
}
END_TEST
