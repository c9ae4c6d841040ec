/* Counts the iterations that ended around the start of each iteration, for the timing tests. */
#include "analyze/sequence/stages.h"

/* The tests' windows are a third of the call time, the call time, and three times it. The last
 * allows for CPU contention, but beyond this limit it would flag closed-loop load. */
#define MAX_LONG_WINDOW (1500 * MICROSECOND)
enum { WINDOW_RATIO = 3 };

/* A block of the variance estimate ends after this time, or a tenth of the samples so far. */
#define BLOCK_TIME (50 * MILLISECOND)
enum { MIN_BLOCK_SAMPLES = 16, MAX_BLOCK_SAMPLES = 100 };

/* These bound the time: once further samples would hardly change the tests of a shape, one that
 * visited n calls is followed by 1 + n / VISITS_PER_ITERATION iterations without a sample. */
enum { MAX_VISITS = 512, VISITS_PER_ITERATION = 2 };

nanos timing_get_long_window(nanos call_time)
{
    return MAX(call_time, MIN(call_time * WINDOW_RATIO, MAX_LONG_WINDOW));
}

/* The ends on one side of a start, by whether they have its shape, and by the number of windows
 * that they lie outside of. */
struct end_histogram {
    uint32_t counts[2][2]
                   [TIMING_TEST_COUNT + 1]; /* the first index is 1 for an end after the start */
};

/* Counts `call` if it is the last of its iteration. */
static FORCE_INLINE void count_end(struct detector_state *state, const struct call_summary *call,
                                   const struct call_summary *start,
                                   const nanos windows[TIMING_TEST_COUNT],
                                   struct end_histogram *histogram)
{
    if (call->next_in_iteration)
        return;
    const struct call_summary *root = state_get_call(state, call->root);
    if (!root || root == start)
        return;
    const bool is_same_shape = (root->track_shape == start->track_shape) &
                               !(root->flags & (SUMMARY_UNBATCHABLE | SUMMARY_DEEP));
    const nanos offset = root->ended_at - start->sent_at;
    const nanos distance = offset > 0 ? offset - 1 : -offset;
    histogram
        ->counts[offset > 0][is_same_shape]
                [(distance >= windows[0]) + (distance >= windows[1]) + (distance >= windows[2])]++;
}

void timing_add_iteration(struct detector_state *state, struct shape_history *history,
                          const struct call_summary *root, nanos call_time)
{
    if (history->samples_to_skip) {
        history->samples_to_skip--;
        return;
    }
    const nanos long_window = timing_get_long_window(call_time);
    const nanos windows[TIMING_TEST_COUNT] = {call_time / WINDOW_RATIO, call_time, long_window};
    struct end_histogram histogram = {0};
    uint32_t visit_count = 0;
    /* The calls of a client are in the order of their replies. */
    for (const struct call_summary *call = state_get_call(state, root->previous_on_client);
         call && call->ready_at > root->sent_at - long_window && visit_count < MAX_VISITS;
         call = state_get_call(state, call->previous_on_client), visit_count++)
        count_end(state, call, root, windows, &histogram);
    for (const struct call_summary *call = state_get_call(state, root->next_on_client);
         call && call->ready_at <= root->sent_at + long_window && visit_count < 2 * MAX_VISITS;
         call = state_get_call(state, call->next_on_client), visit_count++)
        count_end(state, call, root, windows, &histogram);

    struct end_counts counts[TIMING_TEST_COUNT];
    struct end_counts sum = {0};
    for (size_t i = 0; i < TIMING_TEST_COUNT; i++) {
        sum.before += histogram.counts[false][true][i];
        sum.after += histogram.counts[true][true][i];
        sum.other_before += histogram.counts[false][false][i];
        sum.other_after += histogram.counts[true][false][i];
        counts[i] = sum;
    }

    struct evidence *evidence = &history->evidence;
    const bool ends_block =
        root->sent_at - history->block_started_at >= BLOCK_TIME ||
        evidence->block_size >=
            MAX(MIN_BLOCK_SAMPLES,
                MIN(evidence->sample_count / (2 * MIN_OBSERVATIONS), MAX_BLOCK_SAMPLES));
    if (ends_block)
        history->block_started_at = root->sent_at;
    evidence_add_end_counts(evidence, counts, ends_block);
    if (evidence->has_enough_samples)
        history->samples_to_skip = 1 + visit_count / VISITS_PER_ITERATION;
}
