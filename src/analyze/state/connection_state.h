/* What the analyzer knows about each open connection. */
#pragma once

#include "analyze/state/command_group.h"
#include "analyze/state/locks.h"
#include "analyze/state/peers.h"
#include "model/settings.h"

/* Commands that were unanswered when their connection closed. */
struct abandoned_commands {
    uint64_t count;
    shape_id first_shape;
    nanos first_sent_at;
    bool is_expected; /* the first one may go unanswered, such as QUIT or BLPOP; `count` stays 0 */
};

/* The fields before `info` are used for each call. */
struct connection_state {
    struct network_path *path;
    uint64_t serial;  /* starts at 1, and is never reused */
    nanos replied_at; /* of its latest reply; 0 before the first */
    nanos last_active;
    uint64_t call_count, round_trip_count;
    uint64_t data_call_count;     /* calls without CALL_SETUP */
    uint64_t last_key_hash;       /* of the latest data call */
    shape_id last_shape;          /* likewise */
    uint32_t call_site_id;        /* of its latest call that had one */
    uint32_t library_id;          /* see connection_table_get_library(); 0 if it reported none */
    uint32_t pid;                 /* a copy of info.process.pid */
    uint32_t write_command_count; /* commands so far in the client's latest write */
    /* Round trips for which it still counts as multiplexed, that is, shared by several callers. */
    uint32_t multiplexed_countdown;
    nanos last_sent_at, last_latency; /* of the latest call */
    bool is_excluded;                 /* it is respscope's own, or a proxy forwards on it */
    bool in_bulk_write;               /* the latest write has thresholds.loop_batch commands */
    struct lock_state lock;
    struct transaction_state transaction;
    struct command_group pipeline;

    uint32_t write_position; /* of the first call of its latest write, in the sequence detector */
    bool was_probed;         /* its latest call was an awaited CALL_PROBE */

    struct connection info;
    struct abandoned_commands abandoned;
    nanos unread_time; /* with a zero receive window, since the latest slow reply completed */
    uint32_t client_open_count; /* client.open_connection_count just after it opened */
    uint32_t forwarded_count;   /* calls that were nested in an equal call to another server */
    bool is_name_counted;       /* in client.named_connection_count */
    bool has_subscribed;
    bool has_lost_data;
    bool was_refused; /* the server sent an error that answers no command */
};

static inline bool connection_is_multiplexed(const struct connection_state *connection)
{
    return connection->multiplexed_countdown > 0;
}

/* Returns the number of commands in the unfinished pipeline of `connection`. */
static inline uint64_t connection_get_pipeline_size(const struct connection_state *connection)
{
    /* Packet loss resets `pipeline`; a multiplexed connection's is not one caller's. */
    return connection_is_multiplexed(connection)
               ? 0
               : MAX(connection->pipeline.commands, connection->abandoned.count);
}

/* Returns whether the client reset `connection` while it was receiving a reply. */
bool connection_was_reset_in_reply(const struct connection_state *connection,
                                   const struct connection_event *close_event);

enum { MAX_LIBRARIES = 64 };

/* Initialize with {0}. */
struct connection_table {
    struct connection_state **connections; /* by connection.index; NULL where none is open */
    size_t capacity;
    uint64_t last_serial;
    uint64_t opened_count;      /* without excluded connections */
    struct map client_metadata; /* by client endpoint */
    struct library_entry {
        uint32_t id;
        char name[sizeof((struct connection *)0)->library];
    } libraries[MAX_LIBRARIES]; /* the most recently reported first */
};

/* Applies `event` and returns the state of its connection. After CONNECTION_CLOSED, the caller
 * passes that state to connection_table_remove(). */
struct connection_state *connection_table_handle_event(struct connection_table *table,
                                                       struct peer_table *peers,
                                                       const struct thresholds *thresholds,
                                                       const struct connection_event *event);
void connection_table_remove(struct connection_table *table, const struct peer_table *peers,
                             struct connection_state *connection);

/* Sets the name and library of the connection from `client`, whether or not it has appeared yet. A
 * NULL `name` excludes the connection from the analysis. */
void connection_table_set_metadata(struct connection_table *table, const struct endpoint *client,
                                   const char *name, const char *library);

/* Returns the library name for a connection_state.library_id, or NULL if it is 0 or evicted. */
const char *connection_table_get_library(const struct connection_table *table, uint32_t id);

void connection_table_free(struct connection_table *table, const struct peer_table *peers);
