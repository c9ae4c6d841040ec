/* The INI file of --config, whose keys are the names of long options. */
#pragma once

#include "cli/option_table.h"

/* Applies the file to `options`. An error message names `path` and the line number. */
bool config_file_load(const char *path, const struct option_table *table,
                      struct cli_options *options, struct error *error);
