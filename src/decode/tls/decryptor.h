/* Decrypts the records of one direction in order, across key updates and lost records. */
#pragma once

#include "decode/tls/cipher.h"

struct decryptor {
    struct tls_cipher cipher;
    uint64_t sequence;         /* of the next record, unless some were lost */
    uint64_t max_lost_records; /* since the last record that was decrypted */
    bool is_key_verified;      /* at least one record has been decrypted */
    unsigned failure_count;    /* consecutive */
};

/* Accounts for a `record` that is partly or wholly missing. */
void decryptor_skip_record(struct decryptor *decryptor, const struct tls_record *record);

/* Until `is_key_verified`, a failure may be a TLS 1.3 handshake record, which has other keys.
 * `buffer` holds MAX_RECORD_SIZE bytes. */
bool decryptor_decrypt_record(struct decryptor *decryptor, struct crypto_algorithms *algorithms,
                              const struct tls_record *record, uint8_t *buffer,
                              struct tls_plaintext *plaintext);
