#include "analyze/rules/rule_list.h"

/* MULTI, one command and EXEC. */
enum { MIN_ROUND_TRIPS = 3 };

/* On a fast path, replies overtake some separate writes, so those only appear to be awaited. */
#define MIN_AWAITED_COMMAND_SHARE 0.9
#define MIN_AWAITED_TRANSACTION_SHARE 0.8

static void handle_event(const struct rule_context *context, const struct analysis_event *event)
{
    const struct command_group *transaction = event->group;
    if (transaction->round_trips < MIN_ROUND_TRIPS ||
        compute_ratio(transaction->round_trips, transaction->commands) < MIN_AWAITED_COMMAND_SHARE)
        return;
    const struct aggregate occurrence = aggregate_from_group(context, event);
    rule_track_step_shares(context, rule_add_occurrence(context, &occurrence));
}

/* A transaction with more shapes than its steps can list shows a different subset each time. */
static bool are_same_long_transaction(const struct aggregate *larger,
                                      const struct aggregate *smaller)
{
    return larger->step_count == MAX_GROUP_STEPS && transactions_are_similar(larger, smaller);
}

static void build_finding(const struct rule_context *context, struct aggregate *aggregate)
{
    const double share =
        MAX(compute_ratio(aggregate->occurrences, rule_get_min_call_count(context, aggregate)),
            rule_get_step_share(context, aggregate, 1));
    struct finding_builder *builder = finding_begin(context, aggregate, SEVERITY_WARNING);
    if (share < MIN_AWAITED_TRANSACTION_SHARE && path_get_rtt(aggregate->path) < NEARBY_RTT)
        finding_set_confidence(
            builder, CONFIDENCE_LOW,
            "this near the server, replies can outrun a client that does not wait");
    finding_add_evidence(builder, "%s took %s, waiting for each QUEUED",
                         format_quantity(aggregate->occurrences, "transaction").text,
                         format_quantity(aggregate->round_trips, "round trip").text);
    finding_compute_saving(builder, aggregate->occurrences);
    finding_set_severity_by_saving(builder);
    finding_set_fix(builder, "transaction", "send MULTI, its commands and EXEC in one write");
    finding_set_advised_trace(builder, 1, "MULTI ... EXEC in one write", "all replies");
}

const struct rule chatty_transaction_rule = {
    .info = {.name = "chatty-transaction",
             .summary = "A transaction waits for each QUEUED.",
             .size_unit = SIZE_UNIT_ROUND_TRIPS,
             .proof_kind = PROOF_TRANSACTION},
    .event_mask = EVENT_BIT(EVENT_TRANSACTION),
    .handle_event = handle_event,
    .has_same_cause = are_same_long_transaction,
    .build_finding = build_finding,
};
