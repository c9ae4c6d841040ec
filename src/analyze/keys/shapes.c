#include "analyze/keys/shapes.h"

#include <stdlib.h>

#include "base/memory.h"
#include "model/arguments.h"
#include "privacy/privacy.h"

enum { SHOWN_HASH_SIZE = 8 };

/* Shares of SHAPE_LIMIT. Below the first, the keys of a tentative rule get shapes of their own, so
 * that undoing the rule restores their counts. From the last, a new shape must recur to get in. */
enum {
    MAX_SHAPES_FOR_TENTATIVE_RULES = SHAPE_LIMIT / 4,
    SHAPES_AFTER_EVICTION = SHAPE_LIMIT / 2,
    MIN_SHAPES_FOR_EVICTION = SHAPE_LIMIT / 8 * 5,
    MAX_FREELY_ADMITTED_SHAPES = SHAPE_LIMIT / 4 * 3,
};
/* Each this many further shapes need one more sighting, so the rest is kept for busy shapes. */
enum { SHAPES_PER_SIGHTING = 128 };
/* In a crowded table, keys must not wait long for their rule, since each takes a shape. */
enum { MAX_SHAPES_BETWEEN_INFERENCES = 48 };
/* Beyond this, a script that is seen once counts as "*": its text probably includes its data. */
enum { MAX_FREELY_ADMITTED_SCRIPTS = 256 };

/* What identifies a shape. */
struct shape_identity {
    const struct command *command;
    struct bytes script;
    struct bytes pattern; /* `data` is NULL without a pattern */
    bool overflow;
};

static uint64_t hash_identity(const struct shape_identity *identity)
{
    const struct bytes pattern = identity->pattern;
    const uint64_t parts[] = {identity->command->id, identity->overflow,
                              pattern.data ? hash_bytes(pattern.data, pattern.size) : 0,
                              hash_bytes(identity->script.data, identity->script.size)};
    return hash_bytes(parts, sizeof parts);
}

static void assign_index(struct shape_table *table, struct shape *shape)
{
    if (table->free_id_count) {
        shape->id = table->free_ids[--table->free_id_count] + SHAPE_INDEX_LIMIT;
    } else {
        RESERVE(table->all, table->capacity, table->count + 1);
        shape->id = (shape_id)table->count++;
    }
    /* Generation 0 is skipped, also when the generation wraps. */
    shape->id += shape->id < SHAPE_INDEX_LIMIT ? SHAPE_INDEX_LIMIT : 0;
    shape->index = shape->id % SHAPE_INDEX_LIMIT;
    table->all[shape->index] = shape;
}

/* Finds or adds the shape of `identity`. `key` is one of its keys. */
static struct shape *intern_shape(struct shape_table *table, const struct shape_identity *identity,
                                  struct bytes key)
{
    const uint64_t hash = hash_identity(identity);
    struct shape *shape = map_get(&table->by_hash, hash);
    if (shape)
        return shape;
    const struct bytes text = identity->pattern;
    shape = memory_allocate(1, sizeof *shape + sizeof(struct pattern) + text.size + key.size);
    *shape = (struct shape){.command = identity->command,
                            .hash = hash,
                            .last_call = table->call_count,
                            .overflow = identity->overflow,
                            .script_size = (uint8_t)identity->script.size};
    if (identity->script.size) {
        memcpy(shape->script, identity->script.data, identity->script.size);
        table->script_shape_count++;
    }
    if (text.data) {
        shape->pattern = (struct pattern *)(shape + 1);
        pattern_init(shape->pattern, text);
        shape->first_key =
            (struct bytes){memcpy(shape->pattern->bytes + text.size, key.data, key.size), key.size};
    }
    assign_index(table, shape);
    map_put(&table->by_hash, hash, shape);
    return shape;
}

static struct shape *intern_overflow_shape(struct shape_table *table, const struct command *command)
{
    return intern_shape(table, &(struct shape_identity){.command = command, .overflow = true},
                        (struct bytes){0});
}

static void set_general(struct shape *shape, struct shape *general)
{
    if (shape->general) {
        /* A call of `shape` was also one of its general shape, which other modules may hold. */
        shape->general->last_call = MAX(shape->general->last_call, shape->last_call);
        shape_unpin(shape->general);
    }
    shape->general = general;
    if (general) {
        shape_pin(general);
        shape->id_correction = shape_hash_key_id(general, shape->first_key) -
                               shape_hash_key_id(shape, shape->first_key);
    }
}

/* Points `shape`, which has a pattern, to what the current rules make of it. */
static void apply_rules(struct shape_table *table, struct shape *shape)
{
    const struct bytes text = pattern_get_bytes(shape->pattern);
    struct key_template general;
    id_rules_apply(&table->learner.rules, ALL_RULES, shape->last_call, text, &general);
    const struct shape_identity identity = {shape->command,
                                            {shape->script, shape->script_size},
                                            key_template_get_bytes(&general),
                                            false};
    /* The indexes that remain are for each command's shape without a key and its overflow shape. */
    const bool has_room = table->by_hash.count < SHAPE_INDEX_LIMIT - 2 * MAX_COMMAND_IDS;
    if (bytes_equal(identity.pattern, text))
        set_general(shape, NULL);
    else if (has_room || map_get(&table->by_hash, hash_identity(&identity)))
        set_general(shape, intern_shape(table, &identity, shape->first_key));
    else
        set_general(shape, intern_overflow_shape(table, shape->command));
}

/* Returns whether the rules changed. */
static bool update_rules(struct shape_table *table, bool is_forced)
{
    const uint64_t checksum = table->learner.rules.checksum;
    const size_t count = table->by_hash.count;
    is_forced |= count >= SHAPES_AFTER_EVICTION &&
                 count >= table->shapes_at_inference + MAX_SHAPES_BETWEEN_INFERENCES;
    if (!pattern_learner_update_rules(&table->learner, table->call_count, is_forced))
        return false;
    table->shapes_at_inference = count;
    /* Also if no rule changed: the next lookups then tell the learner what is still in use. */
    shape_cache_clear(&table->cache);
    if (table->learner.rules.checksum == checksum)
        return false;
    for (size_t i = 0; i < table->count; i++)
        if (table->all[i] && table->all[i]->pattern)
            apply_rules(table, table->all[i]);
    return true;
}

/* Returns how often `hash` was counted recently, this time included. */
static size_t count_sighting(struct shape_table *table, uint64_t hash)
{
    /* With more, unrelated hashes would often share a counter. */
    if (++table->sighting_count > SIGHTING_SLOTS / 16) {
        memset(table->sightings, 0, sizeof table->sightings);
        table->sighting_count = 0;
    }
    uint8_t *count = &table->sightings[hash % SIGHTING_SLOTS];
    return *count < UINT8_MAX ? ++*count : *count;
}

static bool admits_shape(struct shape_table *table, uint64_t hash)
{
    const size_t count = table->by_hash.count;
    return count < MAX_FREELY_ADMITTED_SHAPES ||
           (count < SHAPE_LIMIT &&
            count_sighting(table, hash) >
                1 + (count - MAX_FREELY_ADMITTED_SHAPES) / SHAPES_PER_SIGHTING);
}

static bool admits_script(struct shape_table *table, struct bytes script)
{
    return script.size == 0 || table->script_shape_count < MAX_FREELY_ADMITTED_SCRIPTS ||
           count_sighting(table, hash_bytes(script.data, script.size)) > 1;
}

/* Finds or adds the shape of `identity`, or else the closest shape that the table admits. */
static struct shape *admit_shape(struct shape_table *table, struct shape_identity identity,
                                 struct bytes key, bool *is_exact)
{
    struct shape *shape = map_get(&table->by_hash, hash_identity(&identity));
    *is_exact = shape || admits_script(table, identity.script);
    if (!*is_exact) {
        identity.script = bytes_from_string("*");
        shape = map_get(&table->by_hash, hash_identity(&identity));
    }
    if (shape)
        return shape;
    if ((identity.pattern.data || identity.script.size) &&
        !admits_shape(table, hash_identity(&identity))) {
        *is_exact = false;
        return intern_overflow_shape(table, identity.command);
    }
    shape = intern_shape(table, &identity, key);
    if (shape->pattern)
        apply_rules(table, shape);
    return shape;
}

/* A pattern that occurs only in a few commands with many keys is learned from those keys. */
static void sample_further_keys(struct shape_table *table, const struct exchange *exchange)
{
    struct arguments arguments;
    exchange_get_arguments(exchange, &arguments);
    struct learned_key learned;
    for (size_t i = 0; i < arguments.count; i++)
        if (arguments.roles[i] == ARGUMENT_KEY)
            pattern_learner_add_key(&table->learner, exchange, arguments.values[i],
                                    table->call_count, &learned);
}

static NEVER_INLINE struct bytes find_script(const struct exchange *exchange)
{
    struct arguments arguments;
    exchange_get_arguments(exchange, &arguments);
    if (arguments.count < 2)
        return (struct bytes){0};
    return bytes_slice(arguments.values[1], 0, MIN(arguments.values[1].size, SCRIPT_NAME_SIZE));
}

static NEVER_INLINE struct shape *learn_shape(struct shape_table *table,
                                              const struct exchange *exchange, uint64_t tag,
                                              uint64_t outline)
{
    const struct bytes script =
        exchange->command->flags & COMMAND_RUNS_SCRIPT ? find_script(exchange) : (struct bytes){0};
    const struct bytes key = exchange_get_key(exchange);
    struct shape_identity identity = {.command = exchange->command, .script = script};
    bool is_exact;
    if (!exchange->key_count) {
        struct shape *shape = admit_shape(table, identity, key, &is_exact);
        if (is_exact)
            shape_cache_add_outline(&table->cache, outline, shape);
        return shape;
    }
    struct learned_key learned;
    pattern_learner_add_key(&table->learner, exchange, key, table->call_count, &learned);
    /* The keys of a script belong to different families. */
    if (learned.is_new && exchange->key_count > 1 && !script.size)
        sample_further_keys(table, exchange);
    const struct applied_rules applied = learned.applied;
    const bool is_specific =
        applied.has_weak ||
        (applied.has_tentative && table->by_hash.count < MAX_SHAPES_FOR_TENTATIVE_RULES);
    identity.pattern = key_template_get_bytes(is_specific ? &learned.specific : &learned.general);
    struct shape *shape = admit_shape(table, identity, key, &is_exact);
    if (is_exact && learned.is_settled) {
        if (!learned.specific.has_text_removed)
            shape_cache_add_outline(&table->cache, outline, shape);
        if (!applied.has_tentative && !applied.has_weak && !applied.has_ambiguous)
            shape_cache_add_id(&table->cache, tag, key, shape, applied.has_confirmed);
    }
    update_rules(table, false);
    return shape;
}

void shape_table_prepare_lookup(const struct shape_table *table, const struct exchange *exchange,
                                struct shape_lookup *lookup)
{
    const struct bytes key = exchange_get_key(exchange);
    lookup->tag = (uint64_t)exchange->command->id << 1 | (exchange->key_count > 0);
    if (UNLIKELY(exchange->command->flags & COMMAND_RUNS_SCRIPT)) {
        const struct bytes script = find_script(exchange);
        lookup->tag += hash_bytes(script.data, script.size);
    }
    shape_cache_prepare_lookup(&table->cache, key, lookup);
}

struct shape *shape_table_finish_lookup(struct shape_table *table, const struct exchange *exchange,
                                        struct shape_lookup *lookup)
{
    table->call_count++;
    struct shape *shape = shape_cache_find_shape(&table->cache, exchange_get_key(exchange), lookup);
    if (UNLIKELY(!shape))
        shape = learn_shape(table, exchange, lookup->tag, lookup->outline);
    shape->last_call = table->call_count;
    return shape;
}

bool shape_table_hint_siblings(struct shape_table *table, struct shape *const *shapes, size_t count)
{
    for (size_t i = 0; i < count && count >= MIN_HINTED_IDS; i++)
        if (shapes[i]->pattern)
            pattern_learner_add_hint(&table->learner, shapes[i]->pattern->hash);
    return update_rules(table, false);
}

void shape_table_finish_learning(struct shape_table *table)
{
    update_rules(table, true);
}

/* For qsort: the least recently used first. */
static int compare_last_calls(const void *left, const void *right)
{
    const struct shape *a = *(const struct shape *const *)left;
    const struct shape *b = *(const struct shape *const *)right;
    return a->last_call != b->last_call ? COMPARE(a->last_call, b->last_call)
                                        : COMPARE(a->index, b->index);
}

static void remove_shape(struct shape_table *table, struct shape *shape)
{
    set_general(shape, NULL);
    map_remove(&table->by_hash, shape->hash);
    table->all[shape->index] = NULL;
    table->script_shape_count -= shape->script_size > 0;
    RESERVE(table->free_ids, table->free_id_capacity, table->free_id_count + 1);
    table->free_ids[table->free_id_count++] = shape->id;
    free(shape);
}

void shape_table_evict_shapes(struct shape_table *table, shape_callback *on_eviction, void *context)
{
    /* An inference may have been put off, and cached lookups start none. */
    update_rules(table, false);
    if (table->by_hash.count < MIN_SHAPES_FOR_EVICTION ||
        table->call_count < table->next_eviction_call)
        return;
    table->next_eviction_call = table->call_count + SHAPE_LIMIT;
    struct shape **unused = memory_allocate(table->count, sizeof(struct shape *));
    size_t unused_count = 0;
    for (size_t i = 0; i < table->count; i++) {
        struct shape *shape = table->all[i];
        if (shape && !shape->pin_count && !shape->overflow &&
            (shape->pattern || shape->script_size) &&
            table->call_count - shape->last_call > SHAPE_PROTECTED_CALLS)
            unused[unused_count++] = shape;
    }
    qsort(unused, unused_count, sizeof(struct shape *), compare_last_calls);
    if (unused_count)
        shape_cache_clear(&table->cache);
    for (size_t i = 0; i < unused_count && table->by_hash.count > SHAPES_AFTER_EVICTION; i++) {
        on_eviction(context, unused[i]);
        remove_shape(table, unused[i]);
    }
    free(unused);
}

void shape_table_free(struct shape_table *table)
{
    free(table->all);
    free(table->free_ids);
    map_free(&table->by_hash, free);
    shape_cache_clear(&table->cache);
    pattern_learner_free(&table->learner);
}

static struct shape_identity get_identity(const struct shape *shape)
{
    return (struct shape_identity){shape->command,
                                   {shape->script, shape->script_size},
                                   pattern_get_bytes(shape->pattern),
                                   false};
}

static struct shape *generalize_shapes(struct shape *const *shapes, size_t count,
                                       bool allows_several_words, struct arena *arena)
{
    const struct pattern **patterns = arena_allocate(arena, count, sizeof(struct pattern *));
    for (size_t i = 0; i < count; i++) {
        if (!shapes[i]->pattern || shapes[i]->command != shapes[0]->command ||
            memcmp(shapes[i]->script, shapes[0]->script, SCRIPT_NAME_SIZE) != 0)
            return NULL;
        patterns[i] = shapes[i]->pattern;
    }
    struct pattern *pattern =
        count > 1 ? pattern_generalize(patterns, count, allows_several_words, arena) : NULL;
    if (!pattern)
        return NULL;
    struct shape *shape = arena_copy_bytes(arena, shapes[0], sizeof *shape);
    shape->pattern = pattern;
    shape->general = NULL;
    const struct shape_identity identity = get_identity(shape);
    shape->hash = hash_identity(&identity);
    return shape;
}

struct shape *shape_generalize_siblings(struct shape *const *shapes, size_t count,
                                        struct arena *arena)
{
    return generalize_shapes(shapes, count, false, arena);
}

struct shape *shape_table_add_common_shape(struct shape_table *table, struct shape *const *shapes,
                                           size_t count)
{
    struct arena arena = {0};
    const struct shape *common = generalize_shapes(shapes, count, true, &arena);
    struct shape *added = NULL;
    if (common && (table->by_hash.count < SHAPE_LIMIT || map_get(&table->by_hash, common->hash))) {
        const struct shape_identity identity = get_identity(common);
        added = intern_shape(table, &identity, common->first_key);
        added->last_call = table->call_count;
    }
    arena_free(&arena);
    return added;
}

void shape_add_pattern(struct text *text, const struct shape *shape, bool show_values)
{
    if (shape->overflow)
        text_add_string(text, "(other)");
    else if (shape->pattern)
        privacy_add_pattern(text, pattern_get_bytes(shape->pattern), show_values);
}

void shape_add_text(struct text *text, const struct shape *shape, bool show_values)
{
    text_add_string(text, shape->command->name);
    if (shape->script_size) {
        const bool is_hash = shape->script_size == SCRIPT_NAME_SIZE;
        text_add_char(text, ' ');
        privacy_add_pattern(
            text, (struct bytes){shape->script, is_hash ? SHOWN_HASH_SIZE : shape->script_size},
            show_values || is_hash);
    }
    if (shape->pattern || shape->overflow)
        text_add_char(text, ' ');
    shape_add_pattern(text, shape, show_values);
}
