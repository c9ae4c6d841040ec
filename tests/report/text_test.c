/* End-to-end tests of the text report. */
#include "support/capture_builder.h"
#include "support/process.h"
#include "support/temp_directory.h"
#include "support/test.h"
#include "support/unsafe_input.h"

static const char *record_loop(void)
{
    struct test_connection *app = builder_begin_capture();
    for (int i = 0; i < 200; i++)
        builder_add_call(app, "$5\r\nhello\r\n", "GET user:%d:profile", i);
    return builder_finish_capture(app);
}

static const char *get_first_line(const char *text)
{
    return test_printf("%.*s", (int)strcspn(text, "\n"), text);
}

TEST(a_loop_has_summary_heading_clients_and_fix)
{
    const char *text = RESPSCOPE("report", "-r", record_loop()).out;
    assert_contains(get_first_line(text), "spent waiting for Redis is avoidable");
    assert_contains(text, "\n199 of 200 round trips could be saved");
    assert_contains(text, "\nwarning: round-trip-loop   GET user:*:profile ");
    assert_contains(text, "\n  client: 192.0.2.10\n");
    assert_contains(text, "\n  confidence: ");
    assert_contains(text, "\n  fix: one MGET for up to 1,000 keys; saves about ");
    assert_not_contains(text, "\033");
}

TEST(captured_and_advised_traces_are_side_by_side)
{
    const char *text = RESPSCOPE("report", "-r", record_loop()).out;
    assert_contains(
        text, "  client       AS CAPTURED       server    client       AS ADVISED        server\n"
              "  |- GET user:0:profile ------------->|    |- MGET ");
    assert_contains(text, "\n  |<-------------------- string, 5 B -|    |<-");
    assert_contains(text, "\n  |- GET user:1:profile ------------->|    1 round trip, ");
    assert_contains(text, "\n  :  and 198 more round trips         :\n  200 round trips, ");
}

TEST(concurrent_requests_are_drawn_before_their_replies)
{
    struct test_connection *job = builder_begin_capture();
    struct test_connection *delayed =
        builder_open_connection(job->builder, NULL, "192.0.2.20:6379");
    builder_add_call(delayed, "$-1\r\n", "GET a");
    builder_send_commands(job, "KEYS *");
    builder_advance_time(job->builder, 5 * MILLISECOND);
    builder_send_commands(delayed, "GET b");
    builder_advance_time(job->builder, 200 * MILLISECOND);
    builder_send_reply(job, "*0\r\n");
    builder_send_reply(delayed, "$-1\r\n");
    assert_contains(RESPSCOPE("report", "-r", builder_finish_capture(job)).out,
                    "  |- KEYS ? ------------------------->|\n"
                    "  |- GET b -------------------------->|\n"
                    "  |<-------------------- all replies -|\n");
}

TEST(an_assumed_rtt_is_named_beside_each_saving)
{
    const char *text = RESPSCOPE("report", "--rtt", "10ms", "-r", record_loop()).out;
    assert_contains(get_first_line(text), "At an RTT of 10.0 ms, ");
    assert_contains(text, " at an RTT of 10.0 ms\n");
}

TEST(ignored_findings_are_counted)
{
    const char *text = RESPSCOPE("report", "--ignore", "round-trip-loop", "-r", record_loop()).out;
    assert_contains(get_first_line(text), "apart from what was silenced");
    assert_contains(text, "1 silenced");
    assert_not_contains(text, "All clear");
}

TEST(a_healthy_capture_gets_a_short_all_clear)
{
    const char *text = RESPSCOPE("report", "-r", get_sample_path("loop-fixed")).out;
    assert_contains(get_first_line(text), "All clear");
    assert_contains(text, "\nMGET ");
    assert_not_contains(text, "fix:");
    ck_assert_uint_lt(strlen(text), 2000);
}

TEST(lost_traffic_is_never_an_all_clear)
{
    struct test_connection *app = builder_begin_capture();
    builder_add_call(app, "$-1\r\n", "GET a");
    app->sent[PEER_CLIENT] += 100;
    app->sent[PEER_SERVER] += 100;
    builder_add_call(app, "+OK\r\n", "SET b 1");
    const char *text = RESPSCOPE("report", "-r", builder_finish_capture(app)).out;
    assert_contains(get_first_line(text),
                    "Inconclusive: no warnings, but over 1% of the Redis bytes");
    assert_contains(text, "\ncaution: ");
}

TEST(input_without_redis_names_its_protocol)
{
    struct test_connection *app = builder_begin_capture();
    builder_send_bytes(app, PEER_CLIENT,
                       bytes_from_string("GET / HTTP/1.1\r\nHost: example.com\r\n\r\n"));
    builder_send_reply(app, "HTTP/1.1 204 No Content\r\n\r\n");
    const char *path = builder_finish_capture(app);
    const char *text = RESPSCOPE("report", "-r", path).out;
    assert_contains(get_first_line(text), "No Redis traffic in");
    assert_contains(text, "HTTP");
    assert_not_contains(text, "Commands");
    assert_contains(RESPSCOPE("dump", "-r", path).err, "HTTP");
}

TEST(a_monitor_log_states_its_limitation)
{
    const char *log =
        temp_write_file("monitor.log", "1700000000.000100 [0 192.0.2.10:50000] \"GET\" \"a\"\n"
                                       "1700000002.000100 [0 192.0.2.10:50000] \"DEL\" \"b\"\n");
    const char *text = RESPSCOPE("report", "--all", "-r", log).out;
    assert_contains(text, "MONITOR shows no replies");
    assert_contains(text, "\nDEL ");
    assert_not_contains(text, "p99");
    assert_not_contains(text, "Slowest");
    assert_contains(RESPSCOPE("dump", "-r", log).out, " ?           - GET a\n");
}

TEST(the_all_option_shows_omitted_rows)
{
    const char *shop = get_sample_path("shop");
    const char *default_text = RESPSCOPE("report", "-r", shop).out;
    const char *full_text = RESPSCOPE("report", "--all", "-r", shop).out;
    assert_printable(default_text, 80);
    assert_printable(full_text, 80);
    assert_contains(default_text, " more\n");
    assert_contains(default_text, "--all shows everything");
    assert_not_contains(default_text, "\nCLIENT SETNAME ");
    assert_contains(full_text, "\nCLIENT SETNAME ");
    assert_contains(full_text, "\nServers ");
    assert_not_contains(full_text, "--all");
}
