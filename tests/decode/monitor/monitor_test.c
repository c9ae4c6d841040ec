/* The MONITOR parser, and the inference of round trips from timestamps. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"
#include "decode/decoder.h"
#include "model/arguments.h"
#include "support/monitor_log.h"
#include "support/temp_directory.h"
#include "support/test.h"

/* For each exchange, `lines` has its arguments and `marks` one character: R starts a round trip,
 * - is pipelined, ? is uncertain, Q is queued and L is run by a script. */
struct transcript {
    struct batch batch;
    struct text lines, marks, times;
    struct capture_status capture_status;
};

static void record_exchange(struct transcript *transcript, const struct exchange *exchange)
{
    const unsigned flags = exchange->flags;
    ck_assert(flags & EXCHANGE_MONITORED && !exchange_has_reply(exchange));
    text_add_string(&transcript->marks, flags & EXCHANGE_IN_SCRIPT           ? "L"
                                        : flags & EXCHANGE_QUEUED            ? "Q"
                                        : flags & EXCHANGE_UNCERTAIN         ? "?"
                                        : flags & EXCHANGE_STARTS_ROUND_TRIP ? "R"
                                                                             : "-");
    text_printf(&transcript->times, "%d ", (int)(exchange->sent_at % (10 * SECOND) / MICROSECOND));
    struct arguments arguments;
    exchange_get_arguments(exchange, &arguments);
    text_printf(&transcript->lines, "db%u", exchange->database);
    for (size_t i = 0; i < arguments.count; i++) {
        text_add_char(&transcript->lines, '|');
        text_add_escaped(&transcript->lines, arguments.values[i]);
    }
    text_add_char(&transcript->lines, '\n');
}

static struct batch *handle_batch(void *context, struct batch *filled)
{
    struct transcript *transcript = context;
    for (size_t i = 0; filled && i < filled->exchange_count; i++)
        record_exchange(transcript, &filled->exchanges[i]);
    return &transcript->batch;
}

struct monitor_result {
    const char *lines, *marks;
    const char *times; /* in microseconds, modulo 10 s */
    uint64_t missed_bytes;
    bool incomplete;
};

static struct monitor_result decode_in_chunks(const char *text, size_t chunk_size)
{
    struct transcript *transcript = NEW(struct transcript);
    struct error error;
    struct decoder *decoder = decoder_create(&(struct decoder_options){0},
                                             (struct batch_sink){transcript, handle_batch}, &error);
    for (size_t offset = 0, size = strlen(text); offset < size; offset += chunk_size)
        decoder_add_monitor_text(decoder, (struct bytes){(const uint8_t *)text + offset,
                                                         MIN(chunk_size, size - offset)});
    decoder_finish(decoder);
    decoder_get_status(decoder, &transcript->capture_status);
    decoder_destroy(decoder);
    const struct monitor_result result = {test_printf("%s", text_get_string(&transcript->lines)),
                                          test_printf("%s", text_get_string(&transcript->marks)),
                                          test_printf("%s", text_get_string(&transcript->times)),
                                          transcript->capture_status.missed_bytes,
                                          transcript->capture_status.incomplete};
    text_free(&transcript->times);
    text_free(&transcript->lines);
    text_free(&transcript->marks);
    free(transcript);
    return result;
}

static const char *get_marks(struct monitor_log *log)
{
    return decode_in_chunks(file_read(monitor_log_save(log), NULL), 4096).marks;
}

static const char sample[] =
    "OK\n"
    "1700000000.000100 [0 192.0.2.7:40000] \"set\" \"a \\\"b\\\"\\\\\" "
    "\"\\xe2\\x82\\xac\\r\\n\"\r\n"
    "\n"
    "+1700000000.002000 [12 [2001:db8::7]:40000] \"client\" \"setname\" \"\"\n"
    "1700000000.003000 [0 unix:/run/redis.sock] \"AUTH\" \"s3cret\"\r"
    "Error: Server closed the connection\n"
    "1700000000.004000 [0 192.0.2.7:40000] \"PING\"";

TEST_EACH(lines_are_parsed_at_any_chunk_size, 40)
{
    const struct monitor_result result = decode_in_chunks(sample, (size_t)_i * 3 + 1);
    ck_assert_str_eq(result.lines, "db0|SET|a \"b\"\\\\|€\\x0d\\x0a\n"
                                   "db12|CLIENT|SETNAME|\n"
                                   "db0|AUTH|\n"
                                   "db0|PING\n");
    ck_assert(!result.incomplete);
}

TEST(a_truncated_line_is_skipped_and_reported)
{
    const struct monitor_result result =
        decode_in_chunks("1.000001 [0 192.0.2.7:1] \"GET\" \"ke\n"
                         "1.002000 [0 192.0.2.7:1] \"GET\" \"b\"\n",
                         100);
    ck_assert_str_eq(result.lines, "db0|GET|b\n");
    ck_assert(result.incomplete);
    ck_assert_uint_eq(result.missed_bytes, 34);
}

TEST_EACH(csv_and_json_lines_are_unquoted, 10)
{
    const struct monitor_result result =
        decode_in_chunks("\"OK\"\n"
                         "\"1700000000.000100 [0 192.0.2.7:1] \\\"SET\\\" \\\"a "
                         "\\\\\\\"b\\\\\\\"\\\" \\\"\\\\xc3\\\\xa9\\\"\"\r\n"
                         "\"1700000000.000200 [2 192.0.2.7:1] \\\"my.get\\\" \\\"k\\\"\"\n"
                         "\"1700000000.000300 [0 192.0.2.7:1] \\\"GET\\\" \\\"cut\\\"",
                         (size_t)_i * 20 + 1);
    ck_assert_str_eq(result.lines, "db0|SET|a \"b\"|é\ndb2|MY.GET|k\n");
    ck_assert(result.incomplete);
}

static const struct {
    const char *timestamps, *expected;
} time_formats[] = {
    {"0.3000026 0.3000046", "300002 300004 "},
    {"0.9999996 1.06 1.76 1.1236", "999999 1000000 1000007 1000123 "},
    /* Dragonfly's first fractions have six digits, as those of Redis do. */
    {"0.999916 0.999926 0.999936 0.999946 0.999956 0.999966 0.999976 0.999986 0.999996 0.1000006",
     "99991 99992 99993 99994 99995 99996 99997 99998 99999 100000 "},
    {"0.123456 0.123466 0.123470", "123456 123466 123470 "},
    {"0.999996 1.000006 1.100006", "999996 1000006 1100006 "},
    {"0.123456", "123456 "},
    {"0.126 0.25", "126000 250000 "}, /* a script dropped the trailing zeros */
};

TEST_EACH(the_timestamp_format_is_detected, COUNT_OF(time_formats))
{
    const char *log = "OK\n";
    for (char *rest = test_printf("%s", time_formats[_i].timestamps); rest;)
        log = test_printf("%s170000000%s [0 192.0.2.7:1] \"PING\"\n", log, strsep(&rest, " "));
    ck_assert_str_eq(decode_in_chunks(log, 7).times, time_formats[_i].expected);
}

TEST_EACH(a_corrupt_line_does_not_affect_the_next, 20)
{
    struct random random = {.seed = (uint64_t)_i};
    for (int round = 0; round < 50; round++) {
        char *text = test_printf("%s\n9.000000 [3 192.0.2.9:1] \"GET\" \"last\"\n", sample);
        for (int i = 0; i < 4; i++)
            text[random_next_below(&random, sizeof sample - 1)] =
                "\"\\ []x.9\n"[random_next_below(&random, 9)];
        assert_contains(decode_in_chunks(text, 64).lines, "db3|GET|last\n");
    }
}

static const struct {
    const char *command;
    unsigned value_size, gap_us;
    const char *marks;
} timings[] = {
    {"GET a:#", 0, 2, "R---"},
    {"GET a:#", 0, 15, "R???"},
    {"GET a:#", 0, 40, "RRRR"},
    {"SET a:# ", 20000, 650, "R---"}, /* the time that Redis 7 takes to print the value */
    {"SET a:# ", 20000, 1900, "RRRR"},
    {"HGETALL a:#", 0, 3, "R---"},
    {"HGETALL a:#", 0, 150, "R???"},
    {"EVALSHA 0123abcd 0 #", 0, 150, "R???"},
};

TEST_EACH(gaps_distinguish_pipelines_from_round_trips, COUNT_OF(timings))
{
    struct monitor_log log = {0};
    const char *command =
        test_printf("%s%.*d", timings[_i].command, (int)timings[_i].value_size, 0);
    for (unsigned i = 0; i < 4; i++)
        monitor_log_add_command(&log, timings[_i].gap_us * MICROSECOND, command, i);
    ck_assert_str_eq(get_marks(&log), timings[_i].marks);
}

TEST(a_slow_command_is_awaited_if_interleaved_or_at_the_usual_interval)
{
    struct monitor_log log = {0};
    for (unsigned i = 0; i < 4; i++) {
        log.client = i % 2 ? "192.0.2.8:1" : NULL;
        monitor_log_add_command(&log, 100 * MICROSECOND, "HGETALL a:#", i);
    }
    ck_assert_str_eq(get_marks(&log), "RRRR");

    for (unsigned i = 0; i < 3; i++)
        monitor_log_add_command(&log, MILLISECOND, "GET a:#", i);
    monitor_log_add_command(&log, MILLISECOND, "HGETALL b", 0);
    monitor_log_add_command(&log, 300 * MICROSECOND, "HGETALL c", 0);
    monitor_log_add_command(&log, 100 * MICROSECOND, "HGETALL d", 0);
    ck_assert_str_eq(get_marks(&log), "RRRR?-");
}

TEST(a_pipeline_that_slows_down_is_uncertain)
{
    struct monitor_log log = {0};
    for (unsigned i = 0; i < 14; i++)
        monitor_log_add_command(&log, (i < 11 ? 4 : 80) * MICROSECOND, "GET a:#", i);
    monitor_log_add_command(&log, MILLISECOND, "GET a:#", 0);
    ck_assert_str_eq(get_marks(&log), "R----------???R");
}

TEST(one_gap_far_below_the_rtt_is_an_outlier)
{
    static const nanos gaps_us[] = {1000, 1000, 1000, 40, 1000, 40, 40, 40};
    struct monitor_log log = {0};
    for (unsigned i = 0; i < COUNT_OF(gaps_us); i++)
        monitor_log_add_command(&log, gaps_us[i] * MICROSECOND, "GET a:#", i);
    ck_assert_str_eq(get_marks(&log), "RRR-R-RR");
}

TEST(scripts_and_transactions_add_no_round_trips)
{
    struct monitor_log log = {0};
    for (unsigned script = 0; script < 2; script++) {
        log.client = NULL;
        monitor_log_add_command(&log, 3 * MICROSECOND, "EVALSHA 0123abcd 0", 0);
        log.client = "lua";
        monitor_log_add_command(&log, MILLISECOND, "GET a", 0);
        monitor_log_add_command(&log, MILLISECOND, "GET b", 0);
    }
    log.client = NULL;
    static const char *const transaction[] = {"MULTI", "INCR a", "INCR b", "EXEC", "GET a"};
    for (size_t i = 0; i < COUNT_OF(transaction); i++)
        monitor_log_add_command(&log, MILLISECOND, transaction[i], 0);
    ck_assert_str_eq(get_marks(&log), "RLL-LLRQQ-R");
}
