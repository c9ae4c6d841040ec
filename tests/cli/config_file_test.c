#include "cli/fixtures.h"
#include "cli/options.h"

static struct process_result run_report_with_config(const char *config, const char *options)
{
    enter_capture_directory();
    temp_write_file("team.ini", config);
    return shell_run("\"$RESPSCOPE\" report --format json -r slow.pcap --config team.ini %s",
                     options);
}

static const char *const suppressing_configs[] = {
    "ignore = round-trip-loop\n",
    "ignore=round-trip-loop",
    "\xef\xbb\xbfignore = round-trip-loop\r\n",
    "\xef\xbb\xbf# saved by Notepad\r\n\r\nignore = round-trip-loop\r\n",
    "# old line ends\rignore = round-trip-loop\r",
    "[accepted]\n  rtt = 1ms\n\tignore = round-trip-loop:user:* # for now\n",
    "ignore = \"round-trip-loop:user:*\" ; quoted\n",
    "Loop_Repeats: 501\n",
};

TEST_EACH(every_syntax_variant_is_loaded, COUNT_OF(suppressing_configs))
{
    const struct process_result report = run_report_with_config(suppressing_configs[_i], "");
    assert_status(report, 0);
    ck_assert_int_eq(count_calls(report.out, "GET"), 500);
    ck_assert_uint_eq(count_findings(report.out, "round-trip-loop"), 0);
}

static const char *const invalid_configs[][2] = {
    {"\n\nbatch-kyes = 5\n", "team.ini:3: unknown setting 'batch-kyes'; did you mean batch-keys?"},
    {"# a\r\nbatch-keys = many\r\n", "team.ini:2: batch-keys: "},
    {"rtt = 1ms\nignore = full-scna\n", "team.ini:2: ignore: "},
    {"rtt = 1ms\n  2ms\nfoo = 1\n", "team.ini:2: expected NAME = VALUE"},
    {"[thresholds\n", "team.ini:1: expected NAME = VALUE"},
    {"rtt =\n", "team.ini:1: rtt: needs a value"},
    {"values = maybe\n", "team.ini:1: values: 'maybe' is not one of: yes, no"},
    {"output = x\n", "team.ini:1: --output belongs on the command line"},
};

TEST_EACH(error_names_the_line, COUNT_OF(invalid_configs))
{
    const struct process_result result = run_report_with_config(invalid_configs[_i][0], "");
    assert_status(result, 2);
    assert_contains(result.err, invalid_configs[_i][1]);
}

TEST(long_value_is_not_truncated)
{
    const char *config = test_printf("filter = %*s port 1\n", 5000, "tcp and");
    const struct process_result report = run_report_with_config(config, "");
    assert_status(report, 0);
    assert_contains(report.err, "none of which matches the filter");
}

TEST(utf16_file_is_loaded)
{
    static const char text[] = "\xff\xfep\0o\0r\0t\0=\0"
                               "1\0\r\0\n\0";
    const char *config = temp_write_bytes("team.ini", text, sizeof text - 1);
    const struct process_result report =
        RESPSCOPE("-r", get_sample_path("loop-slow"), "--config", config, "--format", "json");
    assert_contains(report.err, "on ports other than");
}

TEST(file_of_the_first_release_is_loaded)
{
    const char *const *argv = ARGV("respscope", "report", "-r", "a", "--config",
                                   get_source_path("tests/cli/version-0.1.0.ini"));
    struct cli_options options;
    struct error error;
    ck_assert_msg(options_parse(&options, 6, (char **)argv, &error), "%s", error.message);
    ck_assert(options.has_fail_on && options.fail_on == SEVERITY_CRITICAL && options.show_all);
    ck_assert_str_eq(options.session.source.filter, "tcp and not port 22");
    ck_assert_uint_eq(options.session.source.port_count, 2);
    options_free(&options);

    const struct process_result report = RESPSCOPE(
        "report", "--format", "json", "-r", get_sample_path("loop-slow"), "--config", argv[5]);
    ck_assert_int_eq(count_calls(report.out, "GET"), 500);
    ck_assert_uint_eq(count_findings(report.out, "round-trip-loop"), 0);
}

TEST(command_line_overrides_the_file)
{
    const struct process_result report =
        run_report_with_config("loop-repeats = 501\nport = 1\nfail-on = warning\n",
                               "--loop-repeats 5 --port 6379 --fail-on never");
    assert_status(report, 0);
    ck_assert_uint_eq(count_findings(report.out, "round-trip-loop"), 1);
}

TEST(file_sets_fail_on_and_ignores_accumulate)
{
    const struct process_result gated = run_report_with_config("fail-on = warning\n", "");
    assert_status(gated, 1);
    const struct process_result ignored = run_report_with_config(
        "fail-on = warning\nignore = round-trip-loop\n", "--ignore full-scan");
    assert_status(ignored, 0);
}
