#include "analyze/sequence/evidence.h"

#include <math.h>

#include "analyze/sequence/thresholds.h"

/* One start adds at most this to the excess, so that a fan-out cannot mask a loop. */
#define MAX_DIFFERENCE 2.0
/* Timer ticks of an event loop have exceeded the limit by a tenth. */
#define STRONG_EXCESS_RATIO 1.3
/* An excess this many times above or below its limit stays on that side. With the second number of
 * samples, MIN_EXCESS rather than the standard error sets the limit. */
#define DECISIVE_RATIO 2.0
enum { MIN_DECISIVE_SAMPLES = 256, MAX_NEEDED_SAMPLES = 4096 };
/* Chance and queueing make runs rarer with each class of length. Longer runs are a loop's if they
 * hold this many times the iterations of the class below, or outnumber it by half. */
#define MIN_LONGER_RUN_RATIO 8
/* Nearby replies outrun a sender that does not wait, so a few overlaps already reveal one. */
#define MAX_NEARBY_OVERLAP_SHARE 0.003
/* Bursts that are sent without waiting measure 0.7 to 1.2, and loops 1.8 or more. */
#define MIN_BURST_TO_STALL_RATIO 1.5
/* Enough loops of five iterations to fill a batch measure 2.5, since depth is counted up to a
 * batch. */
#define MIN_DEEP_BURST_TO_STALL_RATIO 2.5
/* A handler that sends a shape twice also gives an excess, but no long stretch of prompt calls. */
#define MIN_LONG_PROMPT_SHARE (1.0 / 3)
/* A heartbeat between two requests takes about one more pause than they do on their own. */
#define MIN_BOUNDARY_RATIO 3
/* A share of the calls that is too small to affect a test. */
#define NEGLIGIBLE_SHARE 0.1

#define ALL_CLASSES ((1U << RUN_CLASS_COUNT) - 1)

static void end_block(struct evidence *evidence)
{
    for (struct timing_test *test = evidence->timing_tests;
         test < evidence->timing_tests + TIMING_TEST_COUNT; test++) {
        test->block_square_sum += test->block_sum * test->block_sum;
        test->block_product_sum += test->block_sum * evidence->block_size;
        test->block_sum = 0;
    }
    evidence->block_size_square_sum += evidence->block_size * evidence->block_size;
    evidence->block_count += evidence->block_size > 0;
    evidence->block_size = 0;
}

struct timing_result {
    double excess;      /* the share of the starts that waited for a reply */
    double limit_ratio; /* the highest ratio of an excess to its limit */
    bool rules_out_loop;
};

static struct timing_result run_timing_tests(const struct evidence *open_evidence)
{
    struct evidence evidence = *open_evidence;
    end_block(&evidence);
    const double count = evidence.sample_count;
    struct timing_result result = {.rules_out_loop = evidence.block_count >= MIN_OBSERVATIONS};
    for (size_t i = 0; i < TIMING_TEST_COUNT && evidence.block_count >= MIN_OBSERVATIONS; i++) {
        const struct timing_test *test = &evidence.timing_tests[i];
        const double excess = test->sum / count;
        const double block_variance = test->block_square_sum -
                                      2 * excess * test->block_product_sum +
                                      excess * excess * evidence.block_size_square_sum;
        /* Timer ticks alias with the window, which biases dense shapes most. */
        const double limit = MAX(MIN_Z_SCORE * sqrt(MAX(block_variance, test->square_sum)),
                                 MIN_EXCESS * (count + MIN(count, test->after))) /
                             count;
        /* The longest window can hold several earlier iterations of one caller. */
        if (i + 1 < TIMING_TEST_COUNT || result.limit_ratio < 1)
            result.excess = MIN(MAX(result.excess, excess), 1);
        result.limit_ratio = MAX(result.limit_ratio, excess / limit);
        result.rules_out_loop &= excess + limit <= 2 * MIN_EXCESS;
    }
    return result;
}

static bool has_enough_samples(const struct evidence *evidence)
{
    if (evidence->sample_count < MIN_DECISIVE_SAMPLES ||
        evidence->sample_count >= MAX_NEEDED_SAMPLES)
        return evidence->sample_count >= MAX_NEEDED_SAMPLES;
    const struct timing_result result = run_timing_tests(evidence);
    return result.limit_ratio >= DECISIVE_RATIO ||
           (result.rules_out_loop && result.limit_ratio <= 1 / DECISIVE_RATIO);
}

void evidence_add_end_counts(struct evidence *evidence,
                             const struct end_counts counts[TIMING_TEST_COUNT], bool ends_block)
{
    if (ends_block) {
        end_block(evidence);
        evidence->has_enough_samples = has_enough_samples(evidence);
    }
    evidence->sample_count++;
    evidence->block_size++;
    for (size_t i = 0; i < TIMING_TEST_COUNT; i++) {
        struct timing_test *test = &evidence->timing_tests[i];
        test->other_before += counts[i].other_before;
        test->other_after += counts[i].other_after;
        test->after += counts[i].after;
        /* A saturated pool or an event loop sends after a reply of any shape. */
        const double bias =
            (test->other_before + MIN_OBSERVATIONS) / (test->other_after + MIN_OBSERVATIONS);
        const double unlimited = counts[i].before - MAX(bias, 1) * counts[i].after;
        const double difference = MAX(-MAX_DIFFERENCE, MIN(unlimited, MAX_DIFFERENCE));
        test->sum += difference;
        test->square_sum += difference * difference;
        test->block_sum += difference;
    }
}

unsigned length_classes_add(struct length_class classes[LENGTH_CLASS_COUNT], uint64_t length,
                            uint64_t min_length)
{
    unsigned index = length >= min_length;
    for (uint64_t limit = 16; index && length >= limit && index + 1 < LENGTH_CLASS_COUNT;
         limit *= 4)
        index++;
    classes[index].count++;
    classes[index].iteration_count += (double)length;
    return index;
}

/* Returns the sum of the classes from `first` on if they outweigh the class before; else zeros. */
static struct length_class sum_excess_classes(const struct length_class classes[LENGTH_CLASS_COUNT],
                                              unsigned first)
{
    struct length_class sum = {0};
    for (unsigned i = first; i < LENGTH_CLASS_COUNT; i++) {
        sum.count += classes[i].count;
        sum.iteration_count += classes[i].iteration_count;
        sum.log_chance_sum += classes[i].log_chance_sum;
    }
    const struct length_class *shorter = &classes[first - 1];
    return sum.count > 1.5 * shorter->count ||
                   sum.iteration_count >= MIN_LONGER_RUN_RATIO * shorter->iteration_count
               ? sum
               : (struct length_class){0};
}

/* Requests that queue for a worker also follow its replies. The share that does is the worker's
 * utilization, and they form short streaks, beyond the pairs that chance makes as it does overlaps.
 */
static bool has_queueing(const struct evidence *evidence)
{
    double queued_count = 0;
    for (size_t i = 0; i < LENGTH_CLASS_COUNT; i++)
        queued_count += evidence->streaks[i].iteration_count - evidence->streaks[i].count;
    const double utilization =
        evidence->prompt_period_sum / queued_count * evidence->iteration_count / evidence->elapsed;
    const double min_count = NEGLIGIBLE_SHARE * evidence->iteration_count;
    if (evidence->streaks[0].iteration_count - 2 * evidence->concurrent_count < min_count ||
        queued_count > 2 * utilization * evidence->iteration_count)
        return false;
    for (unsigned first = 1; first < LENGTH_CLASS_COUNT; first++)
        if (sum_excess_classes(evidence->streaks, first).iteration_count >= min_count)
            return false;
    return true;
}

static bool has_nearby_overlaps(const struct evidence *evidence)
{
    return evidence->calls.overlap_count > MAX_NEARBY_OVERLAP_SHARE * evidence->calls.nearby_count;
}

static bool has_deep_overlaps(const struct evidence *evidence)
{
    return evidence->calls.deep_count > NEGLIGIBLE_SHARE * evidence->calls.nearby_count;
}

/* A reply that arrives before the write returns precedes the next send whether or not the client
 * waits. Then only stalls of the server are informative: a sender that does not wait completes its
 * burst during one, whereas loops stop at one call each. */
static bool has_instant_replies(const struct evidence *evidence)
{
    return has_nearby_overlaps(evidence) &&
           evidence->calls.instant_count > NEGLIGIBLE_SHARE * evidence->calls.nearby_count;
}

/* Returns the mean length of a burst in units of the mean number of calls that one stall holds. */
static double get_burst_to_stall_ratio(const struct evidence *evidence)
{
    return evidence->calls.stall_count < MIN_OBSERVATIONS
               ? NAN
               : evidence->calls.burst_index_sum / evidence->calls.nearby_count *
                     evidence->calls.stall_count / evidence->calls.stall_depth_sum;
}

static enum loop_evidence judge_timing(const struct evidence *evidence,
                                       const struct timing_result *timing,
                                       const struct thresholds *thresholds)
{
    if (!has_wait_share(thresholds, evidence->prompt_waiting, evidence->prompt_pausing))
        return EVIDENCE_NONE;
    /* Until the server stalls, a fan-out may look serial at any latency that is nearby. */
    if (has_deep_overlaps(evidence) &&
        get_burst_to_stall_ratio(evidence) < MIN_DEEP_BURST_TO_STALL_RATIO)
        return EVIDENCE_NONE;
    if (has_instant_replies(evidence)) {
        const bool has_long_bursts =
            evidence->calls.burst_index_sum >=
            (double)thresholds->loop_repeats * evidence->calls.nearby_count;
        return has_long_bursts && get_burst_to_stall_ratio(evidence) >= MIN_BURST_TO_STALL_RATIO &&
                       evidence->calls.deep_count <= NEGLIGIBLE_SHARE * evidence->calls.stall_count
                   ? EVIDENCE_WEAK_TIMING
                   : EVIDENCE_NONE;
    }
    if (timing->limit_ratio < 1 || has_queueing(evidence) ||
        evidence->prompt_iteration_count <
            MIN_LONG_PROMPT_SHARE * timing->excess * evidence->iteration_count)
        return EVIDENCE_NONE;
    return timing->limit_ratio < STRONG_EXCESS_RATIO ? EVIDENCE_WEAK_TIMING : EVIDENCE_TIMING;
}

/* Returns a bit for each class of serial runs that chance does not explain. */
static unsigned find_improbable_classes(const struct evidence *evidence)
{
    if (has_nearby_overlaps(evidence))
        return 0;
    for (unsigned first = 1; first < LENGTH_CLASS_COUNT; first++) {
        const struct length_class runs = sum_excess_classes(evidence->serial_runs, first);
        const bool cover_shape = runs.iteration_count >= TYPICAL_SHARE * evidence->iteration_count;
        /* A few runs of a queue are steady too, but hardly one of 64 iterations. */
        const bool stands_alone = evidence->improbable_run_count > 0 &&
                                  (first >= LENGTH_CLASS_COUNT - 2 || !has_queueing(evidence));
        if (runs.count > 0 && cover_shape && runs.log_chance_sum <= log(MAX_CHANCE))
            return ALL_CLASSES;
        if (runs.count > 0 && stands_alone)
            return ALL_CLASSES >> (RUN_SERIAL + first - 1) << (RUN_SERIAL + first - 1);
    }
    return 0;
}

/* Some parts of a nearby fan-out miss every overlap by chance. */
static bool has_valid_lists(const struct evidence *evidence)
{
    return evidence->list_count >
           evidence->invalid_list_count / (has_nearby_overlaps(evidence) ? NEGLIGIBLE_SHARE : 1);
}

static bool is_predicted_by_connection(const struct evidence *evidence)
{
    const double count =
        evidence->calls.connection_match_count + evidence->calls.client_match_count;
    const double excess =
        evidence->calls.connection_match_count - evidence->calls.client_match_count;
    return excess > 2 * MIN_EXCESS * count && excess * excess >= MIN_Z_SCORE * MIN_Z_SCORE * count;
}

/* Independent requests end a streak at any length with the same probability. Requests that each
 * send another shape and then a loop hardly ever end one early, and pause between two. */
static bool lacks_short_streaks(const struct call_evidence *calls, uint64_t min_length)
{
    if (calls->begun_streak_count < MIN_Z_SCORE * MIN_Z_SCORE ||
        calls->boundary_time * calls->extending_count <
            MIN_BOUNDARY_RATIO * calls->extending_pauses * calls->begun_streak_count)
        return false;
    const double extending_share = calls->extending_count / calls->grouped_count;
    const double expected_count =
        calls->begun_streak_count * (1 - pow(extending_share, (double)min_length - 1));
    const double short_count = calls->begun_streak_count - calls->long_streak_count;
    return expected_count - short_count >=
           MAX(MIN_Z_SCORE * sqrt(expected_count), expected_count / 2);
}

bool evidence_shows_connection_affinity(const struct evidence *evidence,
                                        const struct thresholds *thresholds)
{
    const struct call_evidence *calls = &evidence->calls;
    return calls->connection_streak_count >= TYPICAL_SHARE * calls->grouped_count &&
           (is_predicted_by_connection(evidence) ||
            (!has_nearby_overlaps(evidence) &&
             lacks_short_streaks(calls, thresholds->loop_repeats)));
}

static const char *find_inconclusive_reason(const struct evidence *evidence,
                                            const struct timing_result *timing,
                                            const struct thresholds *thresholds)
{
    if (evidence->run_iteration_count < MAX(TYPICAL_SHARE * evidence->iteration_count,
                                            (double)thresholds->warning_round_trips) ||
        has_deep_overlaps(evidence))
        return NULL;
    const char *const too_near = "the server is so near that a loop and many requests look alike";
    if (has_instant_replies(evidence))
        return get_burst_to_stall_ratio(evidence) < MIN_BURST_TO_STALL_RATIO ? NULL : too_near;
    /* The timing tests miss pauses longer than a call, so only connections can clear those. */
    const bool has_streaks = evidence->calls.connection_streak_count >=
                             2 * NEGLIGIBLE_SHARE * evidence->calls.grouped_count;
    if (evidence->calls.nearby_count > 0 &&
        evidence->prompt_iteration_count < TYPICAL_SHARE * evidence->iteration_count)
        return has_streaks ? too_near : NULL;
    if (is_predicted_by_connection(evidence))
        return "its connections tend to repeat it, but with pauses that hide whether they wait";
    if (timing->rules_out_loop)
        return NULL;
    return timing->limit_ratio >= 1
               ? "its commands follow replies promptly, as a loop's and a busy worker's both do"
               : "too few commands were captured to tell loops from independent requests";
}

struct loop_verdict evidence_decide(const struct evidence *evidence,
                                    const struct thresholds *thresholds)
{
    struct loop_verdict verdict = {0};
    if (has_valid_lists(evidence)) {
        verdict.accepted_classes = 1U << RUN_LISTED;
        verdict.evidence = EVIDENCE_LIST;
    }
    if (evidence->run_iteration_count == 0 || evidence->timer_votes > 0)
        return verdict;

    const unsigned serial_classes = find_improbable_classes(evidence);
    verdict.accepted_classes |= serial_classes;
    if (serial_classes)
        verdict.evidence = EVIDENCE_SERIAL_RUNS;

    const struct timing_result timing = run_timing_tests(evidence);
    enum loop_evidence statistical = judge_timing(evidence, &timing, thresholds);
    double waited_count = timing.excess * evidence->iteration_count;
    const bool waits = has_wait_share(thresholds, evidence->waiting, evidence->pausing);
    if (waits && evidence_shows_connection_affinity(evidence, thresholds)) {
        statistical = statistical == EVIDENCE_TIMING ? statistical : EVIDENCE_CONNECTION;
        waited_count = MAX(waited_count, evidence->calls.connection_streak_count);
    }
    /* If the serial runs explain the excess, the other runs are chance. */
    double serial_count = 0;
    for (unsigned i = 1; i < LENGTH_CLASS_COUNT; i++)
        if (serial_classes >> (RUN_SERIAL + i - 1) & 1)
            serial_count += evidence->serial_runs[i].iteration_count;
    if (statistical &&
        (serial_count < waited_count || evidence->run_iteration_count < 2 * serial_count)) {
        verdict.accepted_classes = ALL_CLASSES;
        verdict.certain_share = MIN(waited_count / evidence->run_iteration_count, 1);
        verdict.evidence = serial_classes ? EVIDENCE_SERIAL_RUNS : statistical;
    }
    if (waits && !verdict.evidence)
        verdict.inconclusive_reason = find_inconclusive_reason(evidence, &timing, thresholds);
    return verdict;
}

void evidence_begin_epoch(struct evidence *evidence)
{
    struct call_evidence calls = evidence->calls;
    double *const counts[] = {&calls.nearby_count,       &calls.overlap_count,
                              &calls.deep_count,         &calls.instant_count,
                              &calls.burst_index_sum,    &calls.stall_count,
                              &calls.stall_depth_sum,    &calls.connection_match_count,
                              &calls.client_match_count, &calls.connection_streak_count,
                              &calls.grouped_count,      &calls.begun_streak_count,
                              &calls.long_streak_count,  &calls.boundary_time,
                              &calls.extending_count,    &calls.extending_pauses};
    const double factor = calls.grouped_count > WINDOW_CALLS ? 0.5 : 1;
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        *counts[i] *= factor;
    *evidence = (struct evidence){.calls = calls};
}
