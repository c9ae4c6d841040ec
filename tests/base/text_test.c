#include "base/endpoint.h"
#include "base/text.h"
#include "base/units.h"
#include "support/test.h"

static const char *const escapes[][2] = {
    {"user:1", "user:1"},
    {"\x1b[2J\a", "\\x1b[2J\\x07"},
    {"用户:1", "用户:1"},
    {"\xff\xfe", "\\xff\\xfe"},
    {"a\\x41", "a\\\\x41"},
    {"\xc2\x9b", "\\xc2\\x9b"},
    {"\xe2\x80\xa8", "\\xe2\\x80\\xa8"},
    {"\xe7\x94", "\\xe7\\x94"},
};

TEST_EACH(untrusted_bytes_are_escaped, COUNT_OF(escapes))
{
    struct text text = {0};
    text_add_escaped(&text, bytes_from_string(escapes[_i][0]));
    ck_assert_str_eq(text_get_string(&text), escapes[_i][1]);
    text_free(&text);
}

TEST(wide_characters_take_two_columns)
{
    ck_assert_uint_eq(text_get_width("a用户"), 5);
    ck_assert_uint_eq(text_fit_columns("a用户", 4), 4);
}

static void assert_label(struct label label, const char *expected)
{
    ck_assert_str_eq(label.text, expected);
}

TEST(numbers_are_formatted_with_units)
{
    assert_label(format_count(1234567), "1,234,567");
    assert_label(format_short_count(12345), "12.3k");
    assert_label(format_size(1572864), "1.50 MiB");
    assert_label(format_duration(1050 * MICROSECOND), "1.05 ms");
    assert_label(format_duration(999999 * MICROSECOND), "1.00 s");
    assert_label(format_percent(0.001), "<1%");
    assert_label(format_quantity(1, "key"), "1 key");
}

TEST(numbers_are_parsed_with_units)
{
    nanos duration = 0;
    uint64_t number = 0;
    ck_assert(parse_duration("0.5ms", &duration) && duration == 500 * MICROSECOND);
    ck_assert(parse_size("2MiB", &number) && number == 2097152);
    ck_assert(!parse_duration("-1s", &duration) && !parse_duration("2 parsecs", &duration));
    ck_assert(!parse_count("-1", &number) && !parse_count("1x", &number));
}

static const char *const endpoints[] = {"192.0.2.1:6379", "[2001:db8::1]:7000"};

TEST_EACH(endpoints_survive_parsing_and_formatting, COUNT_OF(endpoints))
{
    struct endpoint endpoint;
    ck_assert(parse_endpoint(endpoints[_i], &endpoint));
    const struct label formatted = format_endpoint(&endpoint);
    ck_assert_str_eq(formatted.text, endpoints[_i]);
}
