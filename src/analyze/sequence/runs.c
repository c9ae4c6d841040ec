/* Appends each iteration to a run of its track, and turns the runs into evidence. Concurrent
 * callers may swap runs, which hardly changes the runs' number or their total length. */
#include <math.h>
#include <stdlib.h>

#include "analyze/sequence/stages.h"

/* A shape gets a verdict, and collects new evidence, after this time and this many iterations. */
#define EPOCH_TIME (60 * SECOND)
enum { EPOCH_ITERATIONS = 1000 };

/* Whatever the load, the gaps between independent requests change by about their period. Those of
 * a loop change by less than this share of it. */
#define MAX_STEADY_CHANGE 0.25
/* A worker that is busy 60% of the time has two such gaps in three. */
#define MIN_STEADY_SHARE 0.75
/* Longer pauses would join the busy periods of a worker into long streaks. */
enum { MAX_STREAK_GAP_RATIO = 4 };
/* A run with another round trip in this share of its gaps is a worker's or a server's. */
#define MIN_INTERRUPTED_SHARE 0.8
/* A shorter gap is a client library at work, not a timer. */
#define MIN_TIMER_GAP (100 * MICROSECOND)

/* A run this long that begins with its connection is a batch job. */
enum { MIN_SCRIPT_LENGTH = 64 };

enum { TIMER_SPAN = 2 * TIMER_LAG + 1 };

static nanos update_median(nanos median, nanos value)
{
    return median + COMPARE(value, median) * (median / 16 + 1);
}

/* Ends those streaks of `run` that `gap` is too long for. */
static void end_streaks(struct evidence *evidence, struct open_run *run, nanos gap)
{
    struct track *track = run->track;
    if (gap <= timing_get_long_window(track->call_time)) {
        track->prompt_gap = track->prompt_gap ? update_median(track->prompt_gap, gap) : MAX(gap, 1);
        if (gap <= MAX_STREAK_GAP_RATIO * track->prompt_gap + track->call_time / 2)
            return;
    } else {
        if (run->prompt_length >= run->min_length)
            evidence->prompt_iteration_count += run->prompt_length;
        run->prompt_length = 0;
    }
    if (run->streak_length > 1)
        length_classes_add(evidence->streaks, run->streak_length, run->min_length);
    run->streak_length = 0;
}

/* A loop over a fixed list begins with the same keys each time. */
static bool repeats_opening(struct shape_history *history, const struct open_run *run)
{
    const bool repeats = run->opening_hash == history->opening_hash;
    history->opening_hash = run->opening_hash;
    return repeats && run->run.totals.key_change_count == run->length;
}

static bool waits_enough(const struct detector_state *state, const struct open_run *run)
{
    return has_wait_share(state->thresholds, (double)run->counted_waiting, (double)run->pausing);
}

/* Returns the class of `run` by its timing, and adds it to the evidence on serial runs. */
static enum run_class add_serial_run(const struct detector_state *state,
                                     struct shape_history *history, const struct open_run *run,
                                     bool has_consecutive_ids)
{
    /* A server does not begin with a backlog. A known thread is no evidence: it may be a worker. */
    const bool has_one_caller = run->run.totals.fresh_count && run->length >= MIN_SCRIPT_LENGTH;
    const bool is_steady =
        has_one_caller || repeats_opening(history, run) ||
        (run->steady_count && run->steady_count >= MIN_STEADY_SHARE * (double)(run->length - 2)) ||
        (has_consecutive_ids && run->pausing <= 2 * run->counted_waiting);
    if (run->is_overlapped || !is_steady || !waits_enough(state, run))
        return RUN_UNATTRIBUTED;
    /* An independent request misses the one before it with the share of time that none is waiting.
     */
    const double idle_share =
        1 - (double)run->waiting / (double)(run->ended_at - run->started_at + 1);
    const double log_chance = (double)(run->length - 1) * log(MAX(idle_share, 0.01));
    struct evidence *evidence = &history->evidence;
    const unsigned index = length_classes_add(evidence->serial_runs, run->length, 0);
    evidence->serial_runs[index].log_chance_sum += log_chance;
    evidence->improbable_run_count +=
        log_chance + log(evidence->iteration_count) <= log(MAX_CHANCE);
    return RUN_SERIAL + index - 1;
}

/* A pool lends another connection only while the earlier ones are in use, unless it rotates them.
 * Near the server, replies arrive too soon for such a fan-out to overlap. */
static bool is_pooled_fan_out(struct detector_state *state, const struct open_run *run)
{
    const struct call_summary *root = state_get_call(state, run->last_root);
    if (run->reuses_connection || run->run.has_many_servers || !root || !summary_is_nearby(root))
        return false;
    const struct client_history *client = state_find_client(state, root->client);
    return client && !client->has_rotating_pool;
}

static void emit_run(struct detector_state *state, struct shape_history *history,
                     struct open_run *run)
{
    bool has_consecutive_ids = false;
    const enum run_kind kind = run_summary_classify(state, &run->run, &has_consecutive_ids);
    if (kind == RUN_KIND_CHAINED)
        state_emit(state, (struct sequence_event){SEQUENCE_CHAINED_RUN, .run = &run->run});
    if (kind != RUN_KIND_INDEPENDENT || is_pooled_fan_out(state, run) ||
        (!run->is_listed &&
         run->interrupted_count >= MIN_INTERRUPTED_SHARE * (double)(run->length - 1)))
        return;
    struct evidence *evidence = &history->evidence;
    evidence->run_iteration_count += (double)run->length;
    evidence->waiting += (double)run->counted_waiting;
    evidence->pausing += (double)run->pausing;
    /* A few long pauses, as of a garbage collector or a busy scheduler, do not make a loop paced.
     */
    const bool is_exact = run->has_exact_caller && !run->is_overlapped &&
                          (waits_enough(state, run) ||
                           (double)run->unpaced_count >= TYPICAL_SHARE * (double)run->length);
    evidence->invalid_list_count += run->has_exact_caller && run->is_overlapped;
    evidence->list_count += run->is_listed || is_exact;
    run->run.class = run->is_listed || is_exact
                         ? RUN_LISTED
                         : add_serial_run(state, history, run, has_consecutive_ids);
    run->run.evidence_id = history->evidence_id;
    history->has_pending_runs = true;
    state_emit(state, (struct sequence_event){SEQUENCE_LOOP_RUN, .run = &run->run});
}

static void unlink_run(struct open_run *run)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a closed run is in no track list */
    if (run->track->cursor == run)
        run->track->cursor = TAILQ_PREV(run, run_list, link);
    TAILQ_REMOVE(&run->track->runs, run, link);
}

static void close_run(struct detector_state *state, struct open_run *run)
{
    struct shape_history *history =
        run->length > 1 ? state_find_shape(state, run->track->shape) : NULL;
    if (history) {
        end_streaks(&history->evidence, run, INT64_MAX);
        if (run->has_totals)
            emit_run(state, history, run);
        else if (!run->is_listed)
            length_classes_add(history->evidence.serial_runs, run->length, UINT64_MAX);
    }
    unlink_run(run);
    run->track = NULL;
    TAILQ_INSERT_HEAD(&state->free_runs, run, link);
}

static void evict_run(struct detector_state *state, struct open_run *run, nanos now)
{
    state->truncated_run_count += run->has_totals && now - run->ended_at < MAX_GAP;
    close_run(state, run);
}

static struct track *get_track(struct detector_state *state, const struct call_summary *root)
{
    const uint64_t key = (uint64_t)root->client << 32 | root->track_shape;
    const struct slot_result slot = slot_table_acquire(
        state->track_slots, MAX_TRACKS, &state->track_count, key, state->current_block);
    struct track *track = &state->tracks[slot.index];
    const nanos call_time = summary_get_call_time(root);
    while (slot.status == SLOT_REPLACED && !TAILQ_EMPTY(&track->runs))
        evict_run(state, TAILQ_FIRST(&track->runs), root->sent_at);
    if (UNLIKELY(slot.status != SLOT_FOUND)) {
        *track = (struct track){.shape = root->track_shape, .call_time = call_time};
        TAILQ_INIT(&track->runs);
    }
    track->call_time = update_median(track->call_time, call_time);
    return track;
}

static struct open_run *open_run(struct detector_state *state, struct track *track,
                                 const struct call_summary *root)
{
    if (TAILQ_EMPTY(&state->free_runs) && state->run_count == MAX_OPEN_RUNS)
        evict_run(state, &state->runs[state->next_reused_run++ % MAX_OPEN_RUNS], root->sent_at);
    struct open_run *run = TAILQ_FIRST(&state->free_runs);
    if (run)
        TAILQ_REMOVE(&state->free_runs, run, link);
    else
        run = &state->runs[state->run_count++];
    memset(run, 0, offsetof(struct open_run, starts));
    run->track = track;
    run->started_at = root->sent_at;
    run->has_exact_caller = root->flags & SUMMARY_EXACT_CALLER;
    /* Without keys, a handler's few different commands look like a short loop. */
    run->min_length = state->thresholds->loop_repeats * (root->flags & SUMMARY_ENCRYPTED ? 2 : 1);
    return run;
}

static nanos get_run_gap_limit(const struct detector_state *state,
                               const struct shape_history *history, const struct track *track,
                               const struct call_summary *root)
{
    if (root->flags & SUMMARY_EXACT_CALLER)
        return state->thresholds->loop_gap;
    if (root->flags & SUMMARY_ENCRYPTED)
        return MIN(MAX(track->call_time, MAX_BURST_GAP), state->thresholds->loop_gap);
    const double mean_gap = (history->gap_sum + MAX_GAP) / (history->gap_count + 1);
    return state_get_max_gap(state, track->call_time,
                             MIN((nanos)(MAX_GAP_TO_MEAN_RATIO * mean_gap), MAX_GAP));
}

/* Returns the run that `root` joined, or another one if that has closed; or NULL. */
static struct open_run *get_run(struct detector_state *state, const struct call_summary *root)
{
    return root && root->run_index < state->run_count ? &state->runs[root->run_index] : NULL;
}

/* Returns the run whose latest iteration contains the call at `position`, if `root` can follow. */
static struct open_run *find_run_of(struct detector_state *state, call_position position,
                                    const struct track *track, const struct call_summary *root)
{
    const struct call_summary *earlier = window_get_root(&state->window, position);
    struct open_run *run = get_run(state, earlier);
    return run && run->track == track && run->last_root == earlier->position &&
                   run->ended_at <= root->sent_at
               ? run
               : NULL;
}

/* Returns whether `root` can join `run` without delaying the next call of the run's list. */
static bool has_room(struct detector_state *state, const struct open_run *run,
                     const struct call_summary *root)
{
    const struct call_summary *next = state_get_call(state, run->next_in_list);
    return !run->has_whole_list && (!next || next->sent_at >= root->ended_at);
}

static void close_expired_runs(struct detector_state *state, struct track *track,
                               const struct call_summary *root, nanos gap_limit)
{
    for (struct open_run *run = TAILQ_FIRST(&track->runs), *next;
         run && root->sent_at - run->ended_at > gap_limit; run = next) {
        next = TAILQ_NEXT(run, link);
        if (!run->next_in_list || (int32_t)(run->next_in_list - root->position) < 0)
            close_run(state, run);
    }
}

/* Returns the run of `track` that ended last before `time`, or NULL. */
static struct open_run *find_latest_run(struct track *track, nanos time)
{
    struct open_run *run = track->cursor ? track->cursor : TAILQ_FIRST(&track->runs);
    while (run && TAILQ_NEXT(run, link) && TAILQ_NEXT(run, link)->ended_at <= time)
        run = TAILQ_NEXT(run, link);
    while (run && run->ended_at > time)
        run = TAILQ_PREV(run, run_list, link);
    return track->cursor = run;
}

struct run_choice {
    struct open_run *run; /* NULL for a new one */
    bool is_attributed;   /* the caller is known, rather than chosen by time */
    nanos nearest_gap;    /* since the latest end in the track; NO_TIME if there is none */
};

static struct run_choice choose_run(struct detector_state *state,
                                    const struct shape_history *history, struct track *track,
                                    const struct call_summary *root)
{
    const bool has_affinity = history->has_connection_affinity;
    const nanos gap_limit = has_affinity ? state_get_max_gap(state, track->call_time, MAX_GAP)
                                         : get_run_gap_limit(state, history, track, root);
    close_expired_runs(state, track, root, gap_limit);
    struct run_choice choice = {.run = find_latest_run(track, root->sent_at)};
    choice.nearest_gap = choice.run ? root->sent_at - choice.run->ended_at : NO_TIME;
    while (choice.run && !has_room(state, choice.run, root))
        choice.run = TAILQ_PREV(choice.run, run_list, link);
    if (choice.run &&
        root->sent_at - choice.run->ended_at > (has_affinity ? track->call_time : gap_limit))
        choice.run = NULL;
    if (lists_get_valid_head(state, root)) {
        const struct call_summary *previous = state_get_call(state, root->previous_in_list);
        struct open_run *run = get_run(state, previous);
        const bool is_open = run && run->track == track && run->next_in_list == root->position;
        return (struct run_choice){is_open ? run : NULL, true, choice.nearest_gap};
    }
    struct open_run *own =
        has_affinity ? find_run_of(state, root->previous_on_connection, track, root) : NULL;
    return own && has_room(state, own, root) ? (struct run_choice){own, true, choice.nearest_gap}
                                             : choice;
}

static nanos get_start(const struct open_run *run, uint64_t age)
{
    return run->starts[(run->length - 1 - age) % TIMER_SPAN];
}

/* Returns by how much the last `lag` periods of `run` differ from the `lag` before them. */
static nanos measure_drift(const struct open_run *run, uint64_t lag)
{
    return llabs(get_start(run, 0) - 2 * get_start(run, lag) + get_start(run, 2 * lag));
}

/* A timer makes up for a late start, so its drift over TIMER_LAG periods stays as small as over
 * one. In a loop it grows by the square root of TIMER_LAG; the limit between the two is met by
 * about four iterations in five of a timer, and two of a loop. A branch in every other iteration
 * cancels out too, but varies far more than a timer does. */
static void vote_on_timer(struct evidence *evidence, struct open_run *run, nanos gap)
{
    if (run->length >= 3)
        run->jitter += (measure_drift(run, 1) - run->jitter) / TIMER_LAG;
    if (run->length < TIMER_SPAN)
        return;
    const nanos period = (get_start(run, 0) - get_start(run, TIMER_SPAN - 1)) / (TIMER_SPAN - 1);
    const bool is_on_schedule = !run->is_overlapped && gap >= MAX(run->jitter, MIN_TIMER_GAP) &&
                                run->jitter < period / TIMER_LAG &&
                                measure_drift(run, TIMER_LAG) * 3 < run->jitter * 5;
    evidence->timer_votes += is_on_schedule ? 1 : -2;
}

/* Adds the waiting and the pauses within the iteration at `root`, and returns those pauses. */
static nanos add_iteration_time(struct detector_state *state, struct open_run *run,
                                const struct call_summary *root)
{
    nanos pausing = 0;
    nanos ready_at = root->sent_at;
    for (const struct call_summary *call = root; call;
         call = state_get_call(state, call->next_in_iteration)) {
        if (call->flags & SUMMARY_NEW_ROUND_TRIP) {
            run->waiting += summary_get_call_time(call);
            run->counted_waiting += MAX(summary_get_call_time(call), state->min_call_time);
            /* The time to compute a missed value remains after any fix. */
            pausing += call->flags & SUMMARY_FILL ? 0 : MAX(call->sent_at - ready_at, 0);
        }
        ready_at = call->ready_at;
    }
    run->pausing += pausing;
    return pausing;
}

static void add_gap(struct detector_state *state, struct shape_history *history,
                    const struct run_choice *choice, const struct call_summary *root)
{
    struct open_run *run = choice->run;
    const nanos gap = root->sent_at - run->ended_at;
    const nanos period = root->sent_at - get_start(run, 0);
    /* A client library's own time varies this much, which matters only next to a nearby server. */
    const double min_change = root->flags & SUMMARY_MONITORED ? 0 : MAX_BURST_GAP;
    if (run->length >= 2)
        run->steady_count +=
            (double)llabs(gap - run->last_gap) <=
            MAX(MAX_STEADY_CHANGE * (double)MIN(period, run->last_period), min_change) +
                (double)run->inner_pausing / (double)run->length;
    run->last_gap = gap;
    run->last_period = period;
    /* Threads that queue for a processor pause longer than their code does. */
    run->pausing += choice->nearest_gap == NO_TIME ? MAX(gap, 0) : choice->nearest_gap;
    const struct call_summary *predecessor = state_get_call(state, root->predecessor);
    run->interrupted_count +=
        !choice->is_attributed && predecessor && predecessor->sent_at >= run->ended_at;
    end_streaks(&history->evidence, run, gap);
    if (run->streak_length) {
        struct evidence *evidence = &history->evidence;
        evidence->prompt_waiting += (double)MAX(run->track->call_time, state->min_call_time);
        evidence->prompt_pausing += (double)MAX(gap, 0);
        evidence->prompt_period_sum += (double)period;
    }
    history->gap_sum += (double)MAX(gap, 0);
    history->gap_count++;
}

/* The totals of most runs are never needed, so they are added up only from the minimum length on.
 */
static void add_to_totals(struct detector_state *state, struct open_run *run,
                          const struct call_summary *root)
{
    if (!run->has_totals) {
        const struct call_summary *previous = state_get_call(state, root->previous_in_run);
        if (previous) {
            add_to_totals(state, run, previous);
        } else {
            memset(&run->run, 0, offsetof(struct run, totals.steps));
            run->run.window = &state->window;
            run->has_totals = true;
        }
    }
    const struct call_summary *source = run->is_listed ? state_get_call(state, root->source) : NULL;
    if (source && !run->run.source)
        run->run.source = source->shape;
    run->run.totals.overlap_count += (root->flags & SUMMARY_CONCURRENT) != 0;
    run_summary_add_iteration(state, &run->run, root);
}

static void insert_run(struct track *track, struct open_run *run, struct call_summary *root)
{
    struct open_run *earlier = TAILQ_LAST(&track->runs, run_list);
    if (earlier && earlier->ended_at > root->sent_at) {
        earlier->is_overlapped = run->is_overlapped = true;
        root->flags |= SUMMARY_CONCURRENT;
    }
    while (earlier && earlier->ended_at > run->ended_at)
        earlier = TAILQ_PREV(earlier, run_list, link);
    if (earlier)
        TAILQ_INSERT_AFTER(&track->runs, earlier, run, link);
    else
        TAILQ_INSERT_HEAD(&track->runs, run, link);
}

static void extend_run(struct detector_state *state, struct shape_history *history,
                       struct open_run *run, struct call_summary *root)
{
    root->previous_in_run = run->last_root;
    root->run_index = (uint16_t)(run - state->runs);
    const struct call_summary *head = lists_get_valid_head(state, root);
    if (head) {
        run->is_listed = true;
        run->has_whole_list = head->flags & SUMMARY_LIST_COMPLETE;
        run->next_in_list = root->next_in_list;
    }
    if (run->length && !run->reuses_connection) {
        const struct call_summary *previous = state_get_call(state, root->previous_on_connection);
        run->reuses_connection = previous && previous->sent_at >= run->started_at;
    }
    run->last_root = root->position;
    run->ended_at = root->ended_at;
    run->starts[run->length++ % TIMER_SPAN] = root->sent_at;
    run->streak_length++;
    run->prompt_length++;
    if (run->length <= state->thresholds->loop_repeats)
        run->opening_hash = mix_hashes(run->opening_hash, root->key_hash);
    const nanos earlier_waiting = run->counted_waiting;
    const nanos inner_pausing = add_iteration_time(state, run, root);
    run->inner_pausing += inner_pausing;
    if (UNLIKELY(run->has_exact_caller))
        run->unpaced_count +=
            has_wait_share(state->thresholds, (double)(run->counted_waiting - earlier_waiting),
                           (double)(inner_pausing + run->last_gap));
    insert_run(run->track, run, root);
    history->evidence.concurrent_count += (root->flags & SUMMARY_CONCURRENT) != 0;
    vote_on_timer(&history->evidence, run, run->last_gap);
    if (run->length >= run->min_length)
        add_to_totals(state, run, root);
}

void runs_emit_verdict(struct detector_state *state, struct shape_history *history)
{
    if (!history->has_pending_runs)
        return;
    struct loop_verdict verdict = evidence_decide(&history->evidence, state->thresholds);
    verdict.evidence_id = history->evidence_id;
    /* The beginning of an epoch has too little evidence to overturn the previous verdict. */
    if (verdict.inconclusive_reason && history->previous_verdict.evidence_id &&
        !history->previous_verdict.inconclusive_reason &&
        history->evidence.iteration_count < EPOCH_ITERATIONS)
        verdict = history->previous_verdict;
    history->previous_verdict = verdict;
    history->has_pending_runs = false;
    state_emit(state, (struct sequence_event){SEQUENCE_VERDICT, .verdict = &verdict});
}

static void advance_epoch(struct detector_state *state, struct shape_history *history, nanos now)
{
    if (history->epoch_iteration_count++ == 0)
        history->epoch_started_at = now;
    if (history->epoch_iteration_count < EPOCH_ITERATIONS ||
        now - history->epoch_started_at < EPOCH_TIME)
        return;
    runs_emit_verdict(state, history);
    evidence_begin_epoch(&history->evidence);
    history->epoch_iteration_count = 0;
    history->gap_sum /= 2;
    history->gap_count /= 2;
}

void runs_add_iteration(struct detector_state *state, struct call_summary *root)
{
    struct shape_history *history = state_find_shape(state, root->track_shape);
    if (!history)
        return;
    if (root->list_length >= state->thresholds->loop_repeats && root->flags & SUMMARY_LIST_INVALID)
        history->evidence.invalid_list_count++;
    if (root->flags & SUMMARY_UNBATCHABLE ||
        (root->flags & (SUMMARY_FOR_JOB | SUMMARY_DEEP) && !lists_get_valid_head(state, root)))
        return;
    if (history->affinity_block != state->current_block) {
        history->affinity_block = state->current_block;
        history->has_connection_affinity =
            evidence_shows_connection_affinity(&history->evidence, state->thresholds);
    }
    struct track *track = get_track(state, root);
    const struct run_choice choice = choose_run(state, history, track, root);
    advance_epoch(state, history, root->sent_at);
    history->evidence.iteration_count++;
    if (track->last_started_at)
        history->evidence.elapsed += (double)(root->sent_at - track->last_started_at);
    track->last_started_at = root->sent_at;
    timing_add_iteration(state, history, root, track->call_time);

    if (choice.run) {
        add_gap(state, history, &choice, root);
        unlink_run(choice.run);
    }
    extend_run(state, history, choice.run ? choice.run : open_run(state, track, root), root);
}

void runs_close_before(struct detector_state *state, call_position position)
{
    for (struct open_run *run = state->runs; run < state->runs + state->run_count; run++)
        if (run->track && (!position || (int32_t)(run->last_root - position) < 0))
            close_run(state, run);
}
