/* Matching and classification, on synthetic reports that have only the relevant fields. */
#include "analyze/analyzer.h"
#include "base/random.h"
#include "diff/diff.h"
#include "support/temp_directory.h"
#include "support/test.h"

#define LOOP "round-trip-loop"
#define BATCH "oversized-batch"
#define FROM_RUN "\"from_run\": true"
#define CLOSED "\"starts_mid_connection\": false, \"ends_mid_connection\": false"

/* Members that are 0 or NULL get a default. Strings are JSON fragments. */
struct report_spec {
    const char *findings, *patterns, *inconclusive, *capture_fields;
    int calls;
    double duration;
};

/* One finding in a capture of `calls` commands over `duration` seconds. */
struct scenario {
    int occurrences, commands, largest;
    double elapsed;
    int calls;
    double duration;
    const char *severity; /* NULL for a warning */
};

static const char *get_or_default(const char *string, const char *fallback)
{
    return string ? string : fallback;
}

static void load_input(struct diff_input *input, struct report_spec spec)
{
    const int calls = spec.calls ? spec.calls : 900;
    json_t *report = json_loads(
        test_printf(
            "{\"schema\": 1, \"capture\": {\"duration_s\": %f, %s}, \"total\": {\"calls\": %d, "
            "\"round_trips\": %d}, \"findings\": [%s], \"patterns\": [%s], \"inconclusive\": [%s]}",
            spec.duration > 0 ? spec.duration : 9,
            get_or_default(spec.capture_fields, "\"live\": false"), calls, calls,
            get_or_default(spec.findings, ""), get_or_default(spec.patterns, ""),
            get_or_default(spec.inconclusive, "")),
        0, NULL);
    struct error error = {{0}};
    ck_assert_msg(
        diff_input_load(input, "x", report, &(struct settings){0}, rule_registry_find_info, &error),
        "%s", error.message);
    json_decref(report);
}

/* The result is valid until the next call. */
static const struct diff *compare_reports(struct report_spec before, struct report_spec after)
{
    static struct diff_input inputs[2];
    static struct diff diff;
    diff_free(&diff);
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        diff_input_free(&inputs[i]);
        inputs[i] = (struct diff_input){0};
        load_input(&inputs[i], i ? after : before);
    }
    diff = diff_compare(&inputs[0], &inputs[1]);
    return &diff;
}

static const char *format_finding(const char *rule, const char *pattern, struct scenario scenario)
{
    return test_printf(
        "{\"id\": \"%c\", \"rule\": \"%s\", \"severity\": \"%s\", \"shape\": [\"GET %s\"], "
        "\"steps\": "
        "[{\"pattern\": \"%s\"}], \"occurrences\": %d, \"commands\": %d, \"round_trips\": %d, "
        "\"largest\": %d, \"elapsed_s\": %f}",
        pattern[0], rule, get_or_default(scenario.severity, "warning"), pattern, pattern,
        scenario.occurrences, scenario.commands, scenario.commands, scenario.largest,
        scenario.elapsed);
}

static struct report_spec build_report(const char *rule, struct scenario scenario,
                                       const char *capture_fields)
{
    return (struct report_spec){.findings = format_finding(rule, "a:*", scenario),
                                .capture_fields = capture_fields,
                                .calls = scenario.calls,
                                .duration = scenario.duration};
}

static struct report_spec add_finding_field(struct report_spec spec, const char *field)
{
    spec.findings = test_printf("{%s, %s", field, spec.findings + 1);
    return spec;
}

static const char *classify_only_change(struct report_spec before, struct report_spec after)
{
    const struct diff *diff = compare_reports(before, after);
    ck_assert_uint_eq(diff->change_count, 1);
    return change_type_get_name(diff->changes[0].type);
}

/* clang-format off */
static const struct {
    const char *name, *rule, *capture_fields;
    struct scenario before, after;
    const char *expected, *expected_reversed;
} cases[] = {
    {"each run grew", LOOP, 0, {50, 500, 10, .5, 900, 5, 0}, {50, 5000, 100, 5, 5400, 10, 0}, "worse", "better"},
    {"each run grew by a third", LOOP, 0, {50, 1500, 30, .5, 1900, 5, 0}, {50, 2000, 40, 1, 2400, 5, 0}, "worse", "better"},
    {"each run grew by a tenth", LOOP, 0, {50, 1500, 30, .5, 1900, 5, 0}, {50, 1700, 34, 1, 2100, 5, 0}, "same", "same"},
    {"one run among other work grew", LOOP, 0, {1, 20, 20, .02, 900, 5, 0}, {1, 400, 400, .4, 1280, 5, 0}, "worse", "better"},
    {"consecutive runs grew", LOOP, 0, {5, 50, 10, .05, 55, .055, 0}, {5, 500, 100, .5, 505, .505, 0}, "worse", "better"},
    {"fewer but far longer runs", LOOP, 0, {100, 1000, 10, 1, 2000, 9, 0}, {4, 400, 100, .4, 450, 1, 0}, "worse", "better"},
    {"longer runs lowered the throughput", LOOP, 0, {500, 5000, 10, 5, 5500, 6, 0}, {50, 5000, 100, 5, 5050, 6, 0}, "worse", "better"},
    {"it runs far more often", LOOP, 0, {10, 100, 10, .1, 9000, 20, 0}, {200, 2000, 10, 2, 10900, 22, 0}, "worse", "better"},
    {"a longer capture", LOOP, 0, {10, 100, 10, .1, 300, 2, "info"}, {500, 5000, 10, 5, 15000, 100, "critical"}, "same", "same"},
    {"a slower network", LOOP, 0, {50, 500, 10, .05, 900, 1, "info"}, {50, 500, 10, 15, 900, 30, 0}, "same", "same"},
    {"more load in the same time", LOOP, 0, {50, 500, 10, 5, 900, 10, 0}, {500, 5000, 10, 5, 9000, 10, 0}, "same", "same"},
    {"other code was fixed", LOOP, 0, {10, 100, 10, .1, 90000, 90, 0}, {10, 100, 10, .1, 300, 1, 0}, "same", "same"},
    {"an endless loop for longer", LOOP, 0, {1, 500, 500, .5, 502, .5, 0}, {1, 9000, 9000, 9, 9002, 9, 0}, "unknown", "unknown"},
    {"endless on three hosts", LOOP, 0, {3, 1500, 500, 1.5, 1500, .5, 0}, {3, 27000, 9000, 27, 27000, 9, 0}, "unknown", "unknown"},
    {"endless, split by pauses", LOOP, 0, {6, 900, 260, .9, 900, 1, 0}, {1, 9000, 9000, 9, 9000, 9, 0}, "unknown", "unknown"},
    {"a whole connection's loop grew", LOOP, CLOSED, {1, 50, 50, .05, 50, .05, 0}, {1, 5000, 5000, 5, 5000, 5, 0}, "worse", "better"},
    {"a pause split one run", LOOP, 0, {2, 500, 250, .5, 5000, 9, 0}, {1, 500, 500, .5, 5000, 9, 0}, "same", "same"},
    {"a second, shorter loop", LOOP, 0, {20, 600, 30, .6, 900, 9, 0}, {40, 700, 30, .7, 1000, 9, 0}, "same", "same"},
    {"shorter runs with a higher total", LOOP, 0, {1, 150, 150, .02, 7739, 1, 0}, {4, 175, 90, .03, 7764, 3, 0}, "same", "worse"},
    {"a batch grew", BATCH, 0, {1, 1, 1500, .01, 5, 1, 0}, {1, 1, 4000, .02, 5, 1, 0}, "worse", "better"},
    {"a batch became critical", BATCH, 0, {4, 4, 4500, .01, 50, 1, 0}, {4, 4, 5500, .02, 50, 1, "critical"}, "worse", "better"},
    {"the largest of many more", BATCH, 0, {4, 4, 3000, .01, 50, 1, 0}, {400, 400, 5500, 1, 5000, 100, "critical"}, "same", "same"},
    {"far more errors", "hidden-error", 0, {20, 20, 1, 0, 9000, 9, 0}, {900, 900, 1, 0, 9000, 9, 0}, "worse", "better"},
    {"a few more errors", "hidden-error", 0, {1, 1, 1, 0, 9000, 9, 0}, {3, 3, 1, 0, 9000, 9, 0}, "same", "same"},
    {"a stall took longer", "stall", 0, {3, 3, 4, .3, 9000, 9, 0}, {3, 3, 40, 2, 9000, 9, "critical"}, "same", "same"},
    {"a rule of a later version", "no-such-rule", 0, {20, 20, 1, 0, 9000, 9, 0}, {900, 900, 9, 0, 9000, 9, 0}, "worse", "better"},
    {"run: 5 to 100 runs", LOOP, FROM_RUN, {5, 100, 20, .1, 110, 1, 0}, {100, 2000, 20, 2, 2010, 20, 0}, "worse", "better"},
    {"run: 2 to 200 KEYS", "full-scan", FROM_RUN, {2, 2, 1, 0, 4, 1, 0}, {200, 200, 1, 0, 202, 99, 0}, "worse", "better"},
    {"run: a second loop", LOOP, FROM_RUN, {1, 150, 150, .02, 7739, 1, 0}, {4, 175, 90, .03, 7764, 3, 0}, "worse", "better"},
    {"run: its only loop grew", LOOP, FROM_RUN, {1, 50, 50, .05, 50, .05, 0}, {1, 5000, 5000, 5, 5000, 5, 0}, "worse", "better"},
    {"run: random test data", LOOP, FROM_RUN, {20, 400, 30, .4, 900, 1, 0}, {20, 430, 35, .4, 930, 1, 0}, "same", "same"},
    {"run: pauses split the runs", LOOP, FROM_RUN, {20, 2000, 100, 2, 2500, 3, 0}, {60, 2000, 70, 4, 2500, 9, 0}, "same", "same"},
    {"run: a slower machine polls more", "busy-polling", FROM_RUN, {4, 400, 100, 1, 900, 3, 0}, {4, 700, 200, 2, 1200, 5, 0}, "same", "same"},
};
/* clang-format on */

TEST_EACH(only_a_change_in_behavior_is_worse_or_better, COUNT_OF(cases))
{
    const struct report_spec first =
        build_report(cases[_i].rule, cases[_i].before, cases[_i].capture_fields);
    const struct report_spec second =
        build_report(cases[_i].rule, cases[_i].after, cases[_i].capture_fields);
    ck_assert_str_eq(
        test_printf("%s: %s, %s", cases[_i].name, classify_only_change(first, second),
                    classify_only_change(second, first)),
        test_printf("%s: %s, %s", cases[_i].name, cases[_i].expected, cases[_i].expected_reversed));
}

TEST(a_loop_over_a_reply_is_never_cut_off)
{
    const char *source = "\"source\": \"SMEMBERS s\"";
    const struct report_spec before =
        build_report(LOOP, (struct scenario){1, 20, 20, .02, 21, .021, NULL}, NULL);
    const struct report_spec after =
        build_report(LOOP, (struct scenario){1, 400, 400, .4, 401, .401, NULL}, NULL);
    ck_assert_str_eq(
        classify_only_change(add_finding_field(before, source), add_finding_field(after, source)),
        "worse");
}

TEST(estimated_counts_from_run_get_a_wider_margin)
{
    const struct report_spec before =
        build_report(LOOP, (struct scenario){20, 400, 20, .4, 900, 1, NULL}, FROM_RUN);
    const struct report_spec after =
        build_report(LOOP, (struct scenario){24, 480, 20, .4, 900, 1, NULL}, FROM_RUN);
    ck_assert_str_eq(classify_only_change(before, after), "worse");
    ck_assert_str_eq(
        classify_only_change(before, add_finding_field(after, "\"has_estimated_counts\": true")),
        "same");
}

TEST(an_older_live_baseline_is_assumed_to_come_from_run)
{
    const struct scenario few = {5, 100, 20, .1, 110, 1, NULL};
    const struct report_spec after =
        build_report(LOOP, (struct scenario){100, 2000, 20, 2, 2010, 20, NULL}, FROM_RUN);
    ck_assert_str_eq(classify_only_change(build_report(LOOP, few, "\"live\": true"), after),
                     "worse");
    ck_assert_str_eq(
        classify_only_change(build_report(LOOP, few, "\"live\": true, \"from_run\": false"), after),
        "same");
}

/* Run lengths are 5 to 100 times `factor`, short ones being the most common. */
static struct report_spec generate_runs(struct random *random, int run_count, int factor)
{
    struct scenario scenario = {.occurrences = run_count, .duration = run_count * factor * 0.3};
    for (int i = 0; i < run_count; i++) {
        const int length =
            factor * (5 + (int)random_next_below(random, 1 + random_next_below(random, 96)));
        scenario.commands += length;
        scenario.largest = MAX(scenario.largest, length);
    }
    scenario.elapsed = scenario.commands * 0.001;
    scenario.calls = scenario.commands + run_count * 20;
    return build_report(LOOP, scenario, NULL);
}

TEST_EACH(random_run_lengths_are_the_same_but_five_times_longer_ones_are_worse, 40)
{
    struct random random = {.seed = (uint64_t)_i};
    const struct report_spec before =
        generate_runs(&random, 10 + (int)random_next_below(&random, 90), 1);
    const int run_count = 10 + (int)random_next_below(&random, 2000);
    ck_assert_str_eq(classify_only_change(before, generate_runs(&random, run_count, 1)), "same");
    ck_assert_str_eq(classify_only_change(before, generate_runs(&random, run_count, 5)), "worse");
}

static const char *format_pattern(const char *pattern, const char *commands, int calls,
                                  int round_trips)
{
    return test_printf("{\"pattern\": \"%s\", \"commands\": \"%s\", \"calls\": %d, "
                       "\"round_trips\": %d, \"calls_per_round_trip\": %f}",
                       pattern, commands, calls, round_trips, (double)calls / round_trips);
}

/* Each request has a loop of 5. Fixing a loop of 30 lets the service handle 6 times as many. */
TEST(more_throughput_after_a_fix_is_not_worse)
{
    const char *slow = format_finding(LOOP, "a:*", (struct scenario){.occurrences = 100, 500, 5});
    const char *fast = format_finding(LOOP, "a:*", (struct scenario){.occurrences = 600, 3000, 5});
    const char *fixed =
        format_finding(LOOP, "b:*", (struct scenario){.occurrences = 100, 3000, 30});
    ck_assert_str_eq(
        compare_reports((struct report_spec){test_printf("%s, %s", slow, fixed), .calls = 3500},
                        (struct report_spec){fast, .calls = 3600})
            ->headline,
        "Better: 1 gone, 1 unchanged.");
    /* If the fixed problem had no finding, a pattern without findings shows the throughput. */
    ck_assert_str_eq(
        classify_only_change(
            (struct report_spec){slow, format_pattern("s:*", "GET", 200, 200), .calls = 3700},
            (struct report_spec){fast, format_pattern("s:*", "GET", 1200, 1200), .calls = 4800}),
        "same");
}

#define INCONCLUSIVE "{\"shape\": [\"GET a:*\"], \"calls\": 700, \"reason\": \"too few calls\"}"

static struct report_spec build_loop_report(void)
{
    struct report_spec spec =
        build_report(LOOP, (struct scenario){20, 600, 30, .6, 900, 9, NULL}, NULL);
    spec.patterns = format_pattern("a:*", "GET", 700, 700);
    return spec;
}

TEST(a_finding_whose_shape_is_inconclusive_is_unknown)
{
    const struct diff *diff =
        compare_reports(build_loop_report(), (struct report_spec){.inconclusive = INCONCLUSIVE});
    ck_assert_str_eq(diff->headline, "Inconclusive: 1 unknown.");
    assert_contains(diff->changes[0].reason, "too few calls");
    assert_contains(diff->notes[0], "respscope run");
    ck_assert_ptr_null(diff->gate_error);
    assert_contains(
        compare_reports((struct report_spec){0}, (struct report_spec){.inconclusive = INCONCLUSIVE})
            ->headline,
        "Inconclusive");
}

static const struct {
    const char *commands;
    int calls, round_trips, total_calls;
    const char *expected;
} remaining_traffic[] = {
    {"GET", 1400, 1400, 1800, "unknown"}, /* twice the load */
    {"GET", 100, 100, 300, "gone"},
    {"GET", 700, 700, 2100, "gone"}, /* the calls outside the loop, at 7 times the load */
    {"MGET", 700, 700, 900, "gone"},
    {"GET", 21000, 700, 900, "gone"}, /* pipelined */
};

TEST_EACH(an_undetected_loop_is_gone_only_if_its_traffic_changed, COUNT_OF(remaining_traffic))
{
    const struct report_spec after = {
        .patterns = format_pattern("a:*", remaining_traffic[_i].commands,
                                   remaining_traffic[_i].calls, remaining_traffic[_i].round_trips),
        .calls = remaining_traffic[_i].total_calls};
    ck_assert_str_eq(classify_only_change(build_loop_report(), after),
                     remaining_traffic[_i].expected);
}

TEST_EACH(a_smaller_loop_in_the_same_tests_is_better_only_if_its_traffic_fell, 2)
{
    const int round_trips = _i ? 100 : 400;
    struct report_spec before =
        build_report(LOOP, (struct scenario){10, 400, 40, .4, 900, 1, NULL}, FROM_RUN);
    struct report_spec after =
        build_report(LOOP, (struct scenario){10, 100, 10, .1, 900, 1, NULL}, FROM_RUN);
    before.patterns = format_pattern("a:*", "GET", 400, 400);
    after.patterns = format_pattern("a:*", "GET", round_trips, round_trips);
    ck_assert_str_eq(classify_only_change(before, after), _i ? "better" : "unknown");
}

TEST(a_newly_inconclusive_shape_keeps_the_headline_from_saying_better)
{
    const struct report_spec after = {
        .inconclusive = "{\"shape\": [\"HGET b:*\"], \"calls\": 200, \"reason\": \"too near\"}"};
    ck_assert_str_eq(compare_reports(build_loop_report(), after)->headline,
                     "Inconclusive: 1 gone.");
}

TEST(a_finding_is_new_unless_its_traffic_was_inconclusive_before)
{
    struct report_spec before = {.patterns = format_pattern("a:*", "GET", 700, 700),
                                 .inconclusive = INCONCLUSIVE};
    ck_assert_str_eq(classify_only_change(before, build_loop_report()), "unknown");
    before.patterns = format_pattern("a:*", "GET", 100, 100);
    before.calls = 300;
    ck_assert_str_eq(classify_only_change(before, build_loop_report()), "new");
}

static const struct {
    const char *capture_fields;
    bool fails_gate;
} limited_inputs[] = {
    {"\"inconclusive_reason\": \"the input is truncated\"", true},
    {"\"notes\": [{\"code\": \"file-cut-off\"}]", true}, /* these two are older reports */
    {"\"packets\": 900, \"dropped\": 100", true},
    {"\"has_replies\": false", false},
    {"\"inferred_calls\": 900", false},
};

TEST_EACH(a_limited_input_shows_no_finding_to_be_gone, COUNT_OF(limited_inputs))
{
    const struct report_spec limited = {.capture_fields = limited_inputs[_i].capture_fields};
    const struct diff *diff = compare_reports(build_loop_report(), limited);
    ck_assert_str_eq(diff->headline, "Inconclusive: 1 unknown.");
    ck_assert_int_eq(diff->gate_error != NULL, limited_inputs[_i].fails_gate);
    ck_assert_int_eq(compare_reports(limited, build_loop_report())->gate_error != NULL,
                     limited_inputs[_i].fails_gate);
}

#define FINDING(id, rule, shape)                                                                   \
    "{\"id\": \"" id "\", \"rule\": \"" rule "\", \"severity\": \"warning\", \"occurrences\": 9, " \
    "\"commands\": 90, " shape "}"
#define STEPS(texts) "\"shape\": [" texts "]"
#define GET(pattern) "\"shape\": [\"GET " pattern "\"], \"steps\": [{\"pattern\": \"" pattern "\"}]"

static const struct {
    const char *before, *after, *patterns_after, *headline;
} match_cases[] = {
    {FINDING("a", LOOP, GET("cart:anna")), FINDING("b", LOOP, GET("cart:*")), "",
     "No change: 1 unchanged."},
    {FINDING("a", LOOP, GET("cart:*")), FINDING("b", LOOP, GET("cart:anna")), "",
     "No change: 1 unchanged."},
    {FINDING("a", LOOP, GET("c:x:*")) "," FINDING("b", LOOP, GET("c:y:*")),
     FINDING("c", LOOP, GET("c:*:*")), "", "No change: 1 unchanged."},
    {FINDING("a", LOOP, STEPS("\"GET a:x\", \"INCR b:*\", \"DEL c\"")),
     FINDING("b", LOOP, STEPS("\"DEL c\", \"GET a:*\", \"INCR b:y\"")), "",
     "No change: 1 unchanged."},
    {FINDING("a", LOOP, STEPS("\"GET a:x\", \"GET a:y\"")), FINDING("b", LOOP, GET("a:*")), "",
     "No change: 1 unchanged."},
    {FINDING("a", LOOP, GET("a:*")), FINDING("b", LOOP, STEPS("\"GET a:*\", \"TTL a:*\"")), "",
     "Worse: 1 new, 1 gone."},
    {FINDING("a", LOOP, STEPS("\"GET a:*\", \"TTL a:*\"")), FINDING("b", LOOP, GET("a:*")), "",
     "No change: 1 unchanged."},
    {FINDING("a", LOOP, GET("a:*")), FINDING("b", LOOP, GET("b:*")), "", "Worse: 1 new, 1 gone."},
    {FINDING("a", LOOP, GET("a:*")), FINDING("a", "busy-polling", GET("a:*")), "",
     "Worse: 1 new, 1 gone."},
    {FINDING("a", LOOP, GET("a:*")),
     FINDING("b", LOOP, GET("a:x")) "," FINDING("a", LOOP, GET("a:*")), "",
     "Worse: 1 new, 1 unchanged."},
    {FINDING("a", LOOP, GET("u:*")), FINDING("b", LOOP, GET("u:*:orders")), "",
     "No change: 1 unchanged."},
    {FINDING("a", LOOP, GET("u:*")), FINDING("b", LOOP, GET("u:*:orders")),
     "{\"pattern\": \"u:*\"}, {\"pattern\": \"u:*:orders\"}", "Worse: 1 new, 1 gone."},
    {FINDING("a", LOOP, GET("a:*")), "", "", "Better: 1 gone."},
    {"", "", "", "No change: neither side has a finding."},
};

TEST_EACH(findings_match_by_id_or_by_subsuming_patterns, COUNT_OF(match_cases))
{
    const struct report_spec before = {.findings = match_cases[_i].before};
    const struct report_spec after = {.findings = match_cases[_i].after,
                                      .patterns = match_cases[_i].patterns_after};
    ck_assert_str_eq(compare_reports(before, after)->headline, match_cases[_i].headline);
}
