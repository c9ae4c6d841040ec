/* Tracks the amounts exported for each finding. If they exceed the finding's current totals, its
 * traffic has usually moved to a related finding, so the excess is transferred there. */
#include "report/metrics/counter_deltas.h"

#include <stdlib.h>

#include "base/glob.h"
#include "base/hash.h"
#include "base/memory.h"

/* Findings that are kept while absent from snapshots, since they may reappear. */
enum { MAX_ABSENT_FINDINGS = 2048 };

struct finding_counters {
    uint64_t key;
    uint64_t exported[FINDING_COUNTER_COUNT];
    uint64_t current_total[FINDING_COUNTER_COUNT],
        previous_total[FINDING_COUNTER_COUNT]; /* in the previous snapshot */
    nanos first_seen, last_seen;
    bool is_present, was_present;
    size_t step_count;
    char steps[]; /* the step texts, each NUL-terminated */
};

static struct finding_counters *get_counters(struct counter_deltas *deltas,
                                             const struct finding *finding)
{
    const uint64_t key = hash_pair(hash_bytes(finding->id, strlen(finding->id)),
                                   hash_bytes(finding->shape, strlen(finding->shape)));
    struct finding_counters *counters = map_get(&deltas->by_finding, key);
    if (counters)
        return counters;
    size_t size = 0;
    for (size_t i = 0; i < finding->step_count; i++)
        size += strlen(finding->steps[i].text) + 1;
    counters = memory_allocate(1, sizeof *counters + size);
    counters->key = key;
    counters->step_count = finding->step_count;
    char *end = counters->steps;
    for (size_t i = 0; i < finding->step_count; i++)
        end = stpcpy(end, finding->steps[i].text) + 1;
    map_put(&deltas->by_finding, key, counters);
    return counters;
}

static void record_finding(struct finding_counters *counters, const struct finding *finding)
{
    /* The analyzer evicted the finding and detected it again. */
    if (!counters->is_present && finding->first_seen > counters->last_seen)
        memset(counters->exported, 0, sizeof counters->exported);
    /* Savings of low confidence are excluded, as in the report's summary. */
    if (finding->confidence != CONFIDENCE_LOW)
        counters->current_total[FINDING_COUNTER_SAVING] += (uint64_t)MAX(finding->saving, 0);
    counters->current_total[FINDING_COUNTER_OCCURRENCES] += finding->occurrences;
    counters->current_total[FINDING_COUNTER_COMMANDS] += finding->commands;
    counters->first_seen = finding->first_seen;
    counters->last_seen = finding->last_seen;
    counters->is_present = true;
}

static bool has_common_step(const struct finding_counters *a, const struct finding_counters *b)
{
    const char *a_step = a->steps;
    for (size_t i = 0; i < a->step_count; i++, a_step += strlen(a_step) + 1) {
        const char *b_step = b->steps;
        for (size_t j = 0; j < b->step_count; j++, b_step += strlen(b_step) + 1)
            if (glob_matches(a_step, bytes_from_string(b_step)) ||
                glob_matches(b_step, bytes_from_string(a_step)))
                return true;
    }
    return false;
}

static uint64_t subtract_saturated(uint64_t value, uint64_t over)
{
    return value > over ? value - over : 0;
}

static uint64_t get_transferable(const struct finding_counters *from,
                                 const struct finding_counters *to, enum finding_counter counter)
{
    /* If `to` already existed and `from` did not just shrink, the growth of `to` is its own. */
    if (to->was_present && from->current_total[counter] >= from->previous_total[counter])
        return 0;
    return MIN(subtract_saturated(from->exported[counter], from->current_total[counter]),
               subtract_saturated(to->current_total[counter], to->exported[counter]));
}

static void transfer_excess(struct finding_counters *from, struct finding_counters *to)
{
    uint64_t any = 0;
    for (enum finding_counter counter = 0; counter < FINDING_COUNTER_COUNT; counter++)
        any |= get_transferable(from, to, counter);
    /* A finding that started after `from` ended cannot contain its traffic. */
    if (!any || to->first_seen > from->last_seen || !has_common_step(from, to))
        return;
    for (enum finding_counter counter = 0; counter < FINDING_COUNTER_COUNT; counter++) {
        const uint64_t amount = get_transferable(from, to, counter);
        from->exported[counter] -= amount;
        to->exported[counter] += amount;
    }
}

static bool has_excess(const struct finding_counters *counters)
{
    for (enum finding_counter counter = 0; counter < FINDING_COUNTER_COUNT; counter++)
        if (counters->exported[counter] > counters->current_total[counter])
            return true;
    return false;
}

static int compare_by_last_seen(const void *a, const void *b)
{
    const nanos first = (*(struct finding_counters *const *)a)->last_seen;
    const nanos second = (*(struct finding_counters *const *)b)->last_seen;
    return COMPARE(second, first);
}

static void evict_absent_findings(struct counter_deltas *deltas)
{
    struct finding_counters **absent =
        memory_allocate(deltas->by_finding.count + 1, sizeof(struct finding_counters *));
    size_t count = 0;
    struct finding_counters *counters = NULL;
    for (size_t at = 0; (counters = map_next(&deltas->by_finding, &at));)
        if (!counters->is_present)
            absent[count++] = counters;
    qsort(absent, count, sizeof(struct finding_counters *), compare_by_last_seen);
    for (size_t i = 0, kept = 0; i < count; i++) {
        if (has_excess(absent[i]) && kept++ < MAX_ABSENT_FINDINGS)
            continue;
        map_remove(&deltas->by_finding, absent[i]->key);
        free(absent[i]);
    }
    free(absent);
}

void counter_deltas_update(struct counter_deltas *deltas, const struct snapshot *snapshot,
                           struct finding_increment *increments)
{
    struct finding_counters *counters = NULL;
    for (size_t at = 0; (counters = map_next(&deltas->by_finding, &at));) {
        memcpy(counters->previous_total, counters->current_total, sizeof counters->current_total);
        memset(counters->current_total, 0, sizeof counters->current_total);
        counters->was_present = counters->is_present;
        counters->is_present = false;
    }
    const size_t count = snapshot->finding_count;
    struct finding_counters **current =
        memory_allocate(count + 1, sizeof(struct finding_counters *));
    for (size_t i = 0; i < count; i++) {
        current[i] = get_counters(deltas, &snapshot->findings[i]);
        record_finding(current[i], &snapshot->findings[i]);
    }
    for (size_t at = 0; (counters = map_next(&deltas->by_finding, &at));)
        for (size_t i = 0; i < count && has_excess(counters); i++)
            transfer_excess(counters, current[i]);

    for (size_t i = 0; i < count; i++)
        for (enum finding_counter counter = 0; counter < FINDING_COUNTER_COUNT; counter++) {
            increments[i].values[counter] = subtract_saturated(current[i]->current_total[counter],
                                                               current[i]->exported[counter]);
            current[i]->exported[counter] += increments[i].values[counter];
        }
    free(current);
    evict_absent_findings(deltas);
}

void counter_deltas_free(struct counter_deltas *deltas)
{
    map_free(&deltas->by_finding, free);
}
