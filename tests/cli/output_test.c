#include <sys/stat.h>
#include <unistd.h>

#include "cli/fixtures.h"

static const char *const overwriting_arguments[] = {
    "report -r slow.pcap -o ./slow.pcap",
    "report -r fixed.pcap slow.pcap -o link",
    "report -r slow.pcap -w link",
    "report -r - -o slow.pcap <slow.pcap",
    "report -r fixed.pcap --keylog slow.pcap -w slow.pcap",
    "report -r fixed.pcap -w slow.pcap -o link",
    "diff fixed.pcap slow.pcap -o slow.pcap",
};

TEST_EACH(input_is_never_overwritten, COUNT_OF(overwriting_arguments))
{
    enter_capture_directory();
    const struct process_result result = shell_run(
        "ln -s slow.pcap link; cp slow.pcap copy; \"$RESPSCOPE\" %s", overwriting_arguments[_i]);
    assert_status(result, 2);
    ck_assert_int_eq(RUN("cmp", "slow.pcap", "copy").status, 0);
}

static const char *const failures[][2] = {
    {"\"$RESPSCOPE\" report -r missing.pcap", "missing.pcap"},
    {"echo no capture | \"$RESPSCOPE\" report -r -", "standard input"},
    {"ulimit -f 1; \"$RESPSCOPE\" report --format html -r slow.pcap", "File too large"},
};

TEST_EACH(failure_leaves_the_output_unchanged, COUNT_OF(failures))
{
    enter_capture_directory();
    temp_write_file("old", "old content");
    for (const char *const *name = ARGV("old", "new"); *name; name++) {
        const struct process_result failed = shell_run("%s -o %s", failures[_i][0], *name);
        assert_status(failed, 2);
        assert_contains(failed.err, failures[_i][1]);
    }
    ck_assert_str_eq(file_read("old", NULL), "old content");
    ck_assert_int_ne(access("new", F_OK), 0);
}

TEST(replaced_file_keeps_its_mode_and_links)
{
    enter_capture_directory();
    ck_assert_int_eq(chmod(temp_write_file("old", test_printf("%0100000d", 0)), 0640), 0);
    ck_assert_int_eq(symlink("old", "link.json"), 0);
    const struct process_result report = RESPSCOPE("report", "-r", "slow.pcap", "-o", "link.json");
    assert_status(report, 0);
    ck_assert_int_eq(count_calls(file_read("old", NULL), "GET"), 500);
    struct stat status;
    ck_assert_int_eq(stat("old", &status), 0);
    ck_assert_uint_eq(status.st_mode & ACCESSPERMS, 0640);
}

TEST(dev_stdout_appends_to_a_log)
{
    enter_capture_directory();
    temp_write_file("log", "earlier\n");
    shell_run("\"$RESPSCOPE\" report -r slow.pcap -o /dev/stdout >>log");
    assert_contains(file_read("log", NULL), "earlier\n");
    assert_contains(file_read("log", NULL), "round-trip-loop");
}

static const char *const failing_writes[][2] = {
    {"report -r slow.pcap >/dev/full", "cannot write to standard output: No space left"},
    {"report -r slow.pcap --format html -o /dev/full", "cannot write to /dev/full: No space left"},
    {"dump -r slow.pcap >/dev/full", "No space left"},
    {"--help >/dev/full", "No space left"},
    {"report -r slow.pcap -w saved.pcap >&-", "cannot write to standard output"},
    {"report -r slow.pcap -o nowhere/report", "cannot write to nowhere/report: No such file"},
    {"report -r slow.pcap -o .", "Is a directory"},
};

TEST_EACH(failed_write_exits_2, COUNT_OF(failing_writes))
{
    enter_capture_directory();
    const struct process_result failed = shell_run("\"$RESPSCOPE\" %s", failing_writes[_i][0]);
    assert_status(failed, 2);
    assert_contains(failed.err, failing_writes[_i][1]);
}

TEST(closed_pipe_is_not_an_error)
{
    const struct process_result piped = shell_run(
        "{ \"$RESPSCOPE\" dump -r '%s'; echo $? >&2; } | head -c 1", get_sample_path("shop"));
    ck_assert_str_eq(piped.err, "0\n");
}

static const struct {
    const char *command;
    bool has_color;
} color_cases[] = {
    {"\"$RESPSCOPE\" report -r slow.pcap", true},
    {"NO_COLOR= \"$RESPSCOPE\" report -r slow.pcap", true},
    {"NO_COLOR=1 \"$RESPSCOPE\" report -r slow.pcap", false},
    {"TERM=dumb \"$RESPSCOPE\" report -r slow.pcap", false},
    {"\"$RESPSCOPE\" report -r slow.pcap --color never", false},
    {"\"$RESPSCOPE\" report -r slow.pcap 2>&1 | cat", false},
    {"\"$RESPSCOPE\" report -r slow.pcap -o text 2>&1 | cat - text", false},
    {"\"$RESPSCOPE\" report -r slow.pcap --color always | cat", true},
};

TEST_EACH_IF(color_is_used_only_on_terminals, COUNT_OF(color_cases), require_terminal)
{
    enter_capture_directory();
    const struct process_result result = run_on_terminal(color_cases[_i].command);
    assert_contains(result.out, "round-trip-loop");
    ck_assert_int_eq(strstr(result.out, "\x1b[0m") != NULL, color_cases[_i].has_color);
}

TEST_IF(slow_input_shows_progress_on_a_terminal, require_terminal)
{
    enter_capture_directory();
    const struct process_result result =
        run_on_terminal("{ cat slow.pcap; until grep -qs Ctrl-C screen; do sleep 0.1; done; } | "
                        "\"$RESPSCOPE\" report -r - -o report");
    assert_status(result, 0);
    assert_contains(result.out, " packets in ");
    assert_contains(result.out, "\r\x1b[K");
}
