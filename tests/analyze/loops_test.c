/* Each test runs for every pooling, RTT and place of capture. */
#include "analyze/loops.h"
#include "support/test.h"

TEST_EACH(the_saving_is_the_network_and_never_the_application, SIMULATOR_CONFIGURATION_COUNT)
{
    struct simulator simulator = simulator_create(_i);
    const nanos rtt = simulator.rtt;
    read_users(&(struct caller){.simulator = &simulator}, 300, rtt);
    struct analysis analysis = analyze_simulation(&simulator);
    const struct finding *loop = expect_only_finding(&analysis, LOOP, "GET user:*");
    ck_assert_uint_eq(loop->commands, 300);
    ck_assert_uint_eq(loop->occurrences, 1);
    ck_assert_int_ge(analysis.snapshot->savings.waiting, loop->network + loop->server);
    ck_assert_double_lt(analysis.snapshot->savings.avoidable_share, 1);
    expect_near((double)loop->saving, 299.0 * (double)(rtt + 30 * MICROSECOND), 0.06);
    expect_near((double)loop->application, 299.0 * (double)(rtt + 40 * MICROSECOND), 0.06);
    analysis_free(&analysis);
}

TEST_EACH(five_rounds_a_request_are_a_loop, SIMULATOR_CONFIGURATION_COUNT)
{
    struct simulator simulator = simulator_create(_i);
    struct caller caller = {.simulator = &simulator};
    for (int request = 0; request < 40; request++, idle(&caller))
        read_users(&caller, 5, 0);
    expect_loop(&simulator, "GET user:*", 200, "MGET");
}

TEST_EACH(a_loop_is_found_among_other_traffic, SIMULATOR_CONFIGURATION_COUNT)
{
    struct simulator simulator = simulator_create(_i);
    struct caller caller = {.simulator = &simulator, .now = 100 * MILLISECOND};
    read_users(&caller, 400, 0);
    add_arrivals(&simulator, 8 * (simulator.rtt + 70 * MICROSECOND), caller.now + 100 * MILLISECOND,
                 "GET page");
    expect_loop(&simulator, "GET user:*", 400, "MGET");
}

TEST_EACH(a_body_of_several_steps_is_one_loop_in_its_own_order, SIMULATOR_CONFIGURATION_COUNT)
{
    struct simulator simulator = simulator_create(_i);
    struct caller caller = {.simulator = &simulator};
    caller_await(&caller, ONE_REPLY, "SADD tags:1 new");
    for (int i = 0; i < 100; i++) {
        const unsigned id = simulator_draw_id(&simulator);
        caller_await(&caller, ONE_REPLY, "HSET doc:%u title x", id);
        caller_await(&caller, ONE_REPLY, "EXPIRE doc:%u 60", id);
        caller_await(&caller, ONE_REPLY, "SADD tags:%u new", id);
    }
    expect_loop(&simulator, "HSET doc:*; EXPIRE doc:*; SADD tags:*", 300, "pipeline");
}

TEST_EACH(a_loop_over_cluster_nodes_gets_no_mget, SIMULATOR_CONFIGURATION_COUNT)
{
    struct simulator simulator = simulator_create(_i);
    simulator.nodes = 3;
    read_users(&(struct caller){.simulator = &simulator}, 300, 0);
    expect_loop(&simulator, "GET user:*", 300, "pipeline");
}

TEST_EACH(threads_that_run_one_loop_share_one_finding, SIMULATOR_CONFIGURATION_COUNT)
{
    struct simulator simulator = simulator_create(_i);
    for (size_t thread = 0; thread < 6; thread++)
        read_users(
            &(struct caller){&simulator, thread, simulator_draw_gap(&simulator, simulator.rtt)},
            150, 100 * MICROSECOND);
    expect_loop(&simulator, "GET user:*", 900, "MGET");
}

TEST_EACH(requests_that_overlap_now_and_then_count_in_full, SIMULATOR_CONFIGURATION_COUNT)
{
    struct simulator simulator = simulator_create(_i);
    nanos arrival = 0;
    for (size_t request = 0; request < 80; request++) {
        arrival += simulator_draw_gap(&simulator, 20 * simulator.rtt);
        read_users(&(struct caller){&simulator, request, arrival}, 12, 0);
    }
    expect_loop(&simulator, "GET user:*", 960, "MGET");
}

TEST_EACH(pings_between_the_steps_hide_no_loop, SIMULATOR_CONFIGURATION_COUNT)
{
    struct simulator simulator = simulator_create(_i);
    struct caller caller = {.simulator = &simulator};
    for (int i = 0; i < 200; i++) {
        caller_await(&caller, "+PONG\r\n", "PING");
        read_users(&caller, 1, 0);
    }
    struct analysis analysis = analyze_simulation(&simulator);
    ck_assert_uint_eq(expect_finding(&analysis, LOOP, "GET user:*")->commands, 200);
    ck_assert_int_le(analysis.snapshot->savings.avoidable, caller.now);
    analysis_free(&analysis);
}

TEST_EACH(the_reply_that_listed_the_keys_is_the_source, SIMULATOR_CONFIGURATION_COUNT)
{
    struct simulator simulator = simulator_create(_i);
    struct caller caller = {.simulator = &simulator};
    for (unsigned request = 0; request < 30; request++) {
        const unsigned first = simulator_draw_id(&simulator);
        struct text members = {0};
        text_add_string(&members, "*7\r\n");
        for (unsigned i = 0; i < 7; i++)
            text_printf(&members, "$7\r\n%07u\r\n", first + i * 13);
        caller_await(&caller, text_get_string(&members), "SMEMBERS customer:%u:orders", request);
        text_free(&members);
        for (unsigned i = 0; i < 7; i++)
            caller_await(&caller, VALUE_REPLY, "HGET order:%07u total", first + i * 13);
        if (request % 2)
            idle(&caller);
    }
    struct analysis analysis = analyze_simulation(&simulator);
    const struct finding *loop = expect_only_finding(&analysis, LOOP, "HGET order:*");
    ck_assert_str_eq(loop->source, "SMEMBERS customer:*:orders");
    ck_assert_uint_eq(loop->occurrences, 30);
    ck_assert_str_eq(loop->fix.use, "pipeline");
    analysis_free(&analysis);
}

static void handle_request(struct caller *caller)
{
    const unsigned user = simulator_draw_id(caller->simulator);
    caller_await(caller, VALUE_REPLY, "GET prefs:%u", user);
    caller_await(caller, ONE_REPLY, "SCARD friends:%u", user);
    caller_await(caller, ONE_REPLY, "ZADD seen 1 %u", user);
    caller_await(caller, ONE_REPLY, "LPUSH history:%u viewed", user);
}

TEST_EACH(a_handlers_commands_are_one_sequence_at_any_load, SIMULATOR_CONFIGURATION_COUNT * 2)
{
    struct simulator simulator = simulator_create(_i);
    const nanos length = 4 * (simulator.rtt + 70 * MICROSECOND);
    nanos arrival = 0;
    for (size_t request = 0; request < 200; request++) {
        arrival += simulator_draw_gap(&simulator, _i < SIMULATOR_CONFIGURATION_COUNT
                                                      ? 50 * MILLISECOND + length
                                                      : 2 * length);
        handle_request(&(struct caller){&simulator, request, arrival});
    }
    struct analysis analysis = analyze_simulation(&simulator);
    const struct finding *sequence =
        expect_only_finding(&analysis, "pipeline-opportunity",
                            "GET prefs:*; SCARD friends:*; ZADD seen; LPUSH history:*");
    expect_near((double)sequence->occurrences, 200,
                _i < SIMULATOR_CONFIGURATION_COUNT ? 0.15 : 0.4);
    analysis_free(&analysis);
}

static const double loads[] = {0.02, 0.1, 0.3, 1, 3, 10, 30};

TEST_EACH(independent_requests_are_no_loop_at_any_load, VIEWS *COUNT_OF(loads))
{
    struct simulator simulator = simulator_create_for_view(_i);
    const nanos gap = (nanos)((double)(simulator.rtt + 30 * MICROSECOND) / loads[_i / VIEWS]);
    add_arrivals(&simulator, gap, 3000 * gap, "GET session");
    expect_no_simulated_warning(&simulator);
}

TEST_EACH(independent_requests_of_several_kinds_are_no_sequence, VIEWS *COUNT_OF(loads))
{
    struct simulator simulator = simulator_create_for_view(_i);
    const nanos gap = (nanos)(3 * (double)(simulator.rtt + 30 * MICROSECOND) / loads[_i / VIEWS]);
    add_arrivals(&simulator, gap, 800 * gap, "GET session");
    add_arrivals(&simulator, gap, 800 * gap, "GET page");
    add_arrivals(&simulator, 4 * gap, 800 * gap, "GET banner");
    expect_no_simulated_warning(&simulator);
}

TEST_EACH(requests_that_queue_for_one_worker_are_no_loop, VIEWS * 2)
{
    struct simulator simulator = simulator_create_for_view(_i);
    struct caller worker = {.simulator = &simulator};
    const nanos service = simulator.rtt + 370 * MICROSECOND;
    nanos arrival = 0;
    for (int request = 0; request < 2000; request++) {
        arrival += simulator_draw_gap(&simulator, _i < VIEWS ? service * 4 : service * 10 / 6);
        worker.now = MAX(worker.now, arrival);
        read_users(&worker, 1, 300 * MICROSECOND);
    }
    expect_no_simulated_warning(&simulator);
}

TEST_EACH(commands_in_flight_together_are_no_loop, SIMULATOR_CONFIGURATION_COUNT * 3)
{
    static const nanos spacings[] = {5 * MICROSECOND, 40 * MICROSECOND, 150 * MICROSECOND};
    struct simulator simulator = simulator_create(_i);
    simulator.pooling = POOL_MULTIPLEXED;
    struct caller caller = {.simulator = &simulator};
    for (int request = 0; request < 10; request++, idle(&caller))
        for (int i = 0; i < 100; i++) {
            caller_send(&caller, VALUE_REPLY, "GET user:%d", i);
            caller.now +=
                5 * MICROSECOND +
                simulator_draw_gap(&simulator, spacings[_i / SIMULATOR_CONFIGURATION_COUNT]);
        }
    expect_no_simulated_warning(&simulator);
}

TEST_EACH(a_paced_writer_is_no_loop, VIEWS)
{
    struct simulator simulator = simulator_create_for_view(_i);
    struct caller caller = {.simulator = &simulator};
    for (int i = 0; i < 200; i++) {
        caller_await(&caller, OK_REPLY, "SET sensor:%d 20", i);
        caller_work(&caller, 5 * MILLISECOND + simulator.rtt * 6);
    }
    expect_no_simulated_warning(&simulator);
}

TEST_EACH(without_a_handshake_the_rtt_is_a_bound, SIMULATOR_CONFIGURATION_COUNT)
{
    struct simulator simulator = simulator_create(_i);
    simulator.joined = true;
    const bool is_rotating = simulator.pooling == POOL_FIFO;
    const nanos rtt = simulator.rtt;
    read_users(&(struct caller){.simulator = &simulator}, 300, 0);
    struct analysis analysis = analyze_simulation(&simulator);
    const struct finding *loop = expect_only_finding(&analysis, LOOP, "GET user:*");
    ck_assert(loop->rtt_is_bound);
    ck_assert_int_ge(loop->rtt, rtt);
    /* The bound is the idle time of a connection, which is a whole rotation of a FIFO pool. */
    ck_assert_int_le(loop->rtt, (rtt + 100 * MICROSECOND) * (is_rotating ? FIFO_POOL_SIZE : 1));
    analysis_free(&analysis);
}

TEST_EACH(a_loop_that_loss_cuts_into_pieces_is_still_a_loop, 3)
{
    struct simulator simulator = {.rtt = MILLISECOND};
    read_users(&(struct caller){.simulator = &simulator}, 600, 0);
    struct capture_builder builder;
    simulator_write_capture(&simulator, &builder);
    drop_packets(&builder, 1 + 2 * (unsigned)_i);
    struct analysis analysis = analyze_capture(&builder);
    ck_assert_int_ge(expect_only_finding(&analysis, LOOP, "GET user:*")->severity,
                     SEVERITY_WARNING);
    analysis_free(&analysis);
}

TEST_EACH(loss_makes_no_loop_of_independent_requests,
          SIMULATOR_CONFIGURATION_COUNT *COUNT_OF(loads))
{
    struct simulator simulator = simulator_create(_i);
    const nanos gap = (nanos)((double)(simulator.rtt + 30 * MICROSECOND) /
                              loads[_i / SIMULATOR_CONFIGURATION_COUNT]);
    add_arrivals(&simulator, gap, 1000 * gap, "GET session");
    struct capture_builder builder;
    simulator_write_capture(&simulator, &builder);
    drop_packets(&builder, 5);
    struct analysis analysis = analyze_capture(&builder);
    expect_no_warning(&analysis);
    analysis_free(&analysis);
}

/* At the server and without a handshake, the writer's pauses could be the network. */
TEST_EACH(a_joined_paced_writer_is_no_loop_however_the_capture_ends, 2)
{
    struct capture_builder builder = {.rtt = 40 * MICROSECOND};
    struct test_connection *writer = builder_join_connection(&builder, NULL, NULL);
    for (int i = 0; i < 200; i++) {
        builder_add_call(writer, OK_REPLY, "SET sensor:%d 20", i);
        builder_advance_time(&builder, 10 * MILLISECOND);
    }
    if (_i == 0)
        builder_close_connection(writer, PEER_CLIENT);
    else
        builder_add_call(builder_open_connection(&builder, NULL, NULL), "+PONG\r\n", "PING");
    struct analysis analysis = analyze_capture(&builder);
    expect_no_warning(&analysis);
    analysis_free(&analysis);
}

TEST_EACH(a_key_that_every_request_reads_is_neither_polled_nor_read_twice,
          SIMULATOR_CONFIGURATION_COUNT *COUNT_OF(loads))
{
    struct simulator simulator = simulator_create(_i);
    const nanos gap = (nanos)((double)(simulator.rtt + 30 * MICROSECOND) /
                              loads[_i / SIMULATOR_CONFIGURATION_COUNT]);
    struct caller caller = {.simulator = &simulator};
    for (size_t request = 0; request < 1000; request++) {
        caller.number = request % 200;
        caller.now += simulator_draw_gap(&simulator, gap);
        caller_send(&caller, VALUE_REPLY, "GET settings");
    }
    expect_no_simulated_warning(&simulator);
}

TEST_EACH(a_timer_is_no_loop_however_much_of_it_is_waiting, SIMULATOR_CONFIGURATION_COUNT)
{
    struct simulator simulator = simulator_create(_i);
    const nanos period = MAX(simulator.rtt * 3, MILLISECOND);
    struct caller caller = {.simulator = &simulator};
    for (int frame = 0; frame < 200; frame++) {
        caller.now = frame * period + (nanos)random_next_below(&simulator.random, 60 * MICROSECOND);
        caller_await(&caller, OK_REPLY, "SET frame:%d state", frame);
    }
    expect_no_simulated_warning(&simulator);
}

TEST_EACH(work_that_alternates_is_no_timer, SIMULATOR_CONFIGURATION_COUNT)
{
    struct simulator simulator = simulator_create(_i);
    struct caller caller = {.simulator = &simulator};
    for (int i = 0; i < 200; i++) {
        caller_await(&caller, VALUE_REPLY, "GET user:%d", i);
        caller.now += i % 2 ? simulator.rtt / 4 : simulator.rtt;
    }
    expect_loop(&simulator, "GET user:*", 200, "MGET");
}

TEST_EACH(a_loop_over_urls_is_found_from_its_first_round, SIMULATOR_CONFIGURATION_COUNT)
{
    static const char *const words[] = {"shoes", "hats", "bags", "sale", "kids",  "blog",
                                        "about", "help", "news", "jobs", "press", "gifts"};
    struct simulator simulator = simulator_create(_i);
    struct caller caller = {.simulator = &simulator};
    for (int i = 0; i < 200; i++) {
        const char *parts[3];
        for (size_t part = 0; part < COUNT_OF(parts); part++)
            parts[part] = words[random_next_below(&simulator.random, COUNT_OF(words))];
        caller_await(&caller, VALUE_REPLY, "GET page:https://shop.example/%s/%s?p=%d&q=%s",
                     parts[0], parts[1], i % 7, parts[2]);
    }
    expect_loop(&simulator, "GET page:https://shop.example/*", 200, "MGET");
}

TEST(a_reply_that_listed_the_members_is_a_source_too)
{
    struct simulator simulator = {.rtt = MILLISECOND};
    struct caller caller = {.simulator = &simulator};
    for (int request = 0; request < 20; request++, idle(&caller)) {
        caller_await(&caller, "*5\r\n+ann\r\n+bob\r\n+cy\r\n+dee\r\n+eve\r\n",
                     "SMEMBERS friends:%d", request);
        for (const char *const *name = (const char *[]){"eve", "ann", "cy", "bob", "dee", NULL};
             *name; name++)
            caller_await(&caller, VALUE_REPLY, "ZSCORE scores %s", *name);
    }
    struct analysis analysis = analyze_simulation(&simulator);
    ck_assert_str_eq(expect_only_finding(&analysis, LOOP, "ZSCORE scores")->source,
                     "SMEMBERS friends:*");
    analysis_free(&analysis);
}

TEST_EACH(a_long_loop_is_critical_only_if_it_mostly_waits, 2)
{
    const bool mostly_works = _i;
    struct simulator simulator = {.rtt = 4 * MILLISECOND};
    read_users(&(struct caller){.simulator = &simulator}, 1000,
               mostly_works ? 6 * MILLISECOND : MILLISECOND);
    struct analysis analysis = analyze_simulation(&simulator);
    const struct finding *loop = expect_only_finding(&analysis, LOOP, "GET user:*");
    ck_assert_int_gt(loop->saving, 3 * SECOND);
    ck_assert_int_eq(loop->severity, mostly_works ? SEVERITY_WARNING : SEVERITY_CRITICAL);
    analysis_free(&analysis);
}

TEST(without_replies_the_saving_is_no_share_of_anything)
{
    struct simulator simulator = {.rtt = MILLISECOND, .monitored = true};
    read_users(&(struct caller){.simulator = &simulator}, 300, 0);
    struct analysis analysis = analyze_simulation(&simulator);
    const struct savings_summary *savings = &analysis.snapshot->savings;
    ck_assert_int_gt(savings->avoidable, 0);
    ck_assert_int_eq(savings->waiting, NO_TIME);
    ck_assert_double_nan(savings->avoidable_share);
    analysis_free(&analysis);
}

TEST(the_usual_length_of_a_run_is_rounded_to_the_nearest)
{
    struct simulator simulator = {.rtt = MILLISECOND};
    struct caller caller = {.simulator = &simulator};
    for (int request = 0; request < 10; request++, idle(&caller))
        read_users(&caller, request == 0 ? 28 : 30, 0);
    struct analysis analysis = analyze_simulation(&simulator);
    ck_assert_str_eq(expect_only_finding(&analysis, LOOP, "GET user:*")->evidence[1],
                     "in 10 runs of about 30 commands, the longest of 30");
    analysis_free(&analysis);
}

static const struct {
    size_t value_size;
    uint32_t batch_size; /* 0 if a round trip for each value is right */
} large_values[] = {{20000, 20}, {90000, 5}, {200000, 2}, {300000, 0}};

TEST_EACH(batches_of_large_values_stay_small_in_bytes, COUNT_OF(large_values))
{
    const size_t size = large_values[_i].value_size;
    struct text reply = {0};
    text_printf(&reply, "$%zu\r\n%*s\r\n", size, (int)size, "");
    struct capture_builder builder = {.rtt = MILLISECOND, .segment_size = 60000};
    struct test_connection *app = builder_open_connection(&builder, NULL, NULL);
    for (int i = 0; i < 100; i++)
        builder_add_call(app, text_get_string(&reply), "GET chunk:%d", i);
    text_free(&reply);
    struct analysis analysis = analyze_capture(&builder);
    if (large_values[_i].batch_size)
        ck_assert_uint_eq(expect_only_finding(&analysis, LOOP, "GET chunk:*")->fix.batch_size,
                          large_values[_i].batch_size);
    else
        expect_no_warning(&analysis);
    analysis_free(&analysis);
}

TEST(the_examples_of_a_body_come_from_one_round)
{
    struct simulator simulator = {.rtt = MILLISECOND};
    struct caller caller = {.simulator = &simulator};
    for (int i = 0; i < 100; i++) {
        caller_await(&caller, i % 8 ? ONE_REPLY : ":0\r\n", "EXISTS item:%d", i);
        if (i % 8)
            caller_await(&caller, VALUE_REPLY, "GET item:%d", i);
    }
    struct analysis analysis = analyze_simulation(&simulator);
    const struct step *steps =
        expect_only_finding(&analysis, LOOP, "EXISTS item:*; GET item:*")->steps;
    ck_assert(bytes_equal(exchange_get_key(steps[0].raw), exchange_get_key(steps[1].raw)));
    analysis_free(&analysis);
}

TEST_EACH(a_feed_that_overwrites_what_many_read_loses_no_update, POOLING_COUNT)
{
    struct simulator simulator = {.rtt = MILLISECOND, .pooling = (enum pooling)_i};
    struct caller caller = {.simulator = &simulator};
    for (int i = 0; i < 3000; i++, caller.now += simulator_draw_gap(&simulator, MILLISECOND)) {
        const unsigned id = simulator_draw_id(&simulator);
        caller.number = (size_t)i % 50;
        if (i % 7)
            caller_send(&caller, "$4\r\n1000\r\n", "GET price:%u", id % 20);
        else
            caller_send(&caller, OK_REPLY, "SET price:%u %u", id % 20, 990 + id / 20 % 21);
    }
    expect_no_simulated_warning(&simulator);
}
