#include "tui/screen.h"

enum { SCROLLBAR_WIDTH = 1 };

void screen_free(struct screen *screen)
{
    buffer_free(&screen->header);
    buffer_free(&screen->footer);
}

static void draw_scrollbar(const struct screen *screen, const struct viewport *viewport,
                           const struct text_buffer *buffer)
{
    if (buffer->line_count <= viewport->height)
        return;
    const size_t length = MAX(viewport->height * viewport->height / buffer->line_count, 1);
    const size_t start = viewport->top * subtract_saturated(viewport->height, length) /
                         (buffer->line_count - viewport->height);
    for (size_t row = 0; row < viewport->height; row++) {
        const bool on_thumb = row >= start && row < start + length;
        renderer_draw_text(&screen->renderer, screen->header.line_count + row,
                           LEFT_MARGIN + buffer->width, on_thumb ? ROLE_ACCENT : ROLE_FAINT,
                           on_thumb ? "┃" : "│");
    }
}

static void draw_preview(const struct screen *screen, struct navigation *navigation)
{
    const struct view_state *state = navigation_get_state(navigation);
    const struct row_link *link = navigation_get_selection(navigation);
    struct text_buffer preview = {.width = navigation->width,
                                  .height = navigation->height - state->viewport.height};
    if (!link || preview.height == 0)
        return;
    state->view->write_preview(&preview, navigation->snapshot, link->item);
    for (size_t i = 0; i < preview.height; i++)
        renderer_draw_line(&screen->renderer,
                           screen->header.line_count + state->viewport.height + i, &preview, i,
                           false);
    buffer_free(&preview);
}

static void draw_view(const struct screen *screen, struct navigation *navigation)
{
    const struct text_buffer *buffer = navigation_get_buffer(navigation);
    const struct viewport *viewport = &navigation_get_state(navigation)->viewport;
    for (size_t row = 0; row < viewport->height; row++) {
        const size_t line = viewport_get_line(viewport, buffer, row);
        renderer_draw_line(&screen->renderer, screen->header.line_count + row, buffer, line,
                           viewport->row_id && line == viewport->selected);
    }
    draw_scrollbar(screen, viewport, buffer);
    draw_preview(screen, navigation);
}

void screen_draw(struct screen *screen, struct navigation *navigation, struct prompt *prompt,
                 bool paused)
{
    const struct screen_size size = renderer_get_screen_size();
    const size_t width = subtract_saturated(size.columns, LEFT_MARGIN + SCROLLBAR_WIDTH);
    screen_free(screen);
    screen->header = screen->footer = (struct text_buffer){.width = width, .height = size.rows};
    screen->footer_row = subtract_saturated(size.rows, 1);
    header_write(&screen->header, navigation->snapshot, paused, navigation->tab);
    navigation_resize(navigation, width,
                      subtract_saturated(screen->footer_row, screen->header.line_count));
    const size_t cursor = footer_write(&screen->footer, navigation, prompt, paused);

    renderer_begin_frame();
    for (size_t i = 0; i < MIN(screen->header.line_count, screen->footer_row); i++)
        renderer_draw_line(&screen->renderer, i, &screen->header, i, false);
    draw_view(screen, navigation);
    renderer_draw_line(&screen->renderer, screen->footer_row, &screen->footer, 0, false);
    if (cursor)
        renderer_end_frame_with_cursor(screen->footer_row, LEFT_MARGIN + cursor);
    else
        renderer_end_frame();
}

struct tui_request screen_handle_click(const struct screen *screen, struct navigation *navigation,
                                       size_t row, size_t column)
{
    column = subtract_saturated(column, LEFT_MARGIN);
    if (row == screen->footer_row)
        return buffer_get_click_request(&screen->footer, 0, column);
    if (row < screen->header.line_count)
        return buffer_get_click_request(&screen->header, row, column);
    navigation_handle_click(navigation, row - screen->header.line_count, column);
    return (struct tui_request){0};
}
