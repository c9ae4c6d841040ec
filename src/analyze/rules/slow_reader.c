#include "analyze/rules/rule_list.h"

struct slow_reader_totals {
    nanos unread_time;
    uint64_t reset_count;
};

static void add_occurrence(const struct rule_context *context,
                           const struct connection_state *connection, shape_id shape, nanos time,
                           struct slow_reader_totals totals, bool is_closed)
{
    struct aggregate occurrence = aggregate_from_connection(context, connection, shape, time);
    occurrence.commands = 1;
    occurrence.largest = is_closed ? connection_get_pipeline_size(connection) : 0;
    occurrence.first_seen -= totals.unread_time;
    occurrence.totals = &totals;
    rule_add_occurrence(context, &occurrence);
}

/* The unread reply completes only after the receive window has opened again. */
static void handle_call(const struct rule_context *context, const struct call *call)
{
    if (call->connection->unread_time)
        add_occurrence(context, call->connection, call->shape->id, call->exchange->replied_at,
                       (struct slow_reader_totals){call->connection->unread_time, 0}, false);
}

static void handle_event(const struct rule_context *context, const struct analysis_event *event)
{
    const struct connection_event *change = event->connection_event;
    const struct connection_state *connection = event->connection;
    const enum connection_role role = connection->info.role;
    struct slow_reader_totals totals = {0};
    if (change->type == CONNECTION_ZERO_WINDOW && role == ROLE_SUBSCRIBER &&
        change->duration >= context->thresholds->unread_time)
        totals.unread_time = change->duration;
    if (change->type == CONNECTION_CLOSED && role != ROLE_REPLICA)
        totals = (struct slow_reader_totals){connection->unread_time,
                                             connection_was_reset_in_reply(connection, change)};
    if (totals.unread_time || totals.reset_count)
        add_occurrence(context, connection, connection->last_shape, change->time, totals,
                       change->type == CONNECTION_CLOSED);
}

static void build_finding(const struct rule_context *context, struct aggregate *aggregate)
{
    const struct slow_reader_totals *totals = aggregate->totals;
    const bool is_timed = clock_supports_duration(
        context->findings->snapshot, totals->unread_time / (nanos)aggregate->occurrences);
    if (!is_timed && !totals->reset_count)
        return;
    struct finding_builder *builder = finding_begin(context, aggregate, SEVERITY_WARNING);
    builder->gain = totals->unread_time;
    if (is_timed && totals->unread_time)
        finding_add_evidence(
            builder,
            "the client left replies unread for %s, so they piled up in the server's memory",
            format_duration(totals->unread_time).text);
    if (totals->reset_count)
        finding_add_evidence(builder, "it reset the connection in the middle of a reply %s",
                             format_repeat_count(totals->reset_count).text);
    if (!finding_attribute_to_pipeline(builder))
        finding_set_fix(builder, "page",
                        "ask for smaller replies, read them at once, or raise the read timeout");
}

const struct rule slow_reader_rule = {
    .info = {.name = "slow-reader",
             .summary = "A client leaves replies unread, or gives up in the middle of one.",
             .flags = RULE_FILLS_OUTPUT_BUFFER},
    .totals_size = sizeof(struct slow_reader_totals),
    .call_flags = CALL_SLOW,
    .handle_call = handle_call,
    .event_mask = EVENT_BIT(EVENT_CONNECTION),
    .handle_event = handle_event,
    .build_finding = build_finding,
};
