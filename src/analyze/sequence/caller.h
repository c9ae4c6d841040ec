/* Decides whether two calls of one client host came from the same thread or task. */
#pragma once

#include "analyze/state/connection_state.h"

/* What is remembered of the earlier call. */
struct call_origin {
    uint64_t connection_serial;
    uint64_t data_call_count; /* of the connection before the call */
    nanos replied_at;
    uint32_t ordinal;
};

/* What counts as evidence of one caller when a pool gave the two calls different connections. */
enum pool_evidence {
    POOL_PROMPT_CALL,   /* the later call followed the reply within 2 ms */
    POOL_SERIAL_CLIENT, /* client_is_serial() */
};

static inline struct call_origin call_get_origin(const struct call *call)
{
    return (struct call_origin){call->connection->serial, call->connection->data_call_count,
                                call->exchange->replied_at, call->exchange->ordinal};
}

static inline bool call_has_same_connection(const struct call_origin *earlier,
                                            const struct call *call)
{
    return earlier->connection_serial == call->connection->serial;
}

/* Returns whether the caller of `earlier` sent `call`, after it had received the reply. */
bool call_has_same_caller(const struct call_origin *earlier, const struct call *call,
                          enum pool_evidence evidence);
