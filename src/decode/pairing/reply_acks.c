#include "decode/pairing/reply_acks.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* Beyond this limit the newest entries are merged, which can only understate `answered_count`. */
enum { MAX_QUEUED_ACKS = 64 };

void reply_acks_queue_latest(struct reply_acks *acks)
{
    if (acks->count && acks->queued[acks->count - 1].command_count == acks->latest.command_count)
        return;
    if (acks->count == MAX_QUEUED_ACKS) {
        acks->count -= MAX(acks->first, 1);
        memmove(acks->queued, acks->queued + acks->first, acks->count * sizeof *acks->queued);
        acks->first = 0;
    }
    RESERVE(acks->queued, acks->capacity, acks->count + 1);
    acks->queued[acks->count++] = acks->latest;
}

void reply_acks_consume_queued(struct reply_acks *acks, uint64_t peer_offset)
{
    while (acks->first < acks->count && acks->queued[acks->first].offset <= peer_offset)
        acks->answered_count = acks->queued[acks->first++].command_count;
}

void reply_acks_free(struct reply_acks *acks)
{
    free(acks->queued);
}
