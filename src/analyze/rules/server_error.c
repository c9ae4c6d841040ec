#include "analyze/rules/rule_list.h"
#include "analyze/state/error_replies.h"

/* An aggregate's variant is the index that error_classify() returns. */

static void handle_call(const struct rule_context *context, const struct call *call)
{
    /* Libraries send HELLO before they authenticate, and setup commands that an ACL may deny. */
    const struct bytes text = exchange_get_reply(call->exchange);
    const bool is_expected = call->flags & CALL_SETUP &&
                             (bytes_has_prefix(text, "NOAUTH") || bytes_has_prefix(text, "NOPERM"));
    if (error_get_kind(text) != ERROR_OF_SERVER || is_expected)
        return;
    struct aggregate occurrence = aggregate_from_call(context, call);
    occurrence.variant = error_classify(text);
    rule_add_sampled_occurrence(context, &occurrence, call);
}

static void handle_event(const struct rule_context *context, const struct analysis_event *event)
{
    const struct connection_event *refusal = event->connection_event;
    if (refusal->type != CONNECTION_REFUSED)
        return;
    struct aggregate occurrence =
        aggregate_from_connection(context, event->connection, 0, refusal->time);
    occurrence.variant = error_classify(bytes_from_string(refusal->error));
    if (error_get_entry(occurrence.variant)->kind == ERROR_OF_SERVER)
        rule_add_occurrence(context, &occurrence);
}

static void build_finding(const struct rule_context *context, struct aggregate *aggregate)
{
    const struct known_error *error = error_get_entry(aggregate->variant);
    struct finding_builder *builder = finding_begin(
        context, aggregate, error->is_critical ? SEVERITY_CRITICAL : SEVERITY_WARNING);
    builder->kind = error->prefix;
    /* Failed work ranks above slow work. */
    builder->gain = error->is_critical ? INT64_MAX : 0;
    finding_add_evidence(
        builder, "%s refused: %s",
        format_quantity(aggregate->occurrences, aggregate->commands ? "command" : "connection")
            .text,
        error->meaning);
    finding_add_error_text(builder);
    finding_set_fix(builder, "server", "%s", error->fix_text);
}

const struct rule server_error_rule = {
    .info = {.name = "server-error",
             .summary = "The server refuses work.",
             .dump_criterion = DUMP_ERRORS},
    .call_flags = CALL_ERROR,
    .handle_call = handle_call,
    .event_mask = EVENT_BIT(EVENT_CONNECTION),
    .handle_event = handle_event,
    .has_same_cause = aggregates_share_variant,
    .build_finding = build_finding,
};
