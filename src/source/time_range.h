/* The time range that --from, --to and --duration select. */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "base/units.h"

struct time_range {
    const char *from_text, *to_text; /* the option values, or NULL */
    nanos duration;                  /* 0 for no limit */
    bool is_resolved;
    nanos from, to; /* both inclusive; valid if `is_resolved` */
};

/* Fails if a text is not a time, or if `range` is empty for every possible capture start. */
bool time_range_validate(const struct time_range *range, struct error *error);

/* Sets `from` and `to`. Offsets and times of day are relative to `capture_start`. */
void time_range_resolve(struct time_range *range, nanos capture_start);

/* Formats `time` as local time with its zone, in a form that --from accepts. */
struct label time_range_format_time(nanos time);
