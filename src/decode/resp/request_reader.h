/* Parses RESP and inline requests incrementally. Arguments point into the chunk; only a request
 * that spans chunks has a prefix of each argument copied. */
#pragma once

#include "base/text.h"
#include "decode/resp/buffer_pool.h"
#include "decode/resp/request.h"
#include "redis/resp.h"

/* Shared by the readers of all connections. Start from {0}. */
struct request_buffers {
    struct request request;
    struct buffer_pool pool;
    size_t long_text_bytes; /* the total size of partial scripts and inline lines */
};

/* A request that spans chunks. */
struct saved_request {
    struct request request;
    struct text long_text; /* an inline line or a script, which are needed in full */
    bool has_script;
    uint32_t copied_count; /* arguments that no longer point into a chunk */
    size_t used_size;
    uint8_t bytes[STORED_REQUEST_BYTES + 2 * STORED_ARGUMENT_BYTES];
};

/* Start from {0}. */
struct request_reader {
    enum { REQUEST_IDLE, REQUEST_IN_COUNT, REQUEST_IN_ARGUMENTS, REQUEST_IN_LINE } state;
    uint32_t argument_index;      /* of the argument being read */
    uint64_t remaining_body_size; /* of that argument, with its CRLF; 0 at its header */
    uint64_t size;                /* on the wire so far */
    struct saved_request *saved;
    struct resp_partial_header partial_header;
    bool was_inline;
};

/* Reads from `cursor`, which is not at its end, up to the end of one request. After RESP_OK,
 * request_reader_get_request() returns it, with a count of 0 for a blank line or an empty array. */
enum resp_status request_reader_read(struct request_reader *reader, struct request_buffers *buffers,
                                     struct cursor *cursor);

/* Skips up to `*size` missing bytes that lie within an argument, and subtracts them from `*size`.
 * Returns RESP_INVALID if the gap includes framing. */
enum resp_status request_reader_skip_gap(struct request_reader *reader, uint64_t *size);

/* The result is valid until `reader` is reset or the chunk is released. */
static inline const struct request *
request_reader_get_request(const struct request_reader *reader,
                           const struct request_buffers *buffers)
{
    return reader->saved ? &reader->saved->request : &buffers->request;
}

/* Between chunks: returns the arguments received so far, or NULL if the name is incomplete. */
const struct request *request_reader_get_partial(const struct request_reader *reader);

void request_reader_release_saved(struct request_reader *reader, struct request_buffers *buffers);

/* Call after RESP_OK or RESP_INVALID, or to drop a partial request. */
static inline void request_reader_reset(struct request_reader *reader,
                                        struct request_buffers *buffers)
{
    if (UNLIKELY(reader->saved))
        request_reader_release_saved(reader, buffers);
    reader->state = REQUEST_IDLE;
    reader->argument_index = 0;
    reader->remaining_body_size = reader->size = 0;
    reader->partial_header.size = 0;
}
