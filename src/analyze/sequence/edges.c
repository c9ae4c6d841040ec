/* Learns which shapes belong to one piece of code: the steps of a body, which edges connect, and
 * the alternatives between which a loop chooses. */
#include <stdlib.h>

#include "analyze/sequence/stages.h"

enum { ID_EDGES = MAX_EDGES / 2 };
/* Counts are halved once they cover this many calls, so that they describe recent traffic. */
enum { RECENT_CALLS = 512 };
/* A call follows one call on its connection, and another on its client. */
enum { CHANCE_SOURCE_COUNT = 2 };
/* Four of five calls in the shortest loop follow their own shape; of two shapes that share a pool
 * at random, half do. */
#define MIN_SERIES_SHARE 0.75
/* Between two loops of five iterations over one list, each id has four others between its calls. */
enum { MIN_INTERVENING_CALLS = 4 };
enum { MIN_ADJACENT_COUNT = 4 * MIN_OBSERVATIONS };

static bool is_id_edge(const struct shape_history *child, const struct edge *edge)
{
    return edge < child->edges + ID_EDGES;
}

enum edge_source {
    EDGE_BY_ID,
    EDGE_BY_ID_OF_EARLIER_LOOP,
    EDGE_BY_CLIENT,
    EDGE_BY_CONNECTION,
    EDGE_BY_OVERLAP,
};

static void count_edge(struct detector_state *state, struct shape_history *child, shape_id parent,
                       enum edge_source source)
{
    struct edge *first = child->edges + (source < EDGE_BY_CLIENT ? 0 : ID_EDGES);
    struct edge *edge = first;
    struct edge *rarest = first;
    for (; edge < first + ID_EDGES && edge->parent != parent; edge++)
        rarest = edge->count < rarest->count ? edge : rarest;
    if (edge == first + ID_EDGES) {
        const struct shape_history *parent_history = state_find_shape(state, parent);
        if (!parent_history || rarest->is_accepted)
            return;
        edge = rarest;
        *edge = (struct edge){.parent = parent,
                              .parent_base = parent_history->call_count - 1,
                              .child_base = child->call_count - 1};
    }
    edge->count++;
    edge->earlier_loop_count += source == EDGE_BY_ID_OF_EARLIER_LOOP;
    edge->connection_count += source >= EDGE_BY_CONNECTION;
    edge->overlap_count += source == EDGE_BY_OVERLAP;
}

/* A body sends its steps in one order, so it has about one transition for each shape. Different
 * commands must recur more often than one command's different keys, or any test suite would do. */
static bool has_no_order(const struct detector_state *state, const struct serial_streak *streak)
{
    unsigned transition_count = 0;
    for (size_t i = 0; i < streak->shape_count; i++)
        transition_count += (unsigned)__builtin_popcount(streak->successors[i]);
    return streak->call_count >= 2 * state->thresholds->loop_repeats &&
           2 * streak->call_count >= (streak->has_one_command ? 3U : 6U) * streak->shape_count &&
           (streak->has_one_command || streak->shape_count <= MAX_ALTERNATIVES / 2) &&
           4 * streak->change_count >= streak->call_count &&
           transition_count >= streak->shape_count + 2U;
}

static void end_streak(struct detector_state *state, struct serial_streak *streak)
{
    if (UNLIKELY(streak->shape_count > 1) && has_no_order(state, streak)) {
        struct shape_history *members[MAX_ALTERNATIVES];
        shape_id group = UINT32_MAX;
        /* Lookups that only precede the loop, such as of a session, are no alternatives in it. */
        size_t first = 0;
        while (first < streak->shape_count && streak->counts[first] == 1)
            first++;
        for (size_t i = first; i < streak->shape_count; i++) {
            members[i] = state_find_shape(state, streak->shapes[i]);
            if (!members[i])
                return;
            group = MIN(group, edges_get_track_shape(members[i]));
        }
        for (size_t i = first; i < streak->shape_count; i++) {
            members[i]->alternative_group = group;
            members[i]->alternative_count += streak->counts[i];
        }
    }
    streak->shape_count = 0;
    streak->call_count = streak->change_count = 0;
}

void edges_end_streaks(struct detector_state *state)
{
    for (size_t i = 0; i < state->client_count; i++)
        end_streak(state, &state->client_histories[i].streak);
}

static void extend_streak(struct detector_state *state, struct serial_streak *streak,
                          const struct call_summary *call)
{
    const struct call_summary *previous = state_get_call(state, call->previous_on_client);
    const bool is_prompt = previous && state_follows_promptly(state, previous, call);
    if (is_prompt && call->previous_with_id == previous->position &&
        previous->link_shape != call->link_shape)
        return;
    uint8_t index = 0;
    while (index < streak->shape_count && streak->shapes[index] != call->link_shape)
        index++;
    if (!is_prompt || index == MAX_ALTERNATIVES || streak->call_count == RECENT_CALLS ||
        call->flags & (SUMMARY_BARRIER | SUMMARY_TAKES_JOB | SUMMARY_SAME_WRITE)) {
        end_streak(state, streak);
        index = 0;
    }
    if (index == streak->shape_count) {
        streak->shapes[streak->shape_count++] = call->link_shape;
        streak->counts[index] = streak->successors[index] = 0;
        streak->has_one_command =
            index == 0 || (streak->has_one_command && streak->command_id == call->command_id);
        streak->command_id = call->command_id;
    }
    if (streak->call_count++) {
        streak->successors[streak->last_index] |= (uint16_t)(1U << index);
        streak->change_count += index != streak->last_index;
    }
    streak->counts[index]++;
    streak->last_index = index;
}

/* Returns whether the caller of `call` repeated its shape, or that of `parent`, between the two. A
 * caller keeps its connection, or takes each in turn from a rotating pool. */
static bool is_in_earlier_loop(struct detector_state *state, const struct client_history *client,
                               const struct call_summary *parent, const struct call_summary *call)
{
    const bool rotates = client->has_rotating_pool;
    if ((!rotates && parent->connection != call->connection) || call->flags & SUMMARY_MULTIPLEXED)
        return false;
    size_t repeat_count = 0;
    const struct call_summary *other = call;
    for (size_t i = 0; i < (size_t)MIN_INTERVENING_CALLS * MAX_RUN_STEPS; i++) {
        if (rotates && other->predecessor != other->previous_on_client)
            return false;
        other = state_get_call(state, rotates ? other->predecessor : other->previous_on_connection);
        if (!other || other == parent)
            return false;
        repeat_count +=
            !(other->flags & SUMMARY_CONTINUES) &&
            (other->link_shape == parent->link_shape || other->link_shape == call->link_shape);
        if (repeat_count == MIN_INTERVENING_CALLS)
            return true;
    }
    return false;
}

void edges_add_call(struct detector_state *state, struct client_history *client,
                    struct shape_history *history, const struct call_summary *call)
{
    history->call_count++;
    history->recent_count++;
    if (history->listed_in_block != state->current_block) {
        history->listed_in_block = state->current_block;
        state->active_shapes[state->active_shape_count++] = history;
    }
    const struct call_summary *same_id = state_get_call(state, call->previous_with_id);
    const struct call_summary *on_connection = state_get_call(state, call->previous_on_connection);
    const struct call_summary *predecessor = state_get_call(state, call->predecessor);
    if (same_id && same_id->link_shape != call->link_shape)
        count_edge(state, history, same_id->link_shape,
                   is_in_earlier_loop(state, client, same_id, call) ? EDGE_BY_ID_OF_EARLIER_LOOP
                                                                    : EDGE_BY_ID);
    if (on_connection)
        count_edge(state, history, on_connection->link_shape,
                   call->sent_at < on_connection->ready_at ? EDGE_BY_OVERLAP : EDGE_BY_CONNECTION);
    if (predecessor && (!on_connection || predecessor->link_shape != on_connection->link_shape))
        count_edge(state, history, predecessor->link_shape, EDGE_BY_CLIENT);
    extend_streak(state, &client->streak, call);
}

static double get_share(const struct shape_history *child, const struct edge *edge)
{
    return edge->count / (double)MAX(child->call_count - edge->child_base, 1);
}

/* Returns NULL if `child` has no such edge. */
static const struct edge *find_edge(const struct shape_history *child, shape_id parent, bool by_id)
{
    const struct edge *first = child->edges + (by_id ? 0 : ID_EDGES);
    for (const struct edge *edge = first; edge < first + ID_EDGES; edge++)
        if (edge->parent == parent)
            return edge;
    return NULL;
}

/* Returns the edge for the calls of `history` that follow one of the same shape, or NULL. */
static const struct edge *find_self_edge(const struct shape_history *history)
{
    const struct edge *edge = find_edge(history, history->shape, false);
    return edge && edge->count >= MIN_OBSERVATIONS ? edge : NULL;
}

static double get_self_share(const struct shape_history *history)
{
    const struct edge *edge = find_self_edge(history);
    return edge ? get_share(history, edge) : 0;
}

bool edges_show_series(const struct shape_history *history)
{
    const struct edge *edge = find_self_edge(history);
    return edge && edge->overlap_count < MIN_OBSERVATIONS &&
           edge->connection_count >= MIN_SERIES_SHARE * (history->call_count - edge->child_base);
}

/* Returns the share of the calls of `history` that repeat the previous step of their iteration.
 * Only a step that an id ties to its iteration can be told from independent requests. */
static double get_repeat_share(const struct shape_history *history)
{
    double id_share = 0;
    for (const struct edge *edge = history->edges; edge < history->edges + ID_EDGES; edge++)
        id_share += edge->count >= MIN_OBSERVATIONS ? get_share(history, edge) : 0;
    const double share = get_self_share(history);
    return id_share >= 1 - TYPICAL_SHARE && share <= TYPICAL_SHARE ? share : 0;
}

/* An equal id is hardly chance, so either shape may have other uses. Adjacency must be typical of
 * both, which keeps out what precedes every handler, such as a session read. */
static bool is_typical(const struct shape_history *parent, const struct shape_history *child,
                       const struct edge *edge)
{
    const double parent_count = parent->call_count - edge->parent_base;
    const double child_count = child->call_count - edge->child_base;
    if (edge->count < MIN(MIN_OBSERVATIONS, child->call_count))
        return false;
    /* Two loops in succession over one list share their ids, but are no body. */
    if (is_id_edge(child, edge))
        return edge->count >= TYPICAL_SHARE * MIN(parent_count, child_count) &&
               edge->earlier_loop_count < TYPICAL_SHARE * edge->count;
    if (parent == child)
        return get_repeat_share(child) > 0;
    /* Independent calls of a frequent shape follow each other as often as they follow another. The
     * last call of a pipeline follows its own shape too, but never on its connection. */
    const double other_count = child_count - edge->connection_count;
    const double chance_count =
        MIN(get_self_share(child) * child_count, CHANCE_SOURCE_COUNT * other_count);
    /* Counting began when the edge entered the table, which may have been at a lucky moment. */
    const double min_count = MIN(MIN_ADJACENT_COUNT, TYPICAL_SHARE * child->call_count);
    return edges_get_track_shape(parent) != edges_get_track_shape(child) &&
           edge->count >= MAX(min_count, chance_count + (1 - TYPICAL_SHARE) * child_count) &&
           edge->count >=
               TYPICAL_SHARE * MAX(child_count, parent_count * (1 - get_repeat_share(parent)));
}

static void age_edge(const struct shape_history *parent, const struct shape_history *child,
                     struct edge *edge)
{
    while (MIN(parent->call_count - edge->parent_base, child->call_count - edge->child_base) >
           RECENT_CALLS) {
        edge->count /= 2;
        edge->earlier_loop_count /= 2;
        edge->connection_count /= 2;
        edge->overlap_count /= 2;
        edge->parent_base += (parent->call_count - edge->parent_base) / 2;
        edge->child_base += (child->call_count - edge->child_base) / 2;
    }
}

/* Returns whether accepted edges lead from `ancestor` to `history` in at most `depth` steps. */
static bool has_ancestor(struct detector_state *state, const struct shape_history *history,
                         shape_id ancestor, unsigned depth, unsigned *budget)
{
    if (!history || history->shape == ancestor || !*budget || !depth)
        return history != NULL;
    --*budget;
    for (const struct edge *edge = history->edges; edge < history->edges + MAX_EDGES; edge++)
        if (edge->is_accepted && edge->parent != history->shape &&
            has_ancestor(state, state_find_shape(state, edge->parent), ancestor, depth - 1, budget))
            return true;
    return false;
}

struct candidate_edge {
    struct shape_history *child;
    struct edge *edge;
};

static int compare_priority(const void *a, const void *b)
{
    const struct candidate_edge *first = a;
    const struct candidate_edge *second = b;
    int order =
        COMPARE(is_id_edge(second->child, second->edge), is_id_edge(first->child, first->edge));
    /* A pipeline lies within one iteration. */
    order = order ? order
                  : COMPARE(second->edge->count + second->edge->overlap_count,
                            first->edge->count + first->edge->overlap_count);
    return order ? order : COMPARE(first->edge, second->edge);
}

/* Returns the number of edges of `child` that have become typical, and stores them. */
static size_t review_edges(struct detector_state *state, struct shape_history *child,
                           struct candidate_edge *candidates)
{
    size_t count = 0;
    child->has_accepted_edge = false;
    for (struct edge *edge = child->edges; edge < child->edges + MAX_EDGES; edge++) {
        const struct shape_history *parent = state_find_shape(state, edge->parent);
        if (!parent) {
            *edge = (struct edge){0};
            continue;
        }
        const bool qualifies = is_typical(parent, child, edge);
        if (qualifies && !edge->is_accepted)
            candidates[count++] = (struct candidate_edge){child, edge};
        edge->is_accepted &= qualifies;
        child->has_accepted_edge |= edge->is_accepted;
        age_edge(parent, child, edge);
    }
    for (; child->recent_count > 4 * RECENT_CALLS; child->recent_count /= 2) {
        child->alternative_count /= 2;
        child->sibling_count /= 2;
    }
    return count;
}

void edges_update(struct detector_state *state)
{
    struct candidate_edge candidates[MAX_SHAPE_HISTORIES];
    size_t count = 0;
    for (size_t i = 0; i < state->active_shape_count && count + MAX_EDGES <= COUNT_OF(candidates);
         i++)
        count += review_edges(state, state->active_shapes[i], candidates + count);
    state->active_shape_count = 0;

    qsort(candidates, count, sizeof *candidates, compare_priority);
    for (size_t i = 0; i < count; i++) {
        struct shape_history *child = candidates[i].child;
        struct edge *edge = candidates[i].edge;
        /* The edge that would close a cycle leads to the loop's next iteration. */
        unsigned budget = MAX_RUN_STEPS * MAX_RUN_STEPS;
        edge->is_accepted = edge->parent == child->shape ||
                            !has_ancestor(state, state_find_shape(state, edge->parent),
                                          child->shape, MAX_RUN_STEPS, &budget);
        child->has_accepted_edge |= edge->is_accepted;
    }
}

bool edges_connect(const struct shape_history *child, shape_id parent, bool by_id)
{
    const struct edge *edge = find_edge(child, parent, by_id);
    return edge && edge->is_accepted;
}

bool edges_show_order(const struct shape_history *child, shape_id parent)
{
    const struct edge *edge = find_edge(child, parent, false);
    return edge && edge->count > 1 && edge->count >= TYPICAL_SHARE * child->call_count;
}

shape_id edges_get_track_shape(const struct shape_history *history)
{
    return history->alternative_count &&
                   history->alternative_count >= TYPICAL_SHARE * history->recent_count
               ? history->alternative_group
               : history->shape;
}
