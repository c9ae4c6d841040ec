#include "io/input.h"

#include <fcntl.h>
#include <unistd.h>

#include "support/process.h"
#include "support/requirements.h"
#include "support/temp_directory.h"
#include "support/test.h"

/* One character of each UTF-8 length; the last is a surrogate pair in UTF-16. */
#define LINE "a \xc3\xa9 \xe2\x82\xac \xf0\x9f\x98\x80\n"
#define LINE_UTF16LE "a\0 \0\xe9\0 \0\xac\x20 \0\x3d\xd8\x00\xde\n\0"

static struct input open_path(const char *path)
{
    struct input input;
    input_open(&input, open(path, O_RDONLY));
    return input;
}

static const char *require_converters(void)
{
    return require_program("iconv") ? require_program("iconv") : require_program("gzip");
}

static const char *const encoders[] = {
    "cat",
    "gzip",
    "{ printf '\\377\\376'; iconv -f UTF-8 -t UTF-16LE; }",
    "{ printf '\\376\\377'; iconv -f UTF-8 -t UTF-16BE; }",
    "iconv -f UTF-8 -t UTF-16 | gzip",
};

TEST_EACH_IF(large_file_is_decoded_to_utf8, COUNT_OF(encoders), require_converters)
{
    struct text expected = {0};
    for (int i = 0; i < 50000; i++)
        text_add_string(&expected, LINE);
    const char *plain_path = temp_write_file("plain", text_get_string(&expected));
    shell_run("cat %s | %s >%s", plain_path, encoders[_i], temp_get_path("encoded"));
    struct input input = open_path(temp_get_path("encoded"));
    ck_assert(bytes_equal(input_fill_to(&input, SIZE_MAX), text_get_bytes(&expected)));
    ck_assert_str_eq(input.error.message, "");
    input_close(&input);
    text_free(&expected);
}

TEST(utf16_is_decoded_from_single_byte_reads)
{
    static const char encoded[] = "\xff\xfe" LINE_UTF16LE;
    int pipe_ends[2];
    ck_assert_int_eq(pipe(pipe_ends), 0);
    struct input input;
    input_open(&input, pipe_ends[0]);
    for (size_t i = 0; i < sizeof encoded - 1; i++) {
        ck_assert_int_eq(write(pipe_ends[1], &encoded[i], 1), 1);
        ck_assert_int_eq(input_fill(&input, true), READ_MORE);
    }
    ck_assert_int_eq(input_fill(&input, false), READ_IDLE);
    ck_assert(bytes_equal(input_get_unread(&input), bytes_from_string(LINE)));
    input_close(&input);
}

TEST_EACH(invalid_utf16_ends_the_input_after_its_valid_prefix, 2)
{
    static const char odd_size[] = "\xff\xfe" LINE_UTF16LE "x";
    static const char lone_surrogate[] = "\xff\xfe" LINE_UTF16LE "\x00\xdex\0";
    struct input input =
        open_path(_i ? temp_write_bytes("text", odd_size, sizeof odd_size - 1)
                     : temp_write_bytes("text", lone_surrogate, sizeof lone_surrogate - 1));
    ck_assert_str_eq((const char *)input_fill_to(&input, SIZE_MAX).data, LINE);
    assert_contains(input.error.message, "invalid UTF-16");
    input_close(&input);
}

TEST_EACH(file_shorter_than_a_magic_number_is_read, 4)
{
    struct input input = open_path(temp_write_bytes("short", "abc", (size_t)_i));
    ck_assert_uint_eq(input_fill_to(&input, SIZE_MAX).size, (size_t)_i);
    input_close(&input);
}

TEST_IF(fill_to_stops_before_the_end_of_a_large_input, require_converters)
{
    shell_run("head -c 50000000 /dev/zero | gzip -1 >%s", temp_get_path("zeros"));
    struct input input = open_path(temp_get_path("zeros"));
    const size_t size = input_fill_to(&input, 1000).size;
    ck_assert(size >= 1000 && size < 1000000);
    input_close(&input);
}
