#include <signal.h>
#include <unistd.h>

#include "cli/fixtures.h"

#define RUN_ON_IDLE_PORT "\"$RESPSCOPE\" run -i lo --port 1 "

static struct process_result run_with_fail_on(const struct test_server *server, const char *program)
{
    return shell_run("\"$RESPSCOPE\" run --port %u --fail-on warning -o report.json -- "
                     "sh -c '%s | redis-cli -p %u'",
                     server->port, program, server->port);
}

TEST_IF(loop_fails_the_gate_and_its_fix_passes, require_live_redis)
{
    enter_capture_directory();
    struct test_server server = test_server_start(NULL, NULL);
    const struct process_result looping =
        run_with_fail_on(&server, "seq -f \"GET user:%g:profile\" 500");
    assert_status(looping, 1);
    assert_contains(looping.err, "listening on any");
    ck_assert_int_eq(count_calls(file_read("report.json", NULL), "GET"), 500);
    ck_assert_uint_eq(count_findings(file_read("report.json", NULL), "round-trip-loop"), 1);

    const struct process_result fixed =
        run_with_fail_on(&server, "echo MGET $(seq -f user:%g:profile 500)");
    assert_status(fixed, 0);
    ck_assert_int_eq(count_calls(file_read("report.json", NULL), "MGET"), 1);
    test_server_stop(&server);
}

TEST_IF(command_inherits_its_streams_and_no_other_state, require_capture)
{
    const char *command = "sh -c 'cat; echo warning >&2; ls /proc/$$/fd; "
                          "grep -E \"^Sig(Blk|Ign)\" /proc/self/status'";
    const struct process_result direct = shell_run("echo typed | %s", command);
    const struct process_result captured =
        shell_run("echo typed | " RUN_ON_IDLE_PORT "-o /dev/null -- %s", command);
    assert_status(captured, 0);
    assert_contains(captured.out, "typed\n");
    ck_assert_str_eq(captured.out, direct.out);
    assert_contains(captured.err, "listening on lo\nwarning\n");
}

static const struct {
    const char *arguments;
    int status;
    const char *message;
} exit_cases[] = {
    {"true", 0, ""},
    {"--fail-on warning true", 2, "no Redis traffic"},
    {"--fail-on warning sh -c 'exit 7'", 7, ""},
    {"sh -c 'kill -KILL $$'", 128 + SIGKILL, ""},
    {"no-such-program", 127, "cannot run no-such-program: No such file"},
    {"/dev/null", 126, "cannot run /dev/null: Permission denied"},
};

TEST_EACH_IF(exit_status_of_a_failing_command_is_kept, COUNT_OF(exit_cases), require_capture)
{
    const struct process_result result = shell_run(RUN_ON_IDLE_PORT "%s", exit_cases[_i].arguments);
    assert_status(result, exit_cases[_i].status);
    assert_contains(result.err, exit_cases[_i].message);
}

TEST(command_does_not_run_if_the_capture_fails)
{
    const char *marker_path = temp_get_path("ran");
    const struct process_result result =
        RESPSCOPE("run", "-i", "no-such-0", "--", "touch", marker_path);
    assert_status(result, 2);
    ck_assert_int_ne(access(marker_path, F_OK), 0);
}

static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGUSR1};

TEST_EACH_IF(signal_is_forwarded_and_the_final_traffic_is_captured, COUNT_OF(signals),
             require_live_redis)
{
    struct test_server server = test_server_start(NULL, NULL);
    const char *script = test_printf("trap 'redis-cli -p %u DEL lock; exit 5' %d; echo waiting; "
                                     "while :; do sleep 0.05; done",
                                     server.port, signals[_i]);
    const char *report = temp_get_path("report.json");
    const struct process run = START_RESPSCOPE("run", "-i", "lo", "--port", server.port_text, "-o",
                                               report, "--", "sh", "-c", script);
    process_wait_for_text(&run, "waiting");
    const struct process_result result = process_stop(&run, signals[_i]);
    assert_status(result, 5);
    ck_assert_int_eq(count_calls(file_read(report, NULL), "DEL"), 1);
    test_server_stop(&server);
}

TEST_IF(command_runs_as_the_invoker_under_sudo, require_root)
{
    const struct process_result result =
        shell_run(UNDER_SUDO " " RUN_ON_IDLE_PORT "-o /dev/null sh -c 'id -u; id -G; echo $USER'");
    ck_assert_str_eq(result.out, "65534\n65534\nnobody\n");
}

TEST_IF(command_of_root_keeps_its_capabilities, require_root)
{
    const char *command = "grep -E '^(Cap|NoNewPrivs)' /proc/self/status";
    const struct process_result direct = shell_run("%s", command);
    const struct process_result captured =
        shell_run("env -u SUDO_UID " RUN_ON_IDLE_PORT "-o /dev/null %s", command);
    ck_assert_str_eq(captured.out, direct.out);
}
