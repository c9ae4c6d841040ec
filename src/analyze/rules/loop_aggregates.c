#include "analyze/rules/loop_aggregates.h"

#include <math.h>
#include <stdlib.h>

#include "analyze/rules/sequence_occurrences.h"

/* A command under a condition is listed, and counted, from this share of the iterations on. */
#define MIN_STEP_SHARE 0.25

static uint32_t get_pending_variant(uint32_t evidence_id, unsigned class)
{
    return LOOP_INCONCLUSIVE + 1 + evidence_id * RUN_CLASS_COUNT + class;
}

void loop_merge_totals(void *into, const void *from)
{
    struct loop_totals *sum = into;
    const struct loop_totals *part = from;
    run_totals_merge(&sum->runs, &part->runs);
    sum->listed_commands += part->listed_commands;
    sum->certain_commands += part->certain_commands;
    if (part->evidence && (!sum->evidence || part->evidence < sum->evidence))
        sum->evidence = part->evidence;
    if (part->inconclusive_reason)
        sum->inconclusive_reason = part->inconclusive_reason;
}

struct step_count loop_get_step_count(const struct rule_context *context,
                                      const struct loop_totals *totals, const struct shape *shape)
{
    struct step_count sum = {0};
    for (size_t i = 0; i < totals->runs.step_count; i++) {
        struct shape *step = rule_get_shape(context, totals->runs.steps[i].shape);
        if (step && shape_resolve(step) == shape)
            step_count_add(&sum, &totals->runs.steps[i]);
    }
    return sum;
}

static void add_pending_run(const struct rule_context *context, const struct run *run)
{
    struct loop_totals totals = {.runs = run->totals};
    totals.listed_commands = run->class == RUN_LISTED ? run->command_count : 0;
    totals.certain_commands = run->class != RUN_UNATTRIBUTED ? run->command_count : 0;
    struct aggregate occurrence = aggregate_from_run(context, run);
    occurrence.variant = get_pending_variant(run->evidence_id, run->class);
    occurrence.is_tentative = run->class == RUN_UNATTRIBUTED;
    occurrence.totals = &totals;
    rule_add_run(context, &occurrence, run);
}

/* A step whose key is one of a few has a shape for each, so the share is taken by command. */
static bool is_listed(const struct rule_context *context, const struct run_totals *runs,
                      const struct step_count *step, const struct shape *shape)
{
    uint64_t count = step->iteration_count;
    for (const struct step_count *other = runs->steps; other < runs->steps + runs->step_count;
         other++) {
        const struct shape *other_shape = rule_get_shape(context, other->shape);
        if (other != step && other_shape && other_shape->command == shape->command &&
            compute_ratio(other->iteration_count, runs->iteration_count) < 1 - MIN_STEP_SHARE)
            count += other->iteration_count;
    }
    return step->root_count || compute_ratio(count, runs->iteration_count) >= MIN_STEP_SHARE;
}

/* Sets the steps of `loop`, and scales its counts down to their calls. */
static void select_steps(const struct rule_context *context, struct aggregate *loop)
{
    struct loop_totals *totals = loop->totals;
    uint64_t command_count = 0;
    for (size_t i = 0; i < totals->runs.step_count; i++) {
        const struct step_count *step = &totals->runs.steps[i];
        const struct shape *shape = rule_get_shape(context, step->shape);
        if (shape && is_listed(context, &totals->runs, step, shape)) {
            aggregate_add_step(context, loop, step->shape);
            command_count += step->call_count;
        }
    }
    const double share = compute_ratio(command_count, loop->commands);
    uint64_t *const counts[] = {&loop->round_trips, &loop->bytes, &loop->largest,
                                &totals->listed_commands, &totals->certain_commands};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        *counts[i] = (uint64_t)llround((double)*counts[i] * share);
    loop->cost = cost_scale(&loop->cost, share);
    loop->commands = command_count;
}

static void apply_verdict(const struct rule_context *context, const struct loop_verdict *verdict,
                          enum site_scope scope)
{
    struct loop_totals totals = {.evidence = verdict->evidence,
                                 .inconclusive_reason = verdict->inconclusive_reason};
    struct process_counts processes = {0};
    struct aggregate loop = {.rule = context->rule,
                             .is_cyclic = true,
                             .scope = scope,
                             .totals = &totals,
                             .processes = &processes};
    for (unsigned class = 0; class < RUN_CLASS_COUNT; class ++) {
        loop.variant = get_pending_variant(verdict->evidence_id, class);
        struct aggregate *pending = aggregate_table_find(context->aggregates, &loop);
        if (pending && (verdict->inconclusive_reason || verdict->accepted_classes >> class & 1))
            aggregate_merge(context->aggregates, &loop, pending);
        if (pending)
            aggregate_table_remove(context->aggregates, pending);
    }
    if (!loop.path)
        return;
    loop.variant = verdict->inconclusive_reason ? LOOP_INCONCLUSIVE : LOOP_CONFIRMED;
    totals.certain_commands =
        MAX(totals.certain_commands, (uint64_t)(verdict->certain_share * (double)loop.commands));
    if (2 * totals.listed_commands < loop.commands)
        loop.source = NULL;
    select_steps(context, &loop);
    if (loop.step_count)
        rule_add_occurrence(context, &loop);
    sample_release(loop.sample);
    free(loop.site_counts);
}

void loop_handle_event(const struct rule_context *context, const struct analysis_event *event)
{
    if (event->detected->type == SEQUENCE_LOOP_RUN)
        add_pending_run(context, event->detected->run);
    else
        for (enum site_scope scope = SITE_APPLICATION; scope <= SITE_IGNORED; scope++)
            apply_verdict(context, event->detected->verdict, scope);
}
