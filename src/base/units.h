/* Formatting and parsing of counts, sizes, durations and ratios. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"

/* Returned by value, so that format_count(n).text can be a printf argument. */
struct label {
    char text[64];
};

struct label format_count(uint64_t count);        /* 12,345 */
struct label format_short_count(uint64_t count);  /* 12.3k */
struct label format_size(uint64_t bytes);         /* 1.50 MiB */
struct label format_duration(nanos duration);     /* 1.05 ms */
struct label format_microseconds(uint64_t count); /* 1.05 ms, from 1050 */
struct label format_percent(double ratio);        /* 97%, from 0.97 */
/* "1 key", "2,000 keys": for nouns whose plural adds an s. */
struct label format_quantity(uint64_t count, const char *noun);

bool parse_count(const char *string, uint64_t *count);
bool parse_size(const char *string, uint64_t *bytes);     /* 512, 64k, 1MiB: powers of 1,024 */
bool parse_duration(const char *string, nanos *duration); /* 250us, 2ms, 5m; seconds if bare */
bool parse_ratio(const char *string, double *ratio);      /* 25% or 0.25 */
