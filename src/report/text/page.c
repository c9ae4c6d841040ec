#include "report/text/page.h"

static const char *const escape_sequences[] = {
    [STYLE_STRONG] = "\033[1m",  [STYLE_FAINT] = "\033[2m",      [STYLE_GOOD] = "\033[1;32m",
    [STYLE_INFO] = "\033[1;36m", [STYLE_WARNING] = "\033[1;33m", [STYLE_CRITICAL] = "\033[1;31m",
};

enum text_style page_get_severity_style(enum severity severity)
{
    if (severity == SEVERITY_CRITICAL)
        return STYLE_CRITICAL;
    return severity == SEVERITY_WARNING ? STYLE_WARNING : STYLE_INFO;
}

static void add_styled(struct text_page *page, enum text_style style, struct bytes string)
{
    const bool is_styled = page->options.use_color && style != STYLE_PLAIN;
    if (is_styled)
        text_add_string(&page->text, escape_sequences[style]);
    text_add_bytes(&page->text, string.data, string.size);
    if (is_styled)
        text_add_string(&page->text, "\033[0m");
}

void page_add_text(struct text_page *page, enum text_style style, const char *string)
{
    add_styled(page, style, bytes_from_string(string));
}

void page_add_padded(struct text_page *page, enum text_style style, const char *string,
                     size_t width, enum alignment alignment)
{
    struct text cell = {0};
    layout_add_padded(&cell, string, width, alignment);
    page_add_text(page, style, text_get_string(&cell));
    text_free(&cell);
}

void page_add_spaces(struct text_page *page, size_t count)
{
    layout_add_repeated(&page->text, " ", count);
}

void page_end_line(struct text_page *page)
{
    while (page->text.size && page->text.data[page->text.size - 1] == ' ')
        page->text.size--;
    text_add_char(&page->text, '\n');
}

static void add_lines(struct text_page *page, size_t column, size_t indent, enum text_style style,
                      const char *string)
{
    for (;; column = indent) {
        add_styled(page, style, layout_take_line(&string, PAGE_WIDTH - column));
        page_end_line(page);
        if (!*string)
            return;
        page_add_spaces(page, indent);
    }
}

void page_add_wrapped(struct text_page *page, size_t indent, enum text_style style,
                      const char *string)
{
    add_lines(page, indent, indent, style, string);
}

void page_add_item(struct text_page *page, size_t indent, enum text_style style, const char *label,
                   const char *string)
{
    size_t column = indent;
    page_add_spaces(page, indent);
    if (label) {
        const char *start = arena_printf(&page->arena, "%s:", label);
        page_add_text(page, style, start);
        page_add_spaces(page, 1);
        column += text_get_width(start) + 1;
    }
    add_lines(page, column, indent + PAGE_INDENT, STYLE_PLAIN, string);
}
