/* Orders the segments of a flow, within each direction and between the two. */
#pragma once

#include <stddef.h>

#include "base/macros.h"
#include "tcp/flow.h"

/* The queued segments of all flows. Start from {0}. */
struct reassembly {
    LIST_HEAD(, flow) blocked_flows;
    size_t queued_bytes;
};

/* Returns the offset nearest to `reference_offset` whose low 32 bits are `sequence`. */
static inline uint64_t extend_sequence(uint32_t sequence, uint64_t reference_offset)
{
    return reference_offset + (uint64_t)(int64_t)(int32_t)(sequence - (uint32_t)reference_offset);
}

static inline void reassembly_deliver_chunk(struct flow *flow, unsigned side,
                                            const struct chunk *chunk)
{
    struct flow_direction *direction = &flow->directions[side];
    direction->next_offset = chunk->end_offset;
    direction->sent_at = chunk->time;
    if (LIKELY(flow->stream.handler))
        flow->stream.handler->consume_chunk(&flow->stream, side, chunk);
}

/* Makes `direction` start at `sequence`, unless its start is already known. */
void reassembly_set_origin(struct flow_direction *direction, uint32_t sequence);

void reassembly_add_segment(struct reassembly *reassembly, struct flow *flow, unsigned side,
                            const struct segment *segment);

/* Turns the holes of `flow` that have timed out at `now` into gaps. */
void reassembly_expire_holes(struct reassembly *reassembly, struct flow *flow, nanos now);

/* Turns every hole of `flow` into a gap and delivers its queued segments. */
void reassembly_flush_flow(struct reassembly *reassembly, struct flow *flow);

/* Flushes `flow`, which `side` has reset with `segment`. */
void reassembly_reset_flow(struct reassembly *reassembly, struct flow *flow, unsigned side,
                           const struct segment *segment);
