#include "tcp/reassembly.h"

#include <stdlib.h>

#include "base/memory.h"

/* Acknowledged bytes are not retransmitted, so only reordering within the capture can still fill
 * their hole. Any other hole may be filled by a retransmission. */
#define REORDERING_TIMEOUT (50 * MILLISECOND)
#define RETRANSMISSION_TIMEOUT (3 * SECOND)
enum { MAX_REORDERED_SEGMENTS = 64 };

enum {
    MAX_FLOW_QUEUED_SEGMENTS = 4096,
    MAX_FLOW_QUEUED_BYTES = 8 << 20,
    MAX_TOTAL_QUEUED_BYTES = 16 << 20
};

/* libpcap's largest snap length, 256 KiB, less any headers. */
enum { MAX_CAPTURED_PAYLOAD = 260000 };

/* A segment with its sequence and acknowledgement numbers extended to offsets. */
struct segment_range {
    const uint8_t *data;
    uint64_t start, peer_offset;
    nanos time;
    uint32_t captured, length;
    unsigned chunk_flags;
    bool has_fin;
};

struct queued_segment {
    struct queued_segment *next;
    struct segment_range range;
    uint8_t data[];
};

enum block_reason {
    BLOCK_NONE,
    BLOCK_PEER_HOLE, /* the segment acknowledges bytes that have not been delivered */
    BLOCK_OWN_HOLE,
    BLOCK_PEER_CLOSED, /* a later ACK or RST will show whether the peer still reads */
};

void reassembly_set_origin(struct flow_direction *direction, uint32_t sequence)
{
    if (direction->next_offset)
        return;
    direction->initial_sequence = sequence;
    direction->next_offset = direction->acked_offset = (UINT64_C(1) << 32) + sequence;
}

static uint64_t get_range_end(const struct segment_range *range)
{
    return range->start + range->length;
}

static void deliver_gap(struct flow *flow, unsigned side, uint64_t end)
{
    const struct flow_direction *direction = &flow->directions[side];
    if (end <= direction->next_offset || direction->is_finished)
        return;
    const bool is_unseen = !flow->stream.is_visible[side] ||
                           (!direction->has_payload && !flow->stream.is_seen_from_start);
    const struct chunk gap = {
        .size = end - direction->next_offset,
        .end_offset = end,
        .time = MAX(MAX(flow->directions[0].sent_at, flow->directions[1].sent_at),
                    flow->stream.opened_at),
        .flags = is_unseen ? CHUNK_UNSEEN : 0,
    };
    reassembly_deliver_chunk(flow, side, &gap);
}

static void record_close(struct flow *flow, unsigned side, enum stream_close_type close_type,
                         nanos time)
{
    if (flow->close_type != STREAM_STILL_OPEN)
        return;
    flow->close_type = (uint8_t)close_type;
    flow->closed_by = (uint8_t)side;
    flow->closed_at = time;
}

/* Delivers the new bytes of `range`, which starts at or before the direction's `next_offset`. */
static void deliver_range(struct flow *flow, unsigned side, const struct segment_range *range)
{
    struct flow_direction *direction = &flow->directions[side];
    if (direction->is_finished)
        return;
    struct chunk chunk = {
        .end_offset = range->start + range->captured,
        .peer_offset = range->peer_offset,
        .time = MAX(range->time, direction->sent_at),
        .flags = range->chunk_flags,
    };
    if (chunk.end_offset > direction->next_offset) {
        chunk.data = range->data + (direction->next_offset - range->start);
        chunk.size = chunk.end_offset - direction->next_offset;
        direction->has_payload = true;
        reassembly_deliver_chunk(flow, side, &chunk);
    }
    if (get_range_end(range) > direction->next_offset) {
        chunk.data = NULL;
        chunk.end_offset = get_range_end(range);
        chunk.size = chunk.end_offset - direction->next_offset;
        chunk.flags |=
            CHUNK_TRUNCATED | (range->captured > MAX_CAPTURED_PAYLOAD ? CHUNK_OVERSIZED : 0U);
        direction->has_payload = true;
        reassembly_deliver_chunk(flow, side, &chunk);
    }
    if (range->has_fin && get_range_end(range) == direction->next_offset) {
        direction->is_finished = true;
        record_close(flow, side, STREAM_SHUTDOWN, range->time);
    }
}

static enum block_reason get_block_reason(const struct flow *flow, unsigned side,
                                          const struct segment_range *range)
{
    const struct flow_direction *direction = &flow->directions[side];
    const struct flow_direction *peer = &flow->directions[!side];
    if (get_range_end(range) + range->has_fin <= direction->next_offset)
        return BLOCK_NONE;
    if (range->peer_offset > peer->next_offset && !peer->is_finished)
        return BLOCK_PEER_HOLE;
    if (range->start > direction->next_offset)
        return BLOCK_OWN_HOLE;
    if (peer->is_finished && range->length && get_range_end(range) > direction->acked_offset)
        return BLOCK_PEER_CLOSED;
    return BLOCK_NONE;
}

static struct queued_segment **find_insertion_link(struct flow_direction *direction, uint64_t start)
{
    if (direction->last_queued && direction->last_queued->range.start <= start)
        return &direction->last_queued->next;
    struct queued_segment **link = &direction->first_queued;
    while (*link && (*link)->range.start <= start)
        link = &(*link)->next;
    return link;
}

static void enqueue_range(struct reassembly *reassembly, struct flow *flow, unsigned side,
                          const struct segment_range *range)
{
    struct flow_direction *direction = &flow->directions[side];
    const size_t size = sizeof(struct queued_segment) + range->captured;
    struct queued_segment *queued = memory_resize(NULL, 1, size);
    queued->range = *range;
    queued->range.data = queued->data;
    if (range->captured)
        memcpy(queued->data, range->data, range->captured);

    struct queued_segment **link = find_insertion_link(direction, range->start);
    queued->next = *link;
    *link = queued;
    if (!queued->next)
        direction->last_queued = queued;
    if (flow->queued_count++ == 0)
        LIST_INSERT_HEAD(&reassembly->blocked_flows, flow, reassembly_link);
    flow->queued_bytes += (uint32_t)size;
    reassembly->queued_bytes += size;
}

static void deliver_first_queued(struct reassembly *reassembly, struct flow *flow, unsigned side)
{
    struct flow_direction *direction = &flow->directions[side];
    struct queued_segment *queued = direction->first_queued;
    direction->first_queued = queued->next;
    if (!queued->next)
        direction->last_queued = NULL;
    if (--flow->queued_count == 0)
        LIST_REMOVE(flow, reassembly_link);
    const size_t size = sizeof *queued + queued->range.captured;
    flow->queued_bytes -= (uint32_t)size;
    reassembly->queued_bytes -= size;
    deliver_range(flow, side, &queued->range);
    free(queued);
}

/* Returns the side whose first queued segment arrived earlier. `flow` has at least one. */
static unsigned get_oldest_side(const struct flow *flow)
{
    const struct queued_segment *first = flow->directions[0].first_queued;
    const struct queued_segment *second = flow->directions[1].first_queued;
    return !first || (second && second->range.time < first->range.time);
}

static bool is_ready(const struct flow *flow, unsigned side)
{
    const struct queued_segment *queued = flow->directions[side].first_queued;
    return queued && get_block_reason(flow, side, &queued->range) == BLOCK_NONE;
}

static void deliver_ready_segments(struct reassembly *reassembly, struct flow *flow)
{
    while (flow->queued_count) {
        unsigned side = get_oldest_side(flow);
        if (!is_ready(flow, side))
            side = !side;
        if (!is_ready(flow, side))
            return;
        deliver_first_queued(reassembly, flow, side);
    }
}

/* Delivers a gap for `side` up to `end` or its first queued segment. Returns false if no bytes are
 * missing there. */
static bool skip_hole(struct flow *flow, unsigned side, uint64_t end)
{
    const struct flow_direction *direction = &flow->directions[side];
    if (direction->first_queued)
        end = MIN(end, direction->first_queued->range.start);
    if (end <= direction->next_offset || direction->is_finished)
        return false;
    deliver_gap(flow, side, end);
    return true;
}

/* Removes one block reason of the segment that has been queued longest. */
static void unblock_oldest_segment(struct reassembly *reassembly, struct flow *flow)
{
    const unsigned side = get_oldest_side(flow);
    const struct segment_range *range = &flow->directions[side].first_queued->range;
    if (!skip_hole(flow, !side, range->peer_offset) && !skip_hole(flow, side, range->start))
        deliver_first_queued(reassembly, flow, side);
    deliver_ready_segments(reassembly, flow);
}

static bool has_timed_out(const struct reassembly *reassembly, const struct flow *flow, nanos now)
{
    if (flow->queued_count > MAX_FLOW_QUEUED_SEGMENTS ||
        flow->queued_bytes > MAX_FLOW_QUEUED_BYTES ||
        reassembly->queued_bytes > MAX_TOTAL_QUEUED_BYTES)
        return true;
    const unsigned side = get_oldest_side(flow);
    const struct flow_direction *direction = &flow->directions[side];
    const struct segment_range *range = &direction->first_queued->range;
    const enum block_reason reason = get_block_reason(flow, side, range);
    if (reason == BLOCK_PEER_HOLE ||
        (reason == BLOCK_OWN_HOLE && direction->acked_offset > direction->next_offset))
        return flow->queued_count > MAX_REORDERED_SEGMENTS ||
               now - range->time > REORDERING_TIMEOUT;
    return now - range->time > RETRANSMISSION_TIMEOUT;
}

void reassembly_expire_holes(struct reassembly *reassembly, struct flow *flow, nanos now)
{
    while (flow->queued_count && has_timed_out(reassembly, flow, now))
        unblock_oldest_segment(reassembly, flow);
}

/* Returns the offset in the other direction that `segment` acknowledges. */
static uint64_t record_ack(struct flow *flow, unsigned side, const struct segment *segment)
{
    struct flow_direction *peer = &flow->directions[!side];
    if (!(segment->flags & TCP_ACK))
        return MIN(peer->acked_offset, peer->next_offset);
    reassembly_set_origin(peer, segment->acknowledgement);
    const uint64_t acked_offset =
        extend_sequence(segment->acknowledgement, MAX(peer->next_offset, peer->acked_offset));
    peer->acked_offset = MAX(peer->acked_offset, acked_offset);
    if (!flow->stream.is_visible[!side])
        deliver_gap(flow, !side, acked_offset);
    return acked_offset;
}

/* Some systems probe an idle connection with one zero byte, numbered like the last real one. */
static bool is_keep_alive(const struct segment *segment)
{
    return segment->length == 1 && segment->captured == 1 && segment->payload[0] == 0 &&
           !(segment->flags & TCP_PSH);
}

void reassembly_add_segment(struct reassembly *reassembly, struct flow *flow, unsigned side,
                            const struct segment *segment)
{
    struct flow_direction *direction = &flow->directions[side];
    const bool is_first_payload = !flow->stream.is_seen_from_start && !direction->has_payload;
    struct segment_range range = {
        .data = segment->payload,
        .peer_offset = record_ack(flow, side, segment),
        .time = segment->time,
        .captured = segment->captured,
        .length = is_first_payload && is_keep_alive(segment) ? 0 : segment->length,
        .chunk_flags = segment->flags & TCP_PSH ? CHUNK_ENDS_WRITE : 0,
        .has_fin = segment->flags & TCP_FIN,
    };
    if (range.length || range.has_fin) {
        const uint32_t sequence = segment->sequence + !!(segment->flags & TCP_SYN);
        reassembly_set_origin(direction, sequence);
        range.start =
            extend_sequence(sequence, MAX(direction->next_offset, direction->acked_offset));
        /* A retransmission acknowledges more than the original segment did. */
        if (direction->first_queued && range.start < direction->first_queued->range.start)
            range.peer_offset = MIN(range.peer_offset, direction->first_queued->range.peer_offset);
        if (get_block_reason(flow, side, &range) == BLOCK_NONE)
            deliver_range(flow, side, &range);
        else
            enqueue_range(reassembly, flow, side, &range);
    }
    deliver_ready_segments(reassembly, flow);
    reassembly_expire_holes(reassembly, flow, segment->time);
}

void reassembly_flush_flow(struct reassembly *reassembly, struct flow *flow)
{
    while (flow->queued_count)
        unblock_oldest_segment(reassembly, flow);
    /* A single missing sequence number is assumed to be a FIN. */
    for (unsigned side = 0; side < 2; side++)
        if (flow->directions[side].acked_offset > flow->directions[side].next_offset + 1)
            deliver_gap(flow, side, flow->directions[side].acked_offset);
}

void reassembly_reset_flow(struct reassembly *reassembly, struct flow *flow, unsigned side,
                           const struct segment *segment)
{
    struct flow_direction *direction = &flow->directions[side];
    record_ack(flow, side, segment);
    if (direction->is_finished)
        for (struct queued_segment *queued = flow->directions[!side].first_queued; queued;
             queued = queued->next)
            queued->range.chunk_flags |= CHUNK_REJECTED;
    if (direction->next_offset)
        direction->acked_offset = MAX(direction->acked_offset,
                                      extend_sequence(segment->sequence, direction->next_offset));
    reassembly_flush_flow(reassembly, flow);
    record_close(flow, side, STREAM_RESET, segment->time);
}
