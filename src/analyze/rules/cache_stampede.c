/* Callers that miss a key during one computation each finish their own computation just as much
 * later. A stampede is therefore a series of misses, followed by about as many writes within about
 * as long a time. */
#include "analyze/rules/rule_list.h"
#include "model/arguments.h"

enum { KEY_STATE_COUNT = 1024 };
/* The computations slow each other down, so the writes may take this many times as long. */
enum { MAX_SLOWDOWN = 3 };

#define MAX_COMPUTATION_TIME (30 * SECOND)
#define MAX_MISS_INTERVAL SECOND
#define SCHEDULING_DELAY (10 * MILLISECOND)

struct cache_stampede_settings {
    uint64_t min_callers;
};

static const struct setting settings[] = {
    THRESHOLD(COUNT, "stampede-callers", cache_stampede_settings, min_callers, "5",
              "callers that miss and write one key together in a stampede"),
    {.offset = 0},
};

/* The misses of one key since it was last written. Separate from struct key_refill, which most
 * keys never need, to save cache space. */
struct key_misses {
    uint64_t key_hash;
    nanos first_miss_at, last_miss_at;
    uint32_t count;
    uint32_t field_hash; /* of an HGET; otherwise 0 */
    shape_id shape;
};

/* The writes that followed at least min_callers misses. */
struct key_refill {
    struct network_path *path; /* pinned; NULL before the first write */
    shape_id shape;
    uint32_t library_id;
    uint32_t write_count;
    nanos computation_time; /* from the first miss to the first write */
    nanos first_write_at, last_write_at;
};

struct cache_stampede_state {
    struct key_misses misses[KEY_STATE_COUNT];
    struct key_refill refills[KEY_STATE_COUNT]; /* at the same index */
};

struct cache_stampede_totals {
    uint64_t miss_count, write_count;
    nanos redundant_time;
};

static void add_if_stampede(const struct rule_context *context, const struct key_misses *misses,
                            const struct key_refill *refill)
{
    const struct cache_stampede_settings *own = context->settings;
    /* More writes come from a periodic writer, and far fewer from callers that only poll. Another
     * key may have displaced the first miss. */
    if (refill->write_count < own->min_callers || refill->write_count > misses->count + 1 ||
        refill->write_count * 2 < misses->count)
        return;
    struct cache_stampede_totals totals = {misses->count, refill->write_count,
                                           refill->computation_time * (refill->write_count - 1)};
    struct aggregate occurrence = {.rule = context->rule,
                                   .occurrences = 1,
                                   .commands = totals.miss_count + totals.write_count,
                                   .largest = refill->write_count,
                                   .first_seen = misses->first_miss_at,
                                   .last_seen = refill->last_write_at,
                                   .path = refill->path,
                                   .library_id = refill->library_id,
                                   .totals = &totals};
    aggregate_add_step(context, &occurrence, misses->shape);
    aggregate_add_step(context, &occurrence, refill->shape);
    rule_add_occurrence(context, &occurrence);
}

static nanos get_write_deadline(const struct key_refill *refill)
{
    return refill->first_write_at + refill->computation_time * MAX_SLOWDOWN + SCHEDULING_DELAY;
}

/* Returns whether another key's miss must leave the series in `misses` in place at `now`. */
static bool is_in_progress(const struct cache_stampede_settings *own,
                           const struct key_misses *misses, const struct key_refill *refill,
                           nanos now)
{
    if (misses->count < own->min_callers)
        return misses->count > 1 && now - misses->last_miss_at <= MAX_MISS_INTERVAL;
    return refill->path ? now <= get_write_deadline(refill)
                        : now - misses->last_miss_at <= MAX_COMPUTATION_TIME;
}

/* Returns a nonzero hash of the first field of an HGET, HSET or HMSET. */
static uint32_t hash_field(const struct exchange *exchange)
{
    enum { FIELD_INDEX = 2 };
    struct arguments arguments;
    exchange_get_arguments(exchange, &arguments);
    if (arguments.count <= FIELD_INDEX)
        return 1;
    const struct bytes field = arguments.values[FIELD_INDEX];
    return (uint32_t)hash_bytes(field.data, field.size) | 1;
}

static void handle_miss(const struct rule_context *context, struct key_misses *misses,
                        struct key_refill *refill, const struct call *call)
{
    const struct cache_stampede_settings *own = context->settings;
    const struct exchange *exchange = call->exchange;
    const bool is_recent = exchange->replied_at - misses->last_miss_at <= MAX_COMPUTATION_TIME;
    const bool has_writes = misses->count >= own->min_callers && refill->path;
    const uint32_t field_hash = exchange->command->id == COMMAND_HGET ? hash_field(exchange) : 0;
    const bool is_same_entry =
        misses->key_hash == call->key_hash && misses->field_hash == field_hash;
    if (is_same_entry && is_recent && !(has_writes && exchange->sent_at > refill->first_write_at)) {
        misses->count++;
        misses->last_miss_at = exchange->replied_at;
        return;
    }
    if (!is_same_entry && is_in_progress(own, misses, refill, exchange->replied_at))
        return;
    if (has_writes) {
        add_if_stampede(context, misses, refill);
        path_unpin(refill->path);
        *refill = (struct key_refill){0};
    }
    *misses = (struct key_misses){call->key_hash, exchange->replied_at, exchange->replied_at, 1,
                                  field_hash,     call->shape->id};
}

static void handle_write(const struct rule_context *context, struct key_misses *misses,
                         struct key_refill *refill, const struct call *call)
{
    const struct cache_stampede_settings *own = context->settings;
    const struct exchange *exchange = call->exchange;
    if (misses->field_hash && misses->field_hash != hash_field(exchange))
        return;
    /* Django's get_or_set() stores with SET NX. A lock is taken directly after its miss. */
    if (call->flags & CALL_LOCK && !refill->path &&
        path_compute_pause(call->path, misses->first_miss_at, exchange->sent_at) <
            SCHEDULING_DELAY) {
        *misses = (struct key_misses){0};
        return;
    }
    if (misses->count < own->min_callers) {
        *misses = (struct key_misses){0};
        return;
    }
    if (!refill->path)
        *refill = (struct key_refill){.path = path_pin(call->path),
                                      .shape = call->shape->id,
                                      .library_id = call->library_id,
                                      .computation_time =
                                          MAX(exchange->sent_at - misses->first_miss_at, 0),
                                      .first_write_at = exchange->replied_at};
    /* One caller may write a hash with several commands in one pipeline. */
    const bool continues_write = exchange->flags & EXCHANGE_SAME_WRITE &&
                                 call->connection->last_key_hash == call->key_hash &&
                                 exchange->command->data_type == DATA_HASH && !misses->field_hash;
    if (continues_write || exchange->sent_at > get_write_deadline(refill))
        return;
    refill->write_count++;
    refill->last_write_at = exchange->replied_at;
}

static void handle_call(const struct rule_context *context, const struct call *call)
{
    struct cache_stampede_state *state = context->state;
    const size_t index = call->key_hash % KEY_STATE_COUNT;
    if (call->flags & CALL_MISS) {
        const enum command_id id = call->exchange->command->id;
        if (id == COMMAND_GET || id == COMMAND_GETEX || id == COMMAND_HGET ||
            id == COMMAND_HGETALL || id == COMMAND_JSON_GET)
            handle_miss(context, &state->misses[index], &state->refills[index], call);
    } else if (state->misses[index].key_hash == call->key_hash &&
               !(call->flags & (CALL_WATCHED | CALL_ERROR))) {
        handle_write(context, &state->misses[index], &state->refills[index], call);
    }
}

static void export_pending(const struct rule_context *context)
{
    const struct cache_stampede_state *state = context->state;
    for (size_t i = 0; i < KEY_STATE_COUNT; i++)
        add_if_stampede(context, &state->misses[i], &state->refills[i]);
}

static void build_finding(const struct rule_context *context, struct aggregate *aggregate)
{
    const struct cache_stampede_totals *totals = aggregate->totals;
    const uint64_t redundant_count = totals->write_count - aggregate->occurrences;
    struct finding_builder *builder = finding_begin(context, aggregate, SEVERITY_WARNING);
    finding_add_evidence(builder, "%s, %s%s missed one key together, and each then wrote it",
                         format_repeat_count(aggregate->occurrences).text,
                         aggregate->occurrences > 1 ? "up to " : "",
                         format_quantity(aggregate->largest, "caller").text);
    const nanos mean_time = totals->redundant_time / (nanos)MAX(redundant_count, 1);
    if (clock_supports_duration(builder->snapshot, mean_time)) {
        builder->gain = totals->redundant_time;
        finding_add_evidence(builder, "%s of about %s each were redundant, %s in all",
                             format_quantity(redundant_count, "computation").text,
                             format_duration(mean_time).text,
                             format_duration(totals->redundant_time).text);
    }
    finding_set_fix(
        builder, "lock",
        "let only the caller that wins a SET NX lock compute the value, while the others "
        "wait or use the stale one; or refresh it before it expires");
}

const struct rule cache_stampede_rule = {
    .info = {.name = "cache-stampede",
             .summary = "Several callers miss one key together, and each computes and writes it.",
             .flags = RULE_DEPENDS_ON_TIMING},
    .settings = settings,
    .settings_size = sizeof(struct cache_stampede_settings),
    .state_size = sizeof(struct cache_stampede_state),
    .totals_size = sizeof(struct cache_stampede_totals),
    .call_flags = CALL_MISS | CALL_STORE,
    .skips_bulk_writes = true,
    .handle_call = handle_call,
    .export_pending = export_pending,
    .build_finding = build_finding,
};
