#include "tui/renderer.h"

#include <curses.h>
#include <langinfo.h>
#include <utf8proc.h>
#include <wchar.h>

enum { DEFAULT = -1, EXTENDED_COLOR_COUNT = 256 };

struct color_pair {
    short foreground, background;
};

/* The extended colors have medium brightness, to be legible on dark and light backgrounds. */
static const struct role_style {
    struct color_pair extended, basic;
    attr_t with_color, without_color;
} styles[ROLE_COUNT] = {
    [ROLE_PLAIN] = {{DEFAULT, DEFAULT}, {DEFAULT, DEFAULT}, A_NORMAL, A_NORMAL},
    [ROLE_STRONG] = {{DEFAULT, DEFAULT}, {DEFAULT, DEFAULT}, A_BOLD, A_BOLD},
    [ROLE_FAINT] = {{244, DEFAULT}, {DEFAULT, DEFAULT}, A_NORMAL, A_NORMAL},
    [ROLE_ACCENT] = {{32, DEFAULT}, {COLOR_CYAN, DEFAULT}, A_NORMAL, A_NORMAL},
    [ROLE_HEADING] = {{32, DEFAULT}, {COLOR_CYAN, DEFAULT}, A_BOLD, A_BOLD},
    [ROLE_GOOD] = {{35, DEFAULT}, {COLOR_GREEN, DEFAULT}, A_BOLD, A_BOLD},
    [ROLE_INFO] = {{31, DEFAULT}, {COLOR_CYAN, DEFAULT}, A_NORMAL, A_NORMAL},
    [ROLE_WARNING] = {{166, DEFAULT}, {COLOR_MAGENTA, DEFAULT}, A_BOLD, A_BOLD},
    [ROLE_CRITICAL] = {{197, DEFAULT}, {COLOR_RED, DEFAULT}, A_BOLD, A_BOLD},
    [ROLE_ALARM] = {{231, 160}, {COLOR_WHITE, COLOR_RED}, A_BOLD, A_BOLD | A_REVERSE},
    [ROLE_BADGE] = {{16, 214}, {COLOR_BLACK, COLOR_YELLOW}, A_NORMAL, A_REVERSE},
    [ROLE_SELECTED] = {{231, 25}, {COLOR_BLACK, COLOR_CYAN}, A_NORMAL, A_REVERSE},
    [ROLE_TITLES] = {{231, 238}, {COLOR_BLACK, COLOR_GREEN}, A_NORMAL, A_UNDERLINE},
    [ROLE_BAR] = {{252, 238}, {COLOR_BLACK, COLOR_CYAN}, A_NORMAL, A_REVERSE},
    [ROLE_BAR_KEY] = {{117, 238}, {COLOR_BLACK, COLOR_CYAN}, A_BOLD, A_REVERSE | A_BOLD},
    [ROLE_LATENCY] = {{134, DEFAULT}, {COLOR_MAGENTA, DEFAULT}, A_NORMAL, A_NORMAL},
};

struct renderer renderer_create(bool use_color)
{
    struct renderer renderer = {.unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0};
    const bool has_color = use_color && has_colors() && start_color() == OK &&
                           use_default_colors() == OK && COLOR_PAIRS > ROLE_COUNT;
    for (int role = 0; role < ROLE_COUNT; role++) {
        const struct role_style *style = &styles[role];
        renderer.attributes[role] = style->without_color;
        if (!has_color)
            continue;
        const struct color_pair colors =
            COLORS == EXTENDED_COLOR_COUNT ? style->extended : style->basic;
        const short pair = (short)(role + 1);
        init_pair(pair, colors.foreground, colors.background);
        renderer.attributes[role] = style->with_color | COLOR_PAIR(pair);
    }
    return renderer;
}

struct screen_size renderer_get_screen_size(void)
{
    return (struct screen_size){(size_t)LINES, (size_t)COLS};
}

static wchar_t get_ascii_fallback(wchar_t character)
{
    static const wchar_t symbols[] = L"─│└┤┊┃▶◀▲▼↑↓←→…·•━▁▂▃▄▅▆▇█▏▎▍▌▋▊▉▒░▸■×µ";
    static const wchar_t fallbacks[] = L"-|+|:#><^v^v<>~.*=__..::##||||###=.>#xu";
    _Static_assert(sizeof symbols == sizeof fallbacks, "each symbol needs one fallback");
    const wchar_t *found = wcschr(symbols, character);
    return found ? fallbacks[found - symbols] : L'?';
}

/* Returns the width used. A fallback character has the width of `character`, to keep alignment. */
static size_t put_character(const struct renderer *renderer, wchar_t character,
                            size_t available_width)
{
    const bool is_displayable = character <= '~' || (renderer->unicode && wcwidth(character) >= 0);
    const size_t width = (size_t)(is_displayable ? MAX(wcwidth(character), 0)
                                                 : utf8proc_charwidth((utf8proc_int32_t)character));
    if (width > available_width)
        return available_width;
    const wchar_t shown = is_displayable ? character : get_ascii_fallback(character);
    for (size_t i = 0; i < (is_displayable ? 1 : width); i++)
        addnwstr(&shown, 1);
    return width;
}

void renderer_draw_text(const struct renderer *renderer, size_t row, size_t column,
                        enum color_role role, const char *text)
{
    if (move((int)row, (int)column) == ERR)
        return;
    attrset((int)renderer->attributes[role]);
    for (size_t available_width = (size_t)COLS - column; *text && available_width > 0;) {
        utf8proc_int32_t character = 0;
        const utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)text, -1, &character);
        available_width -= put_character(renderer, size > 0 && character >= ' ' ? character : '?',
                                         available_width);
        text += MAX(size, 1);
    }
}

void renderer_draw_line(const struct renderer *renderer, size_t row,
                        const struct text_buffer *buffer, size_t line, bool selected)
{
    if (line >= buffer->line_count)
        return;
    const enum color_role background = selected ? ROLE_SELECTED : buffer->lines[line].background;
    if (background != ROLE_PLAIN)
        mvhline((int)row, 0, ' ' | renderer->attributes[background], COLS);
    if (selected)
        renderer_draw_text(renderer, row, 0, ROLE_SELECTED, "▸");
    for (size_t i = 0; i < buffer->lines[line].span_count; i++) {
        const struct text_span *span = &buffer->spans[buffer->lines[line].first_span + i];
        renderer_draw_text(renderer, row, LEFT_MARGIN + span->column,
                           selected ? ROLE_SELECTED : span->role, span->text);
    }
}

void renderer_begin_frame(void)
{
    attrset(A_NORMAL);
    erase();
}

void renderer_end_frame_with_cursor(size_t row, size_t column)
{
    move((int)row, (int)column);
    refresh();
    curs_set(1);
}

void renderer_end_frame(void)
{
    curs_set(0);
    refresh();
}

void renderer_invalidate_screen(void)
{
    clearok(curscr, TRUE);
}
