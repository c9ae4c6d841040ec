#include "analyze/rules/rule_list.h"
#include "analyze/rules/sequence_occurrences.h"

static void handle_event(const struct rule_context *context, const struct analysis_event *event)
{
    const struct call_sequence *sequence = event->detected->sequence;
    const struct aggregate occurrence = aggregate_from_sequence(context, sequence);
    if (occurrence.step_count >= context->thresholds->sequence_steps)
        rule_add_sequence(context, &occurrence, sequence);
}

/* A variant with a step more or less is the same code. */
static bool has_same_cause(const struct aggregate *larger, const struct aggregate *smaller)
{
    const size_t shared_count = aggregates_count_shared_steps(smaller, larger);
    return shared_count >= 2 && 2 * shared_count > MIN(smaller->step_count, larger->step_count);
}

static bool is_loop_body(const struct rule_context *context, const struct aggregate *sequence)
{
    for (size_t i = 0; i < context->findings->count; i++) {
        const struct aggregate *other = &context->findings->builders[i]->aggregate;
        if (other->rule == &round_trip_loop_rule && has_same_cause(other, sequence))
            return true;
    }
    return false;
}

static void build_finding(const struct rule_context *context, struct aggregate *sequence)
{
    if (sequence->occurrences < context->thresholds->sequence_repeats ||
        sequence->step_count < context->thresholds->sequence_steps ||
        is_loop_body(context, sequence))
        return;
    struct finding_builder *builder = finding_begin(context, sequence, SEVERITY_WARNING);
    const size_t step_count = sequence->step_count;
    finding_set_confidence(builder, CONFIDENCE_MEDIUM,
                           "no reply shows up in a later command, but the code may branch on one");
    finding_add_evidence(builder, "%zu independent commands wait for each other, %s", step_count,
                         format_repeat_count(sequence->occurrences).text);
    finding_compute_saving(builder, sequence->occurrences);
    finding_set_severity_by_saving(builder);
    finding_set_fix(builder, "pipeline", "send the %zu commands in one pipeline", step_count);
    finding_set_advised_trace(builder, 1,
                              arena_printf(builder->arena, "pipeline of %zu commands", step_count),
                              "all replies");
}

const struct rule pipeline_opportunity_rule = {
    .info = {.name = "pipeline-opportunity",
             .summary = "Independent commands wait for each other in a sequence that recurs.",
             .size_unit = SIZE_UNIT_ROUND_TRIPS,
             .proof_kind = PROOF_SEQUENCE},
    .event_mask = DETECTOR_EVENT_BIT(SEQUENCE_INDEPENDENT),
    .handle_event = handle_event,
    .has_same_cause = has_same_cause,
    .build_finding = build_finding,
};
