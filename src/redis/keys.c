/* Finds the arguments of a command that are keys. */
#include "base/macros.h"
#include "redis/command.h"

struct key_search {
    const struct command *command;
    const struct bytes *arguments;
    size_t known_count;
    uint32_t argument_count;
    struct key_range *ranges;
    size_t range_count;
};

/* Adds at most `count` keys, limited to those within `argument_count`. */
static inline void add_keys(struct key_search *search, uint32_t first, uint32_t count,
                            uint32_t step)
{
    if (first < search->argument_count && count > 0)
        search->ranges[search->range_count++] = (struct key_range){
            first, MIN(count, (search->argument_count - first - 1) / step + 1), step};
}

static inline void add_fixed_keys(struct key_search *search)
{
    const struct command *command = search->command;
    const int64_t last =
        command->last_key + (command->last_key < 0 ? (int64_t)search->argument_count : 0);
    if (command->first_key > 0 && last >= command->first_key)
        add_keys(search, (uint32_t)command->first_key,
                 (uint32_t)(last - command->first_key) / command->key_step + 1, command->key_step);
}

static void add_counted_keys(struct key_search *search)
{
    const uint32_t count_index = search->command->key_count_index;
    if (count_index > 0 && count_index < search->known_count)
        add_keys(search, count_index + 1, command_parse_count(search->arguments[count_index]),
                 search->command->key_step);
}

/* Returns 0 if `option` is absent. */
static uint32_t get_index_after_option(const struct key_search *search, const char *option)
{
    const size_t index =
        command_find_option(search->command, search->arguments, search->known_count, option);
    return index ? (uint32_t)index + 1 : 0;
}

static void add_movable_keys(struct key_search *search)
{
    uint32_t first = 0;
    uint32_t count = 1;
    switch (search->command->id) {
    case COMMAND_XREAD:
    case COMMAND_XREADGROUP:
        first = get_index_after_option(search, "STREAMS");
        count = (search->argument_count - first) / 2;
        break;
    case COMMAND_SORT:
    case COMMAND_GEORADIUS:
    case COMMAND_GEORADIUSBYMEMBER: {
        const uint32_t store = get_index_after_option(search, "STORE");
        const uint32_t store_distance = get_index_after_option(search, "STOREDIST");
        first = MAX(store, store_distance);
        break;
    }
    case COMMAND_MIGRATE:
        first = get_index_after_option(search, "KEYS");
        count = search->argument_count - first;
        if (first)
            search->range_count = 0; /* the single-key argument is then empty */
        break;
    default:
        add_counted_keys(search);
    }
    if (first)
        add_keys(search, first, count, 1);
}

size_t command_find_keys(const struct command *command, const struct bytes *arguments,
                         size_t known_count, uint32_t argument_count,
                         struct key_range ranges[MAX_KEY_RANGES])
{
    if (LIKELY(command->last_key == 1 && !(command->flags & COMMAND_HAS_MOVABLE_KEYS))) {
        ranges[0] = (struct key_range){1, 1, 1};
        return argument_count > 1;
    }
    struct key_search search = {command,        arguments, MIN(known_count, argument_count),
                                argument_count, ranges,    0};
    add_fixed_keys(&search);
    if (command->flags & COMMAND_HAS_MOVABLE_KEYS)
        add_movable_keys(&search);
    return search.range_count;
}
