/* The properties of a Redis connection, and its events other than exchanges. */
#pragma once

#include "base/clock.h"
#include "base/endpoint.h"

enum connection_role { ROLE_CLIENT, ROLE_SUBSCRIBER, ROLE_MONITOR, ROLE_REPLICA };
enum encryption { ENCRYPTION_NONE, ENCRYPTION_DECRYPTED, ENCRYPTION_OPAQUE };

enum close_reason {
    CLOSE_NONE, /* still open when the input ended, or evicted */
    CLOSE_CLIENT_FIN,
    CLOSE_CLIENT_RESET,
    CLOSE_SERVER_FIN,
    CLOSE_SERVER_RESET,
};

/* The local process that owns the client's end of a connection. All zeros if unknown. */
struct process_info {
    uint32_t pid;
    char name[16];      /* chosen by the process, and not yet escaped */
    char container[16]; /* the first 12 digits of the container id; empty outside a container */
};

/* The process of the connection between two endpoints. */
struct connection_owner {
    struct endpoint client, server;
    struct process_info process;
};

/* Passes the owners of connections between a source and the attribution. Each may be NULL. */
struct owner_channel {
    void *context;
    /* Receives an owner that an input file holds, before the packets of its connection. */
    void (*add_owner)(void *context, const struct connection_owner *owner);
    /* Stores the result of the next live lookup, known or not, or returns false. Never blocks. */
    bool (*take_owner)(void *context, struct connection_owner *owner);
};

/* The longest time from the recognition of a connection until its owner is found. */
#define OWNER_LOOKUP_TIMEOUT (250 * MILLISECOND)

struct connection {
    /* Small and dense; reused after the connection's CONNECTION_CLOSED event. */
    uint32_t index;
    struct endpoint client, server;
    nanos opened_at; /* the time of the first packet */
    nanos
        handshake_duration; /* from the SYN until the TCP and TLS handshakes ended; 0 if not seen */
    /* From the capture point to one end and back, measured by the handshake or by bare ACKs; their
     * sum is the RTT. Negative if unknown. */
    nanos server_partial_rtt, client_partial_rtt;
    enum connection_role role;
    enum encryption encryption;
    char name[64], library[48], library_version[24]; /* wire bytes, not yet escaped */
    struct process_info process;                     /* the same in every event of the connection */
};

/* Learns of each connection when it is recognized, long before its batch is complete, and may set
 * its `process`. */
struct connection_observer {
    void *context;
    void (*handle_connection)(void *context, struct connection *connection); /* may be NULL */
};

enum connection_event_type {
    CONNECTION_OPENED, /* precedes the connection's first exchange */
    CONNECTION_UPDATED,
    CONNECTION_LOST_DATA,
    CONNECTION_ZERO_WINDOW, /* the client's receive window was zero for `duration`, until `time` */
    CONNECTION_REFUSED,     /* an error that answers no command: see `error` */
    CONNECTION_CLOSED,      /* follows the last exchange of every connection */
};

struct connection_event {
    enum connection_event_type type;
    nanos time, duration;
    enum close_reason close_reason;
    bool has_partial_reply; /* the connection closed with a reply partly sent or unacknowledged */
    char error[96];
    struct connection connection;
};
