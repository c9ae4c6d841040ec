/* Distinguishes callers that retry a lock from separate requests that each try it once. */
#pragma once

#include "analyze/state/connection_state.h"

enum {
    LOCK_KEY_COUNT = 128,
    LOCK_VALUE_COUNT = 256,
    MAX_POOLED_SPINNERS = 16,
    FAILURE_HISTORY_SIZE = 2 * MAX_POOLED_SPINNERS + 1,
};

/* A series of failed attempts on one key, by any callers. */
struct failure_series {
    uint64_t key_hash;
    shape_id shape; /* of its first failure */
    bool is_contended, was_released;
    bool has_shared_value; /* an attempt failed with the holder's value, so values are no tokens */
    uint64_t failure_count;
    nanos failure_times[FAILURE_HISTORY_SIZE]; /* a ring */
    /* Entry k - 1 scores the hypothesis that k callers retry with one fixed delay. */
    uint32_t period_scores[MAX_POOLED_SPINNERS];
};

/* The consecutive failed attempts of one connection, or of one client with one value. */
struct failure_run {
    uint32_t count; /* without those that were sent before the previous one's reply */
    nanos first_at, last_at, replied_at;
};

/* Lock libraries store a token that identifies the caller, and send it again with each retry. */
struct value_failures {
    uint64_t hash; /* of the client, the key and the value */
    struct failure_run run;
    uint64_t attempt_count;
    uint64_t first_client_call_count; /* client.call_count at the first failure */
};

struct connection_failures {
    struct failure_run run;
    uint32_t regular_count; /* failures at about the same interval as the one before */
    nanos interval;
};

/* Initialize with {0}. */
struct lock_retries {
    struct failure_series series[LOCK_KEY_COUNT];
    struct lock_holder {
        uint64_t key_hash, value_hash;
    } holders[LOCK_KEY_COUNT];
    struct value_failures values[LOCK_VALUE_COUNT];
};

struct lock_attempt {
    const struct call *call;
    struct bytes value;
    bool has_failed;
    struct connection_failures *connection; /* may be NULL unless `has_failed` */
    uint64_t min_retries;
};

/* Returns the series on the key of `call`, or NULL if it has none. */
struct failure_series *lock_retries_find_series(struct lock_retries *retries,
                                                const struct call *call);

/* Records `attempt`, and returns the series that it belongs to, or NULL. */
const struct failure_series *lock_retries_add_attempt(struct lock_retries *retries,
                                                      const struct lock_attempt *attempt);

/* Returns whether `value` begins with a UUID or other random text. */
bool lock_value_is_token(struct bytes value);
