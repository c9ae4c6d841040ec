#include "analyze/stats/counters.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum { CURRENT_EPOCH, PREVIOUS_EPOCH, CHECKPOINT_COUNT };

struct counter_values counters_get_values(const struct counters *counters)
{
    struct counter_values values = {.total = counters->total};
    if (counters->latencies)
        values.latencies = *counters->latencies;
    for (size_t i = 0; i < counters->listed_count; i++)
        values.latencies.counts[counters->listed_buckets[i]]++;
    return values;
}

static struct histogram *get_latencies(struct counters *counters)
{
    if (!counters->latencies) {
        struct histogram *latencies = NEW(struct histogram);
        *latencies = counters_get_values(counters).latencies;
        counters->latencies = latencies;
        counters->listed_count = 0;
    }
    return counters->latencies;
}

void counters_add_first_latencies(struct counters *counters, size_t bucket, uint64_t count)
{
    if (counters->listed_count + count > MAX_LISTED_LATENCIES) {
        get_latencies(counters)->counts[bucket] += count;
        return;
    }
    memset(counters->listed_buckets + counters->listed_count, (int)bucket, count);
    counters->listed_count += (uint8_t)count;
}

/* Returns the values as they were at the start of `epoch`, which is at least counters->epoch - 1.
 */
static struct counter_values get_checkpoint(const struct counters *counters, int64_t epoch)
{
    if (epoch > counters->epoch || !counters->checkpoints)
        return counters_get_values(counters);
    return counters->checkpoints[epoch == counters->epoch ? CURRENT_EPOCH : PREVIOUS_EPOCH];
}

void counters_enter_epoch(struct counters *counters, int64_t epoch)
{
    const struct counter_values previous = get_checkpoint(counters, epoch - 1);
    if (!counters->checkpoints)
        counters->checkpoints = memory_allocate(CHECKPOINT_COUNT, sizeof *counters->checkpoints);
    counters->checkpoints[PREVIOUS_EPOCH] = previous;
    counters->checkpoints[CURRENT_EPOCH] = counters_get_values(counters);
    counters->epoch = epoch;
}

static void add_batch_sizes(struct histogram *into, const struct counters *from)
{
    if (from->batch_sizes)
        histogram_merge(into, from->batch_sizes);
    else
        into->counts[histogram_get_bucket(from->total.batch_max)] += from->equal_batch_count;
}

/* Call it before total.batch_max changes. */
static struct histogram *get_batch_sizes(struct counters *counters)
{
    if (!counters->batch_sizes) {
        struct histogram *sizes = NEW(struct histogram);
        add_batch_sizes(sizes, counters);
        counters->batch_sizes = sizes;
    }
    return counters->batch_sizes;
}

/* Returns the minimum of two sizes, of which 0 means none. */
static uint64_t get_min_size(uint64_t first, uint64_t second)
{
    return first && second ? MIN(first, second) : first + second;
}

void counters_add_batch_size(struct counters *counters, uint64_t element_count)
{
    if (!counters->batch_sizes &&
        (!counters->equal_batch_count || element_count == counters->total.batch_max))
        counters->equal_batch_count++;
    else
        histogram_add(get_batch_sizes(counters), element_count);
    counters->total.batch_min = get_min_size(counters->total.batch_min, element_count);
    counters->total.batch_max = MAX(counters->total.batch_max, element_count);
}

static void add_totals(struct counter_totals *into, const struct counter_totals *from)
{
    into->calls += from->calls;
    counter_delta_add(&into->sums, &from->sums);
    into->latency_sum += from->latency_sum;
    into->latency_max = MAX(into->latency_max, from->latency_max);
    into->batch_min = get_min_size(into->batch_min, from->batch_min);
    into->batch_max = MAX(into->batch_max, from->batch_max);
}

static void add_values(struct counter_values *into, const struct counter_values *from)
{
    add_totals(&into->total, &from->total);
    histogram_merge(&into->latencies, &from->latencies);
}

static void subtract_values(struct counter_values *values, const struct counter_values *checkpoint)
{
    values->total.calls -= checkpoint->total.calls;
    values->total.sums.request_bytes -= checkpoint->total.sums.request_bytes;
    values->total.sums.reply_bytes -= checkpoint->total.sums.reply_bytes;
    values->total.sums.errors -= checkpoint->total.sums.errors;
    values->total.sums.round_trips -= checkpoint->total.sums.round_trips;
    values->total.sums.hits -= checkpoint->total.sums.hits;
    values->total.sums.misses -= checkpoint->total.sums.misses;
    values->total.latency_sum -= checkpoint->total.latency_sum;
    nanos latency_bound = 0;
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++) {
        values->latencies.counts[i] -= checkpoint->latencies.counts[i];
        if (values->latencies.counts[i])
            latency_bound = (nanos)histogram_get_lower_bound(i + 1) * MICROSECOND;
    }
    values->total.latency_max = MIN(values->total.latency_max, latency_bound);
}

void counters_merge(struct counters *into, const struct counters *from)
{
    if (from->epoch > into->epoch)
        counters_enter_epoch(into, from->epoch);
    for (int64_t i = 0; into->checkpoints && i < CHECKPOINT_COUNT; i++) {
        const struct counter_values checkpoint = get_checkpoint(from, into->epoch - i);
        add_values(&into->checkpoints[i], &checkpoint);
    }
    if (from->total.batch_max)
        add_batch_sizes(get_batch_sizes(into), from);
    const struct counter_values values = counters_get_values(from);
    histogram_merge(get_latencies(into), &values.latencies);
    add_totals(&into->total, &from->total);
}

void counters_free(struct counters *counters)
{
    free(counters->batch_sizes);
    free(counters->latencies);
    free(counters->checkpoints);
    *counters = (struct counters){0};
}

uint64_t counters_get_call_count(const struct counters *counters, int64_t first_epoch)
{
    return counters->total.calls -
           (first_epoch ? get_checkpoint(counters, first_epoch).total.calls : 0);
}

uint64_t counter_sum_add(struct counter_sum *sum, const struct counters *counters,
                         int64_t first_epoch)
{
    if (counters_get_call_count(counters, first_epoch) == 0)
        return 0;
    struct counter_values values = counters_get_values(counters);
    if (first_epoch) {
        const struct counter_values checkpoint = get_checkpoint(counters, first_epoch);
        subtract_values(&values, &checkpoint);
    }
    add_values(&sum->values, &values);
    add_batch_sizes(&sum->batch_sizes, counters);
    return values.total.calls;
}

static nanos compute_latency_quantile(const struct counter_values *values, double fraction)
{
    if (histogram_get_total(&values->latencies) == 1)
        return values->total.latency_max;
    return MIN((nanos)histogram_get_quantile(&values->latencies, fraction) * MICROSECOND,
               values->total.latency_max);
}

struct traffic counter_sum_get_traffic(const struct counter_sum *sum, struct arena *arena)
{
    const struct counter_values *values = &sum->values;
    const struct counter_delta *sums = &values->total.sums;
    const uint64_t lookups = sums->hits + sums->misses;
    struct traffic traffic = {
        .calls = values->total.calls,
        .errors = sums->errors,
        .round_trips = sums->round_trips,
        .request_bytes = sums->request_bytes,
        .reply_bytes = sums->reply_bytes,
        .hits = sums->hits,
        .misses = sums->misses,
        .timed = histogram_get_total(&values->latencies),
        .latency_sum = values->total.latency_sum,
        .latency_p50 = compute_latency_quantile(values, 0.5),
        .latency_p99 = compute_latency_quantile(values, 0.99),
        .latency_max = values->total.latency_max,
        .hit_rate = lookups ? (double)sums->hits / (double)lookups : -1,
        .calls_per_round_trip =
            sums->round_trips ? (double)values->total.calls / (double)sums->round_trips : 0,
        .batch_p50 =
            MAX(MIN(histogram_get_quantile(&sum->batch_sizes, 0.5), values->total.batch_max),
                values->total.batch_min),
        .batch_max = values->total.batch_max,
    };
    if (traffic.timed)
        traffic.latencies = arena_copy_bytes(arena, &values->latencies, sizeof values->latencies);
    if (traffic.batch_max)
        traffic.batch_sizes = arena_copy_bytes(arena, &sum->batch_sizes, sizeof sum->batch_sizes);
    return traffic;
}
