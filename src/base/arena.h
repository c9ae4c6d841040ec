/* Many allocations that are released together. Initialize with {0}. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#include "base/text.h"

struct arena {
    struct arena_block *head;
};

/* Returns `count` zeroed items of `size` bytes, aligned for any type. */
void *arena_allocate(struct arena *arena, size_t count, size_t size)
    __attribute__((returns_nonnull));
void *arena_copy_bytes(struct arena *arena, const void *data, size_t size);
char *arena_copy_string(struct arena *arena, const char *string);
/* Returns a copy of `text` as a string, and frees `text`. */
char *arena_move_text(struct arena *arena, struct text *text);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
char *arena_vprintf(struct arena *arena, const char *format, va_list arguments) PRINTF_LIKE(2, 0);
void arena_free(struct arena *arena);
