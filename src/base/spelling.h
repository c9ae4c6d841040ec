/* "Did you mean ...?" hints: add every valid name as a candidate, then format the hint. */
#pragma once

#include <stddef.h>

#include "base/units.h"

/* Initialize with {.input = word}. */
struct spelling {
    const char *input;
    const char *nearest; /* NULL while no candidate is close */
    size_t distance;
};

void spelling_add_candidate(struct spelling *spelling, const char *candidate);

/* Returns "; did you mean --format?" for `prefix` "--", or "" if no candidate was close. */
struct label spelling_format_hint(const struct spelling *spelling, const char *prefix);
