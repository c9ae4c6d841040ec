#include "decode/resp/reply_reader.h"

#include "base/macros.h"

_Static_assert((int)STORED_REPLY_BYTES <= (int)POOL_BUFFER_SIZE,
               "a stored reply fits in a pool buffer");

/* No real reply comes near these limits; they keep the counters from overflowing. */
#define MAX_VALUE_LENGTH (INT64_C(1) << 40)
#define MAX_NESTED_VALUES (UINT64_C(1) << 60)

enum value_syntax { SYNTAX_INVALID, SYNTAX_LINE, SYNTAX_INTEGER, SYNTAX_BULK, SYNTAX_AGGREGATE };

static const struct {
    uint8_t syntax, type;
} markers[256] = {
    ['+'] = {SYNTAX_LINE, REPLY_STATUS},     ['-'] = {SYNTAX_LINE, REPLY_ERROR},
    ['_'] = {SYNTAX_LINE, REPLY_NULL},       [','] = {SYNTAX_LINE, REPLY_DOUBLE},
    ['#'] = {SYNTAX_LINE, REPLY_BOOLEAN},    ['('] = {SYNTAX_LINE, REPLY_BIG_NUMBER},
    [':'] = {SYNTAX_INTEGER, REPLY_INTEGER}, ['$'] = {SYNTAX_BULK, REPLY_STRING},
    ['!'] = {SYNTAX_BULK, REPLY_ERROR},      ['='] = {SYNTAX_BULK, REPLY_VERBATIM},
    ['*'] = {SYNTAX_AGGREGATE, REPLY_ARRAY}, ['%'] = {SYNTAX_AGGREGATE, REPLY_MAP},
    ['~'] = {SYNTAX_AGGREGATE, REPLY_SET},   ['>'] = {SYNTAX_AGGREGATE, REPLY_PUSH},
    ['|'] = {SYNTAX_AGGREGATE, REPLY_NONE}, /* an attribute */
};

static inline void open_window(struct reply_reader *reader, const uint8_t *start, uint64_t limit,
                               bool is_line)
{
    reader->window = start;
    reader->window_limit = (uint32_t)limit;
    reader->window_is_line = is_line;
    reader->saved_size = 0;
}

static inline size_t get_window_size(const struct reply_reader *reader, const uint8_t *end)
{
    return MIN((size_t)(end - reader->window), (size_t)(reader->window_limit - reader->saved_size));
}

static void save_window(struct reply_reader *reader, struct buffer_pool *pool, const uint8_t *end)
{
    const size_t size = get_window_size(reader, end);
    if (size && !reader->saved)
        reader->saved = buffer_pool_acquire(pool);
    if (!reader->saved) {
        reader->window_limit = size ? 0 : reader->window_limit;
        return;
    }
    memcpy(reader->saved + reader->saved_size, reader->window, size);
    reader->saved_size += (uint32_t)size;
}

static inline void close_window(struct reply_reader *reader, struct bytes stored)
{
    if (reader->window_is_line)
        for (size_t i = 0; i < stored.size; i++)
            if (stored.data[i] == '\r')
                stored.size = i;
    reader->reply.stored = stored;
}

/* Returns true if the next value is the reply itself, not an element of it. */
static inline bool is_top_level(const struct reply_reader *reader)
{
    return reader->reply.type == REPLY_NONE && !reader->remaining_nested;
}

/* Counts a value of `type`. Returns true if it is the one to store. */
static inline bool count_value(struct reply_reader *reader, enum reply_type type)
{
    const bool is_reply = is_top_level(reader);
    if (is_reply) {
        reader->reply.type = type;
    } else if (reader->remaining_nested) {
        reader->remaining_nested--;
    } else {
        reader->remaining_elements--;
        reader->reply.nulls += type == REPLY_NULL;
    }
    const bool is_first_error = UNLIKELY(type == REPLY_ERROR) && reader->reply.type != REPLY_NONE &&
                                !reader->reply.errors++;
    return is_reply || is_first_error;
}

static inline enum resp_status open_aggregate(struct reply_reader *reader,
                                              struct resp_header header)
{
    const enum reply_type type = markers[header.type].type;
    const bool has_pairs = type == REPLY_MAP || type == REPLY_NONE;
    const uint64_t value_count = (uint64_t)header.number << has_pairs;
    if (is_top_level(reader) && type != REPLY_NONE) {
        reader->reply.type = type;
        reader->reply.elements = (uint32_t)MIN(header.number, UINT32_MAX);
        reader->remaining_elements = value_count;
        return RESP_OK;
    }
    /* Attributes, and pushes that Redis 7.0 sends inside a reply, are not elements of it. */
    if (type != REPLY_NONE && type != REPLY_PUSH)
        count_value(reader, type);
    reader->remaining_nested += value_count;
    return reader->remaining_nested < MAX_NESTED_VALUES ? RESP_OK : RESP_INVALID;
}

static FORCE_INLINE enum resp_status read_header(struct reply_reader *reader, struct cursor *cursor)
{
    struct resp_header header;
    const enum resp_status status = resp_read_header(&reader->partial_header, cursor, &header);
    if (UNLIKELY(status != RESP_OK))
        return status;
    const enum value_syntax syntax = markers[header.type].syntax;
    if (syntax == SYNTAX_INTEGER) {
        reader->reply.last_integer = header.number;
        count_value(reader, REPLY_INTEGER);
        return RESP_OK;
    }
    if (header.number == -1 && (header.type == '$' || header.type == '*')) {
        if (count_value(reader, REPLY_NULL))
            open_window(reader, cursor->position, 0, false);
        return RESP_OK;
    }
    if (UNLIKELY((uint64_t)header.number > MAX_VALUE_LENGTH))
        return RESP_INVALID;
    if (syntax == SYNTAX_AGGREGATE)
        return open_aggregate(reader, header);
    if (is_top_level(reader))
        reader->reply.elements = (uint32_t)MIN(header.number, UINT32_MAX);
    if (count_value(reader, markers[header.type].type))
        open_window(reader, cursor->position, (uint64_t)MIN(header.number, STORED_ARGUMENT_BYTES),
                    false);
    reader->remaining_body_size = (uint64_t)header.number + 2;
    reader->state = REPLY_IN_BODY;
    return resp_skip_body(&reader->remaining_body_size, cursor);
}

static inline enum resp_status skip_line(struct cursor *cursor)
{
    const uint8_t *newline =
        cursor_get_remaining(cursor) >= 4 && memcmp(cursor->position, "OK\r\n", 4) == 0
            ? cursor->position + 3
            : memchr(cursor->position, '\n', cursor_get_remaining(cursor));
    if (UNLIKELY(!newline)) {
        cursor->position = cursor->end;
        return RESP_INCOMPLETE;
    }
    const bool lacks_carriage_return = newline > cursor->position && newline[-1] != '\r';
    cursor->position = newline + 1;
    return lacks_carriage_return ? RESP_INVALID : RESP_OK;
}

/* Reads one value; for an aggregate, only its header. */
static FORCE_INLINE enum resp_status read_value(struct reply_reader *reader, struct cursor *cursor)
{
    const uint8_t marker = *cursor->position;
    const enum value_syntax syntax = markers[marker].syntax;
    if (syntax == SYNTAX_LINE) {
        cursor->position++;
        if (count_value(reader, markers[marker].type))
            open_window(reader, cursor->position, STORED_ARGUMENT_BYTES, true);
        reader->state = REPLY_IN_LINE;
        return skip_line(cursor);
    }
    if (UNLIKELY(syntax == SYNTAX_INVALID))
        return RESP_INVALID;
    if (syntax != SYNTAX_BULK && is_top_level(reader))
        open_window(reader, cursor->position + (syntax == SYNTAX_INTEGER), STORED_REPLY_BYTES,
                    syntax == SYNTAX_INTEGER);
    reader->state = REPLY_IN_HEADER;
    return read_header(reader, cursor);
}

static NEVER_INLINE enum resp_status resume_value(struct reply_reader *reader,
                                                  struct cursor *cursor)
{
    reader->window = cursor->position;
    switch (reader->state) {
    case REPLY_IN_HEADER:
        return read_header(reader, cursor);
    case REPLY_IN_BODY:
        return resp_skip_body(&reader->remaining_body_size, cursor);
    case REPLY_IN_LINE:
        return skip_line(cursor);
    default:
        return RESP_OK;
    }
}

static inline bool is_complete(const struct reply_reader *reader)
{
    return reader->reply.type != REPLY_NONE &&
           !(reader->remaining_elements | reader->remaining_nested);
}

enum resp_status reply_reader_read(struct reply_reader *reader, struct buffer_pool *pool,
                                   struct cursor *cursor)
{
    const uint8_t *start = cursor->position;
    struct cursor local = *cursor; /* stays in registers */
    enum resp_status status;
    if (LIKELY(reader->state == REPLY_IDLE)) {
        reader->reply = (struct reply){0};
        reader->remaining_elements = reader->remaining_nested = 0;
        open_window(reader, start, 0, false);
        if (UNLIKELY(*start == '\n')) {
            cursor->position++;
            return RESP_OK;
        }
        status = read_value(reader, &local);
    } else {
        status = resume_value(reader, cursor);
        local.position = cursor->position;
    }
    while (status == RESP_OK && !is_complete(reader)) {
        reader->state = REPLY_AT_VALUE;
        status = local.position < local.end ? read_value(reader, &local) : RESP_INCOMPLETE;
    }
    cursor->position = local.position;
    reader->reply.size += (size_t)(local.position - start);

    if (LIKELY(status == RESP_OK && !reader->saved)) {
        close_window(reader,
                     (struct bytes){reader->window, get_window_size(reader, local.position)});
    } else if (status != RESP_INVALID) {
        save_window(reader, pool, local.position);
        if (status == RESP_OK)
            close_window(reader, (struct bytes){reader->saved, reader->saved_size});
    }
    return status;
}

enum resp_status reply_reader_skip_gap(struct reply_reader *reader, uint64_t *size)
{
    if (reader->state != REPLY_IN_BODY)
        return RESP_INVALID;
    const uint64_t skipped = MIN(*size, reader->remaining_body_size);
    *size -= skipped;
    reader->reply.size += skipped;
    reader->remaining_body_size -= skipped;
    reader->window_limit = reader->saved_size;
    if (reader->remaining_body_size)
        return RESP_INCOMPLETE;
    reader->state = REPLY_AT_VALUE;
    if (!is_complete(reader))
        return *size ? RESP_INVALID : RESP_INCOMPLETE;
    close_window(reader, reader->saved ? (struct bytes){reader->saved, reader->saved_size}
                                       : bytes_from_string(""));
    return RESP_OK;
}
