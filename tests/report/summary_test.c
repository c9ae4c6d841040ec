/* What every report format must state about a synthetic snapshot. */
#include <stdlib.h>

#include "report/reporter.h"
#include "support/temp_directory.h"
#include "support/test.h"

static const char *const formats[] = {"text", "html", "json"};

static const struct step step = {.text = "GET user:*", .command = "GET", .pattern = "user:*"};

static struct snapshot build_healthy_snapshot(void)
{
    return (struct snapshot){.saw_redis = true,
                             .total.calls = 4209,
                             .savings = {.rtt = NO_TIME, .assumed_rtt = NO_TIME}};
}

/* Runs of whitespace become one space, so that line wrapping does not matter. */
static const char *write_report(const char *format, const struct snapshot *snapshot)
{
    char *output = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&output, &size);
    reporter_find_by_name(format)->write_report(stream, snapshot, &(struct report_options){0});
    fclose(stream);
    char *result = test_printf("%s", output);
    char *end = result;
    for (const char *word = strtok(output, " \n"); word; word = strtok(NULL, " \n"))
        end = stpcpy(stpcpy(end, end > result ? " " : ""), word);
    free(output);
    return result;
}

TEST_EACH(an_inconclusive_shape_replaces_all_clear, COUNT_OF(formats))
{
    struct snapshot snapshot = build_healthy_snapshot();
    assert_contains(write_report(formats[_i], &snapshot), "All clear");
    snapshot.inconclusive = &(struct inconclusive_shape){&step, 1, step.text, 4209, "too few ids"};
    snapshot.inconclusive_count = 1;
    const char *output = write_report(formats[_i], &snapshot);
    assert_not_contains(output, "All clear");
    assert_contains(output, "Inconclusive: no warnings, but 1 busy command shape may hide a loop.");
    if (strcmp(formats[_i], "json") == 0) {
        assert_contains(output, "\"inconclusive\": [ { \"shape\": [ \"GET user:*\" ], \"calls\": "
                                "4209, \"reason\": \"too few ids\" } ]");
        return;
    }
    assert_contains(output, "GET user:*");
    assert_contains(output, "4,209 calls; too few ids");
    assert_contains(output, "respscope run");
    snapshot.from_run = true;
    assert_not_contains(write_report(formats[_i], &snapshot), "respscope run");
}

TEST_EACH(discarded_state_replaces_all_clear, COUNT_OF(formats))
{
    struct snapshot snapshot = build_healthy_snapshot();
    snapshot.capture_status.state_discarded = true;
    assert_contains(write_report(formats[_i], &snapshot),
                    "Inconclusive: no warnings, but a limit discarded");
}

static const struct {
    const char *command;
    uint64_t calls, errors;
    const char *expected;
} error_cases[] = {
    {"EVALSHA", 150, 120, "No warnings, but 120 of 150 EVALSHA calls failed."},
    {"SET", 50, 5, "No warnings, but 5 of 50 SET calls failed."},
    {"SET", 51, 5, "All clear"},
    {"EVALSHA", 8, 4, "All clear"},
    {"CLIENT SETINFO", 40, 40, "All clear"},
    {"HELLO", 40, 40, "All clear"},
};

TEST_EACH(a_failing_command_replaces_all_clear, COUNT_OF(error_cases))
{
    struct snapshot snapshot = build_healthy_snapshot();
    snapshot.commands =
        &(struct command_row){error_cases[_i].command,
                              {.calls = error_cases[_i].calls, .errors = error_cases[_i].errors}};
    snapshot.command_count = 1;
    assert_contains(write_report("text", &snapshot), error_cases[_i].expected);
}

static struct finding build_loop(void)
{
    static const struct rule_info rule = {.name = "round-trip-loop"};
    return (struct finding){.rule = &rule,
                            .severity = SEVERITY_WARNING,
                            .steps = &step,
                            .step_count = 1,
                            .shape = step.text,
                            .occurrences = 100,
                            .commands = 3000,
                            .saving = 3100 * MILLISECOND,
                            .round_trips_per_occurrence = 29,
                            .saving_per_occurrence = 31 * MILLISECOND,
                            .fix = {.use = "MGET", .text = "one MGET"}};
}

static const char *write_finding(const char *format, struct finding finding)
{
    struct snapshot snapshot = build_healthy_snapshot();
    snapshot.findings = &finding;
    snapshot.finding_count = snapshot.savings.by_severity[finding.severity] = 1;
    return write_report(format, &snapshot);
}

TEST_EACH(the_saving_per_occurrence_and_estimates_are_stated, 2)
{
    struct finding finding = build_loop();
    assert_contains(write_finding(formats[_i], finding),
                    "about 29 round trips and 31.0 ms each time");
    assert_not_contains(write_finding(formats[_i], finding), "estimated");
    finding.has_estimated_counts = true;
    finding.min_commands = 2400;
    assert_contains(write_finding(formats[_i], finding), "estimated; 2,400 to 3,000 commands");
    finding.occurrences = 1;
    assert_not_contains(write_finding(formats[_i], finding), "29 round trips");
}

TEST_EACH(without_times_only_round_trips_are_stated, 2)
{
    struct finding finding = build_loop();
    finding.saving = finding.saving_per_occurrence = NO_TIME;
    assert_contains(write_finding(formats[_i], finding), "aves about 29 round trips each time");
}

TEST(json_has_the_saving_per_occurrence_and_both_estimates)
{
    struct finding finding = build_loop();
    const char *exact = write_finding("json", finding);
    assert_contains(exact, "\"per_occurrence\": { \"round_trips\": 29.0, \"saving_s\": 0.031 }");
    assert_contains(exact, "\"has_estimated_counts\": false, \"min_commands\": 3000");
    finding.has_estimated_counts = true;
    finding.min_commands = 2400;
    assert_contains(write_finding("json", finding),
                    "\"has_estimated_counts\": true, \"min_commands\": 2400");
}

TEST(the_rows_of_an_advised_waterfall_add_up_to_its_total)
{
    const struct trace_entry entry = {
        .replied_at = 6 * MILLISECOND, .request = "MGET", .reply = "", .starts_round_trip = true};
    struct finding finding = build_loop();
    finding.captured = (struct trace){&entry, 1, 500, 550 * MILLISECOND};
    finding.advised = (struct trace){&entry, 1, 1, 27 * MILLISECOND};
    const char *page = write_finding("html", finding);
    assert_contains(page, "<b>27.0 ms</b>");
    assert_contains(strstr(page, "<h5>As advised"), "<span>6.00 ms</span>");
    assert_contains(strstr(page, "<h5>As advised"), "<span>21.0 ms</span>");
}

TEST(text_and_json_show_the_distribution_of_batch_sizes)
{
    static const uint64_t sizes[] = {1, 3, 3, 4, 15, 15, 1023, 5500};
    struct histogram histogram = {{0}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        histogram_add(&histogram, sizes[i]);
    struct snapshot snapshot = build_healthy_snapshot();
    snapshot.commands =
        &(struct command_row){"MGET", {.calls = 8, .batch_max = 5500, .batch_sizes = &histogram}};
    snapshot.command_count = 1;
    assert_contains(write_report("text", &snapshot),
                    "Calls by batch size 1 2-3 4-15 16-63 64-255 256-1k 1k-4k 4k+ MGET 1 2 3 1 1");
    const char *json = write_report("json", &snapshot);
    assert_contains(json, "{ \"min\": 3, \"max\": 3, \"calls\": 2 }, { \"min\": 4,");
    assert_contains(json, "{ \"min\": 960, \"max\": 1023, \"calls\": 1 }, { \"min\": 5120, "
                          "\"max\": 5500, \"calls\": 1 } ]");
}

TEST(reporters_are_found_by_name_and_extension)
{
    ck_assert_str_eq(reporter_get(0)->name, "text");
    ck_assert_ptr_eq(reporter_find_by_path("a.b/page.HTML"), reporter_find_by_name("html"));
    ck_assert_ptr_null(reporter_find_by_path("a.json/report"));
    ck_assert_ptr_null(reporter_find_by_name("txt"));
    ck_assert_str_eq(reporter_list_names(DOCUMENT_DUMP).text, "text, jsonl or csv");
    ck_assert_str_eq(reporter_list_extensions(DOCUMENT_PROOF).text, ".txt or .json");
}
