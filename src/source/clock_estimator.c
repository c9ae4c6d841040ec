#include "source/clock_estimator.h"

#include <stdlib.h>

#include "base/units.h"

/* A clock with smaller steps can still time a round trip on a LAN. */
#define MIN_COARSE_STEP (100 * MICROSECOND)
/* Assumed if no two timestamps differ: the coarsest unit of any capture format. */
#define STOPPED_CLOCK_RESOLUTION SECOND
/* libpcap stamps the packets of one NFLOG batch this close together; a round trip takes longer. */
#define MAX_STEP_WITHIN_BATCH (10 * MICROSECOND)
/* The kernel flushes a batch after 1 s, on a timer that may expire an eighth late. */
#define MAX_BATCH_DELAY (SECOND + SECOND / 8)

enum { MIN_PAIR_COUNT = 4 }; /* fewer simultaneous messages can be a coincidence */

void clock_estimator_add_sample(struct clock_estimator *estimator, nanos time, uint32_t sender,
                                bool is_nflog)
{
    const nanos step = estimator->has_sample ? llabs(time - estimator->previous_time) : 0;
    estimator->has_sample = true;
    estimator->previous_time = time;
    estimator->is_nflog |= is_nflog;
    if (step) {
        estimator->min_step = estimator->min_step ? MIN(estimator->min_step, step) : step;
        estimator->max_step = MAX(estimator->max_step, step);
        estimator->is_precise = step < MIN_COARSE_STEP && !estimator->is_nflog;
    }
    if (sender == 0)
        return;
    /* The segments of one write share a timestamp even on a precise clock. */
    if (estimator->previous_sender && sender != estimator->previous_sender) {
        const nanos interval = llabs(time - estimator->previous_message_time);
        estimator->pair_count++;
        estimator->equal_time_count += interval == 0;
        estimator->same_batch_count += interval <= MAX_STEP_WITHIN_BATCH;
    }
    estimator->previous_sender = sender;
    estimator->previous_message_time = time;
}

static bool has_batched_timestamps(const struct clock_estimator *estimator)
{
    return estimator->is_nflog && estimator->same_batch_count >= MIN_PAIR_COUNT &&
           estimator->same_batch_count > estimator->pair_count / 2;
}

void clock_estimator_get_status(const struct clock_estimator *estimator,
                                struct capture_status *status)
{
    const bool has_equal_times = estimator->equal_time_count >= MIN_PAIR_COUNT;
    if (has_batched_timestamps(estimator)) {
        /* A packet waited at most since the previous batch; that is unknown if there was none. */
        status->clock_resolution = estimator->max_step < MIN_COARSE_STEP
                                       ? MAX_BATCH_DELAY
                                       : MIN(estimator->max_step, MAX_BATCH_DELAY);
        capture_status_add_diagnostic(
            status, DIAGNOSTIC_WARNING, "batched-timestamps", estimator->same_batch_count,
            "NFLOG delivered packets in batches, so their timestamps are those of the delivery and "
            "do not measure latency. Counts are not affected. Capture on an interface, or add "
            "--nflog-threshold 1 to the rule.");
    } else if (has_equal_times && estimator->min_step == 0) {
        status->clock_resolution = STOPPED_CLOCK_RESOLUTION;
        capture_status_add_diagnostic(status, DIAGNOSTIC_WARNING, "coarse-clock",
                                      estimator->equal_time_count,
                                      "All timestamps are equal, so no duration can be measured. "
                                      "Counts are not affected.");
    } else if (has_equal_times && estimator->min_step >= MIN_COARSE_STEP) {
        status->clock_resolution = estimator->min_step;
        capture_status_add_diagnostic(
            status, DIAGNOSTIC_WARNING, "coarse-clock", estimator->equal_time_count,
            "Timestamps advance in steps of %s, so shorter durations cannot be measured. Counts "
            "are not affected. Capture on a host with a high-resolution clock.",
            format_duration(estimator->min_step).text);
    }
}
