/* One test for each kind of evidence that the sequence detector weighs. */
#include "analyze/loops.h"
#include "support/test.h"

#define SCRIPT "EVALSHA 0123456789abcdef0123456789abcdef01234567"

static struct analysis analyze_with_option(struct simulator *simulator, const char *name,
                                           const char *value)
{
    struct capture_builder builder;
    simulator_write_capture(simulator, &builder);
    struct analysis analysis = {.options = (const char *[]){name, value, NULL}};
    analysis_run(&analysis, &builder);
    return analysis;
}

TEST_EACH(a_timer_whose_period_is_close_to_the_rtt_is_no_loop, SIMULATOR_CONFIGURATION_COUNT)
{
    struct simulator simulator = simulator_create(_i);
    const nanos period = simulator.rtt * 5 / 4 + 200 * MICROSECOND;
    struct caller caller = {.simulator = &simulator};
    for (int frame = 0; frame < 400; frame++) {
        caller.now = frame * period + (nanos)random_next_below(&simulator.random, 20 * MICROSECOND);
        caller_await(&caller, OK_REPLY, "SET frame:%d state", frame);
    }
    expect_no_simulated_warning(&simulator);
}

TEST_EACH(a_producer_that_enqueues_jobs_one_by_one_is_a_loop, SIMULATOR_CONFIGURATION_COUNT)
{
    struct simulator simulator = simulator_create(_i);
    struct caller caller = {.simulator = &simulator};
    for (int i = 0; i < 200; i++)
        caller_await(&caller, "$4\r\nabcd\r\n", SCRIPT " 1 bull:mail:wait to-%u",
                     simulator_draw_id(&simulator));
    expect_loop(&simulator, "EVALSHA 01234567 bull:mail:wait", 200, "pipeline");
}

TEST_EACH(a_worker_that_takes_jobs_by_script_is_no_loop, SIMULATOR_CONFIGURATION_COUNT)
{
    struct simulator simulator = simulator_create(_i);
    struct caller caller = {.simulator = &simulator};
    for (int i = 0; i < 200; i++) {
        struct text reply = {0};
        text_printf(&reply, "*2\r\n$4\r\nname\r\n$7\r\nto-%04d\r\n", i);
        caller_await(&caller, text_get_string(&reply), SCRIPT " 1 mail:wait %d", i);
        text_free(&reply);
    }
    expect_no_simulated_warning(&simulator);
}

TEST_EACH(a_workers_bookkeeping_is_neither_a_loop_nor_a_sequence, SIMULATOR_CONFIGURATION_COUNT)
{
    struct simulator simulator = simulator_create(_i);
    struct caller caller = {.simulator = &simulator};
    for (int i = 0; i < 100; i++) {
        const unsigned id = simulator_draw_id(&simulator);
        struct text reply = {0};
        text_printf(&reply, "*2\r\n$4\r\njobs\r\n$6\r\n%u\r\n", id);
        caller_await(&caller, text_get_string(&reply), "BLPOP jobs 5");
        text_free(&reply);
        idle(&caller);
        caller_await(&caller, ONE_REPLY, "HSET job:%u status done", id);
        caller_await(&caller, ONE_REPLY, "ZADD finished 1 %u", id);
        caller_await(&caller, ONE_REPLY, "EXPIRE job:%u 500", id);
        idle(&caller);
    }
    expect_no_simulated_warning(&simulator);
}

TEST_EACH(only_the_commands_of_one_library_form_a_sequence, 2)
{
    const bool has_one_library = _i;
    struct simulator simulator = {.rtt = MILLISECOND, .pooling = POOL_PER_CALLER};
    struct caller caller = {.simulator = &simulator};
    for (int request = 0; request < 100; request++, idle(&caller)) {
        static const char *const steps[] = {"GET session", "INCR rate", "GET cart", "GET theme"};
        const unsigned id = simulator_draw_id(&simulator);
        for (size_t i = 0; i < COUNT_OF(steps); i++) {
            caller.number = has_one_library ? 0 : MIN(i, 2);
            caller_await(&caller, ONE_REPLY, "%s:%u", steps[i], id);
        }
    }
    struct analysis analysis = analyze_simulation(&simulator);
    if (has_one_library)
        expect_only_finding(&analysis, "pipeline-opportunity",
                            "GET session:*; INCR rate:*; GET cart:*; GET theme:*");
    else
        expect_no_warning(&analysis);
    analysis_free(&analysis);
}

TEST_EACH(a_loop_of_transactions_lists_each_step, SIMULATOR_CONFIGURATION_COUNT)
{
    struct simulator simulator = simulator_create(_i);
    struct caller caller = {.simulator = &simulator};
    for (int i = 0; i < 100; i++) {
        const unsigned id = simulator_draw_id(&simulator);
        caller_await(&caller, VALUE_REPLY, "GET draft:%u", id);
        caller_await(&caller, OK_REPLY "+QUEUED\r\n*1\r\n" ONE_REPLY, "MULTI\nINCR views:%u\nEXEC",
                     id);
    }
    expect_loop(&simulator, "GET draft:*; MULTI; INCR views:*; EXEC", 400, "pipeline");
}

/* The pauses are too irregular for any other evidence. */
TEST_EACH(a_reply_lists_keys_that_have_two_ids, POOLING_COUNT)
{
    struct simulator simulator = {.rtt = MILLISECOND, .pooling = (enum pooling)_i};
    struct caller caller = {.simulator = &simulator};
    for (int request = 0; request < 20; request++, idle(&caller)) {
        const unsigned first = simulator_draw_id(&simulator);
        struct text reply = {0};
        text_add_string(&reply, "*8\r\n");
        for (unsigned i = 0; i < 8; i++)
            text_printf(&reply, "$7\r\n%07u\r\n", first + i * 7);
        caller_await(&caller, text_get_string(&reply), "SMEMBERS user:%d:orders", 100 + request);
        text_free(&reply);
        for (unsigned i = 0; i < 8; i++) {
            caller_await(&caller, VALUE_REPLY, "GET user:%d:order:%07u", 100 + request,
                         first + i * 7);
            caller.now += (nanos)random_next_below(&simulator.random, 10 * MILLISECOND);
        }
    }
    struct analysis analysis = analyze_simulation(&simulator);
    const struct finding *loop = expect_only_finding(&analysis, LOOP, "GET user:*:order:*");
    ck_assert_str_eq(loop->source, "SMEMBERS user:*:orders");
    ck_assert_uint_eq(loop->commands, 160);
    ck_assert(!loop->has_estimated_counts);
    analysis_free(&analysis);
}

/* Threads queue for an interpreter lock, so no send follows its own reply promptly. */
TEST_EACH(callers_that_keep_their_connections_reveal_a_loop_with_long_pauses, 2)
{
    const bool has_loop = _i;
    struct simulator simulator = {.rtt = 40 * MICROSECOND, .pooling = POOL_PER_CALLER};
    for (size_t number = 0; number < 16; number++) {
        struct caller caller = {&simulator, number, 0};
        for (int i = 0; i < 600; i++) {
            const uint64_t position =
                has_loop ? (uint64_t)i % 24 : random_next_below(&simulator.random, 24);
            caller.now += 200 * MICROSECOND + simulator_draw_gap(&simulator, 1500 * MICROSECOND);
            caller_await(&caller, VALUE_REPLY, position < 4 ? "GET session:%u" : "GET user:%u",
                         simulator_draw_id(&simulator));
        }
    }
    struct analysis analysis = analyze_simulation(&simulator);
    if (has_loop)
        expect_near((double)expect_only_finding(&analysis, LOOP, "GET user:*")->commands, 8000,
                    0.05);
    else
        expect_no_warning(&analysis);
    analysis_free(&analysis);
}

/* An event loop on the server's core: each reply arrives during the write, unless the server
 * stalls. */
static void send_in_event_loop(struct capture_builder *builder, size_t caller_count)
{
    struct test_connection *app = builder_open_connection(builder, NULL, NULL);
    struct random random = {0};
    for (int request = 0; request < 100; request++) {
        for (size_t sent_count = 0; sent_count < 40;) {
            const bool stalls = random_next_below(&random, 20) == 0;
            const size_t count = stalls ? MIN(caller_count, 40 - sent_count) : 1;
            for (size_t i = 0; i < count; i++, builder_advance_time(builder, 5 * MICROSECOND))
                builder_send_commands(app, "GET user:%u",
                                      (unsigned)random_next_below(&random, 99999));
            builder_advance_time(builder, stalls ? MILLISECOND : 10 * MICROSECOND);
            for (size_t i = 0; i < count; i++)
                builder_send_reply(app, VALUE_REPLY);
            builder_advance_time(builder, 15 * MICROSECOND);
            sent_count += count;
        }
        builder_advance_time(builder, 20 * MILLISECOND);
    }
}

TEST_EACH(stalls_tell_concurrent_loops_from_a_fan_out_on_loopback, 2)
{
    const bool has_loops = _i;
    struct capture_builder builder = {.rtt = 10 * MICROSECOND};
    send_in_event_loop(&builder, has_loops ? 3 : 40);
    struct analysis analysis = analyze_capture(&builder);
    if (has_loops)
        expect_near((double)expect_only_finding(&analysis, LOOP, "GET user:*")->commands, 4000,
                    0.1);
    else
        expect_no_warning(&analysis);
    analysis_free(&analysis);
}

TEST(single_reads_that_runs_absorb_make_the_count_an_estimate)
{
    struct simulator simulator = {.rtt = MILLISECOND};
    for (size_t number = 0; number < 4; number++) {
        struct caller caller = {&simulator, number, 0};
        for (int request = 0; request < 50; request++, idle(&caller))
            read_users(&caller, 20, 0);
    }
    add_arrivals(&simulator, 3 * MILLISECOND, 5 * SECOND, "GET user");
    struct analysis analysis = analyze_simulation(&simulator);
    const struct finding *loop = expect_only_finding(&analysis, LOOP, "GET user:*");
    ck_assert(loop->has_estimated_counts);
    ck_assert_uint_ge(loop->commands, 4000);
    ck_assert_uint_le(loop->min_commands, 4000);
    ck_assert_uint_ge(loop->min_commands, 2800);
    analysis_free(&analysis);
}

TEST_EACH(a_busy_shape_is_inconclusive_until_enough_of_it_was_captured, 2)
{
    const bool is_long = _i;
    struct simulator simulator = {.rtt = MILLISECOND};
    add_arrivals(&simulator, MILLISECOND, is_long ? 20 * SECOND : 200 * MILLISECOND, "GET user");
    struct analysis analysis = analyze_simulation(&simulator);
    expect_no_warning(&analysis);
    ck_assert_uint_eq(analysis.snapshot->inconclusive_count, !is_long);
    if (!is_long)
        ck_assert_str_eq(analysis.snapshot->inconclusive[0].shape, "GET user:*");
    analysis_free(&analysis);
}

TEST(concurrent_loops_are_found_after_a_long_healthy_history)
{
    struct simulator simulator = {.rtt = MILLISECOND};
    const nanos history = 1200 * SECOND;
    add_arrivals(&simulator, 20 * MILLISECOND, history, "GET user");
    for (size_t number = 0; number < 6; number++)
        read_users(
            &(struct caller){&simulator, number, history + (nanos)number * 100 * MICROSECOND}, 1000,
            0);
    struct analysis analysis = analyze_simulation(&simulator);
    expect_near((double)expect_only_finding(&analysis, LOOP, "GET user:*")->commands, 6000, 0.1);
    analysis_free(&analysis);
}

TEST(a_loop_that_has_ended_claims_no_later_calls)
{
    struct simulator simulator = {.rtt = MILLISECOND};
    read_users(&(struct caller){.simulator = &simulator}, 2000, 0);
    struct caller caller = {&simulator, 1, 70 * SECOND};
    while (caller.now < 400 * SECOND) {
        caller.now += simulator_draw_gap(&simulator, 5 * MILLISECOND);
        caller.number = 1 + random_next_below(&simulator.random, 100);
        caller_send(&caller, VALUE_REPLY, "GET user:%u", simulator_draw_id(&simulator));
    }
    expect_loop(&simulator, "GET user:*", 2000, "MGET");
}

TEST_EACH(one_run_spans_many_blocks_and_snapshots, 2)
{
    struct simulator simulator = {.rtt = MILLISECOND};
    read_users(&(struct caller){.simulator = &simulator}, 20000, 0);
    struct capture_builder builder;
    simulator_write_capture(&simulator, &builder);
    struct analysis analysis = {.snapshots_throughout = _i};
    analysis_run(&analysis, &builder);
    const struct finding *loop = expect_only_finding(&analysis, LOOP, "GET user:*");
    ck_assert_uint_eq(loop->commands, 20000);
    ck_assert_uint_eq(loop->occurrences, 1);
    ck_assert_uint_gt(loop->captured.entry_count, 0);
    analysis_free(&analysis);
}

static const struct {
    const char *name, *value;
    size_t finding_count;
} loop_options[] = {
    {"loop-gap", "2ms", 1},        {"loop-gap", "500us", 0},  {"loop-wait-share", "45%", 1},
    {"loop-wait-share", "55%", 0}, {"loop-repeats", "30", 1}, {"loop-repeats", "31", 0},
};

TEST_EACH(the_loop_options_have_their_documented_meaning, COUNT_OF(loop_options))
{
    struct simulator simulator = {.rtt = MILLISECOND};
    struct caller caller = {.simulator = &simulator};
    for (int request = 0; request < 20; request++, idle(&caller))
        read_users(&caller, 30, MILLISECOND);
    struct analysis analysis =
        analyze_with_option(&simulator, loop_options[_i].name, loop_options[_i].value);
    ck_assert_uint_eq(analysis.snapshot->finding_count, loop_options[_i].finding_count);
    analysis_free(&analysis);
}

/* Requests that each run two loops over one list. The first has `first_step_count` steps. */
static void plan_successive_loops(struct simulator *simulator, int first_step_count)
{
    struct caller caller = {.simulator = simulator};
    for (int first_id = 0; first_id < 400; first_id += 40, idle(&caller)) {
        for (int id = first_id; id < first_id + 40; id++) {
            caller_await(&caller, VALUE_REPLY, "HGET price:%d net", id);
            if (first_step_count == 2)
                caller_await(&caller, ONE_REPLY, "SCARD fans:%d", id);
        }
        for (int id = first_id; id < first_id + 40; id++)
            caller_await(&caller, VALUE_REPLY, "GET item:%d", id);
    }
}

TEST_EACH(two_loops_in_succession_over_one_list_stay_two_loops, SIMULATOR_CONFIGURATION_COUNT * 2)
{
    struct simulator simulator = simulator_create(_i);
    const int step_count = 1 + _i / SIMULATOR_CONFIGURATION_COUNT;
    plan_successive_loops(&simulator, step_count);
    struct analysis analysis = analyze_simulation(&simulator);
    ck_assert_uint_eq(analysis.snapshot->finding_count, 2);
    for (size_t i = 0; i < 2; i++) {
        const struct finding *finding = &analysis.snapshot->findings[i];
        const bool is_second = strcmp(finding->shape, "GET item:*") == 0;
        ck_assert_str_eq(finding->rule->name, LOOP);
        ck_assert_int_eq((int)finding->step_count, is_second ? 1 : step_count);
        ck_assert_uint_eq(finding->commands, 400 * finding->step_count);
    }
    analysis_free(&analysis);
}

TEST(a_loop_over_the_ids_of_an_mget_keeps_its_first_call)
{
    struct simulator simulator = simulator_create(0);
    struct caller caller = {.simulator = &simulator};
    for (int first_id = 0; first_id < 400; first_id += 20, idle(&caller)) {
        caller_await(&caller, "*2\r\n" VALUE_REPLY VALUE_REPLY, "MGET item:%d item:%d", first_id,
                     first_id + 1);
        for (int id = first_id; id < first_id + 20; id++)
            caller_await(&caller, ONE_REPLY, "SCARD fans:%d", id);
    }
    expect_loop(&simulator, "SCARD fans:*", 400, "pipeline");
}

/* The tasks of asyncio.gather() take the connections of a LIFO pool in alternating order. */
TEST_EACH(a_fan_out_over_a_pool_on_loopback_is_no_loop, 2)
{
    enum { TASK_COUNT = 20 };
    const bool is_fan_out = _i;
    struct simulator simulator = simulator_create(0);
    simulator.pooling = POOL_PER_CALLER;
    struct caller caller = {.simulator = &simulator};
    for (size_t request = 0; request < 20; request++, idle(&caller))
        for (size_t task = 0; task < TASK_COUNT; task++) {
            caller.number = !is_fan_out ? 0 : request % 2 ? task : TASK_COUNT - 1 - task;
            caller_await(&caller, VALUE_REPLY, "GET item:%u", simulator_draw_id(&simulator));
        }
    struct analysis analysis = analyze_simulation(&simulator);
    ck_assert_uint_eq(analysis.snapshot->savings.by_severity[SEVERITY_WARNING], !is_fan_out);
    analysis_free(&analysis);
}

TEST_EACH(a_pipeline_that_is_written_command_by_command_is_one_body, SIMULATOR_CONFIGURATION_COUNT)
{
    struct simulator simulator = simulator_create(_i);
    simulator.pooling = POOL_MULTIPLEXED;
    struct caller caller = {.simulator = &simulator};
    for (int i = 0; i < 300; i++) {
        caller_send(&caller, ONE_REPLY, "SADD queues default");
        caller_work(&caller, 10 * MICROSECOND);
        caller_await(&caller, ONE_REPLY, "LPUSH queue:default job%u",
                     simulator_draw_id(&simulator));
    }
    expect_loop(&simulator, "SADD queues; LPUSH queue:default", 600, "pipeline");
}

/* One shape is most of the traffic, so each connection predicts it no better than the others do. */
TEST_EACH(workers_that_never_end_a_streak_early_run_a_loop, 3)
{
    enum { LOOPS, HEARTBEATS, INDEPENDENT_REQUESTS };
    struct simulator simulator = simulator_create(0);
    simulator.pooling = POOL_PER_CALLER;
    for (size_t worker = 0; worker < 4; worker++) {
        struct caller caller = {&simulator, worker, simulator_draw_gap(&simulator, MILLISECOND)};
        for (unsigned i = 0; i < 2000; i++) {
            const bool ends_streak =
                _i == INDEPENDENT_REQUESTS ? simulator_draw_id(&simulator) % 20 == 0 : i % 20 == 0;
            caller.now += 400 * MICROSECOND + simulator_draw_gap(&simulator, 600 * MICROSECOND);
            if (ends_streak) {
                caller.now += _i == HEARTBEATS ? 0 : 5 * MILLISECOND;
                caller_await(&caller, VALUE_REPLY, "GET session:%u", simulator_draw_id(&simulator));
            }
            caller_await(&caller, VALUE_REPLY, "GET item:%u", simulator_draw_id(&simulator));
        }
    }
    struct analysis analysis = analyze_simulation(&simulator);
    if (_i == LOOPS)
        expect_near((double)expect_finding(&analysis, LOOP, "GET item:*")->commands, 8000, 0.05);
    else
        expect_no_warning(&analysis);
    analysis_free(&analysis);
}

/* The first calls of each fan-out are answered at once, and the others wait for a stalled server.
 */
TEST(a_fan_out_that_begins_serially_on_loopback_is_no_loop)
{
    struct simulator simulator = simulator_create(0);
    simulator.pooling = POOL_MULTIPLEXED;
    struct caller caller = {.simulator = &simulator};
    for (int request = 0; request < 100; request++, idle(&caller))
        for (int i = 0; i < 20; i++) {
            simulator.rtt = i < 7 ? 40 * MICROSECOND : 800 * MICROSECOND;
            if (i < 7)
                caller_await(&caller, VALUE_REPLY, "GET item:%u", simulator_draw_id(&simulator));
            else
                caller_send(&caller, VALUE_REPLY, "GET item:%u", simulator_draw_id(&simulator));
            caller_work(&caller, 20 * MICROSECOND);
        }
    simulator.rtt = 40 * MICROSECOND;
    struct analysis analysis = analyze_simulation(&simulator);
    expect_no_warning(&analysis);
    analysis_free(&analysis);
}

/* Counts alone would take each of these words for the name of a family. */
static const struct {
    const char *before_word, *after_word, *shape;
    unsigned word_count;
} split_keys[] = {
    {"cart:", ":", "GET cart:*:*", 400},
    {"tenant:", ":user:", "GET tenant:*:user:*", 40},
    {"report:", "-", "GET report:*-*", 12},
    {"product:", ":", "GET product:*:*", 4},
};

TEST_EACH(a_loop_whose_keys_have_many_patterns_is_one_loop, COUNT_OF(split_keys) * POOLING_COUNT)
{
    struct simulator simulator = simulator_create(POOLING_COUNT + _i % POOLING_COUNT);
    const size_t index = (size_t)_i / POOLING_COUNT;
    struct caller caller = {.simulator = &simulator};
    for (int request = 0; request < 12; request++, idle(&caller)) {
        caller_await(&caller, VALUE_REPLY, "GET session:%u", simulator_draw_id(&simulator));
        for (int i = 0; i < 25; i++) {
            const unsigned word = simulator_draw_id(&simulator) % split_keys[index].word_count;
            caller_await(&caller, VALUE_REPLY, "GET %sko%cu%ca%s%u", split_keys[index].before_word,
                         'g' + word % 20, 'g' + word / 20, split_keys[index].after_word,
                         simulator_draw_id(&simulator));
        }
    }
    struct analysis analysis = analyze_simulation(&simulator);
    /* The first run may end before it has shown enough siblings. */
    expect_near((double)expect_only_finding(&analysis, LOOP, split_keys[index].shape)->commands,
                300, 0.1);
    analysis_free(&analysis);
}

TEST_EACH(the_families_of_a_long_body_or_sequence_stay_apart, 2)
{
    static const char *const names[] = {"name", "mail", "city", "plan", "role",
                                        "team", "zone", "lang", "rank"};
    const bool is_loop = _i;
    struct simulator simulator = simulator_create(POOLING_COUNT);
    struct caller caller = {.simulator = &simulator};
    for (int pass = 0; pass < 40; pass++) {
        const unsigned id = simulator_draw_id(&simulator);
        for (size_t i = 0; i < COUNT_OF(names); i++)
            caller_await(&caller, VALUE_REPLY, "GET app:%s:%u", names[i],
                         is_loop ? id : simulator_draw_id(&simulator));
        if (!is_loop)
            idle(&caller);
    }
    struct analysis analysis = analyze_simulation(&simulator);
    ck_assert_uint_eq(analysis.snapshot->savings.by_severity[SEVERITY_WARNING], 1);
    ck_assert_str_eq(analysis.snapshot->findings[0].rule->name,
                     is_loop ? LOOP : "pipeline-opportunity");
    ck_assert_uint_eq(analysis.snapshot->findings[0].step_count, COUNT_OF(names));
    analysis_free(&analysis);
}

/* A loop looks like this if its pool lends it another connection every few iterations, and if it
 * pauses for longer than a call. */
TEST(a_shape_that_its_connections_tend_to_repeat_is_inconclusive)
{
    struct simulator simulator = simulator_create(2 * POOLING_COUNT + POOL_PER_CALLER);
    enum { CALLER_COUNT = 32, CALLS_PER_CONNECTION = 3 };
    for (size_t number = 0; number < CALLER_COUNT; number++) {
        struct caller caller = {&simulator, number,
                                simulator_draw_gap(&simulator, 50 * MILLISECOND)};
        for (size_t i = 0; i < 30 * CALLS_PER_CONNECTION; i++) {
            if (i % CALLS_PER_CONNECTION == 0)
                for (int j = 0; j < CALLS_PER_CONNECTION; j++) {
                    caller_await(&caller, VALUE_REPLY, "GET page%c:%u",
                                 'a' + simulator_draw_id(&simulator) % 20,
                                 simulator_draw_id(&simulator));
                    caller.now += 3 * MILLISECOND + simulator_draw_gap(&simulator, MILLISECOND);
                }
            caller_await(&caller, VALUE_REPLY, "GET item:%u", simulator_draw_id(&simulator));
            caller.now += 3 * MILLISECOND + simulator_draw_gap(&simulator, MILLISECOND);
        }
    }
    struct analysis analysis = analyze_simulation(&simulator);
    expect_no_warning(&analysis);
    ck_assert_uint_ge(analysis.snapshot->inconclusive_count, 1);
    ck_assert_str_eq(analysis.snapshot->inconclusive[0].shape, "GET item:*");
    ck_assert(strstr(analysis.snapshot->inconclusive[0].reason, "connections tend to repeat"));
    analysis_free(&analysis);
}
