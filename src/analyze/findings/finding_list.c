#include "analyze/findings/finding_list.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "analyze/findings/advice/advice.h"
#include "base/hash.h"
#include "base/memory.h"

enum { MAX_FINDINGS = 500, ID_MASK = 0xffffff };

/* Until a handshake or an ACK measured the RTT, the application's pauses counted as network time.
 */
static void correct_network_cost(struct aggregate *aggregate)
{
    if (aggregate->client_paths[1] || aggregate->has_many_servers ||
        !aggregate->path->to_client.measured)
        return;
    const nanos network = path_get_rtt(aggregate->path) * (nanos)aggregate->round_trips;
    const nanos excess = aggregate->cost.network - network;
    if (network == 0 || excess <= network)
        return;
    aggregate->cost.network -= excess;
    aggregate->cost.removable -= excess;
    aggregate->cost.application += excess;
}

/* Orders pointers into aggregate_table.aggregates by descending commands, then by position. */
static int compare_commands(const void *a, const void *b)
{
    struct aggregate **first = *(struct aggregate * *const *)a;
    struct aggregate **second = *(struct aggregate * *const *)b;
    const int order = COMPARE((*second)->commands, (*first)->commands);
    return order ? order : COMPARE(first, second);
}

static void merge_same_causes(const struct rule_context *context, struct aggregate **const *slots,
                              size_t count)
{
    for (size_t smaller = 1; smaller < count; smaller++)
        for (size_t larger = 0; larger < smaller; larger++) {
            struct aggregate *into = *slots[larger];
            struct aggregate *from = *slots[smaller];
            if (into->is_merged || into->scope != from->scope ||
                !context->rule->has_same_cause(into, from))
                continue;
            /* The sample must match the steps of `into`. */
            struct aggregate without_sample = *from;
            without_sample.sample = NULL;
            aggregate_merge(context->aggregates, into, &without_sample);
            if (into->is_cyclic && into->step_count < MAX_STEPS &&
                !aggregate_has_step(into, from->steps[0]))
                into->steps[into->step_count++] = from->steps[0];
            from->is_merged = true;
            break;
        }
}

void finding_list_apply_rule(const struct rule_context *context)
{
    const struct aggregate_table *table = context->aggregates;
    struct aggregate ***slots = memory_allocate(table->count, sizeof *slots);
    size_t count = 0;
    for (size_t i = 0; i < table->count; i++)
        if (table->aggregates[i]->rule == context->rule) {
            correct_network_cost(table->aggregates[i]);
            slots[count++] = &table->aggregates[i];
        }
    qsort((void *)slots, count, sizeof *slots, compare_commands);
    if (context->rule->has_same_cause)
        merge_same_causes(context, slots, count);
    struct rule_context scoped_context = *context;
    for (size_t i = 0; i < count; i++) {
        scoped_context.scope = (*slots[i])->scope;
        if (!(*slots[i])->is_merged)
            context->rule->build_finding(&scoped_context, *slots[i]);
    }
    free((void *)slots);
}

/* Hashes the masked steps, so that --values changes no id. */
static void set_id(struct finding_builder *builder)
{
    struct finding *finding = &builder->finding;
    const struct aggregate *aggregate = &builder->aggregate;
    struct text text = {0};
    uint64_t steps_hash = 0;
    for (size_t i = 0; i < aggregate->step_count; i++) {
        text.size = 0;
        shape_add_text(&text, shape_resolve(aggregate->steps[i]), false);
        const uint64_t hash = hash_bytes(text.data, text.size);
        steps_hash = aggregate->is_cyclic ? steps_hash + hash : hash_pair(steps_hash, hash);
    }
    text.size = 0;
    text_printf(&text, "%s %s %" PRIx64, finding->rule->name, builder->kind ? builder->kind : "",
                steps_hash);
    snprintf(finding->id, sizeof finding->id, "%06" PRIx64,
             hash_bytes(text.data, text.size) & ID_MASK);
    text_free(&text);
}

static int compare_gain(const void *a, const void *b)
{
    const struct finding_builder *first = *(const struct finding_builder *const *)a;
    const struct finding_builder *second = *(const struct finding_builder *const *)b;
    const struct finding *x = &first->finding;
    const struct finding *y = &second->finding;
    int order = COMPARE(x->severity == SEVERITY_INFO, y->severity == SEVERITY_INFO);
    order = order ? order : COMPARE(MAX(second->gain, y->saving), MAX(first->gain, x->saving));
    order = order ? order : COMPARE(y->severity, x->severity);
    order = order ? order : COMPARE(y->commands, x->commands);
    return order ? order : strcmp(x->id, y->id);
}

static void limit_confidence_by_pairing(struct finding_builder *builder)
{
    const struct trace *trace = &builder->finding.captured;
    size_t assumed_count = 0;
    for (size_t i = 0; i < trace->entry_count; i++)
        assumed_count += (trace->entries[i].raw->flags & EXCHANGE_PAIRING_ASSUMED) != 0;
    if (builder->finding.confidence == CONFIDENCE_HIGH && assumed_count * 2 > trace->entry_count)
        finding_set_confidence(builder, CONFIDENCE_MEDIUM,
                               "the capture began within this busy connection, so the pairing of "
                               "its commands and replies is assumed");
}

static void add_to_snapshot(struct finding_builder *builder, const struct settings *settings,
                            struct snapshot *snapshot)
{
    struct savings_summary *savings = &snapshot->savings;
    struct finding *finding = &builder->finding;
    if (finding->last_seen < snapshot->start)
        return;
    if (builder->aggregate.scope == SITE_IGNORED || settings_is_ignored(settings, finding)) {
        savings->ignored_count++;
        return;
    }
    savings->by_severity[finding->severity]++;
    if (finding->confidence != CONFIDENCE_LOW && builder->avoidable_round_trips) {
        savings->avoidable += MAX(finding->saving, 0);
        savings->avoidable_round_trips += builder->avoidable_round_trips;
        savings->handshakes += builder->handshakes;
        savings->handshake_time += builder->handshake_time;
        savings->waiting_in_findings += builder->waiting;
    }
    if (snapshot->finding_count == MAX_FINDINGS)
        return;
    limit_confidence_by_pairing(builder);
    finding->shape = join_step_texts(finding->steps, finding->step_count, &snapshot->arena);
    advice_generate_fix(finding, settings->library ? settings->library : finding->hooked_library,
                        &snapshot->arena);
    snapshot->findings[snapshot->finding_count++] = *finding;
}

static void demote_fixture_finding(struct finding_builder *builder)
{
    struct finding *finding = &builder->finding;
    finding->severity = SEVERITY_INFO;
    finding->evidence_count = MIN(finding->evidence_count, MAX_EVIDENCE - 1);
    finding_add_evidence(builder, "sent while tests were set up or torn down");
}

/* An id has one finding: the application's if there is one, else the fixtures'. */
static bool is_superseded(const struct finding_list *list, const struct finding_builder *builder)
{
    for (size_t i = 0; builder->aggregate.scope != SITE_APPLICATION && i < list->count; i++)
        if (list->builders[i]->aggregate.scope < builder->aggregate.scope &&
            strcmp(list->builders[i]->finding.id, builder->finding.id) == 0)
            return true;
    return false;
}

void finding_list_finish(struct finding_list *list, const struct settings *settings)
{
    struct snapshot *snapshot = list->snapshot;
    if (list->count == 0)
        return;
    for (size_t i = 0; i < list->count; i++) {
        set_id(list->builders[i]);
        if (list->builders[i]->aggregate.scope == SITE_FIXTURE)
            demote_fixture_finding(list->builders[i]);
    }
    qsort((void *)list->builders, list->count, sizeof(struct finding_builder *), compare_gain);
    snapshot->findings = arena_allocate(&snapshot->arena, MIN(list->count, MAX_FINDINGS),
                                        sizeof *snapshot->findings);
    for (size_t i = 0; i < list->count; i++)
        if (!is_superseded(list, list->builders[i]))
            add_to_snapshot(list->builders[i], settings, snapshot);
    free((void *)list->builders);

    const size_t *counts = snapshot->savings.by_severity;
    const size_t omitted_count = counts[SEVERITY_INFO] + counts[SEVERITY_WARNING] +
                                 counts[SEVERITY_CRITICAL] - snapshot->finding_count;
    if (omitted_count)
        capture_status_add_diagnostic(&snapshot->capture_status, DIAGNOSTIC_INFO,
                                      "findings-left-out", omitted_count,
                                      "%s with the least gain are counted but not listed",
                                      format_quantity(omitted_count, "finding").text);
}
