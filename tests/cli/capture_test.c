#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/fixtures.h"

static struct process start_capture(const struct test_server *server, const char *prefix,
                                    const char *options)
{
    const struct process capture =
        START("sh", "-c",
              test_printf("exec %s \"$RESPSCOPE\" report --format json -i lo --port %u %s", prefix,
                          server->port, options));
    process_wait_for_text(&capture, "listening on lo\n");
    return capture;
}

static void load_profiles(redisContext *connection, int count)
{
    for (int id = 0; id < count; id++)
        redis_call(connection, "GET user:%d:profile", id * 7);
}

TEST_IF(redis_benchmark_gives_every_get_and_one_loop, require_live_redis)
{
    struct test_server server = test_server_start(NULL, NULL);
    const struct process capture = start_capture(&server, "", "");
    const struct process_result load = RUN("redis-benchmark", "-p", server.port_text, "-t", "get",
                                           "-n", "20000", "-c", "1", "-r", "100000");
    assert_status(load, 0);
    const struct process_result report = process_stop(&capture, SIGINT);
    assert_status(report, 0);
    ck_assert_int_eq(count_calls(report.out, "GET"), 20000);
    ck_assert_uint_eq(count_findings(report.out, "round-trip-loop"), 1);
    ck_assert(is_capture_complete(report.out));
    test_server_stop(&server);
}

TEST_IF(sigterm_drains_the_kernel_ring, require_live_redis)
{
    struct test_server server = test_server_start(NULL, NULL);
    const struct process capture = start_capture(&server, "", "");
    kill(capture.pid, SIGSTOP);
    load_profiles(server.control, 300);
    kill(capture.pid, SIGTERM);
    const struct process_result report = process_stop(&capture, SIGCONT);
    assert_status(report, 0);
    ck_assert_int_eq(count_calls(report.out, "GET"), 300);
    test_server_stop(&server);
}

TEST_IF(saved_capture_has_mode_0600_and_gives_the_same_findings, require_live_redis)
{
    enter_capture_directory();
    struct test_server server = test_server_start(NULL, NULL);
    const struct process capture = start_capture(&server, "", "-w saved.pcap");
    load_profiles(server.control, 600);
    process_stop(&capture, SIGINT);
    const struct process_result report = RESPSCOPE("-r", "saved.pcap", "--format", "json");
    ck_assert_int_eq(count_calls(report.out, "GET"), 600);
    ck_assert_uint_eq(count_findings(report.out, "round-trip-loop"), 1);
    struct stat saved;
    ck_assert_int_eq(stat("saved.pcap", &saved), 0);
    ck_assert_uint_eq(saved.st_mode & ACCESSPERMS, 0600);
    test_server_stop(&server);
}

TEST_IF(fail_on_exits_2_without_traffic, require_capture)
{
    const struct process_result report = RESPSCOPE("report", "-i", "lo", "--port", "1",
                                                   "--duration", "50ms", "--fail-on", "warning");
    assert_status(report, 2);
    assert_contains(report.err, "no Redis traffic");
}

TEST_IF(invalid_output_is_rejected_before_the_capture_starts, require_capture)
{
    const struct process_result result =
        RESPSCOPE("report", "-i", "lo", "-o", temp_get_path("no/where"));
    assert_status(result, 2);
    assert_not_contains(result.err, "listening");
}

static const struct {
    const char *prefix;
    uid_t user;
} invokers[] = {{"env -u SUDO_UID", 0}, {UNDER_SUDO, NOBODY}};

TEST_EACH_IF(every_thread_drops_privileges_and_the_invoker_owns_the_output, 2, require_root)
{
    enter_capture_directory();
    ck_assert(chown(".", NOBODY, NOBODY) == 0 && chmod(".", 0755) == 0);
    struct test_server server = test_server_start(NULL, NULL);
    const struct process capture = start_capture(&server, invokers[_i].prefix, "-o report");
    const struct process_result credentials =
        shell_run("grep -hE '^(Uid|CapPrm|CapEff):' /proc/%d/task/*/status | sort -u", capture.pid);
    const uid_t user = invokers[_i].user;
    ck_assert_str_eq(credentials.out,
                     test_printf("CapEff:\t%016d\nCapPrm:\t%016d\nUid:\t%u\t%u\t%u\t%u\n", 0, 0,
                                 user, user, user, user));
    load_profiles(server.control, 10);
    const struct process_result result = process_stop(&capture, SIGTERM);
    assert_status(result, 0);
    ck_assert_int_eq(count_calls(file_read("report", NULL), "GET"), 10);
    struct stat report;
    ck_assert_int_eq(stat("report", &report), 0);
    ck_assert_uint_eq(report.st_uid, user);
    test_server_stop(&server);
}

static const char *require_scheduling(void)
{
    // NOLINTNEXTLINE(cert-env33-c): process_run() works only inside a test
    const int status = system("chrt --idle 0 chrt --other 0 true 2>/dev/null");
    return status == 0 && sched_getscheduler(0) == SCHED_OTHER ? require_root()
                                                               : "needs CAP_SYS_NICE";
}

static bool is_analysis_idle(const struct process *capture)
{
    return strstr(shell_run("ps -Lo cls=,comm= -p %d", capture->pid).out, "IDL respscope-batch");
}

/* A full pipe blocks the analysis thread of `dump`, so that it falls behind. */
TEST_IF(analysis_has_idle_priority_only_while_it_keeps_up, require_scheduling)
{
    struct test_server server = test_server_start(NULL, NULL);
    const char *output = temp_get_path("output");
    ck_assert_int_eq(mkfifo(output, 0600), 0);
    ck_assert_int_ge(open(output, O_RDWR | O_CLOEXEC), 0);
    const struct process dump =
        START_RESPSCOPE("dump", "-i", "lo", "--port", server.port_text, "-o", output);
    process_wait_for_text(&dump, "listening on ");
    WAIT_UNTIL(is_analysis_idle(&dump));
    RUN("redis-benchmark", "-p", server.port_text, "-t", "get", "-n", "30000", "-P", "100");
    WAIT_UNTIL(!is_analysis_idle(&dump));
    START("cat", output);
    WAIT_UNTIL(is_analysis_idle(&dump));
    test_server_stop(&server);
}

static const char *require_setcap(void)
{
    return require_root() ? require_root() : require_program("setcap");
}

TEST_IF(setcap_is_suggested_and_sufficient, require_setcap)
{
    enter_capture_directory();
    ck_assert_int_eq(RUN("cp", get_respscope_path(), "respscope").status, 0);
    const char *unprivileged_command =
        "setpriv --reuid=65534 --regid=65534 --clear-groups ./respscope run "
        "-i lo --port 1 -- grep CapEff /proc/self/status";
    const struct process_result result = shell_run("%s", unprivileged_command);
    assert_status(result, 2);
    assert_contains(result.err, "setcap");
    assert_not_contains(result.out, "CapEff");
    const struct process_result allowed =
        shell_run("setcap cap_net_raw=ep respscope && %s", unprivileged_command);
    assert_contains(allowed.err, "listening on lo");
    assert_contains(allowed.out, "CapEff:\t0000000000000000");
}

static const char *require_network_namespace(void)
{
    // NOLINTNEXTLINE(cert-env33-c): process_run() works only inside a test
    const int status = system("unshare -n ip link add v0 type veth 2>/dev/null");
    return status == 0 ? require_root() : "cannot create a veth pair in a network namespace";
}

static const struct {
    const char *arguments;
    int status;
} deletion_cases[] = {
#ifdef HAVE_LIBMICROHTTPD
    {"export --listen 127.0.0.1:0", 2},
#endif
    {"report --fail-on critical", 2},
    {"report", 0},
};

TEST_EACH_IF(deleted_interface_fails_export_and_the_gate, COUNT_OF(deletion_cases),
             require_network_namespace)
{
    enter_capture_directory();
    /* redis-cli sends a SYN to a static neighbor, so that the capture on v0 has a packet. */
    const char *script = temp_write_file(
        "script", "ip link set lo up; ip link add v0 type veth peer name v1\n"
                  "ip link set v0 up; ip link set v1 up; ip address add 192.0.2.1/24 dev v0\n"
                  "ip neighbor add 192.0.2.2 lladdr 02:00:00:00:00:02 dev v0\n"
                  "\"$RESPSCOPE\" \"$@\" -i v0 >/dev/null 2>errors &\n"
                  "until grep -qs listening errors; do sleep 0.05; done\n"
                  "capture=$!; redis-cli -h 192.0.2.2 PING &\n"
                  "until ss -Htn state syn-sent | grep -q .; do sleep 0.05; done\n"
                  "sleep 0.3 # the kernel delivers the packet after its block timeout\n"
                  "kill $!; ip link delete v0; wait $capture\n");
    const struct process_result result =
        shell_run("unshare -n sh %s %s", script, deletion_cases[_i].arguments);
    assert_status(result, deletion_cases[_i].status);
    assert_contains(file_read("errors", NULL), "Before it was stopped, the capture on v0 ended");
}
