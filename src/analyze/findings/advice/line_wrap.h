/* Breaks the long lines of generated code. */
#pragma once

#include "base/arena.h"

/* Markers in the input. Control bytes of a key are escaped, so neither occurs otherwise. */
#define LINE_WRAP_HARD_SPACE "\x01" /* a space inside a string literal: never a break */
#define LINE_WRAP_SOFT_BREAK "\x02" /* zero width: a line may break here, as after ", " */

enum { LINE_WRAP_COLUMNS = 72 };

/* Returns a copy of `code` in `arena`, without markers. A line stays wider than LINE_WRAP_COLUMNS
 * only if it has no break position. */
const char *line_wrap_code(const char *code, struct arena *arena);
