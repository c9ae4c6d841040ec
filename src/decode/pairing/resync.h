/* Tracks whether the next reply is known to answer the oldest pending command, and restores that
 * after data loss. RESP has no request ids, so the evidence is counts and offsets: a reply is sent
 * after the server has received its command, and after all bytes that the client had received when
 * it sent that command. */
#pragma once

#include "decode/pairing/batch_writer.h"
#include "decode/pairing/pending_queue.h"
#include "decode/resp/reply_reader.h"
#include "model/byte_stream.h"

struct pairing;

enum resync_state {
    RESYNC_SYNCHRONIZED, /* every command and reply has been counted */
    RESYNC_LOST,         /* new commands are counted but not paired */
    RESYNC_TENTATIVE,    /* pairs assume that no reply was outstanding when this state began */
};

/* {0} for a connection that is seen from its start. */
struct resync {
    enum resync_state state;
    /* After a loss, each reader searches for a message boundary. The one that it finds is a guess
     * until confirmed. */
    bool is_searching_requests, is_request_boundary_guessed, is_searching_replies,
        is_reply_boundary_guessed;
    bool has_lost_data; /* other than data from before the capture */
    bool has_paired_in_chunk;
    uint8_t serial_round_trips; /* since the client last sent a command without waiting */
    uint8_t backlog_chunks;     /* consecutive chunks after which replies were still outstanding */
    /* A drain is a reply chunk that answers every command that the server had received. */
    uint16_t drain_count, required_drains, chunks_since_drain;
    uint16_t assumed_flag;            /* EXCHANGE_PAIRING_ASSUMED or 0 */
    uint32_t depth_after_reply;       /* the pending commands after the previous reply chunk */
    uint32_t paired_end_offset;       /* of the command paired last */
    uint32_t uncertain_until;         /* the ordinal of the first command sent after a rejection */
    uint64_t gap_end_offset;          /* the client's offset after its latest gap */
    nanos max_idle_time, max_latency; /* tracked while `assumed_flag` is set */
    struct tentative_pairing pairs;
    struct tentative_pairing guessed_commands;
};

/* After this many consecutive serial round trips, a client is assumed to wait for its replies. */
enum { MIN_SERIAL_ROUND_TRIPS = 32 };

/* Records that the client sent a command while a reply was outstanding. */
static inline void resync_record_overlap(struct resync *resync)
{
    resync->pairs.needs_confirmation = true;
    resync->serial_round_trips = 0;
}

/* Returns true if pairing the next reply with `oldest`, which may be NULL, would be tentative. */
static inline bool resync_is_tentative(const struct resync *resync,
                                       const struct pending_command *oldest)
{
    return UNLIKELY(resync->state != RESYNC_SYNCHRONIZED) &&
           (oldest ? oldest->exchange.flags & PENDING_TENTATIVE
                   : resync->state == RESYNC_TENTATIVE);
}

/* Initializes `resync` for a connection whose start was not seen. */
void resync_start_midstream(struct resync *resync);

/* Call when the client's bytes before `offset` are missing or invalid. */
void resync_lose_requests(struct pairing *pairing, uint64_t offset, nanos time);

/* Call when replies are missing, invalid, or inconsistent with the commands. */
void resync_lose_replies(struct pairing *pairing, nanos time);

/* Revokes the tentative pairs, if there are any. */
void resync_reject_tentative_pairs(struct pairing *pairing);

/* While `assumed_flag` is set, call these with the `time` of each request and reply chunk. They
 * clear it once the connection has been idle for so long that a backlog would have shown. */
void resync_record_idle_time(struct pairing *pairing, nanos time);
void resync_record_latency(struct pairing *pairing, nanos time);

/* The functions below are needed only while the state is not RESYNC_SYNCHRONIZED. */

void resync_begin_request_chunk(struct pairing *pairing, const struct chunk *chunk);
void resync_begin_reply_chunk(struct pairing *pairing, const struct chunk *chunk);
void resync_end_reply_chunk(struct pairing *pairing, const struct chunk *chunk);

/* Returns true if the offsets allow the current reply to answer `command`, which may be NULL. */
bool resync_allows_pair(const struct pairing *pairing, const struct pending_command *command);

/* Checks a tentative `reply` against the oldest command. Returns false if it must be dropped. */
bool resync_accept_reply(struct pairing *pairing, const struct reply *reply, nanos time);

/* Resolves the tentative exchanges of a closing connection. Returns true if its pending commands
 * are known to be unanswered. */
bool resync_finish(struct pairing *pairing, enum stream_close_type close_type);
