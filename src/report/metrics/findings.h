/* Metric series by rule, command and key pattern. Their counters never decrease. */
#pragma once

#include "base/text.h"
#include "report/metrics/counter_deltas.h"

/* At this count, a new series replaces one whose finding has disappeared. If there is none, its
 * finding goes to the overflow series of its rule. */
enum { MAX_FINDING_SERIES = 500 };

/* The label value for everything that has no series of its own. */
#define METRICS_OTHER "(other)"

/* Start from {0}. */
struct finding_metrics {
    struct counter_deltas deltas;
    struct map by_labels;
    struct finding_series **series;
    size_t count, capacity;
};

/* Whether `name` is in the command table. Other names come from the wire, so they are unbounded in
 * number and may be secrets. */
bool metrics_is_known_command(const char *name);

/* Appends the labels `command` and `pattern` of the first of `steps` that has a key, else of the
 * first step. */
void metrics_add_step_labels(struct text *labels, const struct step *steps, size_t step_count);

void finding_metrics_update(struct finding_metrics *metrics, const struct snapshot *snapshot);
void finding_metrics_add_samples(struct text *page, const struct finding_metrics *metrics);
void finding_metrics_free(struct finding_metrics *metrics);
