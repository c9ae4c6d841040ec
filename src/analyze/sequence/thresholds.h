/* The fixed thresholds of the sequence detector. Those that users can set are in struct thresholds.
 */
#pragma once

#include "base/clock.h"

/* The longest pause within a loop or sequence, unless its calls are slow enough to justify more.
 * It covers an SQL query and a scheduler's time slice. */
#define MAX_GAP (15 * MILLISECOND)
/* A run also ends at this multiple of its shape's mean gap, which separates consecutive loops. */
#define MAX_GAP_TO_MEAN_RATIO 20
/* A client library sends its next command within this time if it has nothing else to do. */
#define MAX_BURST_GAP (200 * MICROSECOND)
/* Loopback code also runs over a network, so a call counts as waiting for at least this long. */
#define MIN_CALL_TIME (500 * MICROSECOND)

/* The share of the observations that makes a property typical of a shape or a run. Above a half,
 * so that an even split between two alternatives is typical of neither. */
#define TYPICAL_SHARE 0.6
/* Fewer observations than this establish nothing: of an edge, a stall or a block of time. */
#define MIN_OBSERVATIONS 5
/* The standard errors by which a mean must exceed 0. Chance reaches 4 once in 30,000 tests. */
#define MIN_Z_SCORE 4.0
/* The least effect that counts, however significant. Scheduling artifacts stay below it. */
#define MIN_EXCESS 0.1
/* The accepted probability that independent requests produce the serial runs of a shape. */
#define MAX_CHANCE 1e-3
