#include "analyze/findings/advice/line_wrap.h"

#include "base/text.h"

enum { CONTINUATION_INDENT = 4 };

/* Copies `*input` to `segment` up to the next break position or line end, and advances `*input`. */
static void read_segment(const char **input, struct text *segment)
{
    segment->size = 0;
    while (**input && **input != '\n') {
        const char character = *(*input)++;
        if (character == *LINE_WRAP_SOFT_BREAK)
            return;
        text_add_bytes(segment, character == *LINE_WRAP_HARD_SPACE ? " " : &character, 1);
        if (character == ',' && **input == ' ')
            return;
    }
}

/* Wraps one line of `*input` into `output`, and advances `*input` to the end of that line. */
static void wrap_line(const char **input, struct text *output)
{
    const size_t indent = strspn(*input, " ") + CONTINUATION_INDENT;
    struct text segment = {0};
    for (size_t column = 0; **input && **input != '\n';) {
        read_segment(input, &segment);
        const char *text = text_get_string(&segment);
        if (column > indent && column + text_get_width(text) > LINE_WRAP_COLUMNS) {
            text_printf(output, "\n%*s", (int)indent, "");
            text += *text == ' ';
            column = indent;
        }
        text_add_string(output, text);
        column += text_get_width(text);
    }
    text_free(&segment);
}

const char *line_wrap_code(const char *code, struct arena *arena)
{
    struct text output = {0};
    while (*code) {
        wrap_line(&code, &output);
        if (*code)
            text_add_char(&output, *code++);
    }
    return arena_move_text(arena, &output);
}
