#include "analyze/rules/rule_list.h"
#include "analyze/sequence/caller.h"

enum { RECENT_INCREMENT_COUNT = 256 };

struct recent_increment {
    uint64_t key; /* the hash of the key and the client; 0 if unused */
    shape_id shape;
    struct call_origin origin;
};

static void handle_call(const struct rule_context *context, const struct call *call)
{
    const struct exchange *exchange = call->exchange;
    if (exchange->flags & (EXCHANGE_QUEUED | EXCHANGE_IN_SCRIPT) || call->flags & CALL_ERROR)
        return;
    const uint64_t key = call->key_hash ^ call->path->client->hash;
    struct recent_increment *increment =
        (struct recent_increment *)context->state + key % RECENT_INCREMENT_COUNT;
    if (call->flags & CALL_INCREMENT) {
        *increment = (struct recent_increment){key, call->shape->id, call_get_origin(call)};
        return;
    }
    if (increment->key != key)
        return;
    increment->key = 0;
    if (exchange->flags & EXCHANGE_SAME_WRITE ||
        exchange->sent_at - increment->origin.replied_at > context->thresholds->loop_gap ||
        !call_has_same_caller(&increment->origin, call, POOL_PROMPT_CALL))
        return;
    struct aggregate occurrence = aggregate_from_connection(context, call->connection,
                                                            increment->shape, exchange->replied_at);
    aggregate_add_step(context, &occurrence, call->shape->id);
    occurrence.first_seen = increment->origin.replied_at;
    occurrence.commands = occurrence.round_trips = 2;
    occurrence.is_tentative = true;
    rule_add_occurrence(context, &occurrence);
}

static void build_finding(const struct rule_context *context, struct aggregate *aggregate)
{
    if (aggregate->occurrences < context->thresholds->sequence_repeats)
        return;
    struct finding_builder *builder = finding_begin(context, aggregate, SEVERITY_INFO);
    finding_add_evidence(builder, "a counter got its TTL in a second round trip %s",
                         format_repeat_count(aggregate->occurrences).text);
    finding_add_evidence(
        builder,
        "a failure between the two leaves a new key without a TTL, so a rate limit never resets");
    finding_set_fix(builder, "script",
                    "increment and set the TTL in one script, or in one MULTI with EXPIRE NX");
}

const struct rule non_atomic_expire_rule = {
    .info = {.name = "non-atomic-expire",
             .summary = "A counter gets its TTL in a separate round trip."},
    .state_size = RECENT_INCREMENT_COUNT * sizeof(struct recent_increment),
    .call_flags = CALL_INCREMENT | CALL_EXPIRE,
    .skips_bulk_writes = true,
    .handle_call = handle_call,
    .build_finding = build_finding,
};
