/* --help and --version. The completion scripts parse the subcommand and option lines. */
#pragma once

#include "cli/options.h"

/* SUBCOMMAND_WATCH gives the overview. */
void help_write(FILE *out, enum subcommand_id subcommand);
void help_write_version(FILE *out);
