/* The definition of every option, shared by the parser, the config file and --help. */
#pragma once

#include "cli/subcommand.h"

#define BIT(index) (1U << (unsigned)(index))

enum option_group {
    GROUP_INPUT,
    GROUP_SELECTION,
    GROUP_ANALYSIS,
    GROUP_OUTPUT,
    GROUP_THRESHOLDS,
    GROUP_COUNT,
};

enum option_type {
    OPTION_FLAG, /* the first six types are stored at `offset` */
    OPTION_STRING,
    OPTION_STRING_LIST,
    OPTION_DURATION,
    OPTION_SIZE,
    OPTION_OUTPUT_PATH, /* "-" is stored as NULL */
    OPTION_PORTS,
    OPTION_PIDS,
    OPTION_FORMAT,
    OPTION_FAIL_ON,
    OPTION_COLOR,
    OPTION_SETTING, /* passed to settings_set() */
};

struct option_spec {
    const char *name;
    const char *placeholder; /* NULL for a flag */
    const char *help;
    const char *default_value; /* for the help; may be NULL */
    size_t offset;             /* in struct cli_options */
    enum option_type type;
    enum option_group group;
    unsigned subcommand_mask; /* a BIT() for each subcommand that accepts it */
    char short_name;          /* or 0 */
    bool allowed_in_config;
};

struct option_table {
    struct option_spec *specs;
    size_t count;
};

/* Returns the built-in options, followed by the analyzer's settings. */
struct option_table option_table_build(struct arena *arena);

/* Validates `value` and stores it in `options`, which it must outlive. `value` is NULL for a flag
 * without one. */
bool option_apply(const struct option_spec *spec, const char *value, struct cli_options *options,
                  struct error *error);
