/* A read position in a byte range. */
#pragma once

#include "base/bytes.h"
#include "base/clock.h"

struct cursor {
    const uint8_t *position, *end;
};

static inline size_t cursor_get_remaining(const struct cursor *cursor)
{
    return (size_t)(cursor->end - cursor->position);
}

static inline struct cursor cursor_from_bytes(struct bytes bytes)
{
    return (struct cursor){bytes.data, bytes.data + bytes.size};
}

/* Advances past the next byte if it equals `byte`, and returns whether it did. */
static inline bool cursor_consume_byte(struct cursor *cursor, uint8_t byte)
{
    const bool matches = cursor_get_remaining(cursor) && *cursor->position == byte;
    cursor->position += matches;
    return matches;
}

/* Parses up to `max_digits` decimal digits into `number`. Returns the digit count. */
static inline int cursor_parse_number(struct cursor *cursor, int max_digits, int64_t *number)
{
    int digits = 0;
    int64_t value = 0;
    for (; digits < max_digits && cursor_get_remaining(cursor) && is_digit(*cursor->position);
         digits++)
        value = value * 10 + (*cursor->position++ - '0');
    *number = value;
    return digits;
}

/* Parses seconds since the Unix epoch with a decimal fraction: 1700000000.123456 */
static inline bool cursor_parse_timestamp(struct cursor *cursor, nanos *time)
{
    enum { SECOND_DIGITS = 10, FRACTION_DIGITS = 9 };
    int64_t seconds = 0;
    int64_t fraction = 0;
    if (!cursor_parse_number(cursor, SECOND_DIGITS, &seconds) || seconds > UINT32_MAX ||
        !cursor_consume_byte(cursor, '.'))
        return false;
    for (int digits = cursor_parse_number(cursor, FRACTION_DIGITS, &fraction);
         digits < FRACTION_DIGITS; digits++)
        fraction *= 10;
    *time = seconds * SECOND + fraction;
    return true;
}
