/* Arithmetic on counts. */
#pragma once

#include <stdint.h>

static inline uint64_t divide_rounding_up(uint64_t count, uint64_t divisor)
{
    return (count + divisor - 1) / divisor;
}

/* Rounds to the nearest integer. `count` must not be 0. */
static inline uint64_t compute_mean(uint64_t sum, uint64_t count)
{
    return (sum + count / 2) / count;
}

/* Returns 0 if `whole` is 0. */
static inline double compute_ratio(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}
