#include "decode/tls/handshake.h"

enum {
    RANDOM_OFFSET = 6,      /* after the message's type and length, and a version */
    MAX_CLIENT_RECORDS = 3, /* Certificate, CertificateVerify, Finished */
};

/* A HelloRetryRequest is a ServerHello whose random begins like this. */
static bool is_hello_retry_request(const uint8_t *random)
{
    return read_be32(random) == 0xcf21ad74 && read_be32(random + 4) == 0xe59a6111;
}

static void read_hello(struct tls_handshake *handshake, enum tls_role sender,
                       const struct tls_record *record)
{
    enum { SESSION_ID_OFFSET = RANDOM_OFFSET + TLS_RANDOM_SIZE };
    const uint8_t *body = record->body;
    if (!body || record->size <= SESSION_ID_OFFSET ||
        body[0] != (sender == TLS_CLIENT ? CLIENT_HELLO : SERVER_HELLO))
        return;
    if (sender == TLS_SERVER) {
        const size_t suite_offset = SESSION_ID_OFFSET + 1U + body[SESSION_ID_OFFSET];
        if (record->size < suite_offset + 2 || is_hello_retry_request(body + RANDOM_OFFSET))
            return;
        handshake->suite = read_be16(body + suite_offset);
        handshake->is_tls13 = suite_is_tls13(handshake->suite);
    }
    memcpy(handshake->random[sender], body + RANDOM_OFFSET, TLS_RANDOM_SIZE);
    handshake->has_hello[sender] = true;
}

/* With SHA-256 or SHA-384; Java pads each record by 16 bytes. */
static bool has_size_of_finished(const struct tls_record *record)
{
    return record->size == 53 || record->size == 69 || record->size == 85;
}

/* TLS 1.3 sends most of its handshake as data records. The server's part comes first; the client's
 * ends with Finished, or at the latest when the server sends again. */
static bool add_encrypted_record(struct tls_handshake *handshake, enum tls_role sender,
                                 const struct tls_record *record)
{
    if (!handshake->suite && !handshake->client_record_count)
        handshake->is_tls13 |= handshake->is_started && sender == TLS_SERVER;
    if (!handshake->is_tls13 || (sender == TLS_SERVER && handshake->client_record_count)) {
        handshake->is_finished = true;
        return false;
    }
    if (sender == TLS_CLIENT) {
        const bool is_finished_message = has_size_of_finished(record);
        if (is_finished_message || handshake->client_record_count == 0)
            handshake->ended_at = record->ended_at;
        handshake->is_finished =
            is_finished_message || ++handshake->client_record_count == MAX_CLIENT_RECORDS;
    }
    return true;
}

bool handshake_add_record(struct tls_handshake *handshake, enum tls_role sender,
                          const struct tls_record *record)
{
    if (record->type == RECORD_DATA)
        return !handshake->is_finished && add_encrypted_record(handshake, sender, record);
    if (record->type == RECORD_LOST) /* the server sends no data before the client's Finished */
        return sender == TLS_SERVER && handshake->is_started && !handshake->is_finished &&
               !handshake->client_record_count;
    if (record->type != RECORD_HANDSHAKE && record->type != RECORD_CHANGE_CIPHER)
        return false;
    if (!handshake->is_finished) {
        handshake->is_started = true;
        handshake->ended_at = record->ended_at;
        if (record->type == RECORD_HANDSHAKE && !handshake->has_hello[sender])
            read_hello(handshake, sender, record);
    }
    return true;
}
