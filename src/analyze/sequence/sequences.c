/* Cuts each iteration into sequences of independent calls and chains of dependent ones. */
#include "analyze/sequence/dependence.h"
#include "analyze/sequence/stages.h"

enum { MIN_CHAIN_LENGTH = 3 };

/* What follows a lock, a script or a transaction usually depends on its result. */
static bool can_be_pipelined(const struct call_summary *call)
{
    return call->flags & SUMMARY_NEW_ROUND_TRIP &&
           !(call->flags & (SUMMARY_BARRIER | SUMMARY_QUEUED | SUMMARY_FILL | SUMMARY_REPEATS |
                            SUMMARY_UNCERTAIN | SUMMARY_TAKES_JOB | SUMMARY_DEEP)) &&
           !(call->call_flags & (CALL_LOCK | CALL_UNLOCK | CALL_TRANSACTION | CALL_SCRIPT));
}

static bool can_extend(const struct detector_state *state, const struct call_sequence *sequence,
                       const struct call_summary *call)
{
    const struct call_summary *last = sequence->calls[sequence->count - 1];
    /* A session store and a handler have their own connections, and cannot share a pipeline. */
    if (sequence->count == MAX_RUN_STEPS ||
        (last->connection != call->connection &&
         !state_connection_carries(state, call, last->link_shape) &&
         !state_connection_carries(state, last, call->link_shape)))
        return false;
    for (size_t i = 0; i < sequence->count; i++)
        if (call_depends_on(state->shapes, sequence->calls[i], call))
            return false;
    return true;
}

static void end_sequence(const struct detector_state *state, enum sequence_event_type type,
                         struct call_sequence *sequence, uint64_t min_length)
{
    if (sequence->count >= min_length)
        state_emit(state, (struct sequence_event){type, .sequence = sequence});
    sequence->count = 0;
}

static uint64_t count_round_trips(struct detector_state *state, const struct call_summary *root)
{
    uint64_t count = 0;
    for (const struct call_summary *call = root; call;
         call = state_get_call(state, call->next_in_iteration))
        count += (call->flags & SUMMARY_NEW_ROUND_TRIP) != 0;
    return count;
}

void sequences_add_iteration(struct detector_state *state, const struct call_summary *root)
{
    const uint64_t min_steps = MAX(state->thresholds->sequence_steps, 2);
    /* A job queue's library sends a worker's bookkeeping, and its user cannot reorder that. */
    if (!root->next_in_iteration || root->flags & (SUMMARY_TAKES_JOB | SUMMARY_FOR_JOB) ||
        count_round_trips(state, root) < MIN(min_steps, MIN_CHAIN_LENGTH))
        return;
    struct call_sequence independent;
    struct call_sequence chain;
    independent.count = chain.count = 0;
    for (const struct call_summary *call = root; call;
         call = state_get_call(state, call->next_in_iteration)) {
        const bool is_step = can_be_pipelined(call);
        const bool is_independent =
            is_step && independent.count && can_extend(state, &independent, call);
        if (!is_independent)
            end_sequence(state, SEQUENCE_INDEPENDENT, &independent, min_steps);
        const struct call_summary *last = chain.count ? chain.calls[chain.count - 1] : NULL;
        if (is_independent || !is_step || !last || !(last->flags & SUMMARY_READ) ||
            chain.count == MAX_RUN_STEPS || !call_supplies_key(state->shapes, last, call))
            end_sequence(state, SEQUENCE_CHAIN, &chain, MIN_CHAIN_LENGTH);
        if (is_step)
            independent.calls[independent.count++] = chain.calls[chain.count++] = call;
    }
    end_sequence(state, SEQUENCE_INDEPENDENT, &independent, min_steps);
    end_sequence(state, SEQUENCE_CHAIN, &chain, MIN_CHAIN_LENGTH);
}
