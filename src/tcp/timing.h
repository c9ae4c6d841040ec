/* Measures the partial RTTs, handshake duration, delayed ACKs and zero windows of a flow. */
#pragma once

#include "tcp/flow.h"

/* Linux delays an ACK by at least 40 ms, less up to one timer tick; other systems by more. */
#define MIN_DELAYED_ACK (35 * MILLISECOND)

void timing_init_flow(struct flow *flow);

/* Records that `side` acknowledged the latest bytes of its peer after `delay`, which is a new
 * minimum or at least MIN_DELAYED_ACK. `is_bare` is true for an ACK without payload, FIN or RST. */
void timing_record_ack_delay(struct flow *flow, unsigned side, nanos delay, bool is_bare);

/* Call for each `segment` with an ACK, before its acknowledgement number is recorded. */
static inline void timing_handle_ack(struct flow *flow, unsigned side,
                                     const struct segment *segment)
{
    const struct flow_direction *peer = &flow->directions[!side];
    const nanos delay = segment->time - peer->sent_at;
    /* A FIN, like data, includes the application's time. */
    const bool is_bare = segment->length == 0 && !(segment->flags & (TCP_FIN | TCP_RST));
    if ((delay < flow->directions[side].min_ack_delay || (is_bare && delay >= MIN_DELAYED_ACK)) &&
        peer->acked_offset < peer->next_offset &&
        segment->acknowledgement == (uint32_t)peer->next_offset)
        timing_record_ack_delay(flow, side, delay, is_bare);
}

/* Like timing_handle_ack(), for a `segment` that may belong to the handshake or change the window.
 */
void timing_handle_segment(struct flow *flow, unsigned side, const struct segment *segment);

void timing_finish_flow(struct flow *flow);
