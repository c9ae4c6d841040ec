/* A log-linear histogram: exact below 16, then eight buckets per power of two. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

enum { HISTOGRAM_SUB_BITS = 3, HISTOGRAM_BUCKETS = 200 }; /* up to 2^27: 134 s in microseconds */

struct histogram {
    uint64_t counts[HISTOGRAM_BUCKETS];
};

static inline size_t histogram_get_bucket(uint64_t value)
{
    const unsigned top_bit = 63U - (unsigned)__builtin_clzll(value | 1U << HISTOGRAM_SUB_BITS);
    const unsigned shift = top_bit - HISTOGRAM_SUB_BITS;
    const size_t bucket = ((size_t)shift << HISTOGRAM_SUB_BITS) + (value >> shift);
    return MIN(bucket, (size_t)HISTOGRAM_BUCKETS - 1);
}

static inline void histogram_add(struct histogram *histogram, uint64_t value)
{
    histogram->counts[histogram_get_bucket(value)]++;
}

/* Returns the smallest value in `bucket`. */
uint64_t histogram_get_lower_bound(size_t bucket);
/* Return the first and the last non-empty bucket; HISTOGRAM_BUCKETS - 1 for an empty histogram. */
size_t histogram_find_first_bucket(const struct histogram *histogram);
size_t histogram_find_last_bucket(const struct histogram *histogram);
/* Returns the number of values in up to `count` buckets, starting at `first`. */
uint64_t histogram_sum_buckets(const struct histogram *histogram, size_t first, size_t count);
uint64_t histogram_get_total(const struct histogram *histogram);
/* Returns the midpoint of the bucket at `quantile`, from 0 to 1; 0 for an empty histogram. */
uint64_t histogram_get_quantile(const struct histogram *histogram, double quantile);
void histogram_merge(struct histogram *into, const struct histogram *from);
