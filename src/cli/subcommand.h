/* The table of subcommands. Each is implemented in the file of its name. */
#pragma once

#include "cli/options.h"

/* Returns the exit status. Unless that is 0, main() prints any message left in `error`. */
typedef int subcommand_main(const struct cli_options *options, struct error *error);

struct subcommand {
    const char *name;     /* "" for SUBCOMMAND_WATCH */
    const char *operands; /* for the usage line */
    const char *summary, *description, *examples;
    enum document_type document_type;
    subcommand_main *main_function; /* NULL if this build lacks `library` */
    const char *library;
};

extern const struct subcommand subcommands[SUBCOMMAND_COUNT];

subcommand_main watch_main, report_main, dump_main, prove_main, diff_main, run_main, export_main;
