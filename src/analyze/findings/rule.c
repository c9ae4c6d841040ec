#include "analyze/findings/rule.h"

#include "base/memory.h"

struct aggregate aggregate_from_call(const struct rule_context *context, const struct call *call)
{
    return (struct aggregate){
        .rule = context->rule,
        .steps = {call->shape},
        .step_count = 1,
        .occurrences = 1,
        .commands = 1,
        .round_trips = (call->flags & CALL_AWAITED) != 0,
        .bytes = call->exchange->request_bytes + call->exchange->reply_bytes,
        .cost = call_compute_cost(call),
        .first_seen = call->exchange->sent_at,
        .last_seen = call->exchange->replied_at,
        .path = call->path,
        .library_id = call->library_id,
        .pid = call->pid,
        .call_sites = {{call->exchange->call_site_id}, {call->exchange->call_site_id != 0}},
    };
}

struct aggregate aggregate_from_connection(const struct rule_context *context,
                                           const struct connection_state *connection,
                                           shape_id shape, nanos time)
{
    struct aggregate occurrence = {.rule = context->rule,
                                   .occurrences = 1,
                                   .first_seen = time,
                                   .last_seen = time,
                                   .path = connection->path,
                                   .library_id = connection->library_id,
                                   .pid = connection->pid};
    aggregate_add_step(context, &occurrence, shape);
    call_site_id_counts_add(&occurrence.call_sites, connection->call_site_id);
    return occurrence;
}

struct aggregate aggregate_from_group(const struct rule_context *context,
                                      const struct analysis_event *event)
{
    const struct command_group *group = event->group;
    struct aggregate occurrence =
        aggregate_from_connection(context, event->connection, 0, group->ended_at);
    occurrence.is_unordered = true;
    occurrence.first_seen = group->started_at;
    occurrence.commands = occurrence.largest = group->commands;
    occurrence.round_trips = group->round_trips;
    occurrence.bytes = group->bytes;
    occurrence.cost = group->cost;
    occurrence.sample = group->sample;
    for (size_t i = 0; i < group->step_count; i++)
        aggregate_add_step(context, &occurrence, group->steps[i]);
    return occurrence;
}

void aggregate_add_step(const struct rule_context *context, struct aggregate *occurrence,
                        shape_id shape)
{
    struct shape *step = rule_get_shape(context, shape);
    if (step)
        occurrence->steps[occurrence->step_count++] = step;
}

void aggregate_set_transaction_steps(const struct rule_context *context,
                                     struct aggregate *occurrence, const struct call *exec)
{
    const struct transaction_state *transaction = &exec->connection->transaction;
    if (!transaction->in_multi)
        return;
    occurrence->is_unordered = true;
    occurrence->step_count = 0;
    for (size_t i = 0; i < transaction->group->step_count; i++)
        aggregate_add_step(context, occurrence, transaction->group->steps[i]);
    aggregate_add_step(context, occurrence, exec->shape->id);
}

struct aggregate *rule_add_sampled_occurrence(const struct rule_context *context,
                                              const struct aggregate *occurrence,
                                              const struct call *call)
{
    struct aggregate *aggregate = rule_add_occurrence(context, occurrence);
    if (!aggregate->sample || aggregate->sample->size < occurrence->largest) {
        sample_release(aggregate->sample);
        aggregate->sample = sample_create_from_call(call, occurrence->largest);
    }
    return aggregate;
}

void *rule_get_connection_state(const struct rule_context *context,
                                const struct connection_state *connection)
{
    struct connection_blocks *blocks = context->connection_blocks;
    const size_t index = connection->info.index;
    if (UNLIKELY(index >= blocks->capacity))
        RESERVE(blocks->blocks, blocks->capacity, index + 1);
    if (UNLIKELY(!blocks->blocks[index]))
        blocks->blocks[index] = memory_allocate(1, blocks->block_size);
    return blocks->blocks[index] + context->connection_state_offset;
}

uint64_t rule_get_call_count(const struct rule_context *context, struct shape *shape)
{
    return context->resolved_stats
               ? resolved_stats_get(context->resolved_stats, shape)->counters.total.calls
               : call_builder_get_call_count(&context->analysis->calls, shape);
}

uint64_t rule_get_min_call_count(const struct rule_context *context,
                                 const struct aggregate *aggregate)
{
    uint64_t count = UINT64_MAX;
    for (size_t i = 0; i < aggregate->step_count; i++)
        count = MIN(count, rule_get_call_count(context, aggregate->steps[i]));
    return count;
}

void rule_track_step_shares(const struct rule_context *context, struct aggregate *aggregate)
{
    for (size_t i = 0; i < MIN(aggregate->step_count, COUNT_OF(aggregate->recent_shares)); i++)
        recent_share_add_event(
            &aggregate->recent_shares[i],
            call_builder_get_call_count(&context->analysis->calls, aggregate->steps[i]));
}

double rule_get_step_share(const struct rule_context *context, const struct aggregate *aggregate,
                           size_t index)
{
    if (index >= aggregate->step_count)
        return 0;
    return MAX(compute_ratio(aggregate->occurrences,
                             rule_get_call_count(context, aggregate->steps[index])),
               recent_share_get(&aggregate->recent_shares[index]));
}
