#include "analyze/rules/rule_list.h"
#include "analyze/sequence/rewrites.h"

/* Unrelated requests occasionally read and overwrite one key; the faulty code always does. */
#define MIN_SHARE_OF_CALLS 0.4
#define MIN_CONSISTENT_SHARE 0.8
/* A counter that is stored with a whole object changes its value at least this often. */
#define MIN_NEW_VALUE_SHARE 0.1
/* Other callers' locks occasionally precede a read; the caller's own always does, unless the
 * capture lost it. */
#define MIN_LOCKED_SHARE 0.9
#define MIN_LOCKED_SHARE_WITH_LOSS 0.25

/* Each field counts the occurrences with a property of struct rewrite, or under a lock. */
struct read_modify_write_totals {
    uint64_t counter_step_count, new_value_count, adjacent_count, locked_count;
};

static void handle_event(const struct rule_context *context, const struct analysis_event *event)
{
    const struct rewrite *rewrite = event->rewrite;
    const struct recent_read *read = rewrite->read;
    const struct call *write = rewrite->write;
    const struct exchange *exchange = write->exchange;
    struct shape *read_shape = rule_get_shape(context, read->shape);
    if (rewrite->is_guarded || !read_shape)
        return;
    /* A job's document belongs to one worker, but all workers share a counter. */
    const bool is_locked =
        lock_table_has_lock(&context->analysis->calls.locks, write->path->client,
                            read->sent_at - MAX_READ_TO_WRITE_TIME, read->sent_at,
                            rewrite->kind == VALUE_EDITED_DOCUMENT);
    struct read_modify_write_totals totals = {rewrite->is_counter_step, rewrite->has_new_value,
                                              rewrite->is_adjacent, is_locked};
    struct aggregate occurrence = aggregate_from_call(context, write);
    occurrence.variant = rewrite->kind;
    occurrence.totals = &totals;
    occurrence.first_seen = read->sent_at;
    occurrence.steps[0] = read_shape;
    occurrence.steps[1] = write->shape;
    occurrence.step_count = occurrence.commands = 2;
    occurrence.round_trips = 1 + read->has_own_round_trip;
    const struct cost cost =
        path_compute_cost(write->path, MAX(exchange_get_latency(exchange), 0), true);
    occurrence.cost = cost_scale(&cost, (double)occurrence.round_trips);
    occurrence.cost.application =
        path_compute_pause(write->path, read->origin.replied_at, exchange->sent_at);
    rule_track_step_shares(context, rule_add_occurrence(context, &occurrence));
}

static bool have_same_steps(const struct aggregate *first, const struct aggregate *second)
{
    return first->steps[0] == second->steps[0] && first->steps[1] == second->steps[1];
}

static const char *get_increment_command(const struct aggregate *aggregate)
{
    const bool is_decimal = aggregate->variant == VALUE_NEW_DECIMAL;
    if (shape_has_command(aggregate->steps[0], COMMAND_ZSCORE))
        return "ZINCRBY";
    if (shape_has_command(aggregate->steps[0], COMMAND_GET))
        return is_decimal ? "INCRBYFLOAT" : "INCRBY";
    return is_decimal ? "HINCRBYFLOAT" : "HINCRBY";
}

static bool is_systematic(const struct rule_context *context, const struct aggregate *aggregate)
{
    const struct read_modify_write_totals *totals = aggregate->totals;
    const uint64_t count = aggregate->occurrences;
    if (count < context->thresholds->sequence_repeats ||
        rule_get_step_share(context, aggregate, 1) < MIN_SHARE_OF_CALLS)
        return false;
    const bool is_counter =
        compute_ratio(totals->counter_step_count, count) >= MIN_CONSISTENT_SHARE;
    /* Code that loads a whole object and stores a state or a measurement may ignore the old one. */
    if (command_reads_several_fields(aggregate->steps[0]->command->id))
        return is_counter && compute_ratio(totals->new_value_count, count) >= MIN_NEW_VALUE_SHARE;
    /* A key that many callers read has a read before each write by chance. */
    return is_counter || compute_ratio(totals->adjacent_count, count) >= MIN_CONSISTENT_SHARE ||
           rule_get_step_share(context, aggregate, 0) >= MIN_SHARE_OF_CALLS;
}

static void build_finding(const struct rule_context *context, struct aggregate *aggregate)
{
    const struct read_modify_write_totals *totals = aggregate->totals;
    const bool is_locked =
        compute_ratio(totals->locked_count, aggregate->occurrences) >=
        (aggregate->path->loss_count ? MIN_LOCKED_SHARE_WITH_LOSS : MIN_LOCKED_SHARE);
    if (is_locked || !is_systematic(context, aggregate))
        return;
    const bool is_number = aggregate->variant != VALUE_EDITED_DOCUMENT;
    struct finding_builder *builder = finding_begin(context, aggregate, SEVERITY_WARNING);
    finding_add_evidence(builder, "%s was read, changed and written back %s, outside WATCH",
                         is_number ? "a number" : "a value",
                         format_repeat_count(aggregate->occurrences).text);
    finding_add_evidence(builder, "when two clients do so at once, one of the updates is lost");
    finding_compute_saving(builder, aggregate->occurrences);
    if (is_number) {
        const char *command = get_increment_command(aggregate);
        const bool is_object = command_reads_several_fields(aggregate->steps[0]->command->id);
        finding_set_confidence(builder, is_object ? CONFIDENCE_MEDIUM : CONFIDENCE_HIGH,
                               "the number written is close to the one just read");
        finding_set_fix(builder, command, "one %s, which is atomic", command);
    } else {
        finding_set_confidence(builder, CONFIDENCE_MEDIUM,
                               "the value written is much like the one just read");
        finding_set_fix(builder, "script",
                        "change it on the server in a script, keep its parts in a hash, or guard "
                        "it with WATCH");
    }
}

const struct rule read_modify_write_rule = {
    .info = {.name = "read-modify-write",
             .summary = "A key is read, then written with a value made from it, unguarded.",
             .no_proof_reason = "its fix depends on what the application computes"},
    .totals_size = sizeof(struct read_modify_write_totals),
    .event_mask = EVENT_BIT(EVENT_REWRITE),
    .handle_event = handle_event,
    .has_same_cause = have_same_steps,
    .build_finding = build_finding,
};
