#include "analyze/stats/shape_stats.h"

#include <stdlib.h>

#include "base/memory.h"

struct shape_stats *shape_stats_create(const struct exchange *example)
{
    struct shape_stats *stats = NEW(struct shape_stats);
    stored_exchange_set(&stats->example, example, &(struct endpoint){0});
    return stats;
}

static void free_stats(struct shape_stats *stats)
{
    if (!stats)
        return;
    counters_free(&stats->counters);
    free(stats->example.buffer);
    free(stats);
}

static void merge_stats(struct shape_stats *into, const struct shape_stats *from)
{
    counters_merge(&into->counters, &from->counters);
    if (from->example.exchange.replied_at < into->example.exchange.replied_at)
        stored_exchange_set(&into->example, &from->example.exchange, &from->example.client);
}

void shape_stats_evict(struct shape_stats_table *table, struct shape *shape)
{
    struct shape_stats *stats = table->by_index[shape->index];
    if (!stats)
        return;
    const struct shape *resolved = shape_resolve(shape);
    if (resolved != shape) {
        merge_stats(shape_stats_get(table, resolved, &stats->example.exchange), stats);
    } else {
        const size_t id = shape->command->id;
        if (!table->evicted[id])
            table->evicted[id] = NEW(struct counters);
        table->evicted_commands[id] = shape->command;
        table->evicted_shape_count++;
        counters_merge(table->evicted[id], &stats->counters);
    }
    table->by_index[shape->index] = NULL;
    free_stats(stats);
}

void shape_stats_table_free(struct shape_stats_table *table)
{
    for (size_t i = 0; i < COUNT_OF(table->by_index); i++)
        free_stats(table->by_index[i]);
    for (size_t i = 0; i < COUNT_OF(table->evicted); i++) {
        if (table->evicted[i])
            counters_free(table->evicted[i]);
        free(table->evicted[i]);
    }
}

/* Shares `stats` while it is the only contribution to `entry`. */
static void add_to_entry(struct resolved_entry *entry, struct shape_stats *stats)
{
    if (!entry->stats) {
        entry->stats = stats;
        return;
    }
    if (!entry->is_copy) {
        const struct shape_stats *shared = entry->stats;
        *entry = (struct resolved_entry){shape_stats_create(&shared->example.exchange), true};
        merge_stats(entry->stats, shared);
    }
    merge_stats(entry->stats, stats);
}

struct resolved_stats resolved_stats_create(const struct shape_stats_table *table,
                                            const struct shape_table *shapes)
{
    struct resolved_stats resolved = {.count = shape_table_get_index_count(shapes)};
    resolved.by_index = memory_allocate(resolved.count, sizeof *resolved.by_index);
    for (size_t i = 0; i < resolved.count; i++)
        if (table->by_index[i])
            add_to_entry(
                &resolved.by_index[shape_resolve(shape_table_get_shape_at(shapes, i))->index],
                table->by_index[i]);
    return resolved;
}

const struct shape_stats *resolved_stats_get(const struct resolved_stats *resolved,
                                             struct shape *shape)
{
    /* A general shape whose merge was undone has no calls of its own. */
    static const struct shape_stats empty;
    const struct shape_stats *stats = resolved->by_index[shape_resolve(shape)->index].stats;
    return stats ? stats : &empty;
}

void resolved_stats_free(struct resolved_stats *resolved)
{
    for (size_t i = 0; i < resolved->count; i++)
        if (resolved->by_index[i].is_copy)
            free_stats(resolved->by_index[i].stats);
    free(resolved->by_index);
}
