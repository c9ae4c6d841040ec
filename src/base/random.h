/* A seeded sequence for synthetic data and property tests. Not for secrets. */
#pragma once

#include "base/hash.h"

struct random {
    uint64_t seed, counter;
};

static inline uint64_t random_next(struct random *random)
{
    return hash_pair(random->seed, random->counter++);
}

static inline uint64_t random_next_below(struct random *random, uint64_t limit)
{
    return random_next(random) % limit;
}
