/* A host that serves many requests at once. */
#include "analyze/analysis.h"
#include "analyze/shop.h"
#include "support/test.h"

static const struct {
    double load;
    nanos work;
} paces[] = {{2, 0}, {2, 500 * MICROSECOND}, {8, 100 * MICROSECOND}, {30, 0}};

static struct shop shop_at(int setting, bool wasteful)
{
    return (struct shop){.wasteful = wasteful,
                         .load = paces[setting / SIMULATOR_CONFIGURATION_COUNT].load,
                         .work = paces[setting / SIMULATOR_CONFIGURATION_COUNT].work,
                         .requests = 1500};
}

static void expect_no_third_warning(const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->finding_count; i++) {
        const struct finding *finding = &snapshot->findings[i];
        if (finding->severity == SEVERITY_INFO || strcmp(finding->shape, "HGETALL order:*") == 0)
            continue;
        ck_assert_str_eq(finding->rule->name, "pipeline-opportunity");
        ck_assert_pstr_eq(strstr(finding->shape, "SCARD"),
                          "SCARD fans:*; ZADD trending; LPUSH viewed:*");
    }
}

TEST_EACH(a_loop_over_a_list_is_followed_through_any_pool,
          SIMULATOR_CONFIGURATION_COUNT *COUNT_OF(paces))
{
    struct simulator simulator = simulator_create(_i);
    struct shop shop = shop_at(_i, true);
    shop_plan(&shop, &simulator);
    struct analysis analysis = analyze_simulation(&simulator);
    const struct finding *loop = expect_finding(&analysis, "round-trip-loop", "HGETALL order:*");
    ck_assert_int_ge(loop->severity, SEVERITY_WARNING);
    ck_assert_str_eq(loop->source, "LRANGE user:*:orders");
    expect_near((double)loop->commands, (double)shop.looped, shop.load < 10 ? 0.12 : 0.25);
    expect_no_third_warning(analysis.snapshot);
    analysis_free(&analysis);
}

/* The two limits that doc/rules.md states. The loop may be missed there, but nothing invented. */
static bool is_beyond_the_wire(const struct simulator *simulator, const struct shop *shop)
{
    const bool has_long_pauses = shop->work > 10 * simulator->rtt;
    return (has_long_pauses && simulator->pooling != POOL_PER_CALLER) ||
           (shop->load >= 30 && simulator->pooling == POOL_MULTIPLEXED);
}

TEST_EACH(a_loop_whose_ids_no_reply_lists_is_found_in_any_pool,
          SIMULATOR_CONFIGURATION_COUNT *COUNT_OF(paces))
{
    struct simulator simulator = simulator_create(_i);
    struct shop shop = shop_at(_i, true);
    const bool has_own_connections = simulator.pooling == POOL_PER_CALLER;
    shop.unlisted = true;
    shop_plan(&shop, &simulator);
    const bool is_unsupported = is_beyond_the_wire(&simulator, &shop);
    struct analysis analysis = analyze_simulation(&simulator);
    if (is_unsupported) {
        expect_no_third_warning(analysis.snapshot);
        analysis_free(&analysis);
        return;
    }
    const struct finding *loop = expect_finding(&analysis, "round-trip-loop", "HGETALL order:*");
    expect_near((double)loop->commands, (double)shop.looped, has_own_connections ? 0.15 : 0.2);
    /* In a shared pool, concurrent requests hide the step of the sequence that has another id. */
    if (has_own_connections)
        ck_assert_uint_eq(analysis.snapshot->savings.by_severity[SEVERITY_WARNING], 2);
    expect_no_third_warning(analysis.snapshot);
    analysis_free(&analysis);
}

TEST_EACH(the_same_shop_with_pipelines_is_healthy,
          SIMULATOR_CONFIGURATION_COUNT *COUNT_OF(paces) * 2)
{
    struct simulator simulator = simulator_create(_i);
    struct shop shop = shop_at(_i % (int)(SIMULATOR_CONFIGURATION_COUNT * COUNT_OF(paces)), false);
    shop.unlisted = (size_t)_i >= SIMULATOR_CONFIGURATION_COUNT * COUNT_OF(paces);
    shop_plan(&shop, &simulator);
    struct analysis analysis = analyze_simulation(&simulator);
    expect_no_warning(&analysis);
    analysis_free(&analysis);
}
