#include "decode/pairing/resync.h"

#include "decode/pairing/pairing.h"

/* A wrong assumption pairs replies too early, so it fails at the next real drain: a reply then has
 * no command. It is confirmed after REQUIRED_DRAINS, or after many more if the server had a backlog
 * when the data was lost. */
enum { REQUIRED_DRAINS = 16, REQUIRED_DRAINS_AFTER_BACKLOG = 512, MIN_BACKLOG_CHUNKS = 4 };

/* Without any drain, pending commands may be waiting for replies that were already sent. */
enum { MAX_CHUNKS_WITHOUT_DRAIN = 256 };

#define REPLY_TIMEOUT SECOND

/* A server with a backlog sends replies at its own rate, so the client cannot stay idle for many
 * times the apparent latency without receiving one. */
enum { MIN_IDLE_TO_LATENCY_RATIO = 8 };

static bool is_at_or_before(uint32_t truncated_offset, uint64_t offset)
{
    return (int32_t)((uint32_t)offset - truncated_offset) >= 0;
}

void resync_start_midstream(struct resync *resync)
{
    *resync = (struct resync){
        .state = RESYNC_LOST,
        .is_searching_requests = true,
        .is_searching_replies = true,
        .required_drains = REQUIRED_DRAINS,
        .assumed_flag = EXCHANGE_PAIRING_ASSUMED,
        .guessed_commands.includes_commands = true,
    };
}

void resync_record_idle_time(struct pairing *pairing, nanos time)
{
    struct resync *resync = &pairing->resync;
    if (pairing->pending.count || pairing->requests.state != REQUEST_IDLE)
        return;
    const nanos last_chunk_at = MAX(pairing->client.time, pairing->server.time);
    resync->max_idle_time =
        MAX(resync->max_idle_time,
            time - (last_chunk_at ? last_chunk_at : pairing->context->started_at));
    if (resync->max_idle_time >= MAX(CONFIRMING_IDLE_TIME, 2 * resync->max_latency))
        resync->assumed_flag = 0;
}

void resync_record_latency(struct pairing *pairing, nanos time)
{
    struct resync *resync = &pairing->resync;
    if (!pairing->client.time)
        return;
    resync->max_latency = MAX(resync->max_latency, time - pairing->client.time);
    if (resync->max_latency &&
        resync->max_idle_time > MIN_IDLE_TO_LATENCY_RATIO * resync->max_latency)
        resync->assumed_flag = 0;
}

static void lose_sync(struct pairing *pairing, nanos time)
{
    struct resync *resync = &pairing->resync;
    struct batch_writer *writer = &pairing->context->writer;
    resync->has_lost_data = true;
    if (resync->state == RESYNC_LOST)
        return;
    if (resync->state == RESYNC_SYNCHRONIZED) {
        const bool had_backlog =
            resync->pairs.needs_confirmation && resync->backlog_chunks >= MIN_BACKLOG_CHUNKS;
        resync->required_drains = had_backlog ? REQUIRED_DRAINS_AFTER_BACKLOG : REQUIRED_DRAINS;
    }
    /* Other pairs stay tentative, since the client may still turn out to overlap its commands. */
    if (resync->pairs.needs_confirmation)
        batch_writer_resolve_records(writer, &resync->pairs,
                                     tentative_is_plausible(&resync->pairs, time));
    resync->pairs.is_interrupted = resync->pairs.first != NULL;
    resync->state = RESYNC_LOST;
    resync->guessed_commands.includes_commands = true;
    batch_writer_add_plain_event(writer, &pairing->connection, CONNECTION_LOST_DATA, time);
}

static void release_all(struct pairing *pairing, nanos time)
{
    pairing->evicted_count = 0;
    while (pairing->pending.count)
        pairing_release_oldest(pairing, EXCHANGE_UNCERTAIN, time);
}

void resync_lose_requests(struct pairing *pairing, uint64_t offset, nanos time)
{
    /* Pending commands stay queued: their replies come first. */
    lose_sync(pairing, time);
    pairing->resync.gap_end_offset = offset;
    modes_reset_after_loss(&pairing->modes);
}

void resync_lose_replies(struct pairing *pairing, nanos time)
{
    release_all(pairing, time);
    lose_sync(pairing, time);
    pairing->subscriptions.is_resp2_subscriber = false;
}

static void confirm_pairs(struct pairing *pairing)
{
    struct resync *resync = &pairing->resync;
    batch_writer_resolve_records(
        &pairing->context->writer, &resync->pairs,
        !(resync->pairs.needs_confirmation && resync->pairs.is_interrupted));
    resync->state = RESYNC_SYNCHRONIZED;
    resync->is_request_boundary_guessed = resync->is_reply_boundary_guessed = false;
    resync->backlog_chunks = 0;
}

static void reject_pairs(struct pairing *pairing)
{
    struct resync *resync = &pairing->resync;
    batch_writer_resolve_records(&pairing->context->writer, &resync->pairs, false);
    resync_record_overlap(resync);
    resync->pairs.idle_since = 0;
    resync->drain_count = 0;
    resync->uncertain_until = pairing->ordinal;
}

/* Returns true if `chunk` looks like the next round trip of a client that waits for all replies. */
static bool starts_round_trip(const struct pairing *pairing, const struct chunk *chunk)
{
    const struct resync *resync = &pairing->resync;
    const struct chunk_summary *server = &pairing->server;
    if (pairing->requests.state != REQUEST_IDLE || chunk->peer_offset < server->end_offset ||
        chunk->peer_offset <= pairing->client.peer_offset ||
        server->peer_offset < resync->gap_end_offset)
        return false;
    if (!server->end_offset || server->is_gap)
        return pairing->replies.state == REPLY_IDLE || resync->is_reply_boundary_guessed;
    return server->peer_offset >= pairing->client.end_offset &&
           (pairing->replies.state == REPLY_IDLE ||
            (resync->is_reply_boundary_guessed && server->ends_write));
}

static void start_tentative_pairing(struct pairing *pairing, const struct chunk *chunk)
{
    struct resync *resync = &pairing->resync;
    const bool are_replies_invisible =
        pairing->server.end_offset && !pairing->stream->is_visible[!pairing->client_side];
    if (resync->pairs.needs_confirmation &&
        resync_is_tentative(resync, pending_get_oldest(&pairing->pending)))
        release_all(pairing, chunk->time);
    if (pairing->pending.count || pairing->evicted_count || are_replies_invisible)
        return;
    const bool is_round_trip = starts_round_trip(pairing, chunk);
    if (!is_round_trip && !resync->pairs.needs_confirmation)
        return;
    if (is_round_trip && (resync->is_searching_replies || resync->is_reply_boundary_guessed)) {
        reply_reader_reset(&pairing->replies, &pairing->context->buffers.pool);
        resync->is_searching_replies = false;
        resync->is_reply_boundary_guessed = true;
    }
    resync->state = RESYNC_TENTATIVE;
    resync->drain_count = resync->chunks_since_drain = 0;
    resync->pairs.is_interrupted = resync->pairs.first != NULL;
    resync->uncertain_until = pairing->ordinal + !is_round_trip;
    pairing->reply_acks.latest = (struct reply_ack){0, pairing->ordinal};
}

/* Returns true if the oldest command has timed out: its reply was lost, or none was due. */
static bool has_timed_out(const struct pairing *pairing, nanos now)
{
    const struct pending_command *oldest = pending_get_oldest(&pairing->pending);
    return oldest && !(oldest->exchange.flags & EXCHANGE_BLOCKING) &&
           now - MAX(pairing->server.time, oldest->exchange.request_ended_at) >= REPLY_TIMEOUT;
}

void resync_begin_request_chunk(struct pairing *pairing, const struct chunk *chunk)
{
    struct resync *resync = &pairing->resync;
    const nanos idle_since = resync->pairs.idle_since;
    resync->pairs.idle_since = 0;
    if (resync->state == RESYNC_TENTATIVE) {
        if (idle_since && chunk->time - idle_since >= CONFIRMING_IDLE_TIME) {
            confirm_pairs(pairing);
        } else if (has_timed_out(pairing, chunk->time)) {
            reject_pairs(pairing);
            resync_lose_replies(pairing, chunk->time);
        }
    }
    if (resync->state == RESYNC_LOST)
        start_tentative_pairing(pairing, chunk);
}

void resync_begin_reply_chunk(struct pairing *pairing, const struct chunk *chunk)
{
    struct resync *resync = &pairing->resync;
    resync->has_paired_in_chunk = false;
    /* A reply to the guessed commands shows that they were real. */
    const bool is_answering =
        chunk->peer_offset > resync->gap_end_offset || chunk->flags & CHUNK_UNSEEN;
    if (is_answering && !resync->is_searching_requests) {
        batch_writer_resolve_records(&pairing->context->writer, &resync->guessed_commands, true);
        resync->is_request_boundary_guessed = false;
    }
    if (!chunk->data)
        return;
    resync->is_reply_boundary_guessed |= resync->is_searching_replies;
    resync->is_searching_replies = false;
    if (chunk->peer_offset < pairing->client.end_offset)
        resync_record_overlap(resync);
}

void resync_end_reply_chunk(struct pairing *pairing, const struct chunk *chunk)
{
    struct resync *resync = &pairing->resync;
    if (resync->state != RESYNC_TENTATIVE || !resync->has_paired_in_chunk ||
        pairing->replies.state != REPLY_IDLE)
        return;
    if (!pairing->pending.count)
        resync->pairs.idle_since = chunk->time;
    /* With a fixed number of commands in flight, every offset between commands and replies gives
     * the same drains, so they are no evidence. */
    const bool has_fixed_window = resync->assumed_flag && pairing->pending.count &&
                                  pairing->pending.count == resync->depth_after_reply;
    resync->depth_after_reply = pairing->pending.count;
    if (has_fixed_window) {
        if (resync->drain_count)
            resync->drain_count--;
    } else if (resync->paired_end_offset == (uint32_t)chunk->peer_offset) {
        resync->chunks_since_drain = 0;
        if (++resync->drain_count >= resync->required_drains)
            confirm_pairs(pairing);
    } else if (++resync->chunks_since_drain > MAX_CHUNKS_WITHOUT_DRAIN &&
               resync->required_drains == REQUIRED_DRAINS) {
        resync_lose_replies(pairing, chunk->time);
    }
}

bool resync_allows_pair(const struct pairing *pairing, const struct pending_command *command)
{
    const struct message_start *reply = &pairing->reply_start;
    return command && (!resync_is_tentative(&pairing->resync, command) ||
                       (is_at_or_before(command->end_offset, reply->peer_offset) &&
                        is_at_or_before(command->peer_offset, reply->offset)));
}

/* Returns false if `exchange` is a common command that cannot have a reply of this type. */
static bool has_valid_reply_type(const struct exchange *exchange, const struct reply *reply)
{
    const enum reply_type type = reply->type;
    if (type == REPLY_ERROR || bytes_equal(reply->stored, bytes_from_string("QUEUED")))
        return true;
    switch (exchange->command->id) {
    case COMMAND_GET:
    case COMMAND_HGET:
        return type == REPLY_STRING || type == REPLY_NULL;
    case COMMAND_SET:
        return type == REPLY_STATUS ||
               (exchange->argument_count > 3 && (type == REPLY_NULL || type == REPLY_STRING));
    case COMMAND_SETEX:
    case COMMAND_MSET:
    case COMMAND_MULTI:
        return type == REPLY_STATUS;
    case COMMAND_MGET:
        return type == REPLY_ARRAY && reply->elements == exchange->key_count;
    case COMMAND_HGETALL:
        return type == REPLY_ARRAY || type == REPLY_MAP;
    case COMMAND_DEL:
    case COMMAND_EXISTS:
    case COMMAND_EXPIRE:
    case COMMAND_HSET:
    case COMMAND_INCR:
    case COMMAND_INCRBY:
    case COMMAND_LPUSH:
    case COMMAND_RPUSH:
    case COMMAND_SADD:
    case COMMAND_TTL:
        return type == REPLY_INTEGER;
    default:
        return true;
    }
}

bool resync_accept_reply(struct pairing *pairing, const struct reply *reply, nanos time)
{
    struct resync *resync = &pairing->resync;
    const struct pending_command *oldest = pending_get_oldest(&pairing->pending);
    const bool is_allowed = resync_allows_pair(pairing, oldest);
    if (is_allowed && has_valid_reply_type(&oldest->exchange, reply)) {
        resync->has_paired_in_chunk = true;
        resync->paired_end_offset = oldest->end_offset;
        return true;
    }
    reject_pairs(pairing);
    /* Dropping an early reply corrects the count; after a type mismatch the direction of the error
     * is unknown. */
    if (is_allowed)
        resync_lose_replies(pairing, time);
    return false;
}

void resync_reject_tentative_pairs(struct pairing *pairing)
{
    if (pairing->resync.state == RESYNC_TENTATIVE)
        reject_pairs(pairing);
}

bool resync_finish(struct pairing *pairing, enum stream_close_type close_type)
{
    struct resync *resync = &pairing->resync;
    struct batch_writer *writer = &pairing->context->writer;
    const bool closed_cleanly = close_type == STREAM_SHUTDOWN && resync->pairs.idle_since &&
                                !resync->pairs.is_interrupted && !pairing->pending.count;
    const bool is_plausible = closed_cleanly || tentative_is_plausible(&resync->pairs, writer->now);
    batch_writer_resolve_records(writer, &resync->pairs, is_plausible);
    batch_writer_resolve_records(writer, &resync->guessed_commands, true);
    resync->is_request_boundary_guessed = false;
    const bool is_tentative = resync_is_tentative(resync, pending_get_oldest(&pairing->pending));
    return pairing->stream->is_visible[!pairing->client_side] &&
           (!is_tentative || (is_plausible && !resync->has_lost_data));
}
