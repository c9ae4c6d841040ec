#include "tcp/nat_duplicates.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/macros.h"

#define MAX_FORWARDING_DELAY (10 * MILLISECOND)
enum { FINGERPRINT_BYTES = 64 };

/* Real stacks choose random initial sequence numbers. Flows that count from near zero were
 * generated or renumbered, so equal numbers prove nothing. */
enum { MIN_RANDOM_SEQUENCE = 1 << 20 };

bool nat_duplicates_check_segment(struct nat_duplicates *duplicates, const struct segment *segment)
{
    if (segment->sequence < MIN_RANDOM_SEQUENCE && segment->acknowledgement < MIN_RANDOM_SEQUENCE)
        return false;
    const uint64_t hash =
        hash_pair((uint64_t)segment->sequence << 32 | segment->acknowledgement,
                  hash_bytes(segment->payload, MIN(segment->captured, FINGERPRINT_BYTES)));
    struct nat_fingerprint *fingerprint =
        &duplicates->fingerprints[hash % COUNT_OF(duplicates->fingerprints)];
    if (fingerprint->hash == hash &&
        llabs(segment->time - fingerprint->time) <= MAX_FORWARDING_DELAY)
        return !address_equal(&fingerprint->source, &segment->source.address) ||
               !address_equal(&fingerprint->destination, &segment->destination.address);
    *fingerprint = (struct nat_fingerprint){hash, segment->time, segment->source.address,
                                            segment->destination.address};
    return false;
}
