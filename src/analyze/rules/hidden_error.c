#include "analyze/rules/rule_list.h"
#include "analyze/state/error_replies.h"

struct hidden_error_totals {
    uint64_t in_exec_count;
    /* On a multiplexed connection, a command that merely overlaps others has its own caller. */
    uint64_t in_pipeline_count;
};

static void handle_call(const struct rule_context *context, const struct call *call)
{
    const struct exchange *exchange = call->exchange;

    const bool in_exec =
        call_has_command(call, COMMAND_EXEC) && exchange->reply_type != REPLY_ERROR;
    if (call->flags & CALL_SETUP ||
        error_get_kind(exchange_get_reply(exchange)) != ERROR_OF_COMMAND ||
        (!in_exec && !(exchange->flags & (EXCHANGE_SAME_WRITE | EXCHANGE_OVERTAKEN))))
        return;
    struct hidden_error_totals totals = {.in_exec_count = in_exec,
                                         .in_pipeline_count =
                                             exchange->flags & EXCHANGE_SAME_WRITE ||
                                             !connection_is_multiplexed(call->connection)};
    struct aggregate occurrence = aggregate_from_call(context, call);
    occurrence.commands = exchange->reply_errors;
    occurrence.totals = &totals;
    if (in_exec)
        aggregate_set_transaction_steps(context, &occurrence, call);
    rule_add_sampled_occurrence(context, &occurrence, call);
}

static void build_finding(const struct rule_context *context, struct aggregate *aggregate)
{
    const struct hidden_error_totals *totals = aggregate->totals;
    if (!totals->in_exec_count && !totals->in_pipeline_count)
        return;
    struct finding_builder *builder = finding_begin(context, aggregate, SEVERITY_WARNING);
    finding_add_evidence(builder, "%s failed inside %s, while the rest of it ran",
                         format_quantity(aggregate->commands, "command").text,
                         totals->in_exec_count ? "a transaction" : "a pipeline");
    finding_add_error_text(builder);
    finding_set_confidence(
        builder, CONFIDENCE_MEDIUM,
        "the errors are certain; the wire cannot show whether the code checks them");
    finding_set_fix(builder, "check", "fix the cause, and check each reply%s",
                    totals->in_exec_count ? " of EXEC: nothing is rolled back"
                                          : " of the pipeline");
}

const struct rule hidden_error_rule = {
    .info = {.name = "hidden-error",
             .summary =
                 "Commands fail inside a pipeline or transaction, where errors are easily missed.",
             .dump_criterion = DUMP_ERRORS},
    .totals_size = sizeof(struct hidden_error_totals),
    .call_flags = CALL_ERROR,
    .handle_call = handle_call,
    .build_finding = build_finding,
};
