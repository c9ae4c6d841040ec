/* The stages of the sequence detector. Each takes the calls of a block client by client, one block
 * later than the stage before it. */
#pragma once

#include "analyze/sequence/state.h"

/* Stage 1 links each call of `block` to earlier ones. */
void links_add_block(struct detector_state *state, const struct call_block *block);
/* Returns the history of `shape`, which is added if needed. */
struct shape_history *links_get_shape_history(struct detector_state *state, shape_id shape);

/* May give the linked `call`, whose shape has `history`, and the calls before it a wider shape. */
void siblings_add_call(struct detector_state *state, struct client_history *client,
                       struct shape_history *history, struct call_summary *call);

/* Finds the reply that listed the id of `call`, and records the elements of its own reply. */
void lists_add_call(struct detector_state *state, struct client_history *client,
                    struct shape_history *history, struct call_summary *call);
/* Prefetches what lists_add_call() reads for `call`. */
void lists_prefetch_listings(struct detector_state *state, const struct call_summary *call);
/* Records that the id of `call` belongs to a job. */
void lists_add_job_id(struct detector_state *state, const struct call_summary *call);
void lists_prefetch_job_id(struct detector_state *state, const struct call_summary *call);
bool lists_has_job_id(const struct detector_state *state, const struct call_summary *call);
/* Returns the head of the list that `call` belongs to, if that identifies its caller; otherwise
 * NULL. */
const struct call_summary *lists_get_valid_head(struct detector_state *state,
                                                const struct call_summary *call);

/* Counts the links of `call`, whose shape has `history`. */
void edges_add_call(struct detector_state *state, struct client_history *client,
                    struct shape_history *history, const struct call_summary *call);
/* Looks for alternatives in the latest calls of each client, as if it had paused. */
void edges_end_streaks(struct detector_state *state);
/* Decides, after a block, which edges of its shapes are typical. */
void edges_update(struct detector_state *state);
/* Returns whether calls of `child` typically follow those of `parent`, by id or by adjacency. */
bool edges_connect(const struct shape_history *child, shape_id parent, bool by_id);
/* Returns whether most calls of `child` so far, and more than one, directly followed `parent`. */
bool edges_show_order(const struct shape_history *child, shape_id parent);
/* Returns whether most calls of `history` wait for one of the same shape on their connection. */
bool edges_show_series(const struct shape_history *history);
/* Returns the shape under which the iterations that begin with that of `history` form runs. */
shape_id edges_get_track_shape(const struct shape_history *history);

/* Stage 2 adds `call` to an iteration, or begins one. */
void iterations_add_call(struct detector_state *state, struct call_summary *call);

/* Stage 3 takes the root of each iteration. */
void sequences_add_iteration(struct detector_state *state, const struct call_summary *root);
void runs_add_iteration(struct detector_state *state, struct call_summary *root);
/* Closes the runs that cannot continue once the call at `position` is reached; 0 closes all. */
void runs_close_before(struct detector_state *state, call_position position);
/* Emits the verdict on the runs of `history` since its previous one. */
void runs_emit_verdict(struct detector_state *state, struct shape_history *history);

/* Adds the iterations that ended around the start of `root` to the evidence of `history`. */
void timing_add_iteration(struct detector_state *state, struct shape_history *history,
                          const struct call_summary *root, nanos call_time);
/* Returns the longest gap that the timing tests attribute to a caller that waited. */
nanos timing_get_long_window(nanos call_time);

/* Adds the iteration at `root` to the totals of `run`. */
void run_summary_add_iteration(struct detector_state *state, struct run *run,
                               const struct call_summary *root);

enum run_kind {
    RUN_KIND_INDEPENDENT, /* its iterations could be sent together */
    RUN_KIND_CHAINED,     /* each needs the reply to the one before */
    RUN_KIND_NORMAL,      /* it is batched already, or it pages, polls, trims or reconnects */
};

/* Completes `run` from its last iterations. `has_consecutive_ids` is set if their ids count. */
enum run_kind run_summary_classify(struct detector_state *state, struct run *run,
                                   bool *has_consecutive_ids);
