#include "analyze/rules/rule_list.h"
#include "model/arguments.h"

enum pipeline_variant { VARIANT_PIPELINE, VARIANT_TRANSACTION, VARIANT_MASS_INSERTION };

#define MIN_SAME_WRITE_SHARE 0.99
#define MIN_FULL_WRITE_SHARE 0.75

/* `redis-cli --pipe` reads replies while it writes, so none accumulate. It ends with the ECHO of a
 * random marker. */
static void handle_call(const struct rule_context *context, const struct call *call)
{
    enum { MARKER_SIZE = 20 };
    if (!call_has_command(call, COMMAND_ECHO) || !call->connection->last_shape)
        return;
    struct arguments arguments;
    exchange_get_arguments(call->exchange, &arguments);
    if (arguments.count != 2 || arguments.lengths[1] != MARKER_SIZE)
        return;
    struct aggregate occurrence = aggregate_from_connection(
        context, call->connection, call->connection->last_shape, call->exchange->sent_at);
    occurrence.variant = VARIANT_MASS_INSERTION;
    rule_add_occurrence(context, &occurrence);
}

static bool is_mass_insertion(const struct aggregate_table *table, const struct aggregate *pipeline)
{
    for (size_t i = 0; i < pipeline->step_count; i++) {
        const struct aggregate key = {.rule = pipeline->rule,
                                      .variant = VARIANT_MASS_INSERTION,
                                      .steps = {pipeline->steps[i]},
                                      .step_count = 1};
        const struct aggregate *marker = aggregate_table_find(table, &key);
        if (marker && aggregates_share_client(marker, pipeline))
            return true;
    }
    return false;
}

/* A busy multiplexed connection is never idle either, but it stays shallow, and its writes are
 * many and of any size. */
static bool is_from_one_caller(const struct thresholds *thresholds,
                               const struct command_group *pipeline)
{
    const uint64_t write_count =
        pipeline->commands - MIN(pipeline->same_write_count, pipeline->commands);
    return pipeline->max_depth > thresholds->pipeline_commands_info ||
           compute_ratio(pipeline->same_write_count, pipeline->commands) >= MIN_SAME_WRITE_SHARE ||
           compute_ratio(pipeline->full_write_count, write_count) >= MIN_FULL_WRITE_SHARE;
}

static void handle_event(const struct rule_context *context, const struct analysis_event *event)
{
    const struct thresholds *thresholds = context->thresholds;
    const struct command_group *group = event->group;
    const bool is_transaction = event->type == EVENT_TRANSACTION;
    const bool is_oversized =
        is_transaction ? group->commands > thresholds->pipeline_commands + MULTI_AND_EXEC_COUNT
                       : is_from_one_caller(thresholds, group);
    if (!is_oversized)
        return;
    struct aggregate occurrence = aggregate_from_group(context, event);
    occurrence.variant = is_transaction ? VARIANT_TRANSACTION : VARIANT_PIPELINE;
    occurrence.is_cyclic = !is_transaction;
    rule_add_occurrence(context, &occurrence);
}

static void build_finding(const struct rule_context *context, struct aggregate *aggregate)
{
    const bool is_transaction = aggregate->variant == VARIANT_TRANSACTION;
    if (aggregate->variant == VARIANT_MASS_INSERTION ||
        (!is_transaction && is_mass_insertion(context->aggregates, aggregate)))
        return;
    struct finding_builder *builder =
        finding_begin(context, aggregate,
                      aggregate->largest > context->thresholds->pipeline_commands ? SEVERITY_WARNING
                                                                                  : SEVERITY_INFO);
    const char *noun = is_transaction ? "transaction" : "pipeline";
    const struct label largest = format_quantity(aggregate->largest, "command");
    if (aggregate->occurrences == 1)
        finding_add_evidence(builder, "one %s of %s", noun, largest.text);
    else
        finding_add_evidence(builder, "%s, the largest of %s",
                             format_quantity(aggregate->occurrences, noun).text, largest.text);
    finding_add_evidence(
        builder,
        is_transaction ? "the server queues about %s, then runs it all while others wait"
                       : "about %s of requests and replies may sit in buffers at once",
        format_size(aggregate->bytes / aggregate->commands * aggregate->largest).text);
    if (!is_transaction)
        finding_set_confidence(builder, CONFIDENCE_MEDIUM,
                               "a client that reads replies while it writes needs less memory");
    builder->finding.fix.batch_size = compute_batch_size(aggregate->bytes, aggregate->commands);
    finding_set_fix(builder, "batch", "flush and read the replies every %s commands%s",
                    format_count(builder->finding.fix.batch_size).text,
                    is_transaction ? ", if the whole need not be atomic" : "");
}

const struct rule oversized_pipeline_rule = {
    .info = {.name = "oversized-pipeline",
             .summary = "One pipeline or transaction holds too many commands.",
             .size_unit = SIZE_UNIT_COMMANDS,
             .proof_kind = PROOF_PIPELINE,
             .flags = RULE_FILLS_OUTPUT_BUFFER},
    .call_flags = CALL_PROBE,
    .handle_call = handle_call,
    .event_mask = EVENT_BIT(EVENT_PIPELINE) | EVENT_BIT(EVENT_TRANSACTION),
    .handle_event = handle_event,
    .build_finding = build_finding,
};
