/* Keeps durations that the capture's clock cannot measure out of a snapshot. */
#pragma once

#include "model/snapshot.h"

/* Returns whether the error that capture_status.clock_resolution allows in `duration` is small. */
bool clock_supports_duration(const struct snapshot *snapshot, nanos duration);

/* Removes the unsupported latencies, RTTs, traces and totals from the finished `snapshot`. */
void snapshot_remove_unsupported_times(struct snapshot *snapshot);
