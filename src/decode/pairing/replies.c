/* The server's side of a pairing: parses replies and pairs them with the pending commands. */
#include "base/macros.h"
#include "decode/pairing/pairing.h"
#include "redis/secrets.h"

/* Returns the part of `reply` that cannot hold credentials. */
static inline struct bytes get_storable_reply(const struct exchange *exchange,
                                              const struct reply *reply)
{
    const bool is_secret = exchange->flags & PENDING_SECRET;
    if (UNLIKELY(reply->errors))
        return secrets_trim_error(reply->stored, is_secret);
    return UNLIKELY(is_secret) && reply->type != REPLY_STATUS ? (struct bytes){0} : reply->stored;
}

/* The reply overrides what the requests implied, as when MULTI was rejected or not captured. */
static inline uint16_t correct_queued_flag(uint16_t flags, const struct reply *reply)
{
    if (reply->type == REPLY_STATUS && bytes_equal(reply->stored, bytes_from_string("QUEUED")))
        return (uint16_t)((flags | EXCHANGE_QUEUED) & ~EXCHANGE_BLOCKING);
    return reply->type == REPLY_ERROR ? flags : (uint16_t)(flags & ~EXCHANGE_QUEUED);
}

/* Pairs `reply`, which ends at `offset` in `last_chunk`, with the oldest command. */
static FORCE_INLINE void pair_reply(struct pairing *pairing, const struct reply *reply,
                                    const struct chunk *last_chunk, uint64_t offset)
{
    struct pairing_context *context = pairing->context;
    struct resync *resync = &pairing->resync;
    const struct pending_command *oldest = pending_get_oldest(&pairing->pending);
    const struct exchange *request = &oldest->exchange;
    if (UNLIKELY(request->flags & PENDING_SPECIAL))
        request = pairing_finish_command(pairing, request, reply);

    const bool is_tentative = resync_is_tentative(resync, oldest);
    unsigned flags = correct_queued_flag(pairing_get_exchange_flags(pairing, oldest), reply);
    if (is_tentative && (int32_t)(request->ordinal - resync->uncertain_until) < 0)
        flags |= EXCHANGE_UNCERTAIN;
    if (UNLIKELY(!last_chunk->data) && !(last_chunk->flags & CHUNK_TRUNCATED))
        flags |= EXCHANGE_UNCERTAIN;
    if (UNLIKELY(last_chunk->flags & CHUNK_REJECTED) && request->command->id != COMMAND_QUIT)
        flags |= EXCHANGE_ABANDONED;

    struct exchange *exchange =
        batch_writer_add_exchange(&context->writer, request, get_storable_reply(request, reply),
                                  is_tentative ? &resync->pairs : NULL);
    exchange->flags = (uint16_t)flags;
    exchange->database = pairing->database;
    exchange->reply_started_at = MAX(pairing->reply_start.time, request->request_ended_at);
    exchange->replied_at = MAX(last_chunk->time, exchange->reply_started_at);
    exchange->reply_type = (uint8_t)reply->type;
    exchange->reply_bytes = reply->size;
    exchange->reply_elements = reply->elements;
    exchange->reply_nulls = reply->nulls;
    exchange->reply_errors = reply->errors;

    pairing->reply_acks.latest = (struct reply_ack){offset, request->ordinal + 1};
    pending_pop(&pairing->pending, &context->pending_bytes);
    pairing_release_unpairable(pairing);
}

static void set_role(struct pairing *pairing, enum connection_role role)
{
    if (pairing->connection.role != ROLE_CLIENT)
        return;
    pairing->connection.role = role;
    pairing_emit_update(pairing);
}

/* One (un)subscribing command is answered by a confirmation for each name. */
static void handle_confirmation(struct pairing *pairing, const struct command *confirmed,
                                struct reply *reply, const struct chunk *chunk, uint64_t offset)
{
    struct subscriptions *subscriptions = &pairing->subscriptions;
    const uint32_t remaining = subscriptions_apply_confirmation(subscriptions, confirmed, reply);
    const struct pending_command *oldest = pending_get_oldest(&pairing->pending);
    if (!resync_allows_pair(pairing, oldest) || oldest->exchange.command != confirmed)
        return;
    const uint32_t name_count = oldest->exchange.argument_count - 1;
    subscriptions->confirmed_bytes += reply->size;
    subscriptions->confirmation_count++;
    if (name_count ? subscriptions->confirmation_count < name_count : remaining)
        return;
    reply->size = subscriptions->confirmed_bytes;
    subscriptions->confirmation_count = 0;
    subscriptions->confirmed_bytes = 0;
    if (!resync_is_tentative(&pairing->resync, oldest) ||
        resync_accept_reply(pairing, reply, chunk->time))
        pair_reply(pairing, reply, chunk, offset);
}

/* An array that looks like a message is data if the oldest command is one that subscribers cannot
 * run. */
static bool may_be_subscribed(const struct pairing *pairing)
{
    const struct pending_command *oldest = pending_get_oldest(&pairing->pending);
    if (pairing->subscriptions.is_resp2_subscriber || !resync_allows_pair(pairing, oldest))
        return true;
    const struct command *command = oldest->exchange.command;
    return command_changes_subscriptions(command) || command->id == COMMAND_PING ||
           command->id == COMMAND_QUIT || command->id == COMMAND_RESET;
}

/* Returns true if `reply` was a push, and so not the single reply to the oldest command. */
static bool handle_push(struct pairing *pairing, struct reply *reply, const struct chunk *chunk,
                        uint64_t offset)
{
    if (reply->type == REPLY_ARRAY && !may_be_subscribed(pairing))
        return false;
    const struct command *confirmed = NULL;
    const enum push_type push_type = push_classify_reply(reply, &confirmed);
    if (push_type == PUSH_CONFIRMATION) {
        handle_confirmation(pairing, confirmed, reply, chunk, offset);
    } else if (push_type == PUSH_MESSAGE) {
        pairing->subscriptions.is_resp2_subscriber |= reply->type == REPLY_ARRAY;
        set_role(pairing, ROLE_SUBSCRIBER);
    } else if (push_type == PUSH_MONITOR_LINE) {
        pairing->modes.is_monitoring = true;
        set_role(pairing, ROLE_MONITOR);
    }
    return push_type != PUSH_NONE;
}

static bool is_refusal(struct bytes error)
{
    return bytes_has_prefix(error, "ERR max number of clients") ||
           bytes_has_prefix(error, "DENIED") || bytes_has_prefix(error, "ERR Protocol error");
}

static void emit_refusal(struct pairing *pairing, const struct reply *reply, nanos time)
{
    struct connection_event event = {
        .type = CONNECTION_REFUSED, .time = time, .connection = pairing->connection};
    const struct bytes error = secrets_trim_error(reply->stored, true);
    if (error.size)
        memcpy(event.error, error.data, MIN(error.size, sizeof event.error - 1));
    batch_writer_add_event(&pairing->context->writer, &event);
}

/* If the server rejects CLIENT REPLY, its error is the first reply from that command on. Returns
 * true if `reply` may be that error. */
static bool rejects_reply_switch(struct pairing *pairing, const struct reply *reply)
{
    const struct pending_command *oldest = pending_get_oldest(&pairing->pending);
    if (oldest && (int32_t)(oldest->exchange.ordinal - pairing->modes.reply_switch_ordinal) < 0)
        return false;
    pairing->modes.is_reply_switch_unconfirmed = false;
    return reply->type == REPLY_ERROR && !bytes_has_prefix(reply->stored, "WRONGTYPE");
}

/* Handles every case in which `reply` may not simply answer the oldest command. Returns true if it
 * does. */
static NEVER_INLINE bool handle_special_reply(struct pairing *pairing, struct reply *reply,
                                              const struct chunk *chunk, uint64_t offset)
{
    if (reply->type == REPLY_NONE || handle_push(pairing, reply, chunk, offset))
        return false;
    /* With subscriptions from before the capture, the count in the confirmations may never reach 0.
     */
    if (pairing->subscriptions.confirmation_count) {
        pairing_release_oldest(pairing, EXCHANGE_UNCERTAIN, chunk->time);
        pairing_release_unpairable(pairing);
    }
    if (pairing->evicted_count) {
        pairing->evicted_count--;
        pairing->reply_acks.latest =
            (struct reply_ack){offset, pairing->reply_acks.latest.command_count + 1};
        return false;
    }
    if (reply->type == REPLY_ERROR && is_refusal(reply->stored)) {
        pairing->is_refused = true;
        if (!pairing->pending.count) {
            emit_refusal(pairing, reply, chunk->time);
            return false;
        }
    }
    const bool is_switch_rejected =
        pairing->modes.is_reply_switch_unconfirmed && rejects_reply_switch(pairing, reply);
    const bool is_expected = pairing->pending.count && !is_switch_rejected;
    if (!is_expected)
        pairing->modes.active &= (uint8_t) ~(MODE_REPLY_OFF | MODE_REPLY_SKIP);
    if (resync_is_tentative(&pairing->resync, pending_get_oldest(&pairing->pending)) &&
        !is_switch_rejected)
        return resync_accept_reply(pairing, reply, chunk->time);
    if (is_expected)
        return true;
    if (pairing->resync.state == RESYNC_SYNCHRONIZED && reply->type == REPLY_ERROR &&
        !is_switch_rejected)
        emit_refusal(pairing, reply, chunk->time);
    resync_lose_replies(pairing, chunk->time);
    return false;
}

static inline bool is_ordinary_reply(const struct pairing *pairing, const struct reply *reply)
{
    const enum reply_type type = reply->type;
    const bool is_ordinary_type = type == REPLY_STRING || type == REPLY_INTEGER ||
                                  type == REPLY_NULL ||
                                  (type == REPLY_STATUS && reply->stored.size <= strlen("QUEUED"));
    return is_ordinary_type && pairing->pending.count && !pairing->evicted_count &&
           !pairing->subscriptions.confirmation_count &&
           pairing->resync.state == RESYNC_SYNCHRONIZED &&
           !pairing->modes.is_reply_switch_unconfirmed;
}

static FORCE_INLINE void handle_reply(struct pairing *pairing, const struct chunk *chunk,
                                      uint64_t offset)
{
    struct reply *reply = &pairing->replies.reply;
    if (LIKELY(is_ordinary_reply(pairing, reply)) ||
        handle_special_reply(pairing, reply, chunk, offset))
        pair_reply(pairing, reply, chunk, offset);
    reply_reader_reset(&pairing->replies, &pairing->context->buffers.pool);
}

static void start_search(struct pairing *pairing, nanos time)
{
    resync_lose_replies(pairing, time);
    reply_reader_reset(&pairing->replies, &pairing->context->buffers.pool);
    pairing->resync.is_searching_replies = true;
}

static NEVER_INLINE void handle_gap(struct pairing *pairing, const struct chunk *gap)
{
    uint64_t remaining = gap->size;
    const enum resp_status status = gap->flags & CHUNK_UNKNOWN_SIZE
                                        ? RESP_INVALID
                                        : reply_reader_skip_gap(&pairing->replies, &remaining);
    if (status == RESP_OK)
        handle_reply(pairing, gap, gap->end_offset - remaining);
    if (status == RESP_INVALID || remaining)
        start_search(pairing, gap->time);
}

/* Replies have no marker to search for, so parsing resumes at the start of a later chunk. */
static void handle_invalid_bytes(struct pairing *pairing, const struct cursor *cursor, nanos time)
{
    pairing_count_skipped_bytes(pairing,
                                pairing->replies.reply.size + cursor_get_remaining(cursor));
    if (pairing->resync.is_reply_boundary_guessed)
        resync_reject_tentative_pairs(pairing);
    start_search(pairing, time);
}

static inline void read_replies(struct pairing *pairing, const struct chunk *chunk)
{
    struct reply_reader *reader = &pairing->replies;
    struct cursor cursor = {chunk->data, chunk->data + chunk->size};
    while (cursor.position < cursor.end && LIKELY(!(pairing->modes.active & MODE_REPLICA))) {
        if (reader->state == REPLY_IDLE) {
            pairing->reply_start.time = chunk->time;
            pairing->reply_start.offset = chunk->end_offset - cursor_get_remaining(&cursor);
            pairing->reply_start.peer_offset = chunk->peer_offset;
        }
        const enum resp_status status =
            reply_reader_read(reader, &pairing->context->buffers.pool, &cursor);
        if (UNLIKELY(status == RESP_INVALID)) {
            handle_invalid_bytes(pairing, &cursor, chunk->time);
            return;
        }
        if (status == RESP_OK)
            handle_reply(pairing, chunk, chunk->end_offset - cursor_get_remaining(&cursor));
    }
}

/* Records whether the server has a backlog, which resync needs if data is lost later. */
static inline void track_backlog(struct pairing *pairing, const struct chunk *chunk)
{
    const struct pending_command *oldest = pending_get_oldest(&pairing->pending);
    uint8_t *backlog_chunks = &pairing->resync.backlog_chunks;
    if (!oldest || (int32_t)(oldest->end_offset - (uint32_t)chunk->peer_offset) > 0)
        *backlog_chunks = 0;
    else if (pairing->replies.state == REPLY_IDLE && *backlog_chunks < UINT8_MAX)
        ++*backlog_chunks;
}

void pairing_consume_replies(struct pairing *pairing, const struct chunk *chunk)
{
    struct resync *resync = &pairing->resync;
    if (UNLIKELY(pairing->modes.active & MODE_REPLICA))
        return;
    reply_acks_begin_chunk(&pairing->reply_acks);
    const bool is_synchronized = LIKELY(resync->state == RESYNC_SYNCHRONIZED);
    if (!is_synchronized)
        resync_begin_reply_chunk(pairing, chunk);
    if (LIKELY(chunk->data))
        read_replies(pairing, chunk);
    else
        handle_gap(pairing, chunk);
    if (UNLIKELY(resync->assumed_flag))
        resync_record_latency(pairing, chunk->time);
    if (is_synchronized)
        track_backlog(pairing, chunk);
    else
        resync_end_reply_chunk(pairing, chunk);
}
