/* The result of `diff` as text: round trips and waiting time, in total and for each finding. */
#include "report/text/page.h"

enum { CELL_WIDTH = 10, LABEL_WIDTH = PAGE_WIDTH - 4 * CELL_WIDTH, DETAIL_INDENT = 4 };

static const struct label blank = {"-"};

static struct label format_count_cell(uint64_t count)
{
    if (count == 0)
        return blank;
    return count < 10000000 ? format_count(count) : format_short_count(count);
}

static struct label format_duration_cell(nanos time)
{
    return time == NO_TIME ? blank : format_duration(time);
}

static void add_pair(struct text_page *page, enum text_style style, const char *before,
                     const char *after)
{
    page_add_padded(page, style, before, CELL_WIDTH, ALIGN_RIGHT);
    page_add_padded(page, style, after, CELL_WIDTH, ALIGN_RIGHT);
}

static void add_total(struct text_page *page, const char *name, struct label before,
                      struct label after)
{
    if (strcmp(before.text, blank.text) == 0 && strcmp(after.text, blank.text) == 0)
        return;
    page_add_spaces(page, PAGE_INDENT);
    page_add_padded(page, STYLE_PLAIN, name, (size_t)2 * CELL_WIDTH - PAGE_INDENT, ALIGN_LEFT);
    add_pair(page, STYLE_PLAIN, before.text, after.text);
    page_end_line(page);
}

static void add_totals(struct text_page *page, const struct diff_input *before,
                       const struct diff_input *after)
{
    page_end_line(page);
    page_add_item(page, PAGE_INDENT, STYLE_FAINT, "before", before->name);
    page_add_item(page, PAGE_INDENT, STYLE_FAINT, " after", after->name);
    page_end_line(page);
    page_add_spaces(page, (size_t)2 * CELL_WIDTH);
    add_pair(page, STYLE_FAINT, "before", "after");
    page_end_line(page);
    add_total(page, "commands", format_count_cell(before->calls), format_count_cell(after->calls));
    add_total(page, "round trips", format_count_cell(before->round_trips),
              format_count_cell(after->round_trips));
    add_total(page, "waiting", format_duration_cell(before->waiting),
              format_duration_cell(after->waiting));
    add_total(page, "avoidable", format_duration_cell(before->avoidable),
              format_duration_cell(after->avoidable));
    add_total(page, "RTT", format_duration_cell(before->rtt), format_duration_cell(after->rtt));
    add_total(page, "length", format_duration_cell(before->duration),
              format_duration_cell(after->duration));
}

static void add_heading(struct text_page *page, enum change_type type, bool with_titles)
{
    static const char *const headings[] = {"New",    "Worse", "Unknown",
                                           "Better", "Gone",  "Unchanged"};
    static const enum text_style styles[] = {STYLE_CRITICAL, STYLE_CRITICAL, STYLE_WARNING,
                                             STYLE_GOOD,     STYLE_GOOD,     STYLE_STRONG};
    page_end_line(page);
    if (with_titles) {
        page_add_spaces(page, LABEL_WIDTH);
        page_add_padded(page, STYLE_FAINT, "round trips", (size_t)2 * CELL_WIDTH, ALIGN_RIGHT);
        page_add_padded(page, STYLE_FAINT, "waiting", (size_t)2 * CELL_WIDTH, ALIGN_RIGHT);
        page_end_line(page);
    }
    page_add_text(page, styles[type], headings[type]);
    if (with_titles) {
        page_add_spaces(page, LABEL_WIDTH - strlen(headings[type]));
        add_pair(page, STYLE_FAINT, "before", "after");
        add_pair(page, STYLE_FAINT, "before", "after");
    }
    page_end_line(page);
}

static struct label format_round_trips_cell(const struct finding *finding)
{
    return finding ? format_count_cell(finding->round_trips) : blank;
}

static struct label format_waiting_cell(const struct finding *finding)
{
    return finding ? format_duration_cell(diff_add_durations(finding->network, finding->server))
                   : blank;
}

static void add_change(struct text_page *page, const struct finding_change *change)
{
    const struct finding *finding = change_get_finding(change);
    const char *severity = severity_get_name(finding->severity);
    page_add_spaces(page, PAGE_INDENT);
    page_add_text(page, page_get_severity_style(finding->severity), severity);
    page_add_padded(page, STYLE_PLAIN,
                    arena_printf(&page->arena, " %s %s", finding->rule->name, finding->id),
                    LABEL_WIDTH - PAGE_INDENT - strlen(severity), ALIGN_LEFT);
    add_pair(page, STYLE_PLAIN, format_round_trips_cell(change->before).text,
             format_round_trips_cell(change->after).text);
    add_pair(page, STYLE_PLAIN, format_waiting_cell(change->before).text,
             format_waiting_cell(change->after).text);
    page_end_line(page);

    if (finding->shape[0]) {
        page_add_spaces(page, DETAIL_INDENT);
        page_add_wrapped(page, DETAIL_INDENT, STYLE_STRONG, finding->shape);
    }
    if (change->before && strcmp(change->before->shape, finding->shape) != 0)
        page_add_item(page, DETAIL_INDENT, STYLE_FAINT, "was", change->before->shape);
    page_add_call_sites(page, DETAIL_INDENT, finding);
    if (change->reason)
        page_add_item(page, DETAIL_INDENT, STYLE_FAINT, "why", change->reason);
    if (change->type <= CHANGE_WORSE && finding->fix.text)
        page_add_item(page, DETAIL_INDENT, STYLE_FAINT, "fix", finding->fix.text);
}

static enum text_style get_headline_style(const struct diff *diff)
{
    if (!diff->after->saw_redis || diff_count_regressions(diff, SEVERITY_WARNING))
        return STYLE_CRITICAL;
    if (diff->gate_error || diff->count_by_type[CHANGE_UNKNOWN] || diff->after->inconclusive_count)
        return STYLE_WARNING;
    return diff_count_regressions(diff, SEVERITY_INFO) ? STYLE_STRONG : STYLE_GOOD;
}

void text_write_diff(FILE *out, const struct diff *diff, const struct report_options *options)
{
    struct text_page page = {.options = *options};
    page_add_wrapped(&page, 0, get_headline_style(diff), diff->headline);
    if (diff->after->saw_redis)
        add_totals(&page, diff->before, diff->after);
    for (size_t i = 0; i < diff->change_count; i++) {
        const struct finding_change *change = &diff->changes[i];
        if (i == 0 || change->type != change[-1].type)
            add_heading(&page, change->type, i == 0);
        add_change(&page, change);
    }
    if (diff->note_count)
        page_end_line(&page);
    for (size_t i = 0; i < diff->note_count; i++)
        page_add_item(&page, 0, STYLE_WARNING, "note", diff->notes[i]);
    fputs(text_get_string(&page.text), out);
    text_free(&page.text);
    arena_free(&page.arena);
}
