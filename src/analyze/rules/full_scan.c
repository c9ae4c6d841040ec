#include "analyze/rules/rule_list.h"
#include "analyze/stats/rows.h"
#include "model/arguments.h"

#define CRITICAL_SERVER_TIME (100 * MILLISECOND) /* per call */

struct full_scan_totals {
    nanos server_time;
};

static void handle_call(const struct rule_context *context, const struct call *call)
{
    if (call->flags & CALL_ERROR)
        return;
    struct full_scan_totals totals = {call_compute_server_time(call)};
    struct aggregate occurrence = aggregate_from_call(context, call);
    occurrence.totals = &totals;
    occurrence.largest = call->exchange->reply_elements;
    rule_add_sampled_occurrence(context, &occurrence, call);
}

static void add_result_evidence(struct finding_builder *builder)
{
    const struct aggregate *aggregate = &builder->aggregate;
    const struct exchange *largest = &aggregate->sample->exchanges[0].exchange;
    struct arguments arguments;
    exchange_get_arguments(largest, &arguments);
    if (arguments.count < 2)
        return;
    const char *pattern = format_masked_key(
        arguments.values[1], builder->analysis->settings->show_values, builder->arena);
    if (!exchange_has_reply(largest))
        finding_add_evidence(builder, "its pattern was %s", pattern);
    else if (aggregate->largest == 0)
        finding_add_evidence(builder, "the pattern %s matched no key", pattern);
    else
        finding_add_evidence(builder, "the pattern %s matched %s%s", pattern,
                             format_quantity(aggregate->largest, "key").text,
                             aggregate->occurrences > 1 ? ", the most of any call" : "");
}

static void build_finding(const struct rule_context *context, struct aggregate *aggregate)
{
    const struct full_scan_totals *totals = aggregate->totals;
    struct finding_builder *builder = finding_begin(context, aggregate, SEVERITY_WARNING);
    finding_add_evidence(builder,
                         "KEYS ran %s; it walks every key of the database, whatever the pattern",
                         format_repeat_count(aggregate->occurrences).text);
    add_result_evidence(builder);
    if (finding_add_server_time(builder, totals->server_time, aggregate->occurrences) >=
        CRITICAL_SERVER_TIME)
        builder->finding.severity = SEVERITY_CRITICAL;
    builder->finding.fix.batch_size = compute_batch_size(0, 1);
    finding_set_fix(builder, "SCAN", "SCAN with MATCH and COUNT 1000, then one MGET a page");
}

const struct rule full_scan_rule = {
    .info = {.name = "full-scan",
             .summary = "KEYS blocks the server while it walks every key.",
             .proof_kind = PROOF_FULL_SCAN},
    .totals_size = sizeof(struct full_scan_totals),
    .call_flags = CALL_FULL_SCAN,
    .handle_call = handle_call,
    .build_finding = build_finding,
};
