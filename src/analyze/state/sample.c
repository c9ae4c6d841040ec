#include "analyze/state/sample.h"

#include <stdlib.h>

#include "analyze/state/peers.h"
#include "base/memory.h"

struct sample *sample_create(void)
{
    return sample_retain(NEW(struct sample));
}

void sample_add_exchange(struct sample *sample, const struct exchange *exchange,
                         const struct endpoint *client, shape_id shape)
{
    if (sample->count == MAX_SAMPLE_EXCHANGES)
        return;
    stored_exchange_set(&sample->exchanges[sample->count], exchange, client);
    sample->shapes[sample->count++] = shape;
}

void sample_add_call(struct sample *sample, const struct call *call)
{
    const struct endpoint client = {call->path->client->address, call->client_port};
    sample_add_exchange(sample, call->exchange, &client, call->exact_shape->id);
}

void sample_add_from_sample(struct sample *sample, const struct sample *from, size_t index)
{
    const struct stored_exchange *stored = &from->exchanges[index];
    sample_add_exchange(sample, &stored->exchange, &stored->client, from->shapes[index]);
}

struct sample *sample_create_from_call(const struct call *call, uint64_t size)
{
    struct sample *sample = sample_create();
    sample_add_call(sample, call);
    sample->size = size;
    sample->commands = 1;
    sample->round_trips = 1;
    sample->elapsed = exchange_get_latency(call->exchange);
    return sample;
}

struct sample *sample_copy(const struct sample *sample)
{
    if (!sample)
        return NULL;
    struct sample *copy = NEW(struct sample);
    *copy = *sample;
    copy->reference_count = 1;
    copy->count = 0;
    memset(copy->exchanges, 0, sizeof copy->exchanges);
    for (size_t i = 0; i < sample->count; i++)
        sample_add_from_sample(copy, sample, i);
    return copy;
}

struct sample *sample_retain(struct sample *sample)
{
    if (sample)
        sample->reference_count++;
    return sample;
}

void sample_release(struct sample *sample)
{
    if (!sample || --sample->reference_count)
        return;
    for (size_t i = 0; i < sample->count; i++)
        free(sample->exchanges[i].buffer);
    free(sample);
}
