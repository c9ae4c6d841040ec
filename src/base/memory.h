/* Allocation that never returns NULL: every table is bounded, so a failure exits the program. */
#pragma once

#include <stddef.h>

/* Returns `count` zeroed items of `size` bytes, to be released with free(). */
void *memory_allocate(size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_resize(void *block, size_t count, size_t size) __attribute__((returns_nonnull));
char *memory_copy_string(const char *string) __attribute__((returns_nonnull));

/* Returns `array` with a `*capacity` of at least `min_count` items of `size` bytes. The capacity
 * at least doubles, and new items are zeroed. */
void *memory_grow(void *array, size_t *capacity, size_t min_count, size_t size);

#define NEW(type) ((type *)memory_allocate(1, sizeof(type)))
#define RESERVE(array, capacity, min_count)                                                        \
    ((array) = memory_grow(array, &(capacity), min_count, sizeof *(array))) /* NOLINT(*-sizeof-*)  \
                                                                             */
