#include "cli/options.h"

#include "base/spelling.h"
#include "cli/fixtures.h"

static const char *const usage_errors[][2] = {
    {"", "Usage: respscope"},
    {"report", "no input: give -r FILE, -i IFACE, --pid PID, --cgroup PATH or --monitor URL"},
    {"reprot -r slow.pcap", "'reprot' is neither a subcommand nor a file; did you mean report?"},
    {"-r slow.pcap report", "the subcommand comes first"},
    {"report -r slow.pcap --fromat json", "unknown option --fromat; did you mean --format?"},
    {"report -r slow.pcap --sever=redis://:hunter2@localhost", "unknown option --sever; did you"},
    {"report -r slow.pcap -x", "unknown option -x"},
    {"report -r slow.pcap -output fixed.pcap", "-output needs two dashes"},
    {"report -r", "--read: needs a value"},
    {"report -r slow.pcap -o --values", "--output: needs a value"},
    {"report -r slow.pcap --output=", "--output: needs a value"},
    {"report -r slow.pcap --format csv",
     "--format: 'csv' is not text, json, html, sarif or markdown"},
    {"dump -r slow.pcap --format html", "is not text, jsonl or csv"},
    {"dump -r slow.pcap -o page.html", "dump does not write html"},
    {"dump -r slow.pcap --fail-on warning",
     "--fail-on is not for dump, but for: report, diff, run"},
    {"-r slow.pcap --min-size 1k", "--min-size is only for: dump"},
    {"report -r slow.pcap --fail-on error", "is not one of: info, warning, critical, never"},
    {"report -r slow.pcap --port 0", "'0' is not a port"},
    {"report -r slow.pcap --port 6379,65536", "'65536' is not a port"},
    {"report -i lo --duration 0", "--duration: '0' is not a time above zero"},
    {"dump -r slow.pcap --min-size big", "--min-size: 'big' is not a size"},
    {"report -r slow.pcap --rtt fast", "--rtt"},
    {"report -r slow.pcap --batch-keys many", "--batch-keys"},
    {"report -r slow.pcap --ignore round-trip-lop", "round-trip-loop"},
    {"report -r slow.pcap -i lo", "give only one of -r FILE and -i IFACE"},
    {"report -i lo tcp port 6379", "a capture filter goes in quotes after -f"},
    {"report --monitor redis://127.0.0.1:1 -w saved.pcap", "-w and -f are for packets"},
    {"report -r slow.pcap --write-limit 1M", "--write-limit needs -w"},
    {"prove -r slow.pcap --scratch", "--scratch needs --server"},
    {"diff slow.pcap", "diff takes two files"},
    {"run --fail-on warning --", "run needs a command"},
    {"report -r missing.pcap", "missing.pcap"},
    {"report -r /dev/null", "empty"},
    {"report -r /bin/sh", "/bin/sh"},
    {"report -r slow.pcap -f 'port and'", "port and"},
    {"report -r slow.pcap --from noon", "'noon' is not a time"},
    {"report -r slow.pcap --keylog missing.keys", "missing.keys"},
    {"report -r slow.pcap --config missing.ini", "missing.ini: No such file"},
    {"report -i no-such-0", "no-such-0"},
};

TEST_EACH(usage_error_is_named_and_exits_2, COUNT_OF(usage_errors))
{
    enter_capture_directory();
    const struct process_result result = shell_run("\"$RESPSCOPE\" %s", usage_errors[_i][0]);
    assert_status(result, 2);
    assert_contains(result.err, usage_errors[_i][1]);
    assert_not_contains(result.err, "hunter2");
    ck_assert_str_eq(result.out, "");
}

static struct cli_options parse_arguments(const char *const *argv)
{
    int argc = 0;
    while (argv[argc])
        argc++;
    struct cli_options options;
    struct error error;
    ck_assert_msg(options_parse(&options, argc, (char **)argv, &error), "%s", error.message);
    return options;
}

#define PARSE(...) parse_arguments(ARGV("respscope", __VA_ARGS__))

TEST(input_files_keep_their_order)
{
    struct cli_options options =
        PARSE("report", "-r", "a", "b", "--values", "c", "-r-", "--", "-d");
    static const char *const expected[] = {"a", "b", "c", "-", "-d"};
    ck_assert_uint_eq(options.session.source.file_count, COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        ck_assert_str_eq(options.session.source.files[i], expected[i]);
    options_free(&options);
}

TEST(ports_accumulate)
{
    struct cli_options options = PARSE("-i", "lo", "-p", "1", "--port=2,3", "--port", "65535");
    static const uint16_t expected[] = {1, 2, 3, 65535};
    ck_assert_uint_eq(options.session.source.port_count, COUNT_OF(expected));
    ck_assert_mem_eq(options.session.source.ports, expected, sizeof expected);
    options_free(&options);
}

TEST(options_after_the_command_of_run_are_operands)
{
    struct cli_options options = PARSE("run", "--values", "pytest", "-o", "--help");
    ck_assert(options.session.settings.show_values && !options.show_help && !options.output_path);
    ck_assert_str_eq(options.session.source.interface, "any");
    ck_assert_uint_eq(options.operands.count, 3);
    ck_assert_ptr_null(options.operands.items[3]);
    options_free(&options);
}

TEST(output_extension_selects_the_format_unless_one_is_given)
{
    struct cli_options options = PARSE("-r", "a", "-o", "v1.2/Report.HTML");
    ck_assert(options.subcommand == SUBCOMMAND_REPORT &&
              options.reporter == reporter_find_by_name("html"));
    options_free(&options);
    options = PARSE("report", "-r", "a", "-o", "report.html", "--format", "json");
    ck_assert(options.reporter == reporter_find_by_name("json"));
    options_free(&options);
}

static const char *const typos[][2] = {
    {"fromat", "; did you mean format?"},
    {"FORMAT", "; did you mean format?"},
    {"colour", "; did you mean color?"},
    {"keys", "; did you mean batch-keys?"},
    {"verbose", ""},
    {"", ""},
};

TEST_EACH(only_a_similar_name_is_suggested, COUNT_OF(typos))
{
    struct spelling spelling = {.input = typos[_i][0]};
    for (const char *const *known = ARGV("from", "format", "color", "batch-keys"); *known; known++)
        spelling_add_candidate(&spelling, *known);
    const struct label hint = spelling_format_hint(&spelling, "");
    ck_assert_str_eq(hint.text, typos[_i][1]);
}
