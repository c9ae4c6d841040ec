/* The screen layout: header, view, preview and footer. */
#pragma once

#include "tui/prompt.h"
#include "tui/renderer.h"

/* Start from {.renderer}. `header` and `footer` are kept for hit testing. */
struct screen {
    struct renderer renderer;
    struct text_buffer header, footer;
    size_t footer_row;
};

void screen_draw(struct screen *screen, struct navigation *navigation, struct prompt *prompt,
                 bool paused);

/* Forwards a click on the view to `navigation`. Returns the request for a click elsewhere. */
struct tui_request screen_handle_click(const struct screen *screen, struct navigation *navigation,
                                       size_t row, size_t column);

void screen_free(struct screen *screen);

/* Writes fewer lines if `buffer->height` is small. `tab` is the index of the current tab. */
void header_write(struct text_buffer *buffer, const struct snapshot *snapshot, bool paused,
                  size_t tab);

/* Returns the column of the text cursor, or 0 if no prompt is open. */
size_t footer_write(struct text_buffer *buffer, struct navigation *navigation,
                    struct prompt *prompt, bool paused);
