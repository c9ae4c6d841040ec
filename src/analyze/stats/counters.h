/* Running totals for one shape or one path, with checkpoints that give the last few seconds. */
#pragma once

#include "model/snapshot.h"

/* SCOPE_RECENT covers the current epoch and the previous one. */
#define EPOCH_LENGTH (2500 * MILLISECOND)

/* What one exchange adds. */
struct counter_delta {
    uint64_t request_bytes, reply_bytes;
    uint64_t errors, round_trips, hits, misses;
};

struct counter_totals {
    uint64_t calls;
    struct counter_delta sums;
    nanos latency_sum, latency_max;
    uint64_t batch_min, batch_max; /* 0 without a variadic call */
};

struct counter_values {
    struct counter_totals total;
    struct histogram latencies; /* microseconds */
};

/* Most shapes have fewer calls than this, and need no histogram, which takes 1.6 kB. */
enum { MAX_LISTED_LATENCIES = 31 };
_Static_assert(HISTOGRAM_BUCKETS <= UINT8_MAX, "a bucket index fits in a byte");

/* Initialize with {0}. */
struct counters {
    /* NULL while all variadic calls have one size, as those of most shapes do. */
    struct histogram *batch_sizes;
    uint64_t equal_batch_count;  /* those calls, until `batch_sizes` is allocated */
    struct histogram *latencies; /* NULL while `listed_buckets` holds them all */
    int64_t epoch;               /* of the latest call; stays 0 if no checkpoints are kept */
    struct counter_totals total;
    uint8_t listed_count, listed_buckets[MAX_LISTED_LATENCIES];
    /* The values at the start of `epoch`, and at the start of the previous epoch. */
    struct counter_values *checkpoints;
};

void counters_enter_epoch(struct counters *counters, int64_t epoch);
/* Returns the totals and the latency histogram of `counters`. */
struct counter_values counters_get_values(const struct counters *counters);
/* The slow path of counters_add_calls(). */
void counters_add_first_latencies(struct counters *counters, size_t bucket, uint64_t count);
void counters_add_batch_size(struct counters *counters, uint64_t element_count);

static inline void counter_delta_add(struct counter_delta *into, const struct counter_delta *from)
{
    into->request_bytes += from->request_bytes;
    into->reply_bytes += from->reply_bytes;
    into->errors += from->errors;
    into->round_trips += from->round_trips;
    into->hits += from->hits;
    into->misses += from->misses;
}

/* Calls with one latency, which is NO_TIME for unanswered or blocking calls. */
struct call_counts {
    uint64_t call_count;
    nanos latency;
    size_t latency_bucket;
    struct counter_delta sums;
};

/* Prefetches what counters_add_calls() changes. */
static inline void counters_prefetch_totals(const struct counters *counters,
                                            const struct call_counts *counts)
{
    prefetch(&counters->epoch,
             offsetof(struct counters, total.batch_min) - offsetof(struct counters, epoch));
    if (counters->latencies)
        prefetch_line(&counters->latencies->counts[counts->latency_bucket]);
}

static FORCE_INLINE void counters_add_calls(struct counters *counters,
                                            const struct call_counts *counts, int64_t epoch)
{
    if (UNLIKELY(epoch > counters->epoch))
        counters_enter_epoch(counters, epoch);
    struct counter_totals *total = &counters->total;
    total->calls += counts->call_count;
    counter_delta_add(&total->sums, &counts->sums);
    if (counts->latency >= 0) {
        total->latency_sum += counts->latency * (nanos)counts->call_count;
        total->latency_max = MAX(total->latency_max, counts->latency);
        if (LIKELY(counters->latencies))
            counters->latencies->counts[counts->latency_bucket] += counts->call_count;
        else
            counters_add_first_latencies(counters, counts->latency_bucket, counts->call_count);
    }
}

void counters_merge(struct counters *into, const struct counters *from);
/* Leaves `counters` as {0}. */
void counters_free(struct counters *counters);

/* Returns the number of calls from `first_epoch` on; all calls if `first_epoch` is 0. */
uint64_t counters_get_call_count(const struct counters *counters, int64_t first_epoch);

/* The sum of several counters, for one row. Initialize with {0}. */
struct counter_sum {
    struct counter_values values;
    struct histogram batch_sizes;
};

/* Adds what `counters` recorded from `first_epoch` on, and returns the number of those calls. */
uint64_t counter_sum_add(struct counter_sum *sum, const struct counters *counters,
                         int64_t first_epoch);
struct traffic counter_sum_get_traffic(const struct counter_sum *sum, struct arena *arena);
