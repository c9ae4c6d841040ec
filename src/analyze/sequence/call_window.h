/* The most recent calls, in the order of their replies. They are analyzed one block at a time, so
 * each stage can use what the stages before it have learned from later calls. */
#pragma once

#include <stdalign.h>

#include "analyze/state/connection_state.h"

enum { BLOCK_CALLS = 4096, WINDOW_BLOCKS = 4, WINDOW_CALLS = BLOCK_CALLS * WINDOW_BLOCKS };

/* The sequence number of a call, which wraps around. 0 refers to no call. */
typedef uint32_t call_position;

enum summary_flag {
    /* Set when the call is added. */
    SUMMARY_BARRIER = 1 << 0,    /* no batch can include it: it blocks, fails or is one already */
    SUMMARY_TAKES_JOB = 1 << 1,  /* a pop, or a script that returns data from a fixed key */
    SUMMARY_SAME_WRITE = 1 << 2, /* sent in one write with the call before it */
    SUMMARY_QUEUED = 1 << 3,     /* follows MULTI in its transaction, or is its EXEC */
    SUMMARY_READ = 1 << 4,
    SUMMARY_FRESH = 1 << 5,     /* the first data call of a new connection */
    SUMMARY_UNCERTAIN = 1 << 6, /* MONITOR cannot tell whether it was pipelined */
    SUMMARY_ENCRYPTED = 1 << 7,
    SUMMARY_EXACT_CALLER = 1 << 8, /* its thread id stands for one request or task */
    SUMMARY_PROBED = 1 << 9,       /* `sent_at` is that of a PING */
    SUMMARY_MULTIPLEXED = 1 << 10, /* several callers share its connection */
    SUMMARY_MONITORED = 1 << 11,
    SUMMARY_BULK_WRITE = 1 << 12, /* stands for a write of thresholds.loop_batch commands or more */

    /* Set when it is linked. */
    SUMMARY_CONTINUES = 1 << 13,      /* belongs to the iteration of `previous_on_connection` */
    SUMMARY_FOR_JOB = 1 << 14,        /* its id is that of a job that a worker has taken */
    SUMMARY_REPEATS = 1 << 15,        /* repeats a read */
    SUMMARY_LIST_INVALID = 1 << 16,   /* on a list head: the calls overlapped or repeated an id */
    SUMMARY_LIST_UNORDERED = 1 << 17, /* on a list head: it lacks the order and most of the ids */
    SUMMARY_LIST_COMPLETE = 1 << 18,  /* on a list head: its calls have used all the ids */
    SUMMARY_ON_WORKER = 1 << 19,      /* its connection has taken jobs */
    SUMMARY_DEEP = 1 << 20, /* one of thresholds.loop_batch of its shape in flight together */

    SUMMARY_ON_WORKER_HOST = 1 << 21, /* its client has taken jobs */
    SUMMARY_SIBLING = 1 << 22,        /* counted in the `sibling_count` of its shape */
    /* Set when it joins an iteration. */
    SUMMARY_NEW_ROUND_TRIP = 1 << 23,    /* its caller had the previous reply */
    SUMMARY_FILL = 1 << 24,              /* writes the key that an earlier step has missed */
    SUMMARY_UNBATCHABLE = 1 << 25,       /* on a root: some step rules out a loop */
    SUMMARY_CONCURRENT = 1 << 26,        /* on a root: another iteration of its track was running */
    SUMMARY_AFTER_OTHER_SHAPE = 1 << 27, /* on a root: another shape preceded its streak */
};

/* An iteration is a group of calls that edges connect: one pass through a loop body, or one
 * occurrence of a sequence. Its first call is its root. The fields are grouped by cache line: a
 * search through other calls reads only the first. */
struct call_summary {
    alignas(CACHE_LINE) nanos sent_at; /* that of the PING before it, if a pool sent one */
    nanos ready_at; /* the earliest capture time of a command that waited for this reply */
    nanos ended_at; /* on a root: the highest ready_at of the iteration */
    uint32_t flags; /* enum summary_flag */
    call_position position;
    shape_id link_shape;  /* `shape`, except that a transaction has that of its first command */
    shape_id track_shape; /* on a root: `link_shape`, or the one that stands for its alternatives */
    uint32_t connection;  /* its serial number */
    call_position root, next_in_iteration;
    call_position previous_on_client, next_on_client, previous_on_connection;

    nanos replied_at;
    call_flags call_flags;
    struct network_path *path;
    shape_id shape;             /* as looked up; resolved when the call is linked */
    uint32_t client;            /* a hash; where threads are known, each is a client of its own */
    uint32_t key_hash, id_hash; /* 0 if there is none */
    call_position previous_with_id;
    call_position predecessor; /* the client's last call that was ready before this one was sent */
    call_position last_in_iteration, previous_in_run; /* on a root */
    call_position list_head;   /* the calls of one shape on the elements of one reply form a list */
    uint16_t connection_index; /* in the detector's table */
    uint16_t connection_streak; /* on a root: iterations of its shape in a row on its connection */

    const struct exchange *exchange;
    uint32_t request_bytes, reply_bytes, element_count, item_count;
    uint32_t library_id, pid, call_site_id;
    call_position previous_of_shape; /* on its connection, in the same burst */
    call_position source, previous_in_list, next_in_list;
    uint16_t list_length, list_element_index;
    uint16_t client_port, argument_count;
    uint16_t command_id, burst_index;
    uint16_t run_index; /* on a root: of the run that it joined, which may have been reused */
};

struct call_window {
    call_position oldest; /* of the oldest block that is still valid */
    uint32_t block_counts[WINDOW_BLOCKS];
    /* The indexes of each block's calls, grouped by client. No link joins two clients, and one
     * client's calls in a row find their state in the CPU cache and their branches predicted. */
    uint16_t orders[WINDOW_BLOCKS][BLOCK_CALLS];
    struct call_summary calls[WINDOW_CALLS];
};

/* The calls of one block, in the order in which the stages take them. */
struct call_block {
    struct call_summary *calls;
    const uint16_t *order;
    size_t count;
};

static inline size_t window_get_block_index(call_position position)
{
    return position / BLOCK_CALLS % WINDOW_BLOCKS;
}

/* Returns the block that begins at `position`. */
static inline struct call_block window_get_block(struct call_window *window, call_position position)
{
    const size_t index = window_get_block_index(position);
    return (struct call_block){&window->calls[position % WINDOW_CALLS], window->orders[index],
                               window->block_counts[index]};
}

static inline struct call_summary *block_get_call(const struct call_block *block, size_t index)
{
    return &block->calls[block->order[index]];
}

enum { CALL_PREFETCH_DISTANCE = 16 };

/* Prefetches the call that a stage takes CALL_PREFETCH_DISTANCE calls after that at `index`. */
static inline void block_prefetch_call(const struct call_block *block, size_t index)
{
    prefetch_aligned(block_get_call(block, MIN(index + CALL_PREFETCH_DISTANCE, block->count - 1)),
                     sizeof *block->calls);
}

/* Returns NULL if `position` is 0 or has left `window`. */
static inline struct call_summary *window_get_call(struct call_window *window,
                                                   call_position position)
{
    return position && position - window->oldest < WINDOW_CALLS
               ? &window->calls[position % WINDOW_CALLS]
               : NULL;
}

/* Returns the first call of the iteration of the call at `position`, or NULL. */
static inline struct call_summary *window_get_root(struct call_window *window,
                                                   call_position position)
{
    const struct call_summary *call = window_get_call(window, position);
    return call ? window_get_call(window, call->root) : NULL;
}

static inline nanos summary_get_call_time(const struct call_summary *call)
{
    return call->ready_at - call->sent_at;
}

/* Returns whether a reply can reach the client before one that does not wait sends again. */
static inline bool summary_is_nearby(const struct call_summary *call)
{
    return path_get_rtt(call->path) < NEARBY_RTT;
}

/* Fills in the fields of `summary` that do not depend on other calls, except `exchange`. */
void summary_init(struct call_summary *summary, const struct call *call, call_position position);
