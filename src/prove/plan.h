/* Converts a finding into a workload and the variants in which to send it. */
#pragma once

#include "prove/workload.h"

enum variant_method {
    METHOD_PIPELINE,  /* `size` commands per round trip: 1 is a loop */
    METHOD_BATCH,     /* `size` units per command */
    METHOD_RECONNECT, /* a loop that keeps opening connections */
    METHOD_SCAN,      /* pages of `size` */
    METHOD_KEYS,
};

struct prove_variant {
    enum variant_method method;
    double size; /* the captured mean need not be an integer */
};

/* Initialize with {0}. `variants` is parallel to the experiment's `measurements`. */
struct prove_plan {
    struct workload workload;
    struct prove_variant variants[MAX_VARIANTS];
    const struct command *batch;
    bool in_transactions;                     /* each pipeline is wrapped in MULTI and EXEC */
    size_t setup_count, calls_per_connection; /* of each new connection */
    const struct command *scan;
    size_t scan_size;  /* keys or members that a scan covers */
    const char *match; /* the pattern of KEYS and of its SCAN, or NULL */
};

/* Fills `plan`, and the labels and notes of `experiment` with strings in `arena`. Returns false if
 * the finding cannot be measured on `target`. */
bool plan_create(struct prove_plan *plan, struct experiment *experiment,
                 const struct target_server *target, struct arena *arena, struct error *error);

/* Returns whether merging calls like `call` into `batch` keeps their meaning. */
bool plan_can_merge_call(const struct command *batch, const struct prove_call *call);

/* Appends the calls of `variant` to `list`. */
void plan_generate_calls(const struct prove_plan *plan, const struct prove_variant *variant,
                         struct call_list *list);

void experiment_add_note(struct experiment *experiment, const char *note);
