#include "analyze/rules/sequence_occurrences.h"

struct aggregate aggregate_from_run(const struct rule_context *context, const struct run *run)
{
    return (struct aggregate){
        .rule = context->rule,
        .is_cyclic = true,
        .has_many_servers = run->has_many_servers,
        .source = rule_get_shape(context, run->source),
        .occurrences = 1,
        .commands = run->command_count,
        .round_trips = run->round_trip_count,
        .bytes = run->bytes,
        .largest = run->command_count,
        .cost = run->cost,
        .first_seen = run->started_at,
        .last_seen = run->ended_at,
        .path = run->path,
        .library_id = run->library_id,
        .pid = run->pid,
        .call_sites = run->call_sites,
    };
}

struct aggregate aggregate_from_sequence(const struct rule_context *context,
                                         const struct call_sequence *sequence)
{
    const struct call_summary *first = sequence->calls[0];
    struct aggregate occurrence = {
        .rule = context->rule,
        .is_tentative = true,
        .occurrences = 1,
        .commands = sequence->count,
        .round_trips = sequence->count,
        .largest = sequence->count,
        .first_seen = first->sent_at,
        .last_seen = NO_TIME,
        .path = first->path,
        .library_id = first->library_id,
        .pid = first->pid,
    };
    call_site_id_counts_add(&occurrence.call_sites, first->call_site_id);
    for (size_t i = 0; i < sequence->count; i++) {
        const struct call_summary *call = sequence->calls[i];
        const struct cost cost = summary_compute_cost(call, occurrence.last_seen);
        cost_add(&occurrence.cost, &cost);
        occurrence.last_seen = call->replied_at;
        occurrence.bytes += (uint64_t)call->request_bytes + call->reply_bytes;
        occurrence.has_many_servers |= call->path->server != first->path->server;
        if (!aggregate_has_step(&occurrence, rule_get_shape(context, call->shape)))
            aggregate_add_step(context, &occurrence, call->shape);
    }
    return occurrence;
}

static bool needs_sample(const struct aggregate *aggregate, uint64_t size)
{
    return !aggregate->sample || aggregate->sample->size < size;
}

static void replace_sample(struct aggregate *aggregate, struct sample *sample)
{
    aggregate_offer_sample(aggregate, sample);
    sample_release(sample);
}

void rule_add_run(const struct rule_context *context, const struct aggregate *occurrence,
                  const struct run *run)
{
    struct aggregate *aggregate = rule_add_occurrence(context, occurrence);
    if (needs_sample(aggregate, run->command_count))
        replace_sample(aggregate, run_create_sample(run));
}

void rule_add_sequence(const struct rule_context *context, const struct aggregate *occurrence,
                       const struct call_sequence *sequence)
{
    struct aggregate *aggregate = rule_add_occurrence(context, occurrence);
    if (needs_sample(aggregate, sequence->count))
        replace_sample(aggregate, call_sequence_create_sample(sequence));
}

size_t aggregates_count_shared_steps(const struct aggregate *first, const struct aggregate *second)
{
    size_t count = 0;
    for (size_t i = 0; i < first->step_count; i++)
        count += aggregate_has_step(second, first->steps[i]);
    return count;
}
