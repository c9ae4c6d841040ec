/* The text report: summary, findings, tables, then diagnostics. */

#include "report/summary.h"
#include "report/table.h"
#include "report/text/page.h"

enum {
    MAIN_ROWS = 6,
    TOP_ROWS = 3,
    BIG_KEY_MIN_BYTES = 10 * 1024,
    HOT_KEY_MIN_CALLS = 5,
    HOT_KEY_CALLS_DIVISOR = 200
};

static size_t count_default_rows(const struct snapshot *snapshot, enum table_type type)
{
    size_t count = 0;
    switch (type) {
    case TABLE_SERVERS:
        return snapshot->server_count > 1 ? MAIN_ROWS : 0;
    case TABLE_HOT_KEYS:
        while (count < MIN(snapshot->hot_key_count, TOP_ROWS) &&
               snapshot->hot_keys[count].calls >=
                   MAX(HOT_KEY_MIN_CALLS, snapshot->total.calls / HOT_KEY_CALLS_DIVISOR))
            count++;
        return count;
    case TABLE_BIG_KEYS:
        while (count < MIN(snapshot->big_key_count, TOP_ROWS) &&
               snapshot->big_keys[count].largest >= BIG_KEY_MIN_BYTES)
            count++;
        return count;
    case TABLE_SLOWEST:
        return TOP_ROWS;
    default:
        return MAIN_ROWS;
    }
}

static void add_table(struct text_page *page, struct table *table)
{
    table->columns[0].title = table->title;
    size_t widths[TABLE_MAX_COLUMNS];
    table_fit_widths(table, PAGE_WIDTH, widths);

    struct text titles = {0};
    table_add_titles(&titles, table, widths);
    page_end_line(page);
    page_add_text(page, STYLE_STRONG, text_get_string(&titles));
    page_end_line(page);
    text_free(&titles);
    for (size_t row = 0; row < table->row_count; row++) {
        table_add_row(&page->text, table, row, widths);
        page_end_line(page);
    }
}

static void add_omitted_count(struct text_page *page, size_t count)
{
    page->is_abridged |= count > 0;
    if (count)
        page_add_wrapped(page, 0, STYLE_FAINT,
                         arena_printf(&page->arena, "and %s more", format_count(count).text));
}

/* The bounds are powers of two, which are also bucket bounds of struct histogram. */
static const struct {
    uint64_t min;
    const char *title;
} batch_ranges[] = {{0, "1"},       {2, "2-3"},      {4, "4-15"},     {16, "16-63"},
                    {64, "64-255"}, {256, "256-1k"}, {1024, "1k-4k"}, {4096, "4k+"}};

struct batch_row {
    const char *command;
    uint64_t calls[COUNT_OF(batch_ranges)];
};

static struct batch_row build_batch_row(const struct command_row *command)
{
    struct batch_row row = {.command = command->name};
    for (size_t bucket = 0, range = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
        range += range + 1 < COUNT_OF(batch_ranges) &&
                 histogram_get_lower_bound(bucket) >= batch_ranges[range + 1].min;
        row.calls[range] += command->traffic.batch_sizes->counts[bucket];
    }
    return row;
}

/* Adds the calls by batch size of each command that was sent with more than one key or element. */
static void add_batch_sizes(struct text_page *page)
{
    const struct snapshot *snapshot = page->snapshot;
    struct batch_row *rows = arena_allocate(&page->arena, snapshot->command_count, sizeof *rows);
    size_t count = 0;
    for (size_t i = 0; i < snapshot->command_count; i++)
        if (snapshot->commands[i].traffic.batch_sizes &&
            snapshot->commands[i].traffic.batch_max > 1)
            rows[count++] = build_batch_row(&snapshot->commands[i]);
    if (count == 0)
        return;
    struct table table = {.title = "Calls by batch size",
                          .columns = {{"command", CELL_TEXT, PRIORITY_ESSENTIAL, 0}},
                          .column_count = 1,
                          .rows = rows,
                          .row_count = page->options.show_all ? count : MIN(count, MAIN_ROWS),
                          .row_size = sizeof *rows};
    for (size_t i = 0; i < COUNT_OF(batch_ranges); i++)
        table.columns[table.column_count++] =
            (struct table_column){batch_ranges[i].title, CELL_COUNT, PRIORITY_ESSENTIAL,
                                  offsetof(struct batch_row, calls) + i * sizeof(uint64_t)};
    add_table(page, &table);
    add_omitted_count(page, count - table.row_count);
}

static void add_tables(struct text_page *page)
{
    for (enum table_type type = TABLE_COMMANDS; type <= TABLE_SLOWEST; type++) {
        const size_t row_count = table_from_snapshot(page->snapshot, type, SIZE_MAX).row_count;
        struct table table = table_from_snapshot(
            page->snapshot, type,
            page->options.show_all ? row_count : count_default_rows(page->snapshot, type));
        page->is_abridged |= table.row_count < row_count;
        if (table.row_count == 0)
            continue;
        add_table(page, &table);
        if (type <= TABLE_SERVERS)
            add_omitted_count(page, row_count - table.row_count);
        if (type == TABLE_COMMANDS)
            add_batch_sizes(page);
    }
}

enum { PROPERTY_NAME_WIDTH = 30 };

static void add_diagnostics(struct text_page *page, enum diagnostic_level level)
{
    const struct capture_status *status = &page->snapshot->capture_status;
    bool is_first = true;
    for (size_t i = 0; i < status->diagnostic_count; i++) {
        if (status->diagnostics[i].level != level)
            continue;
        if (is_first)
            page_end_line(page);
        is_first = false;
        page_add_item(page, 0, level == DIAGNOSTIC_WARNING ? STYLE_WARNING : STYLE_FAINT,
                      level == DIAGNOSTIC_WARNING ? "caution" : "note",
                      status->diagnostics[i].text);
    }
}

static void add_summary(struct text_page *page, const struct summary *summary)
{
    static const enum text_style styles[] = {[OVERALL_NO_TRAFFIC] = STYLE_STRONG,
                                             [OVERALL_CLEAR] = STYLE_GOOD,
                                             [OVERALL_INCONCLUSIVE] = STYLE_WARNING,
                                             [OVERALL_WARNING] = STYLE_WARNING,
                                             [OVERALL_CRITICAL] = STYLE_CRITICAL};
    page_add_wrapped(page, 0, styles[summary->status], summary->headline);
    const char *const sentences[] = {summary->round_trips, summary->traffic, summary->limitation};
    for (size_t i = 0; i < COUNT_OF(sentences); i++)
        if (sentences[i])
            page_add_wrapped(page, 0, STYLE_PLAIN, sentences[i]);
}

static void add_inconclusive_shapes(struct text_page *page, const struct summary *summary)
{
    const size_t count = page->snapshot->inconclusive_count;
    const size_t shown = page->options.show_all ? count : MIN(count, TOP_ROWS);
    if (count == 0)
        return;
    page_end_line(page);
    for (size_t i = 0; i < shown; i++) {
        const struct inconclusive_shape *shape = &page->snapshot->inconclusive[i];
        page_add_item(page, 0, STYLE_WARNING, "inconclusive", shape->shape);
        page_add_item(page, PAGE_INDENT, STYLE_PLAIN, NULL,
                      summary_format_inconclusive(shape, &page->arena));
    }
    add_omitted_count(page, count - shown);
    page_add_item(page, 0, STYLE_GOOD, "next step", summary->next_step);
}

static void add_server_properties(struct text_page *page)
{
    const struct snapshot *snapshot = page->snapshot;
    if (snapshot->server_property_count == 0)
        return;
    size_t width = 0;
    for (size_t i = 0; i < snapshot->server_property_count; i++)
        width = MAX(width, text_get_width(snapshot->server_properties[i].name));
    width = MIN(width, PROPERTY_NAME_WIDTH);
    page_end_line(page);
    page_add_wrapped(page, 0, STYLE_STRONG, "Server properties");
    for (size_t i = 0; i < snapshot->server_property_count; i++) {
        layout_add_padded(&page->text, snapshot->server_properties[i].name, width, ALIGN_LEFT);
        page_add_spaces(page, PAGE_INDENT);
        page_add_wrapped(page, width + PAGE_INDENT, STYLE_PLAIN,
                         snapshot->server_properties[i].text);
    }
}

static void add_footer(struct text_page *page, const struct summary *summary)
{
    const struct snapshot *snapshot = page->snapshot;
    struct text footer = {0};
    if (snapshot->finding_count || snapshot->inconclusive_count || snapshot->savings.ignored_count)
        text_printf(&footer, "%s. ", summary->severity_counts);
    if (page->is_abridged)
        text_add_string(&footer, "--all shows everything.");
    if (snapshot->finding_count)
        text_add_string(
            &footer,
            "\ndump --finding ID lists a finding's commands, and --ignore ID silences it.");
    if (footer.size) {
        page_end_line(page);
        page_add_wrapped(page, 0, STYLE_FAINT, text_get_string(&footer));
    }
    text_free(&footer);
}

void text_write_report(FILE *out, const struct snapshot *snapshot,
                       const struct report_options *options)
{
    struct text_page page = {.snapshot = snapshot, .options = *options};
    const struct summary summary = summary_build(snapshot, &page.arena);
    add_summary(&page, &summary);
    add_diagnostics(&page, DIAGNOSTIC_WARNING);
    page_add_findings(&page);
    add_inconclusive_shapes(&page, &summary);
    add_tables(&page);
    add_server_properties(&page);
    add_diagnostics(&page, DIAGNOSTIC_INFO);
    add_footer(&page, &summary);
    fwrite(page.text.data, 1, page.text.size, out);
    text_free(&page.text);
    arena_free(&page.arena);
}
