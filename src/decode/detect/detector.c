#include "decode/detect/detector.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "decode/resp/signatures.h"

enum { REDIS_PORT = 6379, SENTINEL_PORT = 26379, FIRST_EPHEMERAL_PORT = 32768 };
enum { MAX_CHUNKS = 96, MAX_STREAM_BYTES = 128 << 10, MAX_TOTAL_BYTES = 8 << 20 };
/* A stream with no RESP signature in this much data is ignored. */
enum { UNRECOGNIZED_CHUNKS = 6, UNRECOGNIZED_BYTES = 128 };

struct buffered_chunk {
    struct chunk chunk;
    uint32_t offset; /* in stream_probe.bytes[side] */
    uint8_t side;
    bool is_incomplete; /* more bytes are needed to classify its start */
};

struct stream_probe {
    struct detector *detector;
    int server_side; /* -1 if unknown */
    bool has_redis_port;
    bool had_gap[2];
    unsigned signatures[2]; /* a bit for each enum signature */
    const char *protocol;
    uint64_t dropped_bytes;
    struct text bytes[2];
    struct buffered_chunk *chunks;
    size_t count, capacity;
};

static struct endpoint *get_server_slot(struct detector *detector, const struct endpoint *endpoint)
{
    return &detector->servers[hash_bytes(endpoint, sizeof *endpoint) % COUNT_OF(detector->servers)];
}

static bool is_redis_server(struct detector *detector, const struct endpoint *endpoint)
{
    for (size_t i = 0; i < detector->port_count; i++)
        if (detector->ports[i] == endpoint->port)
            return true;
    return !detector->port_count &&
           (endpoint->port == REDIS_PORT || endpoint->port == SENTINEL_PORT ||
            endpoint_equal(get_server_slot(detector, endpoint), endpoint));
}

static bool has_signature(const struct stream_probe *probe, unsigned side, enum signature signature)
{
    return probe->signatures[side] >> signature & 1;
}

static size_t get_buffered_size(const struct stream_probe *probe)
{
    return probe->bytes[0].size + probe->bytes[1].size;
}

static void drop_chunks(struct stream_probe *probe)
{
    probe->detector->buffered_bytes -=
        get_buffered_size(probe) + probe->count * sizeof *probe->chunks;
    text_free(&probe->bytes[0]);
    text_free(&probe->bytes[1]);
    probe->count = 0;
}

static void free_probe(struct stream_probe *probe)
{
    drop_chunks(probe);
    free(probe->chunks);
    free(probe);
}

/* Delivers the buffered chunks to the new handler of `stream`, and frees `probe`. */
static void replay_chunks(struct stream_probe *probe, struct byte_stream *stream)
{
    for (size_t i = 0; i < probe->count && stream->handler; i++) {
        struct buffered_chunk *buffered = &probe->chunks[i];
        if (buffered->chunk.data)
            buffered->chunk.data =
                (const uint8_t *)probe->bytes[buffered->side].data + buffered->offset;
        stream->handler->consume_chunk(stream, buffered->side, &buffered->chunk);
    }
    free_probe(probe);
}

static void accept_stream(struct stream_probe *probe, struct byte_stream *stream,
                          unsigned client_side)
{
    struct pairing_context *context = probe->detector->context;
    struct pairing *pairing =
        pairing_open(context, stream, client_side,
                     stream->is_decrypted ? ENCRYPTION_DECRYPTED : ENCRYPTION_NONE);
    if (probe->dropped_bytes) {
        context->losses.captured_bytes += probe->dropped_bytes;
        pairing_count_skipped_bytes(pairing, probe->dropped_bytes);
        resync_start_midstream(&pairing->resync);
    }
    if (stream->is_seen_from_start || has_signature(probe, !client_side, SIGNATURE_REPLY))
        *get_server_slot(probe->detector, &stream->endpoints[!client_side]) =
            stream->endpoints[!client_side];
    stream->handler = &pairing_handler;
    stream->state = pairing;
    replay_chunks(probe, stream);
}

static unsigned get_lower_port_side(const struct byte_stream *stream)
{
    return stream->endpoints[1].port < stream->endpoints[0].port;
}

static void ignore_stream(struct stream_probe *probe, struct byte_stream *stream, bool is_retryable)
{
    struct pairing_context *context = probe->detector->context;
    const unsigned server_side =
        probe->server_side < 0 ? get_lower_port_side(stream) : (unsigned)probe->server_side;
    if (get_buffered_size(probe) || probe->dropped_bytes)
        loss_counters_add_other_traffic(&context->losses, probe->protocol,
                                        stream->endpoints[server_side].port);
    byte_stream_ignore(stream, is_retryable);
    free_probe(probe);
}

static bool has_client_signature(const struct stream_probe *probe, unsigned side)
{
    return has_signature(probe, side, SIGNATURE_COMMAND) ||
           has_signature(probe, side, SIGNATURE_REPLICA);
}

static bool has_server_signature(const struct stream_probe *probe, unsigned side)
{
    return has_signature(probe, side, SIGNATURE_REPLY) ||
           has_signature(probe, side, SIGNATURE_UNKNOWN_COMMAND);
}

/* Returns true if `stream` is Redis with side `client` as its client. */
static bool is_redis(const struct stream_probe *probe, const struct byte_stream *stream,
                     unsigned client)
{
    const unsigned server = !client;
    const bool is_inline = has_signature(probe, client, SIGNATURE_INLINE_COMMAND);
    if (has_signature(probe, client, SIGNATURE_REPLICA) ||
        has_signature(probe, server, SIGNATURE_PUSH) ||
        ((has_client_signature(probe, client) || is_inline) && has_server_signature(probe, server)))
        return true;
    if (probe->server_side < 0)
        return false;
    if (has_client_signature(probe, client) ||
        has_signature(probe, client, SIGNATURE_UNKNOWN_COMMAND))
        return true;
    return probe->has_redis_port &&
           (is_inline || has_server_signature(probe, server) ||
            has_client_signature(probe, server) ||
            (stream->is_seen_from_start && has_signature(probe, client, SIGNATURE_TEXT_LINE) &&
             !probe->protocol));
}

/* Returns the client's side, or -1. With `is_final`, evidence from one side is enough. */
static int find_client_side(const struct stream_probe *probe, const struct byte_stream *stream,
                            bool is_final)
{
    const unsigned likely_client =
        probe->server_side < 0 ? !get_lower_port_side(stream) : (unsigned)!probe->server_side;
    if (is_redis(probe, stream, likely_client))
        return (int)likely_client;
    if (probe->server_side < 0 && is_redis(probe, stream, !likely_client))
        return !likely_client;
    if (!is_final)
        return -1;
    const bool has_replies_only =
        !stream->is_visible[likely_client] && has_signature(probe, !likely_client, SIGNATURE_REPLY);
    if (has_client_signature(probe, likely_client) || (has_replies_only && !probe->protocol))
        return (int)likely_client;
    if (!has_client_signature(probe, !likely_client))
        return -1;
    /* Unanswered commands from a service port to an ephemeral port are a replication stream. */
    const bool is_replication = stream->endpoints[!likely_client].port < FIRST_EPHEMERAL_PORT &&
                                stream->endpoints[likely_client].port >= FIRST_EPHEMERAL_PORT;
    return (int)(is_replication || probe->server_side >= 0 ? likely_client : !likely_client);
}

/* Returns true if the stream was accepted or ignored, and `probe` freed. */
static bool classify_chunk(struct stream_probe *probe, struct byte_stream *stream,
                           struct buffered_chunk *buffered)
{
    const struct text *text = &probe->bytes[buffered->side];
    const struct stream_prefix prefix = {
        .bytes = {(const uint8_t *)text->data + buffered->offset, text->size - buffered->offset},
        .side = buffered->side,
        .is_stream_start = stream->is_seen_from_start && !buffered->offset &&
                           !probe->had_gap[buffered->side] && !probe->dropped_bytes,
        .server_side = probe->server_side,
        .has_redis_port = probe->has_redis_port,
    };
    const enum probe_result tls_result =
        tls_decoder_probe_stream(probe->detector->tls, stream, &prefix);
    if (tls_result == PROBE_ACCEPTED) {
        replay_chunks(probe, stream);
        return true;
    }
    const enum signature signature = signature_classify(prefix.bytes);
    buffered->is_incomplete = tls_result == PROBE_INCOMPLETE || signature == SIGNATURE_INCOMPLETE;
    if (signature != SIGNATURE_NONE && signature != SIGNATURE_INCOMPLETE &&
        (signature != SIGNATURE_TEXT_LINE || prefix.is_stream_start))
        probe->signatures[buffered->side] |= 1U << signature;
    const char *protocol =
        signature == SIGNATURE_NONE && tls_result == PROBE_REJECTED && !probe->protocol
            ? signature_find_other_protocol(prefix.bytes)
            : NULL;
    probe->protocol = protocol ? protocol : probe->protocol;
    if (protocol && prefix.is_stream_start && !has_client_signature(probe, 0) &&
        !(probe->has_redis_port && buffered->side == 1)) {
        ignore_stream(probe, stream, false);
        return true;
    }
    return false;
}

static void buffer_chunk(struct stream_probe *probe, unsigned side, const struct chunk *chunk)
{
    RESERVE(probe->chunks, probe->capacity, probe->count + 1);
    probe->chunks[probe->count++] = (struct buffered_chunk){
        *chunk, (uint32_t)probe->bytes[side].size, (uint8_t)side, chunk->data != NULL};
    probe->detector->buffered_bytes += sizeof *probe->chunks;
    if (chunk->data) {
        text_add_bytes(&probe->bytes[side], chunk->data, chunk->size);
        probe->detector->buffered_bytes += chunk->size;
    } else {
        probe->had_gap[side] = true;
    }
}

static bool is_probe_exhausted(const struct stream_probe *probe)
{
    const bool has_no_signature =
        !((probe->signatures[0] | probe->signatures[1]) & ~(1U << SIGNATURE_TEXT_LINE));
    return probe->count >= MAX_CHUNKS || get_buffered_size(probe) >= MAX_STREAM_BYTES ||
           probe->detector->buffered_bytes >= MAX_TOTAL_BYTES ||
           (has_no_signature && probe->count >= UNRECOGNIZED_CHUNKS &&
            get_buffered_size(probe) >= UNRECOGNIZED_BYTES);
}

static void consume_chunk(struct byte_stream *stream, unsigned side, const struct chunk *chunk)
{
    struct stream_probe *probe = stream->state;
    buffer_chunk(probe, side, chunk);
    for (struct buffered_chunk *buffered = probe->chunks; buffered < probe->chunks + probe->count;
         buffered++) {
        buffered->is_incomplete &= buffered->side != side || chunk->data;
        if (buffered->side == side && buffered->is_incomplete &&
            classify_chunk(probe, stream, buffered))
            return;
    }
    const bool is_one_way = chunk->flags & CHUNK_UNSEEN && probe->count >= UNRECOGNIZED_CHUNKS;
    const bool is_final = is_probe_exhausted(probe);
    const int client_side = find_client_side(probe, stream, is_final || is_one_way);
    if (client_side >= 0) {
        accept_stream(probe, stream, (unsigned)client_side);
    } else if (is_final && probe->has_redis_port) {
        probe->dropped_bytes += get_buffered_size(probe);
        drop_chunks(probe);
    } else if (is_final) {
        ignore_stream(probe, stream, true);
    }
}

static void handle_event(struct byte_stream *stream, const struct stream_event *event)
{
    if (event->type != STREAM_CLOSED)
        return;
    struct stream_probe *probe = stream->state;
    const int client_side = find_client_side(probe, stream, true);
    if (client_side < 0) {
        ignore_stream(probe, stream, true);
        return;
    }
    accept_stream(probe, stream, (unsigned)client_side);
    byte_stream_deliver_event(stream, event);
}

static void start_probe(struct byte_stream *stream, unsigned side, const struct chunk *chunk)
{
    static const struct stream_handler probe_handler = {consume_chunk, handle_event, 0};
    struct detector *detector = stream->state;
    const bool is_first_server =
        !stream->is_seen_from_start && is_redis_server(detector, &stream->endpoints[0]);
    const bool is_second_server = is_redis_server(detector, &stream->endpoints[1]);
    if (detector->port_count && !is_first_server && !is_second_server) {

        loss_counters_add_other_traffic(&detector->context->losses, NULL,
                                        stream->endpoints[get_lower_port_side(stream)].port);
        byte_stream_ignore(stream, false);
        return;
    }
    struct stream_probe *probe = NEW(struct stream_probe);
    probe->detector = detector;
    probe->has_redis_port = is_first_server || is_second_server;
    probe->server_side = -1;
    if (stream->is_seen_from_start || is_first_server != is_second_server)
        probe->server_side = !is_first_server;
    stream->handler = &probe_handler;
    stream->state = probe;
    consume_chunk(stream, side, chunk);
}

static void ignore_event(struct byte_stream *stream, const struct stream_event *event)
{
    (void)stream, (void)event;
}

void detector_open_stream(struct detector *detector, struct byte_stream *stream)
{
    /* A probe is allocated only for a stream that carries data. */
    static const struct stream_handler initial_handler = {start_probe, ignore_event, 0};
    stream->handler = &initial_handler;
    stream->state = detector;
    if (detector->context->losses.stream_count++ == 0)
        detector->context->started_at = stream->opened_at;
}

/* A stream that was joined within a long value is recognized at its next command. */
bool detector_retry_stream(struct detector *detector, struct bytes data, uint64_t skipped_bytes)
{
    if (data.data[0] != '*' || signature_classify(data) != SIGNATURE_COMMAND)
        return false;
    detector->context->losses.skipped_bytes += skipped_bytes;
    return true;
}
