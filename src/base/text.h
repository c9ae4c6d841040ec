/* A growable string, and the escaping of untrusted bytes. Initialize with {0}. */
#pragma once

#include <stdarg.h>

#include "base/bytes.h"
#include "base/macros.h"

struct text {
    char *data;
    size_t size, capacity;
};

void text_grow(struct text *text, size_t extra_size);

/* Returns the end of `text`, with space for `extra_size` bytes. The caller adds the number of bytes
 * that it writes to `text->size`. */
static inline char *text_reserve(struct text *text, size_t extra_size)
{
    if (UNLIKELY(text->capacity - text->size <= extra_size))
        text_grow(text, extra_size);
    return text->data + text->size;
}

static inline void text_add_bytes(struct text *text, const void *data, size_t size)
{
    if (size)
        memcpy(text_reserve(text, size), data, size);
    text->size += size;
}

static inline void text_add_string(struct text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string));
}

static inline void text_add_char(struct text *text, char character)
{
    text_add_bytes(text, &character, 1);
}

/* Returns the NUL-terminated contents, valid until `text` changes. */
static inline const char *text_get_string(struct text *text)
{
    *text_reserve(text, 0) = '\0';
    return text->data;
}

static inline struct bytes text_get_bytes(const struct text *text)
{
    return (struct bytes){(const uint8_t *)text->data, text->size};
}

void text_printf(struct text *text, const char *format, ...) PRINTF_LIKE(2, 3);
void text_vprintf(struct text *text, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

/* Appends `raw`, keeping printable UTF-8. Control, invisible and invalid bytes become \xHH, and a
 * backslash is doubled. */
void text_add_escaped(struct text *text, struct bytes raw);

void text_free(struct text *text);

/* Returns the terminal columns of the UTF-8 `string`, independent of the locale. */
size_t text_get_width(const char *string);

/* Returns the bytes in the longest prefix of the UTF-8 `string` that fits in `columns`. */
size_t text_fit_columns(const char *string, size_t columns);

/* Appends `number` as exactly `digits` digits, with leading zeros. Faster than text_printf(). */
static inline void text_add_digits(struct text *text, uint64_t number, size_t digits)
{
    char *out = text_reserve(text, digits);
    text->size += digits;
    for (; digits >= 2; digits -= 2, number /= 100) {
        const unsigned pair = (unsigned)(number % 100);
        out[digits - 2] = (char)('0' + pair / 10);
        out[digits - 1] = (char)('0' + pair % 10);
    }
    if (digits)
        out[0] = (char)('0' + number % 10);
}

static inline size_t decimal_count_digits(uint64_t number)
{
    size_t digits = 1;
    for (; number >= 10; number /= 10)
        digits++;
    return digits;
}

static inline void text_add_decimal(struct text *text, uint64_t number)
{
    text_add_digits(text, number, decimal_count_digits(number));
}
