/* The evidence that one shape is sent by a loop, and the tests on it. doc/rules.md explains them.
 */
#pragma once

#include "analyze/sequence/events.h"

/* Compares, for the start of each iteration, the iterations of its shape that ended within some
 * time before it and after it. Independent, clustered and fanned-out sends give no more before
 * than after; a send that waited for a reply gives one more. */
struct timing_test {
    double other_before, other_after; /* the same counts for the client's other shapes */
    double after;
    double sum, square_sum; /* of the differences */
    /* Differences are correlated, so the variance is also estimated from blocks of them. */
    double block_sum, block_square_sum, block_product_sum;
};

enum { TIMING_TEST_COUNT = 3 };

struct end_counts {
    uint32_t before, after, other_before, other_after;
};

/* Runs or streaks of one class of length. */
struct length_class {
    double count, iteration_count;
    double log_chance_sum; /* of the probabilities that independent requests give each run */
};

/* Class 0 is too short for a loop. The others are those from RUN_SERIAL on. */
enum { LENGTH_CLASS_COUNT = RUN_CLASS_COUNT - RUN_SERIAL + 1 };

/* Adds a run or streak of `length` iterations to `classes`, and returns the index of its class. */
unsigned length_classes_add(struct length_class classes[LENGTH_CLASS_COUNT], uint64_t length,
                            uint64_t min_length);

/* Observations on the calls of a shape. They are made up to two blocks before those on its runs. */
struct call_evidence {
    /* Calls to a nearby server: all, and those that overlapped one of their shape on their
     * connection, were deep in such an overlap, or were answered before their write returned. */
    double nearby_count, overlap_count, deep_count, instant_count;
    double burst_index_sum, stall_count, stall_depth_sum;

    /* Iterations whose shape matched only the previous one on their connection, or only the
     * previous one of their client; and those in a long streak on their connection. */
    double connection_match_count, client_match_count, connection_streak_count, grouped_count;
    /* Streaks that another shape began on their connection, those of them that became long, and the
     * time around that shape; then the iterations that extended a streak, and their pauses. */
    double begun_streak_count, long_streak_count, boundary_time, extending_count, extending_pauses;
};

struct evidence {
    struct call_evidence calls;
    double iteration_count; /* that a batch could include */
    double run_iteration_count;
    double waiting, pausing; /* the time of each within runs */
    double timer_votes;      /* negative for a loop */

    struct timing_test timing_tests[TIMING_TEST_COUNT];
    bool has_enough_samples; /* as of the end of the latest block */
    double sample_count, block_count, block_size, block_size_square_sum;

    /* A streak is a part of a run whose gaps are not far above the usual one. */
    struct length_class streaks[LENGTH_CLASS_COUNT];
    double prompt_waiting, prompt_pausing; /* the time of each within streaks */
    double prompt_period_sum, elapsed; /* the time in streaks, and all the time, of each client */
    double prompt_iteration_count;     /* in long parts of runs whose gaps the timing tests count */
    double concurrent_count;           /* iterations that overlapped another */

    struct length_class serial_runs[LENGTH_CLASS_COUNT];
    double improbable_run_count; /* serial runs that chance does not explain, even in all trials */
    double list_count, invalid_list_count;
};

static inline bool has_wait_share(const struct thresholds *thresholds, double waiting,
                                  double pausing)
{
    return waiting >= thresholds->loop_wait_share * (waiting + pausing);
}

/* Adds the counts around one start. `ends_block` says that a block of time ended before it. */
void evidence_add_end_counts(struct evidence *evidence,
                             const struct end_counts counts[TIMING_TEST_COUNT], bool ends_block);

/* Returns whether a caller that repeats the shape keeps its connection, as a worker process does.
 */
bool evidence_shows_connection_affinity(const struct evidence *evidence,
                                        const struct thresholds *thresholds);

/* Returns a verdict without its `evidence_id`. */
struct loop_verdict evidence_decide(const struct evidence *evidence,
                                    const struct thresholds *thresholds);

/* Discards the observations on runs, and halves the weight of older ones on calls. */
void evidence_begin_epoch(struct evidence *evidence);
