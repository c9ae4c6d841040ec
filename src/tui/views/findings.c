/* The Findings tab, and the view of one finding. */

#include "report/summary.h"
#include "report/timestamp.h"
#include "tui/widgets/finding.h"
#include "tui/widgets/list.h"
#include "tui/widgets/trace.h"

/* Below MIN_WIDE_COLUMNS the counts are hidden, to leave the width to the shape. */
enum { MIN_WIDE_COLUMNS = 110, MIN_TALL_ROWS = 24 };

struct finding_row {
    const struct finding *finding;
    const char *clients, *processes; /* for the filter */
    const char *severity, *rule, *shape, *use;
    uint64_t rank, occurrences, commands;
    nanos saving;
};

#define COLUMN(title, type, priority, field)                                                       \
    {                                                                                              \
        title, CELL_##type, PRIORITY_##priority, offsetof(struct finding_row, field)               \
    }

static struct table build_findings_table(struct text_buffer *buffer,
                                         const struct snapshot *snapshot)
{
    struct finding_row *rows =
        arena_allocate(&buffer->arena, snapshot->finding_count, sizeof *rows);
    for (size_t i = 0; i < snapshot->finding_count; i++) {
        const struct finding *finding = &snapshot->findings[i];
        rows[i] =
            (struct finding_row){.finding = finding,
                                 .severity = severity_get_name(finding->severity),
                                 .rule = finding->rule->name,
                                 .shape = finding->shape,
                                 .use = finding->fix.use,
                                 .clients = summary_format_clients(finding, &buffer->arena),
                                 .processes = summary_format_processes(finding, &buffer->arena),
                                 .rank = i + 1,
                                 .occurrences = finding->occurrences,
                                 .commands = finding->commands,
                                 .saving = finding->saving};
    }
    return (struct table){
        .title = "Findings",
        .columns = {COLUMN("#", COUNT, ESSENTIAL, rank),
                    COLUMN("severity", TEXT, ESSENTIAL, severity),
                    COLUMN("saves", DURATION, ESSENTIAL, saving),
                    COLUMN("rule", TEXT, ESSENTIAL, rule), COLUMN("shape", TEXT, ESSENTIAL, shape),
                    COLUMN("use", TEXT, HIGH, use), COLUMN("times", COUNT, MEDIUM, occurrences),
                    COLUMN("commands", COUNT, LOW, commands), COLUMN("clients", TEXT, LOW, clients),
                    COLUMN("processes", TEXT, LOW, processes)},
        .column_count = 10,
        .rows = rows,
        .row_count = snapshot->finding_count,
        .row_size = sizeof *rows};
}

static void get_attributes(const void *row, struct row_attributes *attributes)
{
    const struct finding *finding = ((const struct finding_row *)row)->finding;
    *attributes = (struct row_attributes){finding_get_link(finding),
                                          finding_get_severity_role(finding->severity)};
}

static void add_inconclusive_shapes(struct text_buffer *buffer, const struct snapshot *snapshot,
                                    const char *next_step)
{
    if (snapshot->inconclusive_count == 0)
        return;
    buffer_add_section(buffer, "Inconclusive");
    for (size_t i = 0; i < snapshot->inconclusive_count; i++) {
        const struct inconclusive_shape *shape = &snapshot->inconclusive[i];
        buffer_add_paragraph(buffer, ROLE_WARNING, shape->shape);
        buffer_add_field(buffer, "", ROLE_PLAIN,
                         summary_format_inconclusive(shape, &buffer->arena));
    }
    buffer_add_field(buffer, "Next step", ROLE_PLAIN, next_step);
}

static bool write_finding_list(struct text_buffer *buffer, const struct view_query *query)
{
    const struct summary summary = summary_build(query->snapshot, &buffer->arena);
    const enum color_role role = summary.status == OVERALL_CLEAR ? ROLE_GOOD : ROLE_STRONG;
    if (query->snapshot->finding_count == 0) {
        buffer_start_line(buffer);
        buffer_add_paragraph(buffer, role, summary.headline);
        buffer_add_blank_line(buffer);
        buffer_add_paragraph(buffer, ROLE_PLAIN, summary.traffic);
        if (!query->snapshot->capture_status.finished)
            buffer_add_paragraph(
                buffer, ROLE_FAINT,
                "The capture is still running; findings appear here as they are detected.");
        view_add_limitation(buffer, query->snapshot);
        add_inconclusive_shapes(buffer, query->snapshot, summary.next_step);
        return true;
    }
    if (query->snapshot->scope == SCOPE_RECENT) {
        buffer_add_paragraph(
            buffer, ROLE_FAINT,
            "Findings that are still active. Their counts are totals since the start.");
    } else if (summary.status < OVERALL_WARNING || buffer->height >= MIN_TALL_ROWS) {
        /* The header already shows the savings, so a short screen omits this headline. */
        buffer_start_line(buffer);
        buffer_add_paragraph(buffer, role, summary.headline);
        buffer_add_blank_line(buffer);
    }
    list_add_rows(buffer,
                  &(struct list_widget){.table = build_findings_table(buffer, query->snapshot),
                                        .ordered_by = "#",
                                        .is_ascending = true,
                                        .get_attributes = get_attributes,
                                        .colored_column = "severity",
                                        .hidden_columns = buffer->width < MIN_WIDE_COLUMNS ? 5 : 2},
                  query);
    add_inconclusive_shapes(buffer, query->snapshot, summary.next_step);
    return true;
}

static void add_fix_text(struct text_buffer *buffer, const struct finding *finding)
{
    buffer_add_field(buffer, "Fix", ROLE_GOOD, finding->fix.text);
    buffer_add_field(buffer, "Saves", ROLE_PLAIN,
                     summary_format_occurrence_saving(finding, &buffer->arena));
}

static void add_code(struct text_buffer *buffer, const struct finding *finding)
{
    buffer_add_field(buffer, "Code", ROLE_PLAIN, finding->fix.code);
}

/* Truncated code would mislead, so the output of `add` is shown only if all of it fits. */
static void add_if_fits(struct text_buffer *buffer, const struct finding *finding,
                        void (*add)(struct text_buffer *buffer, const struct finding *finding))
{
    struct text_buffer measured = {.width = buffer->width};
    add(&measured, finding);
    buffer_add_blank_line(buffer);
    if (buffer->line_count + measured.line_count <= buffer->height)
        add(buffer, finding);
    buffer_free(&measured);
}

static void preview_finding(struct text_buffer *buffer, const struct snapshot *snapshot,
                            const void *item)
{
    (void)snapshot;
    const struct finding *finding = item;
    buffer_add_section(buffer, finding->shape[0] ? finding->shape : finding->rule->name);
    add_fix_text(buffer, finding);
    finding_add_evidence_lines(buffer, finding);
    add_if_fits(buffer, finding, add_code);
    add_if_fits(buffer, finding, finding_add_time_breakdown);
}

const struct view findings_view = {.name = "Findings",
                                   .write = write_finding_list,
                                   .write_preview = preview_finding,
                                   .preview_height = 6};

enum { PAIR_MIN_WIDTH = 76, PAIR_GAP = 1, MAX_PAIRED_TRACE_WIDTH = 70 };

static void add_fix(struct text_buffer *buffer, const struct finding *finding)
{
    const struct fix *fix = &finding->fix;
    buffer_add_blank_line(buffer);
    add_fix_text(buffer, finding);
    if (fix->code) {
        buffer_add_blank_line(buffer);
        buffer_add_field(buffer, "Code", ROLE_FAINT, fix->library ? fix->library : "any client");
        buffer_add_field(buffer, "", ROLE_PLAIN, fix->code);
        buffer_add_blank_line(buffer);
    }
    buffer_add_field(buffer, "Caveat", ROLE_PLAIN, fix->caveat);
}

static void add_evidence(struct text_buffer *buffer, const struct finding *finding)
{
    struct arena *arena = &buffer->arena;
    buffer_add_blank_line(buffer);
    finding_add_evidence_lines(buffer, finding);
    for (size_t i = 0; i < finding->call_site_count; i++)
        buffer_add_field(buffer, "Call site", ROLE_PLAIN,
                         summary_format_call_site(finding, i, arena));
    buffer_add_field(buffer, "Keys from", ROLE_PLAIN, finding->source);
    buffer_add_field(buffer, "Counts", ROLE_PLAIN, summary_format_estimate(finding, arena));
    buffer_add_field(buffer, "Clients", ROLE_PLAIN, summary_format_clients(finding, arena));
    buffer_add_field(buffer, "Processes", ROLE_PLAIN, summary_format_processes(finding, arena));
    buffer_add_field(buffer, "Seen", ROLE_PLAIN,
                     arena_printf(arena, "%s, from %s to %s",
                                  finding->occurrences == 1
                                      ? "once"
                                      : format_quantity(finding->occurrences, "time").text,
                                  format_time_of_day(finding->first_seen, 3).text,
                                  format_time_of_day(finding->last_seen, 3).text));
    const char *reason = finding->confidence_reason ? finding->confidence_reason : "";
    buffer_add_field(buffer, "Confidence", ROLE_PLAIN,
                     arena_printf(arena, "%s%s%s", confidence_get_name(finding->confidence),
                                  reason[0] ? ": " : "", reason));
    buffer_add_field(buffer, "To silence", ROLE_PLAIN,
                     arena_printf(arena, "--ignore %s", finding->id));
}

static void add_trace(struct text_buffer *buffer, const struct trace *trace, const char *title)
{
    if (trace->entry_count == 0)
        return;
    buffer_add_blank_line(buffer);
    const size_t first = buffer->line_count;
    trace_add_diagram(buffer, trace, title);
    buffer_pin_lines(buffer, first, TRACE_HEADING_LINES);
    buffer_unpin_lines(buffer);
}

static void add_traces(struct text_buffer *buffer, const struct finding *finding)
{
    if (!finding->captured.entry_count || !finding->advised.entry_count ||
        buffer->width < PAIR_MIN_WIDTH) {
        add_trace(buffer, &finding->captured, "Captured");
        add_trace(buffer, &finding->advised, "Advised");
        return;
    }
    struct text_buffer left = {
        .width = MIN((buffer->width - PAIR_GAP) / 2, (size_t)MAX_PAIRED_TRACE_WIDTH)};
    struct text_buffer right = {.width = left.width};
    trace_add_diagram(&left, &finding->captured, "Captured");
    trace_add_diagram(&right, &finding->advised, "Advised");
    buffer_add_blank_line(buffer);
    const size_t first = buffer->line_count;
    buffer_add_side_by_side(buffer, &left, &right, left.width + PAIR_GAP);
    buffer_pin_lines(buffer, first, TRACE_HEADING_LINES);
    buffer_free(&left);
    buffer_free(&right);
}

static void add_finding(struct text_buffer *buffer, const struct finding *finding, size_t rank,
                        size_t count)
{
    buffer_start_line(buffer);
    buffer_printf(buffer, ROLE_FAINT, "Findings ▸ %zu of %zu  ", rank, count);
    buffer_set_click_request(buffer, (struct tui_request){.action = ACTION_BACK});
    buffer_printf(buffer, finding_get_severity_role(finding->severity), "%s  ",
                  severity_get_name(finding->severity));
    buffer_printf(buffer, ROLE_STRONG, "%s  ", finding->rule->name);
    if (finding->saving > 0)
        buffer_printf(buffer, ROLE_GOOD, "saves %s  ", format_duration(finding->saving).text);
    buffer_printf(buffer, ROLE_FAINT, "id %s", finding->id);
    if (finding->shape[0])
        buffer_add_paragraph(buffer, ROLE_STRONG, finding->shape);
    add_fix(buffer, finding);
    add_evidence(buffer, finding);
    buffer_add_blank_line(buffer);
    finding_add_time_breakdown(buffer, finding);
    add_traces(buffer, finding);
}

static bool write_finding(struct text_buffer *buffer, const struct view_query *query)
{
    const struct snapshot *snapshot = query->snapshot;
    for (size_t i = 0; i < snapshot->finding_count; i++)
        if (strcmp(snapshot->findings[i].id, query->subject) == 0) {
            add_finding(buffer, &snapshot->findings[i], i + 1, snapshot->finding_count);
            return true;
        }
    return false;
}

const struct view finding_view = {.write = write_finding};
