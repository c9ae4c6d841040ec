/* All that the stages of the sequence detector change. It owns no heap memory, so a snapshot can
 * save it, analyze the unfinished blocks, and restore it. */
#pragma once

#include <sys/queue.h>

#include "analyze/sequence/evidence.h"
#include "analyze/sequence/slot_table.h"
#include "analyze/sequence/thresholds.h"

enum {
    MAX_SHAPE_HISTORIES = 2048,
    MAX_CLIENT_HISTORIES = 2048,
    MAX_CONNECTION_HISTORIES = 4096,
    MAX_TRACKS = 8192,
    MAX_OPEN_RUNS = 2048,
    RECENT_ID_SLOTS = 8192,
    MAX_EDGES = 8,         /* of one shape: half of them by id, half by adjacency */
    MAX_ALTERNATIVES = 16, /* the shapes that one loop can choose from */
    CONNECTION_SHAPE_BITS = 512,
    TIMER_LAG = 8,
    MAX_SEARCH_DEPTH = 8, /* the earlier calls that one search visits, which bounds its time */
};

/* Counts how often calls of a shape followed those of `parent`. */
struct edge {
    shape_id parent; /* 0 in an unused entry */
    uint32_t count;
    uint32_t earlier_loop_count; /* of those, the calls whose parent was in an earlier loop */
    /* Of those, the calls that followed the parent on their connection, and did not wait for it. */
    uint32_t connection_count, overlap_count;
    uint32_t parent_base, child_base; /* the two call counts from which `count` was counted */
    bool is_accepted;
};

struct shape_history {
    shape_id shape;
    uint32_t call_count; /* wraps around */
    struct edge edges[MAX_EDGES];
    bool has_accepted_edge;
    call_position listed_in_block; /* the last block in whose `active_shapes` it is */

    /* Of the recent calls, those in which a loop chose this shape among others. */
    uint32_t recent_count, alternative_count;
    shape_id alternative_group; /* the shape that stands for all of them */
    uint32_t sibling_count;     /* of the recent calls, those in a streak of `common_shape` */
    shape_id common_shape;
    uint32_t sibling_shape_count; /* the shapes whose `common_shape` this is */
    uint32_t unused_reply_count;  /* replies since one last listed the keys of a loop */

    /* The rest concerns the iterations that begin with the shape. */
    uint32_t evidence_id;
    uint32_t opening_hash; /* of the first keys of the latest run */
    uint32_t samples_to_skip;
    call_position affinity_block; /* in which `has_connection_affinity` was decided */
    bool has_connection_affinity, has_pending_runs;
    nanos epoch_started_at, block_started_at;
    double epoch_iteration_count;
    double gap_sum, gap_count;
    struct loop_verdict previous_verdict;
    struct evidence evidence;
};

/* Consecutive calls of one client, each of which was sent promptly after the previous reply. */
struct serial_streak {
    uint8_t shape_count, last_index;
    uint32_t call_count, change_count;
    bool has_one_command;
    uint16_t command_id;                   /* of the latest shape */
    uint16_t successors[MAX_ALTERNATIVES]; /* a bit for each index that followed this one */
    shape_id shapes[MAX_ALTERNATIVES];
    uint32_t counts[MAX_ALTERNATIVES];
};

/* Consecutive prompt calls of one client with one command, but on different key patterns. */
struct sibling_streak {
    uint32_t call_count;
    uint32_t repeat_count; /* of those, the calls that repeated a shape, an id or an order */
    shape_id shape;        /* the common one; 0 until it is in use */
};

struct client_history {
    /* Its latest calls, in a ring. */
    nanos ready_times[MAX_SEARCH_DEPTH];
    call_position positions[MAX_SEARCH_DEPTH];
    uint32_t ring_count;
    uint32_t call_count;
    /* The calls since the previous one on the same connection, and how often in a row that was the
     * same: a FIFO pool rotates its connections. */
    uint32_t reuse_distance, rotation_count;
    nanos elements_expire_at; /* no entry of recent_elements is of use to it after this time */
    bool has_rotating_pool, takes_jobs;
    uint32_t overlap_countdown; /* the calls for which an overlap still rules out siblings */
    struct sibling_streak siblings;
    struct serial_streak streak;
};

struct connection_history {
    uint32_t connection;
    call_position latest;
    bool takes_jobs;
    uint32_t client_call_count;                  /* at the time of `latest` */
    uint64_t shapes[CONNECTION_SHAPE_BITS / 64]; /* a bit for each shape that it has carried */
};

struct open_run {
    TAILQ_ENTRY(open_run) link;
    struct track *track; /* NULL while it is free */
    uint64_t length, min_length;
    uint32_t streak_length, prompt_length, steady_count, interrupted_count, opening_hash;
    uint32_t unpaced_count; /* with `has_exact_caller`: iterations that have the wait share */
    bool is_overlapped, is_listed, has_whole_list, has_exact_caller, has_totals;
    bool reuses_connection;
    call_position last_root, next_in_list;
    nanos started_at, ended_at, last_gap, last_period, jitter;
    nanos waiting, counted_waiting, pausing; /* the second counts each call as MIN_CALL_TIME */
    nanos inner_pausing;                     /* the part of `pausing` within iterations */
    nanos starts[2 * TIMER_LAG + 1];         /* of the latest iterations */
    struct run run;                          /* valid with `has_totals` */
};

TAILQ_HEAD(run_list, open_run);

/* The iterations of one client that begin with one shape. */
struct track {
    shape_id shape;
    /* Moving medians. The second is of the gaps that the timing tests would count. */
    nanos call_time, prompt_gap;
    nanos last_started_at;
    struct run_list runs;    /* ordered by ended_at */
    struct open_run *cursor; /* one of them, near which the latest search ended; or NULL */
};

struct recent_id {
    uint32_t hash; /* with the client's; 0 in an unused slot */
    call_position call;
};

struct recent_element {
    uint32_t hash;
    call_position source;
    uint16_t index, element_count;
    shape_id used_by;
};

struct job_id {
    uint32_t hash;
    uint32_t time; /* in seconds */
};

struct detector_state {
    const struct thresholds *thresholds;
    struct shape_table *shapes;
    const struct sequence_sink *sink;
    nanos min_call_time;
    nanos usual_max_gap;         /* MAX_GAP, unless thresholds.loop_gap is lower */
    double max_pause_ratio;      /* of a pause to a call's time, by thresholds.loop_wait_share */
    call_position current_block; /* the first position of the newest block */
    bool is_block_unsorted;
    uint32_t last_evidence_id;
    uint64_t truncated_run_count; /* runs that were closed because a table was full */

    uint32_t shape_count, client_count, connection_count, track_count, run_count;
    uint32_t next_reused_run;
    struct run_list free_runs;
    struct table_slot shape_slots[MAX_SHAPE_HISTORIES];
    struct table_slot client_slots[MAX_CLIENT_HISTORIES];
    struct table_slot connection_slots[MAX_CONNECTION_HISTORIES];
    struct table_slot track_slots[MAX_TRACKS];
    /* In these tables, a new entry replaces the one with its hash. */
    struct recent_id recent_ids[RECENT_ID_SLOTS];
    struct recent_id recent_lists[RECENT_ID_SLOTS]; /* the last call on a reply, by shape */
    struct recent_element recent_elements[RECENT_ID_SLOTS];
    struct job_id job_ids[RECENT_ID_SLOTS];
    size_t active_shape_count; /* the shapes with a call in the newest block */
    struct shape_history *active_shapes[MAX_SHAPE_HISTORIES];

    /* Only the first entries of these arrays are in use, so a snapshot saves only those. */
    struct shape_history shape_histories[MAX_SHAPE_HISTORIES];
    struct client_history client_histories[MAX_CLIENT_HISTORIES];
    struct connection_history connection_histories[MAX_CONNECTION_HISTORIES];
    struct track tracks[MAX_TRACKS];
    struct open_run runs[MAX_OPEN_RUNS];
    struct call_window window;
};

/* Returns NULL if `shape` has no history. */
static inline struct shape_history *state_find_shape(struct detector_state *state, shape_id shape)
{
    const struct table_slot *slot = slot_table_find(state->shape_slots, MAX_SHAPE_HISTORIES, shape);
    return slot ? &state->shape_histories[slot->index] : NULL;
}

/* Returns NULL if `client` has no history. */
static inline const struct client_history *state_find_client(struct detector_state *state,
                                                             uint32_t client)
{
    const struct table_slot *slot =
        slot_table_find(state->client_slots, MAX_CLIENT_HISTORIES, (uint64_t)client + 1);
    return slot ? &state->client_histories[slot->index] : NULL;
}

static inline struct call_summary *state_get_call(struct detector_state *state,
                                                  call_position position)
{
    return window_get_call(&state->window, position);
}

/* Returns the longest pause that a caller may make after a call that took `call_time`. */
static inline nanos state_get_max_gap(const struct detector_state *state, nanos call_time,
                                      nanos usual_limit)
{
    const double by_share = (double)call_time * state->max_pause_ratio;
    return (nanos)MIN(MAX(by_share, (double)usual_limit), (double)state->thresholds->loop_gap);
}

/* Returns whether the caller of a call that was ready at `ready_at` may have sent `call` next. */
static inline bool state_is_within_gap(const struct detector_state *state, nanos ready_at,
                                       const struct call_summary *call)
{
    const nanos gap = call->sent_at - ready_at;
    return gap <= state->usual_max_gap ||
           gap <= state_get_max_gap(state, summary_get_call_time(call), 0);
}

/* Returns whether `previous` is the client's call before `call`, and the pause between them short.
 * Without a body to repeat, a loop differs from a busy worker only in that it mostly waits. */
static inline bool state_follows_promptly(const struct detector_state *state,
                                          const struct call_summary *previous,
                                          const struct call_summary *call)
{
    if (call->predecessor != call->previous_on_client)
        return false;
    const double waiting = (double)MAX(summary_get_call_time(call), state->min_call_time);
    return waiting >= TYPICAL_SHARE * (waiting + (double)(call->sent_at - previous->ready_at));
}

/* Returns whether the connection of `call` has carried `shape`, so that one library sends both. */
static inline bool state_connection_carries(const struct detector_state *state,
                                            const struct call_summary *call, shape_id shape)
{
    const struct connection_history *history = &state->connection_histories[call->connection_index];
    return history->connection == call->connection &&
           history->shapes[shape % CONNECTION_SHAPE_BITS / 64] >> shape % 64 & 1;
}

static inline void state_emit(const struct detector_state *state, struct sequence_event event)
{
    state->sink->handle_event(state->sink->context, &event);
}
