/* The HTML report: the document, its summary and its tables. */

#include "report/html/markup.h"

#include "report/reporter.h"
#include "report/summary.h"
#include "report/table.h"

enum { MAX_ROWS = 50, MAX_RANKING_ROWS = 10 };

static const char *get_cell_attribute(const struct table_column *column)
{
    return table_get_alignment(column) == ALIGN_LEFT ? " class=text" : "";
}

static void write_table(FILE *out, const struct table *table, size_t all_rows)
{
    markup_printf(out, "<h2>%s", table->title);
    if (all_rows > table->row_count)
        markup_printf(out, " <small>the first %zu of %s</small>", table->row_count,
                      format_count(all_rows).text);
    markup_printf(out, "</h2>\n<div class='card scrollable' tabindex=0><table>\n<thead><tr>");
    for (size_t column = 0; column < table->column_count; column++)
        markup_printf(out, "<th%s>%s</th>", get_cell_attribute(&table->columns[column]),
                      table->columns[column].title);
    markup_printf(out, "</tr></thead>\n");
    for (size_t row = 0; row < table->row_count; row++) {
        markup_printf(out, "<tr>");
        for (size_t column = 0; column < table->column_count; column++) {
            struct label storage;
            markup_printf(out, "<td%s>%s</td>", get_cell_attribute(&table->columns[column]),
                          table_format_cell(table, row, column, &storage));
        }
        markup_printf(out, "</tr>\n");
    }
    markup_printf(out, "</table></div>\n");
}

static void write_server_properties(FILE *out, const struct snapshot *snapshot)
{
    if (snapshot->server_property_count == 0)
        return;
    markup_printf(out, "<h2>Server properties</h2>\n<dl class='card attributes'>\n");
    for (size_t i = 0; i < snapshot->server_property_count; i++)
        markup_printf(out, "<dt>%s</dt><dd>%s</dd>\n", snapshot->server_properties[i].name,
                      snapshot->server_properties[i].text);
    markup_printf(out, "</dl>\n");
}

static void write_tables(FILE *out, const struct snapshot *snapshot)
{
    markup_printf(out, "<section id=tables>\n");
    for (enum table_type type = 0; type < TABLE_TYPE_COUNT; type++) {
        const bool is_ranking =
            type == TABLE_HOT_KEYS || type == TABLE_BIG_KEYS || type == TABLE_SLOWEST;
        const struct table table =
            table_from_snapshot(snapshot, type, is_ranking ? MAX_RANKING_ROWS : MAX_ROWS);
        if (table.row_count)
            write_table(out, &table, table_from_snapshot(snapshot, type, SIZE_MAX).row_count);
    }
    write_server_properties(out, snapshot);
    markup_printf(out, "</section>\n");
}

static const unsigned char style_sheet[] = {
#include "report/html/page.css.bytes"
};

static const char *const status_classes[] = {
    [OVERALL_NO_TRAFFIC] = "info",      [OVERALL_CLEAR] = "clear",
    [OVERALL_INCONCLUSIVE] = "warning", [OVERALL_WARNING] = "warning",
    [OVERALL_CRITICAL] = "critical",
};

/* The Content-Security-Policy blocks all loads and scripts, in addition to the escaping. */
static void write_head(FILE *out, const struct snapshot *snapshot)
{
    markup_printf(out,
                  "<!DOCTYPE html>\n<html lang=en>\n<head>\n<meta charset=utf-8>\n"
                  "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "
                  "style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'\">\n"
                  "<meta name=viewport content='width=device-width, initial-scale=1'>\n"
                  "<title>respscope: %s</title>\n<style>\n",
                  snapshot->capture_status.source);
    fputs((const char *)style_sheet, out);
    markup_printf(out, "</style>\n</head>\n");
}

static void write_banner(FILE *out, const struct snapshot *snapshot)
{
    markup_printf(out, "<header><b>respscope</b><code>%s</code><nav>",
                  snapshot->capture_status.source);
    if (snapshot->finding_count)
        markup_printf(out, "<a href=#findings>Findings</a>");
    if (snapshot->inconclusive_count)
        markup_printf(out, "<a href=#inconclusive>Inconclusive</a>");
    if (snapshot->timeline.count > 1)
        markup_printf(out, "<a href=#timeline>Timeline</a>");
    if (snapshot->total.latencies)
        markup_printf(out, "<a href=#latency>Latency</a>");
    if (snapshot->total.calls)
        markup_printf(out, "<a href=#tables>Tables</a>");
    markup_printf(out, "</nav></header>\n");
}

static void write_avoidable_share(FILE *out, const struct savings_summary *savings)
{
    /* A saving for an assumed RTT is not a fraction of the captured waiting time. */
    if (savings->avoidable <= 0 || savings->waiting <= 0 || savings->assumed_rtt != NO_TIME)
        return;
    markup_printf(out,
                  "<svg class=meter aria-hidden=true><rect width=%g%% height=100%% /></svg>\n"
                  "<p class=axis><span>%s avoidable</span><span>%s of waiting in all</span></p>\n",
                  markup_get_percent(savings->avoidable_share, 1),
                  format_duration(savings->avoidable).text, format_duration(savings->waiting).text);
}

static void write_figure(FILE *out, const char *label, const char *value)
{
    markup_printf(out, "<div><dt>%s</dt><dd>%s</dd></div>\n", label, value);
}

static void write_totals(FILE *out, const struct snapshot *snapshot)
{
    const struct traffic *total = &snapshot->total;
    const struct savings_summary *savings = &snapshot->savings;
    markup_printf(out, "<dl class=figures>\n");
    write_figure(out, "commands", format_count(total->calls).text);
    if (total->round_trips)
        write_figure(out, "round trips", format_count(total->round_trips).text);
    if (savings->rtt != NO_TIME)
        write_figure(out, savings->rtt_is_bound ? "RTT, at most" : "RTT",
                     format_duration(savings->rtt).text);
    if (total->timed) {
        write_figure(out, "p50 latency", format_duration(total->latency_p50).text);
        write_figure(out, "p99 latency", format_duration(total->latency_p99).text);
    }
    if (total->errors)
        write_figure(out, "errors", format_count(total->errors).text);
    if (total->hit_rate >= 0)
        write_figure(out, "hit rate", format_percent(total->hit_rate).text);
    markup_printf(out, "</dl>\n");
}

static void write_summary(FILE *out, const struct snapshot *snapshot, const struct summary *summary)
{
    markup_printf(out, "<section class='overview card %s'>\n", status_classes[summary->status]);
    if (snapshot->saw_redis)
        markup_printf(out, "<span class=pill>%s</span>\n", summary->severity_counts);
    markup_printf(out, "<h1>%s</h1>\n", summary->headline);
    if (snapshot->saw_redis) {
        markup_printf(out, "<p class=muted>%s %s</p>\n",
                      summary->round_trips ? summary->round_trips : "", summary->traffic);
        write_avoidable_share(out, &snapshot->savings);
        write_totals(out, snapshot);
    }
    markup_printf(out, "</section>\n");
}

static void write_diagnostics(FILE *out, const struct capture_status *status,
                              const char *limitation)
{
    if (limitation)
        markup_printf(out, "<p class='note info'>%s</p>\n", limitation);
    for (size_t i = 0; i < status->diagnostic_count; i++) {
        const struct diagnostic *diagnostic = &status->diagnostics[i];
        markup_printf(out, "<p class='note %s'>%s</p>\n",
                      diagnostic->level == DIAGNOSTIC_WARNING ? "warning" : "info",
                      diagnostic->text);
    }
}

static void write_inconclusive_shapes(FILE *out, const struct snapshot *snapshot,
                                      const char *next_step, struct arena *arena)
{
    if (snapshot->inconclusive_count == 0)
        return;
    markup_printf(out, "<section id=inconclusive>\n<h2>Inconclusive <small>busy, unbatched "
                       "commands that may hide a loop</small></h2>\n<div class=card>\n");
    for (size_t i = 0; i < snapshot->inconclusive_count; i++)
        markup_printf(out, "<p class=shape><code>%s</code><span class=muted>%s</span></p>\n",
                      snapshot->inconclusive[i].shape,
                      summary_format_inconclusive(&snapshot->inconclusive[i], arena));
    markup_printf(out, "<p class='note warning'><b>Next step:</b> %s</p>\n</div>\n</section>\n",
                  next_step);
}

void html_write_report(FILE *out, const struct snapshot *snapshot,
                       const struct report_options *options)
{
    (void)options;
    struct arena arena = {0};
    const struct summary summary = summary_build(snapshot, &arena);
    write_head(out, snapshot);
    markup_printf(out, "<body>\n");
    write_banner(out, snapshot);
    markup_printf(out, "<main>\n");
    write_summary(out, snapshot, &summary);
    write_diagnostics(out, &snapshot->capture_status, summary.limitation);
    html_write_findings(out, snapshot);
    write_inconclusive_shapes(out, snapshot, summary.next_step, &arena);
    html_write_timeline(out, snapshot);
    html_write_histograms(out, snapshot);
    write_tables(out, snapshot);
    markup_printf(
        out, "</main>\n<footer>Made by respscope %s from %s.</footer>\n</body>\n</html>\n",
        PACKAGE_VERSION, format_quantity(snapshot->capture_status.packets, "packet").text);
    arena_free(&arena);
}
