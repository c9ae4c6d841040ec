/* The first handler of every stream. It buffers chunks until they show whether the stream is Redis
 * and which side is the client, then hands the stream to a pairing or a TLS session, or ignores it.
 */
#pragma once

#include "decode/tls/tls_decoder.h"

/* Set the first four fields; start the others from 0. */
struct detector {
    struct pairing_context *context;
    struct tls_decoder *tls;
    uint16_t *ports; /* if there are any, streams on other ports are ignored */
    size_t port_count;
    size_t buffered_bytes;
    struct endpoint servers[256]; /* recognized by content; direct-mapped by hash */
};

/* Both implement the callbacks of the same name in struct stream_consumer. */
void detector_open_stream(struct detector *detector, struct byte_stream *stream);
bool detector_retry_stream(struct detector *detector, struct bytes data, uint64_t skipped_bytes);
