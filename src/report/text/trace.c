/* Sequence diagrams of a finding's captured and advised traces, side by side. */
#include "report/text/page.h"

enum { DIAGRAM_WIDTH = 37, DIAGRAM_GAP = 4, ARROW_WIDTH = DIAGRAM_WIDTH - 2 };
enum { MIN_ROUND_TRIPS = 2, MAX_ROUND_TRIPS = 4, MAX_REQUESTS_PER_ROUND_TRIP = 4 };
enum { DIAGRAM_MAX_LINES = (MAX_ROUND_TRIPS + 1) * (MAX_REQUESTS_PER_ROUND_TRIP + 2) + 4 };

/* Each line is DIAGRAM_WIDTH columns wide. */
struct diagram {
    const char *lines[DIAGRAM_MAX_LINES];
    size_t count;
    struct text line;
    struct arena *arena;
};

static void end_line(struct diagram *diagram)
{
    diagram->lines[diagram->count++] =
        arena_copy_string(diagram->arena, text_get_string(&diagram->line));
    diagram->line.size = 0;
}

static void draw_caption(struct diagram *diagram, const char *string)
{
    layout_add_padded(&diagram->line, string, DIAGRAM_WIDTH, ALIGN_LEFT);
    end_line(diagram);
}

/* |- GET user:1 -------->| */
static void draw_request(struct diagram *diagram, const char *string)
{
    const size_t available_width = ARROW_WIDTH - strlen("-  ->");
    text_add_string(&diagram->line, "|- ");
    const size_t used_width = layout_add_clipped(&diagram->line, string, available_width);
    text_add_string(&diagram->line, " ");
    layout_add_repeated(&diagram->line, "-", available_width - used_width);
    text_add_string(&diagram->line, "->|");
    end_line(diagram);
}

/* |<------ string, 31 B -| */
static void draw_reply(struct diagram *diagram, const char *string)
{
    const size_t available_width = ARROW_WIDTH - strlen("<-  -");
    const size_t width = MIN(text_get_width(string), available_width);
    text_add_string(&diagram->line, "|<-");
    layout_add_repeated(&diagram->line, "-", available_width - width);
    text_add_string(&diagram->line, " ");
    layout_add_padded(&diagram->line, string, width, ALIGN_LEFT);
    text_add_string(&diagram->line, " -|");
    end_line(diagram);
}

/* :  498 more round trips : */
static void draw_omission(struct diagram *diagram, const char *string)
{
    text_add_string(&diagram->line, ":  ");
    layout_add_padded(&diagram->line, string, ARROW_WIDTH - 2, ALIGN_LEFT);
    text_add_string(&diagram->line, ":");
    end_line(diagram);
}

static void draw_round_trip(struct diagram *diagram, const struct trace_entry *entries,
                            size_t count)
{
    const size_t shown =
        count > MAX_REQUESTS_PER_ROUND_TRIP ? MAX_REQUESTS_PER_ROUND_TRIP - 1 : count;
    for (size_t i = 0; i < shown; i++)
        draw_request(diagram, entries[i].request);
    if (shown < count)
        draw_omission(diagram, "and more, without waiting");
    if (count > 1 && entries[count - 1].replied_at != NO_TIME)
        draw_reply(diagram, "all replies");
    else if (entries[0].replied_at != NO_TIME)
        draw_reply(diagram, entries[0].reply);
    else
        draw_omission(diagram, "no reply seen");
}

/* Whether `later` was sent before the reply to `first`, possibly on another connection. */
static bool is_in_same_group(const struct trace_entry *first, const struct trace_entry *later)
{
    return !later->starts_round_trip || later->sent_at < first->replied_at;
}

static void draw_trace(struct diagram *diagram, const struct trace *trace, const char *title,
                       size_t max_round_trips)
{
    const char *caption =
        arena_copy_string(diagram->arena, format_quantity(trace->round_trips, "round trip").text);
    if (trace->elapsed > 0)
        caption =
            arena_printf(diagram->arena, "%s, %s", caption, format_duration(trace->elapsed).text);
    const size_t available_width =
        DIAGRAM_WIDTH - strlen("client") - strlen("server") - strlen(title);
    draw_caption(diagram,
                 arena_printf(diagram->arena, "client%*s%s%*sserver", (int)(available_width / 2),
                              "", title, (int)(available_width - available_width / 2), ""));
    max_round_trips +=
        trace->round_trips == max_round_trips + 1; /* costs no more lines than "and 1 more" */
    uint64_t drawn = 0;
    for (size_t start = 0; start < trace->entry_count && drawn < max_round_trips; drawn++) {
        size_t end = start + 1;
        for (; end < trace->entry_count &&
               is_in_same_group(&trace->entries[start], &trace->entries[end]);
             end++)
            drawn += trace->entries[end].starts_round_trip;
        draw_round_trip(diagram, trace->entries + start, end - start);
        start = end;
    }
    if (drawn < trace->round_trips)
        draw_omission(
            diagram,
            arena_printf(diagram->arena, "and %s",
                         format_quantity(trace->round_trips - drawn, "more round trip").text));
    draw_caption(diagram, caption);
    text_free(&diagram->line);
}

static void add_diagram_line(struct text_page *page, const struct diagram *diagram, size_t line,
                             enum text_style total_style)
{
    if (line >= diagram->count)
        page_add_spaces(page, DIAGRAM_WIDTH);
    else if (line + 1 == diagram->count)
        page_add_text(page, total_style, diagram->lines[line]);
    else
        page_add_text(page, line == 0 ? STYLE_FAINT : STYLE_PLAIN, diagram->lines[line]);
}

bool page_add_traces(struct text_page *page, const struct finding *finding)
{
    /* A single exchange adds nothing to the evidence. */
    if (finding->captured.entry_count < (finding->advised.entry_count ? 1U : 2U))
        return false;

    const size_t max_round_trips = MIN(MAX(finding->step_count, MIN_ROUND_TRIPS), MAX_ROUND_TRIPS);
    struct diagram captured = {.arena = &page->arena};
    struct diagram advised = {.arena = &page->arena};
    draw_trace(&captured, &finding->captured, "AS CAPTURED", max_round_trips);
    if (finding->advised.entry_count)
        draw_trace(&advised, &finding->advised, "AS ADVISED", max_round_trips);

    page_end_line(page);
    for (size_t line = 0; line < MAX(captured.count, advised.count); line++) {
        page_add_spaces(page, PAGE_INDENT);
        add_diagram_line(page, &captured, line, STYLE_STRONG);
        page_add_spaces(page, DIAGRAM_GAP);
        add_diagram_line(page, &advised, line, STYLE_GOOD);
        page_end_line(page);
    }
    return true;
}
