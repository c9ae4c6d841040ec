#include "tcp/timing.h"

#include "base/macros.h"

/* Delayed ACKs take 40 ms or more, and say nothing about the network. */
#define MAX_PROMPT_ACK_DELAY (30 * MILLISECOND)

/* The kernel sends data that Nagle's algorithm held as soon as the ACK arrives. */
#define MAX_RESUME_DELAY MILLISECOND

/* A receiver acknowledges every second full segment at once, so an ACK of more than one jumbo
 * segment was slow for another reason, such as a long path or a full window. */
enum { MAX_DELAYED_ACK_BYTES = 9000 };

void timing_init_flow(struct flow *flow)
{
    for (unsigned side = 0; side < 2; side++) {
        flow->stream.partial_rtts[side] = -1;
        flow->directions[side].min_ack_delay = MAX_PROMPT_ACK_DELAY;
    }
}

/* Accepts `rtt` if it is the first sample for `side`, or at least an eighth lower. */
static void update_partial_rtt(struct flow *flow, unsigned side, nanos rtt)
{
    nanos *known_rtt = &flow->stream.partial_rtts[side];
    if (*known_rtt >= 0 && rtt >= *known_rtt - *known_rtt / 8)
        return;
    *known_rtt = rtt;
    byte_stream_deliver_event(&flow->stream, &(struct stream_event){.type = STREAM_RTT_CHANGED});
}

static void record_delayed_ack(struct flow *flow, unsigned side, nanos delay)
{
    const struct flow_direction *peer = &flow->directions[!side];
    flow->delayed_ack.side = !side;
    flow->delayed_ack.time = peer->sent_at + delay;
    flow->delayed_ack.delay = delay - MAX(flow->stream.partial_rtts[side], 0);
    flow->has_delayed_ack = flow->delayed_ack.delay >= MIN_DELAYED_ACK &&
                            peer->next_offset - peer->acked_offset <= MAX_DELAYED_ACK_BYTES;
}

/* Reports `segment`, the first with payload after a delayed ACK, if it was waiting for that ACK. */
static void check_resumed_data(struct flow *flow, unsigned side, const struct segment *segment)
{
    const struct flow_direction *direction = &flow->directions[side];
    const nanos partial_rtt = flow->stream.partial_rtts[side] >= 0
                                  ? flow->stream.partial_rtts[side]
                                  : MIN(direction->min_ack_delay, 2 * MAX_RESUME_DELAY);
    flow->has_delayed_ack = false;
    if (side == flow->delayed_ack.side && segment->sequence == (uint32_t)direction->next_offset &&
        segment->time - flow->delayed_ack.time <= partial_rtt + partial_rtt / 4 + MAX_RESUME_DELAY)
        byte_stream_deliver_event(&flow->stream,
                                  &(struct stream_event){.type = STREAM_DELAYED_ACK,
                                                         .side = side,
                                                         .time = segment->time,
                                                         .duration = flow->delayed_ack.delay});
}

void timing_record_ack_delay(struct flow *flow, unsigned side, nanos delay, bool is_bare)
{
    struct flow_direction *direction = &flow->directions[side];
    const bool has_rtt = flow->stream.partial_rtts[side] >= 0;
    if (delay < 0 || flow->queued_count)
        return;
    if (delay >= MIN_DELAYED_ACK) {
        record_delayed_ack(flow, side, delay);
        return;
    }
    /* An ACK with data includes the application's time, so it can only lower a known RTT. Doubling
     * its delay still admits a bare ACK that is about as fast. */
    direction->min_ack_delay =
        MIN(direction->min_ack_delay, is_bare || has_rtt ? delay : delay * 2);
    if (is_bare || has_rtt)
        update_partial_rtt(flow, side, delay);
}

static void measure_handshake(struct flow *flow, unsigned side, const struct segment *segment)
{
    struct flow_direction *direction = &flow->directions[side];
    const struct flow_direction *peer = &flow->directions[!side];
    const bool is_syn = segment->flags & TCP_SYN;
    const bool answers_syn = segment->flags & TCP_ACK && peer->sent_at && !peer->has_payload &&
                             segment->acknowledgement == peer->initial_sequence &&
                             segment->time >= peer->sent_at;
    if (answers_syn && flow->stream.partial_rtts[side] < 0 && is_syn == (side == 1)) {
        update_partial_rtt(flow, side, segment->time - peer->sent_at);
        if (side == 0)
            flow->stream.handshake_duration = MAX(segment->time - flow->stream.opened_at, 1);
    }
    if (is_syn && flow->stream.partial_rtts[!side] < 0)
        direction->sent_at = segment->time;
}

static void reopen_window(struct flow *flow, unsigned side, nanos time)
{
    const nanos since = flow->stream.zero_window_since[side];
    if (since && time > since)
        byte_stream_deliver_event(&flow->stream, &(struct stream_event){.type = STREAM_ZERO_WINDOW,
                                                                        .side = side,
                                                                        .time = time,
                                                                        .duration = time - since});
    flow->stream.zero_window_since[side] = 0;
}

void timing_handle_segment(struct flow *flow, unsigned side, const struct segment *segment)
{
    if (flow->stream.is_seen_from_start && !flow->stream.handshake_duration)
        measure_handshake(flow, side, segment);
    if (flow->has_delayed_ack && segment->length)
        check_resumed_data(flow, side, segment);
    if (segment->flags & TCP_ACK)
        timing_handle_ack(flow, side, segment);
    if (segment->window)
        reopen_window(flow, side, segment->time);
    else if (!flow->stream.zero_window_since[side] && !(segment->flags & (TCP_SYN | TCP_FIN)))
        flow->stream.zero_window_since[side] = segment->time;
}

void timing_finish_flow(struct flow *flow)
{
    for (unsigned side = 0; side < 2; side++)
        reopen_window(flow, side, flow->stream.last_activity_at);
}
