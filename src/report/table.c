/* The columns of each table, and the formatting of cells. */
#include "report/table.h"

#include <stdio.h>

#include "report/summary.h"
#include "report/timestamp.h"

#define COLUMN(title, type, priority, row, field)                                                  \
    {                                                                                              \
        title, CELL_##type, PRIORITY_##priority, offsetof(struct row, field)                       \
    }

static const struct table_column traffic_columns[] = {
    COLUMN("calls", COUNT, ESSENTIAL, traffic, calls),
    COLUMN("errors", COUNT, HIGH, traffic, errors),
    COLUMN("per trip", RATIO, HIGH, traffic, calls_per_round_trip),
    COLUMN("p50", DURATION, MEDIUM, traffic, latency_p50),
    COLUMN("p99", DURATION, HIGH, traffic, latency_p99),
    COLUMN("max", DURATION, LOW, traffic, latency_max),
    COLUMN("hits", PERCENT, MEDIUM, traffic, hit_rate),
    COLUMN("batch", COUNT, MEDIUM, traffic, batch_p50),
    COLUMN("max batch", COUNT, LOW, traffic, batch_max),
    COLUMN("requests", SIZE, LOW, traffic, request_bytes),
    COLUMN("replies", SIZE, MEDIUM, traffic, reply_bytes),
    {0},
};

static const struct table_column command_columns[] = {
    COLUMN("command", TEXT, ESSENTIAL, command_row, name),
    {0},
};

static const struct table_column pattern_columns[] = {
    COLUMN("pattern", TEXT, ESSENTIAL, pattern_row, pattern),
    COLUMN("commands", TEXT, HIGH, pattern_row, commands),
    {0},
};

static const struct table_column client_columns[] = {
    COLUMN("client", TEXT, ESSENTIAL, peer_row, address),
    COLUMN("process", PROCESS, ESSENTIAL, peer_row, process),
    COLUMN("name", TEXT, ESSENTIAL, peer_row, name),
    COLUMN("library", TEXT, ESSENTIAL, peer_row, library),
    COLUMN("conns", COUNT, HIGH, peer_row, connections),
    COLUMN("RTT", DURATION, MEDIUM, peer_row, rtt),
    {0},
};

static const struct table_column server_columns[] = {
    COLUMN("server", TEXT, ESSENTIAL, peer_row, address),
    COLUMN("conns", COUNT, HIGH, peer_row, connections),
    COLUMN("RTT", DURATION, HIGH, peer_row, rtt),
    {0},
};

static const struct table_column key_columns[] = {
    COLUMN("key", TEXT, ESSENTIAL, key_row, key),
    COLUMN("calls", COUNT, ESSENTIAL, key_row, calls),
    COLUMN("traffic", SIZE, HIGH, key_row, bytes),
    COLUMN("largest", SIZE, HIGH, key_row, largest),
    {0},
};

static const struct table_column slowest_columns[] = {
    COLUMN("request", TEXT, ESSENTIAL, trace_entry, request),
    COLUMN("latency", TRACE_LATENCY, ESSENTIAL, trace_entry, replied_at),
    COLUMN("at", TIMESTAMP, HIGH, trace_entry, sent_at),
    COLUMN("client", TEXT, HIGH, trace_entry, client),
    COLUMN("reply", TEXT, MEDIUM, trace_entry, reply),
    {0},
};

static const struct table_column connection_columns[] = {
    COLUMN("client", TEXT, ESSENTIAL, connection_row, client),
    COLUMN("server", TEXT, MEDIUM, connection_row, server),
    COLUMN("process", PROCESS, HIGH, connection_row, process),
    COLUMN("name", TEXT, HIGH, connection_row, name),
    COLUMN("library", TEXT, MEDIUM, connection_row, library),
    COLUMN("calls", COUNT, ESSENTIAL, connection_row, calls),
    COLUMN("trips", COUNT, HIGH, connection_row, round_trips),
    COLUMN("RTT", DURATION, MEDIUM, connection_row, rtt),
    COLUMN("opened", TIMESTAMP, LOW, connection_row, opened_at),
    COLUMN("last active", TIMESTAMP, HIGH, connection_row, last_active),
    {0},
};

static const void *get_field(const struct table *table, size_t row, size_t column)
{
    return (const char *)table_get_row(table, row) + table->columns[column].offset;
}

static const char *get_text(const struct table *table, size_t row, size_t column)
{
    const char *string = *(const char *const *)get_field(table, row, column);
    return string ? string : "";
}

static double blank_unless_positive(double number)
{
    return number > 0 ? number : -1;
}

double table_get_sort_value(const struct table *table, size_t row, size_t column)
{
    const void *field = get_field(table, row, column);
    switch (table->columns[column].type) {
    case CELL_TEXT:
        return get_text(table, row, column)[0] ? 0 : -1;
    case CELL_PROCESS:
        return ((const struct process_info *)field)->pid ? 0 : -1;
    case CELL_COUNT:
    case CELL_SIZE:
        return blank_unless_positive((double)*(const uint64_t *)field);
    case CELL_DURATION:
    case CELL_TIMESTAMP:
        return blank_unless_positive((double)*(const nanos *)field);
    case CELL_PERCENT:
        return *(const double *)field;
    case CELL_RATIO:
        return blank_unless_positive(*(const double *)field);
    case CELL_TRACE_LATENCY:
        break;
    }
    const struct trace_entry *trace_entry = table_get_row(table, row);
    return trace_entry->replied_at == NO_TIME
               ? -1
               : (double)(trace_entry->replied_at - trace_entry->sent_at);
}

static struct label format_ratio(double ratio)
{
    struct label label = format_count((uint64_t)(ratio + 0.5));
    if (ratio < 99.95)
        snprintf(label.text, sizeof label.text, "%.1f", ratio);
    return label;
}

const char *table_format_cell(const struct table *table, size_t row, size_t column,
                              struct label *storage)
{
    const double number = table_get_sort_value(table, row, column);
    if (number < 0)
        return "";
    switch (table->columns[column].type) {
    case CELL_TEXT:
        return get_text(table, row, column);
    case CELL_PROCESS:
        *storage = summary_format_process(get_field(table, row, column));
        break;
    case CELL_COUNT:
        *storage = format_count((uint64_t)number);
        break;
    case CELL_SIZE:
        *storage = format_size((uint64_t)number);
        break;
    case CELL_DURATION:
    case CELL_TRACE_LATENCY:
        *storage = format_duration((nanos)number);
        break;
    case CELL_PERCENT:
        *storage = format_percent(number);
        break;
    case CELL_RATIO:
        *storage = format_ratio(number);
        break;
    case CELL_TIMESTAMP:
        *storage = format_time_of_day(*(const nanos *)get_field(table, row, column), 3);
        break;
    }
    return storage->text;
}

static bool is_blank(const struct table *table, size_t column)
{
    for (size_t row = 0; row < table->row_count; row++)
        if (table_get_sort_value(table, row, column) >= 0)
            return false;
    return true;
}

/* `base_offset` is the offset, within a row, of the struct that `columns` describes. */
static void add_columns(struct table *table, const struct table_column *columns, size_t base_offset)
{
    for (; columns->title; columns++) {
        struct table_column *column = &table->columns[table->column_count];
        *column = *columns;
        column->offset += base_offset;
        const bool is_kept = table->row_count ? !is_blank(table, table->column_count)
                                              : column->priority == PRIORITY_ESSENTIAL;
        table->column_count += is_kept;
    }
}

struct table table_from_snapshot(const struct snapshot *snapshot, enum table_type type,
                                 size_t row_limit)
{
#define ROWS(array, count) snapshot->array, snapshot->count, sizeof *snapshot->array
    const struct {
        const char *title;
        const void *rows;
        size_t row_count, row_size;
        const struct table_column *columns;
        size_t traffic_offset; /* 0 for rows without a struct traffic */
    } definitions[TABLE_TYPE_COUNT] = {
        [TABLE_COMMANDS] = {"Commands", ROWS(commands, command_count), command_columns,
                            offsetof(struct command_row, traffic)},
        [TABLE_PATTERNS] = {"Key patterns", ROWS(patterns, pattern_count), pattern_columns,
                            offsetof(struct pattern_row, traffic)},
        [TABLE_CLIENTS] = {"Clients", ROWS(clients, client_count), client_columns,
                           offsetof(struct peer_row, traffic)},
        [TABLE_SERVERS] = {"Servers", ROWS(servers, server_count), server_columns,
                           offsetof(struct peer_row, traffic)},
        [TABLE_HOT_KEYS] = {"Hot keys", ROWS(hot_keys, hot_key_count), key_columns, 0},
        [TABLE_BIG_KEYS] = {"Big keys", ROWS(big_keys, big_key_count), key_columns, 0},
        [TABLE_SLOWEST] = {"Slowest commands", ROWS(slowest, slowest_count), slowest_columns, 0},
        [TABLE_CONNECTIONS] = {"Connections", ROWS(connections, connection_count),
                               connection_columns, 0},
    };
#undef ROWS
    struct table table = {.title = definitions[type].title,
                          .rows = definitions[type].rows,
                          .row_count = MIN(definitions[type].row_count, row_limit),
                          .row_size = definitions[type].row_size};
    add_columns(&table, definitions[type].columns, 0);
    if (definitions[type].traffic_offset)
        add_columns(&table, traffic_columns, definitions[type].traffic_offset);
    return table;
}
