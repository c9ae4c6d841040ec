/* Counts the replies that a client has received, from the offsets that it acknowledges. A capture
 * at the server shows replies long before they arrive. Start from {0}. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

/* The server's bytes up to `offset` answer the first `command_count` commands. */
struct reply_ack {
    uint64_t offset;
    uint32_t command_count;
};

struct reply_acks {
    struct reply_ack latest;
    uint32_t answered_count;
    /* Earlier entries that may be unacknowledged: `queued[first]` up to `queued[count - 1]`. */
    uint32_t first, count;
    size_t capacity;
    struct reply_ack *queued;
};

void reply_acks_queue_latest(struct reply_acks *acks);
void reply_acks_consume_queued(struct reply_acks *acks, uint64_t peer_offset);
void reply_acks_free(struct reply_acks *acks);

/* Call before a chunk of replies advances `latest`. A segment is usually acknowledged whole. */
static inline void reply_acks_begin_chunk(struct reply_acks *acks)
{
    if (UNLIKELY(acks->latest.command_count != acks->answered_count))
        reply_acks_queue_latest(acks);
}

/* Updates `answered_count` for a client that has received the server's bytes up to `peer_offset`.
 */
static inline void reply_acks_update(struct reply_acks *acks, uint64_t peer_offset)
{
    if (LIKELY(peer_offset >= acks->latest.offset)) {
        acks->answered_count = acks->latest.command_count;
        acks->first = acks->count = 0;
    } else {
        reply_acks_consume_queued(acks, peer_offset);
    }
}
