/* The counters and the example call of each shape. */
#pragma once

#include "analyze/keys/shapes.h"
#include "analyze/state/stored_exchange.h"
#include "analyze/stats/counters.h"

struct shape_stats {
    struct counters counters;
    struct stored_exchange example; /* the first call */
};

/* Counts each call under its exact shape, since shape_resolve() may change. Initialize with {0}. */
struct shape_stats_table {
    struct shape_stats *by_index[SHAPE_INDEX_LIMIT]; /* NULL before a shape's first call */
    struct counters *evicted[MAX_COMMAND_IDS];       /* of evicted shapes, by command id */
    const struct command *evicted_commands[MAX_COMMAND_IDS];
    uint64_t evicted_shape_count;
};

struct shape_stats *shape_stats_create(const struct exchange *example);

/* Returns the entry of `shape`; a new one takes `exchange` as its example. */
static inline struct shape_stats *shape_stats_get(struct shape_stats_table *table,
                                                  const struct shape *shape,
                                                  const struct exchange *exchange)
{
    struct shape_stats **stats = &table->by_index[shape->index];
    if (UNLIKELY(!*stats))
        *stats = shape_stats_create(exchange);
    return *stats;
}

/* Moves the counts of `shape` to shape_resolve(shape), or to `evicted` if that is `shape`. */
void shape_stats_evict(struct shape_stats_table *table, struct shape *shape);
void shape_stats_table_free(struct shape_stats_table *table);

/* For one snapshot: each shape's entry merged into that of its resolved shape. */
struct resolved_stats {
    struct resolved_entry {
        struct shape_stats *stats; /* NULL for a shape that resolves to another, or has no calls */
        bool is_copy;
    } * by_index;
    size_t count;
};

struct resolved_stats resolved_stats_create(const struct shape_stats_table *table,
                                            const struct shape_table *shapes);
/* Returns the entry of shape_resolve(shape); all zero if no call resolves to it. */
const struct shape_stats *resolved_stats_get(const struct resolved_stats *resolved,
                                             struct shape *shape);
void resolved_stats_free(struct resolved_stats *resolved);
