#include "analyze/findings/aggregate.h"

#include <stdlib.h>

#include "analyze/findings/rule.h"
#include "base/hash.h"
#include "base/memory.h"

static uint64_t compute_key(const struct aggregate *aggregate)
{
    uint64_t steps = 0;
    for (size_t i = 0; i < aggregate->step_count; i++)
        steps += aggregate->steps[i]->hash *
                 (aggregate->is_cyclic || aggregate->is_unordered ? 1 : 2 * i + 1);
    return hash_pair(steps + aggregate->variant, (uintptr_t)aggregate->rule + aggregate->scope);
}

struct aggregate *aggregate_table_find(const struct aggregate_table *table,
                                       const struct aggregate *key)
{
    if (LIKELY(!table->settings->call_contexts))
        return map_get(&table->by_key, compute_key(key));
    struct aggregate classified = *key;
    call_site_classify_occurrence(table->settings, &classified);
    return map_get(&table->by_key, compute_key(&classified));
}

static void set_shape_once(const struct aggregate *aggregate, struct shape **field,
                           struct shape *shape)
{
    if (*field || !shape)
        return;
    *field = shape;
    if (aggregate->holds_pins)
        shape_pin(shape);
}

static void add_client(struct aggregate *aggregate, struct network_path *path)
{
    for (size_t i = 0; path && i < MAX_LISTED_CLIENTS; i++) {
        if (!aggregate->client_paths[i])
            aggregate->client_paths[i] = aggregate->holds_pins ? path_pin(path) : path;
        if (aggregate->client_paths[i]->client == path->client)
            return;
    }
}

static void add_process(struct aggregate *aggregate, const struct process_count *added)
{
    if (!aggregate->processes)
        aggregate->processes = NEW(struct process_counts);
    struct process_counts *counts = aggregate->processes;
    size_t index = 0;
    while (index < counts->count && counts->entries[index].process.pid != added->process.pid)
        index++;
    if (index < counts->count)
        counts->entries[index].commands += added->commands;
    else if (index < MAX_LISTED_PROCESSES)
        counts->entries[counts->count++] = *added;
}

static void merge_processes(struct aggregate *into, const struct aggregate *from)
{
    for (size_t i = 0; from->processes && i < from->processes->count; i++)
        add_process(into, &from->processes->entries[i]);
    if (from->processes || !from->path->client->process.pid)
        return;
    struct process_count added = {from->path->client->process, from->commands};
    added.process.pid = from->pid ? from->pid : added.process.pid;
    add_process(into, &added);
}

static void vote_for_library(struct aggregate *into, const struct aggregate *from)
{
    const uint64_t votes = MAX(from->library_votes, 1);
    if (!from->library_id)
        return;
    if (from->library_id == into->library_id) {
        into->library_votes += votes;
    } else if (votes > into->library_votes) {
        into->library_id = from->library_id;
        into->library_votes = votes - into->library_votes;
    } else {
        into->library_votes -= votes;
    }
}

void aggregate_offer_sample(struct aggregate *aggregate, struct sample *sample)
{
    if (!sample || (aggregate->sample && aggregate->sample->size >= sample->size))
        return;
    sample_release(aggregate->sample);
    aggregate->sample = sample_retain(sample);
}

static void merge_totals(const struct rule *rule, void *into, const void *from)
{
    if (rule->merge_totals) {
        rule->merge_totals(into, from);
        return;
    }
    for (size_t i = 0; i < rule->totals_size / sizeof(uint64_t); i++)
        ((uint64_t *)into)[i] += ((const uint64_t *)from)[i];
}

void aggregate_merge(const struct aggregate_table *table, struct aggregate *into,
                     const struct aggregate *from)
{
    if (!from->path)
        return;
    into->first_seen = into->path ? MIN(into->first_seen, from->first_seen) : from->first_seen;
    into->last_seen = MAX(into->last_seen, from->last_seen);
    set_shape_once(into, &into->source, from->source);
    into->has_many_servers |= from->has_many_servers;
    into->occurrences += from->occurrences;
    into->commands += from->commands;
    into->round_trips += from->round_trips;
    into->bytes += from->bytes;
    into->largest = MAX(into->largest, from->largest);
    if (from->totals)
        merge_totals(from->rule, into->totals, from->totals);
    cost_add(&into->cost, &from->cost);
    aggregate_offer_sample(into, from->sample);
    vote_for_library(into, from);
    if (UNLIKELY(table->settings->call_contexts))
        call_site_counts_merge(table->settings, into, from);
    if (into->is_in_table || into->processes)
        merge_processes(into, from);

    if (from->client_paths[0]) {
        for (size_t i = 0; i < MAX_LISTED_CLIENTS; i++)
            add_client(into, from->client_paths[i]);
        for (size_t i = 0; i < COUNT_OF(into->client_bits); i++)
            into->client_bits[i] |= from->client_bits[i];
        for (size_t i = 0; i < COUNT_OF(into->recent_shares); i++)
            recent_share_merge(&into->recent_shares[i], &from->recent_shares[i]);
        bucket_set_merge(&into->active_buckets, from->active_buckets, table->timeline);
    } else {
        const uint64_t serial = from->path->client->host_serial;
        into->client_bits[serial / 64 % COUNT_OF(into->client_bits)] |= UINT64_C(1) << serial % 64;
        add_client(into, from->path);
        bucket_set_add_range(&into->active_buckets, table->timeline, from->first_seen,
                             from->last_seen);
    }
    into->path = into->client_paths[0];
}

static void free_aggregate(void *value)
{
    struct aggregate *aggregate = value;
    sample_release(aggregate->sample);
    free(aggregate->processes);
    free(aggregate->site_counts);
    free(aggregate);
}

static void delete_aggregate(struct aggregate_table *table, struct aggregate *aggregate)
{
    map_remove(&table->by_key, compute_key(aggregate));
    if (aggregate->holds_pins) {
        for (size_t i = 0; i < aggregate->step_count; i++)
            shape_unpin(aggregate->steps[i]);
        if (aggregate->source)
            shape_unpin(aggregate->source);
        for (size_t i = 0; i < MAX_LISTED_CLIENTS; i++)
            path_unpin(aggregate->client_paths[i]);
    }
    free_aggregate(aggregate);
}

static void evict_aggregate(struct aggregate_table *table, struct aggregate *aggregate)
{
    table->evicted_occurrences += aggregate->is_tentative ? 0 : MAX(aggregate->occurrences, 1);
    delete_aggregate(table, aggregate);
}

void aggregate_table_remove(struct aggregate_table *table, struct aggregate *aggregate)
{
    size_t index = --table->count;
    while (table->aggregates[index] != aggregate)
        index--;
    memmove((void *)&table->aggregates[index], (void *)&table->aggregates[index + 1],
            (table->count - index) * sizeof(struct aggregate *));
    delete_aggregate(table, aggregate);
}

/* Both order pointers into table->aggregates. This one groups by rule and tentativeness. */
static int compare_class_then_age(const void *a, const void *b)
{
    const struct aggregate *first = **(struct aggregate * *const *)a;
    const struct aggregate *second = **(struct aggregate * *const *)b;
    int order = COMPARE(second->is_tentative, first->is_tentative);
    if (!order && first->rule != second->rule)
        order = strcmp(first->rule->info.name, second->rule->info.name);
    return order ? order : COMPARE(first->last_used, second->last_used);
}

static int compare_commands_then_age(const void *a, const void *b)
{
    const struct aggregate *first = **(struct aggregate * *const *)a;
    const struct aggregate *second = **(struct aggregate * *const *)b;
    const int order = COMPARE(first->commands, second->commands);
    return order ? order : COMPARE(first->last_used, second->last_used);
}

/* Evicts a quarter of the largest class, so that a rule with many aggregates cannot evict those
 * of other rules: of the less recently used half of that class, the half with the fewest commands.
 */
static void evict_aggregates(struct aggregate_table *table)
{
    struct aggregate ***slots = memory_allocate(table->count, sizeof *slots);
    for (size_t i = 0; i < table->count; i++)
        slots[i] = &table->aggregates[i];
    qsort((void *)slots, table->count, sizeof *slots, compare_class_then_age);
    struct aggregate ***largest = slots;
    size_t largest_count = 0;
    for (size_t start = 0, end = 0; start < table->count; start = end) {
        const struct aggregate *first = *slots[start];
        while (end < table->count && (*slots[end])->rule == first->rule &&
               (*slots[end])->is_tentative == first->is_tentative)
            end++;
        if (end - start > largest_count) {
            largest = slots + start;
            largest_count = end - start;
        }
    }
    qsort((void *)largest, largest_count / 2, sizeof *slots, compare_commands_then_age);
    for (size_t i = 0; i < largest_count / 4; i++) {
        evict_aggregate(table, *largest[i]);
        *largest[i] = NULL;
    }
    free((void *)slots);

    size_t remaining_count = 0;
    for (size_t i = 0; i < table->count; i++)
        if (table->aggregates[i])
            table->aggregates[remaining_count++] = table->aggregates[i];
    table->count = remaining_count;
}

static struct aggregate *create_aggregate(struct aggregate_table *table,
                                          const struct aggregate *occurrence, uint64_t key)
{
    if (table->count >= MAX_AGGREGATES && !table->is_copy)
        evict_aggregates(table);
    struct aggregate *aggregate =
        memory_allocate(1, sizeof *aggregate + occurrence->rule->totals_size);
    aggregate->rule = occurrence->rule;
    aggregate->variant = occurrence->variant;
    aggregate->scope = occurrence->scope;
    aggregate->is_cyclic = occurrence->is_cyclic;
    aggregate->is_unordered = occurrence->is_unordered;
    aggregate->is_tentative = occurrence->is_tentative;
    aggregate->totals = aggregate + 1;
    aggregate->is_in_table = true;
    aggregate->holds_pins = !table->is_copy;
    aggregate->step_count = occurrence->step_count;
    for (size_t i = 0; i < occurrence->step_count; i++)
        set_shape_once(aggregate, &aggregate->steps[i], occurrence->steps[i]);
    map_put(&table->by_key, key, aggregate);
    RESERVE(table->aggregates, table->capacity, table->count + 1);
    table->aggregates[table->count++] = aggregate;
    return aggregate;
}

static bool has_unresolved_step(const struct aggregate *aggregate)
{
    for (size_t i = 0; i < aggregate->step_count; i++)
        if (shape_resolve(aggregate->steps[i]) != aggregate->steps[i])
            return true;
    return false;
}

/* Steps that resolve to the same shape become one. */
static void resolve_steps(struct aggregate *aggregate)
{
    const size_t count = aggregate->step_count;
    aggregate->step_count = 0;
    for (size_t i = 0; i < count; i++) {
        struct shape *shape = shape_resolve(aggregate->steps[i]);
        if (!aggregate_has_step(aggregate, shape))
            aggregate->steps[aggregate->step_count++] = shape;
    }
}

struct aggregate *aggregate_table_add(struct aggregate_table *table,
                                      const struct aggregate *occurrence)
{
    const bool has_call_sites = table->settings->call_contexts != NULL;
    struct aggregate resolved;
    if (UNLIKELY(has_unresolved_step(occurrence) || has_call_sites)) {
        resolved = *occurrence;
        if (has_unresolved_step(occurrence))
            resolve_steps(&resolved);
        if (has_call_sites)
            call_site_classify_occurrence(table->settings, &resolved);
        occurrence = &resolved;
    }
    const uint64_t key = compute_key(occurrence);
    struct aggregate *aggregate = map_get(&table->by_key, key);
    if (!aggregate)
        aggregate = create_aggregate(table, occurrence, key);
    aggregate->last_used = ++table->clock;
    aggregate_merge(table, aggregate, occurrence);
    return aggregate;
}

struct aggregate_table aggregate_table_copy(const struct aggregate_table *table)
{
    struct aggregate_table copy = {
        .settings = table->settings, .timeline = table->timeline, .is_copy = true};
    for (size_t i = 0; i < table->count; i++)
        aggregate_table_add(&copy, table->aggregates[i]);
    return copy;
}

void aggregate_table_free(struct aggregate_table *table)
{
    map_free(&table->by_key, free_aggregate);
    free((void *)table->aggregates);
}

bool aggregate_has_step(const struct aggregate *aggregate, const struct shape *shape)
{
    for (size_t i = 0; i < aggregate->step_count; i++)
        if (aggregate->steps[i] == shape)
            return true;
    return false;
}

static bool aggregate_has_client(const struct aggregate *aggregate, const struct client *client)
{
    for (size_t i = 0; i < MAX_LISTED_CLIENTS && aggregate->client_paths[i]; i++)
        if (aggregate->client_paths[i]->client == client)
            return true;
    return false;
}

bool aggregates_share_client(const struct aggregate *first, const struct aggregate *second)
{
    for (size_t i = 0; i < MAX_LISTED_CLIENTS && first->client_paths[i]; i++)
        if (aggregate_has_client(second, first->client_paths[i]->client))
            return true;
    return false;
}

bool transactions_are_similar(const struct aggregate *larger, const struct aggregate *smaller)
{
    size_t shared_count = 0;
    for (size_t i = 1; i + 1 < smaller->step_count; i++)
        shared_count += aggregate_has_step(larger, smaller->steps[i]);
    return shared_count * 2 + MULTI_AND_EXEC_COUNT >= smaller->step_count &&
           aggregates_share_client(larger, smaller);
}

bool aggregates_share_variant(const struct aggregate *first, const struct aggregate *second)
{
    return first->variant == second->variant;
}
