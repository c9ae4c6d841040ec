/* Secrets in the SSLKEYLOGFILE format (RFC 9850). The file is read only as far as a look-up needs,
 * so it may still be growing. Start from {0}. */
#pragma once

#include <sys/queue.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/map.h"
#include "base/text.h"

enum { TLS_RANDOM_SIZE = 32, MAX_SECRET_SIZE = 48, MAX_KEY_LOG_SESSIONS = 250000 };

struct tls_secret {
    uint8_t bytes[MAX_SECRET_SIZE];
    uint8_t size; /* 0 if it is not known */
};

/* Handshake secrets are not stored: only application data is decrypted. */
struct session_secrets {
    struct tls_secret master;         /* TLS 1.2 */
    struct tls_secret client, server; /* TLS 1.3 */
};

struct key_log {
    bool has_file;
    int descriptor;
    struct text partial_line;
    struct map sessions;
    STAILQ_HEAD(, logged_session) by_age;
};

bool key_log_open(struct key_log *log, const char *path, struct error *error);

/* Adds complete `lines` from another source, such as a pcapng block. */
void key_log_add(struct key_log *log, struct bytes lines);

/* Returns NULL unless `log` has all secrets for `client_random`. Valid until the next call. */
const struct session_secrets *key_log_find(struct key_log *log,
                                           const uint8_t client_random[TLS_RANDOM_SIZE]);

void key_log_free(struct key_log *log);
