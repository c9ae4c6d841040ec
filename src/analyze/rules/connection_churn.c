#include "analyze/rules/rule_list.h"

#define MAX_LIFETIME (5 * SECOND)
/* With a longer mean interval between connections, the finding is only a note. */
#define MAX_WARNING_INTERVAL SECOND
/* Connections that are all in use together for this long are the pool of a short process. */
#define MIN_POOL_ACTIVE_TIME (500 * MILLISECOND)

struct connection_churn_settings {
    uint64_t min_connections, max_commands;
};

static const struct setting settings[] = {
    THRESHOLD(COUNT, "churn-connections", connection_churn_settings, min_connections, "20",
              "short connections that make churn"),
    THRESHOLD(COUNT, "churn-commands", connection_churn_settings, max_commands, "10",
              "most commands on a short connection"),
    {.offset = 0},
};

/* The setup commands before the first data call. */
struct connection_churn_connection {
    struct cost cost;
    uint64_t round_trips;
};

struct connection_churn_totals {
    uint64_t setup_round_trips;
    nanos handshake_network_time, handshake_server_time;
    nanos active_time; /* from opening to the last command */
    uint64_t closed_while_blocked_count;
    uint64_t burst_length; /* the latest connections that came at most MAX_WARNING_INTERVAL apart */
    uint64_t burst_count;  /* the times that `burst_length` reached min_connections */
};

static void handle_call(const struct rule_context *context, const struct call *call)
{
    if (call->connection->data_call_count || !(call->flags & CALL_AWAITED))
        return;
    struct connection_churn_connection *setup =
        rule_get_connection_state(context, call->connection);
    const struct cost cost = call_compute_cost(call);
    cost_add(&setup->cost, &cost);
    setup->round_trips++;
}

static bool is_short_connection(const struct connection_churn_settings *own,
                                const struct connection_state *connection,
                                const struct connection_event *close)
{
    /* A health check sends no data call, a client that timed out has to reconnect, and a subscriber
     * needs a connection of its own. */
    return !connection->has_subscribed && close->close_reason != CLOSE_NONE &&
           connection->info.handshake_duration && connection->data_call_count &&
           connection->data_call_count <= own->max_commands &&
           close->time - connection->info.opened_at <= MAX_LIFETIME &&
           !connection->abandoned.count && !connection->has_lost_data;
}

static void handle_event(const struct rule_context *context, const struct analysis_event *event)
{
    const struct connection_event *close = event->connection_event;
    const struct connection_state *connection = event->connection;
    if (close->type != CONNECTION_CLOSED ||
        !is_short_connection(context->settings, connection, close))
        return;
    struct aggregate occurrence =
        aggregate_from_connection(context, connection, connection->last_shape, close->time);
    const nanos rtt = path_get_rtt(connection->path);
    const nanos handshake_duration = MAX(connection->info.handshake_duration, rtt);
    occurrence.first_seen = connection->info.opened_at;
    occurrence.commands = connection->data_call_count;
    occurrence.round_trips = connection->info.encryption == ENCRYPTION_NONE ? 1 : 2;
    occurrence.cost.network = MIN(handshake_duration, rtt * (nanos)occurrence.round_trips);
    occurrence.cost.server = handshake_duration - occurrence.cost.network;
    occurrence.cost.removable = handshake_duration;

    struct connection_churn_totals totals = {
        .handshake_network_time = occurrence.cost.network,
        .handshake_server_time = occurrence.cost.server,
        .active_time = connection->last_active - connection->info.opened_at,
        .closed_while_blocked_count = connection->abandoned.is_expected && occurrence.step_count &&
                                      occurrence.steps[0]->command->flags & COMMAND_MAY_BLOCK};
    const struct connection_churn_connection *setup =
        rule_find_connection_state(context, connection);
    if (setup) {
        cost_add(&occurrence.cost, &setup->cost);
        occurrence.round_trips += setup->round_trips;
        totals.setup_round_trips = setup->round_trips;
    }
    occurrence.totals = &totals;
    const struct aggregate *earlier = aggregate_table_find(context->aggregates, &occurrence);
    const bool continues_burst =
        earlier && close->time - earlier->last_seen <= MAX_WARNING_INTERVAL;
    const struct connection_churn_settings *own = context->settings;
    struct connection_churn_totals *sum = rule_add_occurrence(context, &occurrence)->totals;
    sum->burst_length = continues_burst ? sum->burst_length + 1 : 1;
    sum->burst_count += sum->burst_length == own->min_connections;
}

static void build_finding(const struct rule_context *context, struct aggregate *aggregate)
{
    const struct connection_churn_settings *own = context->settings;
    const struct connection_churn_totals *totals = aggregate->totals;
    /* A process that exits closes its leaked connections, the newest of which are short. */
    if (aggregate->occurrences < own->min_connections ||
        rule_find_finding(context, &connection_leak_rule, aggregate->steps[0]))
        return;
    const nanos duration = aggregate->last_seen - aggregate->first_seen;
    const nanos mean_active_time = totals->active_time / (nanos)aggregate->occurrences;
    if (mean_active_time >= MAX(duration / 2, MIN_POOL_ACTIVE_TIME))
        return;
    const bool is_frequent =
        totals->burst_count || duration / (nanos)aggregate->occurrences <= MAX_WARNING_INTERVAL;
    struct finding_builder *builder =
        finding_begin(context, aggregate, is_frequent ? SEVERITY_WARNING : SEVERITY_INFO);
    finding_add_evidence(
        builder, "%s in %s, with about %s each",
        format_quantity(aggregate->occurrences, "connection").text, format_duration(duration).text,
        format_quantity(compute_mean(aggregate->commands, aggregate->occurrences), "command").text);
    if (totals->setup_round_trips)
        finding_add_evidence(builder, "after their handshakes, %s went to logging in and greeting",
                             format_quantity(totals->setup_round_trips, "round trip").text);
    finding_compute_saving(builder, aggregate->round_trips / aggregate->occurrences);
    builder->handshakes = aggregate->round_trips - totals->setup_round_trips;
    const nanos assumed_rtt = context->analysis->settings->rtt;
    builder->handshake_time = totals->handshake_server_time +
                              (assumed_rtt < 0 ? totals->handshake_network_time
                                               : assumed_rtt * (nanos)builder->handshakes);
    if (totals->closed_while_blocked_count * 2 > aggregate->occurrences) {
        finding_add_evidence(builder, "%s ended while a blocking command was still waiting",
                             format_count(totals->closed_while_blocked_count).text);
        finding_set_fix(builder, "timeout",
                        "set the client's read timeout above the time that the command may block");
    } else {
        finding_set_fix(
            builder, "pool",
            "keep connections open in a pool; in a shell loop, feed one redis-cli --pipe");
    }
}

const struct rule connection_churn_rule = {
    .info = {.name = "connection-churn",
             .summary = "Many connections each carry only a few commands.",
             .proof_kind = PROOF_CHURN},
    .settings = settings,
    .settings_size = sizeof(struct connection_churn_settings),
    .connection_state_size = sizeof(struct connection_churn_connection),
    .totals_size = sizeof(struct connection_churn_totals),
    .call_flags = CALL_SETUP,
    .handle_call = handle_call,
    .event_mask = EVENT_BIT(EVENT_CONNECTION),
    .handle_event = handle_event,
    .has_same_cause = aggregates_share_client,
    .build_finding = build_finding,
};
