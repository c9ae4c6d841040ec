#include "prove/planner.h"

#include <math.h>

#include "prove/safety.h"

/* Limits on the load of one experiment on a named server. */
enum { MAX_READ_ONLY_COMMANDS = 10000, MAX_SCRATCH_COMMANDS = 100000 };

/* Short occurrences are repeated up to this many commands, to make them long enough to time. */
enum { MIN_TIMED_COMMANDS = 500 };

static const struct size_limit {
    uint64_t commands, bytes;
} size_limits[] = {
    /* safety.c limits the sizes of real keys. */
    [ACCESS_READ_ONLY] = {MAX_READ_ONLY_COMMANDS, UINT64_MAX},
    [ACCESS_SCRATCH] = {MAX_SCRATCH_COMMANDS, 64 << 20},
    [ACCESS_PRIVATE] = {300000, 256 << 20},
};

void experiment_add_note(struct experiment *experiment, const char *note)
{
    if (experiment->note_count < MAX_NOTES)
        experiment->notes[experiment->note_count++] = note;
}

static struct step_model *append_model(const struct planner *planner)
{
    struct workload *workload = planner->workload;
    if (!workload->models) /* plus a MULTI and an EXEC */
        workload->models = arena_allocate(&workload->list.arena, planner->finding->step_count + 2,
                                          sizeof *workload->models);
    return &workload->models[workload->step_count++];
}

bool planner_add_step(const struct planner *planner, const struct step *step, bool one_element)
{
    struct step_model *model = append_model(planner);
    return step_model_init(model, planner->finding, step, one_element,
                           &planner->workload->list.arena, planner->error) &&
           safety_allows_command(planner->target->access, model->command, planner->error);
}

void planner_add_synthetic_step(const struct planner *planner, enum command_id id, const char *key)
{
    step_model_init_synthetic(append_model(planner), id, (const char *[]){key, NULL});
}

static void add_model_notes(const struct planner *planner)
{
    bool replaces_script = false;
    bool replaces_setup = false;
    bool assumes_sizes = false;
    for (size_t i = 0; i < planner->workload->step_count; i++) {
        const struct step_model *model = &planner->workload->models[i];
        replaces_script |= model->is_substitute && model->command->id == COMMAND_EVAL;
        replaces_setup |= model->is_substitute && model->command->id == COMMAND_PING;
        assumes_sizes |= !model->sizes_known && planner->target->access != ACCESS_READ_ONLY;
    }
    if (replaces_script)
        experiment_add_note(planner->experiment,
                            "a script that only looks up its keys replaces the captured one");
    if (replaces_setup)
        experiment_add_note(planner->experiment, SETUP_NOTE);
    if (assumes_sizes)
        experiment_add_note(
            planner->experiment,
            "no reply was seen, so values of 100 B and collections of 10 elements are assumed");
}

bool planner_generate_workload(const struct planner *planner, uint64_t units, uint64_t occurrences)
{
    struct workload *workload = planner->workload;
    const struct size_limit *limit = &size_limits[planner->target->access];
    const uint64_t max_units = MIN(limit->commands / workload->step_count,
                                   limit->bytes / MAX(workload_estimate_unit_size(workload), 1));
    if (max_units < 2)
        return error_set(planner->error, "its values are too large to generate");
    workload->units = MIN(units, max_units);
    workload->occurrences = MAX(MIN(occurrences, max_units / workload->units), 1);
    if (workload->units < units)
        experiment_add_note(
            planner->experiment,
            arena_printf(planner->arena, "reduced from %s to %s commands, to limit the load",
                         format_count(units * workload->step_count).text,
                         format_count(workload->units * workload->step_count).text));
    for (const struct step_model *model = workload->models;
         model < workload->models + workload->step_count; model++)
        workload->one_slot |= model->command->id == COMMAND_MULTI || model->command->last_key < 0 ||
                              model->command->last_key > 1;
    add_model_notes(planner);
    return workload_generate_calls(workload, planner->target, planner->error);
}

void planner_predict_saving(const struct planner *planner, uint64_t commands)
{
    const struct finding *finding = planner->finding;
    if (finding->saving != NO_TIME && finding->commands)
        planner->experiment->predicted_saving =
            llround((double)finding->saving * (double)commands / (double)finding->commands);
}

bool planner_add_steps_without_transaction(const struct planner *planner)
{
    const struct finding *finding = planner->finding;
    const size_t before = planner->workload->step_count;
    for (const struct step *step = finding->steps; step < finding->steps + finding->step_count;
         step++)
        if (!step_has_command(step, COMMAND_MULTI) && !step_has_command(step, COMMAND_EXEC) &&
            !planner_add_step(planner, step, false))
            return false;
    return planner->workload->step_count > before ||
           error_set(planner->error, "none of its commands was stored");
}

bool planner_add_steps(const struct planner *planner)
{
    const struct finding *finding = planner->finding;
    size_t start = 0;
    for (size_t i = 0; i < finding->step_count; i++)
        start = step_has_command(&finding->steps[i], COMMAND_EXEC) ? i + 1 : start;
    bool open = false;
    bool paired = true;
    for (size_t i = 0; i < finding->step_count; i++) {
        const struct step *step = &finding->steps[(start + i) % finding->step_count];
        if (!planner_add_step(planner, step, false))
            return false;
        if (step_has_command(step, COMMAND_MULTI) || step_has_command(step, COMMAND_EXEC)) {
            paired = paired && open == step_has_command(step, COMMAND_EXEC);
            open = !open;
        }
    }
    return (paired && !open) || error_set(planner->error, "its MULTI and EXEC do not pair up");
}

bool planner_generate_occurrences(const struct planner *planner, uint64_t units)
{
    const struct workload *workload = planner->workload;
    if (!planner_generate_workload(planner, units,
                                   MIN(planner->finding->occurrences,
                                       MIN_TIMED_COMMANDS / (units * workload->step_count))))
        return false;
    const struct label commands =
        format_quantity(workload->units * workload->step_count, "command");
    planner->experiment->workload =
        workload->occurrences == 1
            ? arena_copy_string(planner->arena, commands.text)
            : arena_printf(planner->arena, "%zu runs of %s", workload->occurrences, commands.text);
    planner_predict_saving(planner, workload->list.count);
    return true;
}

bool planner_generate_keyspace(const struct planner *planner, uint64_t keys)
{
    const bool fills = planner->target->access == ACCESS_PRIVATE;
    planner_add_synthetic_step(planner, COMMAND_GET, "k");
    if (fills && !planner_generate_workload(planner, keys, 1))
        return false;
    planner->plan->scan = command_get_by_id(COMMAND_SCAN);
    planner->plan->scan_size = fills ? planner->workload->units : MIN(keys, MAX_READ_ONLY_COMMANDS);
    planner->experiment->workload =
        arena_printf(planner->arena, "%s%s", fills ? "" : "up to ",
                     format_quantity(planner->plan->scan_size, "key").text);
    return true;
}

bool planner_generate_collection(const struct planner *planner, uint64_t members)
{
    enum { MEMBER_SIZE = 16 };
    const struct command *scan = planner->finding->steps->raw->command;
    if (!safety_allows_command(planner->target->access, scan, planner->error))
        return false;
    planner_add_synthetic_step(planner, scan->id, "k");
    struct step_model *model = planner->workload->models;
    model->element_count = MIN(members, MAX_SCRATCH_COMMANDS);
    model->value_size = MEMBER_SIZE;
    planner->plan->scan = scan;
    planner->plan->scan_size = model->element_count;
    planner->experiment->workload =
        arena_copy_string(planner->arena, format_quantity(model->element_count, "member").text);
    return planner_generate_workload(planner, 1, 1);
}
