#include "analyze/rules/rule_list.h"
#include "model/arguments.h"

struct big_collection_totals {
    uint64_t element_count;
    nanos server_time;
};

/* RESP2 lists each field or member and then its value, in one flat array. */
static bool has_flat_pairs(const struct exchange *exchange)
{
    if (exchange->reply_type != REPLY_ARRAY)
        return false;
    if (exchange->command->id == COMMAND_HGETALL)
        return true;
    struct arguments arguments;
    exchange_get_arguments(exchange, &arguments);
    const struct bytes reply = exchange_get_reply(exchange);
    const uint8_t *header_end = bytes_find_line_end(reply);
    const bool is_nested =
        header_end && header_end + 1 < reply.data + reply.size && header_end[1] == '*';
    return !is_nested && (command_find_option(exchange->command, arguments.values, arguments.count,
                                              "WITHSCORES") ||
                          command_find_option(exchange->command, arguments.values, arguments.count,
                                              "WITHVALUES"));
}

static void handle_call(const struct rule_context *context, const struct call *call)
{
    const struct exchange *exchange = call->exchange;
    if (!call_is_read_only(call) || !exchange->key_count ||
        exchange->command->data_type == DATA_STRING ||
        call->flags & (CALL_OVERSIZED | CALL_LARGE | CALL_CURSOR))
        return;
    struct big_collection_totals totals = {exchange->reply_elements /
                                               (has_flat_pairs(exchange) ? 2 : 1),
                                           call_compute_server_time(call)};
    if (totals.element_count <= context->thresholds->collection_elements)
        return;
    struct aggregate occurrence = aggregate_from_call(context, call);
    occurrence.largest = totals.element_count;
    occurrence.totals = &totals;
    rule_add_sampled_occurrence(context, &occurrence, call);
}

static void set_fix(struct finding_builder *builder, const struct command *command)
{
    builder->finding.fix.batch_size = compute_batch_size(0, 1);
    const struct label page_size = format_count(builder->finding.fix.batch_size);
    if (command->data_type == DATA_HASH)
        finding_set_fix(builder, "HSCAN", "HSCAN with COUNT %u, or HMGET of only the fields in use",
                        builder->finding.fix.batch_size);
    else if (command->id == COMMAND_SMEMBERS)
        finding_set_fix(
            builder, "SSCAN",
            "SSCAN with COUNT %u; SISMEMBER or SCARD if only a test or the size is needed",
            builder->finding.fix.batch_size);
    else if (command->data_type == DATA_SET)
        finding_set_fix(builder, "store", "store the result under a key, and read that with SSCAN");
    else
        finding_set_fix(builder, "page", "read ranges of %s elements, and only those in use",
                        page_size.text);
}

static void build_finding(const struct rule_context *context, struct aggregate *aggregate)
{
    if (rule_find_finding(context, &big_payload_rule, aggregate->steps[0]))
        return;
    const struct big_collection_totals *totals = aggregate->totals;
    const uint64_t count = aggregate->occurrences;
    struct finding_builder *builder = finding_begin(context, aggregate, SEVERITY_WARNING);
    if (count == 1)
        finding_add_evidence(builder, "one call returned %s in %s",
                             format_quantity(aggregate->largest, "element").text,
                             format_size(aggregate->bytes).text);
    else
        finding_add_evidence(
            builder, "%s returned about %s each, at most %s, and %s in all",
            format_quantity(count, "call").text,
            format_quantity(compute_mean(totals->element_count, count), "element").text,
            format_count(aggregate->largest).text, format_size(aggregate->bytes).text);
    finding_add_server_time(builder, totals->server_time, count);
    set_fix(builder, aggregate->steps[0]->command);
}

const struct rule big_collection_rule = {
    .info = {.name = "big-collection",
             .summary = "One command reads thousands of elements of a collection.",
             .size_unit = SIZE_UNIT_ELEMENTS,
             .flags = RULE_FILLS_OUTPUT_BUFFER},
    .totals_size = sizeof(struct big_collection_totals),
    .call_flags = CALL_LONG_REPLY,
    .handle_call = handle_call,
    .build_finding = build_finding,
};
