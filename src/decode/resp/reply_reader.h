/* Parses RESP2 and RESP3 replies incrementally. It counts the remaining values instead of keeping a
 * stack, so nesting has no cost and no limit. */
#pragma once

#include "decode/resp/buffer_pool.h"
#include "model/exchange.h"
#include "redis/resp.h"

struct reply {
    struct bytes stored; /* see exchange_get_reply() */
    uint64_t size;       /* on the wire */
    int64_t last_integer;
    uint32_t elements, nulls, errors;
    enum reply_type type; /* REPLY_NONE for a keep-alive newline */
};

/* Start from {0}. */
struct reply_reader {
    struct reply reply;
    enum { REPLY_IDLE, REPLY_AT_VALUE, REPLY_IN_HEADER, REPLY_IN_BODY, REPLY_IN_LINE } state;
    uint64_t remaining_body_size; /* with the CRLF */
    uint64_t remaining_elements;  /* at the top level of an aggregate */
    uint64_t remaining_nested;    /* below the top level, or in an attribute */
    /* The part of the reply to store: `saved_size` bytes of `saved`, then the current chunk from
     * `window` on, up to `window_limit` bytes in all. */
    const uint8_t *window;
    uint8_t *saved;
    uint32_t saved_size, window_limit;
    bool window_is_line;
    struct resp_partial_header partial_header;
};

/* Reads from `cursor`, which is not at its end, up to the end of one reply. After RESP_OK,
 * `reader->reply` is valid until the reader is reset or the chunk is released. */
enum resp_status reply_reader_read(struct reply_reader *reader, struct buffer_pool *pool,
                                   struct cursor *cursor);

/* Like request_reader_skip_gap(). */
enum resp_status reply_reader_skip_gap(struct reply_reader *reader, uint64_t *size);

/* Call after RESP_OK or RESP_INVALID, or to drop a partial reply. */
static inline void reply_reader_reset(struct reply_reader *reader, struct buffer_pool *pool)
{
    if (UNLIKELY(reader->saved))
        buffer_pool_release(pool, reader->saved);
    reader->saved = NULL;
    reader->state = REPLY_IDLE;
    reader->partial_header.size = 0;
}
