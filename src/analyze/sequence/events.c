#include "analyze/sequence/events.h"

void step_count_add(struct step_count *into, const struct step_count *from)
{
    into->call_count += from->call_count;
    into->iteration_count += from->iteration_count;
    into->root_count += from->root_count;
    into->fill_count += from->fill_count;
}

struct step_count *run_totals_get_step(struct run_totals *totals, shape_id shape)
{
    for (size_t i = 0; i < totals->step_count; i++)
        if (totals->steps[i].shape == shape)
            return &totals->steps[i];
    if (totals->step_count == MAX_RUN_STEPS)
        return NULL;
    totals->steps[totals->step_count] = (struct step_count){.shape = shape};
    return &totals->steps[totals->step_count++];
}

void run_totals_merge(struct run_totals *into, const struct run_totals *from)
{
    into->iteration_count += from->iteration_count;
    into->element_count += from->element_count;
    into->item_count += from->item_count;
    into->key_change_count += from->key_change_count;
    into->other_size_count += from->other_size_count;
    into->overlap_count += from->overlap_count;
    into->uncertain_count += from->uncertain_count;
    into->fresh_count += from->fresh_count;
    into->request_bytes += from->request_bytes;
    into->stage_count += from->stage_count;
    for (size_t i = 0; i < from->step_count; i++) {
        struct step_count *step = run_totals_get_step(into, from->steps[i].shape);
        if (step)
            step_count_add(step, &from->steps[i]);
    }
}

struct cost summary_compute_cost(const struct call_summary *call, nanos replied_at)
{
    if (replied_at != NO_TIME && !(call->flags & SUMMARY_NEW_ROUND_TRIP))
        return path_compute_cost(call->path, MAX(call->replied_at - replied_at, 0), false);
    const nanos sent_at = call->flags & SUMMARY_PROBED ? call->exchange->sent_at : call->sent_at;
    struct cost cost = path_compute_cost(call->path, MAX(call->replied_at - sent_at, 0), true);
    if (replied_at != NO_TIME)
        path_add_gap_cost(call->path, call->sent_at - replied_at, &cost);
    return cost;
}

/* On a multiplexed connection, a sample shows the round trips of one caller. */
static void add_to_sample(struct sample *sample, const struct call_summary *call)
{
    struct exchange exchange = *call->exchange;
    if (call->flags & SUMMARY_NEW_ROUND_TRIP)
        exchange.flags |= EXCHANGE_STARTS_ROUND_TRIP;
    sample_add_exchange(sample, &exchange,
                        &(struct endpoint){call->path->client->address, call->client_port},
                        call->shape);
}

struct sample *run_create_sample(const struct run *run)
{
    call_position roots[MAX_SAMPLE_EXCHANGES];
    size_t root_count = 0;
    for (const struct call_summary *root = window_get_call(run->window, run->last_root); root;
         root = window_get_call(run->window, root->previous_in_run))
        roots[root_count++ % MAX_SAMPLE_EXCHANGES] = root->position;

    struct sample *sample = sample_create();
    for (size_t i = root_count; i > 0 && sample->count < MAX_SAMPLE_EXCHANGES; i--)
        for (const struct call_summary *call =
                 window_get_call(run->window, roots[(i - 1) % MAX_SAMPLE_EXCHANGES]);
             call; call = window_get_call(run->window, call->next_in_iteration))
            add_to_sample(sample, call);
    sample->size = sample->commands = run->command_count;
    sample->round_trips = run->round_trip_count;
    sample->elapsed = cost_get_elapsed(&run->cost);
    return sample;
}

struct sample *call_sequence_create_sample(const struct call_sequence *sequence)
{
    struct sample *sample = sample_create();
    for (size_t i = 0; i < sequence->count; i++)
        add_to_sample(sample, sequence->calls[i]);
    sample->size = sample->commands = sample->round_trips = sequence->count;
    sample->elapsed = sequence->calls[sequence->count - 1]->replied_at -
                      sequence->calls[0]->sent_at + path_get_client_rtt(sequence->calls[0]->path);
    return sample;
}
