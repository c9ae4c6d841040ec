#include "decode/pairing/pairing.h"

#include <stdlib.h>

#include "base/memory.h"
#include "decode/pairing/identity.h"

static void copy_timing(struct pairing *pairing)
{
    const struct byte_stream *stream = pairing->stream;
    pairing->connection.client_partial_rtt = stream->partial_rtts[pairing->client_side];
    pairing->connection.server_partial_rtt = stream->partial_rtts[!pairing->client_side];
    pairing->connection.handshake_duration =
        MAX(pairing->connection.handshake_duration, stream->handshake_duration);
}

struct pairing *pairing_open(struct pairing_context *context, struct byte_stream *stream,
                             unsigned client_side, enum encryption encryption)
{
    struct pairing *pairing = NEW(struct pairing);
    pairing->context = context;
    pairing->stream = stream;
    pairing->client_side = client_side;
    pairing->connection.client = stream->endpoints[client_side];
    pairing->connection.server = stream->endpoints[!client_side];
    if (stream->process)
        pairing->connection.process = *stream->process;
    pairing->connection.opened_at = stream->opened_at;
    pairing->connection.encryption = encryption;
    copy_timing(pairing);
    if (!stream->is_seen_from_start && !stream->starts_idle)
        resync_start_midstream(&pairing->resync);
    stream->protocol = FLOW_REDIS;
    context->losses.connection_count++;
    batch_writer_open_connection(&context->writer, &pairing->connection);
    return pairing;
}

void pairing_count_gap(struct pairing *pairing, unsigned side, const struct chunk *gap)
{
    loss_counters_add_gap(&pairing->context->losses, &pairing->unseen_gaps[side], pairing->stream,
                          side, side == pairing->client_side, gap);
}

static void resolve_unseen_gaps(struct pairing *pairing, unsigned side)
{
    if (UNLIKELY(pairing->unseen_gaps[side].count))
        loss_counters_resolve_unseen_gaps(&pairing->context->losses, &pairing->unseen_gaps[side],
                                          pairing->stream, side, side == pairing->client_side);
}

static FORCE_INLINE void dispatch_chunk(struct pairing *pairing, unsigned side,
                                        const struct chunk *chunk)
{
    if (LIKELY(chunk->data)) {
        pairing->context->losses.captured_bytes += chunk->size;
        resolve_unseen_gaps(pairing, side);
    } else {
        pairing_count_gap(pairing, side, chunk);
    }

    const bool is_from_client = side == pairing->client_side;
    if (is_from_client)
        pairing_consume_requests(pairing, chunk);
    else
        pairing_consume_replies(pairing, chunk);

    struct chunk_summary *summary = is_from_client ? &pairing->client : &pairing->server;
    summary->end_offset = chunk->end_offset;
    summary->peer_offset = MAX(summary->peer_offset, chunk->peer_offset);
    summary->time = chunk->time;
    summary->ends_write = chunk->flags & CHUNK_ENDS_WRITE;
    summary->is_gap = !chunk->data;
}

void pairing_consume_chunk(struct pairing *pairing, unsigned side, const struct chunk *chunk)
{
    dispatch_chunk(pairing, side, chunk);
}

void pairing_emit_update(struct pairing *pairing)
{
    copy_timing(pairing);
    batch_writer_add_plain_event(&pairing->context->writer, &pairing->connection,
                                 CONNECTION_UPDATED, pairing->stream->last_activity_at);
}

static bool starts_replication(const struct exchange *exchange)
{
    const unsigned id = exchange->command->id;
    return id == COMMAND_SYNC || id == COMMAND_PSYNC ||
           (id == COMMAND_REPLCONF && exchange->flags & EXCHANGE_NO_REPLY_EXPECTED);
}

static void apply_command(struct pairing *pairing, const struct exchange *exchange, bool failed)
{
    const unsigned id = exchange->command->id;
    /* Servers before 7.2 reject SETINFO, but its arguments still name the library. */
    if (failed && id != COMMAND_CLIENT_SETINFO)
        return;
    if (starts_replication(exchange))
        pairing->modes.active |= MODE_REPLICA;
    pairing->modes.is_monitoring |= id == COMMAND_MONITOR;
    if (id == COMMAND_RESET)
        pairing->subscriptions = (struct subscriptions){0};
    if (identity_apply_command(&pairing->connection, &pairing->database, exchange))
        pairing_emit_update(pairing);
}

/* Returns true if `reply` proves that the server has the command that it answers. */
static bool proves_command_exists(const struct pairing *pairing, const struct reply *reply)
{
    static const char *const errors[] = {
        "WRONGTYPE ", "MOVED ", "ASK ", "OOM ", "READONLY ", "ERR wrong number of arguments"};
    if (!reply ||
        (pairing->resync.state != RESYNC_SYNCHRONIZED && pairing->resync.pairs.needs_confirmation))
        return false;
    for (size_t i = 0; i < COUNT_OF(errors); i++)
        if (bytes_has_prefix(reply->stored, errors[i]))
            return true;
    return reply->type != REPLY_ERROR;
}

const struct exchange *pairing_finish_command(struct pairing *pairing,
                                              const struct exchange *exchange,
                                              const struct reply *reply)
{
    struct pairing_context *context = pairing->context;
    if (!catalog_is_placeholder(&context->catalog, exchange->command)) {
        apply_command(pairing, exchange, reply && reply->type == REPLY_ERROR);
        return exchange;
    }
    context->resolved_exchange = *exchange;
    request_resolve_name(&context->resolved_exchange, &context->catalog,
                         proves_command_exists(pairing, reply));
    return &context->resolved_exchange;
}

void pairing_release_oldest(struct pairing *pairing, unsigned flags, nanos time)
{
    struct pairing_context *context = pairing->context;
    const struct pending_command *oldest = pending_get_oldest(&pairing->pending);
    const unsigned pending_flags = oldest->exchange.flags;
    const struct exchange *request = pending_flags & PENDING_SPECIAL
                                         ? pairing_finish_command(pairing, &oldest->exchange, NULL)
                                         : &oldest->exchange;
    if (pending_flags & PENDING_UNPAIRABLE)
        flags |= EXCHANGE_UNCERTAIN;
    if (pending_flags & (EXCHANGE_NO_REPLY_EXPECTED | PENDING_UNPAIRABLE) ||
        oldest->exchange.command->id == COMMAND_QUIT)
        flags &= ~(unsigned)EXCHANGE_ABANDONED;
    context->losses.unpaired_commands += flags & EXCHANGE_UNCERTAIN &&
                                         !(pending_flags & EXCHANGE_NO_REPLY_EXPECTED) &&
                                         pairing->stream->is_visible[!pairing->client_side];

    const bool is_guessed =
        pending_flags & PENDING_GUESSED && pairing->resync.is_request_boundary_guessed;
    struct exchange *exchange =
        batch_writer_add_exchange(&context->writer, request, (struct bytes){0},
                                  is_guessed ? &pairing->resync.guessed_commands : NULL);
    exchange->flags = (uint16_t)(pairing_get_exchange_flags(pairing, oldest) | flags);
    exchange->database = pairing->database;
    exchange_clear_reply(exchange, pending_flags & EXCHANGE_NO_REPLY_EXPECTED ? 0 : time);
    pairing->subscriptions.confirmation_count = 0;
    pairing->subscriptions.confirmed_bytes = 0;
    if (!pairing->evicted_count)
        pairing->reply_acks.latest.command_count = exchange->ordinal + 1;
    pending_pop(&pairing->pending, &context->pending_bytes);
}

static enum close_reason get_close_reason(const struct pairing *pairing,
                                          const struct stream_event *close)
{
    const bool is_by_client = close->side == pairing->client_side;
    if (close->close_type == STREAM_SHUTDOWN)
        return is_by_client ? CLOSE_CLIENT_FIN : CLOSE_SERVER_FIN;
    if (close->close_type == STREAM_RESET)
        return is_by_client ? CLOSE_CLIENT_RESET : CLOSE_SERVER_RESET;
    return CLOSE_NONE;
}

static bool has_partial_reply(const struct pairing *pairing, const struct stream_event *close)
{
    if (close->close_type == STREAM_STILL_OPEN || pairing->resync.state != RESYNC_SYNCHRONIZED)
        return false;
    return pairing->replies.state != REPLY_IDLE ||
           (close->close_type == STREAM_RESET &&
            close->received_offsets[!pairing->client_side] < pairing->server.end_offset);
}

static void close_pairing(struct pairing *pairing, const struct stream_event *close)
{
    struct pairing_context *context = pairing->context;
    const struct byte_stream *stream = pairing->stream;
    const bool is_closed = close->close_type != STREAM_STILL_OPEN;
    const bool is_certain = resync_finish(pairing, close->close_type);
    copy_timing(pairing);
    struct connection_event event = {
        .type = CONNECTION_CLOSED,
        .time = close->time,
        .close_reason = get_close_reason(pairing, close),
        .has_partial_reply = has_partial_reply(pairing, close),
    };

    /* A server disconnects a client whose request exceeds its limits before the request is
     * complete. */
    if (is_closed && close->side != pairing->client_side)
        pairing_truncate_request(pairing, 0);
    const bool is_abandoned = is_closed && is_certain && !pairing->is_refused;
    const unsigned flags =
        (is_abandoned ? EXCHANGE_ABANDONED : 0U) | (is_certain ? 0U : EXCHANGE_UNCERTAIN);
    while (pairing->pending.count)
        pairing_release_oldest(pairing, flags, is_closed ? event.time : context->writer.now);
    event.connection = pairing->connection;
    batch_writer_add_event(&context->writer, &event);

    for (unsigned side = 0; side < 2; side++) {
        pairing->unseen_gaps[side].count |= !stream->is_visible[side] && stream->is_seen_from_start;
        resolve_unseen_gaps(pairing, side);
    }
    request_reader_reset(&pairing->requests, &context->buffers);
    reply_reader_reset(&pairing->replies, &context->buffers.pool);
    block_queue_free(&pairing->pending, &context->pending_bytes);
    reply_acks_free(&pairing->reply_acks);
    free(pairing);
}

/* Between commands, a delayed ACK costs time only while the client waits for a prompt reply. */
static bool is_client_waiting(const struct pairing *pairing)
{
    const struct pending_command *oldest = pending_get_oldest(&pairing->pending);
    return pairing->requests.state != REQUEST_IDLE ||
           (oldest && !(oldest->exchange.flags & EXCHANGE_BLOCKING));
}

void pairing_handle_event(struct pairing *pairing, const struct stream_event *event)
{
    const bool is_client = event->side == pairing->client_side;
    if (event->type == STREAM_RTT_CHANGED)
        pairing_emit_update(pairing);
    else if (event->type == STREAM_CLOSED)
        close_pairing(pairing, event);
    else if (event->type == STREAM_DELAYED_ACK && is_client && is_client_waiting(pairing))
        pairing->ack_delay_ms = pairing_get_ack_delay_ms(event);
    else if (event->type == STREAM_ZERO_WINDOW && is_client)
        batch_writer_add_event(&pairing->context->writer,
                               &(struct connection_event){.type = CONNECTION_ZERO_WINDOW,
                                                          .time = event->time,
                                                          .duration = event->duration,
                                                          .connection = pairing->connection});
}

static void consume_chunk(struct byte_stream *stream, unsigned side, const struct chunk *chunk)
{
    struct pairing *pairing = stream->state;
    dispatch_chunk(pairing, side, chunk);
    stream->buffer = pairing->pending.last;
}

static void handle_event(struct byte_stream *stream, const struct stream_event *event)
{
    pairing_handle_event(stream->state, event);
}

const struct stream_handler pairing_handler = {consume_chunk, handle_event,
                                               offsetof(struct pairing, connection.server)};
