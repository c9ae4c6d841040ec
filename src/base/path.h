/* File names from the command line. */
#pragma once

#include <stdbool.h>
#include <string.h>

/* "-" means standard input or output. */
static inline bool path_is_stdio(const char *path)
{
    return strcmp(path, "-") == 0;
}
