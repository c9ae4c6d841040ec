/* Adds up the calls of a run, and decides whether a batch could replace them. */
#include "analyze/sequence/dependence.h"
#include "analyze/sequence/stages.h"

/* The last pairs of iterations whose bytes are compared. */
enum { INSPECTED_PAIRS = 4 };
/* Up to this multiple of thresholds.loop_batch, the elements of one key are that object's data. */
enum { MAX_OBJECT_BATCHES = 10 };
/* A round trip that moves this many bytes is not slowed by its latency. */
enum { MIN_BATCH_BYTES = 256 * 1024 };
/* An encrypted request of this size holds many commands. */
enum { MIN_ENCRYPTED_BATCH_BYTES = 4096 };

void run_summary_add_iteration(struct detector_state *state, struct run *run,
                               const struct call_summary *root)
{
    struct run_totals *totals = &run->totals;
    const struct call_summary *previous = state_get_call(state, root->previous_in_run);
    if (totals->iteration_count++ == 0)
        run->started_at = root->sent_at;
    totals->key_change_count += !previous || previous->key_hash != root->key_hash ||
                                (!root->key_hash && previous->id_hash != root->id_hash);
    totals->other_size_count += previous && previous->argument_count != root->argument_count;
    run->has_many_servers |= run->path && run->path->server != root->path->server;
    run->path = root->path;
    run->library_id = root->library_id ? root->library_id : run->library_id;
    run->pid = root->pid;
    call_site_id_counts_add(&run->call_sites, root->call_site_id);
    run->last_root = root->position;

    shape_id previous_shape = 0;
    for (const struct call_summary *call = root; call;
         call = state_get_call(state, call->next_in_iteration)) {
        const struct cost cost =
            summary_compute_cost(call, run->command_count ? run->ended_at : NO_TIME);
        cost_add(&run->cost, &cost);
        run->ended_at = MAX(run->ended_at, call->replied_at);
        run->command_count++;
        run->round_trip_count += (call->flags & SUMMARY_NEW_ROUND_TRIP) != 0;
        run->bytes += (uint64_t)call->request_bytes + call->reply_bytes;
        run->has_many_servers |= call->path->server != root->path->server;
        totals->request_bytes += call->request_bytes;
        totals->uncertain_count += (call->flags & SUMMARY_UNCERTAIN) != 0;
        totals->fresh_count += (call->flags & SUMMARY_FRESH) != 0;
        if (call->shape == root->link_shape) {
            totals->element_count += call->element_count;
            totals->item_count += call->item_count;
        }
        struct step_count *step = run_totals_get_step(totals, call->shape);
        if (!step)
            continue;
        step->call_count++;
        step->iteration_count += call->shape != previous_shape;
        step->root_count += call == root;
        step->fill_count += (call->flags & SUMMARY_FILL) != 0;
        previous_shape = call->shape;
    }
}

static bool is_batched(const struct thresholds *thresholds, const struct run *run,
                       const struct call_summary *root)
{
    const struct run_totals *totals = &run->totals;
    const uint64_t round_trips = run->round_trip_count;
    if (root->flags & SUMMARY_ENCRYPTED &&
        totals->request_bytes > round_trips * MIN_ENCRYPTED_BATCH_BYTES)
        return true;
    /* A cluster client sends the parts of one pipeline to all its servers at once. */
    const bool may_be_part =
        totals->item_count >= 2 * totals->iteration_count &&
        (totals->overlap_count || run->has_many_servers || run->path->loss_count);
    const uint64_t server_count = may_be_part ? run->path->client->path_count : 1;
    return run->command_count * server_count >= round_trips * thresholds->loop_batch ||
           run->bytes > round_trips * MIN_BATCH_BYTES ||
           totals->item_count >= totals->iteration_count * thresholds->loop_batch *
                                     (run_totals_has_one_key(totals) ? 1 : MAX_OBJECT_BATCHES);
}

static bool is_trim(const struct call_summary *call)
{
    const uint16_t id = call->exchange->command->id;
    return id == COMMAND_LTRIM || id == COMMAND_XTRIM || id == COMMAND_ZREMRANGEBYRANK;
}

/* Returns whether the iteration at `root` pages through what the one at `previous` read, polls it
 * again, or trims it further. A large key is trimmed in steps so that no command blocks. */
static bool revisits_keys(struct detector_state *state, const struct call_summary *previous,
                          const struct call_summary *root)
{
    bool only_revisits = true;
    for (const struct call_summary *call = root; call;
         call = state_get_call(state, call->next_in_iteration)) {
        const bool has_same_key =
            previous && previous->shape == call->shape && previous->key_hash == call->key_hash;
        if (has_same_key && call->call_flags & CALL_RANGE)
            return true;
        const bool polls = call->flags & SUMMARY_READ || call->call_flags & CALL_EMPTY;
        only_revisits &=
            call->call_flags & CALL_TRANSACTION ||
            (has_same_key && (is_trim(call) || (polls && calls_are_identical(previous, call))));
        previous = previous ? state_get_call(state, previous->next_in_iteration) : NULL;
    }
    return only_revisits;
}

static bool supplies_next_key(struct detector_state *state, const struct call_summary *previous,
                              const struct call_summary *root)
{
    /* The runs of concurrent callers swap, but a caller often keeps its connection. */
    const struct call_summary *own = state_get_call(state, root->previous_on_connection);
    if (own && own->link_shape == root->link_shape && own->root != previous->position &&
        call_supplies_key(state->shapes, own, root))
        return true;
    for (; previous; previous = state_get_call(state, previous->next_in_iteration))
        if (call_supplies_key(state->shapes, previous, root))
            return true;
    return false;
}

/* Returns the round trips that the iteration at `root` needs even when it is batched. */
static uint64_t count_stages(struct detector_state *state, const struct call_summary *root)
{
    uint64_t count = 1;
    const struct call_summary *stage = root;
    for (const struct call_summary *call = state_get_call(state, root->next_in_iteration); call;
         call = state_get_call(state, call->next_in_iteration)) {
        if (!(call->flags & SUMMARY_NEW_ROUND_TRIP) || call->flags & SUMMARY_FILL)
            continue;
        const struct call_summary *earlier = stage;
        while (earlier != call && !call_depends_on(state->shapes, earlier, call))
            earlier = state_get_call(state, earlier->next_in_iteration);
        if (earlier != call) {
            stage = call;
            count++;
        }
    }
    return count;
}

enum run_kind run_summary_classify(struct detector_state *state, struct run *run,
                                   bool *has_consecutive_ids)
{
    const struct call_summary *root = state_get_call(state, run->last_root);
    if (!root || is_batched(state->thresholds, run, root) ||
        2 * run->totals.fresh_count > run->totals.iteration_count)
        return RUN_KIND_NORMAL;
    /* Between two jobs, a worker updates a few fields of its own record. */
    if (root->flags & SUMMARY_ON_WORKER && !(root->flags & SUMMARY_TAKES_JOB) &&
        run_totals_has_one_key(&run->totals) && run->totals.iteration_count < MAX_RUN_STEPS)
        return RUN_KIND_NORMAL;
    unsigned pair_count = 0;
    unsigned revisit_count = 0;
    unsigned chained_count = 0;
    unsigned consecutive_count = 0;
    run->totals.stage_count = 1;
    for (const struct call_summary *previous;
         pair_count < INSPECTED_PAIRS && (previous = state_get_call(state, root->previous_in_run));
         root = previous, pair_count++) {
        revisit_count += revisits_keys(state, previous, root);
        chained_count += supplies_next_key(state, previous, root);
        consecutive_count += calls_have_consecutive_ids(state->shapes, previous, root);
        run->totals.stage_count = MAX(run->totals.stage_count, count_stages(state, root));
    }
    const double typical_count = MAX(TYPICAL_SHARE * pair_count, 1);
    *has_consecutive_ids = consecutive_count >= typical_count;
    /* A script that takes jobs from a fixed key is a worker's, whatever its arguments. */
    if (revisit_count >= typical_count ||
        (root->flags & SUMMARY_TAKES_JOB && !(root->call_flags & CALL_POP)))
        return RUN_KIND_NORMAL;
    /* A long list of numbers contains the next id by chance. */
    const bool is_chance =
        *has_consecutive_ids && root->item_count >= state->thresholds->loop_batch;
    return chained_count >= typical_count && !run->source && !is_chance ? RUN_KIND_CHAINED
                                                                        : RUN_KIND_INDEPENDENT;
}
