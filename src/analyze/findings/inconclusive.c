#include "analyze/findings/inconclusive.h"

/* Aggregates arrive by descending commands, so the busiest shapes are the ones listed. */
enum { MAX_INCONCLUSIVE_SHAPES = 100 };

void rule_add_inconclusive(const struct rule_context *context, const struct aggregate *aggregate,
                           const char *reason)
{
    struct snapshot *snapshot = context->findings->snapshot;
    if (aggregate->last_seen < snapshot->start ||
        snapshot->inconclusive_count == MAX_INCONCLUSIVE_SHAPES)
        return;
    const struct finding finding = {.rule = &context->rule->info,
                                    .steps = rule_format_steps(context, aggregate),
                                    .step_count = aggregate->step_count};
    if (settings_is_ignored(context->analysis->settings, &finding))
        return;
    if (!snapshot->inconclusive)
        snapshot->inconclusive = arena_allocate(&snapshot->arena, MAX_INCONCLUSIVE_SHAPES,
                                                sizeof *snapshot->inconclusive);
    snapshot->inconclusive[snapshot->inconclusive_count++] = (struct inconclusive_shape){
        .steps = finding.steps,
        .step_count = finding.step_count,
        .shape = join_step_texts(finding.steps, finding.step_count, &snapshot->arena),
        .calls = aggregate->commands,
        .reason = reason};
}
