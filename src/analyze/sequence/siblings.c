/* Finds a loop whose keys the learned patterns split, as when one of many tenants or currencies is
 * part of each key. Counts cannot tell such words from the names of families; a caller that sends
 * many of them in a row does. Once there are more such siblings than a loop can have alternatives,
 * their calls get a common shape. */
#include "analyze/sequence/stages.h"

/* The latest calls of a streak give the common pattern, since other lookups often precede a loop.
 * A handler hardly sends more than a few of those, so the streak must be longer. */
enum { SAMPLED_SIBLINGS = 5, MIN_SIBLING_CALLS = 8 };
/* The calls of a streak that can still get the common shape when it is found. */
enum { MAX_MERGED_CALLS = 4 * MAX_ALTERNATIVES };
/* Near the server, a fan-out overlaps only now and then. */
enum { CALLS_AFTER_OVERLAP = 64 };

static bool matches_pattern(const struct detector_state *state, const struct call_summary *call,
                            const struct shape *common)
{
    const struct shape *shape = shape_table_get_shape(state->shapes, call->shape);
    return shape && shape->pattern && pattern_has_same_ends(common->pattern, shape->pattern);
}

/* Returns the shape that covers the SAMPLED_SIBLINGS calls up to `call`, or NULL. */
static const struct shape *find_common_shape(struct detector_state *state,
                                             const struct call_summary *call)
{
    struct shape *shapes[SAMPLED_SIBLINGS];
    for (size_t i = 0; i < SAMPLED_SIBLINGS; i++) {
        shapes[i] = call ? shape_table_get_shape(state->shapes, call->shape) : NULL;
        if (!shapes[i])
            return NULL;
        call = state_get_call(state, call->previous_on_client);
    }
    return shape_table_add_common_shape(state->shapes, shapes, SAMPLED_SIBLINGS);
}

/* Counts `call` as a sibling under `common`. Returns whether that has enough siblings to be used.
 */
static bool add_sibling(struct detector_state *state, struct call_summary *call,
                        const struct shape *common)
{
    struct shape_history *parent = links_get_shape_history(state, common->id);
    struct shape_history *history =
        call->shape != common->id ? state_find_shape(state, call->shape) : NULL;
    if (history && !(call->flags & SUMMARY_SIBLING)) {
        struct shape_history *old_parent = state_find_shape(state, history->common_shape);
        if (old_parent && old_parent->sibling_shape_count)
            old_parent->sibling_shape_count--;
        parent->sibling_shape_count++;
        history->common_shape = common->id;
        history->sibling_count++;
        call->flags |= SUMMARY_SIBLING;
    }
    return parent->sibling_shape_count > MAX_ALTERNATIVES;
}

static void assign_shape(struct call_summary *call, shape_id common)
{
    call->shape = call->link_shape = common;
    call->previous_with_id = 0;
}

/* Counts the calls of `streak` up to `last` that have a common shape, and may assign it. */
static void merge_streak(struct detector_state *state, struct sibling_streak *streak,
                         struct call_summary *last)
{
    const struct shape *common = find_common_shape(state, last);
    struct call_summary *calls[MAX_MERGED_CALLS];
    size_t count = 0;
    for (struct call_summary *call = last;
         common && call && count < MIN(streak->call_count, COUNT_OF(calls)) &&
         matches_pattern(state, call, common);
         call = state_get_call(state, call->previous_on_client))
        calls[count++] = call;
    for (size_t i = 0; count >= MIN_SIBLING_CALLS && i < count; i++)
        streak->shape = add_sibling(state, calls[i], common) ? common->id : 0;
    for (size_t i = 0; streak->shape && i < count; i++)
        assign_shape(calls[i], streak->shape);
}

static void extend_streak(struct detector_state *state, struct sibling_streak *streak,
                          const struct shape_history *history, struct call_summary *call)
{
    const struct call_summary *previous = state_get_call(state, call->predecessor);
    const bool follows = previous && previous->command_id == call->command_id;
    if (UNLIKELY(streak->shape) && follows) {
        const struct shape *common = shape_table_get_shape(state->shapes, streak->shape);
        if (common && matches_pattern(state, call, common)) {
            add_sibling(state, call, common);
            assign_shape(call, common->id);
            return;
        }
    }
    /* The steps of a body repeat an id or an order, and a plain loop its shape. Siblings do so only
     * by chance. */
    if (follows)
        streak->repeat_count += previous->shape == call->shape ||
                                call->previous_with_id == previous->position ||
                                (previous->shape != history->common_shape &&
                                 edges_show_order(history, previous->link_shape));
    if (!follows || streak->shape || streak->repeat_count > 1 + streak->call_count / 4 ||
        !state_follows_promptly(state, previous, call))
        *streak = (struct sibling_streak){.call_count = 1};
    else if (++streak->call_count >= MIN_SIBLING_CALLS && streak->call_count <= MAX_MERGED_CALLS)
        merge_streak(state, streak, call);
}

void siblings_add_call(struct detector_state *state, struct client_history *client,
                       struct shape_history *history, struct call_summary *call)
{
    if (!(call->call_flags & CALL_AWAITED))
        client->overlap_countdown = CALLS_AFTER_OVERLAP;
    if (client->overlap_countdown) {
        client->overlap_countdown--;
        client->siblings.call_count = client->siblings.shape = 0;
        return;
    }
    const bool is_mostly_sibling =
        history->sibling_count && 2 * history->sibling_count >= history->recent_count;
    const shape_id common = history->common_shape;
    extend_streak(state, &client->siblings, history, call);
    /* This covers the runs that are too short to show siblings by themselves. */
    const struct shape_history *parent = is_mostly_sibling ? state_find_shape(state, common) : NULL;
    if (!parent || client->siblings.shape || parent->sibling_shape_count <= MAX_ALTERNATIVES)
        return;
    history->sibling_count += client->siblings.call_count > 1;
    assign_shape(call, common);
}
