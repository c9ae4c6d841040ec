#include "support/unsafe_input.h"

#include <utf8proc.h>

#include "support/test.h"

void add_unsafe_bytes(struct text *text, struct random *random, size_t limit)
{
    static const char *const fragments[] = {
        "\033[2J",   "\r\n", "\t",    "\x7f", "\xc2\x9b", "\xff",     "\xe7\x94",    "用户", "😀",
        "e\xcc\x81", "\"",   "\\",    ",",    " ",        "=1+1",     "-",           "@",    "%s%n",
        ":",         "*",    "{tag}", "word", "7",        "<script>", "\xe2\x80\xa8"};
    for (uint64_t remaining = random_next_below(random, limit + 1); remaining > 0; remaining--)
        if (random_next_below(random, 16) == 0)
            text_add_char(text, (char)random_next_below(random, 256));
        else
            text_add_string(text, fragments[random_next_below(random, COUNT_OF(fragments))]);
}

void assert_printable(const char *output, size_t columns)
{
    size_t width = 0;
    for (const char *position = output; *position;) {
        utf8proc_int32_t character = 0;
        const utf8proc_ssize_t used = utf8proc_iterate((const uint8_t *)position, -1, &character);
        if (used <= 0 ||
            (character != '\n' && utf8proc_category(character) == UTF8PROC_CATEGORY_CC))
            ck_abort_msg("byte %#x at %td of:\n%.2000s", (uint8_t)*position, position - output,
                         output);
        width = character == '\n' ? 0 : width + (size_t)utf8proc_charwidth(character);
        if (width > columns)
            ck_abort_msg("a line is too long at %td:\n%.400s", position - output,
                         position - MIN(position - output, 200));
        position += used;
    }
}
