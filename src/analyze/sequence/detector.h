/* Finds loops, sequences and chains in the calls of concurrent callers. doc/rules.md describes the
 * method. Its events arrive up to WINDOW_CALLS calls late. */
#pragma once

#include "analyze/sequence/events.h"

struct sequence_detector;

/* The arguments outlive the detector. */
struct sequence_detector *detector_create(const struct settings *settings,
                                          struct shape_table *shapes,
                                          const struct sequence_sink *sink);
void detector_free(struct sequence_detector *detector);

/* Call it before call_builder_end_call(). */
void detector_add_call(struct sequence_detector *detector, const struct call *call);

/* Sends the remaining events. No call may be added afterwards. */
void detector_finish(struct sequence_detector *detector);

/* Sends `sink` the events that would follow if the input ended now. Changes no later event. */
void detector_export_pending(struct sequence_detector *detector, const struct sequence_sink *sink);

/* Returns the number of runs that were closed early because too many were open. */
uint64_t detector_get_truncated_run_count(const struct sequence_detector *detector);
