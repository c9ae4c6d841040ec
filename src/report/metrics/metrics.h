/* Successive snapshots of one capture as Prometheus metrics; doc/prometheus.md lists them. */
#pragma once

#include "report/metrics/findings.h"

/* Start from {0}. */
struct metrics {
    struct finding_metrics findings;
    nanos waiting; /* the maximum over all snapshots, since a counter must not decrease */
};

/* Updates `metrics` from `snapshot`, which has SCOPE_TOTAL, and appends all samples to `page`. */
void metrics_render(struct metrics *metrics, const struct snapshot *snapshot, struct text *page);
void metrics_free(struct metrics *metrics);
