/* The result of comparing two reports. diff/ computes it and report/ writes it. Every string is
 * printable UTF-8. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "model/snapshot.h"

/* BEFORE or AFTER: the parts of a JSON report that a comparison uses. Start from {0}. */
struct diff_input {
    const char *name;
    bool saw_redis, complete, has_replies;
    bool from_run, starts_mid_connection, ends_mid_connection; /* as in struct snapshot */
    bool may_be_from_run;            /* a live report that was saved before `from_run` existed */
    const char *inconclusive_reason; /* from capture_status_get_inconclusive_reason(), or NULL */
    const char *other_traffic;       /* what an input without Redis traffic held, or NULL */
    uint64_t calls, inferred_calls, round_trips;
    double batched_calls; /* `calls`, with each run of a loop or sequence counted as one call */
    nanos start, duration, waiting, avoidable, rtt, assumed_rtt; /* or NO_TIME */
    /* Only id, rule, severity, steps, source, call sites, counts, times and fix text are set. */
    struct finding *findings;
    size_t finding_count;
    struct inconclusive_shape *inconclusive;
    size_t inconclusive_count;
    struct map patterns; /* struct pattern_row, by the hash of its pattern */
    struct arena arena;
};

/* In display order. */
enum change_type {
    CHANGE_NEW,
    CHANGE_WORSE,
    CHANGE_UNKNOWN,
    CHANGE_BETTER,
    CHANGE_GONE,
    CHANGE_SAME
};
enum { CHANGE_TYPE_COUNT = CHANGE_SAME + 1, DIFF_MAX_NOTES = 12 };

struct finding_change {
    enum change_type type;
    const struct finding *before; /* the sum of all matching findings, or NULL if none matches */
    const struct finding *after;  /* or NULL */
    const char *reason;           /* explains `type`; may be NULL */
};

struct diff {
    const struct diff_input *before, *after;
    bool same_work; /* both inputs come from `run`, so their absolute counts are comparable */
    struct finding_change *changes; /* by type, then in report order */
    size_t change_count;
    size_t count_by_type[CHANGE_TYPE_COUNT];
    const char *headline;
    const char *gate_error;            /* why --fail-on must exit with an error, or NULL */
    const char *notes[DIFF_MAX_NOTES]; /* why the inputs may not be comparable */
    size_t note_count;
    struct arena arena;
};

const char *change_type_get_name(enum change_type type);

/* Returns the finding in AFTER if there is one, else the finding in BEFORE. */
const struct finding *change_get_finding(const struct finding_change *change);

/* Counts the new and worse findings whose severity in AFTER is at least `min_severity`. */
size_t diff_count_regressions(const struct diff *diff, enum severity min_severity);

/* Returns the saturated sum of two durations. An operand that is NO_TIME is ignored. */
nanos diff_add_durations(nanos a, nanos b);
