#include "report/layout.h"

#include <math.h>

#include "base/ascii.h"

enum { MAX_CHARACTER_WIDTH = 2 };

void layout_add_repeated(struct text *text, const char *unit, size_t count)
{
    for (size_t i = 0; i < count; i++)
        text_add_string(text, unit);
}

size_t layout_add_clipped(struct text *text, const char *string, size_t columns)
{
    const size_t start = text->size;
    if (string[text_fit_columns(string, columns)] == '\0') {
        text_add_string(text, string);
    } else if (columns > 0) {
        text_add_bytes(text, string, text_fit_columns(string, columns - 1));
        text_add_string(text, ELLIPSIS);
    }
    return text_get_width(text_get_string(text) + start);
}

void layout_add_padded(struct text *text, const char *string, size_t columns,
                       enum alignment alignment)
{
    const size_t before =
        alignment == ALIGN_RIGHT ? columns - MIN(columns, text_get_width(string)) : 0;
    layout_add_repeated(text, " ", before);
    const size_t used_width = layout_add_clipped(text, string, columns - before);
    layout_add_repeated(text, " ", columns - before - used_width);
}

size_t layout_count_eighths(double fraction, size_t cells)
{
    return fraction > 0 ? (size_t)MAX(1, lround(MIN(fraction, 1) * (double)(cells * EIGHTHS))) : 0;
}

void layout_add_bar(struct text *text, size_t eighths)
{
    static const char *const ends[EIGHTHS] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    layout_add_repeated(text, "█", eighths / EIGHTHS);
    text_add_string(text, ends[eighths % EIGHTHS]);
}

/* Returns the offset at which to break `line`, at most `size`. Avoids separating a number from its
 * unit. */
static size_t find_line_break(const char *line, size_t size)
{
    const size_t indentation = strspn(line, " ");
    size_t after_number = 0;
    for (size_t at = size; at > indentation; at--) {
        if (line[at] != ' ')
            continue;
        if (!is_digit(line[at - 1]))
            return at;
        after_number = MAX(after_number, at);
    }
    return after_number ? after_number : size;
}

struct bytes layout_take_line(const char **rest, size_t columns)
{
    const char *start = *rest;
    const size_t line_size = strcspn(start, "\n");
    size_t size = text_fit_columns(start, MAX(columns, (size_t)MAX_CHARACTER_WIDTH));
    if (size >= line_size) {
        *rest = start + line_size + (start[line_size] == '\n');
        return (struct bytes){(const uint8_t *)start, line_size};
    }
    size = find_line_break(start, size);
    *rest = start + size + strspn(start + size, " ");
    return (struct bytes){(const uint8_t *)start, size};
}
