#include "base/random.h"
#include "redis/command_line.h"
#include "support/temp_directory.h"
#include "support/test.h"

/* A command, and its arguments with everything but option keywords replaced by "?". */
static const char *const examples[][2] = {
    {"GET EX", "?"},
    {"SET k EX", "? ?"},
    {"SET NX GET ex 10 nx", "? ? ex ? nx"},
    {"SET k v IFEQ EX GET", "? ? IFEQ ? GET"},
    {"SET k v nonsense NX", "? ? ? ?"},
    {"ZADD k GT CH 1 NX", "? GT CH ? ?"},
    {"ZRANGE k REV LIMIT BYLEX LIMIT 0 5", "? ? ? BYLEX LIMIT ? ?"},
    {"XADD k MAXLEN ~ 100 * MAXLEN 5", "? MAXLEN ~ ? * ? ?"},
    {"XADD k 1-1 LIMIT NOMKSTREAM", "? ? ? ?"},
    {"XREAD BLOCK 0 COUNT 1 STREAMS COUNT BLOCK 0 0", "BLOCK ? COUNT ? STREAMS ? ? ? ?"},
    {"XREADGROUP GROUP STREAMS NOACK NOACK STREAMS s >", "GROUP ? ? NOACK STREAMS ? ?"},
    {"XCLAIM k g c 0 1-1 1-2 IDLE 5 JUSTID", "? ? ? ? ? ? IDLE ? JUSTID"},
    {"LINSERT k BEFORE AFTER BEFORE", "? BEFORE ? ?"},
    {"MSETEX 2 EX NX b XX PX 5", "? ? ? ? ? PX ?"},
    {"ZUNION 2 WEIGHTS b WEIGHTS 1 2 AGGREGATE MAX", "? ? ? WEIGHTS ? ? AGGREGATE MAX"},
    {"HEXPIRE k 5 NX FIELDS 2 GT LT", "? ? NX FIELDS ? ? ?"},
    {"SCAN 0 MATCH COUNT COUNT 10", "? MATCH ? COUNT ?"},
    {"HELLO 3 AUTH SETNAME AUTH SETNAME n", "? AUTH ? ? SETNAME ?"},
    {"CLIENT REPLY off", "? off"},
    {"BITFIELD k OVERFLOW SAT INCRBY u8 0 1 GET u8 0", "? OVERFLOW SAT INCRBY ? ? ? GET ? ?"},
    {"VADD k VALUES 1 0.5 CAS CAS", "? VALUES ? ? ? CAS"},
    {"FT.SEARCH i LIMIT RETURN 1 LIMIT LIMIT 0 5", "? ? RETURN ? ? LIMIT ? ?"},
};

TEST_EACH(only_keywords_are_options, COUNT_OF(examples))
{
    const struct command_line line = parse_command_line(examples[_i][0]);
    const uint64_t options = command_find_options(line.command, line.words, line.count);
    const char *shown = "";
    for (size_t index = 1; index < line.count; index++)
        shown = test_printf("%s %s", shown,
                            options >> index & 1 ? (const char *)line.words[index].data : "?");
    ck_assert_str_eq(shown + 1, examples[_i][1]);

    for (size_t known = 0; known < line.count; known++)
        ck_assert_uint_eq(command_find_options(line.command, line.words, known),
                          options & ((UINT64_C(1) << known) - 1));
}

TEST(an_option_is_found_by_name)
{
    const struct command_line line = parse_command_line("XREAD COUNT 5 block 0 STREAMS BLOCK 0");
    ck_assert_uint_eq(command_find_option(line.command, line.words, line.count, "BLOCK"), 3);
    ck_assert_uint_eq(command_find_option(line.command, line.words, line.count, "NOACK"), 0);
}

TEST(random_arguments_give_options_and_keys_within_bounds)
{
    const char *const words[] = {"0",    "1",     "2",     "999999999", "",       "x",      "NX",
                                 "KEYS", "STORE", "COUNT", "STREAMS",   "FIELDS", "WEIGHTS"};
    struct random random = {.seed = 1};
    size_t violations = 0;
    for (size_t round = 0; round < 100 * COMMAND_KNOWN_COUNT; round++) {
        const struct command *command = command_get_by_id(round % COMMAND_KNOWN_COUNT);
        struct bytes arguments[MAX_OPTION_INDEX + 6];
        const uint32_t total = 1 + (uint32_t)(random_next_below(&random, COUNT_OF(arguments)));
        for (size_t index = 0; index < total; index++)
            arguments[index] =
                bytes_from_string(words[random_next_below(&random, COUNT_OF(words))]);

        const uint64_t options = command_find_options(command, arguments, total);
        for (size_t index = 0; index < MAX_OPTION_INDEX; index++)
            violations +=
                options >> index & 1 &&
                (index >= total || !strstr(command->syntax, (const char *)arguments[index].data));
        struct key_range ranges[MAX_KEY_RANGES];
        const size_t known = 1 + random_next_below(&random, total);
        for (size_t i = command_find_keys(command, arguments, known, total, ranges); i-- > 0;)
            violations +=
                ranges[i].count == 0 ||
                ranges[i].first + (uint64_t)(ranges[i].count - 1) * ranges[i].step >= total;
    }
    ck_assert_uint_eq(violations, 0);
}
