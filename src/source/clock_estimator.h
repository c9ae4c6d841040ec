/* Detects timestamps that are too imprecise for measuring round trips: those of a coarse clock, and
 * those that NFLOG assigns to a whole batch of packets on delivery. */
#pragma once

#include "model/capture_status.h"

/* Start from {0}. */
struct clock_estimator {
    bool is_precise; /* final; the caller may then stop adding samples */
    bool is_nflog, has_sample;
    nanos previous_time;
    nanos min_step, max_step; /* between consecutive distinct timestamps; 0 if there are none */
    nanos previous_message_time;
    uint32_t previous_sender;
    /* Consecutive messages from different senders: all, with equal times, and in one NFLOG batch.
     */
    uint64_t pair_count, equal_time_count, same_batch_count;
};

/* `sender` identifies who sent the message at `time`, or is 0 for a packet without payload. */
void clock_estimator_add_sample(struct clock_estimator *estimator, nanos time, uint32_t sender,
                                bool is_nflog);

/* Sets `status->clock_resolution` and adds a diagnostic, if the timestamps are imprecise. */
void clock_estimator_get_status(const struct clock_estimator *estimator,
                                struct capture_status *status);
