/* The timeline, and the histograms of latency and batch size. */

#include "report/html/markup.h"

#include "report/timestamp.h"

enum { MAX_LANES = 12 };

/* Two overlaid series; the value of `back` is never less than that of `front`. */
struct timeline_chart {
    const char *back_name, *front_name;
    uint64_t (*back)(const struct timeline_bucket *bucket);
    uint64_t (*front)(const struct timeline_bucket *bucket);
    struct label (*format)(uint64_t value);
};

static void begin_chart(FILE *out, const char *name, size_t columns)
{
    markup_printf(out,
                  "<svg class=chart viewBox='0 0 %zu 100' preserveAspectRatio=none role=img "
                  "aria-label='%s'>\n",
                  columns, name);
}

static void write_bar(FILE *out, const char *class, size_t index, uint64_t value, uint64_t peak)
{
    /* Keeps outliers visible: a non-zero `value` gets at least this percentage of the height. */
    const double min_height = 2;
    if (value == 0)
        return;
    const double height = MAX(markup_get_percent((double)value, (double)peak), min_height);
    markup_printf(out, "<rect class=%s x=%zu.08 y=%g width=.84 height=%g />", class, index,
                  100 - height, height);
}

static uint64_t get_calls(const struct timeline_bucket *bucket)
{
    return bucket->calls;
}

static uint64_t get_round_trips(const struct timeline_bucket *bucket)
{
    return bucket->round_trips;
}

static uint64_t get_errors(const struct timeline_bucket *bucket)
{
    return bucket->errors;
}

static uint64_t get_max_latency(const struct timeline_bucket *bucket)
{
    return (uint64_t)MAX(bucket->latency_max, 0);
}

static uint64_t get_mean_latency(const struct timeline_bucket *bucket)
{
    return (uint64_t)MAX(bucket->latency_mean, 0);
}

static struct label format_latency(uint64_t latency)
{
    return format_duration((nanos)latency);
}

static const struct timeline_chart charts[] = {
    {"commands", "round trips", get_calls, get_round_trips, format_count},
    {"worst latency", "mean latency", get_max_latency, get_mean_latency, format_latency},
    {"errors", NULL, get_errors, NULL, format_count},
};

static struct label format_bucket_time(const struct timeline *timeline, size_t index)
{
    return format_time_of_day(timeline->start + (nanos)index * timeline->step,
                              timeline->step < SECOND ? 3 : 0);
}

static void write_column(FILE *out, const struct timeline_chart *chart,
                         const struct timeline *timeline, size_t index, uint64_t peak)
{
    const struct timeline_bucket *bucket = &timeline->buckets[index];
    markup_printf(out, "<g><title>%s\n%s: %s", format_bucket_time(timeline, index).text,
                  chart->back_name, chart->format(chart->back(bucket)).text);
    if (chart->back == get_max_latency && bucket->slowest)
        markup_printf(out, ", %s", bucket->slowest);
    if (chart->front)
        markup_printf(out, "\n%s: %s", chart->front_name, chart->format(chart->front(bucket)).text);
    markup_printf(out, "</title>");
    write_bar(out, chart->front ? "back" : "failed", index, chart->back(bucket), peak);
    if (chart->front)
        write_bar(out, "front", index, chart->front(bucket), peak);
    markup_printf(out, "</g>\n");
}

static void write_chart(FILE *out, const struct timeline_chart *chart,
                        const struct timeline *timeline)
{
    uint64_t peak = 0;
    for (size_t i = 0; i < timeline->count; i++)
        peak = MAX(peak, chart->back(&timeline->buckets[i]));
    if (peak == 0)
        return;
    markup_printf(out, "<figure><figcaption class=legend><span class=%s>%s</span>",
                  chart->front ? "back" : "failed", chart->back_name);
    if (chart->front)
        markup_printf(out, "<span class=front>%s</span>", chart->front_name);
    markup_printf(out, "<i>peak %s</i></figcaption>\n", chart->format(peak).text);
    begin_chart(out, chart->back_name, timeline->count);
    for (size_t i = 0; i < timeline->count; i++)
        if (chart->back(&timeline->buckets[i]))
            write_column(out, chart, timeline, i, peak);
    markup_printf(out, "</svg></figure>\n");
}

static void write_finding_row(FILE *out, const struct finding *finding, size_t buckets)
{
    markup_printf(
        out, "<a class='finding-row %s' href='#finding-%s'><span><b>%s</b> <code>%s</code></span>",
        severity_get_name(finding->severity), finding->id, finding->rule->name, finding->shape);
    markup_printf(out, "<svg viewBox='0 0 %zu 1' preserveAspectRatio=none aria-hidden=true>",
                  buckets);
    for (size_t start = 0; start < buckets; start++) {
        size_t end = start;
        while (end < buckets && finding->active[end])
            end++;
        if (end > start)
            markup_printf(out, "<rect x=%zu width=%zu height=1 />", start, end - start);
        start = end;
    }
    markup_printf(out, "</svg></a>\n");
}

void html_write_timeline(FILE *out, const struct snapshot *snapshot)
{
    const struct timeline *timeline = &snapshot->timeline;
    if (timeline->count < 2)
        return;
    markup_printf(
        out, "<section id=timeline>\n<h2>Timeline <small>%s a bar</small></h2>\n<div class=card>\n",
        format_duration(timeline->step).text);
    for (size_t i = 0; i < COUNT_OF(charts); i++)
        write_chart(out, &charts[i], timeline);
    markup_printf(out, "<p class=axis><span>%s</span><span>%s</span></p>\n",
                  format_bucket_time(timeline, 0).text,
                  format_bucket_time(timeline, timeline->count).text);
    for (size_t i = 0; i < MIN(snapshot->finding_count, (size_t)MAX_LANES); i++)
        write_finding_row(out, &snapshot->findings[i], timeline->count);
    markup_printf(out, "</div>\n</section>\n");
}

enum { MAX_HISTOGRAMS = 6, OCTAVE = 1 << HISTOGRAM_SUB_BITS, MIN_AXIS_BUCKETS = 3 * OCTAVE };

/* Histogram buckets [first, end), with `stride` buckets in each bar. */
struct histogram_axis {
    size_t first, end, stride;
    struct label (*format)(uint64_t value);
};

/* Returns the whole octaves that cover every value of `histogram`. */
static struct histogram_axis compute_axis(const struct histogram *histogram,
                                          struct label (*format)(uint64_t))
{
    size_t first = histogram_find_first_bucket(histogram);
    size_t end = histogram_find_last_bucket(histogram) + 1;
    first = MIN(first - first % OCTAVE, (size_t)(HISTOGRAM_BUCKETS - MIN_AXIS_BUCKETS));
    end = MAX((end + OCTAVE - 1) / OCTAVE * OCTAVE, first + MIN_AXIS_BUCKETS);
    return (struct histogram_axis){first, end, end - first > (size_t)8 * OCTAVE ? 2 : 1, format};
}

static void write_bars(FILE *out, const char *name, const struct histogram *histogram,
                       const struct histogram_axis *axis)
{
    uint64_t peak = 0;
    for (size_t i = axis->first; i < axis->end; i += axis->stride)
        peak = MAX(peak, histogram_sum_buckets(histogram, i, axis->stride));
    begin_chart(out, name, (axis->end - axis->first) / axis->stride);
    for (size_t i = axis->first; i < axis->end; i += axis->stride) {
        const uint64_t count = histogram_sum_buckets(histogram, i, axis->stride);
        if (count == 0)
            continue;
        markup_printf(out, "<g><title>%s to under %s: %s</title>",
                      axis->format(histogram_get_lower_bound(i)).text,
                      axis->format(histogram_get_lower_bound(i + axis->stride)).text,
                      format_quantity(count, "call").text);
        write_bar(out, "front", (i - axis->first) / axis->stride, count, peak);
        markup_printf(out, "</g>\n");
    }
    markup_printf(out, "</svg><p class=axis><span>%s</span><span>%s</span><span>%s</span></p>\n",
                  axis->format(histogram_get_lower_bound(axis->first)).text,
                  axis->format(histogram_get_lower_bound((axis->first + axis->end) / 2)).text,
                  axis->format(histogram_get_lower_bound(axis->end)).text);
}

static void write_latency(FILE *out, const char *name, const struct traffic *traffic,
                          const struct histogram_axis *axis)
{
    markup_printf(
        out, "<figure class=card><figcaption><b>%s</b><i>p50 %s · p99 %s</i></figcaption>\n", name,
        format_duration(traffic->latency_p50).text, format_duration(traffic->latency_p99).text);
    write_bars(out, name, traffic->latencies, axis);
    markup_printf(out, "</figure>\n");
}

/* All charts use the axis of the total, so that they are comparable. */
static void write_latencies(FILE *out, const struct snapshot *snapshot)
{
    if (!snapshot->total.latencies)
        return;
    const struct histogram_axis axis = compute_axis(snapshot->total.latencies, format_microseconds);
    markup_printf(out,
                  "<section id=latency>\n<h2>Latency <small>from request to reply, as seen where "
                  "it was captured</small></h2>\n<div class=gallery>\n");
    write_latency(out, "All commands", &snapshot->total, &axis);
    for (size_t i = 0, chart_count = 1; i < snapshot->command_count && chart_count < MAX_HISTOGRAMS;
         i++) {
        const struct command_row *row = &snapshot->commands[i];
        if (!row->traffic.latencies)
            continue;
        write_latency(out, row->name, &row->traffic, &axis);
        chart_count++;
    }
    markup_printf(out, "</div>\n</section>\n");
}

static void write_batch_sizes(FILE *out, const struct snapshot *snapshot)
{
    size_t chart_count = 0;
    for (size_t i = 0; i < snapshot->command_count && chart_count < MAX_HISTOGRAMS; i++) {
        const struct command_row *row = &snapshot->commands[i];
        if (!row->traffic.batch_sizes || row->traffic.batch_max < 2)
            continue;
        if (chart_count++ == 0)
            markup_printf(out,
                          "<section id=batches>\n<h2>Batch sizes <small>keys or elements to a call"
                          "</small></h2>\n<div class=gallery>\n");
        const struct histogram_axis axis = compute_axis(row->traffic.batch_sizes, format_count);
        markup_printf(
            out, "<figure class=card><figcaption><b>%s</b><i>p50 %s · max %s</i></figcaption>\n",
            row->name, format_count(row->traffic.batch_p50).text,
            format_count(row->traffic.batch_max).text);
        write_bars(out, row->name, row->traffic.batch_sizes, &axis);
        markup_printf(out, "</figure>\n");
    }
    if (chart_count)
        markup_printf(out, "</div>\n</section>\n");
}

void html_write_histograms(FILE *out, const struct snapshot *snapshot)
{
    write_latencies(out, snapshot);
    write_batch_sizes(out, snapshot);
}
