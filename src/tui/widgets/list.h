/* Writes a table to a text buffer: filtered, sorted, fitted, with pinned titles and linked rows. */
#pragma once

#include "tui/views/view.h"

struct row_attributes {
    struct row_link link; /* a `row_id` of 0 is derived from the subject */
    enum color_role role; /* of the cell in `colored_column` */
};

struct list_widget {
    struct table table;
    /* The title of the column by which `table` is already sorted, and the direction. */
    const char *ordered_by;
    bool is_ascending;
    /* Each row opens `target_view` with its first cell and its process as the subject, unless the
     * optional `get_attributes` overrides the link. */
    const struct view *target_view;
    void (*get_attributes)(const void *row, struct row_attributes *attributes);
    const char *colored_column; /* drawn in the row's role, and sorted by that role first */
    size_t row_limit;           /* after filtering and sorting; 0 for none */
    size_t hidden_columns;      /* the number of trailing columns that only the filter reads */
};

/* The sort keys act on the first list of `buffer`. If `query` is NULL, the rows are not filtered,
 * sorted or selectable. */
void list_add_rows(struct text_buffer *buffer, const struct list_widget *list,
                   const struct view_query *query);

/* Returns the rows of `table` for which `is_match` holds, copied to `arena`. */
struct table list_filter_table(struct table table,
                               bool (*is_match)(const void *row, const char *subject),
                               const char *subject, struct arena *arena);

/* Returns the first row whose subject is `name` and reduces `table` to that row; or NULL. */
const void *list_find_row(struct table *table, const char *name);

/* Adds the first row of `table` as a grid of titles and values. */
void list_add_fields(struct text_buffer *buffer, const struct table *table);

/* Counts a row in `buffer->controls`, and returns whether `string` matches `query->filter`. */
bool list_apply_filter(struct text_buffer *buffer, const struct view_query *query,
                       const char *string);
