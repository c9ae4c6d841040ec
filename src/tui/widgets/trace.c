#include "tui/widgets/trace.h"

#include <stdlib.h>

#include "base/memory.h"

enum { TIME_WIDTH = 8, MAX_DIAGRAM_WIDTH = 90, ARROW_OVERHEAD = 5, LETTERS = 26 };

struct trace_arrow {
    nanos time;
    size_t entry;
    bool is_reply;
};

static int compare_arrows(const void *first, const void *second)
{
    const struct trace_arrow *a = first;
    const struct trace_arrow *b = second;
    if (a->time != b->time)
        return COMPARE(a->time, b->time);
    return a->entry != b->entry ? COMPARE(a->entry, b->entry) : COMPARE(a->is_reply, b->is_reply);
}

/* Sets `numbers[i]` to the client index of entry i. Returns the number of clients. */
static size_t assign_client_indexes(const struct trace *trace, size_t *numbers)
{
    size_t count = 0;
    for (size_t i = 0; i < trace->entry_count; i++) {
        size_t first = 0;
        while (strcmp(trace->entries[first].client, trace->entries[i].client) != 0)
            first++;
        numbers[i] = first == i ? count++ : numbers[first];
    }
    return count;
}

static void add_arrow(struct text_buffer *buffer, const struct trace_entry *entry, bool is_reply,
                      size_t width)
{
    const char *string = is_reply ? entry->reply : entry->request;
    const size_t available_width = subtract_saturated(width, ARROW_OVERHEAD + 1);
    const size_t shown = MIN(text_get_width(string), available_width);
    buffer_add_text(buffer, ROLE_FAINT, "│");
    if (is_reply) {
        buffer_add_text(buffer, ROLE_FAINT, "◀");
        buffer_add_repeated(buffer, ROLE_FAINT, "─", available_width - shown + 1);
        buffer_skip_columns(buffer, 1);
        buffer_add_cell(buffer, entry->failed ? ROLE_CRITICAL : ROLE_FAINT, string, shown,
                        ALIGN_LEFT);
        buffer_skip_columns(buffer, 1);
    } else {
        buffer_skip_columns(buffer, 1);
        buffer_add_cell(buffer, ROLE_PLAIN, string, shown, ALIGN_LEFT);
        buffer_skip_columns(buffer, 1);
        buffer_add_repeated(buffer, ROLE_ACCENT, "─", available_width - shown + 1);
        buffer_add_text(buffer, ROLE_ACCENT, "▶");
    }
    buffer_add_text(buffer, ROLE_FAINT, "│");
}

/* A request's time is relative to `start`, a reply's to its request. */
static void add_time(struct text_buffer *buffer, const struct trace_entry *entry, bool is_reply,
                     nanos start)
{
    const nanos time = is_reply ? entry->replied_at - entry->sent_at : entry->sent_at - start;
    buffer_add_cell(
        buffer, is_reply ? ROLE_FAINT : ROLE_PLAIN,
        arena_printf(&buffer->arena, "%s%s", is_reply ? "+" : "", format_duration(time).text),
        TIME_WIDTH, ALIGN_RIGHT);
}

static void add_heading(struct text_buffer *buffer, const struct trace *trace, const char *title,
                        size_t left, size_t width)
{
    buffer_start_line(buffer);
    buffer_printf(buffer, ROLE_HEADING, "%s ", title);
    if (trace->round_trips)
        buffer_add_text(buffer, ROLE_STRONG,
                        format_quantity(trace->round_trips, "round trip").text);
    if (trace->round_trips && trace->elapsed > 0)
        buffer_printf(buffer, ROLE_STRONG, ", %s", format_duration(trace->elapsed).text);
    buffer_start_line(buffer)->width = left;
    buffer_add_cell(buffer, ROLE_FAINT, "client", width / 2, ALIGN_LEFT);
    buffer_add_cell(buffer, ROLE_FAINT, "server", width - width / 2, ALIGN_RIGHT);
}

static void add_remainder(struct text_buffer *buffer, const struct trace *trace, size_t left)
{
    uint64_t shown = 0;
    for (size_t i = 0; i < trace->entry_count; i++)
        shown += trace->entries[i].starts_round_trip;
    if (shown == 0 || trace->round_trips <= shown)
        return;
    buffer_start_line(buffer)->width = left;
    buffer_printf(buffer, ROLE_FAINT, "┊ and %s",
                  format_quantity(trace->round_trips - shown, "more round trip").text);
}

void trace_add_diagram(struct text_buffer *buffer, const struct trace *trace, const char *title)
{
    struct trace_arrow *arrows = memory_allocate(trace->entry_count * 2, sizeof *arrows);
    size_t count = 0;
    for (size_t i = 0; i < trace->entry_count; i++) {
        arrows[count++] = (struct trace_arrow){trace->entries[i].sent_at, i, false};
        if (trace->entries[i].replied_at != NO_TIME)
            arrows[count++] = (struct trace_arrow){trace->entries[i].replied_at, i, true};
    }
    qsort(arrows, count, sizeof *arrows, compare_arrows);

    size_t *clients = arena_allocate(&buffer->arena, trace->entry_count, sizeof *clients);
    const bool has_client_letters = assign_client_indexes(trace, clients) > 1;
    const size_t left = TIME_WIDTH + (has_client_letters ? 3 : 1);
    const size_t width = subtract_saturated(MIN(buffer->width, (size_t)MAX_DIAGRAM_WIDTH), left);
    add_heading(buffer, trace, title, left, width);
    for (size_t i = 0; i < count; i++) {
        buffer_start_line(buffer);
        if (i == 0 || arrows[i].time != arrows[i - 1].time)
            add_time(buffer, &trace->entries[arrows[i].entry], arrows[i].is_reply, arrows[0].time);
        buffer_skip_to_column(buffer, TIME_WIDTH);
        if (has_client_letters)
            buffer_printf(buffer, ROLE_STRONG, " %c",
                          (char)('A' + clients[arrows[i].entry] % LETTERS));
        buffer_skip_to_column(buffer, left);
        add_arrow(buffer, &trace->entries[arrows[i].entry], arrows[i].is_reply, width);
    }
    add_remainder(buffer, trace, left);
    free(arrows);
}
