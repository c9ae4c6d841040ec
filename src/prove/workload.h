/* A finding's commands, unbatched: every step, for each unit of each occurrence. */
#pragma once

#include "prove/step_model.h"
#include "prove/target_server.h"

struct workload {
    struct step_model *models;
    size_t step_count;
    size_t units; /* passes of a loop, or elements of a batch, in one occurrence */
    size_t occurrences;
    bool one_key;  /* an occurrence stays on one key, and its members vary */
    bool one_slot; /* on a cluster, its keys must share a slot */

    struct call_list list; /* filled by workload_generate_calls() */
    struct bytes padding;  /* digits, as many as the longest value has bytes */
};

static inline const struct step_model *workload_get_model(const struct workload *workload,
                                                          size_t call)
{
    return &workload->models[call % workload->step_count];
}

/* Fills `workload->list`. With ACCESS_READ_ONLY the captured calls are repeated. Otherwise the
 * calls are synthetic, and only sizes, options and numbers come from the capture. */
bool workload_generate_calls(struct workload *workload, const struct target_server *target,
                             struct error *error);

bool workload_writes_keys(const struct workload *workload);
/* Returns the approximate bytes of arguments and data in one pass over the steps. */
uint64_t workload_estimate_unit_size(const struct workload *workload);
