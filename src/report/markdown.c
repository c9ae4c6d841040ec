/* GitHub Flavored Markdown, for a pull request comment or a job summary. Keys, file names and test
 * names go in code spans, where GitHub interprets no markup, link or mention. */
#include "report/layout.h"
#include "report/reporter.h"
#include "report/summary.h"

/* Without --all. They keep a report within the 65,536 characters of a comment. */
enum { MAX_SHOWN_FINDINGS = 15, MAX_SHOWN_CALL_SITES = 5 };
enum { MIN_FENCE_LENGTH = 3 };

struct markdown_page {
    bool show_all;
    struct text text;
    struct arena arena;
};

static void add_escaped(struct markdown_page *page, const char *string)
{
    for (; *string; string++) {
        if (strchr("\\`*_[]<>&|~#$@", *string) || strncmp(string, "://", 3) == 0)
            text_add_char(&page->text, '\\');
        text_add_bytes(&page->text, *string == '\n' ? " " : string, 1);
    }
}

static size_t count_longest_backtick_run(const char *string)
{
    size_t longest = 0;
    for (; (string = strchr(string, '`')); string += strspn(string, "`"))
        longest = MAX(longest, strspn(string, "`"));
    return longest;
}

static void add_code_span(struct markdown_page *page, const char *string)
{
    const size_t backtick_count = count_longest_backtick_run(string);
    const char *padding = backtick_count ? " " : "";
    layout_add_repeated(&page->text, "`", backtick_count + 1);
    text_printf(&page->text, "%s%s%s", padding, string, padding);
    layout_add_repeated(&page->text, "`", backtick_count + 1);
}

/* Both add nothing if `string` is NULL. */
static void add_paragraph(struct markdown_page *page, const char *label, const char *string)
{
    if (!string)
        return;
    text_printf(&page->text, "\n%s", label);
    add_escaped(page, string);
    text_add_char(&page->text, '\n');
}

static void add_item(struct markdown_page *page, const char *label, const char *string)
{
    if (!string)
        return;
    text_printf(&page->text, "- %s", label);
    add_escaped(page, string);
    text_add_char(&page->text, '\n');
}

/* Adds the heading of `finding`, and starts its list with the call sites. */
static void begin_finding(struct markdown_page *page, const char *prefix,
                          const struct finding *finding)
{
    text_printf(&page->text, "\n### %s%s: ", prefix, severity_get_name(finding->severity));
    add_escaped(page, finding->rule->name);
    if (finding->shape[0]) {
        text_add_char(&page->text, ' ');
        add_code_span(page, finding->shape);
    }
    text_add_string(&page->text, "\n\n");
    const size_t count = finding->call_site_count;
    const size_t shown = page->show_all ? count : MIN(count, MAX_SHOWN_CALL_SITES);
    for (size_t i = 0; i < shown; i++) {
        text_add_string(&page->text, "- **At** ");
        add_code_span(page, summary_format_call_site(finding, i, &page->arena));
        text_add_char(&page->text, '\n');
    }
    if (shown < count)
        add_item(page, "**At** ", format_quantity(count - shown, "more call site").text);
}

static void add_fix_code(struct markdown_page *page, const struct fix *fix)
{
    if (!fix->code)
        return;
    const size_t fence_length = MAX(MIN_FENCE_LENGTH, count_longest_backtick_run(fix->code) + 1);
    text_printf(&page->text, "\n<details><summary>With %s</summary>\n\n",
                fix->library ? fix->library : "any client");
    layout_add_repeated(&page->text, "`", fence_length);
    text_printf(&page->text, "\n%s\n", fix->code);
    layout_add_repeated(&page->text, "`", fence_length);
    text_add_string(&page->text, "\n\n</details>\n");
}

static void add_finding(struct markdown_page *page, const struct finding *finding)
{
    begin_finding(page, "", finding);
    for (size_t i = 0; i < finding->evidence_count; i++)
        add_item(page, "", finding->evidence[i]);
    add_item(page, "**Processes:** ", summary_format_processes(finding, &page->arena));
    add_item(page, "**Counts:** ", summary_format_estimate(finding, &page->arena));
    add_item(page, "**Fix:** ", finding->fix.text);
    if (finding->saving > 0)
        add_item(page, "**Saves** about ", format_duration(finding->saving).text);
    add_item(page, "**Caveat:** ", finding->fix.caveat);
    add_item(page, "**Confidence:** ", confidence_get_name(finding->confidence));
    add_item(page, "**Id:** ", finding->id);
    add_fix_code(page, &finding->fix);
}

/* Returns how many of `count` findings to show. */
static size_t begin_page(struct markdown_page *page, const char *headline, size_t count)
{
    text_add_string(&page->text, "## Redis traffic\n");
    add_paragraph(page, "", headline);
    return page->show_all ? count : MIN(count, MAX_SHOWN_FINDINGS);
}

/* Writes and frees `page`. */
static void write_page(FILE *out, struct markdown_page *page, size_t omitted_count)
{
    if (omitted_count)
        text_printf(&page->text, "\n`--all` shows %s.\n",
                    format_quantity(omitted_count, "more finding").text);
    fputs(text_get_string(&page->text), out);
    text_free(&page->text);
    arena_free(&page->arena);
}

void markdown_write_report(FILE *out, const struct snapshot *snapshot,
                           const struct report_options *options)
{
    struct markdown_page page = {.show_all = options->show_all};
    const struct summary summary = summary_build(snapshot, &page.arena);
    const struct capture_status *status = &snapshot->capture_status;
    const size_t shown = begin_page(&page, summary.headline, snapshot->finding_count);
    add_paragraph(&page, "", summary.round_trips);
    add_paragraph(&page, "", summary.traffic);
    add_paragraph(&page, "", summary.limitation);
    for (size_t i = 0; i < status->diagnostic_count; i++)
        if (status->diagnostics[i].level == DIAGNOSTIC_WARNING)
            add_paragraph(&page, "> **Warning:** ", status->diagnostics[i].text);
    for (size_t i = 0; i < shown; i++)
        add_finding(&page, &snapshot->findings[i]);
    for (size_t i = 0; i < snapshot->inconclusive_count; i++) {
        text_add_string(&page.text, i ? "- " : "\n### Inconclusive\n\n- ");
        add_code_span(&page, snapshot->inconclusive[i].shape);
        text_add_string(&page.text, ": ");
        add_escaped(&page, summary_format_inconclusive(&snapshot->inconclusive[i], &page.arena));
        text_add_char(&page.text, '\n');
    }
    add_paragraph(&page, "", summary.next_step);
    write_page(out, &page, snapshot->finding_count - shown);
}

static void add_totals_row(struct markdown_page *page, const char *name,
                           const struct diff_input *input)
{
    text_printf(&page->text, "| %s | %s | %s | %s |\n", name, format_count(input->calls).text,
                format_count(input->round_trips).text,
                input->waiting == NO_TIME ? "unknown" : format_duration(input->waiting).text);
}

static void add_change(struct markdown_page *page, const struct finding_change *change)
{
    const struct finding *finding = change_get_finding(change);
    begin_finding(page, arena_printf(&page->arena, "%s, ", change_type_get_name(change->type)),
                  finding);
    add_item(page, "**Why:** ", change->reason);
    text_printf(&page->text, "- **Round trips:** %s before, %s after\n",
                format_count(change->before ? change->before->round_trips : 0).text,
                format_count(change->after ? change->after->round_trips : 0).text);
    if (change->type <= CHANGE_WORSE)
        add_item(page, "**Fix:** ", finding->fix.text);
    add_item(page, "**Id:** ", finding->id);
}

void markdown_write_diff(FILE *out, const struct diff *diff, const struct report_options *options)
{
    struct markdown_page page = {.show_all = options->show_all};
    const size_t shown = begin_page(&page, diff->headline, diff->change_count);
    text_add_string(&page.text, "\n| | Commands | Round trips | Waiting |\n|---|--:|--:|--:|\n");
    add_totals_row(&page, "Before", diff->before);
    add_totals_row(&page, "After", diff->after);
    for (size_t i = 0; i < diff->note_count; i++)
        add_paragraph(&page, "> **Note:** ", diff->notes[i]);
    for (size_t i = 0; i < shown; i++)
        add_change(&page, &diff->changes[i]);
    write_page(out, &page, diff->change_count - shown);
}
