#include "tui/text_buffer.h"

#include <stdlib.h>

#include "base/memory.h"

/* Longer lines are hard to read. */
enum { MAX_PARAGRAPH_WIDTH = 110 };
enum { LABEL_WIDTH = 11 };

void buffer_free(struct text_buffer *buffer)
{
    free(buffer->lines);
    free(buffer->spans);
    arena_free(&buffer->arena);
    *buffer = (struct text_buffer){0};
}

static struct buffer_line *get_last_line(const struct text_buffer *buffer)
{
    return &buffer->lines[buffer->line_count - 1];
}

struct buffer_line *buffer_start_line(struct text_buffer *buffer)
{
    RESERVE(buffer->lines, buffer->line_capacity, buffer->line_count + 1);
    buffer->lines[buffer->line_count++] =
        (struct buffer_line){.first_span = buffer->span_count, .heading = buffer->heading};
    return get_last_line(buffer);
}

void buffer_add_blank_line(struct text_buffer *buffer)
{
    if (buffer->line_count && get_last_line(buffer)->span_count)
        buffer_start_line(buffer);
}

void buffer_add_section(struct text_buffer *buffer, const char *title)
{
    buffer_add_blank_line(buffer);
    buffer_start_line(buffer);
    buffer_add_text(buffer, ROLE_HEADING, title);
    buffer_skip_columns(buffer, 1);
    buffer_add_repeated(buffer, ROLE_FAINT, "─", buffer_get_remaining_width(buffer));
}

void buffer_pin_lines(struct text_buffer *buffer, size_t first, size_t count)
{
    buffer->heading = (struct line_range){first, count};
    for (size_t i = first; i < buffer->line_count; i++)
        buffer->lines[i].heading = buffer->heading;
}

void buffer_unpin_lines(struct text_buffer *buffer)
{
    buffer->heading = (struct line_range){0};
}

size_t buffer_get_column(const struct text_buffer *buffer)
{
    return get_last_line(buffer)->width;
}

size_t buffer_get_remaining_width(const struct text_buffer *buffer)
{
    return subtract_saturated(buffer->width, buffer_get_column(buffer));
}

void buffer_skip_to_column(struct text_buffer *buffer, size_t column)
{
    get_last_line(buffer)->width = MAX(buffer_get_column(buffer), column);
}

void buffer_skip_columns(struct text_buffer *buffer, size_t columns)
{
    get_last_line(buffer)->width += columns;
}

static void add_clipped(struct text_buffer *buffer, enum color_role role, const char *text,
                        size_t columns)
{
    struct text clipped = {0};
    const size_t width =
        layout_add_clipped(&clipped, text, MIN(columns, buffer_get_remaining_width(buffer)));
    RESERVE(buffer->spans, buffer->span_capacity, buffer->span_count + 1);
    buffer->spans[buffer->span_count++] =
        (struct text_span){.text = arena_copy_string(&buffer->arena, text_get_string(&clipped)),
                           .column = buffer_get_column(buffer),
                           .role = role};
    get_last_line(buffer)->span_count++;
    buffer_skip_columns(buffer, width);
    text_free(&clipped);
}

void buffer_add_text(struct text_buffer *buffer, enum color_role role, const char *text)
{
    add_clipped(buffer, role, text, SIZE_MAX);
}

void buffer_printf(struct text_buffer *buffer, enum color_role role, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_add_text(buffer, role, arena_vprintf(&buffer->arena, format, arguments));
    va_end(arguments);
}

void buffer_add_repeated(struct text_buffer *buffer, enum color_role role, const char *unit,
                         size_t count)
{
    struct text text = {0};
    layout_add_repeated(&text, unit, MIN(count, buffer_get_remaining_width(buffer)));
    buffer_add_text(buffer, role, text_get_string(&text));
    text_free(&text);
}

void buffer_add_cell(struct text_buffer *buffer, enum color_role role, const char *text,
                     size_t width, enum alignment alignment)
{
    const size_t end = buffer_get_column(buffer) + width;
    if (alignment == ALIGN_RIGHT)
        buffer_skip_columns(buffer, subtract_saturated(width, text_get_width(text)));
    add_clipped(buffer, role, text, width);
    buffer_skip_to_column(buffer, end);
}

void buffer_add_wrapped(struct text_buffer *buffer, enum color_role role, const char *text)
{
    const size_t indentation = buffer_get_column(buffer);
    const size_t columns = MIN(buffer_get_remaining_width(buffer), (size_t)MAX_PARAGRAPH_WIDTH);
    for (const char *rest = text; *rest;) {
        if (rest != text)
            buffer_start_line(buffer)->width = indentation;
        const struct bytes line = layout_take_line(&rest, columns);
        buffer_printf(buffer, role, "%.*s", (int)line.size, (const char *)line.data);
    }
}

void buffer_add_paragraph(struct text_buffer *buffer, enum color_role role, const char *text)
{
    buffer_start_line(buffer);
    buffer_add_wrapped(buffer, role, text);
}

void buffer_add_label(struct text_buffer *buffer, enum color_role role, const char *label)
{
    buffer_start_line(buffer);
    buffer_add_cell(buffer, role, label, LABEL_WIDTH, ALIGN_LEFT);
}

void buffer_add_field(struct text_buffer *buffer, const char *label, enum color_role role,
                      const char *text)
{
    if (!text || !text[0])
        return;
    buffer_add_label(buffer, ROLE_HEADING, label);
    buffer_add_wrapped(buffer, role, text);
}

void buffer_copy_line(struct text_buffer *buffer, const struct text_buffer *other, size_t line)
{
    if (line >= other->line_count)
        return;
    const size_t origin = buffer_get_column(buffer);
    for (size_t i = 0; i < other->lines[line].span_count; i++) {
        const struct text_span *span = &other->spans[other->lines[line].first_span + i];
        buffer_skip_to_column(buffer, origin + span->column);
        buffer_add_text(buffer, span->role, span->text);
        buffer_set_click_request(buffer, span->click);
    }
}

void buffer_add_side_by_side(struct text_buffer *buffer, const struct text_buffer *left,
                             const struct text_buffer *right, size_t column)
{
    for (size_t i = 0; i < MAX(left->line_count, right->line_count); i++) {
        buffer_start_line(buffer);
        buffer_copy_line(buffer, left, i);
        buffer_skip_to_column(buffer, column);
        buffer_copy_line(buffer, right, i);
    }
}

void buffer_set_click_request(struct text_buffer *buffer, struct tui_request request)
{
    buffer->spans[buffer->span_count - 1].click = request;
}

struct tui_request buffer_get_click_request(const struct text_buffer *buffer, size_t line,
                                            size_t column)
{
    for (size_t i = 0; line < buffer->line_count && i < buffer->lines[line].span_count; i++) {
        const struct text_span *span = &buffer->spans[buffer->lines[line].first_span + i];
        if (column >= span->column && column < span->column + text_get_width(span->text))
            return span->click;
    }
    return (struct tui_request){0};
}
