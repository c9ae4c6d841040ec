/* Infers exchanges from the sizes, times and offsets of records that cannot be decrypted. One
 * exchange represents a round trip: everything that the client sends until the server answers, and
 * that answer. */
#pragma once

#include "decode/pairing/pairing.h"
#include "decode/tls/handshake.h"

struct tls_inference {
    struct pairing *pairing;
    uint32_t overhead; /* what encryption adds to a record's body */
    bool has_exchange;
    struct exchange exchange;
    uint64_t request_offset;     /* the client's offset at the start of `exchange` */
    uint64_t last_request_size;  /* of the client's latest record */
    uint64_t replies_end_offset; /* the server's offset after its latest reply or push */
    bool has_unsolicited_data; /* the server has sent data without a request since the last exchange
                                */
    bool follows_loss;
    bool has_encrypted_alerts; /* TLS 1.3, or an unknown version */
    bool may_get_tickets;
    uint64_t ticket_size; /* of the first record that may have been a session ticket */
};

void inference_init(struct tls_inference *inference, struct pairing *pairing,
                    const struct tls_handshake *handshake);

/* Call for each record after the handshake. */
void inference_add_record(struct tls_inference *inference, enum tls_role sender,
                          const struct tls_record *record);

/* Call when the client's next record has waited `delay_ms` for an ACK. */
void inference_add_ack_delay(struct tls_inference *inference, uint16_t delay_ms);

/* Emits the current exchange if it has a reply. Call when no more of that reply is expected. */
void inference_flush_answered(struct tls_inference *inference);

/* Call with the STREAM_CLOSED event, `close`. */
void inference_finish(struct tls_inference *inference, const struct stream_event *close);
