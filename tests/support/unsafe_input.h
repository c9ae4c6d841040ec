/* Input that can corrupt an output format, and the assertion that it did not. */
#pragma once

#include "base/random.h"
#include "base/text.h"

/* Appends up to `limit` random escape sequences, metacharacters and invalid or wide characters. */
void add_unsafe_bytes(struct text *text, struct random *random, size_t limit);

/* Asserts that `output` is UTF-8 without control characters, in lines of at most `columns`. */
void assert_printable(const char *output, size_t columns);
