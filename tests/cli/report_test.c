#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/fixtures.h"

static const struct {
    const char *arguments;
    int status;
    const char *message;
} gates[] = {
    {"slow.pcap", 0, ""},
    {"slow.pcap --fail-on warning", 1, "--fail-on warning: reached by 1 finding"},
    {"slow.pcap --fail-on warning --ignore round-trip-loop", 0, ""},
    {"fixed.pcap --fail-on warning", 0, ""},
    {"empty.pcap", 0, ""},
    {"empty.pcap --format json", 0, "no Redis traffic in empty.pcap: no packets"},
    {"empty.pcap --fail-on critical", 2, "no Redis traffic in empty.pcap"},
    {"slow.pcap --port 1 --fail-on warning", 2, "no Redis traffic in slow.pcap"},
};

TEST_EACH(fail_on_sets_the_exit_status_and_the_report_is_written, COUNT_OF(gates))
{
    enter_capture_directory();
    const struct process_result report =
        shell_run("\"$RESPSCOPE\" report -r %s", gates[_i].arguments);
    assert_status(report, gates[_i].status);
    assert_contains(report.err, gates[_i].message);
    ck_assert_uint_gt(report.out_size, 0);
}

static const char *const truncated_input_commands[] = {
    "head -c -100 fixed.pcap >cut; \"$RESPSCOPE\" report cut",
    "gzip <fixed.pcap | head -c -8 >cut; \"$RESPSCOPE\" report cut",
    "gzip <fixed.pcap | head -c -8 | \"$RESPSCOPE\" report -r -",
};

TEST_EACH(truncated_input_does_not_pass_the_gate, COUNT_OF(truncated_input_commands))
{
    enter_capture_directory();
    const struct process_result report =
        shell_run("%s --fail-on warning", truncated_input_commands[_i]);
    assert_status(report, 2);
    assert_contains(report.err, "--fail-on cannot pass");
    assert_contains(report.err, "truncated");
}

TEST(fail_on_critical_ignores_warnings)
{
    const struct process_result batch =
        RESPSCOPE("-r", get_sample_path("batch-slow"), "--fail-on", "critical");
    assert_status(batch, 1);
    const struct process_result below_threshold =
        RESPSCOPE("-r", get_sample_path("batch-slow"), "--fail-on", "critical",
                  "--batch-keys-critical", "9000");
    assert_status(below_threshold, 0);
}

TEST(default_subcommand_prints_the_text_report_without_a_terminal)
{
    const struct process_result implicit = RESPSCOPE("-r", get_sample_path("shop"));
    const struct process_result report = RESPSCOPE("report", get_sample_path("shop"));
    assert_status(implicit, 0);
    assert_contains(implicit.out, "round-trip-loop");
    ck_assert_str_eq(implicit.out, report.out);
    ck_assert_str_eq(implicit.err, "");
}

TEST(truncated_capture_gives_a_warning_and_its_complete_packets)
{
    enter_capture_directory();
    const struct process_result report =
        shell_run("head -c -9000 slow.pcap >cut.pcap; \"$RESPSCOPE\" -r cut.pcap --format json");
    assert_status(report, 0);
    assert_contains(report.err, "respscope: warning: ");
    ck_assert(!is_capture_complete(report.out));
    ck_assert_int_gt(count_calls(report.out, "GET"), 400);
}

TEST(input_timing_does_not_change_the_report)
{
    const char *report = "\"$RESPSCOPE\" report --format json -r -";
    const struct process_result fast =
        shell_run("gzip -dc '%s' | %s", get_sample_path("shop"), report);
    const struct process_result slow =
        shell_run("gzip -dc '%s' | split -b 150001 --filter 'cat; sleep 0.03' | %s",
                  get_sample_path("shop"), report);
    assert_status(slow, 0);
    ck_assert_int_gt(count_calls(fast.out, "HGETALL"), 0);
    ck_assert_msg(strcmp(fast.out, slow.out) == 0, "the reports differ");
}

static int count_unread_bytes(int pipe)
{
    int count = -1;
    ioctl(pipe, FIONREAD, &count);
    return count;
}

/* Leaves the pipe open, as a running tcpdump does. */
static struct process start_on_open_pipe(const char *subcommand, const char *format,
                                         const char *output)
{
    enter_capture_directory();
    ck_assert_int_eq(mkfifo("pipe", 0600), 0);
    const int pipe = open("pipe", O_RDWR | O_CLOEXEC);
    const struct process reader =
        START_RESPSCOPE(subcommand, "--format", format, "-r", "pipe", "-o", output);
    shell_run("cat slow.pcap >pipe");
    WAIT_UNTIL(count_unread_bytes(pipe) == 0);
    return reader;
}

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP};

TEST_EACH(signal_ends_a_pipe_with_a_complete_report, COUNT_OF(stop_signals))
{
    const struct process reader = start_on_open_pipe("report", "json", "-");
    const struct process_result report = process_stop(&reader, stop_signals[_i]);
    assert_status(report, 0);
    ck_assert_int_eq(count_calls(report.out, "GET"), 500);
}

TEST(batches_are_flushed_while_the_input_is_idle)
{
    const struct process reader = start_on_open_pipe("dump", "text", "-");
    process_wait_for_text(&reader, "user:1499:profile");
    process_stop(&reader, SIGTERM);
}

static bool interrupt_and_check_exit(pid_t pid)
{
    kill(pid, SIGINT);
    return strstr(file_read(test_printf("/proc/%d/status", pid), NULL), "zombie");
}

TEST(second_interrupt_terminates_a_blocked_process)
{
    const char *blocked = temp_get_path("blocked");
    ck_assert_int_eq(mkfifo(blocked, 0600), 0);
    const int pipe = open(blocked, O_RDWR | O_CLOEXEC);
    const struct process dump =
        START_RESPSCOPE("dump", "-r", get_sample_path("shop"), "-o", blocked);
    WAIT_UNTIL(count_unread_bytes(pipe) > fcntl(pipe, F_GETPIPE_SZ) - 8192);
    WAIT_UNTIL(interrupt_and_check_exit(dump.pid));
    ck_assert_int_eq(process_wait(&dump).status, 128 + SIGINT);
}
