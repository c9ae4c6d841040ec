#include "decode/monitor/line.h"

#include "base/cursor.h"
#include "decode/resp/tokenizer.h"

enum { DATABASE_DIGITS = 9, MICROSECOND_DIGITS = 6 };

/* An IPv6 origin has brackets of its own, so the first quote marks the end. */
static bool parse_origin(struct cursor *cursor, struct monitor_line *line)
{
    int64_t database = 0;
    if (!cursor_consume_byte(cursor, ' ') || !cursor_consume_byte(cursor, '[') ||
        !cursor_parse_number(cursor, DATABASE_DIGITS, &database) ||
        !cursor_consume_byte(cursor, ' '))
        return false;
    const uint8_t *quote = memchr(cursor->position, '"', cursor_get_remaining(cursor));
    if (!quote || quote - cursor->position < 3 || quote[-2] != ']')
        return false;
    line->database = (uint16_t)MIN(database, UINT16_MAX);
    line->origin = (struct bytes){cursor->position, (size_t)(quote - 2 - cursor->position)};
    cursor->position = quote;
    return true;
}

static void skip_bytes(struct cursor *cursor, const char *set)
{
    while (cursor_get_remaining(cursor) && *cursor->position && strchr(set, *cursor->position))
        cursor->position++;
}

struct bytes monitor_line_get_fraction(struct bytes text)
{
    static const char digits[] = "0123456789";
    struct cursor cursor = cursor_from_bytes(text);
    skip_bytes(&cursor, " \t+\"");
    skip_bytes(&cursor, digits);
    if (!cursor_consume_byte(&cursor, '.'))
        return (struct bytes){0};
    const uint8_t *start = cursor.position;
    skip_bytes(&cursor, digits);
    return (struct bytes){start, (size_t)(cursor.position - start)};
}

static void correct_dragonfly_time(struct monitor_line *line)
{
    const struct bytes fraction = monitor_line_get_fraction(line->text);
    if (fraction.size < 2 || fraction.data[fraction.size - 1] != '6')
        return;
    struct cursor cursor = cursor_from_bytes((struct bytes){fraction.data, fraction.size - 1});
    int64_t microseconds;
    cursor_parse_number(&cursor, MICROSECOND_DIGITS, &microseconds);
    line->time += microseconds * MICROSECOND - line->time % SECOND;
}

enum monitor_line_type monitor_line_parse(uint8_t *text, size_t size, bool is_dragonfly,
                                          struct monitor_line *line)
{
    line->text = (struct bytes){text, size};
    struct cursor cursor = cursor_from_bytes(line->text);
    skip_bytes(&cursor, " \t+");
    if (cursor_consume_byte(&cursor, '"') && monitor_line_get_fraction(line->text).size) {
        struct tokenizer tokenizer = tokenizer_init(text, size);
        if (tokenizer_next_token(&tokenizer, &line->text) != RESP_OK)
            return LINE_DAMAGED;
        cursor = cursor_from_bytes(line->text);
    }
    if (!cursor_parse_timestamp(&cursor, &line->time))
        return memmem(text, size, "\" \"", 3) || memmem(text, size, "] \"", 3) ||
                       memmem(text, size, " \\\"", 3)
                   ? LINE_DAMAGED
                   : LINE_OTHER;
    if (is_dragonfly)
        correct_dragonfly_time(line);
    const bool is_complete = parse_origin(&cursor, line) &&
                             tokenizer_split_line(text + (cursor.position - text),
                                                  cursor_get_remaining(&cursor), &line->request);
    return is_complete ? LINE_COMMAND : LINE_DAMAGED;
}
