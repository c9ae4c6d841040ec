#include "analyze/rules/rule_list.h"

struct nagle_delay_settings {
    uint64_t min_requests;
};

static const struct setting settings[] = {
    THRESHOLD(COUNT, "nagle-repeats", nagle_delay_settings, min_requests, "5",
              "requests that must wait for a delayed ACK"),
    {.offset = 0},
};

struct nagle_delay_totals {
    nanos delay;
};

static void handle_call(const struct rule_context *context, const struct call *call)
{
    struct nagle_delay_totals totals = {call->exchange->ack_delay_ms * MILLISECOND};
    struct aggregate occurrence = aggregate_from_call(context, call);
    occurrence.totals = &totals;
    rule_add_sampled_occurrence(context, &occurrence, call);
}

static void build_finding(const struct rule_context *context, struct aggregate *aggregate)
{
    const struct nagle_delay_settings *own = context->settings;
    const struct nagle_delay_totals *totals = aggregate->totals;
    const nanos mean_delay = totals->delay / (nanos)aggregate->occurrences;
    if (aggregate->occurrences < own->min_requests ||
        !clock_supports_duration(context->findings->snapshot, mean_delay))
        return;
    struct finding_builder *builder = finding_begin(context, aggregate, SEVERITY_WARNING);
    builder->finding.saving = totals->delay;
    finding_add_evidence(
        builder, "%s stopped for about %s each, and resumed just after the server's delayed ACK",
        format_quantity(aggregate->occurrences, "request").text, format_duration(mean_delay).text);
    finding_add_evidence(builder,
                         "Nagle's algorithm holds a second write until the first is acknowledged");
    finding_set_fix(builder, "TCP_NODELAY",
                    "set TCP_NODELAY on the client's socket, and send each request in one write");
}

const struct rule nagle_delay_rule = {
    .info = {.name = "nagle-delay",
             .summary = "Requests wait for a delayed ACK, because the socket lacks TCP_NODELAY.",
             .flags = RULE_DEPENDS_ON_TIMING},
    .settings = settings,
    .settings_size = sizeof(struct nagle_delay_settings),
    .totals_size = sizeof(struct nagle_delay_totals),
    .call_flags = CALL_ACK_DELAYED,
    .handle_call = handle_call,
    .has_same_cause = aggregates_share_client,
    .build_finding = build_finding,
};
