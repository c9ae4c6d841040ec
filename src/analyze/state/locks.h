/* Locks that are taken with SET NX or a script, by connection and by client. */
#pragma once

#include "analyze/state/call.h"

/* The lock that one connection holds. */
struct lock_state {
    uint64_t key_hash; /* 0 if it holds none */
    nanos acquired_at;
};

/* Recent locks of all clients. A pool may send the acquisition, the guarded commands and the
 * release on three different connections. Initialize with {0}. */
struct lock_table {
    struct lock {
        uint64_t client_hash; /* 0 after the release */
        uint64_t key_hash;
        nanos acquired_at;
        bool is_job; /* a popped job belongs to one worker, like a lock that is never released */
    } locks[64];
};

/* Returns whether `key` contains "lock" in any letter case, other than in "block" or "clock". */
bool key_has_lock_name(struct bytes key);

call_flags lock_compute_flags_slow(const struct lock_state *state, const struct call *call);

/* Returns CALL_LOCK, with CALL_EMPTY for a failed SETNX; or CALL_UNLOCK; or 0. */
static inline call_flags lock_compute_flags(const struct lock_state *state, const struct call *call)
{
    /* NX takes no value, and the usual SET has 3 arguments, or 5 with EX. */
    const struct exchange *exchange = call->exchange;
    const bool may_acquire = exchange->command->id == COMMAND_SET
                                 ? exchange->argument_count > 3 && exchange->argument_count != 5
                                 : exchange->command->id == COMMAND_SETNX;
    return UNLIKELY(may_acquire || state->key_hash) ? lock_compute_flags_slow(state, call) : 0;
}

void lock_state_track_call(struct lock_state *state, const struct call *call);
void lock_table_track_call(struct lock_table *table, const struct call *call);

/* Records the acquisition or release in `call`, if any. `state` belongs to its connection. */
static inline void lock_track_call(struct lock_table *table, struct lock_state *state,
                                   const struct call *call)
{
    if (UNLIKELY(state->key_hash || call->flags & CALL_LOCK))
        lock_state_track_call(state, call);
    if (call->flags & CALL_SHALLOW && !call_is_read_only(call) && call->key_hash)
        lock_table_track_call(table, call);
}

/* Returns whether `client` still holds a lock that it acquired between `from` and `until`. */
bool lock_table_has_lock(const struct lock_table *table, const struct client *client, nanos from,
                         nanos until, bool includes_jobs);
