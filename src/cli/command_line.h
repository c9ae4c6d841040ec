/* Splits argv into a subcommand, options and operands, without validating option values. */
#pragma once

#include "cli/option_table.h"

struct parsed_option {
    const struct option_spec *spec;
    const char *value; /* NULL for a flag without one */
};

struct command_line {
    enum subcommand_id subcommand;
    struct parsed_option *options; /* in argv order; a file operand counts as -r */
    size_t option_count;
    struct string_list operands; /* of diff and run; NULL-terminated */
};

bool command_line_parse(struct command_line *line, int argc, char **argv,
                        const struct option_table *table, struct arena *arena, struct error *error);

/* Returns the last value of the option `name`: "" for a flag, and NULL if it is absent. */
const char *command_line_get_value(const struct command_line *line, const char *name);
