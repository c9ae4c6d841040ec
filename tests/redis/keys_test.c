#include <stdlib.h>

#include "redis/command_line.h"
#include "support/redis.h"
#include "support/requirements.h"
#include "support/temp_directory.h"
#include "support/test.h"

static const char *const movable[][2] = {
    {"EVAL s 0 a", ""},
    {"EVALSHA s 2 a b c", " a b"},
    {"FCALL_RO f 1 a b", " a"},
    {"BLMPOP 0 2 a b LEFT", " a b"},
    {"ZMPOP 1 a MIN COUNT 2", " a"},
    {"SINTERCARD 2 a b LIMIT 1", " a b"},
    {"ZUNIONSTORE d 2 a b WEIGHTS 1 2", " d a b"},
    {"MSETEX 2 a 1 b 2 EX 5", " a b"},
    {"XREAD COUNT 1 STREAMS a b 0 0", " a b"},
    {"XREADGROUP GROUP STREAMS c BLOCK 0 STREAMS a >", " a"},
    {"SORT a", " a"},
    {"SORT a BY STORE LIMIT 0 1 STORE d", " a d"},
    {"SORT_RO a GET #", " a"},
    {"GEORADIUS a 1 1 5 km STOREDIST d", " a d"},
    {"GEORADIUSBYMEMBER a m 5 km COUNT 1 STORE d", " a d"},
    {"MIGRATE h 1 a 0 5 COPY", " a"},
    {"MIGRATE h 1  0 5 AUTH KEYS KEYS a b", " a b"},
    {"BLPOP a b 0", " a b"},
    {"SPUBLISH channel m", ""},
    {"JSON.MGET a b $", " a b"},
    {"TS.MADD a 1 1 b 2 2", " a b"},
    {"TS.NRANGE 2 a b - + COUNT 1", " a b"},
    {"TS.NREVRANGE 1 a - +", " a"},
    {"TS.READ a 0 BLOCK 5 1", " a"},
    {"TS.QUERYLABELS VALUES room", ""},
    {"FT.ALIASLIST index", ""},
};

static const char *find_table_keys(const struct command_line *line)
{
    struct key_range ranges[MAX_KEY_RANGES];
    const size_t count =
        command_find_keys(line->command, line->words, line->count, line->count, ranges);
    const char *keys = "";
    for (const struct key_range *range = ranges; range < ranges + count; range++)
        for (uint32_t i = 0; i < range->count; i++)
            keys = test_printf("%s %s", keys, line->words[range->first + i * range->step].data);
    return keys;
}

/* Returns NULL if `server` does not know the command. */
static const char *query_server_keys(redisContext *server, const struct command_line *line)
{
    const char *words[2 + MAX_LINE_WORDS] = {"COMMAND", "GETKEYS"};
    for (size_t index = 0; index < line->count; index++)
        words[2 + index] = (const char *)line->words[index].data;
    redisReply *reply = redisCommandArgv(server, 2 + (int)line->count, words, NULL);
    ck_assert_ptr_nonnull(reply);
    const char *keys = reply->str && strstr(reply->str, "Invalid command") ? NULL : "";
    for (size_t i = 0; i < reply->elements; i++)
        keys = test_printf("%s %s", keys, reply->element[i]->str);
    freeReplyObject(reply);
    return keys;
}

static bool compare_with_server(redisContext *server, const char *text)
{
    const struct command_line line = parse_command_line(text);
    const char *expected = query_server_keys(server, &line);
    const char *found = find_table_keys(&line);
    ck_assert_msg(!expected || strcmp(found, expected) == 0, "%s:%s, not%s", text, found, expected);
    return expected;
}

/* Returns the shortest call of `command`, with two more elements if it is variadic. */
static const char *format_minimal_call(const struct command *command)
{
    const char *text = command->name;
    const int total = abs(command->arity) + 2 * command->element_step;
    for (int index = strchr(text, ' ') ? 2 : 1; index < total; index++)
        text = test_printf("%s a%d", text, index);
    return text;
}

static void compare_all_with(const char *program)
{
    struct test_server server = test_server_start(program, NULL);
    size_t compared = 0;
    for (enum command_id id = 0; id < COMMAND_ENCRYPTED; id++)
        if (!(command_get_by_id(id)->flags & (COMMAND_HAS_MOVABLE_KEYS | COMMAND_HAS_SUBCOMMANDS)))
            compared +=
                compare_with_server(server.control, format_minimal_call(command_get_by_id(id)));
    for (size_t i = 0; i < COUNT_OF(movable); i++)
        compared += compare_with_server(server.control, movable[i][0]);
    ck_assert_uint_gt(compared, 200);
    test_server_stop(&server);
}

TEST_EACH(movable_keys_are_found, COUNT_OF(movable))
{
    const struct command_line line = parse_command_line(movable[_i][0]);
    ck_assert_str_eq(find_table_keys(&line), movable[_i][1]);
}

TEST(keys_are_counted_beyond_the_known_arguments)
{
    struct key_range ranges[MAX_KEY_RANGES];
    const struct command_line line = parse_command_line("MSETEX 50000 a");
    ck_assert_uint_eq(command_find_keys(line.command, line.words, line.count, 100004, ranges), 1);
    ck_assert_uint_eq(ranges[0].count, 50000);
}

TEST_IF(keys_agree_with_redis, require_redis)
{
    compare_all_with(NULL);
}

TEST_IF(keys_agree_with_redis_8, require_redis8)
{
    compare_all_with(get_redis8_program());
}

TEST_IF(keys_agree_with_valkey, require_valkey)
{
    compare_all_with(get_valkey_program());
}
