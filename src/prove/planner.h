/* Builds the workload of a plan from the steps of its finding. A function that returns false has
 * set planner->error. */
#pragma once

#include "prove/plan.h"

#define SETUP_NOTE "PING replaces the commands that set up a connection"

struct planner {
    struct prove_plan *plan;
    struct workload *workload;
    struct experiment *experiment;
    const struct finding *finding;
    const struct target_server *target;
    struct arena *arena;
    struct error *error;
};

static inline bool step_has_command(const struct step *step, enum command_id id)
{
    return step->raw && step->raw->command->id == id;
}

bool planner_add_step(const struct planner *planner, const struct step *step, bool one_element);
void planner_add_synthetic_step(const struct planner *planner, enum command_id id, const char *key);
/* A loop body may start at any step, so it is rotated to start after an EXEC. */
bool planner_add_steps(const struct planner *planner);
bool planner_add_steps_without_transaction(const struct planner *planner);
/* Generates `occurrences` times `units` passes over the steps, within the size limit. */
bool planner_generate_workload(const struct planner *planner, uint64_t units, uint64_t occurrences);
/* Generates an occurrence of `units` passes, repeated if it is short. */
bool planner_generate_occurrences(const struct planner *planner, uint64_t units);
/* Only the private server is filled with `keys` keys; a named one is scanned unchanged. */
bool planner_generate_keyspace(const struct planner *planner, uint64_t keys);
bool planner_generate_collection(const struct planner *planner, uint64_t members);
/* Scales the saving of the finding to `commands` of its commands. */
void planner_predict_saving(const struct planner *planner, uint64_t commands);
