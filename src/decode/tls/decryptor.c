#include "decode/tls/decryptor.h"

enum {
    MIN_RECORD_SIZE = RECORD_HEADER_SIZE + 16 + 3, /* a tag and RESP3's null */
    MAX_SEQUENCE_ATTEMPTS = 1 << 16,
    MAX_SEARCH_BYTES = 32 << 20, /* decrypted in search of one record's number */
    KEY_UPDATE = 24,
};

void decryptor_skip_record(struct decryptor *decryptor, const struct tls_record *record)
{
    if (record->type == RECORD_LOST)
        decryptor->max_lost_records += record->size / MIN_RECORD_SIZE + 1;
    else if (decryptor->is_key_verified)
        decryptor->sequence++;
    else
        decryptor->max_lost_records++;
}

/* Sequence numbers are implicit, so each candidate is tried until one authenticates `record`. */
static bool find_sequence(struct decryptor *decryptor, struct tls_cipher *cipher, uint64_t first,
                          const struct tls_record *record, uint8_t *buffer,
                          struct tls_plaintext *plaintext)
{
    const uint64_t max_lost_records =
        decryptor->max_lost_records
            ? MIN(decryptor->max_lost_records,
                  MIN(MAX_SEQUENCE_ATTEMPTS, MAX_SEARCH_BYTES / record->size))
            : 0;
    for (uint64_t sequence = first; sequence <= first + max_lost_records; sequence++)
        if (cipher_decrypt_record(cipher, sequence, record, buffer, plaintext)) {
            decryptor->sequence = sequence + 1;
            return true;
        }
    return false;
}

static void replace_cipher(struct decryptor *decryptor, struct tls_cipher *next)
{
    cipher_free(&decryptor->cipher);
    decryptor->cipher = *next;
}

/* The key update itself may have been lost. */
static bool decrypt_with_next_keys(struct decryptor *decryptor,
                                   struct crypto_algorithms *algorithms,
                                   const struct tls_record *record, uint8_t *buffer,
                                   struct tls_plaintext *plaintext)
{
    struct tls_cipher next;
    const bool is_decrypted = cipher_init_next(&next, algorithms, &decryptor->cipher) &&
                              find_sequence(decryptor, &next, 0, record, buffer, plaintext);
    if (is_decrypted)
        replace_cipher(decryptor, &next);
    else
        cipher_free(&next);
    return is_decrypted;
}

/* A key update ends its record, where it may follow session tickets. */
static bool has_key_update(const struct tls_plaintext *plaintext)
{
    const struct bytes messages = plaintext->content;
    for (size_t offset = 0; plaintext->type == RECORD_HANDSHAKE && offset + 4 < messages.size;
         offset += 4 + (read_be32(messages.data + offset) & 0xffffff))
        if (messages.data[offset] == KEY_UPDATE && offset + 5 == messages.size)
            return true;
    return false;
}

static void update_keys(struct decryptor *decryptor, struct crypto_algorithms *algorithms)
{
    struct tls_cipher next;
    if (cipher_init_next(&next, algorithms, &decryptor->cipher)) {
        replace_cipher(decryptor, &next);
        decryptor->sequence = 0;
    } else {
        cipher_free(&next);
    }
}

bool decryptor_decrypt_record(struct decryptor *decryptor, struct crypto_algorithms *algorithms,
                              const struct tls_record *record, uint8_t *buffer,
                              struct tls_plaintext *plaintext)
{
    if (!find_sequence(decryptor, &decryptor->cipher, decryptor->sequence, record, buffer,
                       plaintext) &&
        !(decryptor->is_key_verified &&
          decrypt_with_next_keys(decryptor, algorithms, record, buffer, plaintext))) {
        decryptor->failure_count++;
        decryptor->max_lost_records += decryptor->is_key_verified;
        return false;
    }
    decryptor->is_key_verified = true;
    decryptor->max_lost_records = decryptor->failure_count = 0;
    if (has_key_update(plaintext))
        update_keys(decryptor, algorithms);
    return true;
}
