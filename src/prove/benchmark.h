/* Measures one variant of a workload. */
#pragma once

#include "prove/dataset.h"

/* Fills the times, round trips and runs of `measurement`. The latency probe has separate runs, so
 * that it does not affect the elapsed and CPU times. */
enum run_status benchmark_measure_variant(struct target_server *target, struct dataset *dataset,
                                          const struct call_list *list,
                                          struct measurement *measurement, struct error *error);

/* Sets `target->rtt` to the median time of a PING. */
enum run_status benchmark_measure_rtt(struct target_server *target, struct error *error);
