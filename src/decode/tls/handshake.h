/* Tracks what a handshake shows without keys: the hellos, and where it ends. Start from {0}. */
#pragma once

#include "decode/tls/key_log.h"
#include "decode/tls/record.h"

enum tls_role { TLS_CLIENT, TLS_SERVER };
enum hello_type { CLIENT_HELLO = 1, SERVER_HELLO = 2 };

struct tls_handshake {
    uint8_t random[2][TLS_RANDOM_SIZE];
    bool has_hello[2];
    uint16_t suite; /* 0 until the server has chosen */
    bool is_started;
    bool is_tls13;               /* from the suite, or else from which side encrypts first */
    uint8_t client_record_count; /* TLS 1.3: the client's encrypted records so far */
    bool is_finished;
    nanos ended_at; /* of its latest record */
};

static inline bool suite_is_tls13(uint16_t suite)
{
    return suite >> 8 == 0x13;
}

/* Returns true if `record` is part of the handshake. In TLS 1.3 that is inferred from sizes and
 * order, and session tickets are not included. */
bool handshake_add_record(struct tls_handshake *handshake, enum tls_role sender,
                          const struct tls_record *record);
