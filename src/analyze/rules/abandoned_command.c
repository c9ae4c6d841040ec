#include "analyze/rules/rule_list.h"

enum closing_side { CLOSED_BY_CLIENT, CLOSED_BY_SERVER };

struct abandoned_command_totals {
    nanos wait;
};

/* A client that closes sooner than this did not time out: it never waited for the reply. */
#define MIN_TIMEOUT (20 * MILLISECOND)

static void handle_event(const struct rule_context *context, const struct analysis_event *event)
{
    const struct connection_event *close = event->connection_event;
    const struct connection_state *connection = event->connection;
    const struct abandoned_commands *abandoned = &connection->abandoned;
    if (close->type != CONNECTION_CLOSED || !abandoned->count)
        return;
    const bool is_slow_reader =
        connection->info.role != ROLE_REPLICA &&
        (connection->unread_time || connection_was_reset_in_reply(connection, close));
    if (is_slow_reader || connection->was_refused)
        return;
    struct abandoned_command_totals totals = {MAX(close->time - abandoned->first_sent_at, 0)};
    struct aggregate occurrence =
        aggregate_from_connection(context, connection, abandoned->first_shape, close->time);
    const bool by_server =
        close->close_reason == CLOSE_SERVER_FIN || close->close_reason == CLOSE_SERVER_RESET;
    occurrence.variant = by_server ? CLOSED_BY_SERVER : CLOSED_BY_CLIENT;
    occurrence.commands = abandoned->count;
    occurrence.largest = connection_get_pipeline_size(connection);
    occurrence.first_seen = abandoned->first_sent_at;
    occurrence.totals = &totals;
    rule_add_occurrence(context, &occurrence);
}

static void build_finding(const struct rule_context *context, struct aggregate *aggregate)
{
    const struct abandoned_command_totals *totals = aggregate->totals;
    const nanos mean_wait = totals->wait / (nanos)aggregate->occurrences;
    const bool by_server = aggregate->variant == CLOSED_BY_SERVER;
    const bool is_timed = clock_supports_duration(context->findings->snapshot, mean_wait);
    const bool timed_out = is_timed && mean_wait >= MIN_TIMEOUT + 2 * path_get_rtt(aggregate->path);
    struct finding_builder *builder = finding_begin(
        context, aggregate, by_server || timed_out ? SEVERITY_WARNING : SEVERITY_INFO);
    builder->kind = by_server ? "server" : "client";
    builder->gain = totals->wait;
    finding_add_evidence(builder, "the %s closed %s%s%s, leaving %s unanswered", builder->kind,
                         format_quantity(aggregate->occurrences, "connection").text,
                         is_timed ? " after a wait of about " : "",
                         is_timed ? format_duration(mean_wait).text : "",
                         format_quantity(aggregate->commands, "command").text);
    if (aggregate->step_count && aggregate->steps[0]->command->flags & COMMAND_WRITES)
        finding_add_evidence(builder,
                             "such a write may still have run, so a retry may do it twice");
    if ((by_server || timed_out) && finding_attribute_to_pipeline(builder))
        return;
    if (by_server) {
        finding_set_fix(builder, "timeout",
                        "find the limit in the server's log: timeout, client-output-buffer-limit, "
                        "client-query-buffer-limit, or a restart");
    } else if (timed_out) {
        finding_set_fix(builder, "timeout",
                        "find what the server was doing (SLOWLOG, LATENCY DOCTOR, CLIENT PAUSE); "
                        "raise the timeout only if such waits are normal");
    } else {
        finding_set_confidence(builder, CONFIDENCE_LOW,
                               "a client that does not want the reply looks the same");
        finding_set_fix(builder, "timeout",
                        "wait for the replies before closing, or errors go unseen");
    }
}

const struct rule abandoned_command_rule = {
    .info = {.name = "abandoned-command",
             .summary = "A connection ends with a command unanswered.",
             .flags = RULE_FILLS_OUTPUT_BUFFER},
    .totals_size = sizeof(struct abandoned_command_totals),
    .event_mask = EVENT_BIT(EVENT_CONNECTION),
    .handle_event = handle_event,
    .build_finding = build_finding,
};
