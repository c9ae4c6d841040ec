#include "base/histogram.h"

#include <math.h>

uint64_t histogram_get_lower_bound(size_t bucket)
{
    const size_t shift = MAX(bucket >> HISTOGRAM_SUB_BITS, 1) - 1;
    return (uint64_t)(bucket - (shift << HISTOGRAM_SUB_BITS)) << shift;
}

size_t histogram_find_first_bucket(const struct histogram *histogram)
{
    size_t first = 0;
    while (first < HISTOGRAM_BUCKETS - 1 && histogram->counts[first] == 0)
        first++;
    return first;
}

size_t histogram_find_last_bucket(const struct histogram *histogram)
{
    const size_t first = histogram_find_first_bucket(histogram);
    size_t last = HISTOGRAM_BUCKETS - 1;
    while (last > first && histogram->counts[last] == 0)
        last--;
    return last;
}

uint64_t histogram_sum_buckets(const struct histogram *histogram, size_t first, size_t count)
{
    uint64_t sum = 0;
    for (size_t i = first; i < MIN(first + count, (size_t)HISTOGRAM_BUCKETS); i++)
        sum += histogram->counts[i];
    return sum;
}

uint64_t histogram_get_total(const struct histogram *histogram)
{
    return histogram_sum_buckets(histogram, 0, HISTOGRAM_BUCKETS);
}

uint64_t histogram_get_quantile(const struct histogram *histogram, double quantile)
{
    const uint64_t rank = (uint64_t)ceil(quantile * (double)histogram_get_total(histogram));
    uint64_t cumulative = 0;
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++) {
        cumulative += histogram->counts[i];
        if (cumulative > 0 && cumulative >= rank)
            return (histogram_get_lower_bound(i) + histogram_get_lower_bound(i + 1)) / 2;
    }
    return 0;
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++)
        into->counts[i] += from->counts[i];
}
