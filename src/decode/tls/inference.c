#include "decode/tls/inference.h"

enum {
    TLS13_OVERHEAD = 17,
    TLS12_GCM_OVERHEAD = 24,
    TLS12_CHACHA_OVERHEAD = 16,
    ALERT_SIZE = 2,
    MIN_COMMAND_SIZE = 6,       /* PING\r\n; alerts and key updates are shorter */
    MAX_CLOSE_NOTIFY_SIZE = 36, /* Java's two padded alerts */
    /* No sender splits a message into records this small, so such a record ends one. */
    SMALL_RECORD_SIZE = 1000,
    MIN_TICKET_SIZE = 48,
    MAX_TICKET_SIZE = 4096,
};

/* A client closes its socket right after close_notify, or a round trip later. */
#define MAX_CLOSE_DELAY (10 * MILLISECOND)

void inference_init(struct tls_inference *inference, struct pairing *pairing,
                    const struct tls_handshake *handshake)
{
    *inference = (struct tls_inference){
        .pairing = pairing, .overhead = TLS13_OVERHEAD, .may_get_tickets = handshake->is_tls13};
    inference->has_encrypted_alerts = !handshake->suite || handshake->is_tls13;
    if (!inference->has_encrypted_alerts)
        inference->overhead =
            handshake->suite >> 8 == 0xcc ? TLS12_CHACHA_OVERHEAD : TLS12_GCM_OVERHEAD;
}

static bool is_answered(const struct tls_inference *inference)
{
    return inference->has_exchange && exchange_has_reply(&inference->exchange);
}

static void emit_exchange(struct tls_inference *inference)
{
    struct exchange *exchange = &inference->exchange;
    if (!exchange_has_reply(exchange))
        exchange->reply_started_at = exchange->replied_at = exchange->request_ended_at;
    batch_writer_add_exchange(&inference->pairing->context->writer, exchange, (struct bytes){0},
                              NULL);
    inference->has_exchange = false;
}

static void begin_exchange(struct tls_inference *inference, const struct tls_record *record)
{
    struct pairing *pairing = inference->pairing;
    const bool has_waited =
        record->peer_offset >= inference->replies_end_offset || pairing->ordinal == 0;
    if (inference->has_exchange) {
        inference->exchange.flags |= has_waited ? 0 : EXCHANGE_OVERTAKEN;
        emit_exchange(inference);
    }
    inference->exchange = (struct exchange){
        .sent_at = record->started_at,
        .command = command_get_by_id(COMMAND_ENCRYPTED),
        .connection = pairing->connection.index,
        .ordinal = pairing->ordinal,
        .answered_count = has_waited ? pairing->ordinal : pairing->ordinal - 1,
        .flags =
            EXCHANGE_INFERRED | (has_waited ? EXCHANGE_STARTS_ROUND_TRIP : 0) |
            (inference->follows_loss || inference->has_unsolicited_data ? EXCHANGE_UNCERTAIN : 0)};
    pairing->ordinal++;
    inference->has_exchange = true;
    inference->request_offset = record->end_offset - record->size;
    inference->last_request_size = SMALL_RECORD_SIZE;
    inference->follows_loss = inference->has_unsolicited_data = false;
}

static void handle_request(struct tls_inference *inference, const struct tls_record *record,
                           uint64_t size)
{
    if (size < MIN_COMMAND_SIZE)
        return;
    if (!inference->has_exchange || is_answered(inference))
        begin_exchange(inference, record);
    if (inference->last_request_size < SMALL_RECORD_SIZE)
        inference->exchange.flags |= EXCHANGE_OVERTAKEN;
    inference->last_request_size = size;
    inference->exchange.request_bytes += size;
    inference->exchange.request_ended_at = record->ended_at;
}

static void clear_reply(struct exchange *exchange)
{
    exchange->reply_type = REPLY_NONE;
    exchange->reply_bytes = 0;
}

/* TLS 1.3 servers begin with session tickets of equal size, often after the first command was sent.
 * A single ticket looks like a reply, and counts as one until another record follows. */
static bool is_ticket(struct tls_inference *inference, uint64_t size, bool may_answer)
{
    if (!inference->may_get_tickets)
        return false;
    if (inference->ticket_size == 0 && size >= MIN_TICKET_SIZE && size <= MAX_TICKET_SIZE) {
        inference->ticket_size = size;
        return !may_answer;
    }
    inference->may_get_tickets = false;
    if (inference->pairing->ordinal > 1)
        return false;
    clear_reply(&inference->exchange);
    return size == inference->ticket_size;
}

/* Data that the server sent before it had the request belongs to an earlier request, or to none. */
static void handle_unsolicited_data(struct tls_inference *inference)
{
    struct exchange *exchange = &inference->exchange;
    if (!inference->has_exchange) {
        inference->has_unsolicited_data = true;
    } else if (exchange->ordinal) {
        exchange->flags &= (uint16_t)~EXCHANGE_STARTS_ROUND_TRIP;
        exchange->answered_count = exchange->ordinal - 1;
    }
}

static void handle_reply(struct tls_inference *inference, const struct tls_record *record,
                         uint64_t size)
{
    struct exchange *exchange = &inference->exchange;
    const bool is_answer =
        inference->has_exchange && record->peer_offset > inference->request_offset;
    if (size <= ALERT_SIZE || is_ticket(inference, size, is_answer))
        return;
    inference->pairing->server.end_offset = inference->replies_end_offset = record->end_offset;
    if (!is_answer) {
        handle_unsolicited_data(inference);
        return;
    }
    if (!exchange_has_reply(exchange))
        exchange->reply_started_at = MAX(record->started_at, exchange->request_ended_at);
    exchange->reply_type = REPLY_ENCRYPTED;
    exchange->reply_bytes += size;
    exchange->replied_at = MAX(record->ended_at, exchange->reply_started_at);
    /* Otherwise only the next request or a pause shows that the reply is complete. */
    if (record->flags & CHUNK_ENDS_WRITE && exchange->reply_bytes < SMALL_RECORD_SIZE &&
        exchange->request_bytes < SMALL_RECORD_SIZE && !(exchange->flags & EXCHANGE_OVERTAKEN) &&
        !inference->may_get_tickets)
        emit_exchange(inference);
}

/* A gap may contain any number of round trips, so no exchange spans one. */
static void handle_loss(struct tls_inference *inference, enum tls_role sender,
                        const struct tls_record *record)
{
    if (inference->has_exchange) {
        inference->exchange.flags |= EXCHANGE_UNCERTAIN;
        emit_exchange(inference);
    }
    if (sender == TLS_SERVER)
        inference->replies_end_offset = record->end_offset;
    inference->follows_loss = true;
    inference->may_get_tickets = false;
}

void inference_add_record(struct tls_inference *inference, enum tls_role sender,
                          const struct tls_record *record)
{
    if (record->type == RECORD_LOST)
        handle_loss(inference, sender, record);
    if (record->type != RECORD_DATA)
        return;
    /* Under an unknown version the overhead may be less than is assumed. */
    const uint64_t size = record->size - MIN(record->size, inference->overhead);
    if (sender == TLS_CLIENT)
        handle_request(inference, record, size);
    else
        handle_reply(inference, record, size);
    if (!record->is_complete && !(record->flags & CHUNK_TRUNCATED) && inference->has_exchange)
        inference->exchange.flags |= EXCHANGE_UNCERTAIN;
}

void inference_add_ack_delay(struct tls_inference *inference, uint16_t delay_ms)
{
    if (inference->has_exchange && !is_answered(inference))
        inference->exchange.ack_delay_ms = delay_ms;
}

void inference_flush_answered(struct tls_inference *inference)
{
    if (is_answered(inference))
        emit_exchange(inference);
}

/* Returns true if the unanswered request is a close_notify alert. TLS 1.3 sends that as a data
 * record, which padding can make as large as any request. */
static bool is_close_notify(const struct tls_inference *inference, const struct stream_event *close)
{
    const struct exchange *exchange = &inference->exchange;
    const nanos *partial_rtts = inference->pairing->stream->partial_rtts;
    const nanos rtt = MAX(partial_rtts[0], 0) + MAX(partial_rtts[1], 0);
    const bool precedes_close = close->close_type != STREAM_STILL_OPEN &&
                                close->time - exchange->request_ended_at <= rtt + MAX_CLOSE_DELAY;
    return inference->has_encrypted_alerts &&
           (exchange->request_bytes <= MAX_CLOSE_NOTIFY_SIZE ||
            (precedes_close && exchange->request_bytes == inference->last_request_size));
}

void inference_finish(struct tls_inference *inference, const struct stream_event *close)
{
    if (is_answered(inference) || (inference->has_exchange && !is_close_notify(inference, close)))
        emit_exchange(inference);
}
