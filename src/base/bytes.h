/* A non-owning view of bytes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <strings.h>

#include "base/ascii.h"
#include "base/macros.h"

struct bytes {
    const uint8_t *data;
    size_t size;
};

static inline struct bytes bytes_from_string(const char *string)
{
    return (struct bytes){(const uint8_t *)string, strlen(string)};
}

static inline struct bytes bytes_slice(struct bytes bytes, size_t start, size_t end)
{
    return (struct bytes){bytes.data + start, end - start};
}

static inline struct bytes bytes_slice_from(struct bytes bytes, size_t start)
{
    return bytes_slice(bytes, start, bytes.size);
}

static inline bool bytes_equal(struct bytes a, struct bytes b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

/* Ignores letter case, as Redis does for commands and options. */
static inline bool bytes_equal_ignore_case(struct bytes bytes, const char *string)
{
    return bytes.size == strlen(string) &&
           (bytes.size == 0 || strncasecmp((const char *)bytes.data, string, bytes.size) == 0);
}

static inline bool bytes_has_prefix(struct bytes bytes, const char *prefix)
{
    const struct bytes start = bytes_from_string(prefix);
    return bytes.size >= start.size && bytes_equal((struct bytes){bytes.data, start.size}, start);
}

/* Returns false unless all of `bytes` is a decimal integer of up to 18 digits. */
static inline bool bytes_parse_integer(struct bytes bytes, int64_t *number)
{
    const size_t start = bytes.size > 1 && bytes.data[0] == '-';
    if (bytes.size == 0 || bytes.size - start > 18)
        return false;
    int64_t magnitude = 0;
    for (size_t i = start; i < bytes.size; i++) {
        if (!is_digit(bytes.data[i]))
            return false;
        magnitude = magnitude * 10 + (bytes.data[i] - '0');
    }
    *number = start ? -magnitude : magnitude;
    return true;
}

static inline uint16_t read_be16(const uint8_t *position)
{
    return (uint16_t)(position[0] << 8 | position[1]);
}

static inline uint32_t read_be32(const uint8_t *position)
{
    return (uint32_t)read_be16(position) << 16 | read_be16(position + 2);
}

/* Returns the last byte of the first LF, CR LF or CR in `text`, or NULL. */
static inline const uint8_t *bytes_find_line_end(struct bytes text)
{
    /* Searches in windows, or text with only CRs would be scanned to its end for each line. */
    enum { WINDOW = 512 };
    const uint8_t *const end = text.data + text.size;
    for (const uint8_t *position = text.data; position < end;
         position += MIN(WINDOW, end - position)) {
        const size_t size = (size_t)MIN(WINDOW, end - position);
        const uint8_t *line_feed = memchr(position, '\n', size);
        const uint8_t *carriage_return =
            memchr(position, '\r', line_feed ? (size_t)(line_feed - position) : size);
        if (carriage_return)
            return carriage_return + (carriage_return + 1 < end && carriage_return[1] == '\n');
        if (line_feed)
            return line_feed;
    }
    return NULL;
}

/* Returns `text` without a leading UTF-8 byte order mark. */
static inline struct bytes bytes_strip_bom(struct bytes text)
{
    static const char bom[] = "\xef\xbb\xbf";
    return bytes_has_prefix(text, bom) ? bytes_slice_from(text, strlen(bom)) : text;
}
