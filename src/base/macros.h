#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/param.h> /* MIN, MAX */

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
/* For qsort: negative, zero or positive. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define PRINTF_LIKE(format_index, first_index)                                                     \
    __attribute__((format(printf, format_index, first_index)))

#define FORCE_INLINE inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))

enum { CACHE_LINE = 64 };

/* Prefetches the cache line of `address`, which may be invalid, for writing. Without the assembly
 * statement, GCC removes the calls of a function that only prefetches. */
static FORCE_INLINE void prefetch_line(const void *address)
{
    __builtin_prefetch(address, 1);
    __asm__ volatile("");
}

/* Prefetches the `size` bytes of an `object` that begins a cache line. */
static FORCE_INLINE void prefetch_aligned(const void *object, size_t size)
{
#pragma GCC unroll 16
    for (size_t offset = 0; offset < size; offset += CACHE_LINE)
        prefetch_line((const char *)object + offset);
}

/* Prefetches the `size` bytes of any `object`, so that their cache misses overlap. */
static FORCE_INLINE void prefetch(const void *object, size_t size)
{
    prefetch_aligned(object, size);
    prefetch_line((const char *)object + size - 1);
}

/* For a sequential pass over entries that is now at the `size` bytes of `entry`: prefetches as many
 * bytes `offset` further on. They may lie outside the allocation, since a prefetch never faults. */
static FORCE_INLINE void prefetch_ahead(const void *entry, size_t offset, size_t size)
{
#pragma GCC unroll 4
    for (size_t end = offset + size; offset < end; offset += CACHE_LINE)
        prefetch_line((const void *)((uintptr_t)entry + offset)); // NOLINT(*-no-int-to-ptr)
}
