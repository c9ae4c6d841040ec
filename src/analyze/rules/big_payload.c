#include "analyze/rules/rule_list.h"

static const struct {
    enum command_id command;
    const char *use, *text;
} reply_fixes[] = {
    {COMMAND_HGETALL, "HSCAN", "page through it with HSCAN, or HMGET only the fields in use"},
    {COMMAND_HVALS, "HSCAN", "page through it with HSCAN"},
    {COMMAND_HKEYS, "HSCAN", "page through it with HSCAN"},
    {COMMAND_SMEMBERS, "SSCAN", "page through it with SSCAN"},
    {COMMAND_GET, "compress", "compress the value, or split it into parts that are read apart"},
};

static void handle_call(const struct rule_context *context, const struct call *call)
{
    if (call->flags & (CALL_OVERSIZED | CALL_FULL_SCAN | CALL_SETUP) ||
        call->connection->info.role == ROLE_REPLICA)
        return;
    struct aggregate occurrence = aggregate_from_call(context, call);
    occurrence.largest = MAX(call->exchange->request_bytes, call->exchange->reply_bytes);
    rule_add_sampled_occurrence(context, &occurrence, call);
}

static void set_fix(struct finding_builder *builder, const struct exchange *largest, bool is_reply)
{
    for (size_t i = 0; is_reply && i < COUNT_OF(reply_fixes); i++)
        if (reply_fixes[i].command == largest->command->id) {
            finding_set_fix(builder, reply_fixes[i].use, "%s", reply_fixes[i].text);
            return;
        }
    if (largest->key_count > 1) {
        builder->finding.fix.batch_size =
            compute_batch_size(builder->aggregate.largest, largest->key_count);
        finding_set_fix(builder, "batch", "smaller batches: about %u keys at this value size",
                        builder->finding.fix.batch_size);
    } else if (is_reply && largest->reply_type != REPLY_STRING) {
        finding_set_fix(builder, "page", "read it in pages, or keep less under one key");
    } else {
        finding_set_fix(builder, "compress", "compress the value, or split it over several keys");
    }
}

static void build_finding(const struct rule_context *context, struct aggregate *aggregate)
{
    const struct exchange *largest = &aggregate->sample->exchanges[0].exchange;
    const bool is_reply = largest->reply_bytes >= largest->request_bytes;
    const char *direction = is_reply ? "reply" : "request";
    struct finding_builder *builder = finding_begin(context, aggregate, SEVERITY_WARNING);
    builder->gain = aggregate->cost.server;
    if (aggregate->occurrences == 1)
        finding_add_evidence(builder, "one %s of %s", direction,
                             format_size(aggregate->largest).text);
    else
        finding_add_evidence(builder, "%s moved %s; the largest %s was %s",
                             format_quantity(aggregate->occurrences, "call").text,
                             format_size(aggregate->bytes).text, direction,
                             format_size(aggregate->largest).text);
    if (exchange_has_reply(largest) &&
        clock_supports_duration(builder->snapshot, exchange_get_latency(largest)))
        finding_add_evidence(builder, "it took %s, and all behind it on the connection waited",
                             format_duration(exchange_get_latency(largest)).text);
    if (builder->finding.inferred)
        finding_set_confidence(builder, CONFIDENCE_MEDIUM,
                               "inferred from TLS records, where a pipeline looks the same");
    set_fix(builder, largest, is_reply);
}

const struct rule big_payload_rule = {
    .info = {.name = "big-payload",
             .summary = "One request or reply is very large.",
             .size_unit = SIZE_UNIT_BYTES,
             .no_proof_reason = "only the application can say how its value splits",
             .dump_criterion = DUMP_ABOVE_PAYLOAD_SIZE,
             .flags = RULE_FILLS_OUTPUT_BUFFER},
    .call_flags = CALL_LARGE,
    .handle_call = handle_call,
    .build_finding = build_finding,
};
