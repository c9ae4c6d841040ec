/* Counts packets by how they were handled, and turns the counts into diagnostics. */
#pragma once

#include "model/capture_status.h"
#include "source/dissector.h"
#include "source/time_range.h"

/* Start from {0}. */
struct packet_counters {
    uint64_t packet_count, byte_count; /* within the time range and accepted by the filter */
    nanos first_time, last_time;
    uint64_t out_of_range_count;
    nanos first_out_of_range_time, last_out_of_range_time;
    uint64_t filtered_count, other_port_count;
    uint64_t by_content[CONTENT_KIND_COUNT];
    uint16_t unknown_link; /* of the latest CONTENT_UNKNOWN_LINK packet */
};

/* Reads `status->source`, `live` and `without_replies`. */
void packet_counters_get_status(const struct packet_counters *counters,
                                const struct time_range *range, struct capture_status *status);
