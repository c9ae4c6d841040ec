/* Loops whose rounds differ in a word of the key or in the command. */
#include "analyze/loops.h"
#include "support/test.h"

static const char *any_currency(struct simulator *simulator, size_t among)
{
    static const char *const currencies[] = {"EUR", "USD", "JPY", "GBP", "CHF",
                                             "SEK", "NOK", "DKK", "PLN"};
    return currencies[random_next_below(&simulator->random, MIN(among, COUNT_OF(currencies)))];
}

TEST_EACH(a_loop_over_keys_with_a_few_variants_is_one_loop, SIMULATOR_CONFIGURATION_COUNT)
{
    struct simulator simulator = simulator_create(_i);
    struct caller caller = {.simulator = &simulator};
    for (int request = 0; request < 40; request++, idle(&caller))
        for (int i = 0; i < 15; i++) {
            const char *currency = any_currency(&simulator, 2 + (size_t)_i % 8);
            caller_await(&caller, VALUE_REPLY, "GET price:%u:%s", simulator_draw_id(&simulator),
                         currency);
        }
    expect_loop(&simulator, "GET price:*:*", 600, "MGET");
}

TEST_EACH(independent_requests_keep_their_variants_apart, SIMULATOR_CONFIGURATION_COUNT)
{
    struct simulator simulator = simulator_create(_i);
    struct caller caller = {.simulator = &simulator};
    for (int i = 0; i < 2000;
         i++, caller.now += simulator_draw_gap(&simulator, 2 * MAX(simulator.rtt, MILLISECOND))) {
        const char *currency = any_currency(&simulator, 3);
        caller_await(&caller, VALUE_REPLY, "GET price:%u:%s", simulator_draw_id(&simulator),
                     currency);
    }
    struct analysis analysis = analyze_simulation(&simulator);
    expect_no_warning(&analysis);
    ck_assert_uint_eq(analysis.snapshot->pattern_count, 3);
    analysis_free(&analysis);
}

static const char *const choices[] = {"SET user",     "DEL user",  "UNLINK group",
                                      "PERSIST team", "INCR rank", "DECR debt"};

TEST_EACH(a_loop_that_chooses_between_commands_is_one_loop, SIMULATOR_CONFIGURATION_COUNT)
{
    struct simulator simulator = simulator_create(_i);
    struct caller caller = {.simulator = &simulator};
    const size_t among = 2 + (size_t)_i % (COUNT_OF(choices) - 1);
    for (int request = 0; request < 20; request++, idle(&caller))
        for (int i = 0; i < 40; i++) {
            const size_t choice = random_next_below(&simulator.random, among);
            caller_await(&caller, ONE_REPLY, "%s:%u%s", choices[choice],
                         simulator_draw_id(&simulator), choice ? "" : " x");
        }
    struct analysis analysis = analyze_simulation(&simulator);
    ck_assert_uint_eq(analysis.snapshot->finding_count, 1);
    const struct finding *loop = &analysis.snapshot->findings[0];
    ck_assert(loop->steps_are_alternatives);
    ck_assert_uint_eq(loop->step_count, among);
    expect_near((double)loop->commands, 800, 0.1);
    ck_assert_str_eq(loop->fix.use, "pipeline");
    ck_assert_ptr_null(loop->fix.code);
    analysis_free(&analysis);
}

TEST_EACH(independent_requests_of_several_kinds_are_no_loop, VIEWS * 3)
{
    struct simulator simulator = simulator_create_for_view(_i);
    const nanos mean_gap = MAX(simulator.rtt, 300 * MICROSECOND) << _i / VIEWS;
    for (size_t i = 1; i < 2 + (size_t)_i % 4; i++)
        add_arrivals(&simulator, 3 * mean_gap, 3000 * mean_gap, choices[i]);
    add_arrivals(&simulator, 3 * mean_gap, 3000 * mean_gap, "GET user");
    expect_no_simulated_warning(&simulator);
}

TEST_EACH(a_step_whose_key_is_one_of_a_few_is_one_step, SIMULATOR_CONFIGURATION_COUNT)
{
    struct simulator simulator = simulator_create(_i);
    struct caller caller = {.simulator = &simulator};
    for (int request = 0; request < 20; request++, idle(&caller))
        for (int i = 0; i < 20; i++) {
            const unsigned id = simulator_draw_id(&simulator);
            caller_await(&caller, ONE_REPLY, "HSET order:%u paid 1", id);
            caller_await(&caller, ONE_REPLY, "SADD orders:%s %u", any_currency(&simulator, 4), id);
        }
    expect_loop(&simulator, "HSET order:*; SADD orders:*", 800, "pipeline");
}

TEST_EACH(a_worker_that_mostly_works_is_no_loop_of_choices, SIMULATOR_CONFIGURATION_COUNT)
{
    struct simulator simulator = simulator_create(_i);
    struct caller caller = {.simulator = &simulator};
    for (int i = 0; i < 1000; i++) {
        const size_t choice = 1 + random_next_below(&simulator.random, 4);
        caller_await(&caller, ONE_REPLY, "%s:%u", choices[choice], simulator_draw_id(&simulator));
        caller_work(&caller, 2 * MAX(simulator.rtt, MILLISECOND));
    }
    expect_no_simulated_warning(&simulator);
}
