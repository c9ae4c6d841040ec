/* An exchange with its shape, connection and flags. */
#pragma once

#include "analyze/state/call_flags.h"
#include "analyze/state/network_path.h"
#include "base/hash.h"

struct call {
    const struct exchange *exchange;
    struct shape *exact_shape; /* the result of the lookup */
    struct shape *shape;       /* shape_resolve(exact_shape) at the time of the call */
    struct network_path *path;
    /* As it was before this call. Not valid in a stored copy of the call. */
    struct connection_state *connection;
    uint64_t key_hash; /* 0 without a key */
    nanos wait;        /* to its reply from its send or the previous reply, whichever was later */
    call_flags flags;
    uint32_t element_count; /* keys, fields or members; 1 for a command that is not variadic */
    /* element_count, or more by a pop's count or by the size of the request or reply. */
    uint32_t item_count;
    uint32_t library_id, pid; /* of its connection */
    uint16_t client_port;
    bool is_fresh; /* the first data call of a connection that was just opened */
};

/* Sets the fields that depend on no earlier call, and zeroes the others. */
static inline void call_init(struct call *call, const struct exchange *exchange,
                             struct connection_state *connection)
{
    const struct bytes key = exchange_get_key(exchange);
    *call = (struct call){.exchange = exchange,
                          .connection = connection,
                          .key_hash = exchange->key_count ? hash_bytes(key.data, key.size) : 0};
}

static inline bool call_has_command(const struct call *call, enum command_id id)
{
    return shape_has_command(call->shape, id);
}

static inline bool call_is_read_only(const struct call *call)
{
    return (call->shape->command->flags & (COMMAND_READS | COMMAND_WRITES)) == COMMAND_READS;
}

static inline bool call_is_write(const struct call *call)
{
    return call->shape->command->flags & COMMAND_WRITES;
}

/* Returns the part of the key that identifies its object; empty without a key. */
static inline struct bytes call_get_key_id(const struct call *call)
{
    return call->shape->pattern
               ? pattern_find_id(call->shape->pattern, exchange_get_key(call->exchange))
               : (struct bytes){0};
}

/* Returns the stored arguments in their packed form. */
static inline struct bytes call_get_request(const struct call *call)
{
    return (struct bytes){call->exchange->stored, call->exchange->stored_request_size};
}

/* Returns 0 unless the reply is an aggregate. */
static inline uint32_t call_get_reply_element_count(const struct call *call)
{
    return exchange_reply_is_aggregate(call->exchange) ? call->exchange->reply_elements : 0;
}

/* Returns the cost of `call` to its connection. */
static inline struct cost call_compute_cost(const struct call *call)
{
    return path_compute_cost(call->path, call->wait, call->flags & CALL_AWAITED);
}

/* Returns the time from when the server could start on `call` to the start of the reply. */
static inline nanos call_compute_server_time(const struct call *call)
{
    const struct exchange *exchange = call->exchange;
    if (!call->wait)
        return 0;
    const nanos start = MAX(exchange->request_ended_at, exchange->replied_at - call->wait);
    return MAX(exchange->reply_started_at - start - path_get_server_rtt(call->path), 0);
}

/* Returns whether every argument of `call` was stored in full. */
bool call_is_fully_stored(const struct call *call);
