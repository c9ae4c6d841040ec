#include "analyze/stats/timeline.h"

/* Repeated doubling of this step gives whole seconds. */
#define FIRST_STEP (SECOND / 512)

static void double_step(struct load_timeline *timeline)
{
    for (size_t i = 0; i < TIMELINE_MAX_BUCKETS / 2; i++) {
        const struct load_bucket a = timeline->buckets[2 * i];
        const struct load_bucket b = timeline->buckets[2 * i + 1];
        const struct load_bucket slower = a.latency_max >= b.latency_max ? a : b;
        timeline->buckets[i] = (struct load_bucket){
            a.calls + b.calls,   a.round_trips + b.round_trips, a.errors + b.errors,
            a.timed + b.timed,   a.latency_sum + b.latency_sum, slower.latency_max,
            slower.slowest_shape};
    }
    memset(timeline->buckets + TIMELINE_MAX_BUCKETS / 2, 0, sizeof timeline->buckets / 2);
    timeline->count = (timeline->count + 1) / 2;
    timeline->step *= 2;
    timeline->doubling_count++;
}

static size_t get_bucket_index(const struct load_timeline *timeline, nanos time)
{
    return time > timeline->start ? (size_t)((time - timeline->start) / timeline->step) : 0;
}

void load_timeline_seek(struct load_timeline *timeline, nanos time)
{
    time = MAX(time, 0);
    if (timeline->step == 0) {
        timeline->start = time;
        timeline->step = FIRST_STEP;
    }
    while (get_bucket_index(timeline, time) >= TIMELINE_MAX_BUCKETS)
        double_step(timeline);
    const size_t bucket = get_bucket_index(timeline, time);
    timeline->count = MAX(timeline->count, bucket + 1);
    timeline->current_bucket = &timeline->buckets[bucket];

    const int64_t second = time / SECOND;
    timeline->current_second = &timeline->seconds[second % (int64_t)COUNT_OF(timeline->seconds)];
    if (timeline->current_second->second != second)
        *timeline->current_second = (struct second_load){.second = second};

    const nanos bucket_start = timeline->start + (nanos)bucket * timeline->step;
    timeline->valid_from = MAX(bucket_start, second * SECOND);
    timeline->valid_until =
        time + MIN(timeline->step - (time - bucket_start), SECOND - time % SECOND);
}

static void export_recent_rates(const struct load_timeline *timeline, nanos now,
                                struct recent_rates *recent_rates)
{
    const int64_t end = now / SECOND;
    for (int64_t second = MAX(timeline->start / SECOND, end - RECENT_RATE_SECONDS); second < end;
         second++) {
        const struct second_load *load =
            &timeline->seconds[second % (int64_t)COUNT_OF(timeline->seconds)];
        recent_rates->calls[recent_rates->count] = load->second == second ? load->calls : 0;
        recent_rates->round_trips[recent_rates->count++] =
            load->second == second ? load->round_trips : 0;
    }
}

void load_timeline_export(const struct load_timeline *timeline, const struct shape_table *shapes,
                          nanos now, bool show_values, struct snapshot *snapshot)
{
    struct timeline *exported = &snapshot->timeline;
    exported->start = timeline->start;
    exported->step = timeline->step;
    exported->count = timeline->count;
    struct text text = {0};
    for (size_t i = 0; i < timeline->count; i++) {
        const struct load_bucket *load = &timeline->buckets[i];
        exported->buckets[i] = (struct timeline_bucket){
            .calls = load->calls,
            .round_trips = load->round_trips,
            .errors = load->errors,
            .latency_mean = load->timed ? load->latency_sum / (nanos)load->timed : 0,
            .latency_max = load->latency_max};
        struct shape *slowest = shape_table_get_shape(shapes, load->slowest_shape);
        if (slowest) {
            text.size = 0;
            shape_add_text(&text, shape_resolve(slowest), show_values);
            exported->buckets[i].slowest =
                arena_copy_string(&snapshot->arena, text_get_string(&text));
        }
    }
    text_free(&text);
    if (timeline->count)
        export_recent_rates(timeline, now, &snapshot->recent_rates);
}

static bool has_bucket(const struct bucket_set *set, size_t bucket)
{
    return set->bits[bucket / 64] >> bucket % 64 & 1;
}

static void add_bucket(struct bucket_set *set, size_t bucket)
{
    set->bits[bucket / 64] |= UINT64_C(1) << bucket % 64;
}

static void rescale_set(struct bucket_set *set, const struct load_timeline *timeline)
{
    if (set->doubling_count == timeline->doubling_count)
        return;
    const struct bucket_set old = *set;
    *set = (struct bucket_set){.doubling_count = timeline->doubling_count};
    for (size_t i = 0; i < TIMELINE_MAX_BUCKETS; i++)
        if (has_bucket(&old, i))
            add_bucket(set, i >> (timeline->doubling_count - old.doubling_count));
}

void bucket_set_add_range(struct bucket_set *set, const struct load_timeline *timeline, nanos from,
                          nanos until)
{
    if (timeline->step == 0)
        return;
    rescale_set(set, timeline);
    const size_t last = MIN(get_bucket_index(timeline, until), timeline->count - 1);
    for (size_t i = MIN(get_bucket_index(timeline, from), last); i <= last; i++)
        add_bucket(set, i);
}

void bucket_set_merge(struct bucket_set *into, struct bucket_set from,
                      const struct load_timeline *timeline)
{
    rescale_set(into, timeline);
    rescale_set(&from, timeline);
    for (size_t i = 0; i < COUNT_OF(into->bits); i++)
        into->bits[i] |= from.bits[i];
}

void bucket_set_export(struct bucket_set set, const struct load_timeline *timeline,
                       bool active[TIMELINE_MAX_BUCKETS])
{
    rescale_set(&set, timeline);
    for (size_t i = 0; i < TIMELINE_MAX_BUCKETS; i++)
        active[i] = has_bucket(&set, i);
}
