#include "analyze/analysis.h"
#include "analyze/keys/shapes.h"
#include "base/hash.h"
#include "support/test.h"

static const struct traffic *find_command_traffic(const struct snapshot *snapshot,
                                                  const char *command)
{
    size_t index = 0;
    while (index + 1 < snapshot->command_count &&
           strcmp(snapshot->commands[index].name, command) != 0)
        index++;
    ck_assert_str_eq(snapshot->commands[index].name, command);
    return &snapshot->commands[index].traffic;
}

TEST(rows_count_what_was_sent)
{
    struct capture_builder builder = {.rtt = 2 * MILLISECOND};
    struct test_connection *web = builder_open_connection(&builder, "192.0.2.10:40000", NULL);
    struct test_connection *job = builder_open_connection(&builder, "192.0.2.11:40000", NULL);
    builder_add_call(web, OK_REPLY, "CLIENT SETNAME shop");
    for (int i = 0; i < 8; i++)
        builder_add_call(web, i < 6 ? VALUE_REPLY : NULL_REPLY, "GET user:%d", i % 2 ? i : 0);
    builder_add_call(job, "*3\r\n" VALUE_REPLY NULL_REPLY NULL_REPLY,
                     "MGET user:0 user:20 user:21");
    builder_add_call(job, ONE_REPLY "-ERR not a number\r\n" ONE_REPLY ONE_REPLY,
                     "INCR a\nINCR b\nINCR a\nINCR a");
    struct analysis analysis = analyze_capture(&builder);
    const struct snapshot *snapshot = analysis.snapshot;

    const struct traffic *get = find_command_traffic(snapshot, "GET");
    ck_assert_uint_eq(get->calls, 8);
    ck_assert_double_eq(get->hit_rate, 0.75);
    ck_assert_uint_eq(get->request_bytes, 8 * strlen("*2\r\n$3\r\nGET\r\n$6\r\nuser:0\r\n"));
    ck_assert_uint_eq(get->reply_bytes, 6 * strlen(VALUE_REPLY) + 2 * strlen(NULL_REPLY));
    ck_assert_int_eq(get->latency_max, 2 * MILLISECOND);
    expect_near((double)get->latency_p50, 2 * MILLISECOND, 0.07);
    ck_assert_uint_eq(find_command_traffic(snapshot, "MGET")->misses, 2);
    ck_assert_uint_eq(find_command_traffic(snapshot, "MGET")->batch_max, 3);
    ck_assert_uint_eq(find_command_traffic(snapshot, "INCR")->errors, 1);
    ck_assert_double_eq(find_command_traffic(snapshot, "INCR")->calls_per_round_trip, 4);

    ck_assert_uint_eq(snapshot->total.calls, 14);
    ck_assert_str_eq(snapshot->patterns[0].pattern, "user:*");
    ck_assert_str_eq(snapshot->patterns[0].commands, "GET, MGET");
    ck_assert_str_eq(snapshot->clients[0].address, "192.0.2.10");
    ck_assert_str_eq(snapshot->clients[0].name, "shop");
    ck_assert_int_eq(snapshot->clients[0].rtt, 2 * MILLISECOND);
    ck_assert_uint_eq(snapshot->servers[0].connections, 2);
    ck_assert_str_eq(snapshot->hot_keys[0].key, "user:0");
    ck_assert_uint_eq(snapshot->hot_keys[0].calls, 5);
    analysis_free(&analysis);
}

TEST(waiting_for_a_job_is_not_latency)
{
    struct capture_builder builder = {.rtt = MILLISECOND};
    struct test_connection *worker = builder_open_connection(&builder, NULL, NULL);
    builder_add_call(worker, VALUE_REPLY, "GET config");
    builder_send_commands(worker, "BLPOP jobs 5");
    builder_advance_time(&builder, 5 * SECOND);
    builder_send_reply(worker, "*-1\r\n");
    struct analysis analysis = analyze_capture(&builder);
    ck_assert_int_eq(analysis.snapshot->total.latency_max, MILLISECOND);
    ck_assert_int_eq(analysis.snapshot->savings.waiting, MILLISECOND);
    ck_assert_uint_eq(analysis.snapshot->slowest_count, 1);
    analysis_free(&analysis);
}

TEST(the_recent_scope_and_the_timeline_follow_packet_time)
{
    struct capture_builder builder = {.rtt = MILLISECOND};
    struct test_connection *app = builder_open_connection(&builder, NULL, NULL);
    for (int i = 0; i < 100; i++)
        builder_add_call(app, VALUE_REPLY, "GET early:%d", i);
    builder_advance_time(&builder, 60 * SECOND);
    for (int i = 0; i < 3; i++)
        builder_add_call(app, VALUE_REPLY, "GET late:%d", i);
    struct analysis analysis = {.interactive = true};
    analysis_run(&analysis, &builder);

    ck_assert_uint_eq(analysis.recent->total.calls, 3);
    ck_assert_uint_eq(analysis.recent->pattern_count, 1);
    ck_assert_uint_eq(analysis.recent->finding_count, 0);
    const struct timeline *timeline = &analysis.snapshot->timeline;
    ck_assert_uint_eq(timeline->buckets[0].calls, 100);
    ck_assert_uint_eq(timeline->buckets[timeline->count - 1].calls, 3);
    ck_assert(analysis.snapshot->findings->active[0] && !analysis.snapshot->findings->active[1]);
    ck_assert_uint_eq(analysis.snapshot->log_count, 103);
    analysis_free(&analysis);
}

TEST(past_the_limit_of_patterns_every_command_still_counts)
{
    enum { COMMANDS = SHAPE_LIMIT + 3000 };
    struct capture_builder builder = {.rtt = MILLISECOND};
    struct test_connection *app = builder_open_connection(&builder, NULL, NULL);
    for (int i = 0; i < COMMANDS; i++) {
        /* Names that differ everywhere share nothing to learn from. */
        const char word[] = {(char)('g' + i % 20), (char)('g' + i / 20 % 20),
                             (char)('g' + i / 400 % 20), (char)('g' + i / 8000), '\0'};
        builder_add_call(app, NULL_REPLY, "GET %s:%s:7:%s", word, word, word);
    }
    struct analysis analysis = analyze_capture(&builder);
    ck_assert_uint_eq(find_command_traffic(analysis.snapshot, "GET")->calls, COMMANDS);
    ck_assert_str_eq(analysis.snapshot->patterns[0].pattern, "(other)");
    ck_assert_str_eq(analysis.snapshot->capture_status.diagnostics[1].code, "pattern-limit");
    ck_assert_uint_eq(analysis.snapshot->capture_status.diagnostics[1].count,
                      analysis.snapshot->patterns[0].traffic.calls);
    analysis_free(&analysis);
}

TEST(keys_that_look_alike_keep_their_own_patterns)
{
    static const char *const keys[] = {"face-%08x-0000-4000-8000-00000000000a",
                                       "fade-%08x-0000-4000-8000-00000000000a",
                                       "a:%08x0000000000000000abcd:bad",
                                       "a:%08x0000000000000000abcd:bed",
                                       "api:v1:%d",
                                       "api:v2:%d"};
    struct capture_builder builder = {.rtt = MILLISECOND};
    struct test_connection *app = builder_open_connection(&builder, NULL, NULL);
    for (unsigned i = 0; i < 200 * COUNT_OF(keys); i++) {
        const char *key = keys[i % COUNT_OF(keys)];
        const char *number = strchr(key, '%');
        builder_add_call(app, NULL_REPLY, "GET %.*s%08x%s", (int)(number - key), key,
                         0x1a2b3c00 + i * 0x3b71d, strpbrk(number, "xd") + 1);
    }
    struct analysis analysis = analyze_capture(&builder);
    ck_assert_uint_eq(analysis.snapshot->pattern_count, COUNT_OF(keys));
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        ck_assert_uint_eq(analysis.snapshot->patterns[i].traffic.calls, 200);
    analysis_free(&analysis);
}

TEST(a_word_as_long_as_a_patterns_many_ids_keeps_its_own)
{
    struct capture_builder builder = {.rtt = MILLISECOND};
    struct test_connection *app = builder_open_connection(&builder, NULL, NULL);
    for (unsigned i = 0; i < 2000; i++)
        builder_add_call(app, NULL_REPLY, "GET job:%05x7", (unsigned)(hash_pair(i, 0) & 0xfffff));
    builder_add_call(app, NULL_REPLY NULL_REPLY NULL_REPLY,
                     "GET job:failed\nGET job:1:logs\nGET job:A1-b-c");
    struct analysis analysis = analyze_capture(&builder);
    ck_assert_uint_eq(analysis.snapshot->pattern_count, 4);
    ck_assert_str_eq(analysis.snapshot->patterns[0].pattern, "job:*");
    ck_assert_uint_eq(analysis.snapshot->patterns[0].traffic.calls, 2000);
    analysis_free(&analysis);
}

TEST_EACH(handshakes_that_could_be_saved_count_as_waiting, 2)
{
    const bool restated = _i;
    struct capture_builder builder = {.rtt = MILLISECOND};
    for (int i = 0; i < 100; i++) {
        struct test_connection *script = builder_open_connection(&builder, NULL, NULL);
        builder_add_call(script, OK_REPLY, "SET item:%d x", i);
        builder_close_connection(script, PEER_CLIENT);
        builder_advance_time(&builder, 50 * MILLISECOND);
    }
    struct analysis analysis = {.options = restated ? (const char *[]){"rtt", "5ms", NULL} : NULL};
    analysis_run(&analysis, &builder);
    const struct savings_summary *savings = &analysis.snapshot->savings;
    expect_only_finding(&analysis, "connection-churn", "SET item:*");
    expect_near((double)savings->waiting, (restated ? 5 : 1) * 200.0 * MILLISECOND, 0.01);
    expect_near(savings->avoidable_share, 0.495, 0.01);
    analysis_free(&analysis);
}
