#include "report/metrics/metrics.h"

#include <math.h>

#include "report/metrics/exposition.h"

/* Bucket bounds are powers of two in microseconds, 64 us to 8.4 s. They coincide with the edges of
 * struct histogram, so every count is exact. */
enum { FIRST_BOUND_BITS = 6, BOUND_COUNT = 18 };

enum command_counter { CALLS, ERRORS, REQUEST_BYTES, REPLY_BYTES, HITS, MISSES, COUNTER_COUNT };

static const struct {
    const char *name, *help;
} families[COUNTER_COUNT] = {
    [CALLS] = {"commands_total", "Commands that clients sent."},
    [ERRORS] = {"command_errors_total", "Commands answered with an error."},
    [REQUEST_BYTES] = {"request_bytes_total", "Bytes of requests on the wire."},
    [REPLY_BYTES] = {"reply_bytes_total", "Bytes of replies on the wire."},
    [HITS] = {"hits_total", "Lookups that found their key."},
    [MISSES] = {"misses_total", "Lookups that did not find their key."},
};

struct command_series {
    const char *labels;
    uint64_t counters[COUNTER_COUNT];
    uint64_t timed, cumulative_counts[BOUND_COUNT];
    nanos latency_sum;
};

static uint64_t get_bound_microseconds(size_t bound)
{
    return UINT64_C(1) << (FIRST_BOUND_BITS + bound);
}

static struct command_series build_series(const struct traffic *traffic, const char *command,
                                          struct arena *arena)
{
    struct command_series series = {
        .labels = arena_printf(arena, "command=\"%s\"", command),
        .counters = {traffic->calls, traffic->errors, traffic->request_bytes, traffic->reply_bytes,
                     traffic->hits, traffic->misses},
        .timed = traffic->timed,
        .latency_sum = traffic->latency_sum,
    };
    uint64_t below = 0;
    for (size_t bound = 0, bucket = 0; traffic->latencies && bound < BOUND_COUNT; bound++) {
        for (; histogram_get_lower_bound(bucket) < get_bound_microseconds(bound); bucket++)
            below += traffic->latencies->counts[bucket];
        series.cumulative_counts[bound] = below;
    }
    return series;
}

static void subtract_series(struct command_series *total, const struct command_series *part)
{
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        total->counters[i] -= part->counters[i];
    for (size_t i = 0; i < BOUND_COUNT; i++)
        total->cumulative_counts[i] -= part->cumulative_counts[i];
    total->timed -= part->timed;
    total->latency_sum -= part->latency_sum;
}

static void add_histogram(struct text *page, const struct command_series *series,
                          struct arena *arena)
{
    for (size_t bound = 0; bound < BOUND_COUNT; bound++)
        exposition_add_sample(page, "command_duration_seconds_bucket",
                              arena_printf(arena, "%s,le=\"%.6f\"", series->labels,
                                           (double)get_bound_microseconds(bound) / 1e6),
                              (double)series->cumulative_counts[bound]);
    exposition_add_sample(page, "command_duration_seconds_bucket",
                          arena_printf(arena, "%s,le=\"+Inf\"", series->labels),
                          (double)series->timed);
    exposition_add_sample(page, "command_duration_seconds_sum", series->labels,
                          to_seconds(series->latency_sum));
    exposition_add_sample(page, "command_duration_seconds_count", series->labels,
                          (double)series->timed);
}

/* rate() needs a zero sample before the first error. Hits and misses exist only for reads. */
static bool is_shown(const struct command_series *series, enum command_counter counter)
{
    return (counter != HITS && counter != MISSES) ||
           series->counters[HITS] + series->counters[MISSES] > 0;
}

/* Needs no state: the command rows of successive snapshots only grow. */
static void add_command_metrics(struct text *page, const struct snapshot *snapshot)
{
    struct arena arena = {0};
    struct command_series *all_series =
        arena_allocate(&arena, snapshot->command_count + 1, sizeof *all_series);
    struct command_series other = build_series(&snapshot->total, METRICS_OTHER, &arena);
    size_t count = 0;
    for (size_t i = 0; i < snapshot->command_count; i++) {
        const struct command_row *row = &snapshot->commands[i];
        if (!metrics_is_known_command(row->name))
            continue;
        all_series[count] = build_series(&row->traffic, row->name, &arena);
        subtract_series(&other, &all_series[count++]);
    }
    all_series[count++] = other;

    for (enum command_counter counter = 0; counter < COUNTER_COUNT; counter++) {
        exposition_declare_metric(page, families[counter].name, families[counter].help);
        for (size_t i = 0; i < count; i++)
            if (is_shown(&all_series[i], counter))
                exposition_add_sample(page, families[counter].name, all_series[i].labels,
                                      (double)all_series[i].counters[counter]);
    }
    exposition_declare_histogram(page, "command_duration_seconds",
                                 "Time from request to reply, blocking commands aside.");
    for (size_t i = 0; i < count; i++)
        if (all_series[i].timed)
            add_histogram(page, &all_series[i], &arena);
    arena_free(&arena);
}

static void add_unlabeled(struct text *page, const char *name, const char *help, double value)
{
    exposition_declare_metric(page, name, help);
    exposition_add_sample(page, name, "", value);
}

struct gauge_sample {
    const char *labels;
    double value;
};

/* A series must appear only once, so the values of `samples` with equal labels are added up. */
static void add_merged_samples(struct text *page, const char *name,
                               const struct gauge_sample *samples, size_t count, double max_value)
{
    for (size_t i = 0; i < count; i++) {
        double sum = 0;
        bool is_first = true;
        for (size_t j = 0; j < count; j++)
            if (strcmp(samples[i].labels, samples[j].labels) == 0) {
                sum += samples[j].value;
                is_first &= j >= i;
            }
        if (is_first)
            exposition_add_sample(page, name, samples[i].labels, MIN(sum, max_value));
    }
}

static void add_warnings(struct text *page, const struct capture_status *status)
{
    struct arena arena = {0};
    struct gauge_sample samples[MAX_DIAGNOSTICS];
    size_t count = 0;
    for (size_t i = 0; i < status->diagnostic_count; i++) {
        const struct diagnostic *diagnostic = &status->diagnostics[i];
        if (diagnostic->level == DIAGNOSTIC_WARNING)
            samples[count++] =
                (struct gauge_sample){arena_printf(&arena, "code=\"%s\"", diagnostic->code),
                                      (double)MAX(diagnostic->count, 1)};
    }
    exposition_declare_metric(page, "capture_warning",
                              "1 for each type of warning since the start.");
    add_merged_samples(page, "capture_warning", samples, count, 1);
    exposition_declare_metric(page, "capture_warning_events",
                              "The packets, bytes or connections that a warning is about.");
    add_merged_samples(page, "capture_warning_events", samples, count, INFINITY);
    arena_free(&arena);
}

static void add_inconclusive_shapes(struct text *page, const struct snapshot *snapshot)
{
    struct arena arena = {0};
    const size_t count = snapshot->inconclusive_count;
    struct gauge_sample *samples = arena_allocate(&arena, count, sizeof *samples);
    for (size_t i = 0; i < count; i++) {
        const struct inconclusive_shape *shape = &snapshot->inconclusive[i];
        struct text labels = {0};
        metrics_add_step_labels(&labels, shape->steps, shape->step_count);
        samples[i] = (struct gauge_sample){arena_move_text(&arena, &labels), (double)shape->calls};
    }
    add_unlabeled(
        page, "inconclusive_shapes",
        "Busy, unbatched shapes that may hide a loop; capture for longer or use respscope run.",
        (double)count);
    exposition_declare_metric(page, "inconclusive_calls", "Calls of an inconclusive shape.");
    add_merged_samples(page, "inconclusive_calls", samples, count, INFINITY);
    arena_free(&arena);
}

static void add_capture(struct text *page, const struct capture_status *status)
{
    add_unlabeled(page, "packets_total", "Packets read.", (double)status->packets);
    add_unlabeled(page, "dropped_packets_total", "Packets lost before they could be read.",
                  (double)status->dropped);
    add_unlabeled(page, "capture_running", "1 while input is being read, 0 once it has ended.",
                  !status->finished);
    add_unlabeled(page, "capture_complete", "1 if every Redis byte since the start could be read.",
                  !status->incomplete);
    add_warnings(page, status);
}

static void add_totals(struct text *page, const struct snapshot *snapshot, nanos waiting)
{
    add_unlabeled(page, "round_trips_total", "Times that a client waited for a reply.",
                  (double)snapshot->total.round_trips);
    add_unlabeled(page, "wait_seconds_total", "Time spent on round trips, blocking commands aside.",
                  to_seconds(waiting));
    add_unlabeled(page, "connections_total", "Redis connections seen.",
                  (double)snapshot->connections_seen);
    if (snapshot->savings.rtt != NO_TIME)
        add_unlabeled(page, "rtt_seconds", "Network time of the typical round trip.",
                      to_seconds(snapshot->savings.rtt));
}

void metrics_render(struct metrics *metrics, const struct snapshot *snapshot, struct text *page)
{
    metrics->waiting = MAX(metrics->waiting, snapshot->savings.waiting);
    finding_metrics_update(&metrics->findings, snapshot);

    exposition_declare_metric(page, "build_info", "Always 1; the label gives the version.");
    exposition_add_sample(page, "build_info", "version=\"" PACKAGE_VERSION "\"", 1);
    add_capture(page, &snapshot->capture_status);
    add_totals(page, snapshot, metrics->waiting);
    finding_metrics_add_samples(page, &metrics->findings);
    add_inconclusive_shapes(page, snapshot);
    add_command_metrics(page, snapshot);
}

void metrics_free(struct metrics *metrics)
{
    finding_metrics_free(&metrics->findings);
}
