/* One command with its reply, its timestamps and its position in the round trips of its connection.
 */
#pragma once

#include "base/bytes.h"
#include "base/clock.h"
#include "redis/command.h"

/* An exchange stores only a prefix of what was sent. Credentials are never stored. */
enum {
    STORED_ARGUMENTS = 64,
    STORED_ARGUMENT_BYTES = 256, /* of each argument, and of a reply that is one value */
    STORED_REQUEST_BYTES = 2048,
    STORED_REPLY_BYTES = 2048, /* of an aggregate */
};

enum reply_type {
    REPLY_NONE, /* absent, or not paired with certainty */
    REPLY_STATUS,
    REPLY_ERROR,
    REPLY_INTEGER,
    REPLY_STRING,
    REPLY_NULL,
    REPLY_ARRAY,
    REPLY_MAP,
    REPLY_SET,
    REPLY_DOUBLE,
    REPLY_BOOLEAN,
    REPLY_BIG_NUMBER,
    REPLY_VERBATIM,
    REPLY_PUSH,
    REPLY_ENCRYPTED,
};

enum exchange_flag {
    /* The client had every earlier reply of the connection when it sent this command. */
    EXCHANGE_STARTS_ROUND_TRIP = 1 << 0,
    /* A later command was sent on the connection before this one's reply was seen. */
    EXCHANGE_OVERTAKEN = 1 << 1,
    /* The command began in the segment in which the previous command ended. */
    EXCHANGE_SAME_WRITE = 1 << 2,
    /* Between MULTI and EXEC or DISCARD; those three do not carry the flag. */
    EXCHANGE_QUEUED = 1 << 3,
    /* The command may wait for data or replicas, so its latency is not server work. */
    EXCHANGE_BLOCKING = 1 << 4,
    /* CLIENT REPLY or the command itself rules out a reply. */
    EXCHANGE_NO_REPLY_EXPECTED = 1 << 5,
    /* A FIN or RST came before the reply was read, and no packet loss explains that. */
    EXCHANGE_ABANDONED = 1 << 6,
    /* Packet loss or a missing direction makes `answered_count` and the round trip uncertain. */
    EXCHANGE_UNCERTAIN = 1 << 7,
    /* Inferred from TLS record sizes: the command is COMMAND_ENCRYPTED and nothing is stored. */
    EXCHANGE_INFERRED = 1 << 8,
    /* From MONITOR: all four timestamps are the execution time, and no reply is known. */
    EXCHANGE_MONITORED = 1 << 9,
    /* From MONITOR: a script ran the command, so it never crossed the network. */
    EXCHANGE_IN_SCRIPT = 1 << 10,
    /* The connection was joined in mid-stream and has not been idle since. A client that keeps a
       fixed number of commands in flight would look the same, with every reply paired too early. */
    EXCHANGE_PAIRING_ASSUMED = 1 << 11,
    /* `thread_id` stands for one invocation, such as one HTTP request, rather than for a thread. */
    EXCHANGE_EXACT_CALLER = 1 << 15,
};

struct exchange {
    nanos sent_at, request_ended_at;    /* first and last byte of the request */
    nanos reply_started_at, replied_at; /* likewise; without a reply, when waiting ended */
    const struct command *command;
    /* The packed arguments (see arguments.h), followed by the stored part of the reply. */
    const uint8_t *stored;
    uint64_t request_bytes, reply_bytes; /* on the wire, framing included */
    uint32_t connection;                 /* see struct connection */
    uint32_t thread_id;                  /* of the sender; 0 if unknown */
    uint32_t call_site_id;               /* see struct call_context; 0 if unknown */
    uint32_t ordinal;        /* the number of earlier commands on the connection; wraps */
    uint32_t answered_count; /* of those, how many had their reply when this one was sent */
    uint32_t argument_count; /* with the name */
    uint32_t key_count;
    uint32_t reply_elements; /* of an aggregate's top level; a string's length */
    uint32_t reply_nulls;    /* among those elements */
    uint32_t reply_errors;   /* at any depth; 1 for a plain error */
    uint16_t stored_request_size, stored_reply_size;
    uint16_t key_offset, key_size; /* the first key within `stored`, if key_count > 0 */
    uint16_t flags;
    uint16_t database;
    /* Nonzero if part of the request was sent only after a bare ACK that the server delayed for
     * this long: Nagle's algorithm. */
    uint16_t ack_delay_ms;
    uint8_t reply_type; /* enum reply_type */
};

static inline bool exchange_reply_is_aggregate(const struct exchange *exchange)
{
    const uint8_t type = exchange->reply_type;
    return type == REPLY_ARRAY || type == REPLY_MAP || type == REPLY_SET;
}

static inline bool exchange_has_reply(const struct exchange *exchange)
{
    return exchange->reply_type != REPLY_NONE;
}

/* Returns true if the client had the reply to command `ordinal` of the same connection when it sent
 * `exchange`. */
static inline bool exchange_follows_reply_to(const struct exchange *exchange, uint32_t ordinal)
{
    return (int32_t)(exchange->answered_count - ordinal) > 0;
}

static inline nanos exchange_get_latency(const struct exchange *exchange)
{
    return exchange->replied_at - exchange->sent_at;
}

static inline struct bytes exchange_get_key(const struct exchange *exchange)
{
    return (struct bytes){exchange->stored + exchange->key_offset, exchange->key_size};
}

/* Returns the text of the first error if `reply_errors` is nonzero; otherwise a single value
 * without its framing, or the raw RESP of an aggregate. */
static inline struct bytes exchange_get_reply(const struct exchange *exchange)
{
    return (struct bytes){exchange->stored + exchange->stored_request_size,
                          exchange->stored_reply_size};
}

static inline size_t exchange_get_stored_size(const struct exchange *exchange)
{
    return (size_t)exchange->stored_request_size + exchange->stored_reply_size;
}

/* Returns the name that `dump` prints: "string", "array", "null" and so on. */
const char *reply_type_get_name(enum reply_type type);
