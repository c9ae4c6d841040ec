#include "analyze/analysis.h"
#include "analyze/scenarios.h"
#include "redis/slot.h"
#include "support/test.h"

enum { SCENARIOS = LOOP_SCENARIOS + RACE_SCENARIOS + HABIT_SCENARIOS + SERVER_SCENARIOS };

static const struct scenario *get_scenario(int index)
{
    static const struct {
        const struct scenario *list;
        int count;
    } groups[] = {
        {loop_scenarios, LOOP_SCENARIOS},
        {race_scenarios, RACE_SCENARIOS},
        {habit_scenarios, HABIT_SCENARIOS},
        {server_scenarios, SERVER_SCENARIOS},
    };
    size_t group = 0;
    for (; group + 1 < COUNT_OF(groups) && index >= groups[group].count; group++)
        index -= groups[group].count;
    return &groups[group].list[index];
}

static void write_scenario(const struct scenario *scenario, struct capture_builder *builder)
{
    struct random random = {0};
    *builder = (struct capture_builder){.rtt = MILLISECOND};
    struct test_connection *app = builder_open_connection(builder, NULL, NULL);
    for (int n = 0; n < scenario->requests; n++) {
        scenario->request(app, n);
        builder_advance_time(builder,
                             scenario->pause +
                                 (nanos)random_next_below(&random, (uint64_t)scenario->pause + 1));
    }
}

/* As under `run`, since some scenarios are test suites that flush their database. */
static struct analysis analyze_scenario(struct capture_builder *builder)
{
    struct analysis analysis = {.from_run = true};
    analysis_run(&analysis, builder);
    return analysis;
}

TEST_EACH(each_scenario_gets_its_finding_and_no_other, SCENARIOS)
{
    const struct scenario *scenario = get_scenario(_i);
    struct capture_builder builder;
    write_scenario(scenario, &builder);
    struct analysis analysis = analyze_scenario(&builder);
    if (scenario->rule)
        ck_assert_str_eq(expect_only_finding(&analysis, scenario->rule, scenario->shape)->fix.use,
                         scenario->use);
    else
        expect_no_warning(&analysis);
    analysis_free(&analysis);
}

static void expect_no_other_warning(struct capture_builder *builder, const char *rule)
{
    struct analysis analysis = analyze_scenario(builder);
    for (size_t i = 0; i < analysis.snapshot->finding_count; i++)
        if (analysis.snapshot->findings[i].severity != SEVERITY_INFO)
            ck_assert_pstr_eq(analysis.snapshot->findings[i].rule->name, rule);
    analysis_free(&analysis);
}

TEST_EACH(lost_packets_create_no_warning, SCENARIOS)
{
    struct capture_builder builder;
    write_scenario(get_scenario(_i), &builder);
    drop_packets(&builder, 5);
    expect_no_other_warning(&builder, get_scenario(_i)->rule);
}

TEST_EACH(taking_snapshots_changes_no_result, SCENARIOS)
{
    struct capture_builder builder;
    struct analysis runs[] = {{.snapshots_throughout = false},
                              {.snapshots_throughout = true, .interactive = true}};
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        write_scenario(get_scenario(_i), &builder);
        analysis_run(&runs[i], &builder);
    }
    ck_assert_uint_eq(runs[0].snapshot->finding_count, runs[1].snapshot->finding_count);
    for (size_t i = 0; i < runs[0].snapshot->finding_count; i++) {
        const struct finding *plain = &runs[0].snapshot->findings[i];
        const struct finding *with_snapshots = &runs[1].snapshot->findings[i];
        ck_assert_str_eq(plain->id, with_snapshots->id);
        ck_assert_uint_eq(plain->commands, with_snapshots->commands);
        ck_assert_int_eq(plain->saving, with_snapshots->saving);
        ck_assert_uint_eq(plain->captured.entry_count, with_snapshots->captured.entry_count);
    }
    analysis_free(&runs[0]);
    analysis_free(&runs[1]);
}

static struct analysis analyze_requests(request_script *request, struct analysis analysis)
{
    struct capture_builder builder;
    write_scenario(&(struct scenario){.request = request, .requests = 101}, &builder);
    analysis_run(&analysis, &builder);
    return analysis;
}

TEST(advice_fits_what_the_server_can_do)
{
    struct analysis with_msetex =
        analyze_requests(sets_with_expiry, (struct analysis){.features.has_msetex = true});
    ck_assert_str_eq(expect_only_finding(&with_msetex, LOOP, "SET item:*")->fix.use, "MSETEX");
    struct analysis cluster = analyze_requests(sets, (struct analysis){.features.cluster = true});
    ck_assert_str_eq(expect_only_finding(&cluster, LOOP, "SET item:*")->fix.use, "pipeline");
    analysis_free(&with_msetex);
    analysis_free(&cluster);
}

static void set_keys_of_one_node(struct test_connection *app, int n)
{
    for (int id = n * 20; id < n * 20 + 20; id++) {
        struct text key = {0};
        text_printf(&key, "item:%d", id);
        if (slot_compute(bytes_from_string(text_get_string(&key))) < SLOT_COUNT / 3)
            sets(app, id);
        text_free(&key);
    }
}

TEST(keys_from_a_third_of_the_slots_reveal_a_cluster_node)
{
    struct analysis analysis = analyze_requests(set_keys_of_one_node, (struct analysis){0});
    ck_assert_str_eq(expect_only_finding(&analysis, LOOP, "SET item:*")->fix.use, "pipeline");
    analysis_free(&analysis);
}

TEST(another_rtt_restates_the_saving_and_keeps_the_id)
{
    struct analysis captured = analyze_requests(sets, (struct analysis){0});
    struct analysis restated =
        analyze_requests(sets, (struct analysis){.options = (const char *[]){"rtt", "20ms", NULL}});
    expect_near((double)captured.snapshot->findings->saving, 100 * MILLISECOND, 0.02);
    expect_near((double)restated.snapshot->findings->saving, 2000 * MILLISECOND, 0.02);
    ck_assert_str_eq(captured.snapshot->findings->id, restated.snapshot->findings->id);
    /* Saved reports and ignore lists hold ids, so this one may never change. */
    ck_assert_str_eq(captured.snapshot->findings->id, "7ba344");
    analysis_free(&captured);
    analysis_free(&restated);
}

static const struct {
    const char *name, *value;
    size_t findings, ignored_count;
} option_cases[] = {
    {"ignore", LOOP, 0, 1},           {"ignore", LOOP ":item:*", 0, 1},
    {"ignore", LOOP ":SET *", 0, 1},  {"ignore", "7ba344", 0, 1},
    {"ignore", LOOP ":user:*", 1, 0}, {"ignore", "stall", 1, 0},
    {"loop-repeats", "102", 0, 0},    {"loop-repeats", "101", 1, 0},
};

TEST_EACH(options_ignore_findings_and_change_thresholds, COUNT_OF(option_cases))
{
    const char *options[] = {option_cases[_i].name, option_cases[_i].value, NULL};
    struct analysis analysis = analyze_requests(sets, (struct analysis){.options = options});
    ck_assert_uint_eq(analysis.snapshot->finding_count, option_cases[_i].findings);
    ck_assert_uint_eq(analysis.snapshot->savings.ignored_count, option_cases[_i].ignored_count);
    analysis_free(&analysis);
}
