#include <ctype.h>

#include "redis/command_line.h"
#include "support/temp_directory.h"
#include "support/test.h"

TEST(every_command_is_found_in_any_letter_case)
{
    for (enum command_id id = 0; id < COMMAND_ENCRYPTED; id++) {
        const struct command *command = command_get_by_id(id);
        ck_assert_uint_eq(command->id, id);
        ck_assert_ptr_eq(parse_command_line(command->name).command, command);
        char *name = test_printf("%s", command->name);
        for (size_t start = 0; start < 2; start++) {
            for (size_t i = start; i < strlen(name); i += 2)
                name[i] = (char)tolower(name[i]);
            ck_assert_ptr_eq(parse_command_line(name).command, command);
        }
    }
}

TEST(a_name_with_one_wrong_bit_does_not_match)
{
    size_t mistaken = 0;
    for (enum command_id id = 0; id < COMMAND_ENCRYPTED; id++) {
        const char *name = command_get_by_id(id)->name;
        uint8_t *changed = (uint8_t *)test_printf("%s", name);
        for (size_t index = 0; name[index]; index++) {
            for (unsigned bit = 1; bit < 256; bit <<= 1) {
                changed[index] = (uint8_t)((unsigned)name[index] ^ bit);
                const struct bytes word = {changed, strlen(name)};
                const struct command *found = command_find(word);
                mistaken += found && !bytes_equal_ignore_case(word, found->name);
            }
            changed[index] = (uint8_t)name[index];
        }
    }
    ck_assert_uint_eq(mistaken, 0);
}

TEST(other_names_are_unknown)
{
    const char *const names[] = {"",        "G",           "GE",         "GEET",       "GETGET",
                                 "SETNAME", "(encrypted)", "HINCRBYFLO", "CLIENT LIST"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        ck_assert_msg(!command_find(bytes_from_string(names[i])), "found %s", names[i]);
    ck_assert_ptr_null(
        command_find_subcommand(command_get_by_id(COMMAND_CLIENT), bytes_from_string("GET")));
    ck_assert_ptr_null(
        command_find_subcommand(command_get_by_id(COMMAND_GET), bytes_from_string("GET")));
}

static const struct {
    enum command_id id;
    uint8_t first_element, element_step;
} variadics[] = {
    {COMMAND_GET, 0, 0},  {COMMAND_MGET, 1, 1},   {COMMAND_MSET, 1, 2},   {COMMAND_HMGET, 2, 1},
    {COMMAND_ZADD, 2, 2}, {COMMAND_GEOADD, 2, 3}, {COMMAND_MSETEX, 2, 2}, {COMMAND_HSETEX, 4, 2},
    {COMMAND_XACK, 3, 1}, {COMMAND_SORT, 0, 0},   {COMMAND_PFADD, 2, 1},  {COMMAND_JSON_MSET, 1, 3},
};

TEST_EACH(variadic_commands_have_element_indexes, COUNT_OF(variadics))
{
    const struct command *command = command_get_by_id(variadics[_i].id);
    ck_assert_uint_eq(command->first_element, variadics[_i].first_element);
    ck_assert_uint_eq(command->element_step, variadics[_i].element_step);
}

TEST(no_step_is_zero_where_it_is_divided_by)
{
    for (enum command_id id = 0; id < COMMAND_KNOWN_COUNT; id++) {
        const struct command *command = command_get_by_id(id);
        ck_assert_msg(!command->first_element || command->element_step, "%s", command->name);
        ck_assert_msg(!(command->first_key || command->key_count_index) || command->key_step, "%s",
                      command->name);
    }
}

TEST(flags_describe_each_kind_of_command)
{
    ck_assert_uint_eq(command_get_by_id(COMMAND_GET)->flags, COMMAND_READS);
    ck_assert_uint_eq(command_get_by_id(COMMAND_BLPOP)->flags, COMMAND_WRITES | COMMAND_MAY_BLOCK);
    ck_assert(command_get_by_id(COMMAND_FCALL_RO)->flags & COMMAND_RUNS_SCRIPT);
    ck_assert(command_get_by_id(COMMAND_SSUBSCRIBE)->flags & COMMAND_IS_PUBSUB);
    ck_assert(command_get_by_id(COMMAND_SENTINEL_SET)->flags & COMMAND_MAY_HOLD_SECRETS);
    ck_assert_uint_eq(command_get_by_id(COMMAND_HGETALL)->data_type, DATA_HASH);
}
