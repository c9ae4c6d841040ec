#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/macros.h"

static void *check_allocation(void *block)
{
    if (!block) {
        fputs("respscope: out of memory\n", stderr);
        exit(STATUS_ERROR);
    }
    return block;
}

void *memory_allocate(size_t count, size_t size)
{
    return check_allocation(calloc(MAX(count, 1), MAX(size, 1)));
}

void *memory_resize(void *block, size_t count, size_t size)
{
    size_t total = 0;
    const bool overflows = __builtin_mul_overflow(count, size, &total);
    return check_allocation(overflows ? NULL : realloc(block, MAX(total, 1)));
}

char *memory_copy_string(const char *string)
{
    return check_allocation(strdup(string));
}

void *memory_grow(void *array, size_t *capacity, size_t min_count, size_t size)
{
    if (min_count <= *capacity)
        return array;
    const size_t new_capacity = MAX(min_count, *capacity * 2);
    char *items = memory_resize(array, new_capacity, size);
    memset(items + *capacity * size, 0, (new_capacity - *capacity) * size);
    *capacity = new_capacity;
    return items;
}
