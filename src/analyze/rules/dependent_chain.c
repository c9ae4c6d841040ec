#include "analyze/rules/rule_list.h"
#include "analyze/rules/sequence_occurrences.h"

static void handle_event(const struct rule_context *context, const struct analysis_event *event)
{
    if (event->detected->type == SEQUENCE_CHAIN) {
        const struct call_sequence *sequence = event->detected->sequence;
        const struct aggregate occurrence = aggregate_from_sequence(context, sequence);
        rule_add_sequence(context, &occurrence, sequence);
        return;
    }
    const struct run *run = event->detected->run;
    struct aggregate occurrence = aggregate_from_run(context, run);
    for (size_t i = 0; i < run->totals.step_count; i++)
        aggregate_add_step(context, &occurrence, run->totals.steps[i].shape);
    if (occurrence.step_count)
        rule_add_run(context, &occurrence, run);
}

static void build_finding(const struct rule_context *context, struct aggregate *chain)
{
    /* A short chain must recur, since a small id can match by chance. */
    if (!chain->is_cyclic && chain->occurrences < context->thresholds->habit_repeats)
        return;
    if (rule_find_finding(context, NULL, chain->steps[chain->step_count - 1]))
        return;
    struct finding_builder *builder = finding_begin(context, chain, SEVERITY_INFO);
    finding_set_confidence(builder, CONFIDENCE_HIGH, "each key is in the reply before it");
    finding_add_evidence(builder, "%s in %s, each needing the reply before it",
                         format_quantity(chain->commands, "command").text,
                         format_quantity(chain->occurrences, "chain").text);
    finding_compute_saving(builder, chain->occurrences);
    finding_set_fix(builder, "script",
                    "follow the chain on the server in one script; no pipeline or MGET can help");
    finding_set_advised_trace(builder, 1, "EVALSHA (the whole chain)", "one reply");
}

const struct rule dependent_chain_rule = {
    .info = {.name = "dependent-chain",
             .summary = "Each key comes from the reply just before.",
             .size_unit = SIZE_UNIT_ROUND_TRIPS,
             .no_proof_reason = "its fix is a script that only the application can write"},
    .event_mask = DETECTOR_EVENT_BIT(SEQUENCE_CHAIN) | DETECTOR_EVENT_BIT(SEQUENCE_CHAINED_RUN),
    .handle_event = handle_event,
    .build_finding = build_finding,
};
