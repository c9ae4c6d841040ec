/* The statistics of a snapshot as tables, for the text report, the HTML report and the TUI. */
#pragma once

#include "model/snapshot.h"
#include "report/layout.h"

enum table_type {
    TABLE_COMMANDS,
    TABLE_PATTERNS,
    TABLE_CLIENTS,
    TABLE_SERVERS,
    TABLE_HOT_KEYS,
    TABLE_BIG_KEYS,
    TABLE_SLOWEST,
    TABLE_CONNECTIONS, /* has rows only with settings.interactive */
    TABLE_TYPE_COUNT,
};

enum cell_type {
    CELL_TEXT,
    CELL_PROCESS,
    CELL_COUNT,
    CELL_SIZE,
    CELL_DURATION,
    CELL_PERCENT,
    CELL_RATIO,
    CELL_TIMESTAMP,
    CELL_TRACE_LATENCY,
};

/* A narrow screen drops the columns of lowest priority first. */
enum column_priority { PRIORITY_LOW, PRIORITY_MEDIUM, PRIORITY_HIGH, PRIORITY_ESSENTIAL };

struct table_column {
    const char *title; /* unique within a table; identifies a sort order across snapshots */
    enum cell_type type;
    enum column_priority priority;
    size_t offset; /* of the field in a row */
};

enum { TABLE_MAX_COLUMNS = 20, TABLE_GUTTER = 2 };

/* `rows` is borrowed from the snapshot. */
struct table {
    const char *title; /* "Key patterns" */
    struct table_column columns[TABLE_MAX_COLUMNS];
    size_t column_count;
    const void *rows;
    size_t row_count, row_size;
};

/* Returns the first `row_limit` rows, without the columns that are blank in all of them. */
struct table table_from_snapshot(const struct snapshot *snapshot, enum table_type type,
                                 size_t row_limit);

static inline bool table_is_text_column(const struct table_column *column)
{
    return column->type == CELL_TEXT || column->type == CELL_PROCESS;
}

static inline enum alignment table_get_alignment(const struct table_column *column)
{
    return table_is_text_column(column) ? ALIGN_LEFT : ALIGN_RIGHT;
}

/* Returns "" for an unknown or zero value. The result points into the snapshot or `storage`. */
const char *table_format_cell(const struct table *table, size_t row, size_t column,
                              struct label *storage);

/* Returns a negative value for a blank cell, and 0 for a text cell. */
double table_get_sort_value(const struct table *table, size_t row, size_t column);

/* Sets `widths` so that a line, with gutters, fits `columns`. A dropped column gets width 0. */
void table_fit_widths(const struct table *table, size_t columns, size_t widths[TABLE_MAX_COLUMNS]);

/* Both append one line, with `widths` from table_fit_widths(). */
void table_add_titles(struct text *text, const struct table *table, const size_t *widths);
void table_add_row(struct text *text, const struct table *table, size_t row, const size_t *widths);

static inline const void *table_get_row(const struct table *table, size_t row)
{
    return (const char *)table->rows + row * table->row_size;
}
