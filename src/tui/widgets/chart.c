#include "tui/widgets/chart.h"

#include <math.h>
#include <stdio.h>

const char *chart_get_bar_cell(double fraction, size_t row, size_t rows)
{
    static const char *const blocks[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    return blocks[MIN(subtract_saturated(layout_count_eighths(fraction, rows), row * EIGHTHS),
                      (size_t)EIGHTHS)];
}

static void add_bar(struct text_buffer *buffer, enum color_role role, double fraction, size_t width)
{
    const size_t end = buffer_get_column(buffer) + width;
    struct text bar = {0};
    layout_add_bar(&bar, layout_count_eighths(fraction, width));
    buffer_add_text(buffer, role, text_get_string(&bar));
    text_free(&bar);
    buffer_skip_to_column(buffer, end);
}

void chart_add_sparkline(struct text_buffer *buffer, enum color_role role, const double *values,
                         size_t count)
{
    /* A full block would touch the line above. */
    const double max_fraction = 7.0 / EIGHTHS;
    double peak = 0;
    for (size_t i = 0; i < count; i++)
        peak = MAX(peak, values[i]);
    for (size_t i = 0; i < count; i++)
        if (values[i] > 0)
            buffer_add_text(buffer, role,
                            chart_get_bar_cell(values[i] / peak * max_fraction, 0, 1));
        else
            buffer_add_text(buffer, ROLE_FAINT, "_");
}

struct time_slice chart_get_slice(const struct timeline *timeline, size_t column, size_t columns)
{
    struct time_slice slice = {.first = column * timeline->count / columns};
    slice.count = MAX((column + 1) * timeline->count / columns - slice.first, 1);
    slice.start = timeline->start + (nanos)slice.first * timeline->step;
    slice.length = (nanos)slice.count * timeline->step;
    double latency_sum = 0;
    for (size_t i = slice.first; i < slice.first + slice.count; i++) {
        const struct timeline_bucket *bucket = &timeline->buckets[i];
        slice.calls += bucket->calls;
        slice.round_trips += bucket->round_trips;
        slice.errors += bucket->errors;
        latency_sum += (double)MAX(bucket->latency_mean, 0) * (double)bucket->calls;
        if (bucket->latency_max > slice.latency_max) {
            slice.latency_max = bucket->latency_max;
            slice.slowest = bucket->slowest;
        }
    }
    slice.latency_mean = slice.calls ? llround(latency_sum / (double)slice.calls) : 0;
    return slice;
}

struct label chart_format_rate(double rate)
{
    struct label label;
    if (rate > 0 && rate < 9.95)
        snprintf(label.text, sizeof label.text, "%.1f/s", rate);
    else
        snprintf(label.text, sizeof label.text, "%.20s/s",
                 format_short_count((uint64_t)llround(rate)).text);
    return label;
}

enum { BOUND_WIDTH = 9, MAX_BAR_WIDTH = 60, PAIR_MIN_WIDTH = 76, PAIR_GAP = 3 };

struct histogram_chart {
    const char *title;
    const struct histogram *histogram;
    struct label (*format)(uint64_t value);
    enum color_role role;
};

static void add_histogram(struct text_buffer *buffer, const struct histogram_chart *chart,
                          size_t lines)
{
    const struct histogram *histogram = chart->histogram;
    const size_t first = histogram_find_first_bucket(histogram);
    const size_t last = histogram_find_last_bucket(histogram);
    /* Buckets in each bar: a power of two, so that the bounds are evenly spaced. */
    size_t size = 1;
    while (last / size - first / size + 1 > MAX(subtract_saturated(lines, 1), 1))
        size *= 2;
    uint64_t peak = 1;
    for (size_t group = first / size; group <= last / size; group++)
        peak = MAX(peak, histogram_sum_buckets(histogram, group * size, size));

    const size_t count_width = text_get_width(format_count(peak).text);
    buffer_add_section(buffer, chart->title);
    for (size_t group = first / size; group <= last / size; group++) {
        const uint64_t count = histogram_sum_buckets(histogram, group * size, size);
        const uint64_t bound = histogram_get_lower_bound(MAX(group * size, first));
        buffer_start_line(buffer);
        buffer_add_cell(buffer, ROLE_PLAIN, chart->format(bound).text, BOUND_WIDTH, ALIGN_RIGHT);
        buffer_add_text(buffer, ROLE_FAINT, "+ ");
        buffer_add_cell(buffer, ROLE_PLAIN, count ? format_count(count).text : "", count_width + 1,
                        ALIGN_RIGHT);
        buffer_skip_columns(buffer, 1);
        add_bar(buffer, chart->role, (double)count / (double)peak,
                MIN(buffer_get_remaining_width(buffer), (size_t)MAX_BAR_WIDTH));
    }
}

void chart_add_histograms(struct text_buffer *buffer, const struct traffic *traffic, size_t lines)
{
    const struct histogram_chart latency = {"Calls by latency", traffic->latencies,
                                            format_microseconds, ROLE_LATENCY};
    const struct histogram_chart batch = {"Calls by batch size", traffic->batch_sizes, format_count,
                                          ROLE_ACCENT};
    if (latency.histogram && batch.histogram && buffer->width >= PAIR_MIN_WIDTH) {
        struct text_buffer left = {.width = (buffer->width - PAIR_GAP) / 2};
        struct text_buffer right = {.width = buffer->width - left.width - PAIR_GAP};
        add_histogram(&left, &latency, lines);
        add_histogram(&right, &batch, lines);
        buffer_add_blank_line(buffer);
        buffer_add_side_by_side(buffer, &left, &right, left.width + PAIR_GAP);
        buffer_free(&left);
        buffer_free(&right);
        return;
    }
    if (latency.histogram)
        add_histogram(buffer, &latency, lines);
    if (batch.histogram)
        add_histogram(buffer, &batch, lines);
}
