/* The Timeline tab: load, latency and findings on one time axis. */
#include "report/timestamp.h"
#include "tui/widgets/chart.h"
#include "tui/widgets/finding.h"
#include "tui/widgets/list.h"

enum {
    NARROW_LABEL_WIDTH = 21,
    WIDE_LABEL_WIDTH = 46,
    MIN_WIDE_COLUMNS = 120,
    LINES_BESIDE_CHARTS = 4, /* the axis and the values at the cursor */
    MIN_VISIBLE_LANES = 7,
    CHART_MIN_ROWS = 2,
    CHART_MAX_ROWS = 8,
};

/* The fraction of a chart's height that its peak fills, which separates adjacent charts. */
#define HEADROOM 0.9

struct timeline_plot {
    struct time_slice *slices;
    size_t columns, left;
    const struct time_slice *cursor;
};

struct timeline_series {
    const char *name;
    enum color_role role;
    double (*value)(const struct time_slice *slice);
    struct label (*format)(double value);
};

static double get_call_rate(const struct time_slice *slice)
{
    return chart_compute_rate(slice->calls, slice->length);
}

static double get_error_rate(const struct time_slice *slice)
{
    return chart_compute_rate(slice->errors, slice->length);
}

static double get_max_latency(const struct time_slice *slice)
{
    return (double)slice->latency_max;
}

static struct label format_latency(double latency)
{
    return format_duration((nanos)latency);
}

static const struct timeline_series load = {"commands", ROLE_ACCENT, get_call_rate,
                                            chart_format_rate};
static const struct timeline_series latency = {"max latency", ROLE_LATENCY, get_max_latency,
                                               format_latency};
static const struct timeline_series errors = {"errors", ROLE_CRITICAL, get_error_rate,
                                              chart_format_rate};

static const struct time_slice *find_peak(const struct timeline_plot *plot,
                                          const struct timeline_series *series)
{
    const struct time_slice *peak = plot->slices;
    for (size_t i = 0; i < plot->columns; i++)
        if (series->value(&plot->slices[i]) > series->value(peak))
            peak = &plot->slices[i];
    return peak;
}

/* The cursor defaults to the slice with the highest latency. */
static struct timeline_plot build_plot(struct text_buffer *buffer, const struct view_query *query)
{
    struct timeline_plot plot = {
        .left = MIN(buffer->width >= MIN_WIDE_COLUMNS ? WIDE_LABEL_WIDTH : NARROW_LABEL_WIDTH,
                    buffer->width / 2)};
    plot.columns = MAX(subtract_saturated(buffer->width, plot.left + 1), 1);
    plot.slices = arena_allocate(&buffer->arena, plot.columns, sizeof *plot.slices);
    for (size_t i = 0; i < plot.columns; i++)
        plot.slices[i] = chart_get_slice(&query->snapshot->timeline, i, plot.columns);
    plot.cursor = query->cursor_time ? plot.slices : find_peak(&plot, &latency);
    for (size_t i = 0; i < plot.columns; i++)
        if (plot.slices[i].start <= query->cursor_time && plot.slices[i].start > plot.cursor->start)
            plot.cursor = &plot.slices[i];
    return plot;
}

static struct tui_request build_cursor_request(const struct time_slice *slice)
{
    return (struct tui_request){ACTION_SET_CURSOR, slice->start};
}

static void set_cursor_controls(struct text_buffer *buffer, const struct timeline_plot *plot)
{
    const struct time_slice *later = plot->cursor;
    while (later + 1 < plot->slices + plot->columns && later->first == plot->cursor->first)
        later++;
    buffer->controls.left = build_cursor_request(plot->cursor - (plot->cursor > plot->slices));
    buffer->controls.right = build_cursor_request(later);
}

static void add_cell(struct text_buffer *buffer, const struct timeline_plot *plot, size_t column,
                     enum color_role role, const char *cell)
{
    const struct time_slice *slice = &plot->slices[column];
    if (slice == plot->cursor && strcmp(cell, " ") == 0)
        buffer_add_text(buffer, ROLE_FAINT, "┊");
    else
        buffer_add_text(buffer, role, cell);
    buffer_set_click_request(buffer, build_cursor_request(slice));
}

static void add_chart(struct text_buffer *buffer, const struct timeline_plot *plot,
                      const struct timeline_series *series, size_t rows)
{
    const double peak = series->value(find_peak(plot, series));
    for (size_t row = rows; peak > 0 && row-- > 0;) {
        const bool top = row == rows - 1;
        buffer_start_line(buffer);
        if (top) {
            buffer_add_cell(buffer, ROLE_HEADING, series->name,
                            MIN(plot->left, strlen(series->name)), ALIGN_LEFT);
            buffer_add_cell(buffer, ROLE_PLAIN, series->format(peak).text,
                            subtract_saturated(plot->left, buffer_get_column(buffer) + 1),
                            ALIGN_RIGHT);
        }
        buffer_skip_to_column(buffer, plot->left);
        buffer_add_text(buffer, ROLE_FAINT, top ? "┤" : "│");
        for (size_t i = 0; i < plot->columns; i++)
            add_cell(
                buffer, plot, i, series->role,
                chart_get_bar_cell(series->value(&plot->slices[i]) / peak * HEADROOM, row, rows));
    }
}

/* The start and end times are drawn on the axis unless the cursor overlaps them. */
static void add_axis(struct text_buffer *buffer, const struct timeline_plot *plot,
                     const struct timeline *timeline)
{
    const nanos span = (nanos)timeline->count * timeline->step;
    const int decimals = span < 10 * SECOND ? 3 : 0;
    const struct label start = format_time_of_day(timeline->start, decimals);
    const struct label end = format_time_of_day(timeline->start + span, decimals);
    const size_t width = strlen(start.text) + 1;
    const size_t cursor = (size_t)(plot->cursor - plot->slices);
    const bool shows_start = cursor >= width;
    const bool shows_end = cursor + width < plot->columns && plot->columns > 2 * width;
    buffer_start_line(buffer)->width = plot->left;
    buffer_add_text(buffer, ROLE_FAINT, "└");
    if (shows_start)
        buffer_printf(buffer, ROLE_FAINT, "%s ", start.text);
    for (size_t i = shows_start ? width : 0; i < plot->columns - (shows_end ? width : 0); i++)
        add_cell(buffer, plot, i, i == cursor ? ROLE_STRONG : ROLE_FAINT, i == cursor ? "▲" : "─");
    if (shows_end)
        buffer_printf(buffer, ROLE_FAINT, " %s", end.text);
}

static void add_cursor_values(struct text_buffer *buffer, const struct time_slice *slice)
{
    buffer_start_line(buffer);
    buffer_add_text(buffer, ROLE_STRONG, format_time_of_day(slice->start, 3).text);
    buffer_printf(buffer, ROLE_PLAIN, "  %s in %s", format_quantity(slice->calls, "command").text,
                  format_duration(slice->length).text);
    if (slice->round_trips)
        buffer_printf(buffer, ROLE_PLAIN, ", %s",
                      format_quantity(slice->round_trips, "round trip").text);
    if (slice->errors)
        buffer_printf(buffer, ROLE_CRITICAL, ", %s", format_quantity(slice->errors, "error").text);
    const size_t indentation = strlen("00:00:00.000  ");
    buffer_start_line(buffer)->width = indentation;
    if (slice->latency_max <= 0)
        return;
    buffer_printf(buffer, ROLE_PLAIN, "latency %s on average, at most %s",
                  format_duration(slice->latency_mean).text,
                  format_duration(slice->latency_max).text);
    if (slice->slowest)
        buffer_printf(buffer, ROLE_STRONG, "  %s", slice->slowest);
}

static bool is_active(const struct finding *finding, const struct time_slice *slice)
{
    return memchr(&finding->active[slice->first], true, slice->count) != NULL;
}

static void add_lane(struct text_buffer *buffer, const struct timeline_plot *plot,
                     const struct finding *finding, const char *name)
{
    const enum color_role role = finding_get_severity_role(finding->severity);
    buffer_start_line(buffer)->link = finding_get_link(finding);
    buffer_add_cell(buffer, is_active(finding, plot->cursor) ? role : ROLE_PLAIN,
                    plot->left >= WIDE_LABEL_WIDTH ? name : finding->rule->name, plot->left,
                    ALIGN_LEFT);
    buffer_add_text(buffer, ROLE_FAINT, "│");
    for (size_t i = 0; i < plot->columns; i++)
        add_cell(buffer, plot, i, role, is_active(finding, &plot->slices[i]) ? "━" : " ");
}

static bool write_timeline(struct text_buffer *buffer, const struct view_query *query)
{
    const struct snapshot *snapshot = query->snapshot;
    if (snapshot->timeline.count == 0) {
        buffer_add_paragraph(buffer, ROLE_FAINT, "No command to chart.");
        return true;
    }
    const struct timeline_plot plot = build_plot(buffer, query);
    const size_t lanes =
        MIN(snapshot->finding_count, MAX(buffer->height / 3, (size_t)MIN_VISIBLE_LANES));
    const size_t free_rows = subtract_saturated(buffer->height, LINES_BESIDE_CHARTS + lanes + 1);
    const size_t rows = MIN(MAX(free_rows / 2, (size_t)CHART_MIN_ROWS), (size_t)CHART_MAX_ROWS);
    set_cursor_controls(buffer, &plot);
    add_cursor_values(buffer, plot.cursor);
    add_chart(buffer, &plot, &load, rows);
    add_chart(buffer, &plot, &latency, rows);
    add_chart(buffer, &plot, &errors, 1);
    add_axis(buffer, &plot, &snapshot->timeline);
    buffer_pin_lines(buffer, 0, buffer->line_count);
    for (size_t i = 0; i < snapshot->finding_count; i++) {
        const struct finding *finding = &snapshot->findings[i];
        const char *name =
            arena_printf(&buffer->arena, "%s %s", finding->rule->name, finding->shape);
        if (list_apply_filter(buffer, query, name))
            add_lane(buffer, &plot, finding, name);
    }
    return true;
}

static void preview_finding(struct text_buffer *buffer, const struct snapshot *snapshot,
                            const void *item)
{
    (void)snapshot;
    finding_add_name(buffer, item);
}

const struct view timeline_view = {.name = "Timeline",
                                   .write = write_timeline,
                                   .write_preview = preview_finding,
                                   .preview_height = 1};
