#include <stdlib.h>

#include "report/layout.h"
#include "report/timestamp.h"
#include "support/test.h"

static const struct {
    const char *string;
    size_t columns;
    enum alignment alignment;
    const char *cell;
} cells[] = {
    {"abc", 5, ALIGN_LEFT, "abc  "},
    {"abc", 5, ALIGN_RIGHT, "  abc"},
    {"abcde", 5, ALIGN_LEFT, "abcde"},
    {"abcdef", 5, ALIGN_RIGHT, "abcd…"},
    {"用户资料", 6, ALIGN_LEFT, "用户… "},
    {"用户", 1, ALIGN_LEFT, "…"},
    {"abc", 0, ALIGN_LEFT, ""},
};

TEST_EACH(a_cell_has_exactly_its_width, COUNT_OF(cells))
{
    struct text text = {0};
    layout_add_padded(&text, cells[_i].string, cells[_i].columns, cells[_i].alignment);
    ck_assert_str_eq(text_get_string(&text), cells[_i].cell);
    text_free(&text);
}

static const char *const wraps[][2] = {
    {"one two three", "one two|three|"},  {"exactly8 x", "exactly8|x|"},
    {"in 250 ms", "in|250 ms|"},          {"a-very-long-word", "a-very-l|ong-word|"},
    {"if:\n  then", "if:|  then|"},       {"a\n\nb", "a||b|"},
    {"  indentation", "  indent|ation|"}, {"a用户资料", "a用户资|料|"},
};

TEST_EACH(lines_break_at_spaces_where_they_can, COUNT_OF(wraps))
{
    struct text lines = {0};
    for (const char *rest = wraps[_i][0]; *rest;) {
        const struct bytes line = layout_take_line(&rest, 8);
        text_printf(&lines, "%.*s|", (int)line.size, (const char *)line.data);
    }
    ck_assert_str_eq(text_get_string(&lines), wraps[_i][1]);
    text_free(&lines);
}

TEST(timestamps_use_the_local_time_zone)
{
    const nanos timestamp = 1700000000 * SECOND + 120011 * MICROSECOND;
    setenv("TZ", "CET-1", 1);
    tzset();
    ck_assert_str_eq(format_timestamp(timestamp).text, "2023-11-14 23:13:20 CET");
    ck_assert_str_eq(format_time_of_day(timestamp, 3).text, "23:13:20.120");
    ck_assert_str_eq(format_time_of_day(timestamp, 0).text, "23:13:20");
}
