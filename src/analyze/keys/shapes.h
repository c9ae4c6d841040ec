/* A shape is a command on a key pattern: what one line of the application looks like. It is
 * identity only; other modules keep their data in arrays by its index. */
#pragma once

#include "analyze/keys/pattern_learner.h"
#include "analyze/keys/shape_cache.h"

enum { SHAPE_LIMIT = 8192, SCRIPT_NAME_SIZE = 40 };
/* Shapes without a key, overflow shapes and generalizations are added even at SHAPE_LIMIT. */
enum { SHAPE_INDEX_LIMIT = 2 * SHAPE_LIMIT };
/* A shape that was looked up within this many calls is never evicted. */
enum { SHAPE_PROTECTED_CALLS = 65536 };
enum { SIGHTING_SLOTS = 16384 };

/* A shape's index and generation; never 0. Unlike a pointer, it stays safe after an eviction. */
typedef uint32_t shape_id;

struct shape {
    const struct command *command;
    struct pattern *pattern; /* NULL without a key, and in an overflow shape */
    struct shape *general;   /* what it belongs to by the current rules, or NULL; pinned */
    uint64_t hash;
    uint64_t last_call; /* the table's call_count at its latest lookup */
    uint32_t index;     /* below SHAPE_INDEX_LIMIT; reused after an eviction */
    shape_id id;
    uint32_t pin_count;
    uint32_t id_correction; /* from its id hash to that of `general` */
    struct id_profile id_profile;
    struct bytes first_key;
    bool overflow; /* stands for every pattern of its command that the table did not admit */
    uint8_t script_size;
    uint8_t script[SCRIPT_NAME_SIZE]; /* a script's hash, a function's name, or "*" */
};

/* Start from {0}. */
struct shape_table {
    uint64_t call_count;
    struct shape_cache cache;
    struct pattern_learner learner;
    struct map by_hash;
    struct shape **all; /* by index; NULL where a shape was evicted */
    size_t count, capacity;
    shape_id *free_ids;
    size_t free_id_count, free_id_capacity;
    size_t script_shape_count, shapes_at_inference;
    uint64_t next_eviction_call;
    uint8_t sightings[SIGHTING_SLOTS]; /* of shapes and scripts that are not admitted yet */
    size_t sighting_count;
};

/* Begins to look up the shape of `exchange`, and prefetches what that needs. The key must lie in a
 * batch, which has readable bytes around it. */
void shape_table_prepare_lookup(const struct shape_table *table, const struct exchange *exchange,
                                struct shape_lookup *lookup);
/* Returns the most specific shape of `exchange`, which shape_resolve() may generalize. The result
 * does not depend on how long ago `lookup` was prepared. */
struct shape *shape_table_finish_lookup(struct shape_table *table, const struct exchange *exchange,
                                        struct shape_lookup *lookup);

/* Reports that one caller sent `shapes` consecutively, so that words in which they differ are
 * likely to be ids. Returns whether that changed the rules that shape_resolve() follows. */
bool shape_table_hint_siblings(struct shape_table *table, struct shape *const *shapes,
                               size_t count);

/* Learns from the latest keys at once. Call it at the end of the input. */
void shape_table_finish_learning(struct shape_table *table);

typedef void shape_callback(void *context, struct shape *shape);

/* If `table` is short of space, frees its least recently used shapes that are neither pinned nor
 * protected, and calls `on_eviction` just before freeing each. Call it between exchanges. */
void shape_table_evict_shapes(struct shape_table *table, shape_callback *on_eviction,
                              void *context);

void shape_table_free(struct shape_table *table);

/* Returns one more than the highest index that has been in use. */
static inline size_t shape_table_get_index_count(const struct shape_table *table)
{
    return table->count;
}

/* Returns NULL if no shape has `index`. */
static inline struct shape *shape_table_get_shape_at(const struct shape_table *table, size_t index)
{
    return index < table->count ? table->all[index] : NULL;
}

/* Returns NULL if `id` is 0 or its shape was evicted. */
static inline struct shape *shape_table_get_shape(const struct shape_table *table, shape_id id)
{
    struct shape *shape = shape_table_get_shape_at(table, id % SHAPE_INDEX_LIMIT);
    return shape && shape->id == id ? shape : NULL;
}

/* Prevents the eviction of `shape` until a matching shape_unpin(). */
static inline void shape_pin(struct shape *shape)
{
    shape->pin_count++;
}

static inline void shape_unpin(struct shape *shape)
{
    shape->pin_count--;
}

/* Returns the shape that `shape` belongs to by what is known now. A later call may give another. */
static inline struct shape *shape_resolve(struct shape *shape)
{
    while (shape->general)
        shape = shape->general;
    return shape;
}

/* Returns the sum of hash_id() over the ids of `key`; 0 if it has none. `shape` is what
 * shape_table_finish_lookup() returned for `key`. */
static inline uint32_t shape_hash_key_id(const struct shape *shape, struct bytes key)
{
    return pattern_hash_ids(shape->pattern, key);
}

/* Returns what to add to shape_hash_key_id() of `shape` to get that of shape_resolve(shape). */
static inline uint32_t shape_get_id_correction(const struct shape *shape)
{
    uint32_t correction = 0;
    for (; shape->general; shape = shape->general)
        correction += shape->id_correction;
    return correction;
}

static inline bool shape_has_command(const struct shape *shape, enum command_id id)
{
    return shape->command->id == id;
}

/* If `shapes` have one command and script, and their patterns differ in exactly one word, returns a
 * shape in `arena` with a wildcard for that word; otherwise NULL. The result is in no table, and
 * has the index and id of the first of `shapes`. */
struct shape *shape_generalize_siblings(struct shape *const *shapes, size_t count,
                                        struct arena *arena);

/* Like shape_generalize_siblings(), but the result is in `table`, and patterns that differ in
 * several words keep their common prefix. Also returns NULL if `table` is full. */
struct shape *shape_table_add_common_shape(struct shape_table *table, struct shape *const *shapes,
                                           size_t count);

/* Adds the masked pattern, such as "user:*:profile"; nothing for a shape without a key. */
void shape_add_pattern(struct text *text, const struct shape *shape, bool show_values);
/* Adds the command, the script and the masked pattern: "GET user:*:profile". */
void shape_add_text(struct text *text, const struct shape *shape, bool show_values);
