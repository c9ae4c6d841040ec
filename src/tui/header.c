/* The top of the screen: the source and its state, the rates, and the tabs. */
#include "tui/screen.h"

#include "report/summary.h"
#include "tui/views/view.h"
#include "tui/widgets/chart.h"

enum {
    MIN_ROWS_FOR_STATUS = 8,
    MIN_ROWS_FOR_RATES = 16,
    RATE_NAME_WIDTH = 11,
    RATE_WIDTH = 8,
    SAVINGS_WIDTH = 35,
    SAVINGS_NAME_WIDTH = 10,
    PROGRESS_WIDTH = 10,
};

static void add_badge(struct text_buffer *buffer, enum color_role role, const char *text,
                      struct tui_request click)
{
    buffer_skip_columns(buffer, 1);
    buffer_printf(buffer, role, " %s ", text);
    buffer_set_click_request(buffer, click);
}

static struct tui_request build_tab_request(const struct view *view)
{
    struct tui_request request = {ACTION_SHOW_TAB, 0};
    while (view_get_tab((size_t)request.argument) != view)
        request.argument++;
    return request;
}

static bool has_warning(const struct capture_status *status)
{
    for (size_t i = 0; i < status->diagnostic_count; i++)
        if (status->diagnostics[i].level == DIAGNOSTIC_WARNING)
            return true;
    return false;
}

static void add_progress(struct text_buffer *buffer, const struct capture_status *status)
{
    if (status->finished) {
        buffer_add_text(buffer, ROLE_STRONG, status->live ? "ended" : "");
    } else if (status->live) {
        buffer_add_text(buffer, ROLE_GOOD, "live");
    } else if (status->progress < 0) {
        buffer_printf(buffer, ROLE_ACCENT, "reading %s", format_size(status->bytes).text);
    } else {
        const size_t done = (size_t)(status->progress * PROGRESS_WIDTH);
        buffer_printf(buffer, ROLE_ACCENT, "loading %d%% ", (int)(status->progress * 100));
        buffer_add_repeated(buffer, ROLE_ACCENT, "█", done);
        buffer_add_repeated(buffer, ROLE_FAINT, "░", subtract_saturated(PROGRESS_WIDTH, done));
    }
}

/* Adds progress and warning badges, which take precedence over the source name. */
static void add_state(struct text_buffer *buffer, const struct snapshot *snapshot, bool paused)
{
    const struct capture_status *status = &snapshot->capture_status;
    buffer_start_line(buffer);
    add_progress(buffer, status);
    if (paused)
        add_badge(buffer, ROLE_BADGE, "PAUSED", (struct tui_request){.action = ACTION_PAUSE});
    if (snapshot->scope == SCOPE_RECENT)
        add_badge(buffer, ROLE_BADGE, "RECENT", (struct tui_request){.action = ACTION_SCOPE});
    if (status->dropped)
        add_badge(buffer, ROLE_ALARM,
                  arena_printf(&buffer->arena, "%s DROPPED", format_count(status->dropped).text),
                  build_tab_request(&capture_view));
    else if (status->incomplete || has_warning(status))
        add_badge(buffer, ROLE_ALARM, status->incomplete ? "INCOMPLETE" : "WARNING",
                  build_tab_request(&capture_view));
    else
        buffer_add_text(buffer, ROLE_FAINT, "  no drops");
}

static void add_status(struct text_buffer *buffer, const struct snapshot *snapshot, bool paused)
{
    struct text_buffer state = {.width = buffer->width};
    add_state(&state, snapshot, paused);
    const size_t state_column = subtract_saturated(state.width, buffer_get_column(&state));
    const char *source = snapshot->capture_status.source;
    const char *totals = arena_printf(&buffer->arena, "  %s in %s%s",
                                      format_quantity(snapshot->total.calls, "command").text,
                                      snapshot->scope == SCOPE_RECENT ? "the last " : "",
                                      format_duration(snapshot->end - snapshot->start).text);
    buffer_start_line(buffer);
    if (state_column > strlen("respscope  "))
        buffer_add_text(buffer, ROLE_HEADING, "respscope  ");
    const size_t available_width = subtract_saturated(state_column, buffer_get_column(buffer) + 2);
    const bool shows_totals =
        snapshot->total.calls && available_width >= strlen(totals) + PROGRESS_WIDTH;
    const size_t source_width = shows_totals ? available_width - strlen(totals) : available_width;
    if (text_get_width(source) > source_width && strrchr(source, '/'))
        source = strrchr(source, '/') + 1;
    buffer_add_cell(buffer, ROLE_STRONG, source, MIN(text_get_width(source), source_width),
                    ALIGN_LEFT);
    buffer_add_text(buffer, ROLE_PLAIN, shows_totals ? totals : "");
    buffer_skip_to_column(buffer, state_column);
    buffer_copy_line(buffer, &state, 0);
    buffer_free(&state);
}

/* Fills `count` `values` and returns the current rate: the last seconds for an interface or a pipe,
 * the whole time range and its average for a file. */
static double get_rate_history(const struct snapshot *snapshot, bool round_trips, double *values,
                               size_t count)
{
    const struct capture_status *status = &snapshot->capture_status;
    if (!status->finished && (status->live || status->progress < 0)) {
        const struct recent_rates *recent_rates = &snapshot->recent_rates;
        const uint64_t *counts = round_trips ? recent_rates->round_trips : recent_rates->calls;
        for (size_t age = 1; age <= MIN(count, recent_rates->count); age++)
            values[count - age] = (double)counts[recent_rates->count - age];
        return recent_rates->count ? (double)counts[recent_rates->count - 1] : 0;
    }
    for (size_t i = 0; snapshot->timeline.count && i < count; i++) {
        const struct time_slice slice = chart_get_slice(&snapshot->timeline, i, count);
        values[i] = chart_compute_rate(round_trips ? slice.round_trips : slice.calls, slice.length);
    }
    return chart_compute_rate(round_trips ? snapshot->total.round_trips : snapshot->total.calls,
                              snapshot->end - snapshot->start);
}

static void add_rate(struct text_buffer *buffer, const struct snapshot *snapshot, bool round_trips)
{
    double values[RECENT_RATE_SECONDS] = {0};
    const size_t count =
        MIN(subtract_saturated(buffer->width, RATE_NAME_WIDTH + RATE_WIDTH + SAVINGS_WIDTH + 4),
            (size_t)RECENT_RATE_SECONDS);
    const double rate = get_rate_history(snapshot, round_trips, values, count);
    buffer_start_line(buffer);
    buffer_add_cell(buffer, ROLE_FAINT, round_trips ? "round trips" : "commands", RATE_NAME_WIDTH,
                    ALIGN_LEFT);
    buffer_add_cell(buffer, ROLE_STRONG, chart_format_rate(rate).text, RATE_WIDTH, ALIGN_RIGHT);
    buffer_skip_columns(buffer, 1);
    chart_add_sparkline(buffer, round_trips ? ROLE_LATENCY : ROLE_ACCENT, values, count);
    buffer_skip_columns(buffer, 3);
}

static void add_rtt(struct text_buffer *buffer, const struct savings_summary *savings)
{
    buffer_add_cell(buffer, ROLE_FAINT, "RTT", SAVINGS_NAME_WIDTH, ALIGN_LEFT);
    if (savings->rtt == NO_TIME)
        buffer_add_text(buffer, ROLE_FAINT, "unknown");
    else
        buffer_printf(buffer, ROLE_STRONG, "%s%s", savings->rtt_is_bound ? "at most " : "",
                      format_duration(savings->rtt).text);
    if (savings->assumed_rtt != NO_TIME)
        buffer_printf(buffer, ROLE_WARNING, ", as if %s",
                      format_duration(savings->assumed_rtt).text);
}

static void add_avoidable_time(struct text_buffer *buffer, const struct snapshot *snapshot)
{
    const struct savings_summary *savings = &snapshot->savings;
    buffer_add_cell(buffer, ROLE_FAINT, "avoidable", SAVINGS_NAME_WIDTH, ALIGN_LEFT);
    if (savings->avoidable <= 0) {
        if (savings->avoidable_round_trips)
            buffer_add_text(buffer, ROLE_STRONG,
                            format_quantity(savings->avoidable_round_trips, "round trip").text);
        else
            buffer_add_text(buffer, ROLE_FAINT, snapshot->inconclusive_count ? "unknown" : "none");
        return;
    }
    /* Savings are totals since the start, not a fraction of the recent waiting time. */
    const bool recent = snapshot->scope == SCOPE_RECENT;
    if (savings->waiting > 0 && !recent) {
        buffer_add_text(buffer, ROLE_WARNING, format_percent(savings->avoidable_share).text);
        buffer_add_text(buffer, ROLE_PLAIN, " of waiting, ");
    } else if (savings->waiting == NO_TIME) {
        buffer_add_text(buffer, ROLE_PLAIN, "up to ");
    }
    buffer_add_text(buffer, ROLE_STRONG, format_duration(savings->avoidable).text);
    buffer_add_text(buffer, ROLE_PLAIN, recent ? " since the start" : "");
}

static void add_tabs(struct text_buffer *buffer, const struct snapshot *snapshot, size_t current)
{
    size_t full_width = 0;
    for (size_t i = 0; view_get_tab(i); i++)
        full_width += strlen(view_get_tab(i)->name) + strlen(" 1  ");
    buffer_start_line(buffer);
    for (size_t i = 0; view_get_tab(i); i++) {
        const struct tui_request click = {ACTION_SHOW_TAB, (int64_t)i};
        const bool named = i == current || full_width <= buffer->width;
        buffer_printf(buffer, i == current ? ROLE_SELECTED : ROLE_HEADING, " %zu ", i + 1);
        buffer_set_click_request(buffer, click);
        buffer_printf(buffer, i == current ? ROLE_SELECTED : ROLE_PLAIN, "%s%s",
                      named ? view_get_tab(i)->name : "", named ? " " : "");
        buffer_set_click_request(buffer, click);
    }
    const char *severity_counts = summary_build(snapshot, &buffer->arena).severity_counts;
    if (buffer_get_remaining_width(buffer) > text_get_width(severity_counts))
        buffer_add_cell(buffer, ROLE_FAINT, severity_counts, buffer_get_remaining_width(buffer),
                        ALIGN_RIGHT);
}

void header_write(struct text_buffer *buffer, const struct snapshot *snapshot, bool paused,
                  size_t tab)
{
    if (buffer->height >= MIN_ROWS_FOR_STATUS)
        add_status(buffer, snapshot, paused);
    if (buffer->height >= MIN_ROWS_FOR_RATES) {
        add_rate(buffer, snapshot, false);
        add_rtt(buffer, &snapshot->savings);
        add_rate(buffer, snapshot, true);
        add_avoidable_time(buffer, snapshot);
    }
    add_tabs(buffer, snapshot, tab);
}
