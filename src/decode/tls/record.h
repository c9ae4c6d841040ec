/* Splits one direction of a TLS connection into records. */
#pragma once

#include "base/bytes.h"
#include "model/byte_stream.h"

enum {
    RECORD_HEADER_SIZE = 5,
    MAX_RECORD_SIZE = 16384 + 2048,
    RECORD_VERSION = 0x0303, /* of all encrypted records, in TLS 1.3 too */
};

enum tls_record_type {
    RECORD_LOST = 0, /* not a record: bytes in which no boundary is known */
    RECORD_CHANGE_CIPHER = 20,
    RECORD_ALERT = 21,
    RECORD_HANDSHAKE = 22,
    RECORD_DATA = 23,
};

struct tls_record {
    const uint8_t *body; /* NULL if it was not needed, or is incomplete */
    uint64_t size;       /* of the body */
    enum tls_record_type type;
    bool is_complete;
    unsigned flags;       /* those of its gap, and CHUNK_ENDS_WRITE if it ends such a chunk */
    uint64_t end_offset;  /* as in struct chunk */
    uint64_t peer_offset; /* at its first byte */
    nanos started_at, ended_at;
};

static inline struct chunk record_to_chunk(const struct tls_record *record, const uint8_t *data,
                                           uint64_t size)
{
    return (struct chunk){.data = data,
                          .size = size,
                          .end_offset = record->end_offset,
                          .peer_offset = record->peer_offset,
                          .time = record->ended_at,
                          .flags = record->flags};
}

/* Start from {0}. */
struct record_framer {
    struct tls_record record; /* the partial record */
    uint8_t header[RECORD_HEADER_SIZE];
    uint32_t received_size; /* of `record`, including the header */
    bool is_searching;
    uint8_t *buffer; /* for a body that spans chunks */
};

/* Returns true if `bytes` starts with a plausible record header. */
bool record_has_valid_header(struct bytes bytes);

/* Reads the next `record` from `remaining`, and advances that chunk. Returns false when the chunk
 * is exhausted. `record` is valid until the next call. */
bool framer_read_record(struct record_framer *framer, struct chunk *remaining, bool needs_body,
                        struct tls_record *record);

static inline bool framer_is_between_records(const struct record_framer *framer)
{
    return framer->received_size == 0;
}

void framer_free(struct record_framer *framer);
