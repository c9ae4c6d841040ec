#include "decode/tls/session.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "decode/resp/signatures.h"
#include "decode/tls/inference.h"

/* How long to wait for a key to appear in the key log, or for more of an encrypted reply. */
#define TLS_TIMEOUT SECOND

enum { MAX_QUEUED_BYTES = 32 << 20, RECORDS_TO_REJECT_KEY = 24, MAX_FAILURES = 8 };

struct queued_record {
    struct tls_record record; /* `record.body` is an owned copy */
    enum tls_role sender;
    bool is_handshake;
};

enum tls_state { TLS_UNDECIDED, TLS_DECRYPTING, TLS_INFERRING, TLS_IGNORED };

struct tls_session {
    struct tls_decoder *decoder;
    struct byte_stream *stream;
    struct pairing *pairing; /* NULL while the state is TLS_UNDECIDED */
    enum tls_state state;
    unsigned client_side;
    bool is_redis;
    struct record_framer framers[2]; /* indexed by enum tls_role, as is `decryptors` */
    struct tls_handshake handshake;

    bool has_keys;
    enum tls_outcome outcome; /* the outcome if the session had to be decided now */
    struct decryptor decryptors[2];
    struct queued_record *queued;
    size_t queued_count, queued_capacity, tried_count;
    nanos first_data_at; /* of the first record after the handshake; 0 before that */

    struct tls_inference inference;
    nanos deadline; /* 0 if none is set */
    TAILQ_ENTRY(tls_session) deadline_link;
};

static inline unsigned get_side(const struct tls_session *session, enum tls_role role)
{
    return session->client_side ^ (role == TLS_SERVER);
}

static inline const struct endpoint *get_endpoint(const struct tls_session *session,
                                                  enum tls_role role)
{
    return &session->stream->endpoints[get_side(session, role)];
}

static void set_deadline(struct tls_session *session, nanos deadline)
{
    if (session->deadline)
        TAILQ_REMOVE(&session->decoder->deadlines, session, deadline_link);
    session->deadline = deadline;
    if (deadline)
        TAILQ_INSERT_TAIL(&session->decoder->deadlines, session, deadline_link);
}

static void update_handshake_duration(struct tls_session *session)
{
    const nanos handshake_duration = session->handshake.ended_at - session->stream->opened_at;
    if (session->pairing && session->stream->handshake_duration &&
        handshake_duration > session->pairing->connection.handshake_duration) {
        session->pairing->connection.handshake_duration = handshake_duration;
        pairing_emit_update(session->pairing);
    }
}

static void set_outcome(struct tls_session *session, enum tls_outcome outcome)
{
    const enum encryption encryption =
        outcome == TLS_DECRYPTED ? ENCRYPTION_DECRYPTED : ENCRYPTION_OPAQUE;
    tls_counters_add_connection(&session->decoder->counters, outcome,
                                get_endpoint(session, TLS_CLIENT));
    set_deadline(session, 0);
    session->state = outcome == TLS_DECRYPTED ? TLS_DECRYPTING : TLS_INFERRING;
    if (session->pairing) {
        session->pairing->connection.encryption = encryption;
        pairing_emit_update(session->pairing);
    } else {
        session->pairing = pairing_open(session->decoder->context, session->stream,
                                        session->client_side, encryption);
        update_handshake_duration(session);
    }
    if (session->state == TLS_INFERRING)
        inference_init(&session->inference, session->pairing, &session->handshake);
}

static void infer_from_record(struct tls_session *session, enum tls_role sender,
                              const struct tls_record *record)
{
    inference_add_record(&session->inference, sender, record);
    if (record->type != RECORD_LOST)
        session->decoder->context->losses.captured_bytes += record->size;
    if (record->type == RECORD_LOST) {
        const struct chunk gap = record_to_chunk(record, NULL, record->size);
        pairing_count_gap(session->pairing, get_side(session, sender), &gap);
        batch_writer_add_plain_event(&session->decoder->context->writer,
                                     &session->pairing->connection, CONNECTION_LOST_DATA,
                                     record->ended_at);
    }
}

static uint64_t hash_endpoint(const struct endpoint *server)
{
    return hash_bytes(server, sizeof *server);
}

bool tls_session_is_redis_server(const struct tls_decoder *decoder, const struct endpoint *server)
{
    const uint64_t hash = hash_endpoint(server);
    return decoder->redis_servers[hash % COUNT_OF(decoder->redis_servers)] == hash;
}

/* The plaintext size of an incomplete record is known; that of lost records is not. */
static void forward_gap(struct tls_session *session, enum tls_role sender,
                        const struct tls_record *record)
{
    const struct decryptor *decryptor = &session->decryptors[sender];
    const uint32_t overhead = cipher_get_overhead(&decryptor->cipher);
    struct chunk gap = record_to_chunk(record, NULL, record->size);
    if (record->type == RECORD_DATA && !record->is_complete && decryptor->is_key_verified &&
        record->size > overhead)
        gap.size -= overhead;
    else
        gap.flags |= CHUNK_UNKNOWN_SIZE;
    if (record->type == RECORD_DATA || record->type == RECORD_LOST)
        pairing_consume_chunk(session->pairing, get_side(session, sender), &gap);
}

/* Of the records tried so far, only the incomplete ones still need forwarding, as gaps. */
static void start_decrypting(struct tls_session *session)
{
    set_outcome(session, TLS_DECRYPTED);
    for (size_t i = 0; i < session->tried_count; i++) {
        const struct queued_record *queued = &session->queued[i];
        if (!queued->record.is_complete && !queued->is_handshake)
            forward_gap(session, queued->sender, &queued->record);
    }
}

/* If `record` spans packets, its first byte is forwarded separately, with its own timestamp. */
static void forward_plaintext(struct tls_session *session, enum tls_role sender,
                              const struct tls_record *record, struct bytes content)
{
    struct chunk chunk = record_to_chunk(record, content.data, content.size);
    if (record->started_at != record->ended_at && content.size > 1) {
        chunk.data++;
        chunk.size--;
        const struct chunk first = {.data = content.data,
                                    .size = 1,
                                    .end_offset = chunk.end_offset - chunk.size,
                                    .peer_offset = record->peer_offset,
                                    .time = record->started_at};
        pairing_consume_chunk(session->pairing, get_side(session, sender), &first);
    }
    pairing_consume_chunk(session->pairing, get_side(session, sender), &chunk);
}

/* Returns true if the first plaintext, `content`, is RESP, and then remembers the server. */
static bool recognize_redis(struct tls_session *session, struct bytes content)
{

    const enum signature signature = signature_classify(content);
    if (signature == SIGNATURE_NONE || signature == SIGNATURE_TEXT_LINE ||
        signature_find_other_protocol(content))
        return false;
    const uint64_t hash = hash_endpoint(get_endpoint(session, TLS_SERVER));
    session->decoder->redis_servers[hash % COUNT_OF(session->decoder->redis_servers)] = hash;
    return true;
}

static void handle_decryption_failure(struct tls_session *session, enum tls_role sender,
                                      const struct tls_record *record)
{
    if (session->state == TLS_UNDECIDED) {
        session->outcome = TLS_KEY_WRONG;
        return;
    }
    forward_gap(session, sender, record);
    const struct decryptor *decryptor = &session->decryptors[sender];
    if (record->is_complete && decryptor->failure_count >= MAX_FAILURES)
        set_outcome(session, decryptor->is_key_verified ? TLS_KEYS_LOST : TLS_KEY_WRONG);
}

static void decrypt_record(struct tls_session *session, enum tls_role sender,
                           const struct tls_record *record, bool is_handshake)
{
    struct tls_decoder *decoder = session->decoder;
    struct decryptor *decryptor = &session->decryptors[sender];
    struct tls_plaintext plaintext;
    if (!record->body) {
        decryptor_skip_record(decryptor, record);
        if (session->state == TLS_DECRYPTING && !is_handshake)
            forward_gap(session, sender, record);
        return;
    }
    if (!decryptor_decrypt_record(decryptor, &decoder->algorithms, record, decoder->plaintext,
                                  &plaintext)) {
        if (!is_handshake)
            handle_decryption_failure(session, sender, record);
        return;
    }
    if (plaintext.type != RECORD_DATA || plaintext.content.size == 0)
        return;
    if (session->state == TLS_UNDECIDED && !session->is_redis &&
        !recognize_redis(session, plaintext.content)) {
        session->state = TLS_IGNORED;
        return;
    }
    if (session->state == TLS_UNDECIDED)
        start_decrypting(session);
    forward_plaintext(session, sender, record, plaintext.content);
}

static void process_record(struct tls_session *session, enum tls_role sender,
                           const struct tls_record *record, bool is_handshake)
{
    if (session->state != TLS_INFERRING)
        decrypt_record(session, sender, record, is_handshake);
    else if (!is_handshake)
        infer_from_record(session, sender, record);
}

/* Returns TLS_DECRYPTED if the keys were loaded, or else the reason why not. */
static enum tls_outcome load_keys(struct tls_session *session)
{
    struct tls_decoder *decoder = session->decoder;
    const struct tls_handshake *handshake = &session->handshake;
    if (!decoder->has_keys)
        return TLS_NO_KEY_LOG;
    if (!handshake->has_hello[TLS_CLIENT] || !handshake->has_hello[TLS_SERVER])
        return TLS_HANDSHAKE_MISSED;
    if (!cipher_is_supported(handshake->suite))
        return TLS_CIPHER_UNSUPPORTED;
    const struct session_secrets *secrets =
        key_log_find(&decoder->key_log, handshake->random[TLS_CLIENT]);
    if (!secrets)
        return TLS_KEY_MISSING;
    session->has_keys = true;
    for (enum tls_role role = TLS_CLIENT; role <= TLS_SERVER; role++) {
        struct decryptor *decryptor = &session->decryptors[role];
        cipher_free(&decryptor->cipher);
        session->has_keys &=
            cipher_init(&decryptor->cipher, &decoder->algorithms, handshake, secrets, role);
        decryptor->sequence = handshake->is_tls13 ? 0 : 1; /* TLS 1.2 has used 0 for Finished */
    }
    return session->has_keys ? TLS_DECRYPTED : TLS_KEY_WRONG;
}

static size_t get_queued_size(const struct tls_record *record)
{
    return sizeof(struct queued_record) + (record->body ? record->size : 0);
}

static void enqueue_record(struct tls_session *session, enum tls_role sender,
                           struct tls_record record, bool is_handshake)
{
    if (record.body)
        record.body = memcpy(memory_resize(NULL, record.size, 1), record.body, record.size);
    RESERVE(session->queued, session->queued_capacity, session->queued_count + 1);
    session->queued[session->queued_count++] = (struct queued_record){record, sender, is_handshake};
    session->decoder->queued_bytes += get_queued_size(&record);
    if (is_handshake || session->first_data_at)
        return;
    session->first_data_at = record.ended_at;
    if (session->is_redis)
        set_deadline(session, record.ended_at + TLS_TIMEOUT);
}

static void free_queue(struct tls_session *session)
{
    for (size_t i = 0; i < session->queued_count; i++) {
        session->decoder->queued_bytes -= get_queued_size(&session->queued[i].record);
        free((void *)session->queued[i].record.body);
    }
    free(session->queued);
    session->queued = NULL;
    session->queued_count = session->queued_capacity = session->tried_count = 0;
}

static void process_queued_record(struct tls_session *session, const struct queued_record *queued)
{
    process_record(session, queued->sender, &queued->record, queued->is_handshake);
}

static void try_keys(struct tls_session *session)
{
    if (!session->has_keys)
        session->outcome = load_keys(session);
    for (; session->has_keys && session->tried_count < session->queued_count &&
           session->state != TLS_IGNORED;
         session->tried_count++)
        process_queued_record(session, &session->queued[session->tried_count]);
    if (session->state != TLS_UNDECIDED)
        free_queue(session);
}

/* Decides between decryption and inference without waiting any longer for keys. */
static void force_outcome(struct tls_session *session)
{
    if (session->state == TLS_UNDECIDED)
        try_keys(session);
    if (session->state != TLS_UNDECIDED)
        return;
    if (!session->is_redis) {
        session->state = TLS_IGNORED;
    } else if (session->outcome == TLS_DECRYPTED) {
        start_decrypting(session);
    } else {
        set_outcome(session, session->outcome);
        for (size_t i = 0; i < session->queued_count; i++)
            process_queued_record(session, &session->queued[i]);
    }
    free_queue(session);
}

static bool can_wait_for_keys(const struct tls_session *session, nanos now)
{
    if (session->decoder->queued_bytes > MAX_QUEUED_BYTES)
        return false;
    if (!session->first_data_at || session->outcome == TLS_DECRYPTED)
        return true;
    if (now - session->first_data_at >= TLS_TIMEOUT)
        return false;
    /* A record that failed to decrypt may have been part of the handshake. */
    if (session->outcome == TLS_KEY_WRONG)
        return session->queued_count < RECORDS_TO_REJECT_KEY;
    return session->outcome == TLS_KEY_MISSING && session->decoder->key_log.has_file;
}

static void handle_undecided_record(struct tls_session *session, enum tls_role sender,
                                    const struct tls_record *record, bool is_handshake)
{
    if (is_handshake && !session->decoder->has_keys)
        return;
    enqueue_record(session, sender, *record, is_handshake);
    if (session->first_data_at)
        try_keys(session);
    if (!can_wait_for_keys(session, record->ended_at))
        force_outcome(session);
}

static void handle_record(struct tls_session *session, enum tls_role sender,
                          const struct tls_record *record)
{
    const bool is_handshake = handshake_add_record(&session->handshake, sender, record);
    if (UNLIKELY(is_handshake))
        update_handshake_duration(session);
    if (!session->handshake.is_finished && record->type != RECORD_DATA &&
        record->type != RECORD_LOST)
        return;
    if (LIKELY(session->state != TLS_UNDECIDED))
        process_record(session, sender, record, is_handshake);
    else
        handle_undecided_record(session, sender, record, is_handshake);
}

static void free_session(struct tls_session *session)
{
    set_deadline(session, 0);
    free_queue(session);
    for (enum tls_role role = TLS_CLIENT; role <= TLS_SERVER; role++) {
        framer_free(&session->framers[role]);
        cipher_free(&session->decryptors[role].cipher);
    }
    free(session);
}

static void ignore_session(struct tls_session *session)
{
    struct pairing_context *context = session->decoder->context;
    const uint16_t port = get_endpoint(session, TLS_SERVER)->port;
    loss_counters_add_other_traffic(&context->losses, "TLS", port);
    if (!session->decryptors[TLS_CLIENT].is_key_verified)
        tls_counters_add_other_port(&session->decoder->counters, port);
    byte_stream_ignore(session->stream, false);
    free_session(session);
}

/* A reply is not flushed within a record or during a zero window: it may continue after any pause.
 */
static void run_timeouts(struct tls_decoder *decoder, nanos now)
{
    for (struct tls_session *session;
         (session = TAILQ_FIRST(&decoder->deadlines)) && session->deadline <= now;) {
        set_deadline(session, 0);
        if (session->state == TLS_UNDECIDED)
            force_outcome(session);
        else if (framer_is_between_records(&session->framers[TLS_SERVER]) &&
                 !session->stream->zero_window_since[session->client_side])
            inference_flush_answered(&session->inference);
    }
}

static void consume_chunk(struct byte_stream *stream, unsigned side, const struct chunk *chunk)
{
    struct tls_session *session = stream->state;
    struct tls_decoder *decoder = session->decoder;
    const enum tls_role sender = side == session->client_side ? TLS_CLIENT : TLS_SERVER;
    struct chunk remaining = *chunk;
    struct tls_record record;
    while (session->state != TLS_IGNORED &&
           framer_read_record(&session->framers[sender], &remaining,
                              session->state != TLS_INFERRING, &record))
        handle_record(session, sender, &record);
    if (session->state == TLS_INFERRING)
        set_deadline(session, session->inference.has_exchange ? chunk->time + TLS_TIMEOUT : 0);
    if (session->state == TLS_IGNORED)
        ignore_session(session);
    run_timeouts(decoder, chunk->time);
}

static void close_session(struct tls_session *session, const struct stream_event *close)
{
    force_outcome(session);
    if (session->state == TLS_IGNORED) {
        ignore_session(session);
        return;
    }
    if (session->state == TLS_INFERRING)
        inference_finish(&session->inference, close);
    /* A partial record is a partial reply that the pairing has not seen. */
    if (!framer_is_between_records(&session->framers[TLS_SERVER]))
        session->pairing->server.end_offset = UINT64_MAX;
    pairing_handle_event(session->pairing, close);
    free_session(session);
}

static void handle_event(struct byte_stream *stream, const struct stream_event *event)
{
    struct tls_session *session = stream->state;
    if (event->type == STREAM_CLOSED) {
        close_session(session, event);
        return;
    }
    if (event->type == STREAM_ZERO_WINDOW && session->is_redis)
        force_outcome(session);
    if (event->type == STREAM_DELAYED_ACK && event->side == session->client_side &&
        session->state == TLS_INFERRING)
        inference_add_ack_delay(&session->inference, pairing_get_ack_delay_ms(event));
    else if (session->pairing)
        pairing_handle_event(session->pairing, event);
}

void tls_session_start(struct tls_decoder *decoder, struct byte_stream *stream,
                       unsigned client_side, bool is_redis)
{
    static const struct stream_handler handler = {consume_chunk, handle_event,
                                                  sizeof(struct tls_session)};
    struct tls_session *session = NEW(struct tls_session);
    session->decoder = decoder;
    session->stream = stream;
    session->client_side = client_side;
    session->is_redis = is_redis;
    stream->handler = &handler;
    stream->state = session;
    if (is_redis)
        stream->protocol = FLOW_REDIS;
}
