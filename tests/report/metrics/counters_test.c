/* The counters of findings over sequences of synthetic snapshots. */
#include "base/random.h"
#include "report/metrics/metrics.h"
#include "report/metrics/samples.h"
#include "support/temp_directory.h"
#include "support/test.h"

static const struct rule_info loop = {.name = "round-trip-loop"};
static const struct rule_info polling = {.name = "busy-polling"};

static struct metrics metrics;
static struct snapshot snapshot;

/* Adds a finding to the next snapshot. `saving` is in seconds. */
static struct finding *add_finding(const struct rule_info *rule, const char *pattern,
                                   uint64_t saving)
{
    static struct finding findings[2 * MAX_FINDING_SERIES];
    static struct step steps[COUNT_OF(findings)];
    snapshot.findings = findings;
    const size_t index = snapshot.finding_count++;
    steps[index] = (struct step){test_printf("GET %s", pattern), "GET", pattern, NULL};
    findings[index] = (struct finding){.rule = rule,
                                       .confidence = CONFIDENCE_HIGH,
                                       .steps = &steps[index],
                                       .step_count = 1,
                                       .shape = steps[index].text,
                                       .saving = (nanos)saving * SECOND,
                                       .first_seen = 1,
                                       .last_seen = 2};
    findings[index].id[0] = rule->name[0];
    return &findings[index];
}

static const char *scrape_metrics(void)
{
    static const char *previous = "";
    struct text text = {0};
    metrics_render(&metrics, &snapshot, &text);
    const char *page = test_printf("%s", text_get_string(&text));
    text_free(&text);
    if (metrics.findings.count < MAX_FINDING_SERIES)
        assert_counters_monotonic(previous, page);
    snapshot.finding_count = 0;
    return previous = page;
}

static int get_avoidable_seconds(const char *page)
{
    return (int)sum_samples(page, "avoidable_wait_seconds_total");
}

TEST(merged_findings_count_once)
{
    add_finding(&loop, "cart:anna:*", 10);
    add_finding(&loop, "cart:bert:*", 20);
    add_finding(&loop, "user:*", 100);
    ck_assert_int_eq(get_avoidable_seconds(scrape_metrics()), 130);
    add_finding(&loop, "user:*", 150);
    add_finding(&loop, "cart:*:*", 35);
    const char *page = scrape_metrics();
    assert_contains(page, "pattern=\"cart:anna:*\"} 10\n");
    assert_contains(page, "pattern=\"cart:*:*\"} 5\n");
    assert_contains(page, "pattern=\"user:*\"} 150\n");
    ck_assert_int_eq(get_avoidable_seconds(page), 185);
    assert_not_contains(page,
                        "severity{rule=\"round-trip-loop\",command=\"GET\",pattern=\"cart:anna");
}

TEST(a_finding_that_changes_rules_back_and_forth_counts_once)
{
    for (int total = 10; total < 16; total++) {
        add_finding(total % 2 ? &polling : &loop, "job:*", (uint64_t)total);
        ck_assert_int_eq(get_avoidable_seconds(scrape_metrics()), total);
    }
}

TEST(a_shrinking_finding_does_not_affect_other_counters)
{
    static const struct {
        int intermittent, steady, expected;
    } scrapes[] = {{50, 1, 51}, {40, 2, 52}, {0, 3, 53}, {0, 4, 54}, {50, 5, 55}, {60, 6, 66}};
    for (size_t i = 0; i < COUNT_OF(scrapes); i++) {
        if (scrapes[i].intermittent)
            add_finding(&loop, "a:*", (uint64_t)scrapes[i].intermittent);
        add_finding(&loop, "b:*", (uint64_t)scrapes[i].steady);
        ck_assert_int_eq(get_avoidable_seconds(scrape_metrics()), scrapes[i].expected);
    }
}

TEST(a_low_confidence_saving_is_not_counted)
{
    add_finding(&loop, "a:*", 50)->confidence = CONFIDENCE_LOW;
    add_finding(&loop, "b:*", 3);
    ck_assert_int_eq(get_avoidable_seconds(scrape_metrics()), 3);
}

TEST(a_redetected_finding_counts_from_zero)
{
    add_finding(&loop, "a:*", 50);
    scrape_metrics();
    scrape_metrics();
    struct finding *redetected = add_finding(&loop, "a:*", 7);
    redetected->first_seen = redetected->last_seen = 9;
    ck_assert_int_eq(get_avoidable_seconds(scrape_metrics()), 57);
}

/* The savings of eight patterns grow randomly while the patterns merge into four, two and one. */
TEST_EACH(the_sum_is_exact_under_random_merging, 10)
{
    enum { PATTERN_COUNT = 8, ROUNDS = 40 };
    struct random random = {.seed = (uint64_t)_i};
    uint64_t savings[PATTERN_COUNT] = {0};
    for (int round = 0; round < ROUNDS; round++) {
        const int wildcard_count = round * 4 / ROUNDS;
        uint64_t expected = 0;
        for (int first = 0; first < PATTERN_COUNT; first += 1 << wildcard_count) {
            uint64_t sum = 0;
            for (int pattern_index = first; pattern_index < first + (1 << wildcard_count);
                 pattern_index++)
                sum += savings[pattern_index] += random_next_below(&random, 5);
            char *pattern = test_printf("k:%d:%d:%d:*", first >> 2, first >> 1 & 1, first & 1);
            for (int wildcard = 0; wildcard < wildcard_count; wildcard++)
                pattern[6 - 2 * wildcard] = '*';
            add_finding(random_next_below(&random, 4) ? &loop : &polling, pattern, sum);
            expected += sum;
        }
        ck_assert_int_eq(get_avoidable_seconds(scrape_metrics()), (int)expected);
    }
}

static const char *const labels[][2] = {
    {"user:*:cart", "user:*:cart"},
    {"queue:mail", "queue:*"},
    {"user:anna:cart", "user:*"},
    {"counter", "*"},
    {"counter:", "*"},
    {"", "*"},
    {"a\"} 1\\x0a:*", "a\\\"} 1\\\\x0a:*"},
};

TEST_EACH(a_label_holds_a_pattern_and_never_a_whole_key, COUNT_OF(labels))
{
    add_finding(&loop, labels[_i][0], 3);
    const char *page = scrape_metrics();
    assert_contains(page, test_printf(",pattern=\"%s\"} 3\n", labels[_i][1]));
}

TEST(excess_findings_go_to_the_overflow_series)
{
    for (int i = 0; i < MAX_FINDING_SERIES + 300; i++)
        add_finding(&loop, test_printf("k%d:*", i), 1);
    const char *page = scrape_metrics();
    ck_assert_int_eq(get_avoidable_seconds(page), MAX_FINDING_SERIES + 300);
    assert_contains(page, "command=\"(other)\",pattern=\"(other)\"} 300\n");
}

TEST(a_new_finding_replaces_the_oldest_series_that_has_ended)
{
    for (int i = 0; i < MAX_FINDING_SERIES; i++)
        add_finding(&loop, test_printf("k%d:*", i), 1)->last_seen = i == 7 ? 2 : 3;
    scrape_metrics();
    scrape_metrics();
    add_finding(&loop, "new:*", 5);
    const char *page = scrape_metrics();
    ck_assert_uint_eq(metrics.findings.count, MAX_FINDING_SERIES);
    ck_assert(strstr(page, "pattern=\"new:*\"} 5\n") && strstr(page, "\"k8:*\"") &&
              !strstr(page, "\"k7:*\""));
}

TEST(inconclusive_shapes_with_equal_labels_share_a_series)
{
    assert_contains(scrape_metrics(), "\nrespscope_inconclusive_shapes 0\n");
    const struct step steps[] = {{.command = "GET", .pattern = "flag:a"},
                                 {.command = "GET", .pattern = "flag:b"}};
    snapshot.inconclusive =
        (struct inconclusive_shape[]){{&steps[0], 1, .calls = 300}, {&steps[1], 1, .calls = 200}};
    snapshot.inconclusive_count = 2;
    const char *page = scrape_metrics();
    assert_contains(page, "\nrespscope_inconclusive_shapes 2\n");
    assert_contains(
        page, "gauge\nrespscope_inconclusive_calls{command=\"GET\",pattern=\"flag:*\"} 500\n#");
}

TEST(warnings_with_equal_codes_share_a_series)
{
    for (int i = 0; i < 3; i++)
        capture_status_add_diagnostic(&snapshot.capture_status,
                                      i ? DIAGNOSTIC_WARNING : DIAGNOSTIC_INFO, "lost-packets", 4,
                                      "lost");
    const char *page = scrape_metrics();
    assert_contains(page, "gauge\nrespscope_capture_warning{code=\"lost-packets\"} 1\n#");
    assert_contains(page, "gauge\nrespscope_capture_warning_events{code=\"lost-packets\"} 8\n#");
}

TEST(latency_buckets_are_exact_at_their_bounds)
{
    static struct histogram latencies;
    static const uint64_t microseconds[] = {0, 63, 64, 1023, 1024, 9000000};
    for (size_t i = 0; i < COUNT_OF(microseconds); i++)
        histogram_add(&latencies, microseconds[i]);
    snapshot.total = (struct traffic){.calls = 6, .timed = 6, .latencies = &latencies};
    const char *page = scrape_metrics();
    assert_contains(page, "le=\"0.000064\"} 2\n");
    assert_contains(page, "le=\"0.001024\"} 4\n");
    assert_contains(page, "le=\"8.388608\"} 5\n");
    assert_contains(page, "le=\"+Inf\"} 6\n");
}
