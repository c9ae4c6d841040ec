/* Groups calls into iterations along the accepted edges. */
#include "analyze/sequence/stages.h"

/* The earlier calls of a client among which the parent of an adjacent step is searched. */
enum { MAX_PARENT_DISTANCE = 32 };
enum { MAX_ITERATION_CALLS = 64 };

/* Returns the root of the iteration of `parent` if `call` can join it; otherwise NULL. */
static struct call_summary *get_open_root(struct detector_state *state,
                                          const struct call_summary *parent,
                                          const struct call_summary *call)
{
    struct call_summary *root = state_get_call(state, parent->root);
    /* A step can be sent twice in a row, but a root that recurs begins the next iteration. */
    const bool repeats_step = parent->link_shape == call->link_shape;
    size_t count = 0;
    for (const struct call_summary *member = root; member;
         member = state_get_call(state, member->next_in_iteration))
        if (++count == MAX_ITERATION_CALLS ||
            (member->link_shape == call->link_shape && (!repeats_step || member == root)))
            return NULL;
    return root;
}

static struct call_summary *find_root_by_edge(struct detector_state *state,
                                              const struct shape_history *history,
                                              const struct call_summary *parent,
                                              const struct call_summary *call, bool by_id)
{
    return parent && edges_connect(history, parent->link_shape, by_id)
               ? get_open_root(state, parent, call)
               : NULL;
}

static struct call_summary *find_root(struct detector_state *state,
                                      const struct shape_history *history,
                                      const struct call_summary *call)
{
    /* Another request for a popular id may lie between two steps. */
    const struct call_summary *parent = state_get_call(state, call->previous_with_id);
    for (size_t i = 0;
         parent && i < MIN_OBSERVATIONS && state_is_within_gap(state, parent->ready_at, call);
         i++, parent = state_get_call(state, parent->previous_with_id)) {
        struct call_summary *root = find_root_by_edge(state, history, parent, call, true);
        if (root)
            return root;
    }
    struct call_summary *root = find_root_by_edge(
        state, history, state_get_call(state, call->previous_on_connection), call, false);
    parent = state_get_call(state, call->predecessor);
    for (size_t i = 0; !root && parent && i < MAX_PARENT_DISTANCE &&
                       state_is_within_gap(state, parent->ready_at, call);
         i++, parent = state_get_call(state, parent->previous_on_client))
        if (parent->link_shape != call->link_shape || i == 0)
            root = find_root_by_edge(state, history, parent, call, false);
    return root;
}

/* A loop's first call may have the id of the call before it, such as an MGET's first key. */
static bool begins_loop(struct detector_state *state, const struct shape_history *history,
                        const struct call_summary *call)
{
    const struct call_summary *next = state_get_call(state, call->next_on_client);
    return next && next->link_shape == call->link_shape &&
           next->previous_on_connection == call->position && next->predecessor == call->position &&
           edges_show_series(history);
}

static bool fills_miss(struct detector_state *state, const struct call_summary *call)
{
    const struct call_summary *lookup = state_get_call(state, call->previous_with_id);
    const call_flags missed = CALL_LOOKUP | CALL_EMPTY;
    return lookup && (lookup->call_flags & missed) == missed &&
           lookup->key_hash == call->key_hash && !(call->flags & SUMMARY_READ);
}

static void join_iteration(struct detector_state *state, struct call_summary *root,
                           struct call_summary *call)
{
    struct call_summary *last = state_get_call(state, root->last_in_iteration);
    if (!(call->flags & SUMMARY_SAME_WRITE) && call->sent_at >= last->ready_at)
        call->flags |= SUMMARY_NEW_ROUND_TRIP | (fills_miss(state, call) ? SUMMARY_FILL : 0);
    last->next_in_iteration = call->position;
    /* A pop or a lock on its own can be batched, but not the work that follows it. */
    if (!(call->flags & SUMMARY_CONTINUES) && ((root->flags | call->flags) & SUMMARY_TAKES_JOB ||
                                               (root->call_flags | call->call_flags) & CALL_LOCK))
        root->flags |= SUMMARY_UNBATCHABLE;
    root->flags |= (call->flags & SUMMARY_TAKES_JOB) ? SUMMARY_FOR_JOB : 0;
}

/* `own` is the previous iteration on the connection of `root`, whose streak is set. */
static void count_streak(struct detector_state *state, struct call_evidence *evidence,
                         const struct call_summary *own, struct call_summary *root)
{
    if (root->connection_streak > 1) {
        root->flags |= own->flags & SUMMARY_AFTER_OTHER_SHAPE;
        evidence->extending_count++;
        evidence->extending_pauses += (double)(root->sent_at - own->ended_at);
        evidence->long_streak_count += root->flags & SUMMARY_AFTER_OTHER_SHAPE &&
                                       root->connection_streak == state->thresholds->loop_repeats;
    } else if (own && own->link_shape != root->link_shape) {
        const struct call_summary *last = state_get_call(state, own->previous_on_connection);
        root->flags |= SUMMARY_AFTER_OTHER_SHAPE;
        evidence->begun_streak_count++;
        evidence->boundary_time += (double)(last ? root->sent_at - last->ready_at : MAX_GAP);
    }
}

/* Tests whether the previous iteration on its connection predicts the shape of `root` better than
 * the client's previous iteration does. That one is more recent, so for independent requests it
 * predicts at least as well, however they cluster. */
static void compare_predictors(struct detector_state *state, struct call_evidence *evidence,
                               struct call_summary *root)
{
    const uint64_t min_streak = state->thresholds->loop_repeats;
    const struct call_summary *own = window_get_root(&state->window, root->previous_on_connection);
    const struct call_summary *other = window_get_root(&state->window, root->previous_on_client);
    const bool own_matches = own && own->link_shape == root->link_shape &&
                             !(own->flags & SUMMARY_UNBATCHABLE) && root->sent_at >= own->ended_at;
    root->connection_streak =
        own_matches ? (uint16_t)MIN(own->connection_streak + 1, UINT16_MAX) : 1;
    evidence->grouped_count++;
    count_streak(state, evidence, own, root);
    if (root->connection_streak >= min_streak)
        evidence->connection_streak_count +=
            root->connection_streak == min_streak ? (double)min_streak : 1;
    if (!own || !other || other->connection == root->connection)
        return;
    if (other->link_shape == root->link_shape)
        evidence->client_match_count += !own_matches;
    /* The connections of another library or another loop are no alternatives to this one. */
    else if (other->connection_streak < min_streak &&
             state_connection_carries(state, root, other->link_shape))
        evidence->connection_match_count += own_matches;
}

void iterations_add_call(struct detector_state *state, struct call_summary *call)
{
    struct shape_history *history = NULL;
    struct call_summary *root = NULL;
    if (call->flags & SUMMARY_CONTINUES) {
        root = window_get_root(&state->window, call->previous_on_connection);
    } else {
        history = state_find_shape(state, call->link_shape);
        root = history && history->has_accepted_edge && !begins_loop(state, history, call)
                   ? find_root(state, history, call)
                   : NULL;
    }
    if (root) {
        join_iteration(state, root, call);
    } else {
        root = call;
        call->flags |= SUMMARY_NEW_ROUND_TRIP;
        call->track_shape = history ? edges_get_track_shape(history) : call->link_shape;
        if (history && !(call->flags & SUMMARY_BARRIER))
            compare_predictors(state, &history->evidence.calls, call);
    }
    call->root = root->position;
    root->last_in_iteration = call->position;
    root->ended_at = MAX(root->ended_at, call->ready_at);
    if (call->flags & SUMMARY_BARRIER)
        root->flags |= SUMMARY_UNBATCHABLE;
    if (!call->id_hash || !(call->flags & SUMMARY_ON_WORKER_HOST))
        return;
    if (root->flags & (SUMMARY_TAKES_JOB | SUMMARY_FOR_JOB) && root != call)
        lists_add_job_id(state, call);
    else if (root == call && lists_has_job_id(state, call))
        root->flags |= SUMMARY_FOR_JOB;
}
