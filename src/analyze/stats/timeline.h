/* Load and latency over time, in buckets whose width doubles whenever the capture outgrows them. */
#pragma once

#include "analyze/keys/shapes.h"
#include "analyze/stats/counters.h"

struct load_bucket {
    uint64_t calls, round_trips, errors, timed;
    nanos latency_sum, latency_max;
    shape_id slowest_shape;
};

/* Initialize with {0}. */
struct load_timeline {
    nanos start, step;
    unsigned doubling_count; /* of `step` */
    size_t count;
    /* The time range in which the two current_ pointers are valid; it saves a division per call. */
    nanos valid_from, valid_until;
    struct load_bucket *current_bucket;
    struct second_load {
        int64_t second;
        uint64_t calls, round_trips;
    } * current_second, seconds[RECENT_RATE_SECONDS + 1];
    struct load_bucket buckets[TIMELINE_MAX_BUCKETS];
};

/* Points `current_bucket` and `current_second` at `time`. */
void load_timeline_seek(struct load_timeline *timeline, nanos time);

static inline bool load_timeline_is_at(const struct load_timeline *timeline, nanos time)
{
    return time >= timeline->valid_from && time < timeline->valid_until;
}

/* Adds calls of `shape` at the time of the latest seek. */
static inline void load_timeline_add_calls(struct load_timeline *timeline,
                                           const struct call_counts *counts, shape_id shape)
{
    struct load_bucket *bucket = timeline->current_bucket;
    bucket->calls += counts->call_count;
    bucket->round_trips += counts->sums.round_trips;
    bucket->errors += counts->sums.errors;
    timeline->current_second->calls += counts->call_count;
    timeline->current_second->round_trips += counts->sums.round_trips;
    if (counts->latency < 0)
        return;
    bucket->timed += counts->call_count;
    bucket->latency_sum += counts->latency * (nanos)counts->call_count;
    if (counts->latency > bucket->latency_max) {
        bucket->latency_max = counts->latency;
        bucket->slowest_shape = shape;
    }
}

/* Fills snapshot->timeline, and snapshot->recent_rates up to `now`. */
void load_timeline_export(const struct load_timeline *timeline, const struct shape_table *shapes,
                          nanos now, bool show_values, struct snapshot *snapshot);

/* A set of timeline buckets. Initialize with {0}. */
struct bucket_set {
    unsigned doubling_count; /* of the timeline, when `bits` was last rescaled */
    uint64_t bits[TIMELINE_MAX_BUCKETS / 64];
};

void bucket_set_add_range(struct bucket_set *set, const struct load_timeline *timeline, nanos from,
                          nanos until);
void bucket_set_merge(struct bucket_set *into, struct bucket_set from,
                      const struct load_timeline *timeline);
void bucket_set_export(struct bucket_set set, const struct load_timeline *timeline,
                       bool active[TIMELINE_MAX_BUCKETS]);
