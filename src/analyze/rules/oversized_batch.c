#include "analyze/rules/rule_list.h"
#include "redis/batch_forms.h"

struct oversized_batch_settings {
    uint64_t critical_elements;
};

static const struct setting settings[] = {
    THRESHOLD(COUNT, "batch-keys-critical", oversized_batch_settings, critical_elements, "5000",
              "keys or elements above which a batch is critical"),
    {.offset = 0},
};

struct oversized_batch_totals {
    uint64_t element_count;
    nanos server_time;
};

static void handle_call(const struct rule_context *context, const struct call *call)
{
    struct oversized_batch_totals totals = {call->element_count, call_compute_server_time(call)};
    struct aggregate occurrence = aggregate_from_call(context, call);
    occurrence.largest = call->element_count;
    occurrence.totals = &totals;
    rule_add_sampled_occurrence(context, &occurrence, call);
}

static void add_evidence(struct finding_builder *builder, const struct exchange *largest,
                         const char *element_name)
{
    const struct aggregate *aggregate = &builder->aggregate;
    const struct oversized_batch_totals *totals = aggregate->totals;
    const uint64_t count = aggregate->occurrences;
    if (count == 1)
        finding_add_evidence(builder, "one %s of %s", largest->command->name,
                             format_quantity(aggregate->largest, element_name).text);
    else
        finding_add_evidence(
            builder, "%s of about %s, the largest of %s", format_quantity(count, "call").text,
            format_quantity(compute_mean(totals->element_count, count), element_name).text,
            format_count(aggregate->largest).text);
    if (!exchange_has_reply(largest))
        return;
    finding_add_evidence(
        builder, "%s sent and %s received%s", format_size(largest->request_bytes).text,
        format_size(largest->reply_bytes).text, count > 1 ? " for the largest" : "");
    finding_add_server_time(builder, totals->server_time, count);
}

static void build_finding(const struct rule_context *context, struct aggregate *aggregate)
{
    const struct oversized_batch_settings *own = context->settings;
    const struct oversized_batch_totals *totals = aggregate->totals;
    const struct exchange *largest = &aggregate->sample->exchanges[0].exchange;
    const struct command *command = largest->command;
    const char *element_name = batch_form_get_element_name(command);
    struct finding_builder *builder = finding_begin(
        context, aggregate,
        aggregate->largest > own->critical_elements ? SEVERITY_CRITICAL : SEVERITY_WARNING);

    add_evidence(builder, largest, element_name);

    const uint32_t size = MIN(compute_batch_size(aggregate->bytes, totals->element_count),
                              (uint32_t)context->thresholds->batch_keys);
    const struct label batch = format_quantity(size, element_name);
    builder->finding.fix.batch_size = size;
    finding_set_fix(
        builder, "batch",
        "%s in batches of %s: more round trips for this client, but the others get a turn%s",
        command->name, batch.text,
        command->flags & COMMAND_WRITES ? "; the write is then no longer atomic" : "");
    finding_set_advised_trace(builder, divide_rounding_up(aggregate->largest, size),
                              arena_printf(builder->arena, "%s of %s", command->name, batch.text),
                              "one reply");
}

const struct rule oversized_batch_rule = {
    .info = {.name = "oversized-batch",
             .summary = "One command carries so many keys or elements that others must wait.",
             .size_unit = SIZE_UNIT_ELEMENTS,
             .proof_kind = PROOF_BATCH,
             .dump_criterion = DUMP_ABOVE_BATCH_KEYS,
             .flags = RULE_FILLS_OUTPUT_BUFFER},
    .settings = settings,
    .settings_size = sizeof(struct oversized_batch_settings),
    .totals_size = sizeof(struct oversized_batch_totals),
    .call_flags = CALL_OVERSIZED,
    .handle_call = handle_call,
    .build_finding = build_finding,
};
