/* Pairs the commands and replies of one Redis connection. pairing.c handles its lifecycle,
 * requests.c and replies.c its two sides, and resync.c data loss. */
#pragma once

#include "decode/pairing/loss_counters.h"
#include "decode/pairing/modes.h"
#include "decode/pairing/reply_acks.h"
#include "decode/pairing/resync.h"
#include "decode/resp/push.h"
#include "decode/resp/request_reader.h"

/* Shared by all connections. */
struct pairing_context {
    struct batch_writer writer;
    struct loss_counters losses;
    nanos started_at;     /* the time of the input's first stream */
    size_t pending_bytes; /* of all pending queues */
    struct request_buffers buffers;
    struct catalog catalog;
    struct exchange resolved_exchange; /* see pairing_finish_command() */
};

/* The state at the first byte of a request or reply. */
struct message_start {
    nanos time;
    uint64_t offset, peer_offset;
    uint32_t answered_count, thread_id;
    uint16_t flags; /* for its exchange */
};

/* The previous chunk of one side. */
struct chunk_summary {
    uint64_t end_offset;
    uint64_t peer_offset; /* the highest so far */
    nanos time;
    bool ends_write, is_gap;
};

struct pairing {
    struct pairing_context *context;
    struct byte_stream *stream;
    unsigned client_side;
    uint32_t ordinal;       /* of the next command */
    uint32_t evicted_count; /* commands emitted early, whose replies are still to come */
    uint16_t database;
    uint16_t ack_delay_ms; /* for the next command that completes */
    bool last_command_had_no_reply;
    bool is_refused; /* the server has sent an error and will close the connection */
    struct modes modes;
    struct block_queue pending;
    struct chunk_summary client, server;
    struct message_start request_start, reply_start;
    struct request_reader requests;
    struct reply_reader replies;
    struct reply_acks reply_acks;
    struct resync resync;
    struct subscriptions subscriptions;
    struct unseen_gaps unseen_gaps[2];
    struct connection connection;
};

/* Marks `stream` as Redis and emits CONNECTION_OPENED. The caller then installs pairing_handler
 * with the result as its state, or forwards chunks and events itself. */
struct pairing *pairing_open(struct pairing_context *context, struct byte_stream *stream,
                             unsigned client_side, enum encryption encryption);

extern const struct stream_handler pairing_handler;

/* `chunk->size` may be less than the range of offsets that it covers, as after decryption. */
void pairing_consume_chunk(struct pairing *pairing, unsigned side, const struct chunk *chunk);

/* Only counts `gap` for the diagnostics. */
void pairing_count_gap(struct pairing *pairing, unsigned side, const struct chunk *gap);

/* Emits CONNECTION_UPDATED with the stream's current RTTs and any change to `pairing->connection`.
 */
void pairing_emit_update(struct pairing *pairing);

/* For STREAM_CLOSED, emits the pending commands and CONNECTION_CLOSED, and frees `pairing`. */
void pairing_handle_event(struct pairing *pairing, const struct stream_event *event);

/* Converts the `duration` of a STREAM_DELAYED_ACK for exchange.ack_delay_ms. */
static inline uint16_t pairing_get_ack_delay_ms(const struct stream_event *event)
{
    return (uint16_t)MIN(event->duration / MILLISECOND, UINT16_MAX);
}

/* The rest is private to pairing/. */

void pairing_consume_requests(struct pairing *pairing, const struct chunk *chunk);
void pairing_consume_replies(struct pairing *pairing, const struct chunk *chunk);

/* Adds the partial command, if any, with `flags`, and resets the request reader. */
void pairing_truncate_request(struct pairing *pairing, unsigned flags);

/* Applies the effects of `exchange`, a PENDING_SPECIAL command that is about to be emitted with
 * `reply`, which may be NULL. Returns the exchange to emit, valid until the next call. */
const struct exchange *pairing_finish_command(struct pairing *pairing,
                                              const struct exchange *exchange,
                                              const struct reply *reply);

/* Counts `size` bytes that were not parsed. Those before the first command of a joined connection
 * belong to a message from before the capture, and are not missed. */
static inline void pairing_count_skipped_bytes(struct pairing *pairing, uint64_t size)
{
    struct loss_counters *losses = &pairing->context->losses;
    losses->skipped_bytes += size;
    if (pairing->ordinal || pairing->stream->is_seen_from_start)
        losses->unparsed_bytes += size;
}

/* Emits the oldest command without a reply, with `flags` added. The client waited until `time`. */
void pairing_release_oldest(struct pairing *pairing, unsigned flags, nanos time);

/* Emits the oldest commands for as long as they cannot get a reply. */
static inline void pairing_release_unpairable(struct pairing *pairing)
{
    for (const struct pending_command *oldest;
         (oldest = pending_get_oldest(&pairing->pending)) &&
         UNLIKELY(oldest->exchange.flags & (EXCHANGE_NO_REPLY_EXPECTED | PENDING_UNPAIRABLE));)
        pairing_release_oldest(pairing, 0, 0);
}

/* Returns the flags with which `oldest` is emitted. */
static inline uint16_t pairing_get_exchange_flags(const struct pairing *pairing,
                                                  const struct pending_command *oldest)
{
    const bool is_overtaken = pairing->pending.count > 1 || pairing->requests.state != REQUEST_IDLE;
    return (uint16_t)((oldest->exchange.flags & ~PENDING_FLAGS) |
                      (is_overtaken ? EXCHANGE_OVERTAKEN : 0));
}
