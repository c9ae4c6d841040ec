/* What the sequence detector tells the rules. */
#pragma once

#include "analyze/sequence/call_window.h"
#include "analyze/state/sample.h"
#include "model/call_site.h"

enum { MAX_RUN_STEPS = 16 };

/* How a run is known to come from one caller. A verdict accepts or rejects each class. */
enum run_class {
    RUN_UNATTRIBUTED, /* it is not; concurrent callers may have swapped runs */
    RUN_LISTED,       /* one reply listed its keys, or a hook named its caller */
    /* Nothing of its shape overlapped it, and its pauses were steady. One class for each factor of
     * 4 in length: below 16, 64 and 256 iterations, and longer. */
    RUN_SERIAL,
    RUN_CLASS_COUNT = RUN_SERIAL + 4,
};

struct step_count {
    shape_id shape;
    uint64_t call_count, iteration_count;
    uint64_t root_count; /* iterations that it began */
    uint64_t fill_count; /* calls that wrote a key that the iteration had missed */
};

/* The sums over the iterations of one or more runs. */
struct run_totals {
    uint64_t iteration_count;
    uint64_t element_count, item_count;
    uint64_t key_change_count; /* iterations with another key than the one before */
    uint64_t other_size_count; /* iterations with another argument count than the one before */
    uint64_t overlap_count;    /* iterations that ran at the same time as another of the shape */
    uint64_t uncertain_count, fresh_count; /* calls with those summary flags */
    uint64_t request_bytes;
    uint64_t stage_count; /* the round trips that one batch of each run needs */
    size_t step_count;
    struct step_count steps[MAX_RUN_STEPS]; /* in the order of their first calls */
};

/* Returns whether the runs work on one collection, rather than on many keys. */
static inline bool run_totals_has_one_key(const struct run_totals *totals)
{
    return totals->key_change_count * 4 <= totals->iteration_count;
}

void step_count_add(struct step_count *into, const struct step_count *from);
/* Returns the entry for `shape`, which is added if needed, or NULL if `totals` is full. */
struct step_count *run_totals_get_step(struct run_totals *totals, shape_id shape);
void run_totals_merge(struct run_totals *into, const struct run_totals *from);

/* At least thresholds.loop_repeats iterations, each of which started after the previous one ended.
 */
struct run {
    uint32_t evidence_id; /* of the verdict that will decide on it */
    enum run_class class;
    shape_id source; /* of the reply that listed its keys, or 0 */
    uint32_t library_id, pid;
    struct call_site_id_counts call_sites; /* of the first call of each iteration */
    bool has_many_servers;
    struct network_path *path;
    nanos started_at, ended_at;
    uint64_t command_count, round_trip_count, bytes;
    struct cost cost;
    struct run_totals totals;
    struct call_window *window;
    call_position last_root;
};

/* Returns a sample of the earliest calls of `run` that are still known. */
struct sample *run_create_sample(const struct run *run);

/* Calls of one caller, each of which waited for the reply to the one before. */
struct call_sequence {
    const struct call_summary *calls[MAX_RUN_STEPS];
    size_t count;
};

struct sample *call_sequence_create_sample(const struct call_sequence *sequence);

/* Returns the cost of `call` to a caller whose previous reply was captured at `replied_at`, or
 * NO_TIME if `call` is its first. */
struct cost summary_compute_cost(const struct call_summary *call, nanos replied_at);

enum loop_evidence {
    EVIDENCE_NONE,
    EVIDENCE_LIST,        /* a reply listed the keys */
    EVIDENCE_SERIAL_RUNS, /* runs that independent requests would hardly give */
    EVIDENCE_TIMING,      /* sends follow replies more often than they precede them */
    EVIDENCE_WEAK_TIMING, /* the same, but close to the limit or with replies that need no wait */
    EVIDENCE_CONNECTION,  /* each connection repeats the shape while the others send other shapes */
};

/* The decision on the runs with `evidence_id` since the previous verdict. */
struct loop_verdict {
    uint32_t evidence_id;
    unsigned accepted_classes; /* a bit for each enum run_class */
    enum loop_evidence evidence;
    double certain_share;            /* of the accepted commands, by the statistical tests */
    const char *inconclusive_reason; /* NULL if a loop is shown or ruled out */
};

enum sequence_event_type {
    SEQUENCE_LOOP_RUN,      /* `run`, whose iterations could be sent together */
    SEQUENCE_CHAINED_RUN,   /* `run`, in which each key comes from the previous reply */
    SEQUENCE_VERDICT,       /* `verdict` */
    SEQUENCE_INDEPENDENT,   /* `sequence`, whose calls could be sent together */
    SEQUENCE_CHAIN,         /* `sequence`, in which each key comes from the previous reply */
    SEQUENCE_REPEATED_READ, /* `sequence` of a read and one that repeats it, or overlaps it */
    SEQUENCE_EVENT_COUNT,
};

struct sequence_event {
    enum sequence_event_type type;
    union {
        const struct run *run;
        const struct call_sequence *sequence;
        const struct loop_verdict *verdict;
    };
};

struct sequence_sink {
    void (*handle_event)(void *context, const struct sequence_event *event);
    void *context;
};
