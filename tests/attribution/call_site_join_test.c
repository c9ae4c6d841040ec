#include "attribution/call_site_join.h"

#include <stdlib.h>

#include "attribution/call_site_source.h"
#include "attribution/call_site_table.h"
#include "base/memory.h"
#include "base/random.h"
#include "model/arguments.h"
#include "support/temp_directory.h"
#include "support/test.h"

enum { PORT = 50000 };

/* "GET k" from PORT: the digest of "k" is its byte value. */
#define GET_K "commands\t50000\tget 107\t"

static void add_input(struct call_site_join *join, const char *input, nanos now)
{
    call_site_join_add_input(join, bytes_from_string(input), now);
}

/* Returns "GET k", sent from `port` at `sent_at`, after the join. */
static struct exchange join_get(struct call_site_join *join, uint16_t port, nanos sent_at)
{
    const struct argument_header header = {1, 1 | ARGUMENT_KEY << ARGUMENT_ROLE_SHIFT};
    struct batch *batch = NEW(struct batch);
    memcpy(batch->stored, &header, sizeof header);
    batch->stored[sizeof header] = 'k';
    batch->event_count = batch->exchange_count = 1;
    batch->events[0].connection.client.port = port;
    batch->exchanges[0] = (struct exchange){.sent_at = sent_at,
                                            .command = command_get_by_id(COMMAND_GET),
                                            .stored = batch->stored,
                                            .argument_count = 2,
                                            .stored_request_size = sizeof header + 1};
    call_site_join_annotate_batch(join, batch);
    const struct exchange exchange = batch->exchanges[0];
    free(batch);
    return exchange;
}

static uint32_t join_and_get_line(struct call_site_join *join, uint16_t port, nanos sent_at)
{
    const uint32_t id = join_get(join, port, sent_at).call_site_id;
    return id ? call_site_join_get_contexts(join)[id].frames[0]->line : 0;
}

static uint64_t count_diagnostic(const struct call_site_join *join, const char *code)
{
    struct capture_status status = {0};
    call_site_join_add_status(join, &status);
    for (size_t i = 0; i < status.diagnostic_count; i++)
        if (strcmp(status.diagnostics[i].code, code) == 0)
            return status.diagnostics[i].count;
    return 0;
}

TEST(record_is_parsed_across_reads_and_its_text_is_escaped)
{
    struct call_site_join *join = call_site_join_create("/repo");
    const char *record =
        GET_K "7\tr1\tsetup\ttest\x1b\tdjango\t/repo/a.py\t3\tf\t/other/b.py\t9\tg\n";
    for (size_t i = 0; record[i]; i++)
        call_site_join_add_input(join, (struct bytes){(const uint8_t *)record + i, 1}, 0);
    const struct exchange exchange = join_get(join, PORT, 0);
    const struct call_context *context = &call_site_join_get_contexts(join)[exchange.call_site_id];
    ck_assert(exchange.flags & EXCHANGE_EXACT_CALLER);
    ck_assert(context->is_fixture);
    ck_assert_str_eq(context->test, "test\\x1b");
    ck_assert_str_eq(context->frames[0]->file, "a.py");
    ck_assert_str_eq(context->frames[1]->file, "/other/b.py");
    ck_assert_ptr_null(context->frames[2]);
    call_site_join_free(join);
}

TEST(equal_commands_are_joined_in_order_and_by_port)
{
    struct call_site_join *join = call_site_join_create("/");
    add_input(join,
              GET_K "7\t\t\t\tredis-py\t/a\t1\tf\n" GET_K "7\t\t\t\tredis-py\t/a\t2\tf\n"
                    "commands\t0\tGET 107\t8\t\t\t\tioredis\t/a\t3\tf\n",
              0);
    ck_assert_uint_eq(join_and_get_line(join, PORT + 1, 0), 3);
    ck_assert_uint_eq(join_and_get_line(join, PORT + 1, 0), 0);
    ck_assert_uint_eq(join_and_get_line(join, PORT, 0), 1);
    ck_assert_uint_eq(join_and_get_line(join, PORT, 0), 2);
    call_site_join_free(join);
}

TEST(record_of_a_command_that_was_never_sent_is_skipped)
{
    struct call_site_join *join = call_site_join_create("/");
    add_input(join, GET_K "7\t\t\t\tredis-py\t/a\t1\tf\n", 0);
    add_input(join, GET_K "7\t\t\t\tredis-py\t/a\t2\tf\n", 3 * SECOND);
    ck_assert_uint_eq(join_and_get_line(join, PORT, 3 * SECOND), 2);
    call_site_join_free(join);
}

TEST(thread_id_differs_by_process_caller_phase_and_test)
{
    static const char *const callers[] = {"7\ta\tcall\tt",  "8\ta\tcall\tt", "7\tb\tcall\tt",
                                          "7\ta\tsetup\tt", "7\ta\tcall\tu", "7\ta\tcall\tt"};
    struct call_site_join *join = call_site_join_create("/");
    uint32_t first_id = 0;
    for (size_t i = 0; i < COUNT_OF(callers); i++) {
        add_input(join, test_printf(GET_K "%s\tredis-py\t/a\t%zu\tf\n", callers[i], i), 0);
        const uint32_t thread_id = join_get(join, PORT, 0).thread_id;
        first_id = i ? first_id : thread_id;
        ck_assert_int_eq(thread_id == first_id, strcmp(callers[i], callers[0]) == 0);
    }
    call_site_join_free(join);
}

static const char *const malformed_records[] = {
    "",
    "other\t1",
    "commands\t65536\tGET 107\t7\t\t\t\tredis-py",
    "commands\t50000\t\t7\t\t\t\tredis-py",
    "commands\t50000\tGET 107 GET\t7\t\t\t\tredis-py",
    GET_K "7",
    GET_K "7\t\t\t\tredis-py\t/a\t-1\tf",
    GET_K "7\t\t\t\tredis-py\ta\t1\tf\ta\t1\tf\ta\t1\tf\ta\t1\tf\ta\t1\tf\ta\t1\tf",
    NULL, /* oversized */
};

TEST_EACH(malformed_record_is_dropped_and_counted, COUNT_OF(malformed_records))
{
    struct call_site_join *join = call_site_join_create("/");
    const char *oversized = test_printf(GET_K "7\t\t\t%*s\tredis-py", MAX_RECORD_SIZE, "test");
    add_input(join, malformed_records[_i] ? malformed_records[_i] : oversized, 0);
    add_input(join, "\n" GET_K "7\t\t\t\tredis-py\t/a\t5\tf\n", 0);
    ck_assert_uint_eq(count_diagnostic(join, "hook-records-dropped"), 1);
    ck_assert_uint_eq(join_and_get_line(join, PORT, 0), 5);
    call_site_join_free(join);
}

TEST(corrupted_records_never_break_the_next_one)
{
    struct random random = {.seed = 1};
    struct call_site_join *join = call_site_join_create("/");
    for (size_t i = 0; i < 20000; i++) {
        char record[] = "commands\t1\tSET 2 DEL 3\t7\tr\tcall\tt\tdjango\t/a\t3\tf\t/b\t9\tg\n";
        for (size_t j = 0; j < 3; j++)
            record[random_next(&random) % (sizeof record - 2)] =
                "\t\n -9\xff"[random_next(&random) % 7];
        call_site_join_add_input(join, (struct bytes){(uint8_t *)record, sizeof record - 1}, 0);
    }
    add_input(join, GET_K "7\t\t\t\tredis-py\t/a\t5\tf\n", 0);
    ck_assert_uint_eq(join_and_get_line(join, PORT, 0), 5);
    call_site_join_free(join);
}

TEST(full_tables_drop_old_records_and_keep_new_sites)
{
    struct call_site_join *join = call_site_join_create("/");
    struct text record = {0};
    for (size_t i = 0; i < (size_t)3 * MAX_DETAILED_CONTEXTS; i++) {
        record.size = 0;
        text_printf(&record, "commands\t1\tSET %zu\t7\t\tcall\tt%zu\tdjango\t/a\t1\tf\n", i % 999,
                    i);
        call_site_join_add_input(join, text_get_bytes(&record), 0);
    }
    text_free(&record);
    add_input(join, GET_K "7\t\tcall\tlast\tredis-py\t/a\t5\tf\n", 0);
    ck_assert_uint_eq(join_and_get_line(join, PORT, 0), 5);
    ck_assert_uint_gt(count_diagnostic(join, "call-site-limit"), 0);
    call_site_join_free(join);
}

static const struct {
    const char *source;
    uint32_t line;
    bool is_in_loop;
} loop_cases[] = {
    {"def f():\n    for k in keys:\n\n        # note\n        if k:\n            get(k)\n", 6,
     true},
    {"def f():\n    for k in keys:\n        pass\n    get(k)\n", 4, false},
    {"def f():\n    get(k)\n    for k in keys:\n        pass\n", 2, false},
    {"for k in keys:\n    def f():\n        get(k)\n", 3, false},
    {"for k in list(\n    keys\n):\n    get(k)\n", 4, true},
    {"values = [get(k) for k in keys]", 1, true},
    {"values = [\n    get(k)\n    for k in keys\n]\n", 2, true},
    {"for attempt in range(3):\n    get(k)\n", 2, false},
    {"for (const k of keys) {\r\n  await get(k);\r\n}\r\n", 2, true},
    {"await get(k);\nfor (const k of keys) use(k);\n", 1, false},
    {"keys.each_with_index do |k, i|\n  get(k)\nend\n", 2, true},
    {"client.select(1)\n", 1, false},
    {"for k in keys:\n", 7, false},
    {"", 0, false},
};

TEST_EACH(loop_is_recognized_in_source_text, COUNT_OF(loop_cases))
{
    ck_assert_int_eq(
        source_text_is_in_loop(bytes_from_string(loop_cases[_i].source), loop_cases[_i].line),
        loop_cases[_i].is_in_loop);
}
