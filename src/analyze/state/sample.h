/* The first exchanges of one occurrence. Reference-counted, so that aggregates can share one. */
#pragma once

#include "analyze/state/call.h"
#include "analyze/state/stored_exchange.h"

enum { MAX_SAMPLE_EXCHANGES = 16 };

struct sample {
    size_t reference_count, count;
    struct stored_exchange exchanges[MAX_SAMPLE_EXCHANGES];
    shape_id shapes[MAX_SAMPLE_EXCHANGES]; /* exact shapes */
    /* Of the whole occurrence. */
    uint64_t size; /* in the rule's unit; an aggregate keeps the sample with the largest */
    uint64_t commands, round_trips;
    nanos elapsed;
};

/* Returns an empty sample with one reference. */
struct sample *sample_create(void);
/* Returns a sample of an occurrence that consists of `call`. */
struct sample *sample_create_from_call(const struct call *call, uint64_t size);

/* These three do nothing if `sample` is full. */
void sample_add_exchange(struct sample *sample, const struct exchange *exchange,
                         const struct endpoint *client, shape_id shape);
void sample_add_call(struct sample *sample, const struct call *call);
void sample_add_from_sample(struct sample *sample, const struct sample *from, size_t index);

/* These three accept NULL. */
struct sample *sample_copy(const struct sample *sample);
struct sample *sample_retain(struct sample *sample);
void sample_release(struct sample *sample);
