/* Runs scripted traffic through the decoder and the analyzer, and checks the findings. */
#pragma once

#include "analyze/simulator.h"

struct analysis {
    /* Set before the run. */
    const char *const *options; /* names and values in turn, ending with NULL; or NULL */
    struct server_features features;
    struct text monitor_log; /* read after the capture */
    bool interactive, snapshots_throughout, from_run;
    nanos clock_resolution;
    /* If set, gives the process of each connection, as a tracing source would. */
    struct process_info (*get_process)(const struct endpoint *client);

    struct snapshot *snapshot;
    struct snapshot *recent; /* if interactive */
};

/* Frees `builder`. */
void analysis_run(struct analysis *analysis, struct capture_builder *builder);
struct analysis analyze_capture(struct capture_builder *builder);
struct analysis analyze_simulation(struct simulator *simulator);
void analysis_free(struct analysis *analysis);

/* Fails the test unless exactly one finding has `rule`, and its shape is `shape`. */
const struct finding *expect_finding(const struct analysis *analysis, const char *rule,
                                     const char *shape);
/* Like expect_finding(), and no other finding may be a warning. */
const struct finding *expect_only_finding(const struct analysis *analysis, const char *rule,
                                          const char *shape);
void expect_no_warning(const struct analysis *analysis);
void expect_no_finding(const struct analysis *analysis, const char *rule);
/* Fails the test unless a sentence of the evidence of `finding` contains `text`. */
void expect_evidence(const struct finding *finding, const char *text);

void expect_near(double value, double expected, double tolerance);
