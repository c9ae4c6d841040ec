/* Patterns that need whole commands: several keys, or a script. */
#include "analyze/keys/key_fixture.h"
#include "support/capture_builder.h"
#include "support/process.h"
#include "support/test.h"

static struct process_result report_capture(struct test_connection *connection)
{
    const struct process_result result = shell_run(
        "\"$RESPSCOPE\" report --all --format json -r '%s'", builder_finish_capture(connection));
    assert_status(result, 0);
    return result;
}

TEST_EACH(a_pattern_is_learned_from_the_keys_of_one_mget, 3)
{
    static const enum id_kind kinds[] = {ID_SLUG, ID_USER_NAME, ID_LOWER_CASE};
    struct text command = {0};
    text_add_string(&command, "MGET");
    for (uint64_t i = 0; i < 40; i++)
        text_printf(&command, " shop_%s_price", generate_id(kinds[_i], 0, i).text);
    struct test_connection *connection = builder_begin_capture();
    builder_add_call(connection, "*0\r\n", "%s", text_get_string(&command));
    const struct process_result result = report_capture(connection);
    assert_contains(result.out, "\"pattern\": \"shop_*_price\"");
    text_free(&command);
}

TEST(more_scripts_than_shapes_leave_room_for_other_commands)
{
    struct test_connection *connection = builder_begin_capture();
    for (int i = 0; i < SHAPE_LIMIT + 100; i++)
        builder_add_call(connection, ":1\r\n", "EVAL return(%d) 1 counter:%d", i, i);
    builder_add_call(connection, ":1\r\n", "EXISTS order:7");
    const struct process_result result = report_capture(connection);
    assert_contains(result.out, "\"pattern\": \"order:*\"");
    assert_not_contains(result.out, "(other)");
}
