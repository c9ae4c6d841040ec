/* --fail-on: the exit status for a report or a diff. Any status but STATUS_DONE sets `error`. */
#pragma once

#include "diff/diff.h"
#include "model/snapshot.h"

/* Fails with a description of the other traffic if `snapshot` has no Redis traffic. */
bool gate_require_traffic(const struct snapshot *snapshot, struct error *error);

/* Returns STATUS_GATE_FAILED if a finding reaches `threshold`; otherwise STATUS_ERROR if the
 * capture could have missed such a finding. */
enum exit_status gate_check_snapshot(const struct snapshot *snapshot, enum severity threshold,
                                     struct error *error);

/* Returns STATUS_ERROR if the inputs of `diff` cannot be compared reliably; otherwise
 * STATUS_GATE_FAILED if a new or worse finding reaches `threshold`. */
enum exit_status gate_check_diff(const struct diff *diff, enum severity threshold,
                                 struct error *error);
