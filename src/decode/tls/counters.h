/* Counts the outcomes of TLS connections, and reports them as diagnostics. Start from {0}. */
#pragma once

#include "base/endpoint.h"
#include "model/capture_status.h"

enum tls_outcome {
    TLS_DECRYPTED,
    TLS_NO_KEY_LOG,
    TLS_KEY_MISSING,
    TLS_KEY_WRONG,
    TLS_HANDSHAKE_MISSED,
    TLS_CIPHER_UNSUPPORTED,
    TLS_KEYS_LOST, /* decryption began to fail in mid-connection */
    TLS_OUTCOME_COUNT,
};

struct tls_counters {
    struct {
        uint64_t connection_count;
        struct endpoint first_client;
    } outcomes[TLS_OUTCOME_COUNT];
    uint16_t other_ports[6]; /* the latest with TLS that is not known to be Redis */
    size_t other_port_count, next_port_index;
};

void tls_counters_add_connection(struct tls_counters *counters, enum tls_outcome outcome,
                                 const struct endpoint *client);
void tls_counters_add_other_port(struct tls_counters *counters, uint16_t port);
void tls_counters_get_status(const struct tls_counters *counters, bool is_key_log_empty,
                             struct capture_status *status);
