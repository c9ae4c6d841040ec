#include "analyze/rules/lock_retries.h"

#include "analyze/keys/id_forms.h"
#include "analyze/stats/ratio.h"

enum { IRREGULAR_PENALTY = 2 };

/* Attempts that are slower on average, such as those of a leader election, cost little. */
#define MAX_MEAN_RETRY_INTERVAL (250 * MILLISECOND)
/* A longer pause ends a series. It allows for random delays and for scheduling. */
#define MAX_RETRY_INTERVAL SECOND
/* A caller that tries once and goes on sends at least one other command for each failure. */
#define MIN_RETRY_SHARE 0.6
#define TIMER_JITTER (200 * MICROSECOND)

static nanos get_failure_time(const struct failure_series *series, size_t age)
{
    return series->failure_times[(series->failure_count - 1 - age) % FAILURE_HISTORY_SIZE];
}

/* A shared pool hides whose attempt is whose. With k callers that sleep a fixed time, every k-th
 * failure is periodic, which independent requests are not. */
static void score_periods(struct failure_series *series)
{
    for (size_t k = 1; k <= MAX_POOLED_SPINNERS && 2 * k < series->failure_count; k++) {
        const nanos period = get_failure_time(series, 0) - get_failure_time(series, k);
        const nanos previous = get_failure_time(series, k) - get_failure_time(series, 2 * k);
        uint32_t *score = &series->period_scores[k - 1];
        if ((MAX(period, previous) - MIN(period, previous)) * 4 * (nanos)k <= period &&
            period <= MAX_MEAN_RETRY_INTERVAL)
            ++*score;
        else
            *score -= MIN(*score, IRREGULAR_PENALTY);
    }
}

static bool has_periodic_retries(const struct failure_series *series, uint64_t min_retries)
{
    for (size_t k = 1; k <= MAX_POOLED_SPINNERS; k++)
        if (series->failure_count >= min_retries * k &&
            series->period_scores[k - 1] * 2 >= min_retries * k)
            return true;
    return false;
}

static bool is_run_active(const struct failure_run *run, nanos now)
{
    return run->count && now - run->last_at <= MAX_RETRY_INTERVAL;
}

/* Returns false for an attempt that is concurrent with the previous one, and so is no retry. */
static bool extend_run(struct failure_run *run, const struct exchange *exchange)
{
    if (run->count && exchange->sent_at < run->replied_at)
        return false;
    if (run->count++ == 0)
        run->first_at = exchange->sent_at;
    run->last_at = exchange->sent_at;
    run->replied_at = exchange->replied_at;
    return true;
}

static bool is_run_spinning(const struct failure_run *run, uint64_t min_retries)
{
    return run->count >= min_retries &&
           run->last_at - run->first_at <= (nanos)run->count * MAX_MEAN_RETRY_INTERVAL;
}

bool lock_value_is_token(struct bytes value)
{
    return value.size >= MIN_RANDOM_TEXT_SIZE &&
           (id_match_uuid(value, 0) || id_match_random_token(value, 0));
}

/* Returns the earlier failures of the client of `call` with one value. Returns NULL if another
 * value that is being retried has the entry. */
static struct value_failures *get_value_failures(struct lock_retries *retries,
                                                 const struct call *call, uint64_t value_hash)
{
    const struct client *client = call->path->client;
    const uint64_t hash = hash_pair(hash_pair(client->hash, call->key_hash), value_hash);
    struct value_failures *value = &retries->values[hash % LOCK_VALUE_COUNT];
    const bool is_active = is_run_active(&value->run, call->exchange->sent_at);
    if (is_active && value->hash == hash)
        return value;
    if (is_active && value->run.count > 1)
        return NULL;
    *value = (struct value_failures){.hash = hash, .first_client_call_count = client->call_count};
    return value;
}

/* Returns whether a caller has failed too often with one random token. */
static bool record_value_failure(struct value_failures *value, const struct failure_series *series,
                                 const struct lock_attempt *attempt)
{
    value->attempt_count++;
    extend_run(&value->run, attempt->call->exchange);
    return !series->is_contended && !series->has_shared_value &&
           is_run_spinning(&value->run, attempt->min_retries) &&
           lock_value_is_token(attempt->value);
}

/* Returns whether the value that acquired the lock belongs to a caller that was spinning. */
static bool record_value_acquisition(struct value_failures *value,
                                     const struct failure_series *series,
                                     const struct lock_attempt *attempt, bool was_holder_known)
{
    const bool was_spinning = is_run_spinning(&value->run, attempt->min_retries);
    const uint64_t call_count =
        attempt->call->path->client->call_count - value->first_client_call_count;
    value->run.count = 0;
    return was_spinning && ((was_holder_known && !series->has_shared_value) ||
                            (series->was_released &&
                             compute_ratio(value->attempt_count, call_count) >= MIN_RETRY_SHARE));
}

/* Returns whether `attempt` directly follows a failed one of its connection on the same key. */
static bool follows_failure(const struct lock_attempt *attempt)
{
    const struct call *call = attempt->call;
    return attempt->connection && call->connection->last_key_hash == call->key_hash &&
           is_run_active(&attempt->connection->run, call->exchange->sent_at);
}

/* Returns whether the connection has failed too often at a constant interval. Separate requests
 * that each try once can also follow each other, but at irregular times. */
static bool record_connection_failure(const struct lock_attempt *attempt)
{
    struct connection_failures *own = attempt->connection;
    const nanos interval = attempt->call->exchange->sent_at - own->run.last_at;
    const nanos deviation = MAX(interval, own->interval) - MIN(interval, own->interval);
    if (!follows_failure(attempt))
        own->run.count = own->regular_count = 0;
    if (!extend_run(&own->run, attempt->call->exchange))
        return false;
    own->regular_count += deviation <= interval / 4 + TIMER_JITTER;
    own->interval = interval;
    return is_run_spinning(&own->run, attempt->min_retries) &&
           own->regular_count * 4 >= own->run.count * 3;
}

/* Returns whether the connection was spinning until `attempt` acquired the lock. */
static bool record_connection_acquisition(const struct lock_attempt *attempt)
{
    const bool was_spinning = follows_failure(attempt) &&
                              is_run_spinning(&attempt->connection->run, attempt->min_retries);
    if (attempt->connection)
        attempt->connection->run.count = 0;
    return was_spinning;
}

static bool is_series_active(const struct failure_series *series, nanos now)
{
    return series->failure_count && now - get_failure_time(series, 0) <= MAX_RETRY_INTERVAL;
}

struct failure_series *lock_retries_find_series(struct lock_retries *retries,
                                                const struct call *call)
{
    struct failure_series *series = &retries->series[call->key_hash % LOCK_KEY_COUNT];
    return series->key_hash == call->key_hash && is_series_active(series, call->exchange->sent_at)
               ? series
               : NULL;
}

/* Returns NULL if another key has the entry; a single failure must not displace its series. */
static struct failure_series *start_series(struct lock_retries *retries, const struct call *call)
{
    struct failure_series *series = &retries->series[call->key_hash % LOCK_KEY_COUNT];
    if (series->failure_count > 1 && is_series_active(series, call->exchange->sent_at))
        return NULL;
    *series = (struct failure_series){.key_hash = call->key_hash, .shape = call->shape->id};
    return series;
}

const struct failure_series *lock_retries_add_attempt(struct lock_retries *retries,
                                                      const struct lock_attempt *attempt)
{
    const struct call *call = attempt->call;
    const uint64_t value_hash = hash_bytes(attempt->value.data, attempt->value.size);
    struct lock_holder *holder = &retries->holders[call->key_hash % LOCK_KEY_COUNT];
    const bool was_holder_known = holder->key_hash == call->key_hash;
    struct failure_series *series = lock_retries_find_series(retries, call);
    if (!attempt->has_failed)
        *holder = (struct lock_holder){call->key_hash, value_hash};
    else if (!series)
        series = start_series(retries, call);
    if (!series)
        return NULL;

    struct value_failures *value = get_value_failures(retries, call, value_hash);
    if (attempt->has_failed) {
        series->has_shared_value |=
            was_holder_known && !series->was_released && holder->value_hash == value_hash;
        series->failure_times[series->failure_count++ % FAILURE_HISTORY_SIZE] =
            call->exchange->sent_at;
        score_periods(series);
        series->is_contended |= value && record_value_failure(value, series, attempt);
        series->is_contended |= record_connection_failure(attempt);
        return series;
    }
    series->is_contended |=
        value && record_value_acquisition(value, series, attempt, was_holder_known);
    /* A caller that waits acquires the lock soon after its release, at any retry interval. */
    series->is_contended |= (record_connection_acquisition(attempt) ||
                             has_periodic_retries(series, attempt->min_retries)) &&
                            series->was_released;
    series->was_released = false;
    return series;
}
