/* The RESP syntax that requests and replies share. All parsing is in place. */
#pragma once

#include "base/bytes.h"
#include "base/cursor.h"
#include "base/macros.h"

enum resp_status {
    RESP_OK,
    RESP_INCOMPLETE, /* more bytes are needed */
    RESP_INVALID,
};

/* A type byte, a number and CRLF: "*3", "$-1", ":42". */
struct resp_header {
    int64_t number;
    uint8_t type;
};

enum { RESP_MAX_DIGITS = 19, RESP_MAX_HEADER_SIZE = RESP_MAX_DIGITS + 4 };

/* Parses a header at `cursor`, which is not at its end. Advances `cursor` only for RESP_OK. */
static inline enum resp_status resp_parse_header(struct cursor *cursor, struct resp_header *header)
{
    const uint8_t *position = cursor->position + 1;
    const bool negative = position < cursor->end && *position == '-';
    const uint8_t *digits = position += negative;
    uint64_t number = 0;
    for (unsigned digit; position < cursor->end && (digit = *position - (unsigned)'0') < 10;
         position++)
        number = number * 10 + digit;
    if (UNLIKELY(position - digits > RESP_MAX_DIGITS))
        return RESP_INVALID;
    if (UNLIKELY(cursor->end - position < 2))
        return position == cursor->end || *position == '\r' ? RESP_INCOMPLETE : RESP_INVALID;
    if (UNLIKELY(position == digits || memcmp(position, "\r\n", 2) != 0))
        return RESP_INVALID;
    *header = (struct resp_header){(int64_t)(negative ? -number : number), *cursor->position};
    cursor->position = position + 2;
    return RESP_OK;
}

/* The start of a header that continues in the next chunk. Start from {0}. */
struct resp_partial_header {
    uint8_t size;
    uint8_t bytes[RESP_MAX_HEADER_SIZE];
};

struct resp_resumed_header {
    enum resp_status status;
    struct resp_header header;
    const uint8_t *end;
};

struct resp_resumed_header resp_resume_header(struct resp_partial_header *partial_header,
                                              struct cursor cursor);

/* Parses a header of one or two digits, the common case, without a loop. */
static inline bool resp_parse_short_header(struct cursor *cursor, struct resp_header *header)
{
    const uint8_t *position = cursor->position;
    if (UNLIKELY(cursor->end - position < 5))
        return false;
    const unsigned first = position[1] - (unsigned)'0';
    const unsigned second = position[2] - (unsigned)'0';
    if (UNLIKELY(first > 9))
        return false;
    if (memcmp(position + 2, "\r\n", 2) == 0) {
        *header = (struct resp_header){first, *position};
        cursor->position = position + 4;
    } else if (second <= 9 && memcmp(position + 3, "\r\n", 2) == 0) {
        *header = (struct resp_header){first * 10 + second, *position};
        cursor->position = position + 5;
    } else {
        return false;
    }
    return true;
}

/* Like resp_parse_header(), but saves an incomplete header in `partial_header` and resumes it in
 * the next call. */
static FORCE_INLINE enum resp_status resp_read_header(struct resp_partial_header *partial_header,
                                                      struct cursor *cursor,
                                                      struct resp_header *header)
{
    if (LIKELY(!partial_header->size && (resp_parse_short_header(cursor, header) ||
                                         resp_parse_header(cursor, header) == RESP_OK)))
        return RESP_OK;
    const struct resp_resumed_header resumed = resp_resume_header(partial_header, *cursor);
    *header = resumed.header;
    cursor->position = resumed.end;
    return resumed.status;
}

/* Skips up to `*remaining` bytes of a bulk string, including its CRLF, and subtracts them. */
static inline enum resp_status resp_skip_body(uint64_t *remaining, struct cursor *cursor)
{
    if (UNLIKELY(*remaining > cursor_get_remaining(cursor))) {
        *remaining -= cursor_get_remaining(cursor);
        cursor->position = cursor->end;
        return RESP_INCOMPLETE;
    }
    cursor->position += *remaining;
    *remaining = 0;
    return LIKELY(cursor->position[-1] == '\n') ? RESP_OK : RESP_INVALID;
}

/* Sets `string` to the next bulk string within an aggregate; empty for a null. Returns false at the
 * end, and at an element that is truncated or has no header. */
static inline bool resp_next_string(struct cursor *cursor, struct bytes *string)
{
    static const char null[] = "_\r\n";
    for (struct resp_header header; cursor->position < cursor->end;) {
        *string = (struct bytes){cursor->position, 0};
        if (*cursor->position == (uint8_t)null[0] && cursor_get_remaining(cursor) >= strlen(null)) {
            cursor->position += strlen(null);
            return true;
        }
        if (resp_parse_header(cursor, &header) != RESP_OK)
            return false;
        if (header.type != '$')
            continue;
        if (header.number < 0)
            return true;
        if ((uint64_t)header.number + 2 > cursor_get_remaining(cursor))
            return false;
        *string = (struct bytes){cursor->position, (size_t)header.number};
        cursor->position += header.number + 2;
        return true;
    }
    return false;
}

/* The start of an array or push whose first element is a short string, as in a request or a
 * published message. */
struct resp_array_prefix {
    int64_t count;
    struct bytes first_element;
};

enum resp_status resp_parse_array_prefix(struct bytes bytes, struct resp_array_prefix *start);
