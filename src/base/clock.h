/* Time in nanoseconds: a duration, or a timestamp since the Unix epoch. */
#pragma once

#include <stdint.h>
#include <time.h>

typedef int64_t nanos;

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

static inline double to_seconds(nanos time)
{
    return (double)time / (double)SECOND;
}

/* For timeouts and benchmarks only: analysis uses packet timestamps. */
static inline nanos clock_read(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}
