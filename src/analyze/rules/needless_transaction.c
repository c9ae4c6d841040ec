#include "analyze/rules/rule_list.h"

struct needless_transaction_settings {
    uint64_t min_commands;
};

static const struct setting settings[] = {
    THRESHOLD(COUNT, "transaction-commands", needless_transaction_settings, min_commands, "100",
              "commands that make a transaction a bulk one"),
    {.offset = 0},
};

static void handle_event(const struct rule_context *context, const struct analysis_event *event)
{
    const struct needless_transaction_settings *own = context->settings;
    const uint64_t queued_count = event->group->commands - MULTI_AND_EXEC_COUNT;
    if (event->connection->transaction.is_watching || queued_count < own->min_commands ||
        queued_count > context->thresholds->pipeline_commands ||
        event->group->round_trips * 2 > queued_count)
        return;
    struct aggregate occurrence = aggregate_from_group(context, event);
    occurrence.is_tentative = true;
    rule_add_occurrence(context, &occurrence);
}

static void build_finding(const struct rule_context *context, struct aggregate *aggregate)
{
    struct finding_builder *builder = finding_begin(context, aggregate, SEVERITY_INFO);
    finding_set_confidence(builder, CONFIDENCE_LOW,
                           "the wire cannot show whether the batch must be atomic");
    finding_add_evidence(
        builder, "%s of up to %s wrapped in MULTI and EXEC",
        format_quantity(aggregate->occurrences, "pipeline").text,
        format_quantity(aggregate->largest - MULTI_AND_EXEC_COUNT, "command").text);
    finding_add_evidence(builder,
                         "the server queues each command, then runs them all while others wait");
    builder->finding.fix.batch_size = compute_batch_size(aggregate->bytes, aggregate->commands);
    finding_set_fix(builder, "pipeline",
                    "a plain pipeline (transaction=False), if the batch need not be atomic");
}

const struct rule needless_transaction_rule = {
    .info = {.name = "needless-transaction",
             .summary = "A bulk pipeline is wrapped in MULTI and EXEC.",
             .size_unit = SIZE_UNIT_COMMANDS},
    .settings = settings,
    .settings_size = sizeof(struct needless_transaction_settings),
    .event_mask = EVENT_BIT(EVENT_TRANSACTION),
    .handle_event = handle_event,
    .has_same_cause = transactions_are_similar,
    .build_finding = build_finding,
};
