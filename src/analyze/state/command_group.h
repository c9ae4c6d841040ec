/* Pipelines and transactions: the groups of commands on one connection. */
#pragma once

#include "analyze/state/sample.h"

enum { MAX_GROUP_STEPS = 8, MULTI_AND_EXEC_COUNT = 2 };

struct command_group {
    uint64_t commands, round_trips, bytes;
    uint64_t same_write_count; /* commands that were written together with the previous one */
    uint32_t max_depth;        /* the most commands that were unanswered at one time */
    uint32_t step_count;
    nanos started_at, ended_at;
    shape_id steps[MAX_GROUP_STEPS]; /* the first distinct shapes */
    /* Only in a pipeline; see continues_pipeline(). */
    uint64_t write_bytes, previous_write_bytes; /* of the latest two writes */
    uint32_t full_write_count;                  /* those that another write followed */
    uint32_t overlapped_write_count;            /* of those, followed before their replies */
    uint32_t unconfirmed_write_count;           /* of those, possibly awaited */
    /* Only in a transaction. `sample` is NULL unless the client waited for the reply to MULTI. */
    struct cost cost;
    struct sample *sample;
};

struct transaction_state {
    bool is_watching, in_multi;
    struct command_group *group; /* from MULTI to EXEC; NULL before the first MULTI */
};

enum command_group_kind { GROUP_PIPELINE, GROUP_TRANSACTION };

struct command_group_sink {
    uint64_t min_pipeline_commands; /* only longer pipelines are passed on */
    void (*handle_group)(void *context, const struct connection_state *connection,
                         enum command_group_kind kind, const struct command_group *group);
    void *context;
};

/* Adds `call` to the groups of its connection, and passes each group that ends to `sink`. */
void command_groups_add_call(const struct command_group_sink *sink, const struct call *call);
/* Passes the unfinished pipeline of `connection` to `sink`. */
void command_groups_export_pending(const struct command_group_sink *sink,
                                   const struct connection_state *connection);
/* Discards the unfinished groups of `connection`. */
void command_groups_reset(struct connection_state *connection);
