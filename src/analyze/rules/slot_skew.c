#include "analyze/rules/rule_list.h"
#include "base/hash.h"
#include "redis/slot.h"

enum { TAG_SLOT_COUNT = 64, MIN_CALLS = 200 };
/* With fewer key changes, the load is that of one hot key rather than of the tag. */
enum { MAX_CALLS_PER_KEY_CHANGE = 10 };

enum { MIN_QUEUE_SCRIPT_KEYS = 3, MAX_CALLS_PER_QUEUE_CALL = 10 };

struct slot_skew_settings {
    double min_share;
};

static const struct setting settings[] = {
    THRESHOLD(SHARE, "slot-share", slot_skew_settings, min_share, "40%",
              "share of commands that makes a slot skewed"),
    {.offset = 0},
};

/* Hash tags that map to one entry compete for it by majority vote. */
struct tag_counter {
    uint64_t hash, votes, calls, key_change_count, last_key_hash;
    uint64_t queue_call_count; /* see is_queue_call() */
    shape_id shape;
    uint32_t library_id;
    struct network_path *path; /* pinned */
    nanos first_seen, last_seen;
};

/* Covers the current window. */
struct slot_skew_state {
    uint64_t start_use_count; /* top_keys.use_count at its start */
    struct tag_counter tags[TAG_SLOT_COUNT];
};

struct slot_skew_totals {
    uint64_t use_count; /* of all keys, in the windows in which the tag dominated */
};

/* A job queue needs one tag for all its keys, since each step moves a job between several. */
static bool is_queue_call(const struct call *call)
{
    const unsigned flags = call->shape->command->flags;
    return call->flags & CALL_POP || flags & COMMAND_MAY_BLOCK ||
           (flags & COMMAND_RUNS_SCRIPT && call->exchange->key_count >= MIN_QUEUE_SCRIPT_KEYS);
}

static void handle_call(const struct rule_context *context, const struct call *call)
{
    const struct bytes name = slot_get_hash_tag(exchange_get_key(call->exchange));
    const uint64_t hash = hash_bytes(name.data, name.size);
    struct slot_skew_state *state = context->state;
    struct tag_counter *tag = &state->tags[hash % TAG_SLOT_COUNT];
    if (tag->hash != hash && tag->votes && --tag->votes)
        return;
    if (tag->hash != hash) {
        path_unpin(tag->path);
        *tag = (struct tag_counter){.hash = hash,
                                    .shape = call->shape->id,
                                    .library_id = call->library_id,
                                    .path = path_pin(call->path),
                                    .first_seen = call->exchange->sent_at};
    }
    tag->votes++;
    tag->calls++;
    tag->queue_call_count += is_queue_call(call);
    tag->key_change_count += tag->last_key_hash != call->key_hash;
    tag->last_key_hash = call->key_hash;
    tag->last_seen = call->exchange->replied_at;
}

static void export_pending(const struct rule_context *context)
{
    const struct slot_skew_settings *own = context->settings;
    const struct analysis_state *analysis = context->analysis;
    const struct slot_skew_state *state = context->state;
    struct slot_skew_totals totals = {analysis->stats.keys.use_count - state->start_use_count};
    for (size_t i = 0; i < TAG_SLOT_COUNT; i++) {
        const struct tag_counter *tag = &state->tags[i];
        if (tag->calls < MIN_CALLS ||
            tag->queue_call_count * MAX_CALLS_PER_QUEUE_CALL >= tag->calls ||
            tag->key_change_count * MAX_CALLS_PER_KEY_CHANGE < tag->calls ||
            compute_ratio(tag->calls, totals.use_count) < own->min_share ||
            !(analysis->features.cluster || server_is_cluster_node(tag->path->server)))
            continue;
        struct aggregate occurrence = {.rule = context->rule,
                                       .variant = (uint32_t)tag->hash,
                                       .is_tentative = true,
                                       .commands = tag->calls,
                                       .first_seen = tag->first_seen,
                                       .last_seen = tag->last_seen,
                                       .path = tag->path,
                                       .library_id = tag->library_id,
                                       .totals = &totals};
        aggregate_add_step(context, &occurrence, tag->shape);
        rule_add_occurrence(context, &occurrence);
    }
}

static void handle_event(const struct rule_context *context, const struct analysis_event *event)
{
    (void)event;
    struct slot_skew_state *state = context->state;
    export_pending(context);
    for (size_t i = 0; i < TAG_SLOT_COUNT; i++)
        path_unpin(state->tags[i].path);
    *state = (struct slot_skew_state){.start_use_count = context->analysis->stats.keys.use_count};
}

static bool have_same_tag_or_shape(const struct aggregate *first, const struct aggregate *second)
{
    return first->variant == second->variant || first->steps[0] == second->steps[0];
}

static void build_finding(const struct rule_context *context, struct aggregate *aggregate)
{
    const struct slot_skew_totals *totals = aggregate->totals;
    const double share = compute_ratio(aggregate->commands, totals->use_count);
    aggregate->occurrences = 1;
    struct finding_builder *builder = finding_begin(context, aggregate, SEVERITY_INFO);
    finding_add_evidence(builder, "one hash tag sends %s (%s) to one slot on %s",
                         format_quantity(aggregate->commands, "command").text,
                         format_percent(share).text,
                         format_endpoint(&aggregate->path->server->endpoint).text);
    finding_add_evidence(builder,
                         "a slot cannot be split, so more nodes will not spread this load");
    finding_set_fix(builder, "tag",
                    "a finer tag, around only the keys that one command or script must share");
}

const struct rule slot_skew_rule = {
    .info = {.name = "slot-skew", .summary = "A hash tag piles traffic on one cluster slot."},
    .settings = settings,
    .settings_size = sizeof(struct slot_skew_settings),
    .state_size = sizeof(struct slot_skew_state),
    .totals_size = sizeof(struct slot_skew_totals),
    .call_flags = CALL_HASH_TAG,
    .handle_call = handle_call,
    .event_mask = EVENT_BIT(EVENT_WINDOW_END),
    .handle_event = handle_event,
    .has_same_cause = have_same_tag_or_shape,
    .export_pending = export_pending,
    .build_finding = build_finding,
};
