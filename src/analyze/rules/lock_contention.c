/* Two forms of contention: callers that spin on a lock, and WATCH transactions that abort. */
#include "analyze/rules/lock_retries.h"
#include "analyze/rules/rule_list.h"
#include "model/arguments.h"

enum contention_variant { CONTENTION_SPIN, CONTENTION_ABORT };

enum {
    KEY_STATE_COUNT = 128,
    LOCK_VALUE_INDEX = 2,          /* in SET and SETNX */
    MAX_RECENT_TRANSACTIONS = 256, /* the counts of a key are halved at this many */
};

struct lock_contention_settings {
    uint64_t min_retries;
    double min_abort_share;
};

static const struct setting settings[] = {
    THRESHOLD(COUNT, "lock-retries", lock_contention_settings, min_retries, "20",
              "failed lock attempts in a row, or aborted transactions, that make contention"),
    THRESHOLD(SHARE, "abort-share", lock_contention_settings, min_abort_share, "50%",
              "share of a key's WATCH transactions above which aborts are contention"),
    {.offset = 0},
};

struct lock_contention_totals {
    uint64_t failure_count;
};

/* Attempts on one key that are not yet in an aggregate. */
struct pending_attempts {
    uint64_t success_count, failure_count, commands, round_trips;
    struct cost cost;
    nanos first_seen;
};

/* The recent WATCH transactions on one key. */
struct abort_state {
    uint64_t key_hash;
    uint64_t transaction_count, abort_count;
    struct pending_attempts pending;
};

struct lock_contention_state {
    struct lock_retries retries;
    struct pending_attempts spins[LOCK_KEY_COUNT]; /* by the index in retries.series */
    struct abort_state aborts[KEY_STATE_COUNT];
};

struct lock_contention_connection {
    struct connection_failures failures;
    /* The transaction that began with WATCH. */
    uint64_t watched_key_hash;
    shape_id watch_shape, read_shape;
    struct pending_attempts transaction;
};

static void add_to_pending(struct pending_attempts *pending, const struct call *call)
{
    const struct cost cost = call_compute_cost(call);
    if (pending->commands++ == 0)
        pending->first_seen = call->exchange->sent_at;
    pending->round_trips += (call->flags & CALL_AWAITED) != 0;
    cost_add(&pending->cost, &cost);
}

/* Moves `pending` to the aggregate that `occurrence` identifies. */
static void add_attempts(const struct rule_context *context, struct aggregate occurrence,
                         struct pending_attempts *pending)
{
    struct lock_contention_totals totals = {pending->failure_count};
    occurrence.occurrences = pending->success_count;
    occurrence.commands = pending->commands;
    occurrence.round_trips = pending->round_trips;
    occurrence.cost = pending->cost;
    occurrence.first_seen = pending->first_seen;
    occurrence.totals = &totals;
    *pending = (struct pending_attempts){0};
    rule_add_occurrence(context, &occurrence);
}

static void handle_attempt(const struct rule_context *context, const struct call *call,
                           struct bytes value, bool has_failed)
{
    const struct lock_contention_settings *own = context->settings;
    struct lock_contention_state *state = context->state;
    struct lock_contention_connection *connection =
        has_failed ? rule_get_connection_state(context, call->connection)
                   : rule_find_connection_state(context, call->connection);
    const struct lock_attempt attempt = {
        call, value, has_failed, connection ? &connection->failures : NULL, own->min_retries};
    const struct failure_series *series = lock_retries_add_attempt(&state->retries, &attempt);
    if (!series)
        return;
    struct pending_attempts *pending = &state->spins[series - state->retries.series];
    if (has_failed && series->failure_count == 1)
        *pending = (struct pending_attempts){0};
    add_to_pending(pending, call);
    pending->failure_count += has_failed;
    pending->success_count += !has_failed;
    if (series->is_contended)
        add_attempts(context, aggregate_from_call(context, call), pending);
}

static void handle_set_nx(const struct rule_context *context, const struct call *call)
{
    struct arguments arguments;
    exchange_get_arguments(call->exchange, &arguments);
    if (arguments.count > LOCK_VALUE_INDEX)
        handle_attempt(context, call, arguments.values[LOCK_VALUE_INDEX], call->flags & CALL_EMPTY);
}

/* Redlock takes a lock with a script that gets a token, and returns 0 if the lock is held. */
static void handle_lock_script(const struct rule_context *context, const struct call *call,
                               bool has_failed)
{
    enum { FIRST_SCRIPT_KEY_INDEX = 3 };
    if (!key_has_lock_name(exchange_get_key(call->exchange)))
        return;
    struct arguments arguments;
    exchange_get_arguments(call->exchange, &arguments);
    for (size_t i = FIRST_SCRIPT_KEY_INDEX + call->exchange->key_count; i < arguments.count; i++)
        if (lock_value_is_token(arguments.values[i])) {
            handle_attempt(context, call, arguments.values[i], has_failed);
            return;
        }
}

static void handle_lock_call(const struct rule_context *context, const struct call *call)
{
    struct lock_contention_state *state = context->state;
    const struct exchange *exchange = call->exchange;
    const bool has_result = exchange_has_reply(exchange) && !(call->flags & CALL_ERROR) &&
                            !(exchange->flags & EXCHANGE_QUEUED);
    if (call->flags & CALL_LOCK) {
        if (has_result)
            handle_set_nx(context, call);
        return;
    }
    if (call->flags & CALL_SCRIPT && exchange->reply_type == REPLY_INTEGER &&
        bytes_equal_ignore_case(exchange_get_reply(exchange), "0")) {
        handle_lock_script(context, call, true);
        return;
    }
    struct failure_series *series = lock_retries_find_series(&state->retries, call);
    if (series && call->flags & CALL_SCRIPT && has_result && series->shape == call->shape->id)
        handle_lock_script(context, call, false);
    else if (series)
        series->was_released = true;
}

static void record_transaction(const struct rule_context *context,
                               const struct lock_contention_connection *connection,
                               const struct call *exec)
{
    const struct lock_contention_settings *own = context->settings;
    struct lock_contention_state *state = context->state;
    struct abort_state *key = &state->aborts[connection->watched_key_hash % KEY_STATE_COUNT];
    const bool has_aborted = exec->exchange->reply_type == REPLY_NULL;
    if (key->key_hash != connection->watched_key_hash) {
        /* Keys that share an entry compete for it with their aborts. */
        if (!has_aborted || (key->abort_count && --key->abort_count))
            return;
        *key = (struct abort_state){.key_hash = connection->watched_key_hash};
    }
    struct pending_attempts *pending = &key->pending;
    if (!pending->commands)
        pending->first_seen = connection->transaction.first_seen;
    pending->commands += connection->transaction.commands;
    pending->round_trips += connection->transaction.round_trips;
    cost_add(&pending->cost, &connection->transaction.cost);
    pending->failure_count += has_aborted;
    pending->success_count += !has_aborted;
    key->transaction_count++;
    key->abort_count += has_aborted;
    if (key->abort_count >= own->min_retries &&
        compute_ratio(key->abort_count, key->transaction_count) > own->min_abort_share) {
        struct aggregate occurrence = aggregate_from_connection(
            context, exec->connection, connection->watch_shape, exec->exchange->replied_at);
        aggregate_add_step(context, &occurrence, connection->read_shape);
        occurrence.variant = CONTENTION_ABORT;
        add_attempts(context, occurrence, pending);
    }
    if (key->transaction_count >= MAX(MAX_RECENT_TRANSACTIONS, 4 * own->min_retries)) {
        key->transaction_count /= 2;
        key->abort_count /= 2;
        *pending = (struct pending_attempts){0};
    }
}

static void handle_watched_call(const struct rule_context *context, const struct call *call)
{
    struct lock_contention_connection *connection =
        rule_get_connection_state(context, call->connection);
    if (!(call->flags & CALL_WATCHED)) {
        connection->watched_key_hash = call->key_hash;
        connection->watch_shape = call->shape->id;
        connection->read_shape = 0;
        connection->transaction = (struct pending_attempts){0};
    }
    add_to_pending(&connection->transaction, call);
    if (!connection->read_shape && call_is_read_only(call) &&
        call->key_hash == connection->watched_key_hash && !(call->flags & CALL_TRANSACTION))
        connection->read_shape = call->shape->id;
    if (call_has_command(call, COMMAND_EXEC) && exchange_has_reply(call->exchange) &&
        connection->watched_key_hash)
        record_transaction(context, connection, call);
}

static void handle_call(const struct rule_context *context, const struct call *call)
{
    if (call->flags & CALL_WATCHED || call_has_command(call, COMMAND_WATCH))
        handle_watched_call(context, call);
    else if (call->key_hash)
        handle_lock_call(context, call);
}

static bool have_same_key_pattern(const struct aggregate *first, const struct aggregate *second)
{
    return first->variant == second->variant && first->steps[0] == second->steps[0];
}

static void build_finding(const struct rule_context *context, struct aggregate *aggregate)
{
    const struct lock_contention_totals *totals = aggregate->totals;
    const uint64_t success_count = aggregate->occurrences;
    const uint64_t attempt_count = success_count + totals->failure_count;
    aggregate->occurrences = MAX(success_count, 1);
    struct finding_builder *builder = finding_begin(context, aggregate, SEVERITY_WARNING);
    if (aggregate->variant == CONTENTION_ABORT) {
        finding_add_evidence(
            builder, "%s of %s aborted (%s), because another client changed the watched key",
            format_count(totals->failure_count).text,
            format_quantity(attempt_count, "transaction").text,
            format_percent(compute_ratio(totals->failure_count, attempt_count)).text);
        finding_compute_saving(builder, aggregate->occurrences);
        finding_set_fix(builder, "script",
                        "make the change in one script, or with INCRBY for a counter; otherwise "
                        "retry with exponential backoff and jitter");
        return;
    }
    finding_add_evidence(
        builder, "%s of %s to take the lock failed, and their callers kept retrying",
        format_count(totals->failure_count).text, format_quantity(attempt_count, "attempt").text);
    if (clock_supports_duration(builder->snapshot, path_get_rtt(aggregate->path))) {
        builder->gain = cost_get_waiting(&aggregate->cost);
        finding_add_evidence(builder,
                             "they waited %s for Redis, and load the server while the lock is held",
                             format_duration(builder->gain).text);
    }
    finding_set_confidence(builder, CONFIDENCE_MEDIUM,
                           "requests that each try once can look the same, if they come at a fixed "
                           "rate or send nothing else");
    finding_set_fix(builder, "backoff",
                    "retry with exponential backoff and jitter up to a deadline, and hold the lock "
                    "for less time");
}

const struct rule lock_contention_rule = {
    .info = {.name = "lock-contention",
             .summary = "Callers spin on a lock, or most WATCH transactions on a key abort.",
             .flags = RULE_DEPENDS_ON_TIMING},
    .settings = settings,
    .settings_size = sizeof(struct lock_contention_settings),
    .state_size = sizeof(struct lock_contention_state),
    .connection_state_size = sizeof(struct lock_contention_connection),
    .totals_size = sizeof(struct lock_contention_totals),
    .call_flags = CALL_LOCK | CALL_DELETE | CALL_SCRIPT | CALL_TRANSACTION | CALL_WATCHED,
    .handle_call = handle_call,
    .has_same_cause = have_same_key_pattern,
    .build_finding = build_finding,
};
