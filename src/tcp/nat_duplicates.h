/* Detects a flow that duplicates another under translated addresses. A capture on all interfaces of
 * a Docker or Kubernetes host contains each packet before and after NAT, which changes addresses
 * and ports but neither sequence numbers nor payload. */
#pragma once

#include "model/segment.h"

/* The number of initial segments checked per flow; more than one, in case a copy is missing. */
enum { NAT_CHECKED_SEGMENTS = 4 };

/* Start from {0}. */
struct nat_duplicates {
    struct nat_fingerprint {
        uint64_t hash;
        nanos time;
        struct address source, destination;
    } fingerprints[1024];
};

/* Records `segment`, which has payload. Returns true if it was just seen between other addresses.
 */
bool nat_duplicates_check_segment(struct nat_duplicates *duplicates, const struct segment *segment);
