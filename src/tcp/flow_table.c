#include "tcp/flow_table.h"

#include <stdlib.h>

#include "base/macros.h"
#include "base/map.h"
#include "base/memory.h"
#include "tcp/nat_duplicates.h"
#include "tcp/reassembly.h"
#include "tcp/timing.h"

#define TICK_INTERVAL (10 * MILLISECOND)
#define MINUTE (60 * SECOND)

/* A sequence number further than this from a flow's offsets belongs to another connection. */
enum { MAX_SEQUENCE_DISTANCE = 1 << 26 };

enum { FLOW_CACHE_SIZE = 8192, HINT_COUNT = 4096, MAX_REDIS_FLOWS = 120000 };

static const struct {
    size_t max_flows;
    nanos idle_timeout;
} limits[FLOW_STATE_COUNT] = {
    [FLOW_STATE_UNDECIDED] = {110000, 60 * MINUTE},
    [FLOW_STATE_REDIS] = {MAX_REDIS_FLOWS, MINUTE * 60 * 24},
    [FLOW_STATE_CLOSING] = {16384, MINUTE},
    [FLOW_STATE_IGNORED] = {32768, 10 * MINUTE},
    [FLOW_STATE_CLOSED] = {8192, MINUTE},
};

struct flow_table {
    struct map flows;
    nanos ticked_at;
    struct flow_list {
        TAILQ_HEAD(, flow) flows; /* approximately least recently used first */
        size_t count;
    } lists[FLOW_STATE_COUNT];
    struct reassembly reassembly;
    struct stream_consumer consumer;
    uint64_t evicted_count; /* of Redis flows */
    uint64_t duplicate_count;
    bool has_redis;
    struct nat_duplicates nat_duplicates;
    /* A direct-mapped cache of `flows` whose index is cheaper to compute than a hash. */
    struct flow *cache[FLOW_CACHE_SIZE];
    /* By the sum of a flow's ports. The pointers may be stale, and are never dereferenced. */
    struct prefetch_hint {
        const void *flow, *state, *buffer;
    } hints[HINT_COUNT];
};

struct flow_table *flow_table_create(struct stream_consumer consumer)
{
    struct flow_table *table = NEW(struct flow_table);
    table->consumer = consumer;
    for (size_t i = 0; i < FLOW_STATE_COUNT; i++)
        TAILQ_INIT(&table->lists[i].flows);
    return table;
}

static unsigned get_side(const struct flow *flow, const struct segment *segment)
{
    return !endpoint_equal(&flow->stream.endpoints[0], &segment->source);
}

/* The slot is the same with `a` and `b` swapped. */
static inline struct flow **get_cache_slot(struct flow_table *table, const struct endpoint *a,
                                           const struct endpoint *b)
{
    const unsigned hosts = (unsigned)a->address.bytes[15] + b->address.bytes[15];
    return &table->cache[(hosts * 61 + a->port + b->port) % FLOW_CACHE_SIZE];
}

/* The state of fewer flows stays in the CPU cache without prefetching. */
static bool has_many_flows(const struct flow_table *table)
{
    enum { MAX_CACHED_FLOWS = 128 };
    return table->lists[FLOW_STATE_REDIS].count > MAX_CACHED_FLOWS;
}

static size_t get_hint_index(uint16_t port, uint16_t other_port)
{
    return ((size_t)port + other_port) % HINT_COUNT;
}

static NEVER_INLINE struct flow *look_up_flow(struct flow_table *table,
                                              const struct segment *segment)
{
    struct flow *flow =
        map_get(&table->flows, flow_compute_key(&segment->source, &segment->destination));
    /* A flow that missed `cache` is unlikely to be in the CPU cache either. */
    if (flow) {
        prefetch(flow, sizeof *flow);
        if (flow->stream.handler && flow->stream.handler->prefetch_size)
            prefetch(flow->stream.state, flow->stream.handler->prefetch_size);
    }
    return *get_cache_slot(table, &segment->source, &segment->destination) = flow;
}

/* Returns the flow of `segment`, or NULL, and sets `*side` to the side that sent it. */
static inline struct flow *find_flow(struct flow_table *table, const struct segment *segment,
                                     unsigned *side)
{
    struct flow *flow = *get_cache_slot(table, &segment->source, &segment->destination);
    if (LIKELY(flow)) {
        *side = flow->stream.endpoints[0].port != segment->source.port;
        if (LIKELY(endpoint_equal(&flow->stream.endpoints[*side], &segment->source) &&
                   endpoint_equal(&flow->stream.endpoints[!*side], &segment->destination)))
            return flow;
    }
    flow = look_up_flow(table, segment);
    *side = flow ? get_side(flow, segment) : 0;
    return flow;
}

static void append_flow(struct flow_table *table, struct flow *flow, enum flow_state state)
{
    flow->state = (uint8_t)state;
    flow->listed_at = flow->stream.last_activity_at;
    TAILQ_INSERT_TAIL(&table->lists[state].flows, flow, state_link);
    table->lists[state].count++;
}

static void unlink_flow(struct flow_table *table, struct flow *flow)
{
    TAILQ_REMOVE(&table->lists[flow->state].flows, flow, state_link);
    table->lists[flow->state].count--;
}

static void move_flow(struct flow_table *table, struct flow *flow, enum flow_state state)
{
    unlink_flow(table, flow);
    append_flow(table, flow, state);
}

static void close_stream(struct flow_table *table, struct flow *flow)
{
    reassembly_flush_flow(&table->reassembly, flow);
    timing_finish_flow(flow);
    const struct stream_event event = {
        .type = STREAM_CLOSED,
        .side = flow->closed_by,
        .time =
            flow->close_type == STREAM_STILL_OPEN ? flow->stream.last_activity_at : flow->closed_at,
        .close_type = flow->close_type,
        .received_offsets = {flow->directions[0].acked_offset, flow->directions[1].acked_offset},
    };
    byte_stream_deliver_event(&flow->stream, &event);
    flow->stream.handler = NULL;
    table->has_redis |= flow->stream.protocol == FLOW_REDIS;
}

static void close_flow(struct flow_table *table, struct flow *flow)
{
    close_stream(table, flow);
    move_flow(table, flow, FLOW_STATE_CLOSED);
}

static void remove_flow(struct flow_table *table, struct flow *flow)
{
    close_stream(table, flow);
    unlink_flow(table, flow);
    map_remove(&table->flows,
               flow_compute_key(&flow->stream.endpoints[0], &flow->stream.endpoints[1]));
    *get_cache_slot(table, &flow->stream.endpoints[0], &flow->stream.endpoints[1]) = NULL;
    free(flow);
}

/* Second-chance eviction: packets do not reorder the list, so a flow that was active since
 * `listed_at` is moved to the tail here. */
static void evict_from_list(struct flow_table *table, enum flow_state state, nanos now)
{
    for (struct flow *flow; (flow = TAILQ_FIRST(&table->lists[state].flows));) {
        const bool is_full = table->lists[state].count > limits[state].max_flows;
        if (!is_full && now - flow->listed_at <= limits[state].idle_timeout)
            return;
        if (flow->stream.last_activity_at != flow->listed_at) {
            move_flow(table, flow, state);
        } else {
            table->evicted_count += is_full && state == FLOW_STATE_REDIS;
            remove_flow(table, flow);
        }
    }
}

static void evict_flows(struct flow_table *table, nanos now)
{
    for (enum flow_state state = 0; state < FLOW_STATE_COUNT; state++)
        evict_from_list(table, state, now);
}

/* Applies the consumer's decision on the protocol, and any FIN. */
static void update_state(struct flow_table *table, struct flow *flow)
{
    if (flow->stream.protocol == FLOW_OTHER && flow->state < FLOW_STATE_IGNORED)
        move_flow(table, flow, FLOW_STATE_IGNORED);
    else if (flow->stream.protocol == FLOW_REDIS && flow->state == FLOW_STATE_UNDECIDED)
        move_flow(table, flow, FLOW_STATE_REDIS);
    table->has_redis |= flow->stream.protocol == FLOW_REDIS;
    if (flow->close_type == STREAM_STILL_OPEN || flow->state >= FLOW_STATE_IGNORED)
        return;
    const unsigned peer = !flow->closed_by;
    if (flow->directions[peer].is_finished || !flow->stream.is_visible[peer])
        close_flow(table, flow);
    else if (flow->state != FLOW_STATE_CLOSING)
        move_flow(table, flow, FLOW_STATE_CLOSING);
}

static NEVER_INLINE void run_timers(struct flow_table *table, nanos now)
{
    table->ticked_at = now;
    for (struct flow *flow = LIST_FIRST(&table->reassembly.blocked_flows), *next; flow;
         flow = next) {
        next = LIST_NEXT(flow, reassembly_link);
        reassembly_expire_holes(&table->reassembly, flow, now);
        update_state(table, flow);
    }
    evict_flows(table, now);
}

static struct flow *open_flow(struct flow_table *table, const struct segment *segment)
{
    evict_flows(table, segment->time);
    const bool is_syn_ack = (segment->flags & (TCP_SYN | TCP_ACK)) == (TCP_SYN | TCP_ACK);
    struct flow *flow = NEW(struct flow);
    flow->stream.endpoints[is_syn_ack] = segment->source;
    flow->stream.endpoints[!is_syn_ack] = segment->destination;
    flow->stream.is_seen_from_start = segment->flags & TCP_SYN;
    flow->nat_checks_left = NAT_CHECKED_SEGMENTS;

    flow->stream.opened_at = flow->stream.last_activity_at = segment->time;
    timing_init_flow(flow);
    table->consumer.open_stream(table->consumer.context, &flow->stream);
    append_flow(table, flow, FLOW_STATE_UNDECIDED);
    map_put(&table->flows, flow_compute_key(&segment->source, &segment->destination), flow);
    return flow;
}

static bool is_out_of_range(uint32_t sequence, const struct flow_direction *direction)
{
    const uint32_t distance =
        sequence - (uint32_t)MAX(direction->next_offset, direction->acked_offset);
    return direction->next_offset && distance > MAX_SEQUENCE_DISTANCE &&
           -distance > MAX_SEQUENCE_DISTANCE;
}

/* Returns true if `segment` belongs to a new connection with the endpoints of `flow`. */
static bool is_reused(const struct flow *flow, unsigned side, const struct segment *segment)
{
    const struct flow_direction *direction = &flow->directions[side];
    if (segment->flags & TCP_SYN) {
        const bool is_retransmission = segment->sequence + 1 == direction->initial_sequence;
        if (flow->state == FLOW_STATE_CLOSED && !(segment->flags & TCP_ACK))
            return true;
        return direction->next_offset && !is_retransmission;
    }
    return flow->state != FLOW_STATE_IGNORED && segment->length &&
           is_out_of_range(segment->sequence, direction) &&
           is_out_of_range(segment->acknowledgement, &flow->directions[!side]);
}

static bool is_nat_duplicate(struct flow_table *table, struct flow *flow,
                             const struct segment *segment)
{
    if (!flow->nat_checks_left || !segment->captured)
        return false;
    flow->nat_checks_left--;
    return nat_duplicates_check_segment(&table->nat_duplicates, segment);
}

static void process_segment(struct flow_table *table, struct flow *flow,
                            const struct segment *segment)
{
    const unsigned side = get_side(flow, segment);
    struct flow_direction *direction = &flow->directions[side];
    if (segment->flags & TCP_RST) {
        if (is_out_of_range(segment->sequence, direction))
            return;
        reassembly_reset_flow(&table->reassembly, flow, side, segment);
        close_flow(table, flow);
    } else if (is_nat_duplicate(table, flow, segment)) {
        close_stream(table, flow);
        byte_stream_ignore(&flow->stream, false);
        update_state(table, flow);
        table->duplicate_count++;
    } else {
        flow->stream.is_visible[side] = true;
        if (segment->flags & TCP_SYN)
            reassembly_set_origin(direction, segment->sequence + 1);
        timing_handle_segment(flow, side, segment);
        reassembly_add_segment(&table->reassembly, flow, side, segment);
        update_state(table, flow);
    }
}

/* Returns the flow of `segment`, or NULL if it has none. `flow` is the result of the lookup. */
static struct flow *add_to_flow(struct flow_table *table, struct flow *flow,
                                const struct segment *segment)
{
    if (flow && is_reused(flow, get_side(flow, segment), segment)) {
        remove_flow(table, flow);
        flow = NULL;
    }
    if (!flow && !segment->length && segment->flags & (TCP_RST | TCP_FIN))
        return NULL;
    if (!flow)
        flow = open_flow(table, segment);
    flow->stream.last_activity_at = segment->time;
    if (flow->state < FLOW_STATE_IGNORED)
        process_segment(table, flow, segment);
    else if (flow->state == FLOW_STATE_IGNORED && segment->flags & (TCP_RST | TCP_FIN))
        close_flow(table, flow);
    return flow;
}

/* Returns true if the consumer accepts an ignored `flow` after all, from `segment` on. */
static bool retry_flow(struct flow_table *table, const struct flow *flow,
                       const struct segment *segment)
{
    if (flow->state != FLOW_STATE_IGNORED || !flow->stream.is_retryable || !segment->captured)
        return false;
    const unsigned side = get_side(flow, segment);
    const uint32_t sent_bytes = segment->sequence - flow->directions[side].initial_sequence;
    const uint32_t received_bytes =
        segment->acknowledgement - flow->directions[!side].initial_sequence;
    return table->consumer.retry_stream(table->consumer.context,
                                        (struct bytes){segment->payload, segment->captured},
                                        (uint64_t)sent_bytes + received_bytes);
}

static NEVER_INLINE enum flow_protocol add_segment_slow(struct flow_table *table, struct flow *flow,
                                                        const struct segment *segment)
{
    flow = add_to_flow(table, flow, segment);
    if (flow && retry_flow(table, flow, segment)) {
        remove_flow(table, flow);
        flow = add_to_flow(table, NULL, segment);
    }
    return flow ? flow->stream.protocol : FLOW_OTHER;
}

/* Nearly every segment is the next of an established flow and needs no reassembly. */
static inline bool is_in_order(const struct flow *flow, unsigned side,
                               const struct segment *segment)
{
    const struct flow_direction *direction = &flow->directions[side];
    const struct flow_direction *peer = &flow->directions[!side];
    return flow->state == FLOW_STATE_REDIS && !flow->nat_checks_left && !flow->has_delayed_ack &&
           !flow->queued_count &&
           (segment->flags & (TCP_ACK | TCP_SYN | TCP_FIN | TCP_RST)) == TCP_ACK &&
           segment->sequence == (uint32_t)direction->next_offset &&
           (uint32_t)peer->next_offset - segment->acknowledgement < MAX_SEQUENCE_DISTANCE &&
           segment->captured == segment->length && segment->window &&
           !flow->stream.zero_window_since[side] && direction->has_payload;
}

enum flow_protocol flow_table_add_segment(struct flow_table *table, const struct segment *segment)
{
    table->consumer.set_time(table->consumer.context, segment->time);
    if (UNLIKELY((uint64_t)(segment->time - table->ticked_at + TICK_INTERVAL) >= 2 * TICK_INTERVAL))
        run_timers(table, segment->time);
    unsigned side;
    struct flow *flow = find_flow(table, segment, &side);
    if (UNLIKELY(!flow || !is_in_order(flow, side, segment)))
        return add_segment_slow(table, flow, segment);

    struct flow_direction *peer = &flow->directions[!side];
    const struct chunk chunk = {
        .data = segment->payload,
        .size = segment->length,
        .end_offset = flow->directions[side].next_offset + segment->length,
        .peer_offset = extend_sequence(segment->acknowledgement, peer->next_offset),
        .time = segment->time,
        .flags = segment->flags & TCP_PSH ? CHUNK_ENDS_WRITE : 0,
    };
    flow->stream.last_activity_at = segment->time;
    timing_handle_ack(flow, side, segment);
    peer->acked_offset = MAX(peer->acked_offset, chunk.peer_offset);
    if (chunk.size)
        reassembly_deliver_chunk(flow, side, &chunk);
    if (has_many_flows(table))
        table->hints[get_hint_index(segment->source.port, segment->destination.port)] =
            (struct prefetch_hint){flow, flow->stream.state, flow->stream.buffer};
    return FLOW_REDIS;
}

void flow_table_prefetch_flow(const struct flow_table *table, uint16_t port, uint16_t other_port)
{
    const struct prefetch_hint *hint = &table->hints[get_hint_index(port, other_port)];
    if (!has_many_flows(table) || !hint->flow)
        return;
    prefetch(hint->flow, offsetof(struct flow, stream.partial_rtts));
    if (hint->state)
        prefetch(hint->state, STREAM_HOT_STATE_SIZE);
    if (hint->buffer)
        prefetch(hint->buffer, STREAM_HOT_BUFFER_SIZE);
}

void flow_table_finish(struct flow_table *table)
{
    for (enum flow_state state = 0; state < FLOW_STATE_COUNT; state++)
        for (struct flow *flow; (flow = TAILQ_FIRST(&table->lists[state].flows));)
            remove_flow(table, flow);
}

void flow_table_get_status(const struct flow_table *table, struct capture_status *status)
{
    status->state_discarded |= table->evicted_count > 0;
    if (table->evicted_count)
        capture_status_add_diagnostic(
            status, DIAGNOSTIC_WARNING, "too-many-connections", table->evicted_count,
            "More than %s connections were open, so %s idle ones were evicted; one that is used "
            "again counts as new. Capture fewer hosts or ports at a time.",
            format_count(MAX_REDIS_FLOWS).text, format_count(table->evicted_count).text);
    if (table->duplicate_count && table->has_redis)
        capture_status_add_diagnostic(status, DIAGNOSTIC_INFO, "nat-duplicates",
                                      table->duplicate_count,
                                      "Saw %s both before and after address translation, and "
                                      "counted each once, under the addresses seen first.",
                                      format_quantity(table->duplicate_count, "connection").text);
}

void flow_table_destroy(struct flow_table *table)
{
    if (!table)
        return;
    map_free(&table->flows, NULL);
    free(table);
}
