#include "analyze/rules/rule_list.h"
#include "analyze/state/error_replies.h"

static void handle_call(const struct rule_context *context, const struct call *call)
{
    if (error_get_kind(exchange_get_reply(call->exchange)) != ERROR_CROSS_SLOT)
        return;
    const struct aggregate occurrence = aggregate_from_call(context, call);
    rule_add_sampled_occurrence(context, &occurrence, call);
}

static void build_finding(const struct rule_context *context, struct aggregate *aggregate)
{
    struct finding_builder *builder = finding_begin(context, aggregate, SEVERITY_WARNING);
    builder->gain = cost_get_waiting(&aggregate->cost);
    finding_add_evidence(
        builder, "%s failed with CROSSSLOT: a cluster needs all keys of a command in one slot",
        format_quantity(aggregate->commands, "command").text);
    finding_set_fix(builder, "pipeline",
                    "group the keys by slot, pipeline single-key commands to each node, or give "
                    "related keys one {tag}");
}

const struct rule cross_slot_rule = {
    .info = {.name = "cross-slot",
             .summary = "A command names keys from different cluster slots.",
             .dump_criterion = DUMP_ERRORS},
    .call_flags = CALL_ERROR,
    .handle_call = handle_call,
    .build_finding = build_finding,
};
