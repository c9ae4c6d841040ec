/* A leaked connection is used briefly and then stays idle, while its client opens others that a
 * pool would not have needed. A pool also leaves connections idle, but opens them in a burst or
 * during a warm-up, and then stops. */
#include "analyze/rules/rule_list.h"

/* A connection that is in use for longer has been reused. */
#define MAX_ACTIVE_TIME (5 * SECOND)
/* Growth that lasts longer is a leak even if it has stopped since. */
#define MAX_WARM_UP_TIME (60 * SECOND)

enum { DEFAULT_MAXCLIENTS = 10000 };

struct connection_leak_settings {
    uint64_t min_connections;
    nanos min_idle_time;
};

static const struct setting settings[] = {
    THRESHOLD(COUNT, "leak-connections", connection_leak_settings, min_connections, "100",
              "idle connections of one client that make a leak"),
    THRESHOLD(TIME, "leak-idle-time", connection_leak_settings, min_idle_time, "1s",
              "time after which an unused connection counts as idle"),
    {.offset = 0},
};

/* aggregate.first_seen and last_seen are opening times. */
struct connection_leak_totals {
    double opened_at_sum;
    /* The range of client.open_connection_count when these connections opened. */
    uint64_t min_open_count, max_open_count;
    uint64_t client_closed_count;
};

static void merge_totals(void *into, const void *from)
{
    struct connection_leak_totals *sum = into;
    const struct connection_leak_totals *part = from;
    sum->opened_at_sum += part->opened_at_sum;
    sum->min_open_count =
        sum->min_open_count ? MIN(sum->min_open_count, part->min_open_count) : part->min_open_count;
    sum->max_open_count = MAX(sum->max_open_count, part->max_open_count);
    sum->client_closed_count += part->client_closed_count;
}

static void add_if_idle(const struct rule_context *context,
                        const struct connection_state *connection, nanos now,
                        bool is_closed_by_client)
{
    const struct connection_leak_settings *own = context->settings;
    const struct connection *info = &connection->info;
    if (!info->handshake_duration || info->role != ROLE_CLIENT || !connection->call_count ||
        connection->last_active - info->opened_at > MAX_ACTIVE_TIME ||
        now - connection->last_active < own->min_idle_time || connection->has_lost_data)
        return;
    struct connection_leak_totals totals = {(double)info->opened_at, connection->client_open_count,
                                            connection->client_open_count, is_closed_by_client};
    struct aggregate occurrence =
        aggregate_from_connection(context, connection, connection->last_shape, info->opened_at);
    occurrence.commands =
        connection->data_call_count ? connection->data_call_count : connection->call_count;
    occurrence.totals = &totals;
    occurrence.is_tentative = true;
    rule_add_occurrence(context, &occurrence);
}

static void handle_event(const struct rule_context *context, const struct analysis_event *event)
{
    const struct connection_event *close = event->connection_event;
    if (close->type != CONNECTION_CLOSED)
        return;
    const nanos now = close->close_reason == CLOSE_NONE
                          ? MAX(close->time, context->analysis->stats.last_time)
                          : close->time;
    add_if_idle(context, event->connection, now,
                close->close_reason == CLOSE_CLIENT_FIN ||
                    close->close_reason == CLOSE_CLIENT_RESET);
}

static void export_pending(const struct rule_context *context)
{
    const struct connection_table *table = &context->analysis->connections;
    for (size_t i = 0; i < table->capacity; i++)
        if (table->connections[i] && !table->connections[i]->is_excluded)
            add_if_idle(context, table->connections[i], context->analysis->stats.last_time, false);
}

static bool is_leak(const struct connection_leak_settings *own, const struct aggregate *aggregate,
                    uint64_t growth)
{
    const struct connection_leak_totals *totals = aggregate->totals;
    const nanos growth_time = aggregate->last_seen - aggregate->first_seen;
    const nanos mean_opened_at = (nanos)(totals->opened_at_sum / (double)aggregate->occurrences);
    const nanos time_since_growth = aggregate->path->client->replied_at - aggregate->last_seen;
    const bool is_burst = mean_opened_at - aggregate->first_seen < own->min_idle_time;
    const bool is_warm_up =
        growth_time < MAX_WARM_UP_TIME && time_since_growth > growth_time + own->min_idle_time;
    /* An exiting process closes each leaked connection once; a client that closes late keeps on. */
    const bool closes_late = totals->client_closed_count > 2 * growth;
    return MIN(aggregate->occurrences, growth) >= own->min_connections && !is_burst &&
           !is_warm_up && !closes_late;
}

static void build_finding(const struct rule_context *context, struct aggregate *aggregate)
{
    const struct connection_leak_totals *totals = aggregate->totals;
    const uint64_t growth = totals->max_open_count - totals->min_open_count + 1;
    if (!is_leak(context->settings, aggregate, growth))
        return;
    const nanos duration = aggregate->last_seen - aggregate->first_seen;
    aggregate->largest = totals->max_open_count;
    struct finding_builder *builder = finding_begin(context, aggregate, SEVERITY_WARNING);
    finding_add_evidence(
        builder, "%s were opened in %s, used for about %s each, and left idle",
        format_quantity(aggregate->occurrences, "connection").text, format_duration(duration).text,
        format_quantity(compute_mean(aggregate->commands, aggregate->occurrences), "command").text);
    finding_add_evidence(
        builder,
        "one client had %s open at once; at this rate the default maxclients of %s lasts %s",
        format_count(totals->max_open_count).text, format_count(DEFAULT_MAXCLIENTS).text,
        format_duration(duration / (nanos)aggregate->occurrences * DEFAULT_MAXCLIENTS).text);
    finding_set_confidence(builder, CONFIDENCE_MEDIUM,
                           "many processes that each connect once look the same");
    finding_set_fix(
        builder, "pool",
        "create one client or pool when the process starts, and share it between requests");
}

const struct rule connection_leak_rule = {
    .info = {.name = "connection-leak",
             .summary = "A client keeps opening connections, and neither reuses nor closes them.",
             .flags = RULE_DEPENDS_ON_TIMING},
    .settings = settings,
    .settings_size = sizeof(struct connection_leak_settings),
    .totals_size = sizeof(struct connection_leak_totals),
    .event_mask = EVENT_BIT(EVENT_CONNECTION),
    .handle_event = handle_event,
    .merge_totals = merge_totals,
    .export_pending = export_pending,
    .has_same_cause = aggregates_share_client,
    .build_finding = build_finding,
};
