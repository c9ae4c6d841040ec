/* The client's side of a pairing: parses requests and queues them as pending commands. */
#include "base/macros.h"
#include "decode/pairing/pairing.h"
#include "decode/resp/signatures.h"

/* Above MAX_PENDING_BYTES in all, a long queue evicts its oldest commands; once the reserve is used
 * up too, any queue does. */
enum {
    MAX_PENDING_BYTES = 176 << 20,
    SHORT_QUEUE_RESERVE_BYTES = 8 << 20,
    MAX_SHORT_QUEUE_LENGTH = 1024
};

static void evict_pending_commands(struct pairing *pairing, nanos time)
{
    struct pairing_context *context = pairing->context;
    const size_t limit =
        (size_t)MAX_PENDING_BYTES +
        (pairing->pending.count > MAX_SHORT_QUEUE_LENGTH ? 0U : SHORT_QUEUE_RESERVE_BYTES);
    while (context->pending_bytes > limit && pairing->pending.count > 1) {
        const bool has_many_replies =
            command_changes_subscriptions(pending_get_oldest(&pairing->pending)->exchange.command);
        if (has_many_replies) {
            resync_lose_replies(pairing, time);
            return;
        }
        pairing->evicted_count++;
        context->losses.evicted_commands++;
        pairing_release_oldest(pairing, 0, time);
        pairing_release_unpairable(pairing);
    }
}

static inline bool is_ordinary(const struct pairing *pairing, const struct command *command)
{
    const unsigned special_flags =
        COMMAND_MAY_BLOCK | COMMAND_MAY_HOLD_SECRETS | COMMAND_IS_UNKNOWN;
    return !pairing->modes.active && !(command->flags & special_flags) &&
           (command->flags & (COMMAND_READS | COMMAND_WRITES) ||
            !modes_is_stateful_command(command));
}

/* Returns true if a gap removed the first key or its end, whose prefix would look like another key.
 */
static bool lacks_key(const struct request *request, const struct exchange *exchange)
{
    const uint32_t last = request->known_count - 1;
    const bool is_last_truncated =
        request->arguments[last].size < MIN(request->lengths[last], STORED_ARGUMENT_BYTES);
    const bool is_key_last =
        exchange->key_offset + exchange->key_size == exchange->stored_request_size;
    return exchange->key_count && (!exchange->key_offset || (is_key_last && is_last_truncated));
}

static FORCE_INLINE void add_command(struct pairing *pairing, const struct request *request,
                                     bool is_complete, unsigned flags, uint64_t end_offset,
                                     nanos time)
{
    struct pairing_context *context = pairing->context;
    const struct message_start *start = &pairing->request_start;
    const uint64_t size = pairing->requests.size;
    struct pending_command *pending = pending_reserve(
        &pairing->pending, request_get_max_stored_size(request, size), &context->pending_bytes);
    struct exchange *exchange = &pending->exchange;
    exchange->sent_at = start->time;
    exchange->request_ended_at = time;
    exchange->request_bytes = size;
    exchange->connection = pairing->connection.index;
    exchange->thread_id = start->thread_id;
    exchange->call_site_id = 0;
    exchange->ordinal = pairing->ordinal++;
    exchange->answered_count = start->answered_count;
    exchange->ack_delay_ms = pairing->ack_delay_ms;
    pairing->ack_delay_ms = 0;
    pending->end_offset = (uint32_t)end_offset;
    pending->peer_offset = (uint32_t)start->peer_offset;
    request_keep(request, &context->catalog, exchange, (uint8_t *)(pending + 1));

    if (!is_complete && lacks_key(request, exchange)) {
        exchange->key_size = 0;
        flags |= EXCHANGE_UNCERTAIN;
    }
    flags |= start->flags | pairing->resync.assumed_flag;
    if (UNLIKELY(!is_ordinary(pairing, exchange->command)))
        flags |=
            modes_apply_command(&pairing->modes, request, exchange) |
            (catalog_is_placeholder(&context->catalog, exchange->command) ? PENDING_SPECIAL : 0U);
    const bool has_reply_mismatch =
        flags & PENDING_UNPAIRABLE && exchange->command->id == COMMAND_EXEC;
    if (UNLIKELY(pairing->resync.state != RESYNC_SYNCHRONIZED))
        flags |= (pairing->resync.state == RESYNC_LOST ? PENDING_UNPAIRABLE : PENDING_TENTATIVE) |
                 (pairing->resync.is_request_boundary_guessed ? PENDING_GUESSED : 0U);
    exchange->flags = (uint16_t)flags;
    pairing->last_command_had_no_reply = flags & EXCHANGE_NO_REPLY_EXPECTED;
    pending_push(&pairing->pending, pending);
    request_reader_reset(&pairing->requests, &context->buffers);

    if (UNLIKELY(has_reply_mismatch)) {
        resync_lose_requests(pairing, end_offset, time);
        pairing->resync.is_reply_boundary_guessed = true;
    }
    if (UNLIKELY(flags & (EXCHANGE_NO_REPLY_EXPECTED | PENDING_UNPAIRABLE)))
        pairing_release_unpairable(pairing);
    if (UNLIKELY(context->pending_bytes > MAX_PENDING_BYTES))
        evict_pending_commands(pairing, time);
}

/* Adds a command that ends in a gap or at the end of the stream. */
static void add_partial_command(struct pairing *pairing, unsigned flags, uint64_t end_offset,
                                nanos time)
{
    const struct request *request = request_reader_get_partial(&pairing->requests);
    if (request)
        add_command(pairing, request, false, flags, end_offset,
                    MAX(time, pairing->request_start.time));
    request_reader_reset(&pairing->requests, &pairing->context->buffers);
}

void pairing_truncate_request(struct pairing *pairing, unsigned flags)
{
    add_partial_command(pairing, flags, pairing->client.end_offset, pairing->client.time);
}

static void start_search(struct pairing *pairing, uint64_t offset, nanos time)
{
    resync_lose_requests(pairing, offset, time);
    pairing->resync.is_searching_requests = true;
}

static NEVER_INLINE void handle_gap(struct pairing *pairing, const struct chunk *gap)
{
    const unsigned flags = gap->flags & CHUNK_TRUNCATED ? 0 : EXCHANGE_UNCERTAIN;
    uint64_t remaining = gap->size;
    const enum resp_status status = gap->flags & CHUNK_UNKNOWN_SIZE
                                        ? RESP_INVALID
                                        : request_reader_skip_gap(&pairing->requests, &remaining);
    if (status == RESP_OK)
        add_partial_command(pairing, flags, gap->end_offset - remaining, gap->time);
    if (status != RESP_INVALID && !remaining)
        return;
    const bool precedes_capture = gap->flags & CHUNK_UNSEEN && !pairing->stream->is_seen_from_start;
    /* The command that the gap truncates still gets a reply. */
    pairing_truncate_request(pairing, flags);
    start_search(pairing, precedes_capture ? 0 : gap->end_offset, gap->time);
}

/* The guessed commands were part of a value, or the bytes are not RESP. */
static void handle_invalid_bytes(struct pairing *pairing, const struct chunk *chunk,
                                 struct cursor *cursor)
{
    pairing_count_skipped_bytes(pairing, pairing->requests.size);
    request_reader_reset(&pairing->requests, &pairing->context->buffers);
    if (pairing->resync.is_request_boundary_guessed)
        resync_reject_tentative_pairs(pairing);
    start_search(pairing, chunk->end_offset - cursor_get_remaining(cursor), chunk->time);
    batch_writer_resolve_records(&pairing->context->writer, &pairing->resync.guessed_commands,
                                 false);
}

/* Advances `cursor` to the next command. Returns false if `chunk` has none. An inline command is
 * accepted only where a write may begin. */
static NEVER_INLINE bool find_next_command(struct pairing *pairing, const struct chunk *chunk,
                                           struct cursor *cursor, bool follows_invalid_bytes)
{
    const bool is_write_start = cursor->position == chunk->data && !follows_invalid_bytes;
    const bool may_be_inline = pairing->requests.was_inline || !pairing->ordinal;
    const struct bytes remaining = {cursor->position, cursor_get_remaining(cursor)};
    const size_t skipped_size = signature_find_command(remaining, is_write_start, may_be_inline);
    pairing_count_skipped_bytes(pairing, skipped_size);
    cursor->position += skipped_size;
    if (skipped_size)
        resync_lose_requests(pairing, chunk->end_offset - cursor_get_remaining(cursor),
                             chunk->time);
    pairing->resync.is_searching_requests = !cursor_get_remaining(cursor);
    pairing->resync.is_request_boundary_guessed = true;
    return cursor_get_remaining(cursor);
}

static inline void begin_request(struct pairing *pairing, const struct chunk *chunk,
                                 bool is_same_write)
{
    struct message_start *start = &pairing->request_start;
    bool has_all_replies = pairing->reply_acks.answered_count == pairing->ordinal;
    if (UNLIKELY(pairing->resync.state == RESYNC_LOST)) {
        /* Without replies to count, the only evidence is whether the client has received more data.
         */
        has_all_replies = chunk->peer_offset > start->peer_offset;
        pairing->reply_acks.answered_count =
            has_all_replies ? pairing->ordinal : start->answered_count;
    }
    start->time = chunk->time;
    start->thread_id = chunk->thread_id;
    start->peer_offset = chunk->peer_offset;
    start->answered_count = pairing->reply_acks.answered_count;
    if (is_same_write)
        start->flags = EXCHANGE_SAME_WRITE;
    else
        start->flags =
            has_all_replies && !pairing->last_command_had_no_reply ? EXCHANGE_STARTS_ROUND_TRIP : 0;
}

/* Records whether the client sends without waiting; such a client can have a backlog at any time.
 */
static inline void track_overlap(struct pairing *pairing, const struct chunk *chunk)
{
    const bool is_new_write = pairing->client.ends_write && pairing->requests.state == REQUEST_IDLE;
    const bool has_read_more = chunk->peer_offset > pairing->client.peer_offset;
    struct resync *resync = &pairing->resync;
    /* In RESYNC_LOST no command is pending, so only the offsets can show an overlap. */
    const bool overlaps = pairing->pending.count
                              ? is_new_write || has_read_more
                              : is_new_write && !has_read_more && resync->state == RESYNC_LOST &&
                                    !pairing->last_command_had_no_reply;
    if (overlaps)
        resync_record_overlap(resync);
    else if (UNLIKELY(resync->pairs.needs_confirmation) && has_read_more &&
             ++resync->serial_round_trips == MIN_SERIAL_ROUND_TRIPS)
        resync->pairs.needs_confirmation = false;
}

void pairing_consume_requests(struct pairing *pairing, const struct chunk *chunk)
{
    if (UNLIKELY(!chunk->data)) {
        handle_gap(pairing, chunk);
        return;
    }
    struct resync *resync = &pairing->resync;
    struct request_reader *reader = &pairing->requests;
    struct request_buffers *buffers = &pairing->context->buffers;
    track_overlap(pairing, chunk);
    if (UNLIKELY(resync->assumed_flag))
        resync_record_idle_time(pairing, chunk->time);
    if (UNLIKELY(resync->state != RESYNC_SYNCHRONIZED))
        resync_begin_request_chunk(pairing, chunk);
    reply_acks_update(&pairing->reply_acks, chunk->peer_offset);

    bool is_same_write = false;
    bool follows_invalid_bytes = false;
    for (struct cursor cursor = {chunk->data, chunk->data + chunk->size};
         cursor.position < cursor.end;) {
        if (UNLIKELY(resync->is_searching_requests) &&
            !find_next_command(pairing, chunk, &cursor, follows_invalid_bytes))
            return;
        const bool is_idle = reader->state == REQUEST_IDLE;
        /* After a guessed boundary, anything but an array is the end of the value that contained
         * it. */
        const bool contradicts_guess = UNLIKELY(resync->is_request_boundary_guessed) && is_idle &&
                                       *cursor.position != '*' && !reader->was_inline &&
                                       pairing->ordinal;
        if (is_idle)
            begin_request(pairing, chunk, is_same_write);
        const enum resp_status status =
            contradicts_guess ? RESP_INVALID : request_reader_read(reader, buffers, &cursor);
        if (UNLIKELY(status == RESP_INVALID)) {
            handle_invalid_bytes(pairing, chunk, &cursor);
            follows_invalid_bytes = true;
        } else if (status == RESP_OK) {
            const struct request *request = request_reader_get_request(reader, buffers);
            if (LIKELY(request->count)) {
                add_command(pairing, request, true, 0,
                            chunk->end_offset - cursor_get_remaining(&cursor), chunk->time);
                is_same_write = true;
            } else {
                modes_apply_empty_request(&pairing->modes);
                request_reader_reset(reader, buffers);
            }
        }
    }
}
