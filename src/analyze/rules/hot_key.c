#include "analyze/rules/rule_list.h"
#include "analyze/stats/rows.h"

/* With fewer calls or keys, a large share is not significant. */
enum { MIN_CALLS = 200, MIN_DISTINCT_KEYS = 100 };

struct hot_key_settings {
    double min_share;
};

static const struct setting settings[] = {
    THRESHOLD(SHARE, "hot-key-share", hot_key_settings, min_share, "20%",
              "share of calls or bytes that makes a key hot"),
    {.offset = 0},
};

/* The counts at the start of the current window. */
struct hot_key_state {
    uint64_t use_count, bytes;
    nanos started_at;
    struct key_slot slots[KEY_SLOT_COUNT];
};

struct hot_key_totals {
    uint64_t use_count, bytes; /* of all keys, in the windows in which this one was hot */
    uint16_t key_size;
    uint8_t key[STORED_ARGUMENT_BYTES];
};

static void merge_totals(void *into, const void *from)
{
    struct hot_key_totals sum = *(const struct hot_key_totals *)from;
    struct hot_key_totals *totals = into;
    sum.use_count += totals->use_count;
    sum.bytes += totals->bytes;
    *totals = sum;
}

/* Adds the keys that are hot in the current window. */
static void export_pending(const struct rule_context *context)
{
    const struct hot_key_settings *own = context->settings;
    const struct hot_key_state *start = context->state;
    const struct top_keys *keys = &context->analysis->stats.keys;
    struct hot_key_totals totals = {.use_count = keys->use_count - start->use_count,
                                    .bytes = keys->bytes - start->bytes};
    for (size_t i = 0; i < KEY_SLOT_COUNT && keys->miss_count >= MIN_DISTINCT_KEYS; i++) {
        struct key_slot slot = keys->slots[i];
        const struct key_details *details = top_keys_get_details(keys, i);
        if (details && details->first_seen <= start->started_at &&
            slot.hash == start->slots[i].hash) {
            slot.calls -= start->slots[i].calls;
            slot.bytes -= start->slots[i].bytes;
        }
        const double share = MAX(compute_ratio(slot.calls, totals.use_count),
                                 compute_ratio(slot.bytes, totals.bytes));
        if (!details || slot.calls < MIN_CALLS || share < own->min_share)
            continue;
        totals.key_size = details->size;
        memcpy(totals.key, details->bytes, details->size);
        struct aggregate occurrence = {.rule = context->rule,
                                       .variant = (uint32_t)slot.hash,
                                       .is_tentative = true,
                                       .commands = slot.calls,
                                       .bytes = slot.bytes,
                                       .first_seen = MAX(details->first_seen, start->started_at),
                                       .last_seen = details->last_seen,
                                       .path = details->path,
                                       .library_id = details->library_id,
                                       .totals = &totals};
        aggregate_add_step(context, &occurrence, details->shape);
        if (occurrence.step_count)
            rule_add_occurrence(context, &occurrence);
    }
}

static void handle_event(const struct rule_context *context, const struct analysis_event *event)
{
    (void)event;
    const struct traffic_stats *stats = &context->analysis->stats;
    struct hot_key_state *start = context->state;
    export_pending(context);
    start->use_count = stats->keys.use_count;
    start->bytes = stats->keys.bytes;
    start->started_at = stats->last_time;
    memcpy(start->slots, stats->keys.slots, sizeof start->slots);
}

/* Replaces the pattern in the step by `key`. */
static void set_key(struct finding_builder *builder, struct bytes key)
{
    struct arena *arena = builder->arena;
    struct step *step = arena_copy_bytes(arena, builder->finding.steps, sizeof *step);
    step->pattern = format_masked_key(key, builder->analysis->settings->show_values, arena);
    step->text = arena_printf(arena, "%s %s", step->command, step->pattern);
    builder->finding.steps = step;
    builder->kind = format_masked_key(key, false, arena);
}

/* Queues, streams and logs are one key by design. */
static bool is_queue(const struct shape *shape)
{
    const struct command *command = shape->command;
    return shape_compute_flags(shape) & (CALL_POP | CALL_OVERFLOW | CALL_CURSOR) ||
           command->flags & (COMMAND_MAY_BLOCK | COMMAND_IS_PUBSUB) ||
           (command->flags & COMMAND_WRITES && command->data_type != DATA_STRING);
}

static void build_finding(const struct rule_context *context, struct aggregate *aggregate)
{
    const struct shape *shape = aggregate->steps[0];
    const struct hot_key_totals *totals = aggregate->totals;
    const bool has_constant_key = shape->pattern && !shape->pattern->has_wildcard;
    const struct exchange *example =
        &resolved_stats_get(context->resolved_stats, aggregate->steps[0])->example.exchange;
    /* A script on several keys, such as a job queue's, uses all of them in every call. */
    const bool is_multi_key_script =
        shape->command->flags & COMMAND_RUNS_SCRIPT && example->key_count > 1;
    if (is_queue(shape) || is_multi_key_script ||
        (has_constant_key && rule_find_finding(context, NULL, shape)) ||
        rule_find_finding(context, &busy_polling_rule, shape))
        return;
    aggregate->occurrences = 1;
    struct finding_builder *builder = finding_begin(context, aggregate, SEVERITY_INFO);
    set_key(builder, (struct bytes){totals->key, totals->key_size});
    finding_add_evidence(builder, "one key took %s: %s of all key uses and %s of their bytes",
                         format_quantity(aggregate->commands, "call").text,
                         format_percent(compute_ratio(aggregate->commands, totals->use_count)).text,
                         format_percent(compute_ratio(aggregate->bytes, totals->bytes)).text);
    if ((shape->command->flags & (COMMAND_READS | COMMAND_WRITES)) == COMMAND_READS)
        finding_set_fix(builder, "cache",
                        "keep it in the client's memory, with CLIENT TRACKING or a short lifetime");
    else
        finding_set_fix(builder, "shard",
                        "add up writes in the client, or spread them over several keys");
}

const struct rule hot_key_rule = {
    .info = {.name = "hot-key",
             .summary = "One key of many takes a large share of the calls or bytes."},
    .settings = settings,
    .settings_size = sizeof(struct hot_key_settings),
    .state_size = sizeof(struct hot_key_state),
    .totals_size = sizeof(struct hot_key_totals),
    .event_mask = EVENT_BIT(EVENT_WINDOW_END),
    .handle_event = handle_event,
    .merge_totals = merge_totals,
    .has_same_cause = aggregates_share_variant,
    .export_pending = export_pending,
    .build_finding = build_finding,
};
