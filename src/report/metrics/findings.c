#include "report/metrics/findings.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "report/layout.h"
#include "report/metrics/exposition.h"

enum { MAX_PATTERN_WIDTH = 100 };

bool metrics_is_known_command(const char *name)
{
    const size_t length = strcspn(name, " ");
    const struct command *command = command_find((struct bytes){(const uint8_t *)name, length});
    if (command && name[length])
        command = command_find_subcommand(command, bytes_from_string(name + length + 1));
    return command != NULL;
}

/* A `pattern` without a wildcard is a complete key, so only its namespace is exported: queue:* for
 * queue:mail. */
static void add_pattern(struct text *text, const char *pattern)
{
    if (strchr(pattern, '*') || strcmp(pattern, METRICS_OTHER) == 0) {
        layout_add_clipped(text, pattern, MAX_PATTERN_WIDTH);
        return;
    }
    const size_t namespace = strcspn(pattern, ":/|");
    if (pattern[namespace] && pattern[namespace + 1] && namespace < MAX_PATTERN_WIDTH)
        text_add_bytes(text, pattern, namespace + 1);
    text_add_char(text, '*');
}

void metrics_add_step_labels(struct text *labels, const struct step *steps, size_t step_count)
{
    size_t index = 0;
    while (index < step_count && !steps[index].pattern)
        index++;
    const char *command = "";
    struct text pattern = {0};
    if (step_count)
        command = steps[index % step_count].command;
    if (index < step_count)
        add_pattern(&pattern, steps[index].pattern);
    exposition_add_label(labels, "command",
                         !step_count || metrics_is_known_command(command) ? command
                                                                          : METRICS_OTHER);
    exposition_add_label(labels, "pattern", text_get_string(&pattern));
    text_free(&pattern);
}

struct finding_series {
    uint64_t totals[FINDING_COUNTER_COUNT];
    bool is_present, was_present; /* in the latest snapshot, and in the one before */
    enum severity severity;
    nanos last_seen;
    char labels[];
};

static const struct {
    const char *name, *help;
    double unit;
} families[FINDING_COUNTER_COUNT] = {
    [FINDING_COUNTER_SAVING] = {"avoidable_wait_seconds_total",
                                "Waiting that the fix would remove.", (double)SECOND},
    [FINDING_COUNTER_OCCURRENCES] = {"finding_occurrences_total",
                                     "Separate occurrences of findings.", 1},
    [FINDING_COUNTER_COMMANDS] = {"finding_commands_total", "Commands within findings.", 1},
};

/* Removes the least recently seen series that is in neither this snapshot nor the previous one.
 * Returns false if there is none. */
static bool evict_series(struct finding_metrics *metrics)
{
    struct finding_series **oldest = NULL;
    for (size_t i = 0; i < metrics->count; i++) {
        struct finding_series **series = &metrics->series[i];
        if (!(*series)->is_present && !(*series)->was_present &&
            (!oldest || (*series)->last_seen < (*oldest)->last_seen))
            oldest = series;
    }
    if (!oldest)
        return false;
    map_remove(&metrics->by_labels, hash_bytes((*oldest)->labels, strlen((*oldest)->labels)));
    free(*oldest);
    *oldest = metrics->series[--metrics->count];
    return true;
}

static struct finding_series *get_series(struct finding_metrics *metrics,
                                         const struct finding *finding)
{
    struct text labels = {0};
    exposition_add_label(&labels, "rule", finding->rule->name);
    const size_t rule_label_size = labels.size;
    metrics_add_step_labels(&labels, finding->steps, finding->step_count);
    if (metrics->count >= MAX_FINDING_SERIES &&
        !map_get(&metrics->by_labels, hash_bytes(labels.data, labels.size)) &&
        !evict_series(metrics)) {
        labels.size = rule_label_size;
        exposition_add_label(&labels, "command", METRICS_OTHER);
        exposition_add_label(&labels, "pattern", METRICS_OTHER);
    }
    const uint64_t key = hash_bytes(labels.data, labels.size);
    struct finding_series *series = map_get(&metrics->by_labels, key);
    if (!series) {
        series = memory_allocate(1, sizeof *series + labels.size + 1);
        memcpy(series->labels, labels.data, labels.size);
        map_put(&metrics->by_labels, key, series);
        metrics->series = memory_grow(metrics->series, &metrics->capacity, metrics->count + 1,
                                      sizeof(struct finding_series *));
        metrics->series[metrics->count++] = series;
    }
    text_free(&labels);
    return series;
}

void finding_metrics_update(struct finding_metrics *metrics, const struct snapshot *snapshot)
{
    struct finding_increment *increments =
        memory_allocate(snapshot->finding_count + 1, sizeof *increments);
    counter_deltas_update(&metrics->deltas, snapshot, increments);
    for (size_t i = 0; i < metrics->count; i++) {
        metrics->series[i]->was_present = metrics->series[i]->is_present;
        metrics->series[i]->is_present = false;
    }
    for (size_t i = 0; i < snapshot->finding_count; i++) {
        const struct finding *finding = &snapshot->findings[i];
        struct finding_series *series = get_series(metrics, finding);
        for (enum finding_counter counter = 0; counter < FINDING_COUNTER_COUNT; counter++)
            series->totals[counter] += increments[i].values[counter];
        /* If findings share labels, the gauges describe the most recent of the most severe. */
        if (!series->is_present || finding->severity > series->severity ||
            (finding->severity == series->severity && finding->last_seen > series->last_seen)) {
            series->severity = finding->severity;
            series->last_seen = finding->last_seen;
        }
        series->is_present = true;
    }
    free(increments);
}

void finding_metrics_add_samples(struct text *page, const struct finding_metrics *metrics)
{
    struct finding_series *const *all_series = metrics->series;
    for (enum finding_counter counter = 0; counter < FINDING_COUNTER_COUNT; counter++) {
        exposition_declare_metric(page, families[counter].name, families[counter].help);
        for (size_t i = 0; i < metrics->count; i++)
            if (all_series[i]->totals[counter])
                exposition_add_sample(page, families[counter].name, all_series[i]->labels,
                                      (double)all_series[i]->totals[counter] /
                                          families[counter].unit);
    }
    exposition_declare_metric(page, "finding_severity",
                              "0 for info, 1 for warning, 2 for critical.");
    for (size_t i = 0; i < metrics->count; i++)
        if (all_series[i]->is_present)
            exposition_add_sample(page, "finding_severity", all_series[i]->labels,
                                  all_series[i]->severity);
    exposition_declare_metric(page, "finding_last_seen_timestamp_seconds",
                              "When a finding last occurred.");
    for (size_t i = 0; i < metrics->count; i++)
        if (all_series[i]->is_present)
            exposition_add_sample(page, "finding_last_seen_timestamp_seconds",
                                  all_series[i]->labels, to_seconds(all_series[i]->last_seen));
}

void finding_metrics_free(struct finding_metrics *metrics)
{
    counter_deltas_free(&metrics->deltas);
    map_free(&metrics->by_labels, free);
    free(metrics->series);
}
