/* Recognizes TLS streams and takes over those that may carry Redis. */
#pragma once

#include "base/error.h"
#include "decode/pairing/pairing.h"

/* The bytes of an undecided stream, from the start of a chunk to the latest byte received. */
struct stream_prefix {
    struct bytes bytes;
    unsigned side;
    bool is_stream_start; /* `bytes` are the first that `side` sent */
    int server_side;      /* from the handshake or the port; -1 if unknown */
    bool has_redis_port;  /* the server's port was named, is usual for Redis, or has carried RESP */
};

enum probe_result {
    PROBE_REJECTED,
    PROBE_INCOMPLETE, /* probe again when the prefix is longer */
    PROBE_ACCEPTED,   /* the stream has a new handler, which needs all chunks so far */
};

struct tls_decoder;

/* `key_log_path` may be NULL. Returns NULL and sets `error` if that file cannot be opened. */
struct tls_decoder *tls_decoder_create(struct pairing_context *context, const char *key_log_path,
                                       struct error *error);

enum probe_result tls_decoder_probe_stream(struct tls_decoder *decoder, struct byte_stream *stream,
                                           const struct stream_prefix *prefix);

/* `key_log` is complete lines in the SSLKEYLOGFILE format. */
void tls_decoder_add_key_log(struct tls_decoder *decoder, struct bytes key_log);

void tls_decoder_get_status(const struct tls_decoder *decoder, struct capture_status *status);
void tls_decoder_destroy(struct tls_decoder *decoder);
