#include "analyze/loops.h"

#include "support/test.h"

struct simulator simulator_create_for_view(int view)
{
    struct simulator simulator = simulator_create(view % VIEWS);
    simulator.random.seed = (uint64_t)view;
    simulator.joined = view % VIEWS >= SIMULATOR_CONFIGURATION_COUNT;
    simulator.monitored = view % VIEWS >= 2 * SIMULATOR_CONFIGURATION_COUNT;
    return simulator;
}

void idle(struct caller *caller)
{
    caller->now += 60 * MILLISECOND + simulator_draw_gap(caller->simulator, 30 * MILLISECOND);
}

void read_users(struct caller *caller, int count, nanos work)
{
    for (int i = 0; i < count; i++) {
        caller_await(caller, VALUE_REPLY, "GET user:%u", simulator_draw_id(caller->simulator));
        caller_work(caller, work);
    }
}

void add_arrivals(struct simulator *simulator, nanos mean_gap, nanos duration, const char *command)
{
    struct caller caller = {.simulator = simulator};
    for (size_t arrived = 0; caller.now < duration;
         caller.now += simulator_draw_gap(simulator, mean_gap)) {
        arrived += 1 + random_next_below(&simulator->random, 3);
        caller.number = 16 + arrived % 200;
        caller_send(&caller, VALUE_REPLY, "%s:%u", command, simulator_draw_id(simulator));
    }
}

void expect_loop(struct simulator *simulator, const char *shape, double commands, const char *use)
{
    /* On loopback, other callers' commands fit wholly into a loop's pauses and blur it. */
    const double tolerance = simulator->rtt < 100 * MICROSECOND ? 0.15 : 0.05;
    struct analysis analysis = analyze_simulation(simulator);
    const struct finding *loop = expect_only_finding(&analysis, LOOP, shape);
    ck_assert_int_ge(loop->severity, SEVERITY_WARNING);
    expect_near((double)loop->commands, commands, tolerance);
    ck_assert_str_eq(loop->fix.use, use);
    analysis_free(&analysis);
}

void expect_no_simulated_warning(struct simulator *simulator)
{
    struct analysis analysis = analyze_simulation(simulator);
    expect_no_warning(&analysis);
    analysis_free(&analysis);
}
