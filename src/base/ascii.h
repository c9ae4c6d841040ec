/* ASCII character classes. Unlike those of <ctype.h> they ignore the locale, which the TUI sets,
 * and accept a signed char. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

static inline bool is_digit(int byte)
{
    return (uint8_t)(byte - '0') < 10;
}

static inline bool is_letter(int byte)
{
    return (uint8_t)((byte | 0x20) - 'a') < 26;
}

static inline bool is_letter_or_digit(int byte)
{
    return is_digit(byte) || is_letter(byte);
}

static inline bool is_upper(int byte)
{
    return (uint8_t)(byte - 'A') < 26;
}

static inline bool is_lower(int byte)
{
    return (uint8_t)(byte - 'a') < 26;
}

static inline bool is_hex_digit(int byte)
{
    return is_digit(byte) || (uint8_t)((byte | 0x20) - 'a') < 6;
}

static inline char to_upper(int byte)
{
    return (char)(is_lower(byte) ? byte - 'a' + 'A' : byte);
}

static inline char to_lower(int byte)
{
    return (char)(is_upper(byte) ? byte - 'A' + 'a' : byte);
}

/* `digit` must satisfy is_hex_digit(). */
static inline int parse_hex_digit(int digit)
{
    return is_digit(digit) ? digit - '0' : (digit | 0x20) - 'a' + 10;
}

static inline uint8_t parse_hex_pair(int high, int low)
{
    return (uint8_t)(parse_hex_digit(high) << 4 | parse_hex_digit(low));
}
