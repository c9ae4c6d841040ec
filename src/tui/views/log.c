/* The Log tab: the latest exchanges, with a marker at the start of each round trip. */
#include "base/hash.h"
#include "report/timestamp.h"
#include "tui/widgets/list.h"

/* A narrower screen shows only the client's port and the start of the reply. */
enum { MIN_WIDE_COLUMNS = 100, NARROW_REPLY_WIDTH = 16 };

struct log_row {
    struct trace_entry entry; /* must be first, for CELL_TRACE_LATENCY */
    const char *request, *client, *reply;
};

#define COLUMN(title, type, priority, field)                                                       \
    {                                                                                              \
        title, CELL_##type, PRIORITY_##priority, offsetof(struct log_row, field)                   \
    }

static struct log_row build_row(const struct trace_entry *entry, struct text_buffer *buffer)
{
    struct log_row row = {
        *entry,
        arena_printf(&buffer->arena, "%s %s", entry->starts_round_trip ? "▶" : "┊", entry->request),
        entry->client, entry->reply};
    if (buffer->width < MIN_WIDE_COLUMNS) {
        struct text reply = {0};
        layout_add_clipped(&reply, entry->reply, NARROW_REPLY_WIDTH);
        row.reply = arena_move_text(&buffer->arena, &reply);
        row.client = strrchr(entry->client, ':') ? strrchr(entry->client, ':') : entry->client;
    }
    return row;
}

static struct table build_log_table(struct text_buffer *buffer, const struct snapshot *snapshot)
{
    struct log_row *rows = arena_allocate(&buffer->arena, snapshot->log_count, sizeof *rows);
    for (size_t i = 0; i < snapshot->log_count; i++)
        rows[i] = build_row(&snapshot->log[i], buffer);
    return (struct table){.title = "Log",
                          .columns = {COLUMN("time", TIMESTAMP, HIGH, entry.sent_at),
                                      COLUMN("client", TEXT, MEDIUM, client),
                                      COLUMN("request", TEXT, ESSENTIAL, request),
                                      COLUMN("reply", TEXT, LOW, reply),
                                      COLUMN("latency", TRACE_LATENCY, HIGH, entry.replied_at),
                                      COLUMN("whole client", TEXT, LOW, entry.client),
                                      COLUMN("whole reply", TEXT, LOW, entry.reply)},
                          .column_count = 7,
                          .rows = rows,
                          .row_count = snapshot->log_count,
                          .row_size = sizeof *rows};
}

static void get_attributes(const void *row, struct row_attributes *attributes)
{
    const struct trace_entry *entry = row;
    const uint64_t exchange_id = entry->raw
                                     ? (uint64_t)entry->raw->connection << 32 | entry->raw->ordinal
                                     : hash_bytes(entry->request, strlen(entry->request));
    attributes->link.row_id = hash_pair((uint64_t)entry->sent_at, exchange_id) | 1;
    attributes->link.subject = entry->client;
    attributes->role = entry->failed ? ROLE_CRITICAL : ROLE_FAINT;
}

static bool write_log(struct text_buffer *buffer, const struct view_query *query)
{
    list_add_rows(buffer,
                  &(struct list_widget){.table = build_log_table(buffer, query->snapshot),
                                        .ordered_by = "time",
                                        .is_ascending = true,
                                        .target_view = &connection_view,
                                        .get_attributes = get_attributes,
                                        .colored_column = "reply",
                                        .hidden_columns = 2},
                  query);
    return true;
}

static void preview_exchange(struct text_buffer *buffer, const struct snapshot *snapshot,
                             const void *item)
{
    (void)snapshot;
    const struct trace_entry *entry = item;
    buffer_add_section(buffer, arena_printf(&buffer->arena, "%s at %s, %s", entry->client,
                                            format_time_of_day(entry->sent_at, 6).text,
                                            entry->starts_round_trip ? "▶ starts a round trip"
                                                                     : "┊ sent without waiting"));
    buffer_add_field(buffer, "Request", ROLE_PLAIN, entry->request);
    buffer_add_field(buffer, "Reply", entry->failed ? ROLE_CRITICAL : ROLE_PLAIN,
                     entry->replied_at == NO_TIME ? "none was seen" : entry->reply);
}

const struct view log_view = {.name = "Log",
                              .write = write_log,
                              .write_preview = preview_exchange,
                              .preview_height = 3,
                              .follows_tail = true};
