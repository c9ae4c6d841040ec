/* Draws text buffers with ncurses: colors by role, and ASCII fallbacks outside UTF-8 locales. */
#pragma once

#include "tui/text_buffer.h"

/* Columns reserved for the selection marker. */
enum { LEFT_MARGIN = 1 };

struct renderer {
    uint32_t attributes[ROLE_COUNT];
    bool unicode;
};

struct screen_size {
    size_t rows, columns;
};

/* Call after terminal_open(). */
struct renderer renderer_create(bool use_color);

struct screen_size renderer_get_screen_size(void);

void renderer_begin_frame(void);
/* Draws nothing if `line` is past the end of `buffer`. */
void renderer_draw_line(const struct renderer *renderer, size_t row,
                        const struct text_buffer *buffer, size_t line, bool selected);
void renderer_draw_text(const struct renderer *renderer, size_t row, size_t column,
                        enum color_role role, const char *text);
/* Shows the text cursor at `row` and `column`. */
void renderer_end_frame_with_cursor(size_t row, size_t column);
void renderer_end_frame(void);

/* Makes the next frame redraw the whole screen. */
void renderer_invalidate_screen(void);
