/* Links each call to the earlier calls that its caller may have sent. */
#include "analyze/sequence/dependence.h"
#include "analyze/sequence/stages.h"
#include "model/arguments.h"

/* Shapes are resolved this many calls ahead, so that their ids' slots can be prefetched. */
enum { PREFETCH_DISTANCE = 4 };
/* On one core, the server answers while the client is still in its write, within this time. */
#define MAX_INSTANT_LATENCY (50 * MICROSECOND)

struct shape_history *links_get_shape_history(struct detector_state *state, shape_id shape)
{
    const struct slot_result slot = slot_table_acquire(
        state->shape_slots, MAX_SHAPE_HISTORIES, &state->shape_count, shape, state->current_block);
    struct shape_history *history = &state->shape_histories[slot.index];
    if (LIKELY(slot.status == SLOT_FOUND))
        return history;
    if (slot.status == SLOT_REPLACED)
        runs_emit_verdict(state, history);
    *history = (struct shape_history){
        .shape = shape,
        .listed_in_block = slot.status == SLOT_REPLACED ? history->listed_in_block : 0,
        .evidence_id = ++state->last_evidence_id};
    return history;
}

static struct client_history *get_client_history(struct detector_state *state, uint32_t client)
{
    const struct slot_result slot =
        slot_table_acquire(state->client_slots, MAX_CLIENT_HISTORIES, &state->client_count,
                           (uint64_t)client + 1, state->current_block);
    if (UNLIKELY(slot.status != SLOT_FOUND))
        state->client_histories[slot.index] = (struct client_history){0};
    return &state->client_histories[slot.index];
}

/* In a collection with a fixed key, the field or member identifies the object. */
static uint32_t hash_member(const struct exchange *exchange)
{
    const uint8_t type = exchange->command->data_type;
    if (exchange->argument_count < 3 ||
        (type != DATA_HASH && type != DATA_SET && type != DATA_SORTED_SET && type != DATA_LIST))
        return 0;
    struct arguments arguments;
    exchange_get_arguments(exchange, &arguments);
    const size_t index = type == DATA_HASH ? 2 : arguments.count - 1;
    return index < arguments.count ? hash_id(arguments.values[index]) : 0;
}

/* Uses the key patterns as they are now, up to a block after the call was added. */
static void resolve_shape(const struct detector_state *state, struct call_summary *call)
{
    struct shape *exact = shape_table_get_shape(state->shapes, call->shape);
    if (exact && exact->pattern) {
        call->shape = shape_resolve(exact)->id;
        call->id_hash += shape_get_id_correction(exact);
        if (!call->id_hash && !(call->call_flags & CALL_RANGE))
            call->id_hash = hash_member(call->exchange);
    }
    call->link_shape = call->shape;
}

/* All transactions begin with MULTI, so it stands for the command after it. */
static void resolve_multi(struct call_summary *call, const struct call_summary *next)
{
    if (next->connection == call->connection && next->flags & SUMMARY_QUEUED) {
        call->link_shape = next->shape;
        call->id_hash = next->id_hash;
    }
}

static void link_connection(struct detector_state *state, struct client_history *client,
                            struct call_summary *call)
{
    const struct slot_result slot = slot_table_acquire(
        state->connection_slots, MAX_CONNECTION_HISTORIES, &state->connection_count,
        (uint64_t)call->connection + 1, state->current_block);
    struct connection_history *history = &state->connection_histories[slot.index];
    call->connection_index = (uint16_t)slot.index;
    if (UNLIKELY(slot.status != SLOT_FOUND))
        *history = (struct connection_history){.connection = call->connection};
    const struct call_summary *previous = state_get_call(state, history->latest);
    if (previous && state_is_within_gap(state, previous->ready_at, call)) {
        call->previous_on_connection = previous->position;
        const bool extends_write =
            call->flags & SUMMARY_SAME_WRITE &&
            (previous->shape == call->shape || previous->flags & SUMMARY_BULK_WRITE);
        if (extends_write || call->flags & SUMMARY_QUEUED) {
            call->flags |= SUMMARY_CONTINUES | (previous->flags & SUMMARY_BULK_WRITE);
            call->link_shape = previous->link_shape;
        }
    }
    history->latest = call->position;
    history->takes_jobs |= (call->flags & SUMMARY_TAKES_JOB) != 0;
    client->takes_jobs |= history->takes_jobs;
    call->flags |= (history->takes_jobs ? SUMMARY_ON_WORKER : 0) |
                   (client->takes_jobs ? SUMMARY_ON_WORKER_HOST : 0);
    history->shapes[call->link_shape % CONNECTION_SHAPE_BITS / 64] |= UINT64_C(1)
                                                                      << call->link_shape % 64;
    if (call->flags & SUMMARY_SAME_WRITE)
        return;
    const uint32_t distance = ++client->call_count - history->client_call_count;
    client->rotation_count = distance == client->reuse_distance ? client->rotation_count + 1 : 0;
    client->reuse_distance = distance;
    history->client_call_count = client->call_count;
    if (distance > 1 && client->rotation_count >= MIN_OBSERVATIONS * distance) {
        client->has_rotating_pool = true;
        memset(history->shapes, 0xff, sizeof history->shapes);
    }
}

static void link_client(struct detector_state *state, struct client_history *client,
                        struct call_summary *call)
{
    const uint32_t count = client->ring_count++;
    struct call_summary *previous =
        state_get_call(state, client->positions[(count - 1) % MAX_SEARCH_DEPTH]);
    if (previous) {
        call->previous_on_client = previous->position;
        previous->next_on_client = call->position;
    }
    for (uint32_t age = 1; age <= MAX_SEARCH_DEPTH; age++) {
        const size_t index = (count - age) % MAX_SEARCH_DEPTH;
        if (client->ready_times[index] <= call->sent_at) {
            if (state_is_within_gap(state, client->ready_times[index], call))
                call->predecessor = client->positions[index];
            break;
        }
    }
    client->ready_times[count % MAX_SEARCH_DEPTH] = call->ready_at;
    client->positions[count % MAX_SEARCH_DEPTH] = call->position;
}

static uint32_t hash_object(const struct call_summary *call)
{
    return mix_hashes(call->id_hash ? call->id_hash : call->key_hash, call->client);
}

/* Returns the client's previous call with the id of `call`, or with its key if that has no id. */
static struct call_summary *link_id(struct detector_state *state, struct call_summary *call)
{
    const uint32_t hash = hash_object(call);
    struct recent_id *slot = &state->recent_ids[hash % RECENT_ID_SLOTS];
    struct call_summary *previous = slot->hash == hash ? state_get_call(state, slot->call) : NULL;
    *slot = (struct recent_id){hash, call->position};
    if (!previous || !state_is_within_gap(state, previous->ready_at, call))
        return NULL;
    if (call->id_hash)
        call->previous_with_id = previous->position;
    return previous;
}

/* Returns whether only prompt calls lie between `earlier` and `call`. */
static bool follows_promptly(struct detector_state *state, const struct call_summary *earlier,
                             const struct call_summary *call)
{
    const nanos max_gap = MAX(summary_get_call_time(call), MIN_CALL_TIME);
    for (size_t depth = 0; call && depth < MAX_SEARCH_DEPTH; depth++) {
        if (call->sent_at - earlier->ready_at <= max_gap)
            return true;
        const struct call_summary *previous = state_get_call(state, call->previous_on_connection);
        call = previous && call->sent_at - previous->ready_at <= max_gap ? previous : NULL;
    }
    return false;
}

static void find_repeated_read(struct detector_state *state, struct call_summary *earlier,
                               struct call_summary *call)
{
    for (size_t depth = 0; earlier && earlier->shape != call->shape; depth++)
        earlier =
            depth < MAX_SEARCH_DEPTH ? state_get_call(state, earlier->previous_with_id) : NULL;
    if (!earlier || (earlier->flags | call->flags) & SUMMARY_BARRIER ||
        !calls_are_identical(earlier, call) || !exchange_has_reply(call->exchange) ||
        !bytes_equal(exchange_get_reply(earlier->exchange), exchange_get_reply(call->exchange)) ||
        !follows_promptly(state, earlier, call))
        return;
    call->flags |= SUMMARY_REPEATS;
    const struct call_sequence pair = {{earlier, call}, 2};
    state_emit(state, (struct sequence_event){SEQUENCE_REPEATED_READ, .sequence = &pair});
}

static struct call_summary *find_previous_of_shape(struct detector_state *state,
                                                   const struct call_summary *call)
{
    struct call_summary *earlier = state_get_call(state, call->previous_on_connection);
    for (size_t depth = 0; earlier && earlier->shape != call->shape; depth++)
        earlier = depth < MAX_SEARCH_DEPTH && call->sent_at - earlier->ready_at <= MAX_BURST_GAP
                      ? state_get_call(state, earlier->previous_on_connection)
                      : NULL;
    return earlier;
}

/* Returns how many calls of its shape were in flight on its connection when `call` was sent, itself
 * included. thresholds.loop_batch of them are a batch if they began with none in flight; many
 * concurrent loops reach that depth gradually. */
static uint64_t measure_depth(struct detector_state *state, struct call_summary *call)
{
    const uint64_t batch_size = state->thresholds->loop_batch;
    struct call_summary *oldest = call;
    struct call_summary *earlier = state_get_call(state, call->previous_of_shape);
    const bool extends_batch = earlier && earlier->flags & SUMMARY_DEEP;
    uint64_t depth = 1;
    for (; earlier && earlier->ready_at > call->sent_at && depth < batch_size; depth++) {
        oldest = earlier;
        earlier = state_get_call(state, earlier->previous_of_shape);
    }
    if (depth < batch_size || (!extends_batch && earlier && earlier->ready_at > oldest->sent_at))
        return depth;
    for (; call != oldest && !(call->flags & SUMMARY_DEEP);
         call = state_get_call(state, call->previous_of_shape))
        call->flags |= SUMMARY_DEEP;
    oldest->flags |= SUMMARY_DEEP;
    return depth;
}

static void link_burst(struct detector_state *state, struct call_evidence *evidence,
                       struct call_summary *call)
{
    const bool is_nearby = summary_is_nearby(call);
    if (!is_nearby && call->call_flags & CALL_AWAITED)
        return;
    const struct call_summary *previous = find_previous_of_shape(state, call);
    if (previous && call->sent_at - previous->ready_at <= MAX_BURST_GAP) {
        call->previous_of_shape = previous->position;
        call->burst_index = (uint16_t)MIN(previous->burst_index + 1, UINT16_MAX);
    }
    const uint64_t depth = call->call_flags & CALL_AWAITED ? 1 : measure_depth(state, call);
    if (!is_nearby || call->flags & SUMMARY_CONTINUES)
        return;
    const nanos call_time = summary_get_call_time(call);
    evidence->nearby_count++;
    evidence->overlap_count += depth > 1;
    evidence->deep_count += depth == state->thresholds->loop_batch;
    evidence->instant_count += call_time < MAX_INSTANT_LATENCY;
    evidence->burst_index_sum += call->burst_index + 1;
    if (call_time > MAX_BURST_GAP) {
        evidence->stall_count++;
        evidence->stall_depth_sum += (double)depth;
    }
}

/* Returns the least time from a reply at the capture point to a command that waited for it. */
static nanos estimate_reply_delay(const struct client_history *client,
                                  const struct network_path *path)
{
    /* A handshake's RTT includes processing at both ends, so only 90% of it is a lower bound. */
    const nanos delay = path_get_client_rtt(path) * 9 / 10;
    /* Without a handshake, it is a connection's shortest idle time: a whole rotation of a pool. */
    if (UNLIKELY(client->rotation_count >= client->reuse_distance) && client->reuse_distance > 1 &&
        path_client_rtt_is_bound(path))
        return MAX(delay / client->reuse_distance - path_get_server_rtt(path), 0);
    return delay;
}

static void link_call(struct detector_state *state, struct client_history *client,
                      struct call_summary *call)
{
    call->ready_at = call->replied_at + estimate_reply_delay(client, call->path);
    link_connection(state, client, call);
    link_client(state, client, call);
    if (call->flags & SUMMARY_BULK_WRITE && call->flags & SUMMARY_CONTINUES)
        return;

    struct shape_history *history = links_get_shape_history(state, call->link_shape);
    link_burst(state, &history->evidence.calls, call);
    struct call_summary *same_object =
        call->id_hash || call->key_hash ? link_id(state, call) : NULL;
    if (call->flags & SUMMARY_CONTINUES)
        return;
    if (same_object && call->flags & SUMMARY_READ)
        find_repeated_read(state, same_object, call);
    lists_add_call(state, client, history, call);
    edges_add_call(state, client, history, call);
    siblings_add_call(state, client, history, call);
}

void links_add_block(struct detector_state *state, const struct call_block *block)
{
    struct client_history *client = NULL;
    uint32_t client_hash = 0;
    for (size_t ahead = 0; ahead < block->count + PREFETCH_DISTANCE; ahead++) {
        if (ahead < block->count) {
            block_prefetch_call(block, ahead);
            struct call_summary *call = block_get_call(block, ahead);
            resolve_shape(state, call);
            prefetch_line(&state->recent_ids[hash_object(call) % RECENT_ID_SLOTS]);
            lists_prefetch_listings(state, call);
        }
        if (ahead < PREFETCH_DISTANCE)
            continue;
        const size_t index = ahead - PREFETCH_DISTANCE;
        struct call_summary *call = block_get_call(block, index);
        if (UNLIKELY(call->call_flags & CALL_TRANSACTION) && !(call->flags & SUMMARY_QUEUED) &&
            index + 1 < block->count)
            resolve_multi(call, block_get_call(block, index + 1));
        if (!client || call->client != client_hash)
            client = get_client_history(state, client_hash = call->client);
        link_call(state, client, call);
    }
}
