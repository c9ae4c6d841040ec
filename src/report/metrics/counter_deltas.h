/* Converts the totals of findings into counter increments. Between snapshots a finding may shrink,
 * disappear, reappear, or merge into one with a wider pattern or another rule; no amount is counted
 * twice or subtracted. */
#pragma once

#include "base/map.h"
#include "model/snapshot.h"

enum finding_counter {
    FINDING_COUNTER_SAVING,
    FINDING_COUNTER_OCCURRENCES,
    FINDING_COUNTER_COMMANDS,
    FINDING_COUNTER_COUNT
};

struct finding_increment {
    uint64_t values[FINDING_COUNTER_COUNT]; /* FINDING_COUNTER_SAVING is in nanoseconds */
};

/* Start from {0}. */
struct counter_deltas {
    struct map by_finding;
};

/* Sets `increments[i]` to the amounts of finding i of `snapshot` that no earlier call returned. */
void counter_deltas_update(struct counter_deltas *deltas, const struct snapshot *snapshot,
                           struct finding_increment *increments);
void counter_deltas_free(struct counter_deltas *deltas);
