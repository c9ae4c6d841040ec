#include "analyze/rules/rule_list.h"
#include "analyze/state/error_replies.h"

struct cluster_redirect_settings {
    double min_share;
};

static const struct setting settings[] = {
    THRESHOLD(SHARE, "redirect-share", cluster_redirect_settings, min_share, "2%",
              "share of commands that makes redirects frequent"),
    {.offset = 0},
};

struct cluster_redirect_totals {
    uint64_t ask_count;
};

static void handle_call(const struct rule_context *context, const struct call *call)
{
    const struct bytes error = exchange_get_reply(call->exchange);
    if (error_get_kind(error) != ERROR_REDIRECT)
        return;
    struct cluster_redirect_totals totals = {bytes_has_prefix(error, "ASK")};
    struct aggregate occurrence = aggregate_from_call(context, call);
    occurrence.totals = &totals;
    struct aggregate *aggregate = rule_add_sampled_occurrence(context, &occurrence, call);
    if (call->path->client == aggregate->path->client)
        recent_share_add_event(&aggregate->recent_shares[0], call->path->client->call_count);
}

static uint64_t count_client_calls(const struct aggregate *aggregate)
{
    uint64_t count = 0;
    for (size_t i = 0; i < MAX_LISTED_CLIENTS && aggregate->client_paths[i]; i++)
        count += aggregate->client_paths[i]->client->call_count;
    return count;
}

/* A correct client also gets a few redirects whenever slots move. */
static void build_finding(const struct rule_context *context, struct aggregate *aggregate)
{
    const struct cluster_redirect_settings *own = context->settings;
    const struct cluster_redirect_totals *totals = aggregate->totals;
    /* Only a complete window counts, since a resharding causes a short burst. */
    const double share = MAX(compute_ratio(aggregate->commands, count_client_calls(aggregate)),
                             aggregate->recent_shares[0].peak);
    if (aggregate->commands < context->thresholds->habit_repeats || share < own->min_share)
        return;
    struct finding_builder *builder = finding_begin(context, aggregate, SEVERITY_WARNING);
    finding_add_evidence(builder, "%s (%s of these clients') went to the wrong node",
                         format_quantity(aggregate->commands, "command").text,
                         format_percent(share).text);
    if (totals->ask_count * 2 > aggregate->commands)
        finding_add_evidence(
            builder, "most were ASK: slots are being moved, and this ends when the move does");
    if (aggregate->round_trips)
        finding_compute_saving(builder, 0);
    finding_set_fix(builder, "cluster",
                    "a cluster-aware client that keeps the slot map and refreshes it on MOVED");
}

const struct rule cluster_redirect_rule = {
    .info = {.name = "cluster-redirect",
             .summary = "Commands often go to the wrong cluster node.",
             .dump_criterion = DUMP_ERRORS},
    .settings = settings,
    .settings_size = sizeof(struct cluster_redirect_settings),
    .totals_size = sizeof(struct cluster_redirect_totals),
    .call_flags = CALL_ERROR,
    .handle_call = handle_call,
    .has_same_cause = aggregates_share_client,
    .build_finding = build_finding,
};
