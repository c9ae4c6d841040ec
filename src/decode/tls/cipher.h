/* The keys of one direction of a connection, and the decryption of its records. */
#pragma once

#include <openssl/types.h>

#include "decode/tls/handshake.h"
#include "decode/tls/record.h"

enum { NONCE_SIZE = 12 };

/* libcrypto's algorithms, looked up on first use since that is slow. Start from {0}. */
struct crypto_algorithms {
    EVP_CIPHER *ciphers[3];
    EVP_KDF *expand, *prf;
};

struct tls_cipher {
    EVP_CIPHER_CTX *context;
    const struct cipher_suite *suite;
    uint8_t nonce[NONCE_SIZE];
    struct tls_secret secret; /* TLS 1.3: the next keys are derived from it */
};

struct tls_plaintext {
    enum tls_record_type type;
    struct bytes content;
};

bool cipher_is_supported(uint16_t suite);

/* Returns false if `secrets` lacks the secret for the connection's TLS version. */
bool cipher_init(struct tls_cipher *cipher, struct crypto_algorithms *algorithms,
                 const struct tls_handshake *handshake, const struct session_secrets *secrets,
                 enum tls_role sender);

/* Derives the keys that replace `cipher` after a TLS 1.3 key update. */
bool cipher_init_next(struct tls_cipher *next, struct crypto_algorithms *algorithms,
                      const struct tls_cipher *cipher);

/* Returns false unless `record` authenticates with the number `sequence`. The plaintext is written
 * to `buffer`, which holds MAX_RECORD_SIZE bytes. */
bool cipher_decrypt_record(struct tls_cipher *cipher, uint64_t sequence,
                           const struct tls_record *record, uint8_t *buffer,
                           struct tls_plaintext *plaintext);

/* Returns the size of a record's body minus that of its content, without padding. */
uint32_t cipher_get_overhead(const struct tls_cipher *cipher);

void cipher_free(struct tls_cipher *cipher);
void algorithms_free(struct crypto_algorithms *algorithms);
