#include "tui/widgets/finding.h"

#include <math.h>

#include "base/hash.h"

enum { TIME_BAR_WIDTH = 66 };

enum color_role finding_get_severity_role(enum severity severity)
{
    static const enum color_role roles[] = {[SEVERITY_INFO] = ROLE_INFO,
                                            [SEVERITY_WARNING] = ROLE_WARNING,
                                            [SEVERITY_CRITICAL] = ROLE_CRITICAL};
    return roles[severity];
}

struct row_link finding_get_link(const struct finding *finding)
{
    return (struct row_link){hash_bytes(finding->id, strlen(finding->id)) | 1, &finding_view,
                             finding->id, finding};
}

void finding_add_name(struct text_buffer *buffer, const struct finding *finding)
{
    buffer_add_label(buffer, finding_get_severity_role(finding->severity),
                     severity_get_name(finding->severity));
    buffer->lines[buffer->line_count - 1].link = finding_get_link(finding);
    buffer_printf(buffer, ROLE_STRONG, "%s  ", finding->rule->name);
    buffer_add_text(buffer, ROLE_PLAIN, finding->shape);
}

void finding_add_evidence_lines(struct text_buffer *buffer, const struct finding *finding)
{
    for (size_t i = 0; i < finding->evidence_count; i++)
        buffer_add_field(buffer, i ? "" : "Evidence", ROLE_PLAIN, finding->evidence[i]);
}

/* Each part has its own fill character, so that the bar is legible without color. */
void finding_add_time_breakdown(struct text_buffer *buffer, const struct finding *finding)
{
    const struct {
        const char *name, *fill, *swatch;
        enum color_role role;
        nanos time;
    } parts[] = {{"network", "█", "■", ROLE_WARNING, MAX(finding->network, 0)},
                 {"server", "▒", "▒", ROLE_LATENCY, MAX(finding->server, 0)},
                 {"application", "░", "░", ROLE_ACCENT, MAX(finding->application, 0)}};
    const nanos total = parts[0].time + parts[1].time + parts[2].time;
    if (total == 0)
        return;
    buffer_add_label(buffer, ROLE_HEADING, "Time");
    const size_t start = buffer_get_column(buffer);
    const double width = (double)MIN(buffer_get_remaining_width(buffer), (size_t)TIME_BAR_WIDTH);
    nanos cumulative = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        cumulative += parts[i].time;
        const size_t end = start + (size_t)lround(width * (double)cumulative / (double)total);
        buffer_add_repeated(buffer, parts[i].role, parts[i].fill,
                            subtract_saturated(end, buffer_get_column(buffer)));
    }
    buffer_add_label(buffer, ROLE_HEADING, "");
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const char *legend = arena_printf(&buffer->arena, " %s %s", parts[i].name,
                                          format_duration(parts[i].time).text);
        if (buffer_get_remaining_width(buffer) <= text_get_width(legend))
            buffer_add_label(buffer, ROLE_HEADING, "");
        buffer_add_text(buffer, parts[i].role, parts[i].swatch);
        buffer_add_text(buffer, ROLE_PLAIN, legend);
        buffer_skip_columns(buffer, 3);
    }
}

void finding_add_related(struct text_buffer *buffer, const struct view_query *query,
                         bool (*is_match)(const struct finding *finding, const char *subject))
{
    size_t shown = 0;
    for (size_t i = 0; i < query->snapshot->finding_count; i++) {
        const struct finding *finding = &query->snapshot->findings[i];
        if (!is_match(finding, query->subject))
            continue;
        if (shown++ == 0)
            buffer_add_section(buffer, "Findings");
        finding_add_name(buffer, finding);
    }
}
