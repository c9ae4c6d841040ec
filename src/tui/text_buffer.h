/* Lines of styled text. Views write them without knowledge of the terminal or of scrolling. */
#pragma once

#include "base/arena.h"
#include "report/layout.h"
#include "report/table.h"
#include "tui/request.h"

/* renderer.c maps each role to a color. The severity roles are in ascending order. */
enum color_role {
    ROLE_PLAIN,
    ROLE_STRONG,
    ROLE_FAINT,
    ROLE_ACCENT,
    ROLE_HEADING,
    ROLE_GOOD,
    ROLE_INFO,
    ROLE_WARNING,
    ROLE_CRITICAL,
    ROLE_ALARM,
    ROLE_BADGE,
    ROLE_SELECTED,
    ROLE_TITLES,
    ROLE_BAR,
    ROLE_BAR_KEY,
    ROLE_LATENCY,
    ROLE_COUNT,
};

struct text_span {
    const char *text;
    size_t column;
    enum color_role role;
    struct tui_request click;
};

/* A line is selectable if it has a link. */
struct row_link {
    uint64_t row_id;         /* stable across snapshots; 0 for no link */
    const struct view *view; /* the view that Enter opens, or NULL */
    const char *subject;     /* view_query.subject for `view` */
    const void *item;        /* the snapshot item that the preview shows */
};

struct line_range {
    size_t first, count;
};

struct buffer_line {
    size_t first_span, span_count;
    size_t width;
    enum color_role background;
    struct row_link link;
    struct line_range heading; /* lines that stay visible while this line is at the top */
};

struct sort_order {
    const char *column; /* the column title, or NULL for the snapshot's order */
    bool reversed;
};

/* The filtering, sorting and horizontal movement that a view supports. */
struct view_controls {
    bool can_filter;
    size_t rows, matches; /* row counts before and after the filter */
    const char *sort_columns[TABLE_MAX_COLUMNS];
    size_t sort_column_count, sorted_by;
    struct tui_request left, right;
};

/* Start from {.width, .height}. A buffer with more than `height` lines scrolls. */
struct text_buffer {
    size_t width, height;
    struct buffer_line *lines;
    struct text_span *spans;
    size_t line_count, line_capacity, span_count, span_capacity;
    struct line_range heading; /* assigned to each new line */
    struct view_controls controls;
    struct arena arena;
};

void buffer_free(struct text_buffer *buffer);

/* The result is valid until the next line starts. */
struct buffer_line *buffer_start_line(struct text_buffer *buffer);
/* Adds nothing if `buffer` is empty or ends in a blank line. */
void buffer_add_blank_line(struct text_buffer *buffer);
/* Adds a blank line, and `title` followed by a horizontal rule. */
void buffer_add_section(struct text_buffer *buffer, const char *title);
/* Keeps `count` lines from `first` visible above all later lines, until buffer_unpin_lines(). */
void buffer_pin_lines(struct text_buffer *buffer, size_t first, size_t count);
void buffer_unpin_lines(struct text_buffer *buffer);

/* These append to the last line and clip at the width of `buffer`. */
void buffer_add_text(struct text_buffer *buffer, enum color_role role, const char *text);
void buffer_printf(struct text_buffer *buffer, enum color_role role, const char *format, ...)
    PRINTF_LIKE(3, 4);
void buffer_add_repeated(struct text_buffer *buffer, enum color_role role, const char *unit,
                         size_t count);
void buffer_add_cell(struct text_buffer *buffer, enum color_role role, const char *text,
                     size_t width, enum alignment alignment);
/* Wraps `text`, indenting further lines to the current column. */
void buffer_add_wrapped(struct text_buffer *buffer, enum color_role role, const char *text);
void buffer_copy_line(struct text_buffer *buffer, const struct text_buffer *other, size_t line);
/* Sets the request for a click on the last span. */
void buffer_set_click_request(struct text_buffer *buffer, struct tui_request request);

/* Starts a line and wraps `text`. */
void buffer_add_paragraph(struct text_buffer *buffer, enum color_role role, const char *text);
/* Starts a line with `label`, which may be "". */
void buffer_add_label(struct text_buffer *buffer, enum color_role role, const char *label);
/* Adds `label` with `text` wrapped beside it. Adds nothing if `text` is NULL or "". */
void buffer_add_field(struct text_buffer *buffer, const char *label, enum color_role role,
                      const char *text);
/* Copies the lines of `left`, with those of `right` starting at `column`. */
void buffer_add_side_by_side(struct text_buffer *buffer, const struct text_buffer *left,
                             const struct text_buffer *right, size_t column);

size_t buffer_get_column(const struct text_buffer *buffer);
size_t buffer_get_remaining_width(const struct text_buffer *buffer);
/* Has no effect if the line already extends past `column`. */
void buffer_skip_to_column(struct text_buffer *buffer, size_t column);
void buffer_skip_columns(struct text_buffer *buffer, size_t columns);

struct tui_request buffer_get_click_request(const struct text_buffer *buffer, size_t line,
                                            size_t column);

/* Returns a - b, or 0 if b is greater. */
static inline size_t subtract_saturated(size_t a, size_t b)
{
    return a > b ? a - b : 0;
}
