/* Exchanges that are stored for display: the slowest, the latest, and the latest per connection. */
#pragma once

#include "analyze/state/connection_state.h"
#include "model/snapshot.h"

enum {
    MAX_SLOWEST_EXCHANGES = 20,
    MAX_LOGGED_EXCHANGES = 1024,
    MAX_EXCHANGES_PER_CONNECTION = 16,
    MAX_LOGGED_CONNECTIONS = 512,
};

/* Initialize with {0}. */
struct exchange_log {
    size_t fastest_index; /* in `slowest` */
    nanos slowest_waits[MAX_SLOWEST_EXCHANGES];
    struct stored_exchange slowest[MAX_SLOWEST_EXCHANGES];
    struct stored_exchange *ring; /* NULL before the first exchange_log_add() */
    uint64_t added_count;
    struct connection_log *connection_logs[MAX_LOGGED_CONNECTIONS];
    size_t next_log_index;
    struct connection_log **logs_by_connection; /* by connection.index; NULL if not logged */
    size_t connection_capacity;
};

static inline bool exchange_log_is_among_slowest(const struct exchange_log *log, nanos wait)
{
    return wait > log->slowest_waits[log->fastest_index];
}

/* Replaces the fastest of the slowest exchanges by `call`. */
void exchange_log_add_slow(struct exchange_log *log, const struct call *call);
/* Appends `call` to the latest exchanges, overall and of its connection. */
void exchange_log_add(struct exchange_log *log, const struct call *call);
/* Keeps the row of `connection`, which is about to be freed, until another one replaces it. */
void exchange_log_close_connection(struct exchange_log *log,
                                   const struct connection_state *connection);

/* Fills `slowest`, `log` and `connections` in `snapshot`. */
void exchange_log_export(const struct exchange_log *log, bool show_values,
                         struct snapshot *snapshot);
void exchange_log_free(struct exchange_log *log);
