/* Fits a table into lines of fixed width. */
#include "report/table.h"

/* Text is clipped to its preferred width before another column is dropped. */
enum { FIRST_COLUMN_PREFERRED_WIDTH = 32, TEXT_PREFERRED_WIDTH = 21, TEXT_MIN_WIDTH = 4 };

static size_t measure_column(const struct table *table, size_t column)
{
    size_t width = text_get_width(table->columns[column].title);
    for (size_t row = 0; row < table->row_count; row++) {
        struct label storage;
        const size_t cell = text_get_width(table_format_cell(table, row, column, &storage));
        width = MAX(width, cell);
    }
    return width;
}

static size_t measure_line(const struct table *table, const size_t *widths)
{
    size_t total = 0;
    for (size_t i = 0; i < table->column_count; i++)
        if (widths[i])
            total += widths[i] + (total ? TABLE_GUTTER : 0);
    return total;
}

/* Adds the columns that fit, by priority and then from left to right. */
static void choose_columns(const struct table *table, const size_t *natural_widths, size_t columns,
                           size_t *widths)
{
    for (int priority = PRIORITY_ESSENTIAL; priority >= PRIORITY_LOW; priority--)
        for (size_t i = 0; i < table->column_count; i++) {
            const struct table_column *column = &table->columns[i];
            if ((int)column->priority != priority)
                continue;
            const size_t preferred_width =
                i == 0 ? FIRST_COLUMN_PREFERRED_WIDTH : TEXT_PREFERRED_WIDTH;
            widths[i] = table_is_text_column(column) ? MIN(natural_widths[i], preferred_width)
                                                     : natural_widths[i];
            if (priority != PRIORITY_ESSENTIAL && measure_line(table, widths) > columns)
                widths[i] = 0;
        }
}

/* Narrows the widest text column by one; at TEXT_MIN_WIDTH, drops the last column instead. */
static void shrink_widths(const struct table *table, size_t *widths)
{
    size_t widest = 0;
    size_t last = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        if (table_is_text_column(&table->columns[i]) && widths[i] >= widths[widest])
            widest = i;
        if (widths[i])
            last = i;
    }
    if (widths[widest] > TEXT_MIN_WIDTH || last == 0)
        widths[widest]--;
    else
        widths[last] = 0;
}

void table_fit_widths(const struct table *table, size_t columns, size_t widths[TABLE_MAX_COLUMNS])
{
    size_t natural_widths[TABLE_MAX_COLUMNS] = {0};
    for (size_t i = 0; i < table->column_count; i++)
        natural_widths[i] = measure_column(table, i);
    memset(widths, 0, sizeof natural_widths);
    choose_columns(table, natural_widths, columns, widths);
    while (measure_line(table, widths) > columns)
        shrink_widths(table, widths);
    for (size_t i = 0; i < table->column_count; i++) {
        const size_t unused_width = columns - measure_line(table, widths);
        if (widths[i])
            widths[i] = MIN(natural_widths[i], widths[i] + unused_width);
    }
}

static void add_cell(struct text *text, const struct table *table, size_t column,
                     const size_t *widths, const char *cell)
{
    if (widths[column] == 0)
        return;
    layout_add_repeated(text, " ", column ? TABLE_GUTTER : 0);
    layout_add_padded(text, cell, widths[column], table_get_alignment(&table->columns[column]));
}

void table_add_titles(struct text *text, const struct table *table, const size_t *widths)
{
    for (size_t i = 0; i < table->column_count; i++)
        add_cell(text, table, i, widths, table->columns[i].title);
}

void table_add_row(struct text *text, const struct table *table, size_t row, const size_t *widths)
{
    for (size_t i = 0; i < table->column_count; i++) {
        struct label storage;
        add_cell(text, table, i, widths, table_format_cell(table, row, i, &storage));
    }
}
