#include "tui/viewport.h"

enum { MIN_ROWS_UNDER_HEADING = 2 };

#define NO_LINE SIZE_MAX

/* Returns the heading that covers the first rows; empty if too few rows would remain below it. */
static struct line_range get_pinned_lines(const struct viewport *viewport,
                                          const struct text_buffer *buffer)
{
    if (viewport->top >= buffer->line_count)
        return (struct line_range){0};
    const struct line_range heading = buffer->lines[viewport->top].heading;
    return heading.count + MIN_ROWS_UNDER_HEADING <= viewport->height ? heading
                                                                      : (struct line_range){0};
}

size_t viewport_get_line(const struct viewport *viewport, const struct text_buffer *buffer,
                         size_t row)
{
    const struct line_range heading = get_pinned_lines(viewport, buffer);
    return row < heading.count ? heading.first + row : viewport->top + row;
}

static size_t get_first_visible_line(const struct viewport *viewport,
                                     const struct text_buffer *buffer)
{
    return viewport->top + get_pinned_lines(viewport, buffer).count;
}

static bool is_visible(const struct viewport *viewport, const struct text_buffer *buffer,
                       size_t line)
{
    return line >= get_first_visible_line(viewport, buffer) &&
           line < viewport->top + viewport->height;
}

const struct row_link *viewport_get_selection(const struct viewport *viewport,
                                              const struct text_buffer *buffer)
{
    if (!viewport->row_id || !is_visible(viewport, buffer, viewport->selected))
        return NULL;
    return &buffer->lines[viewport->selected].link;
}

/* Returns the first selectable line from `line` in `direction`, or NO_LINE. An index below 0 wraps
 * to SIZE_MAX, which ends the loop. */
static size_t find_row(const struct text_buffer *buffer, size_t line, ptrdiff_t direction)
{
    for (; line < buffer->line_count; line += (size_t)direction)
        if (buffer->lines[line].link.row_id)
            return line;
    return NO_LINE;
}

static size_t find_nearest_row(const struct text_buffer *buffer, size_t line, ptrdiff_t direction)
{
    const size_t from = MIN(line, subtract_saturated(buffer->line_count, 1));
    const size_t row = find_row(buffer, from, direction);
    return row != NO_LINE ? row : find_row(buffer, from, -direction);
}

static void set_selection(struct viewport *viewport, const struct text_buffer *buffer, size_t line)
{
    viewport->selected = line == NO_LINE ? 0 : line;
    viewport->row_id = line == NO_LINE ? 0 : buffer->lines[line].link.row_id;
}

static size_t offset_line(size_t line, ptrdiff_t offset)
{
    return offset < 0 ? subtract_saturated(line, (size_t)-offset) : line + (size_t)offset;
}

static void set_top(struct viewport *viewport, const struct text_buffer *buffer, size_t top)
{
    viewport->top = MIN(top, subtract_saturated(buffer->line_count, viewport->height));
}

static void scroll_to_selection(struct viewport *viewport, const struct text_buffer *buffer)
{
    set_top(viewport, buffer,
            MAX(viewport->top, subtract_saturated(viewport->selected + 1, viewport->height)));
    while (viewport->top > 0 && viewport->selected < get_first_visible_line(viewport, buffer))
        viewport->top--;
}

void viewport_select_line(struct viewport *viewport, const struct text_buffer *buffer, size_t line)
{
    set_selection(viewport, buffer, line);
    viewport->tracks_selection = true;
    scroll_to_selection(viewport, buffer);
}

static size_t get_distance(size_t a, size_t b)
{
    return MAX(a, b) - MIN(a, b);
}

/* Returns the line with the selected row id; of several, the closest to the previous line. */
static size_t find_selected_row(const struct viewport *viewport, const struct text_buffer *buffer)
{
    size_t found = NO_LINE;
    for (size_t i = 0; viewport->row_id && i < buffer->line_count; i++)
        if (buffer->lines[i].link.row_id == viewport->row_id &&
            get_distance(i, viewport->selected) < get_distance(found, viewport->selected))
            found = i;
    return found != NO_LINE ? found : find_nearest_row(buffer, viewport->selected, 1);
}

void viewport_attach(struct viewport *viewport, const struct text_buffer *buffer, size_t height,
                     bool follows_tail)
{
    const bool was_visible = viewport->row_id && viewport->selected >= viewport->top &&
                             viewport->selected < viewport->top + viewport->height;
    const size_t row_on_screen = subtract_saturated(viewport->selected, viewport->top);
    viewport->height = height;
    if (!viewport->tracks_selection) {
        set_selection(viewport, buffer, find_nearest_row(buffer, follows_tail ? NO_LINE : 0, 1));
        set_top(viewport, buffer, follows_tail ? NO_LINE : 0);
        return;
    }
    set_selection(viewport, buffer, find_selected_row(viewport, buffer));
    /* A log's lines shift as it grows, so the selection keeps its screen row. */
    set_top(viewport, buffer,
            follows_tail ? subtract_saturated(viewport->selected, row_on_screen) : viewport->top);
    if (was_visible && viewport->row_id)
        scroll_to_selection(viewport, buffer);
}

void viewport_scroll(struct viewport *viewport, const struct text_buffer *buffer, ptrdiff_t lines)
{
    viewport->tracks_selection = true;
    set_top(viewport, buffer, offset_line(viewport->top, lines));
    if (is_visible(viewport, buffer, viewport->selected))
        return;
    const size_t first = get_first_visible_line(viewport, buffer);
    const size_t row =
        viewport->selected < first
            ? find_nearest_row(buffer, first, 1)
            : find_nearest_row(buffer, subtract_saturated(viewport->top + viewport->height, 1), -1);
    if (is_visible(viewport, buffer, row))
        set_selection(viewport, buffer, row);
}

void viewport_move_selection(struct viewport *viewport, const struct text_buffer *buffer,
                             ptrdiff_t lines)
{
    const ptrdiff_t direction = lines < 0 ? -1 : 1;
    const size_t row = find_nearest_row(buffer, offset_line(viewport->selected, lines), direction);
    /* A move by one line scrolls only if necessary; a longer move always scrolls. */
    if (lines != direction || row == viewport->selected || !is_visible(viewport, buffer, row))
        viewport_scroll(viewport, buffer, lines);
    if (is_visible(viewport, buffer, row))
        viewport_select_line(viewport, buffer, row);
}

bool viewport_select_adjacent(struct viewport *viewport, const struct text_buffer *buffer,
                              const struct view *view, ptrdiff_t direction)
{
    const size_t row = find_row(buffer, viewport->selected + (size_t)direction, direction);
    if (row == NO_LINE || buffer->lines[row].link.view != view)
        return false;
    viewport_select_line(viewport, buffer, row);
    return true;
}

size_t viewport_get_page_height(const struct viewport *viewport, const struct text_buffer *buffer)
{
    return MAX(
        subtract_saturated(viewport->height, MAX(get_pinned_lines(viewport, buffer).count, 1)), 1);
}
