/* Findings in the style of compiler diagnostics: an index, then the details of each. */
#include "report/summary.h"
#include "report/text/page.h"

/* How many findings get each level of detail without --all. */
enum { MAX_WITH_CODE = 3, MAX_DETAILED = 6, MAX_DETAILED_INFOS = 3, MAX_INDEXED = 12 };
enum { MAX_SHOWN_CALL_SITES = 5 };
enum { CODE_INDENT = 4, HEADING_GAP = 3, SAVING_WIDTH = sizeof " saves 12.3 min" - 1 };

/* Each level includes the previous ones. */
enum detail_level { DETAIL_TEXT, DETAIL_TRACE, DETAIL_CODE };

static const char *clip_string(struct text_page *page, const char *string, size_t columns)
{
    struct text text = {0};
    layout_add_clipped(&text, string, columns);
    return arena_move_text(&page->arena, &text);
}

static void add_steps(struct text_page *page, const struct finding *finding)
{
    const size_t indent = (size_t)2 * PAGE_INDENT;
    for (size_t i = 0; i < finding->step_count; i++) {
        const char *step = finding->steps[i].text;
        page_add_spaces(page, indent);
        page_add_wrapped(page, indent, STYLE_STRONG,
                         page->options.show_all ? step
                                                : clip_string(page, step, PAGE_WIDTH - indent));
    }
}

/* A shape that does not fit beside the rule name goes below it, one step on each line. */
static void add_heading(struct text_page *page, const struct finding *finding)
{
    const char *start = arena_printf(&page->arena, "%s: %s", severity_get_name(finding->severity),
                                     finding->rule->name);
    const char *id = arena_printf(&page->arena, "[%s]", finding->id);
    const size_t available_width = PAGE_WIDTH - text_get_width(start) - HEADING_GAP - strlen(id);
    const char *shape = text_get_width(finding->shape) < available_width ? finding->shape : "";
    page_end_line(page);
    page_add_text(page, page_get_severity_style(finding->severity), start);
    page_add_spaces(page, HEADING_GAP);
    page_add_text(page, STYLE_STRONG, shape);
    page_add_spaces(page, available_width - text_get_width(shape));
    page_add_text(page, STYLE_FAINT, id);
    page_end_line(page);
    if (!shape[0])
        add_steps(page, finding);
}

static void add_clients(struct text_page *page, const struct finding *finding)
{
    if (finding->client_count)
        page_add_item(page, PAGE_INDENT, STYLE_FAINT,
                      finding->client_count == 1 ? "client" : "clients",
                      summary_format_clients(finding, &page->arena));
    if (finding->process_count)
        page_add_item(page, PAGE_INDENT, STYLE_FAINT,
                      finding->process_count == 1 ? "process" : "processes",
                      summary_format_processes(finding, &page->arena));
}

void page_add_call_sites(struct text_page *page, size_t indent, const struct finding *finding)
{
    const size_t count = finding->call_site_count;
    const size_t shown = page->options.show_all ? count : MIN(count, MAX_SHOWN_CALL_SITES);
    for (size_t i = 0; i < shown; i++)
        page_add_item(page, indent, STYLE_STRONG, "at",
                      summary_format_call_site(finding, i, &page->arena));
    if (shown < count)
        page_add_item(page, indent, STYLE_STRONG, "at",
                      format_quantity(count - shown, "more call site").text);
    page->is_abridged |= shown < count;
}

static void add_confidence(struct text_page *page, const struct finding *finding)
{
    const char *reason = finding->confidence_reason;
    page_add_item(page, PAGE_INDENT, STYLE_FAINT, "confidence",
                  arena_printf(&page->arena, "%s%s%s", confidence_get_name(finding->confidence),
                               reason ? "; " : "", reason ? reason : ""));
}

static void add_fix(struct text_page *page, const struct finding *finding)
{
    const nanos assumed_rtt = page->snapshot->savings.assumed_rtt;
    struct text fix = {0};
    text_add_string(&fix, finding->fix.text);
    if (finding->saving > 0) {
        text_printf(&fix, "; saves about %s", format_duration(finding->saving).text);
        if (assumed_rtt != NO_TIME && finding->network != NO_TIME)
            text_printf(&fix, " at an RTT of %s", format_duration(assumed_rtt).text);
        else if (finding->elapsed >= finding->saving)
            text_printf(&fix, " (%s)",
                        format_percent((double)finding->saving / (double)finding->elapsed).text);
    }
    const char *each_time = summary_format_occurrence_saving(finding, &page->arena);
    if (each_time)
        text_printf(&fix, "%s %s", finding->saving > 0 ? " in total," : "; saves", each_time);
    page_add_item(page, PAGE_INDENT, STYLE_GOOD, "fix", text_get_string(&fix));
    text_free(&fix);
}

static void add_code(struct text_page *page, const struct fix *fix)
{
    if (!fix->code)
        return;
    page_end_line(page);
    page_add_spaces(page, PAGE_INDENT);
    page_add_wrapped(
        page, PAGE_INDENT, STYLE_FAINT,
        arena_printf(&page->arena, "with %s:", fix->library ? fix->library : "any client"));
    page_add_spaces(page, CODE_INDENT);
    page_add_wrapped(page, CODE_INDENT, STYLE_PLAIN, fix->code);
}

static void add_finding(struct text_page *page, const struct finding *finding,
                        enum detail_level detail)
{
    add_heading(page, finding);
    page_add_call_sites(page, PAGE_INDENT, finding);
    for (size_t i = 0; i < finding->evidence_count; i++)
        page_add_item(page, PAGE_INDENT, STYLE_PLAIN, NULL, finding->evidence[i]);
    if (finding->source)
        page_add_item(page, PAGE_INDENT, STYLE_FAINT, "keys from", finding->source);
    if (finding->has_estimated_counts)
        page_add_item(page, PAGE_INDENT, STYLE_FAINT, "counts",
                      summary_format_estimate(finding, &page->arena));
    add_clients(page, finding);
    add_confidence(page, finding);
    add_fix(page, finding);
    if (detail == DETAIL_TEXT) {
        page->is_abridged |= finding->fix.code || finding->advised.entry_count;
        return;
    }
    const bool drawn = page_add_traces(page, finding);
    if (detail == DETAIL_TRACE)
        return;
    add_code(page, &finding->fix);
    if (finding->fix.caveat && !finding->fix.code && drawn)
        page_end_line(page);
    if (finding->fix.caveat)
        page_add_item(page, PAGE_INDENT, STYLE_WARNING, "caveat", finding->fix.caveat);
}

struct index_widths {
    size_t severity, rule, shape, saving;
};

static struct index_widths measure_index(const struct finding *findings, size_t count)
{
    struct index_widths widths = {0};
    for (size_t i = 0; i < count; i++) {
        widths.severity = MAX(widths.severity, strlen(severity_get_name(findings[i].severity)) + 1);
        widths.rule = MAX(widths.rule, strlen(findings[i].rule->name) + 2);
        if (findings[i].saving > 0)
            widths.saving = SAVING_WIDTH;
    }
    widths.shape = PAGE_WIDTH - PAGE_INDENT - widths.severity - widths.rule - widths.saving;
    return widths;
}

static void add_index_line(struct text_page *page, const struct finding *finding,
                           struct index_widths widths)
{
    const char *severity = severity_get_name(finding->severity);
    page_add_spaces(page, PAGE_INDENT);
    page_add_text(page, page_get_severity_style(finding->severity), severity);
    page_add_spaces(page, widths.severity - strlen(severity));
    layout_add_padded(&page->text, finding->rule->name, widths.rule, ALIGN_LEFT);
    layout_add_padded(&page->text, finding->shape, widths.shape, ALIGN_LEFT);
    if (finding->saving > 0)
        layout_add_padded(
            &page->text,
            arena_printf(&page->arena, "saves %7s", format_duration(finding->saving).text),
            widths.saving, ALIGN_RIGHT);
    page_end_line(page);
}

static void add_index(struct text_page *page)
{
    const size_t count = page->snapshot->finding_count;
    const size_t shown = page->options.show_all ? count : MIN(count, MAX_INDEXED);
    const struct index_widths widths = measure_index(page->snapshot->findings, shown);
    page_end_line(page);
    for (size_t i = 0; i < shown; i++)
        add_index_line(page, &page->snapshot->findings[i], widths);
    if (shown < count)
        page_add_item(page, PAGE_INDENT, STYLE_PLAIN, NULL,
                      arena_printf(&page->arena, "and %s more", format_count(count - shown).text));
}

static bool is_detailed_by_default(const struct finding *finding, size_t rank)
{
    if (finding->severity == SEVERITY_CRITICAL)
        return rank < MAX_INDEXED;
    return rank < (finding->severity == SEVERITY_INFO ? MAX_DETAILED_INFOS : MAX_DETAILED);
}

/* A stall repeats the fix of the finding that caused it. */
static bool repeats_earlier_code(const struct finding *findings, size_t rank)
{
    for (size_t i = 0; findings[rank].fix.code && i < rank; i++)
        if (findings[i].fix.code && strcmp(findings[i].fix.code, findings[rank].fix.code) == 0)
            return true;
    return false;
}

void page_add_findings(struct text_page *page)
{
    const bool show_all = page->options.show_all;
    size_t code_count = 0;
    if (page->snapshot->finding_count > 1)
        add_index(page);
    for (size_t i = 0; i < page->snapshot->finding_count; i++) {
        const struct finding *finding = &page->snapshot->findings[i];
        enum detail_level detail = DETAIL_TEXT;
        if (code_count < MAX_WITH_CODE && finding->severity != SEVERITY_INFO)
            detail = repeats_earlier_code(page->snapshot->findings, i) ? DETAIL_TRACE : DETAIL_CODE;
        code_count += detail == DETAIL_CODE;
        if (show_all || is_detailed_by_default(finding, i))
            add_finding(page, finding, show_all ? DETAIL_CODE : detail);
        else
            page->is_abridged = true;
    }
}
