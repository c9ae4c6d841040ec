#include <stdlib.h>
#include <sys/stat.h>

#include "base/random.h"
#include "report/dump/dump.h"
#include "support/capture_builder.h"
#include "support/json.h"
#include "support/process.h"
#include "support/requirements.h"
#include "support/temp_directory.h"
#include "support/test.h"
#include "support/unsafe_input.h"

#define ENDPOINTS "192.0.2.10:50000 > 192.0.2.20:6379"

static const char *record_basic_capture(void)
{
    setenv("TZ", "UTC", 1);
    struct test_connection *app = builder_begin_capture();
    builder_add_call(app, "$5\r\nhello\r\n", "GET user:1");
    builder_add_call(app, "+OK\r\n+OK\r\n", "SET cart:7 EX ex 60\nclient setname shop");
    builder_add_call(app, "-ERR value is not an integer or out of range\r\n", "INCR '=sum,\"a\"'");
    builder_send_commands(app, "MGET a b c d e f g h i j user:2");
    return builder_finish_capture(app);
}

static size_t count_lines(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += *text == '\n';
    return count;
}

TEST(text_marks_round_trips_and_hides_values)
{
    ck_assert_str_eq(
        RESPSCOPE("dump", "-r", record_basic_capture()).out,
        "22:13:20.001000 " ENDPOINTS " +    1.000 ms GET user:1 -> string, 5 B\n"
        "22:13:20.002010 " ENDPOINTS " +    1.000 ms SET cart:7 ? EX ? -> OK\n"
        "22:13:20.002010 " ENDPOINTS " |    1.000 ms CLIENT SETNAME ? -> OK\n"
        "22:13:20.003020 " ENDPOINTS
        " +    1.000 ms INCR =sum,\"a\" -> ERR value is not an integer or out of range\n"
        "22:13:20.004030 " ENDPOINTS
        " +           - MGET a b c d e f g h i (+2 more) (no reply seen)\n");
}

TEST(values_are_shown_on_request)
{
    const char *out = RESPSCOPE("dump", "--values", "-r", record_basic_capture()).out;
    assert_contains(out, "GET user:1 -> \"hello\"\n");
    assert_contains(out, "SET cart:7 \"EX\" EX \"60\" -> OK\n");
}

TEST(values_include_the_first_elements_of_a_reply)
{
    struct test_connection *app = builder_begin_capture();
    builder_add_call(app, "*2\r\n$3\r\nx\"y\r\n$-1\r\n", "MGET a b");
    builder_add_call(app, "*3\r\n:-7\r\n*1\r\n$0\r\n\r\n+fine\r\n", "EVAL script 0");
    const char *out = RESPSCOPE("dump", "--values", "-r", builder_finish_capture(app)).out;
    assert_contains(out, "-> array of 2: \"x\\\"y\" null\n");
    assert_contains(out, "-> array of 3: -7 \"\" …\n");
}

TEST(json_lines_hold_every_field)
{
    const char *out = RESPSCOPE("dump", "--format", "jsonl", "-r", record_basic_capture()).out;
    assert_contains(
        out, "{\"time\":1700000000.001000,\"client\":\"192.0.2.10:50000\","
             "\"server\":\"192.0.2.20:6379\",\"db\":0,\"round_trip\":1,\"command\":\"GET\","
             "\"key\":\"user:1\",\"keys\":1,\"request\":\"GET user:1\",\"request_bytes\":25,"
             "\"reply_type\":\"string\",\"reply\":\"string, 5 B\",\"reply_bytes\":11,\"errors\":0,"
             "\"latency_s\":0.001000,\"pid\":null,\"tid\":null}\n");
    assert_contains(out, "\"round_trip\":2,\"command\":\"CLIENT SETNAME\",\"key\":null,");
    assert_contains(out, "\"reply_type\":null,\"reply\":null,\"reply_bytes\":null,\"errors\":null,"
                         "\"latency_s\":null,\"pid\":null,\"tid\":null}\n");
}

static const char *record_unsafe_keys(uint64_t seed, int count)
{
    struct random random = {.seed = seed};
    struct test_connection *app = builder_begin_capture();
    struct text key = {0};
    struct text quoted = {0};
    for (int i = 0; i < count; i++) {
        key.size = 0;
        add_unsafe_bytes(&key, &random, i % 10 ? 4 : 120);
        quoted.size = 0;
        for (size_t at = 0; at < key.size; at++)
            text_printf(&quoted, "\\x%02x", (uint8_t)key.data[at]);
        const char *argument = text_get_string(&quoted);
        builder_add_call(app, "+OK\r\n", "SET \"%s\" \"%s\"", argument, argument);
    }
    text_free(&key);
    text_free(&quoted);
    return builder_finish_capture(app);
}

TEST_EACH(unsafe_keys_are_printable_in_every_format, 2)
{
    const char *path = record_unsafe_keys((uint64_t)_i, 300);
    const char *values = _i ? "--values" : NULL;
    const char *text = RESPSCOPE("dump", "-r", path, values).out;
    assert_printable(text, SIZE_MAX);
    ck_assert_uint_eq(count_lines(text), 300);
    assert_printable(RESPSCOPE("report", "--all", "-r", path, values).out, 80);
    assert_printable(RESPSCOPE("report", "--format", "json", "-r", path, values).out, SIZE_MAX);
}

static const char *require_python(void)
{
    return require_program("python3");
}

TEST_EACH_IF(csv_and_json_lines_agree_and_hold_no_formula, 2, require_python)
{
    const char *path = record_unsafe_keys((uint64_t)_i, 300);
    const char *values = _i ? "--values" : NULL;
    const char *lines =
        temp_write_file("lines", RESPSCOPE("dump", "--format", "jsonl", "-r", path, values).out);
    const char *csv =
        temp_write_file("csv", RESPSCOPE("dump", "--format", "csv", "-r", path, values).out);
    const struct process_result compared =
        RUN("python3", get_source_path("tests/report/compare_dumps.py"), lines, csv);
    assert_status(compared, 0);
    ck_assert_str_eq(compared.out, "300\n");
}

static const struct {
    const char *options;
    size_t lines;
    const char *expected_text;
} selections[] = {
    {"--command get", 1, "GET user:1"},
    {"--command client --command INCR", 2, "CLIENT SETNAME"},
    {"--command 'client|setname'", 1, "CLIENT SETNAME"},
    {"--command 'CLIENT LIST'", 0, ""},
    {"--command GE", 0, ""},
    {"--key 'user:*'", 2, "MGET"},
    {"--key 'user:*' --command GET", 1, "GET user:1"},
    {"--key user", 0, ""},
    {"--client 192.0.2.10", 5, "GET"},
    {"--client 192.0.2.10:50000", 5, "GET"},
    {"--client '192.0.2.*'", 5, "GET"},
    {"--client 192.0.2.1", 0, ""},
    {"--min-latency 1ms", 4, "GET"},
    {"--min-latency 1001us", 0, ""},
    {"--min-size 80", 1, "MGET"},
    {"--errors", 1, "INCR"},
};

TEST_EACH(each_filter_selects_the_expected_lines, COUNT_OF(selections))
{
    const struct process_result dump =
        shell_run("\"$RESPSCOPE\" dump -r '%s' %s", record_basic_capture(), selections[_i].options);
    assert_status(dump, 0);
    ck_assert_uint_eq(count_lines(dump.out), selections[_i].lines);
    assert_contains(dump.out, selections[_i].expected_text);
    if (selections[_i].lines == 0)
        assert_contains(dump.err, "none of 5 commands");
}

TEST(a_key_filter_matches_masked_and_unmasked_keys)
{
    struct test_connection *app = builder_begin_capture();
    builder_add_call(app, "$-1\r\n", "GET session:9f3c21aa07b45e68");
    const char *path = builder_finish_capture(app);
    assert_contains(RESPSCOPE("dump", "-r", path, "--key", "session:9f3c…").out, "9f3c… -> null");
    assert_contains(RESPSCOPE("dump", "-r", path, "--key", "*07b45e68").out, "9f3c… -> null");
}

static const char *get_only_finding_id(const char *path)
{
    json_t *report = json_parse_output(RESPSCOPE("report", "--format", "json", "-r", path));
    const char *id = NULL;
    ck_assert_int_eq(json_unpack(report, "{s[{ss}!]}", "findings", "id", &id), 0);
    return id;
}

TEST(an_error_finding_selects_only_failed_exchanges)
{
    struct test_connection *app = builder_begin_capture();
    builder_add_call(app, "-WRONGTYPE\r\n:1\r\n-WRONGTYPE\r\n",
                     "SADD tags:1 a\nSADD tags:2 a\nSADD tags:3 a");
    const char *path = builder_finish_capture(app);
    const char *out = RESPSCOPE("dump", "-r", path, "--finding", get_only_finding_id(path)).out;
    ck_assert_uint_eq(count_lines(out), 2);
    assert_not_contains(out, "tags:2");
}

TEST(a_finding_selects_its_exchanges)
{
    struct test_connection *app = builder_begin_capture();
    builder_add_call(app, "$1\r\nx\r\n", "GET user:5");
    builder_advance_time(app->builder, 5 * SECOND);
    for (int i = 0; i < 200; i++) {
        builder_add_call(app, "$1\r\nx\r\n", "GET user:%d", i);
        if (i == 100)
            builder_add_call(app, "$-1\r\n", "GET user:1:avatar");
    }
    const char *path = builder_finish_capture(app);
    const char *id = get_only_finding_id(path);

    const struct process_result dump = RESPSCOPE("dump", "-r", path, "--finding", id);
    ck_assert_uint_eq(count_lines(dump.out), 200);
    assert_not_contains(dump.out, "avatar");
    const struct process_result piped =
        shell_run("\"$RESPSCOPE\" dump -r - --finding %s <'%s'", id, path);
    assert_status(piped, 2);
    assert_contains(piped.err, "needs files");
    const struct process_result unknown = RESPSCOPE("dump", "-r", path, "--finding", "000000");
    assert_status(unknown, 2);
    assert_contains(unknown.err, "no finding 000000");
}

TEST_EACH(a_finding_over_several_patterns_selects_the_exchanges_of_each, 2)
{
    const unsigned tenant_count = _i ? 100 : 3;
    struct random random = {.seed = 1};
    struct test_connection *app = builder_begin_capture();
    for (int i = 0; i < 200; i++) {
        const unsigned tenant = (unsigned)random_next_below(&random, tenant_count);
        builder_add_call(app, "$1\r\nx\r\n", "GET cart:ko%cu%ca:%d", 'g' + tenant % 20,
                         'g' + tenant / 20, i);
    }
    const char *path = builder_finish_capture(app);
    const char *out = RESPSCOPE("dump", "-r", path, "--finding", get_only_finding_id(path)).out;
    ck_assert_uint_eq(count_lines(out), 200);
}

TEST(a_closed_pipe_is_not_an_error)
{
    const struct process_result run =
        shell_run("{ \"$RESPSCOPE\" dump -r '%s'; echo \"status $?\" >&2; } | head -n 1",
                  record_unsafe_keys(1, 5000));
    ck_assert_uint_eq(count_lines(run.out), 1);
    ck_assert_str_eq(run.err, "status 0\n");
}

TEST(a_failed_write_is_an_error)
{
    const struct process_result run =
        shell_run("\"$RESPSCOPE\" dump -r '%s' >/dev/full", record_basic_capture());
    assert_status(run, 2);
    assert_contains(run.err, "No space left");
}

TEST(lines_appear_while_a_pipe_is_still_open)
{
    const char *pipe = temp_get_path("pipe");
    ck_assert_int_eq(mkfifo(pipe, 0600), 0);
    const struct process dump = START_RESPSCOPE("dump", "-r", pipe);
    size_t size = 0;
    const char *capture = file_read(record_basic_capture(), &size);
    FILE *writer = fopen(pipe, "we");
    ck_assert_ptr_nonnull(writer);
    fwrite(capture, 1, size, writer);
    fflush(writer);
    process_wait_for_text(&dump, "INCR");
    fclose(writer);
    const struct process_result ended = process_wait(&dump);
    assert_status(ended, 0);
}

static const struct {
    const char *pattern;
    bool matches;
} process_cases[] = {
    {"4211", true}, {"guni*", true}, {"3f2a", true},  {"3f2a9c1b7d10ffee", true},
    {"421", false}, {"3f", false},   {"node", false},
};

TEST_EACH(client_filter_matches_a_process_and_the_line_has_its_ids, COUNT_OF(process_cases))
{
    static struct batch batch = {.event_count = 1, .exchange_count = 1};
    batch.events[0].connection.process = (struct process_info){4211, "gunicorn", "3f2a9c1b7d10"};
    batch.exchanges[0] = (struct exchange){.command = command_get_by_id(COMMAND_PING),
                                           .stored = batch.stored,
                                           .argument_count = 1,
                                           .thread_id = 4215};
    struct dump dump = {.out = fopen(temp_get_path("dump.csv"), "w"),
                        .format = &line_format_csv,
                        .filter.clients = {&process_cases[_i].pattern, 1}};
    ck_assert(dump_write_batch(&dump, &batch) && dump_flush(&dump));
    fclose(dump.out);
    dump_free(&dump);
    const char *lines = file_read(temp_get_path("dump.csv"), NULL);
    assert_contains(lines, ",pid,tid\n");
    ck_assert_int_eq(strstr(lines, ",4211,4215\n") != NULL, process_cases[_i].matches);
}
