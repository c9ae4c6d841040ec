#include "analyze/sequence/detector.h"

#include <float.h>
#include <stdlib.h>

#include "analyze/sequence/stages.h"
#include "base/memory.h"
#include "model/batch.h"
#include "platform/pages.h"

/* Room for the exchanges of one block. A block of large ones ends early. */
enum { BLOCK_BYTES = 384 * BLOCK_CALLS };
enum {
    MAX_EXCHANGE_BYTES = 2 * sizeof(struct exchange) + STORED_REQUEST_BYTES + STORED_REPLY_BYTES
};
enum { MAX_HINT_SHAPES = 16 };
/* A block has left the CPU cache when it is reused, so it is prefetched this many bytes ahead. */
enum { WRITE_PREFETCH_OFFSET = 768 };

/* The fixed keys that one client has just sent with one command. */
struct sibling_hint {
    uint64_t client;
    nanos replied_at;
    size_t count;
    shape_id shapes[MAX_HINT_SHAPES];
};

/* What the calls of one block refer to. */
struct block_storage {
    size_t path_count;
    struct network_path *paths[BLOCK_CALLS]; /* pinned */
    alignas(struct exchange) uint8_t bytes[BLOCK_BYTES + BATCH_PADDING];
};

struct sequence_detector {
    struct detector_state state;
    void *allocation;
    bool is_finished;
    size_t byte_count;                  /* used in the newest block */
    size_t used_call_count;             /* no higher index of window.calls has ever been used */
    struct sibling_hint hints[64];      /* by client */
    uint8_t client_groups[BLOCK_CALLS]; /* of the calls of the newest block */
    struct block_storage storages[WINDOW_BLOCKS];
};

struct sequence_detector *detector_create(const struct settings *settings,
                                          struct shape_table *shapes,
                                          const struct sequence_sink *sink)
{
    /* Unlike aligned_alloc() and memset(), this leaves the unused pages untouched. */
    char *allocation = memory_allocate(1, sizeof(struct sequence_detector) + CACHE_LINE);
    struct sequence_detector *detector =
        (void *)(allocation + CACHE_LINE - (uintptr_t)allocation % CACHE_LINE);
    detector->allocation = allocation;
    struct detector_state *state = &detector->state;
    state->thresholds = &settings->thresholds;
    state->shapes = shapes;
    state->sink = sink;
    state->min_call_time = MAX(settings->rtt, MIN_CALL_TIME);
    state->usual_max_gap = MIN(MAX_GAP, settings->thresholds.loop_gap);
    state->max_pause_ratio = 1 / MAX(settings->thresholds.loop_wait_share, DBL_EPSILON) - 1;
    state->current_block = WINDOW_CALLS;
    state->window.oldest = BLOCK_CALLS;
    TAILQ_INIT(&state->free_runs);
    return detector;
}

/* Calls `add_call` for each call of the block that begins at `position`, and `prefetch_call` some
 * calls earlier. */
static FORCE_INLINE void
visit_block(struct detector_state *state, call_position position,
            void (*prefetch_call)(struct detector_state *, const struct call_summary *),
            void (*add_call)(struct detector_state *, struct call_summary *))
{
    const struct call_block block = window_get_block(&state->window, position);
    for (size_t i = 0; i < block.count; i++) {
        block_prefetch_call(&block, i);
        if (i + CALL_PREFETCH_DISTANCE / 2 < block.count)
            prefetch_call(state, block_get_call(&block, i + CALL_PREFETCH_DISTANCE / 2));
        add_call(state, block_get_call(&block, i));
    }
}

static void add_iteration(struct detector_state *state, struct call_summary *call)
{
    if (call->root != call->position)
        return;
    sequences_add_iteration(state, call);
    runs_add_iteration(state, call);
}

/* The steps of an iteration are compared byte by byte. */
static void prefetch_step(struct detector_state *state, const struct call_summary *call)
{
    (void)state;
    if (call->next_in_iteration || call->root != call->position)
        prefetch(call->exchange, sizeof *call->exchange + CACHE_LINE);
}

static void group_block(struct detector_state *state, call_position position)
{
    visit_block(state, position, lists_prefetch_job_id, iterations_add_call);
}

static void judge_block(struct detector_state *state, call_position position)
{
    visit_block(state, position, prefetch_step, add_iteration);
}

static void unpin_paths(struct block_storage *storage)
{
    while (storage->path_count)
        path_unpin(storage->paths[--storage->path_count]);
}

static int compare_reply_times(const void *a, const void *b)
{
    const struct call_summary *first = a;
    const struct call_summary *second = b;
    const int order = COMPARE(first->replied_at, second->replied_at);
    return order ? order : COMPARE(first->position, second->position);
}

/* The decoder holds back the calls of a connection after packet loss, and encrypted ones until the
 * next request. */
static void sort_block(struct sequence_detector *detector, const struct call_block *block)
{
    qsort(block->calls, block->count, sizeof *block->calls, compare_reply_times);
    for (uint32_t i = 0; i < block->count; i++) {
        block->calls[i].position = detector->state.current_block + i;
        detector->client_groups[i] = (uint8_t)block->calls[i].client;
    }
}

/* A stable counting sort. Clients that share a group stay interleaved, which costs only time. */
static void order_by_group(const uint8_t *groups, size_t count, uint16_t *order)
{
    uint16_t starts[UINT8_MAX + 2] = {0};
    for (size_t i = 0; i < count; i++)
        starts[groups[i] + 1]++;
    for (size_t group = 1; group < COUNT_OF(starts); group++)
        starts[group] += starts[group - 1];
    for (size_t i = 0; i < count; i++)
        order[starts[groups[i]]++] = (uint16_t)i;
}

static void link_block(struct sequence_detector *detector)
{
    struct detector_state *state = &detector->state;
    const struct call_block block = window_get_block(&state->window, state->current_block);
    if (state->is_block_unsorted)
        sort_block(detector, &block);
    state->is_block_unsorted = false;
    order_by_group(detector->client_groups, block.count,
                   state->window.orders[window_get_block_index(state->current_block)]);
    links_add_block(state, &block);
    edges_update(state);
}

static void end_block(struct sequence_detector *detector)
{
    struct detector_state *state = &detector->state;
    const call_position block = state->current_block;
    /* An input that fills one block will use the whole window. */
    if (UNLIKELY(block == WINDOW_CALLS))
        pages_advise_huge(&state->window,
                          (size_t)((char *)(detector + 1) - (char *)&state->window));
    link_block(detector);
    group_block(state, block - BLOCK_CALLS);
    judge_block(state, block - 2 * BLOCK_CALLS);
    runs_close_before(state, block - 2 * BLOCK_CALLS);

    unpin_paths(&detector->storages[window_get_block_index(state->window.oldest)]);
    state->window.block_counts[window_get_block_index(state->window.oldest)] = 0;
    state->window.oldest += BLOCK_CALLS;
    /* Position 0 refers to no call, so its block stays empty. */
    state->current_block += BLOCK_CALLS;
    detector->byte_count = 0;
    if (UNLIKELY(state->current_block == 0))
        end_block(detector);
}

/* A few fixed keys in quick succession are likely to be ids, such as user names. The shape table
 * would otherwise need many more before it merges them. */
static void hint_siblings(struct sequence_detector *detector, const struct call *call)
{
    const uint64_t client = call->path->client->serial;
    struct sibling_hint *hint = &detector->hints[client % COUNT_OF(detector->hints)];
    const struct shape *last =
        hint->count ? shape_table_get_shape(detector->state.shapes, hint->shapes[hint->count - 1])
                    : NULL;
    if (last == call->exact_shape)
        return;
    if (!last || hint->client != client || last->command != call->shape->command ||
        hint->count == MAX_HINT_SHAPES ||
        path_compute_pause(call->path, hint->replied_at, call->exchange->sent_at) > MAX_GAP)
        hint->count = 0;
    hint->client = client;
    hint->replied_at = call->exchange->replied_at;
    hint->shapes[hint->count++] = call->exact_shape->id;
    if (hint->count < detector->state.thresholds->loop_repeats)
        return;
    struct shape *shapes[MAX_HINT_SHAPES];
    size_t count = 0;
    for (size_t i = 0; i < hint->count; i++)
        if ((shapes[count] = shape_table_get_shape(detector->state.shapes, hint->shapes[i])))
            count++;
    shape_table_hint_siblings(detector->state.shapes, shapes, count);
}

/* Deep pipelines are most of the busiest traffic, so the first call of one stands for all. Returns
 * whether `call` needs no summary of its own. */
static bool extend_bulk_write(struct detector_state *state, const struct call *call)
{
    const struct connection_state *connection = call->connection;
    const unsigned flags = call->exchange->flags;
    const bool is_bulk = connection->write_command_count + 1 >= state->thresholds->loop_batch;
    if (!(flags & EXCHANGE_SAME_WRITE))
        return connection->in_bulk_write && !(flags & EXCHANGE_STARTS_ROUND_TRIP) &&
               !connection_is_multiplexed(connection);
    if (connection->write_command_count >= MAX(state->thresholds->loop_batch, 2))
        return true;
    struct call_summary *first = is_bulk ? state_get_call(state, connection->write_position) : NULL;
    if (first && first->connection == (uint32_t)connection->serial)
        first->flags |= SUMMARY_BULK_WRITE | SUMMARY_BARRIER;
    return is_bulk || connection->in_bulk_write;
}

/* Copies the exchange of `call`, and pins its path, for as long as its block is in the window. */
static const struct exchange *store_call(struct sequence_detector *detector,
                                         const struct call *call)
{
    const call_position block = detector->state.current_block;
    struct block_storage *storage = &detector->storages[window_get_block_index(block)];
    if (call->path->pinning_block != block) {
        call->path->pinning_block = block;
        storage->paths[storage->path_count++] = path_pin(call->path);
    }
    const struct exchange *exchange = call->exchange;
    const size_t size = exchange_get_stored_size(exchange);
    struct exchange *copy = (void *)&storage->bytes[detector->byte_count];
    prefetch_ahead(copy, WRITE_PREFETCH_OFFSET, sizeof *copy + size);
    *copy = *exchange;
    copy->stored = size ? memcpy(copy + 1, exchange->stored, size) : (const void *)(copy + 1);
    detector->byte_count += sizeof *copy + roundup(size, alignof(struct exchange));
    return copy;
}

static NEVER_INLINE void add_summary(struct sequence_detector *detector, const struct call *call)
{
    struct detector_state *state = &detector->state;
    const struct exchange *exchange = call->exchange;
    if (!(exchange->flags & EXCHANGE_SAME_WRITE))
        call->connection->write_position = 0;
    if (call->flags & CALL_SETUP || call->shape->overflow ||
        !(exchange_has_reply(exchange) || exchange->flags & EXCHANGE_MONITORED))
        return;
    if (call->flags & CALL_AWAITED && call->shape->pattern && !call->shape->pattern->has_wildcard)
        hint_siblings(detector, call);

    uint32_t *count = &state->window.block_counts[window_get_block_index(state->current_block)];
    const call_position position = state->current_block + (*count)++;
    struct call_summary *summary = &state->window.calls[position % WINDOW_CALLS];
    prefetch_ahead(summary, WRITE_PREFETCH_OFFSET, sizeof *summary);
    summary_init(summary, call, position);
    summary->exchange = store_call(detector, call);
    detector->client_groups[position % BLOCK_CALLS] = (uint8_t)summary->client;
    state->is_block_unsorted |=
        *count > 1 && summary[-1].replied_at > summary->replied_at + MAX_BURST_GAP / 4;
    detector->used_call_count = MAX(detector->used_call_count, position % WINDOW_CALLS + 1);
    if (!call->connection->write_position)
        call->connection->write_position = position;
    if (*count == BLOCK_CALLS || detector->byte_count + MAX_EXCHANGE_BYTES > BLOCK_BYTES)
        end_block(detector);
}

void detector_add_call(struct sequence_detector *detector, const struct call *call)
{
    if (!extend_bulk_write(&detector->state, call))
        add_summary(detector, call);
}

/* Takes the unfinished blocks through the remaining stages. */
static void drain_window(struct sequence_detector *detector)
{
    struct detector_state *state = &detector->state;
    link_block(detector);
    edges_end_streaks(state);
    for (unsigned age = 2; age-- > 0;)
        group_block(state, state->current_block - age * BLOCK_CALLS);
    for (unsigned age = 3; age-- > 0;)
        judge_block(state, state->current_block - age * BLOCK_CALLS);
    runs_close_before(state, 0);
    for (size_t i = 0; i < state->shape_count; i++)
        runs_emit_verdict(state, &state->shape_histories[i]);
}

void detector_finish(struct sequence_detector *detector)
{
    if (detector->used_call_count && !detector->is_finished)
        drain_window(detector);
    detector->is_finished = true;
}

struct memory_region {
    void *start;
    size_t size;
};

void detector_export_pending(struct sequence_detector *detector, const struct sequence_sink *sink)
{
    struct detector_state *state = &detector->state;
    if (!detector->used_call_count || detector->is_finished)
        return;
    const struct memory_region regions[] = {
        {state, offsetof(struct detector_state, shape_histories)},
        {state->shape_histories, state->shape_count * sizeof *state->shape_histories},
        {state->client_histories, state->client_count * sizeof *state->client_histories},
        {state->connection_histories,
         state->connection_count * sizeof *state->connection_histories},
        {state->tracks, state->track_count * sizeof *state->tracks},
        {state->runs, state->run_count * sizeof *state->runs},
        {state->window.calls, detector->used_call_count * sizeof *state->window.calls},
    };
    void *copies[COUNT_OF(regions)];
    for (size_t i = 0; i < COUNT_OF(regions); i++)
        copies[i] =
            memcpy(memory_resize(NULL, regions[i].size + 1, 1), regions[i].start, regions[i].size);
    state->sink = sink;
    drain_window(detector);
    for (size_t i = 0; i < COUNT_OF(regions); i++) {
        memcpy(regions[i].start, copies[i], regions[i].size);
        free(copies[i]);
    }
}

uint64_t detector_get_truncated_run_count(const struct sequence_detector *detector)
{
    return detector->state.truncated_run_count;
}

void detector_free(struct sequence_detector *detector)
{
    free(detector->allocation);
}
