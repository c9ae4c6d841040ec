/* `prove`: measures each finding's workload as captured, as advised and in other variants. */
#pragma once

#include <stdio.h>

#include "model/snapshot.h"
#include "report/reporter.h"
#include "server/url.h"

/* What may be sent to the server. */
enum server_access {
    ACCESS_READ_ONLY, /* a named server: bounded reads of the captured keys */
    ACCESS_SCRATCH,   /* a named server: also writes, on keys under a random prefix */
    ACCESS_PRIVATE,   /* a temporary server */
};

enum variant_role { VARIANT_OTHER, VARIANT_CAPTURED, VARIANT_ADVISED };

/* Times are medians over the runs, or NO_TIME. */
struct measurement {
    const char *label;
    enum variant_role role;
    const char *skipped; /* the reason, or NULL */
    size_t batch_size;   /* 0 unless it is one of the batch sizes that are compared */
    uint64_t round_trips;
    nanos elapsed, projected, server_cpu, probe_latency;
    size_t runs;
    bool extrapolated; /* a run hit the time limit */
};

enum { MAX_VARIANTS = 10, MAX_NOTES = 8 };

struct experiment {
    const struct finding *finding;
    const char *skipped;  /* why nothing was measured, or NULL */
    const char *workload; /* "500 commands" */
    const char *notes[MAX_NOTES];
    size_t note_count;
    struct measurement measurements[MAX_VARIANTS];
    size_t measurement_count;

    nanos predicted_saving;                       /* scaled to `workload`, or NO_TIME */
    const struct measurement *captured, *advised; /* both NULL unless both were measured */
    nanos measured_saving, projected_saving;      /* of advised over captured; may be negative */
    nanos projected_rtt;                          /* NO_TIME if the finding has none */
    size_t best_batch_size;
};

/* Initialize with {0}, and free `arena` afterwards. Points into the snapshot. */
struct proof {
    enum server_access access;
    const char *server, *version; /* NULL if unused or unknown */
    const char *prefix;           /* of the scratch keys */
    nanos rtt;
    struct experiment *experiments;
    size_t experiment_count;
    size_t untried_count; /* findings after the last experiment */
    struct arena arena;
};

struct prove_options {
    const struct url *url; /* NULL for a private server */
    bool scratch;
    const char *finding_id; /* NULL for the top findings */
    bool all_findings;
    bool (*is_interrupted)(void);
};

/* Runs an experiment for each selected finding of `snapshot`, then removes the temporary server and
 * all generated keys. On failure, `proof` holds the finished experiments. */
bool prove_findings(const struct snapshot *snapshot, const struct prove_options *options,
                    struct proof *proof, struct error *error);

void proof_write_text(FILE *out, const struct proof *proof, struct report_options style);
void proof_write_json(FILE *out, const struct proof *proof);
