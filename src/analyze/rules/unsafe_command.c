/* An operator's flush has a connection to itself. An application's connection also carries commands
 * on keys, or reports a client library. */
#include "analyze/rules/rule_list.h"

/* A flush on a connection that has not yet shown itself to be an application's. */
struct unsafe_command_connection {
    shape_id shape; /* 0 if there is none */
    nanos sent_at;
    uint64_t flush_count;
};

struct unsafe_command_totals {
    uint64_t application_count;
    nanos server_time;
};

static bool is_application(const struct connection_state *connection, uint64_t flush_count)
{
    const struct bytes library = bytes_from_string(connection->info.library);
    return connection->data_call_count > flush_count ||
           (library.size && !bytes_has_prefix(library, "redis-cli") &&
            !bytes_has_prefix(library, "valkey-cli"));
}

static void handle_call(const struct rule_context *context, const struct call *call)
{
    if (call->flags & CALL_ERROR)
        return;
    struct unsafe_command_connection *state = rule_get_connection_state(context, call->connection);
    struct unsafe_command_totals totals = {is_application(call->connection, state->flush_count),
                                           call_compute_server_time(call)};
    *state = (struct unsafe_command_connection){totals.application_count ? 0 : call->shape->id,
                                                call->exchange->sent_at, state->flush_count + 1};
    struct aggregate occurrence = aggregate_from_call(context, call);
    occurrence.totals = &totals;
    rule_add_sampled_occurrence(context, &occurrence, call);
}

static void add_if_application(const struct rule_context *context,
                               const struct connection_state *connection)
{
    const struct unsafe_command_connection *state = rule_find_connection_state(context, connection);
    if (!state || !state->shape || !is_application(connection, state->flush_count))
        return;
    struct unsafe_command_totals totals = {.application_count = 1};
    struct aggregate occurrence =
        aggregate_from_connection(context, connection, state->shape, state->sent_at);
    occurrence.occurrences = 0;
    occurrence.totals = &totals;
    rule_add_occurrence(context, &occurrence);
}

static void handle_event(const struct rule_context *context, const struct analysis_event *event)
{
    if (event->connection_event->type == CONNECTION_CLOSED)
        add_if_application(context, event->connection);
}

static void export_pending(const struct rule_context *context)
{
    const struct connection_table *table = &context->analysis->connections;
    for (size_t i = 0; i < table->capacity; i++)
        if (table->connections[i])
            add_if_application(context, table->connections[i]);
}

static void build_finding(const struct rule_context *context, struct aggregate *aggregate)
{
    const struct unsafe_command_totals *totals = aggregate->totals;
    if (!totals->application_count || !aggregate->occurrences)
        return;
    const bool is_test = context->analysis->settings->from_run;
    struct finding_builder *builder =
        finding_begin(context, aggregate, is_test ? SEVERITY_INFO : SEVERITY_WARNING);
    finding_add_evidence(builder,
                         "an application's connection sent it %s; it deletes every key of %s, "
                         "including those of other programs",
                         format_repeat_count(aggregate->occurrences).text,
                         shape_has_command(aggregate->steps[0], COMMAND_FLUSHALL) ? "every database"
                                                                                  : "the database");
    finding_add_server_time(builder, totals->server_time, aggregate->occurrences);
    if (is_test)
        finding_add_evidence(builder,
                             "this is harmless if only the tests reset their data with it");
    builder->finding.fix.batch_size = compute_batch_size(0, 1);
    finding_set_fix(
        builder, "SCAN",
        "delete the application's own keys with SCAN MATCH and UNLINK, and deny its user "
        "these commands: ACL SETUSER name -flushdb -flushall");
}

const struct rule unsafe_command_rule = {
    .info = {.name = "unsafe-command", .summary = "An application sends FLUSHDB or FLUSHALL."},
    .connection_state_size = sizeof(struct unsafe_command_connection),
    .totals_size = sizeof(struct unsafe_command_totals),
    .call_flags = CALL_FLUSH,
    .handle_call = handle_call,
    .event_mask = EVENT_BIT(EVENT_CONNECTION),
    .handle_event = handle_event,
    .export_pending = export_pending,
    .build_finding = build_finding,
};
