/* End-to-end tests of `diff` on captures and saved reports. */

#include "support/capture_builder.h"
#include "support/json.h"
#include "support/process.h"
#include "support/temp_directory.h"
#include "support/test.h"
#include "support/unsafe_input.h"

#define SLOW get_sample_path("loop-slow")
#define FIXED get_sample_path("loop-fixed")
#define SHOP get_sample_path("shop")
#define GATE(before, after) RESPSCOPE("diff", before, after, "--fail-on", "warning")

static const char *save_report(const char *capture)
{
    const char *path = temp_get_path("report.json");
    const struct process_result result =
        RESPSCOPE("report", "-r", capture, "--format", "json", "-o", path);
    assert_status(result, 0);
    return path;
}

/* Records `requests` loops of `iterations` GETs each, 200 ms apart. */
static const char *record_requests(const char *name, int requests, int iterations)
{
    struct test_connection *app = builder_begin_capture();
    for (int request = 0; request < requests; request++) {
        for (int iteration = 0; iteration < iterations; iteration++)
            builder_add_call(app, "$1\r\nx\r\n", "GET item:%d", request * iterations + iteration);
        builder_advance_time(app->builder, 200 * MILLISECOND);
    }
    ck_assert_int_eq(rename(builder_finish_capture(app), temp_get_path(name)), 0);
    return temp_get_path(name);
}

TEST(a_fix_passes_the_gate_and_its_revert_fails)
{
    const struct process_result fixed = GATE(SLOW, FIXED);
    assert_status(fixed, 0);
    assert_contains(fixed.out, "Better: 1 gone.");
    const struct process_result reverted = GATE(FIXED, SLOW);
    assert_status(reverted, 1);
    assert_contains(reverted.out, "Worse: 1 new.");
    assert_contains(reverted.out, "MGET");
    assert_printable(reverted.out, 80);
    ck_assert_int_eq(RESPSCOPE("diff", FIXED, SLOW).status, 0);
}

TEST(only_the_given_severity_fails)
{
    const char *batch = get_sample_path("batch-slow");
    const char *sequence = get_sample_path("sequence-slow");
    ck_assert_int_eq(RESPSCOPE("diff", FIXED, batch, "--fail-on", "critical").status, 1);
    ck_assert_int_eq(RESPSCOPE("diff", FIXED, sequence, "--fail-on", "critical").status, 0);
}

TEST(longer_runs_are_worse_but_more_of_them_are_not)
{
    const char *before = record_requests("before.pcap", 20, 20);
    const struct process_result longer = GATE(before, record_requests("longer.pcap", 200, 20));
    assert_status(longer, 0);
    assert_contains(longer.out, "No change: 1 unchanged.");
    const struct process_result grown = GATE(before, record_requests("grown.pcap", 20, 80));
    assert_status(grown, 1);
    assert_contains(grown.out, "went from 20 to 80");
}

TEST(more_of_one_endless_loop_is_not_worse)
{
    const char *before = record_requests("before.pcap", 1, 300);
    const struct process_result result = GATE(before, record_requests("after.pcap", 1, 6000));
    assert_status(result, 0);
    assert_contains(result.out, "Inconclusive: 1 unknown.");
}

/* Records a PING, a loop one second later and, if `finished`, a QUIT after another second. */
static const char *record_job(const char *name, int iterations, bool finished)
{
    struct test_connection *app = builder_begin_capture();
    builder_add_call(app, "+PONG\r\n", "PING");
    builder_advance_time(app->builder, SECOND);
    for (int iteration = 0; iteration < iterations; iteration++)
        builder_add_call(app, "$1\r\nx\r\n", "GET item:%d", iteration);
    builder_advance_time(app->builder, SECOND);
    if (finished)
        builder_add_call(app, "+OK\r\n", "QUIT");
    ck_assert_int_eq(rename(builder_finish_capture(app), temp_get_path(name)), 0);
    return temp_get_path(name);
}

TEST(one_run_is_worse_only_if_its_end_was_seen_before)
{
    const char *after = record_job("after.pcap", 900, true);
    ck_assert_int_eq(GATE(record_job("cut.pcap", 50, false), after).status, 0);
    ck_assert_int_eq(GATE(record_job("whole.pcap", 50, true), after).status, 1);
}

static const char *record_connection(const char *name, int iterations)
{
    struct test_connection *app = builder_begin_capture();
    for (int i = 0; i < iterations; i++)
        builder_add_call(app, "$1\r\nx\r\n", "GET item:%d", i);
    builder_close_connection(app, PEER_CLIENT);
    ck_assert_int_eq(rename(builder_finish_capture(app), temp_get_path(name)), 0);
    return temp_get_path(name);
}

TEST(a_loop_that_grew_within_a_complete_connection_is_worse)
{
    const struct process_result result =
        GATE(record_connection("before.pcap", 50), record_connection("after.pcap", 5000));
    assert_status(result, 1);
    assert_contains(result.out, "went from 50 to 5,000");
}

/* tests/diff/saved/ was written by commit 5292360 from the captures beside it. Never regenerate it.
 */
#define SAVED(name) get_source_path("tests/diff/saved/" name)

/* Returns the rule, id and change of each finding in the JSON `diff`. */
static const char *list_changes(const json_t *diff)
{
    const json_t *findings = json_object_get(diff, "findings");
    const char *list = "";
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const char *fields[3] = {0};
        ck_assert_int_eq(json_unpack(json_array_get(findings, i), "{ssssss}", "rule", &fields[0],
                                     "id", &fields[1], "change", &fields[2]),
                         0);
        list = test_printf("%s%s %s %s\n", list, fields[0], fields[1], fields[2]);
    }
    return list;
}

/* Asserts that `actual` has every member of `expected`, recursively. Sentences may differ. */
static void assert_has_members(const json_t *actual, json_t *expected)
{
    const char *name = NULL;
    json_t *member = NULL;
    json_object_foreach(expected, name, member)
    {
        ck_assert_msg(json_object_get(actual, name), "%s is missing", name);
        assert_has_members(json_object_get(actual, name), member);
    }
    if (json_array_size(expected))
        assert_has_members(json_array_get(actual, 0), json_array_get(expected, 0));
    if (json_is_number(expected))
        ck_assert(json_equal(actual, expected));
}

TEST(released_reports_give_the_released_diff)
{
    json_t *expected = json_load_file(SAVED("diff.json"), 0, NULL);
    const json_t *actual = json_parse_output(
        RESPSCOPE("diff", SAVED("before.json"), SAVED("after.json"), "--format", "json"));
    assert_contains(list_changes(expected), "round-trip-loop");
    ck_assert_str_eq(list_changes(actual), list_changes(expected));
    assert_has_members(actual, expected);
    json_decref(expected);
}

TEST_EACH(a_released_report_has_the_finding_ids_of_its_capture, 2)
{
    const char *report = _i ? SAVED("after.json") : SAVED("before.json");
    const char *capture = _i ? SAVED("after.pcap.gz") : SAVED("before.pcap.gz");
    const char *expected =
        list_changes(json_parse_output(RESPSCOPE("diff", report, report, "--format", "json")));
    assert_contains(expected, " same\n");
    ck_assert_str_eq(
        list_changes(json_parse_output(RESPSCOPE("diff", report, capture, "--format", "json"))),
        expected);
}

TEST(a_saved_report_compares_like_its_capture)
{
    const char *report = save_report(SHOP);
    json_t *direct = json_parse_output(RESPSCOPE("diff", SHOP, SLOW, "--format", "json"));
    json_t *saved = json_parse_output(RESPSCOPE("diff", report, SLOW, "--format", "json"));
    ck_assert_uint_gt(json_array_size(json_object_get(direct, "findings")), 3);
    ck_assert(json_equal(json_object_get(direct, "findings"), json_object_get(saved, "findings")));
}

static const char *const transformations[] = {
    "cat",
    "sed 's/$/\\r/'",
    "tr -d '\\n'",
    "sed 's/^ */\\t/'",
    "{ printf '\\357\\273\\277'; cat; }",
    "{ printf '\\r\\n\\n'; cat; }",
    "iconv -t UTF-16",
    "gzip",
    "sed -E 's/(\"(schema|occurrences)\": [0-9]+)/\\1.0/'",
};

TEST_EACH(a_reformatted_or_compressed_report_loads, COUNT_OF(transformations))
{
    const char *transformed = temp_get_path("transformed");
    const struct process_result result =
        shell_run("%s < %s > %s && $RESPSCOPE diff %s %s", transformations[_i], save_report(SLOW),
                  transformed, transformed, SLOW);
    assert_status(result, 0);
    assert_contains(result.out, "No change: 1 unchanged.");
}

TEST(either_kind_of_input_may_come_through_a_pipe)
{
    const struct process_result report =
        shell_run("cat %s | $RESPSCOPE diff - %s", save_report(SLOW), FIXED);
    assert_contains(report.out, "Better: 1 gone.");
    const struct process_result capture =
        shell_run("cat %s | $RESPSCOPE diff %s /dev/stdin", SLOW, FIXED);
    assert_contains(capture.out, "Worse: 1 new.");
}

#define REPORT_WITH(finding) "{\"schema\": 1, \"capture\": {}, \"findings\": [" finding "]}"

static const struct {
    const char *content, *message;
} invalid_reports[] = {
    {"{\"schema\": 2, \"findings\": {}}", "has schema 2"},
    {"{\"name\": \"left-pad\"}", "not a report"},
    {"[1, 2]", "not a report"},
    {"{\"time\": 1}\n{\"time\": 2}\n", "more follows the first JSON value, on line 2"},
    {"{\"schema\": 1,\n\"findings\": [", "damaged on line 2"},
    {"{\"schema\": \033[2J", "damaged on line 1"},
    {REPORT_WITH("{\"id\": \"a\"}"), "finding 1 has no valid \"rule\""},
    {REPORT_WITH("{\"id\": \"a\", \"rule\": \"r\", \"occurrences\": 1, \"commands\": -1, "
                 "\"severity\": \"info\", \"shape\": []}"),
     "finding 1 has no valid \"commands\""},
    {"<!DOCTYPE html>\n<html lang=en>", "--format json"},
};

TEST_EACH(an_invalid_report_gets_a_specific_error, COUNT_OF(invalid_reports))
{
    const struct process_result result =
        GATE(temp_write_file("invalid.json", invalid_reports[_i].content), SLOW);
    assert_status(result, 2);
    assert_contains(result.err, "invalid.json");
    assert_contains(result.err, invalid_reports[_i].message);
    assert_printable(result.err, 1000);
    ck_assert_str_eq(result.out, "");
}

static const struct {
    const char *item;
    int count;
    const char *message;
} oversized_reports[] = {
    {"{},", 2001, "2,002 findings"},
    {"{},", 600000, "limit of 1,000,000 values"},
    {"\"[{,\\\",,,\",", 600000, "600,001 findings"}, /* punctuation in a string is not a value */
    {"                ", 4000000, "limit of 64"},
};

TEST_EACH(an_oversized_report_is_rejected_at_its_limit, COUNT_OF(oversized_reports))
{
    const struct process_result result =
        shell_run("{ echo '{\"schema\": 1, \"capture\": {}, \"findings\": ['; yes '%s' | head -n "
                  "%d; echo '0]}'; } | gzip -1 | $RESPSCOPE diff - %s",
                  oversized_reports[_i].item, oversized_reports[_i].count, SLOW);
    assert_status(result, 2);
    assert_contains(result.err, oversized_reports[_i].message);
}

TEST(a_truncated_input_fails_the_gate_with_an_error)
{
    const char *truncated = temp_get_path("truncated.pcap.gz");
    assert_status(shell_run("head -c 12000 %s > %s", SLOW, truncated), 0);
    const struct process_result result = GATE(FIXED, truncated);
    assert_status(result, 2);
    assert_contains(result.err, "--fail-on cannot pass");
    ck_assert_int_eq(GATE(truncated, SLOW).status, 2);
    ck_assert_int_eq(GATE(SLOW, save_report(truncated)).status, 2);
}

TEST(control_characters_in_a_report_are_escaped)
{
    const char *report = temp_write_file(
        "edited.json",
        REPORT_WITH("{\"id\": \"\\u0007\", \"rule\": \"\\u001b[2J\", \"severity\": \"warning\", "
                    "\"occurrences\": 9e18, \"commands\": 9e18, \"round_trips\": 9e18, "
                    "\"shape\": [\"GET \\u001b]0;x\\u0007\\n\\u202e\\\\x00 日本語\"]}"));
    const struct process_result result = RESPSCOPE("diff", report, FIXED);
    assert_status(result, 0);
    assert_contains(result.out, "GET \\x1b]0;x\\x07\\x0a\\xe2\\x80\\xae\\x00 日本語");
    assert_printable(result.out, 80);
}

TEST(an_after_without_redis_traffic_passes_no_gate)
{
    const char *empty = temp_get_path("empty.pcap");
    builder_save_pcap(&(struct capture_builder){0}, empty);
    const struct process_result result = GATE(SLOW, empty);
    assert_status(result, 2);
    assert_contains(result.out, "No Redis traffic");
    assert_not_contains(result.out, "Gone");
    ck_assert_int_eq(GATE(SLOW, save_report(empty)).status, 2);
    ck_assert_int_eq(GATE(empty, SLOW).status, 1);
}

TEST(ignoring_applies_to_saved_reports_too)
{
    const struct process_result result = RESPSCOPE("diff", FIXED, save_report(SLOW), "--fail-on",
                                                   "warning", "--ignore", "round-trip-loop:user:*");
    assert_status(result, 0);
    assert_contains(result.out, "neither side has a finding");
}
