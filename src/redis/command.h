/* The table of Redis and Valkey commands, and the positions of their keys and options. */
#pragma once

#include "base/bytes.h"
#include "redis/command_ids.h"

enum command_flag {
    COMMAND_READS = 1 << 0,
    COMMAND_WRITES = 1 << 1,
    COMMAND_MAY_BLOCK = 1 << 2,
    COMMAND_IS_ADMIN = 1 << 3,
    COMMAND_HAS_SUBCOMMANDS = 1 << 4,
    COMMAND_HAS_MOVABLE_KEYS = 1 << 5, /* first_key, last_key and key_step are not sufficient */
    COMMAND_RUNS_SCRIPT = 1 << 6,      /* argument 1 is a script, its hash or a function */
    COMMAND_IS_PUBSUB = 1 << 7,
    COMMAND_MAY_HOLD_SECRETS = 1 << 8, /* in its arguments or its reply */
    COMMAND_IS_UNKNOWN = 1 << 9,       /* not in the table: named as seen on the wire */
};

enum data_type {
    DATA_NONE,
    DATA_ANY,
    DATA_STRING,
    DATA_HASH,
    DATA_LIST,
    DATA_SET,
    DATA_SORTED_SET,
    DATA_STREAM,
    DATA_OTHER,
};

/* Unknown commands get the ids from COMMAND_KNOWN_COUNT up to this limit. */
enum { MAX_COMMAND_IDS = 2048 };

struct command {
    const char *name; /* upper case, a subcommand after a space */
    uint16_t id;      /* enum command_id, for a known command */
    uint16_t flags;
    int8_t arity;               /* as in COMMAND: negative for "at least" */
    int8_t first_key, last_key; /* the name has index 0; negative counts from the end */
    uint8_t key_step;
    uint8_t key_count_index; /* of an argument that counts the keys after it; or 0 */
    /* The index at which the repeating part of a variadic command starts (0 if it has none), and
     * the arguments per element: MSET 1 and 2, HMGET 2 and 1, ZADD 2 and 2. */
    uint8_t first_element, element_step;
    uint8_t data_type;  /* enum data_type */
    const char *syntax; /* the grammar of its options (see options.c); NULL or "" if none */
};

const struct command *command_get_by_id(enum command_id id);

/* Both match `name` in any letter case, and return NULL if it is unknown. */
const struct command *command_find(struct bytes name);
const struct command *command_find_subcommand(const struct command *parent, struct bytes name);

enum { MAX_OPTION_INDEX = 64 };

/* Returns a mask in which bit n is set if argument n is an option keyword (EX, COUNT, WITHSCORES),
 * and not a value that looks like one, as in SET key EX. `arguments` holds the first `known_count`
 * arguments, including the command's name. */
uint64_t command_find_options(const struct command *command, const struct bytes *arguments,
                              size_t known_count);

/* Returns the index of the last argument that is the keyword `option`, or 0. */
size_t command_find_option(const struct command *command, const struct bytes *arguments,
                           size_t known_count, const char *option);

/* Parses an `argument` that counts the keys or fields after it. Returns 0 for anything but a
 * positive integer, since servers reject such a command. */
static inline uint32_t command_parse_count(struct bytes argument)
{
    int64_t count = 0;
    return bytes_parse_integer(argument, &count) && count > 0 && count <= UINT32_MAX
               ? (uint32_t)count
               : 0;
}

/* `count` keys, `step` indexes apart. */
struct key_range {
    uint32_t first, count, step;
};

enum { MAX_KEY_RANGES = 3 };

/* Fills `ranges` with the keys among `argument_count` arguments, of which `arguments` holds the
 * first `known_count`. Returns the number of ranges. */
size_t command_find_keys(const struct command *command, const struct bytes *arguments,
                         size_t known_count, uint32_t argument_count,
                         struct key_range ranges[MAX_KEY_RANGES]);
