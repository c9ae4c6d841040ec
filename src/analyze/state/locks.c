#include "analyze/state/locks.h"

#include "analyze/state/peers.h"
#include "model/arguments.h"

/* SET NX also marks work as done, and such a key is never released. */
#define MAX_LOCK_DURATION (5 * SECOND)

bool key_has_lock_name(struct bytes key)
{
    static const char word[] = "lock";
    for (size_t i = 0; i + strlen(word) <= key.size; i++) {
        const uint8_t previous = i ? key.data[i - 1] | 0x20 : 0;
        if ((key.data[i] | 0x20) == word[0] && previous != 'b' && previous != 'c' &&
            strncasecmp((const char *)key.data + i, word, strlen(word)) == 0)
            return true;
    }
    return false;
}

static bool call_acquires_lock(const struct call *call)
{
    return (call->flags & (CALL_LOCK | CALL_EMPTY)) == CALL_LOCK;
}

/* Returns whether `call` releases the lock on its key, provided that one is held. */
static bool call_may_release_lock(const struct call *call)
{
    return !(call->flags & CALL_LOCK) && !call_is_read_only(call) && !(call->flags & CALL_EXPIRE);
}

static bool has_nx_option(const struct exchange *exchange)
{
    struct arguments arguments;
    exchange_get_arguments(exchange, &arguments);
    return command_find_option(exchange->command, arguments.values, arguments.count, "NX");
}

call_flags lock_compute_flags_slow(const struct lock_state *state, const struct call *call)
{
    const struct exchange *exchange = call->exchange;
    if (call_has_command(call, COMMAND_SETNX))
        return CALL_LOCK |
               (bytes_equal_ignore_case(exchange_get_reply(exchange), "0") ? CALL_EMPTY : 0);
    if (call_has_command(call, COMMAND_SET) && has_nx_option(exchange))
        return CALL_LOCK;
    const bool has_lock_key = state->key_hash && state->key_hash == call->key_hash;
    return has_lock_key && call_may_release_lock(call) ? CALL_UNLOCK : 0;
}

void lock_state_track_call(struct lock_state *state, const struct call *call)
{
    if (call_acquires_lock(call))
        *state = (struct lock_state){call->key_hash, call->exchange->replied_at};
    else if (call->flags & CALL_UNLOCK ||
             call->exchange->sent_at - state->acquired_at > MAX_LOCK_DURATION)
        state->key_hash = 0;
}

void lock_table_track_call(struct lock_table *table, const struct call *call)
{
    const uint64_t client_hash = call->path->client->hash;
    const unsigned command_flags = call->shape->command->flags;
    struct lock *lock = &table->locks[call->key_hash % COUNT_OF(table->locks)];
    const bool is_job = (call->flags & CALL_POP || command_flags & COMMAND_MAY_BLOCK) &&
                        !(call->flags & CALL_EMPTY);
    /* Redisson and Redlock lock with a script, which only the key's name identifies. */
    if (is_job || call_acquires_lock(call) ||
        (command_flags & COMMAND_RUNS_SCRIPT &&
         key_has_lock_name(exchange_get_key(call->exchange))))
        *lock = (struct lock){client_hash, call->key_hash, call->exchange->replied_at, is_job};
    else if (lock->key_hash == call->key_hash && lock->client_hash == client_hash &&
             !lock->is_job && call_may_release_lock(call))
        lock->client_hash = 0;
}

bool lock_table_has_lock(const struct lock_table *table, const struct client *client, nanos from,
                         nanos until, bool includes_jobs)
{
    for (size_t i = 0; i < COUNT_OF(table->locks); i++) {
        const struct lock *lock = &table->locks[i];
        if (lock->client_hash == client->hash && lock->acquired_at >= from &&
            lock->acquired_at <= until && (includes_jobs || !lock->is_job))
            return true;
    }
    return false;
}
