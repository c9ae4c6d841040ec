/* Reads source text to tell which frame of a stack holds a loop. */
#pragma once

#include "base/text.h"

/* The most recently read file. Initialize with {0}. */
struct source_text_cache {
    struct text path, content;
};

/* Returns whether `line_number` (from 1) of the Python, JavaScript or Ruby `source` is inside a
 * loop of its own function. Nesting is judged by indentation. Retry loops do not count. */
bool source_text_is_in_loop(struct bytes source, uint32_t line_number);

/* Returns the content of `path`, valid until the next call; empty unless it is a regular file. */
struct bytes source_text_read_file(struct source_text_cache *cache, const char *path);
void source_text_free_cache(struct source_text_cache *cache);
