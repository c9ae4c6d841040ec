#include "tui/widgets/list.h"

#include <stdlib.h>
#include <utf8proc.h>

#include "base/glob.h"
#include "base/hash.h"
#include "base/memory.h"

enum { SORT_MARK_WIDTH = 1, MAX_EXPANSION = 24, FIELD_WIDTH = 26, FIELD_TITLE_WIDTH = 12 };

struct list_entry {
    size_t row;
    struct row_attributes attributes;
};

struct sort_context {
    const struct list_widget *list;
    size_t column;
    bool reversed;
};

static bool has_title(const struct table *table, size_t column, const char *title)
{
    return title && strcmp(table->columns[column].title, title) == 0;
}

/* Returns `table->column_count` if no column has this `title`. */
static size_t find_column(const struct table *table, const char *title)
{
    size_t column = 0;
    while (column < table->column_count && !has_title(table, column, title))
        column++;
    return column;
}

static bool match_filter(const char *filter, const char *string)
{
    struct text pattern = {0};
    text_printf(&pattern, "*%s*", filter);
    char *folded_pattern =
        (char *)utf8proc_NFKC_Casefold((const uint8_t *)text_get_string(&pattern));
    char *folded = (char *)utf8proc_NFKC_Casefold((const uint8_t *)string);
    const bool found =
        folded_pattern && folded && glob_matches(folded_pattern, bytes_from_string(folded));
    free(folded);
    free(folded_pattern);
    text_free(&pattern);
    return found;
}

bool list_apply_filter(struct text_buffer *buffer, const struct view_query *query,
                       const char *string)
{
    const bool passes = !query->filter[0] || match_filter(query->filter, string);
    buffer->controls.can_filter = true;
    buffer->controls.rows++;
    buffer->controls.matches += passes;
    return passes;
}

static bool filter_row(struct text_buffer *buffer, const struct view_query *query,
                       const struct table *table, size_t row)
{
    struct text string = {0};
    for (size_t i = 0; query->filter[0] && i < table->column_count; i++) {
        struct label storage;
        if (table_is_text_column(&table->columns[i]))
            text_printf(&string, "%s ", table_format_cell(table, row, i, &storage));
    }
    const bool passes = list_apply_filter(buffer, query, text_get_string(&string));
    text_free(&string);
    return passes;
}

/* Returns the process cell of `row`, or "". It tells apart the clients of one address. */
static const char *format_process_cell(const struct table *table, size_t row, struct label *storage)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].type == CELL_PROCESS)
            return table_format_cell(table, row, i, storage);
    return "";
}

static struct row_attributes get_row_attributes(const struct list_widget *list, size_t row,
                                                struct arena *arena)
{
    struct label storage;
    const char *process = format_process_cell(&list->table, row, &(struct label){""});
    struct row_attributes attributes = {
        .link = {.view = list->target_view,
                 .subject = table_format_cell(&list->table, row, 0, &storage),
                 .item = table_get_row(&list->table, row)}};
    if (*process)
        attributes.link.subject = arena_printf(arena, "%s %s", attributes.link.subject, process);
    if (list->get_attributes)
        list->get_attributes(attributes.link.item, &attributes);
    if (!attributes.link.row_id)
        attributes.link.row_id =
            hash_pair(hash_bytes(attributes.link.subject, strlen(attributes.link.subject)),
                      hash_bytes(list->table.title, strlen(list->table.title))) |
            1;
    return attributes;
}

/* The default order is ascending for text and descending for numbers. */
static bool sorts_ascending(const struct sort_context *sorting)
{
    const struct list_widget *list = sorting->list;
    if (has_title(&list->table, sorting->column, list->ordered_by))
        return list->is_ascending;
    return table_is_text_column(&list->table.columns[sorting->column]) &&
           !has_title(&list->table, sorting->column, list->colored_column);
}

static int compare_cells(const struct sort_context *sorting, const struct list_entry *a,
                         const struct list_entry *b)
{
    const struct table *table = &sorting->list->table;
    const size_t column = sorting->column;
    if (has_title(table, column, sorting->list->ordered_by))
        return 0;
    if (has_title(table, column, sorting->list->colored_column) &&
        a->attributes.role != b->attributes.role)
        return COMPARE(b->attributes.role, a->attributes.role);
    const int by_number = COMPARE(table_get_sort_value(table, b->row, column),
                                  table_get_sort_value(table, a->row, column));
    if (by_number || !table_is_text_column(&table->columns[column]))
        return by_number;
    struct label unused;
    return strverscmp(table_format_cell(table, a->row, column, &unused),
                      table_format_cell(table, b->row, column, &unused));
}

static int compare_entries(const void *first, const void *second, void *context)
{
    const struct sort_context *sorting = context;
    const struct list_entry *a = sorting->reversed ? second : first;
    const struct list_entry *b = sorting->reversed ? first : second;
    const int order = compare_cells(sorting, a, b);
    return order ? order : COMPARE(a->row, b->row);
}

static struct sort_context get_sort_context(const struct list_widget *list,
                                            const struct view_query *query)
{
    const struct table *table = &list->table;
    struct sort_context sorting = {list, table->column_count, false};
    if (!query)
        return sorting;
    sorting.column = find_column(table, query->sort.column);
    sorting.reversed = query->sort.reversed;
    if (sorting.column == table->column_count)
        sorting.column = find_column(table, list->ordered_by);
    return sorting;
}

/* The widest text column takes the unused width, up to MAX_EXPANSION, so that numeric columns keep
 * their position while rows change. */
static void fit_columns(const struct list_widget *list, size_t columns,
                        size_t widths[TABLE_MAX_COLUMNS])
{
    struct table table = list->table;
    table.column_count -= list->hidden_columns;
    table_fit_widths(&table, columns, widths);
    size_t used = 0;
    size_t expanding_column = 0;
    for (size_t i = 0; i < table.column_count; i++) {
        used += widths[i] + (widths[i] && i ? TABLE_GUTTER : 0);
        if (table_is_text_column(&table.columns[i]) &&
            (widths[i] > widths[expanding_column] ||
             !table_is_text_column(&table.columns[expanding_column])))
            expanding_column = i;
    }
    if (widths[expanding_column])
        widths[expanding_column] += MIN(subtract_saturated(columns, used), (size_t)MAX_EXPANSION);
}

static void add_title(struct text_buffer *buffer, const struct sort_context *sorting, size_t column,
                      size_t width, bool is_sortable)
{
    const struct table_column *definition = &sorting->list->table.columns[column];
    const size_t start = buffer_get_column(buffer);
    const bool sorted = column == sorting->column;
    const enum color_role role = sorted ? ROLE_SELECTED : ROLE_TITLES;
    if (table_get_alignment(definition) == ALIGN_RIGHT)
        buffer_skip_columns(buffer, subtract_saturated(width, text_get_width(definition->title)));
    const char *arrow = sorted && sorts_ascending(sorting) != sorting->reversed ? "▲" : "▼";
    buffer_printf(buffer, role, "%.*s%s", (int)width, definition->title, sorted ? arrow : "");
    if (is_sortable) {
        struct view_controls *controls = &buffer->controls;
        buffer_set_click_request(
            buffer, (struct tui_request){ACTION_SORT_BY, (int64_t)controls->sort_column_count});
        controls->sorted_by = sorted ? controls->sort_column_count : controls->sorted_by;
        controls->sort_columns[controls->sort_column_count++] = definition->title;
    }
    buffer_skip_to_column(buffer, start + width + TABLE_GUTTER);
}

static void add_titles(struct text_buffer *buffer, const struct sort_context *sorting,
                       const size_t *widths, bool is_sortable)
{
    buffer_start_line(buffer)->background = ROLE_TITLES;
    for (size_t i = 0; i < sorting->list->table.column_count; i++)
        if (widths[i])
            add_title(buffer, sorting, i, widths[i], is_sortable);
    buffer_pin_lines(buffer, buffer->line_count - 1, 1);
}

static enum color_role get_cell_role(const struct list_widget *list, const struct list_entry *entry,
                                     size_t column)
{
    if (has_title(&list->table, column, list->colored_column))
        return entry->attributes.role;
    return has_title(&list->table, column, "errors") ? ROLE_CRITICAL : ROLE_PLAIN;
}

static void add_row(struct text_buffer *buffer, const struct list_widget *list,
                    const struct list_entry *entry, const size_t *widths)
{
    const struct table *table = &list->table;
    buffer_start_line(buffer)->link = entry->attributes.link;
    for (size_t i = 0; i < table->column_count; i++) {
        struct label storage;
        if (widths[i] == 0)
            continue;
        buffer_add_cell(buffer, get_cell_role(list, entry, i),
                        table_format_cell(table, entry->row, i, &storage), widths[i],
                        table_get_alignment(&table->columns[i]));
        buffer_skip_columns(buffer, TABLE_GUTTER);
    }
}

void list_add_rows(struct text_buffer *buffer, const struct list_widget *list,
                   const struct view_query *query)
{
    const struct table *table = &list->table;
    struct list_entry *entries = memory_allocate(table->row_count, sizeof *entries);
    size_t count = 0;
    for (size_t row = 0; row < table->row_count; row++)
        if (!query)
            entries[count++].row = row;
        else if (filter_row(buffer, query, table, row))
            entries[count++] =
                (struct list_entry){row, get_row_attributes(list, row, &buffer->arena)};

    struct sort_context sorting = get_sort_context(list, query);
    if (sorting.column < table->column_count)
        qsort_r(entries, count, sizeof *entries, compare_entries, &sorting);

    size_t widths[TABLE_MAX_COLUMNS];
    fit_columns(list, subtract_saturated(buffer->width, SORT_MARK_WIDTH), widths);
    add_titles(buffer, &sorting, widths, query && buffer->controls.sort_column_count == 0);
    const size_t shown = list->row_limit ? MIN(count, list->row_limit) : count;
    for (size_t i = 0; i < shown; i++)
        add_row(buffer, list, &entries[i], widths);
    if (shown < count && query)
        buffer_add_paragraph(
            buffer, ROLE_FAINT,
            arena_printf(&buffer->arena, "and %zu more, which the filter finds", count - shown));
    if (count == 0)
        buffer_add_paragraph(buffer, ROLE_FAINT,
                             table->row_count ? "No row matches the filter." : "None.");
    buffer_unpin_lines(buffer);
    free(entries);
}

struct table list_filter_table(struct table table,
                               bool (*is_match)(const void *row, const char *subject),
                               const char *subject, struct arena *arena)
{
    char *rows = arena_allocate(arena, table.row_count, table.row_size);
    size_t count = 0;
    for (size_t row = 0; row < table.row_count; row++)
        if (is_match(table_get_row(&table, row), subject))
            memcpy(rows + count++ * table.row_size, table_get_row(&table, row), table.row_size);
    table.rows = rows;
    table.row_count = count;
    return table;
}

const void *list_find_row(struct table *table, const char *name)
{
    for (size_t row = 0; row < table->row_count; row++) {
        struct label storage;
        const char *cell = table_format_cell(table, row, 0, &storage);
        const char *rest = strncmp(name, cell, strlen(cell)) == 0 ? name + strlen(cell) : NULL;
        const char *process = format_process_cell(table, row, &storage);
        if (rest && (!*rest || (*rest == ' ' && *process && strcmp(rest + 1, process) == 0))) {
            table->rows = table_get_row(table, row);
            table->row_count = 1;
            return table->rows;
        }
    }
    return NULL;
}

static void add_field(struct text_buffer *buffer, const struct table *table, size_t column,
                      const char *value)
{
    const bool is_text = table_is_text_column(&table->columns[column]);
    const size_t start = roundup(buffer_get_column(buffer), FIELD_WIDTH);
    if (is_text || !buffer_get_column(buffer) ||
        start + FIELD_TITLE_WIDTH + text_get_width(value) > buffer->width)
        buffer_start_line(buffer);
    else
        buffer_skip_to_column(buffer, start);
    buffer_add_cell(buffer, ROLE_FAINT, table->columns[column].title, FIELD_TITLE_WIDTH,
                    ALIGN_LEFT);
    buffer_add_text(buffer, has_title(table, column, "errors") ? ROLE_CRITICAL : ROLE_PLAIN, value);
    buffer_skip_columns(buffer, is_text ? buffer_get_remaining_width(buffer) : 1);
}

void list_add_fields(struct text_buffer *buffer, const struct table *table)
{
    buffer_add_blank_line(buffer);
    for (size_t i = 1; i < table->column_count; i++) {
        struct label storage;
        const char *value = table_format_cell(table, 0, i, &storage);
        if (value[0])
            add_field(buffer, table, i, value);
    }
}
