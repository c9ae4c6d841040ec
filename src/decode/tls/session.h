/* The stream handler of one TLS connection. It queues the first records until it is known whether
 * they can be decrypted, since a client may log its keys after its packets have been captured. It
 * then passes plaintext to a pairing or, without keys, records to an inference. */
#pragma once

#include "decode/pairing/pairing.h"
#include "decode/tls/counters.h"
#include "decode/tls/decryptor.h"

/* Shared by all sessions. */
struct tls_decoder {
    struct pairing_context *context;
    bool has_keys; /* a key log was named, or is embedded in the capture */
    struct key_log key_log;
    struct crypto_algorithms algorithms;
    struct tls_counters counters;
    /* Hashes of the endpoints that decryption has shown to be Redis; direct-mapped. */
    uint64_t redis_servers[4096];
    TAILQ_HEAD(, tls_session) deadlines; /* earliest first */
    size_t queued_bytes;
    uint8_t plaintext[MAX_RECORD_SIZE];
};

/* Makes a new session the handler of `stream`. Unless `is_redis`, the stream is ignored if its
 * plaintext is unavailable or is not RESP. */
void tls_session_start(struct tls_decoder *decoder, struct byte_stream *stream,
                       unsigned client_side, bool is_redis);

bool tls_session_is_redis_server(const struct tls_decoder *decoder, const struct endpoint *server);
