#include "analyze/keys/key_template.h"
#include "analyze/rules/rule_list.h"
#include "base/hash.h"
#include "model/arguments.h"

enum { MIN_FIELDS = 3 };

/* Of the first field's reads, those that come with the other fields. */
#define MIN_TOGETHER_SHARE 0.8

/* Consecutive GETs of one object. */
struct split_object_connection {
    uint64_t object_hash;
    uint64_t data_call_count; /* of the connection before the latest GET */
    shape_id shapes[MIN_FIELDS];
    uint32_t count;
};

/* Returns `key` without its last word. */
static struct bytes get_object_prefix(struct bytes key)
{
    while (key.size && !is_separator_byte(key.data[key.size - 1]) && key.data[key.size - 1] != '.')
        key.size--;
    return key;
}

static void handle_mget(const struct rule_context *context, const struct call *call)
{
    const struct exchange *exchange = call->exchange;
    if (exchange->key_count < MIN_FIELDS)
        return;
    struct arguments arguments;
    exchange_get_arguments(exchange, &arguments);
    const struct bytes object = get_object_prefix(exchange_get_key(exchange));
    for (size_t i = 2; i <= MIN_FIELDS; i++)
        if (i >= arguments.count || object.size <= call->shape->pattern->prefix ||
            !bytes_equal(get_object_prefix(arguments.values[i]), object))
            return;
    struct aggregate occurrence = aggregate_from_call(context, call);
    for (size_t i = 1; i < arguments.count; i++)
        occurrence.largest += bytes_equal(get_object_prefix(arguments.values[i]), object);
    rule_track_step_shares(context, rule_add_sampled_occurrence(context, &occurrence, call));
}

/* Adds an occurrence at the GET of the third field, whether or not the GETs are pipelined. */
static void handle_get(const struct rule_context *context, const struct call *call)
{
    const struct bytes object = get_object_prefix(exchange_get_key(call->exchange));
    const uint64_t hash = hash_bytes(object.data, object.size);
    struct split_object_connection *state = rule_get_connection_state(context, call->connection);
    if (hash != state->object_hash ||
        call->connection->data_call_count != state->data_call_count + 1)
        state->count = 0;
    state->object_hash = hash;
    state->data_call_count = call->connection->data_call_count;
    if (state->count == MIN_FIELDS)
        return;
    for (size_t i = 0; i < state->count; i++)
        if (state->shapes[i] == call->shape->id)
            return;
    state->shapes[state->count++] = call->shape->id;
    if (state->count < MIN_FIELDS)
        return;
    struct aggregate occurrence = aggregate_from_call(context, call);
    occurrence.step_count = 0;
    for (size_t i = 0; i < MIN_FIELDS; i++)
        aggregate_add_step(context, &occurrence, state->shapes[i]);
    occurrence.commands = occurrence.largest = MIN_FIELDS;
    rule_track_step_shares(context, rule_add_occurrence(context, &occurrence));
}

static void handle_call(const struct rule_context *context, const struct call *call)
{
    if (call_has_command(call, COMMAND_MGET))
        handle_mget(context, call);
    else
        handle_get(context, call);
}

static void build_finding(const struct rule_context *context, struct aggregate *aggregate)
{
    if (aggregate->occurrences < context->thresholds->habit_repeats ||
        rule_get_step_share(context, aggregate, 0) < MIN_TOGETHER_SHARE)
        return;
    struct finding_builder *builder = finding_begin(context, aggregate, SEVERITY_INFO);
    finding_set_confidence(builder, CONFIDENCE_MEDIUM,
                           "the keys may need separate lifetimes, which the reads do not show");
    finding_add_evidence(builder, "%s%s that differ only in a field name were read together %s",
                         format_quantity(aggregate->largest, "key").text,
                         aggregate->step_count > 1 ? " or more" : "",
                         format_repeat_count(aggregate->occurrences).text);
    finding_set_fix(builder, "HMGET",
                    "keep the object in one hash and read it with HMGET: one lookup, less memory");
}

const struct rule split_object_rule = {
    .info = {.name = "split-object",
             .summary = "Keys that differ only in a field name are always read together."},
    .connection_state_size = sizeof(struct split_object_connection),
    .call_flags = CALL_FIELD_KEY,
    .handle_call = handle_call,
    .build_finding = build_finding,
};
