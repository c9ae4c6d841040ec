/* Bar charts, sparklines and histograms made of block characters. */
#pragma once

#include "model/snapshot.h"
#include "tui/text_buffer.h"

/* Returns the cell at `row` (0 is the bottom) of a vertical bar that fills `fraction` of `rows`.
 * Any positive `fraction` is visible. */
const char *chart_get_bar_cell(double fraction, size_t row, size_t rows);

/* Adds one column for each of `count` `values`, scaled to their maximum. */
void chart_add_sparkline(struct text_buffer *buffer, enum color_role role, const double *values,
                         size_t count);

/* The timeline buckets under one chart column. Several columns may share a bucket. */
struct time_slice {
    size_t first, count;
    nanos start, length;
    uint64_t calls, round_trips, errors;
    nanos latency_mean, latency_max;
    const char *slowest;
};

/* `timeline` must have at least one bucket. */
struct time_slice chart_get_slice(const struct timeline *timeline, size_t column, size_t columns);

static inline double chart_compute_rate(uint64_t count, nanos length)
{
    return length > 0 ? (double)count / to_seconds(length) : 0;
}

/* "12.3k/s", "0.4/s" */
struct label chart_format_rate(double rate);

enum { HISTOGRAM_FULL_HEIGHT = 14 };

/* Adds the histograms of latency and batch size that `traffic` has, each in at most `lines` lines,
 * side by side if they fit. */
void chart_add_histograms(struct text_buffer *buffer, const struct traffic *traffic, size_t lines);
