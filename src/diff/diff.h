/* Compares two reports. doc/diff.md describes how findings are matched and classified. */
#pragma once

#include "diff/input.h"

/* `before` and `after` must outlive the result. */
struct diff diff_compare(const struct diff_input *before, const struct diff_input *after);
void diff_free(struct diff *diff);
