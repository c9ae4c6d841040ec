/* The TCP state of one connection. Private to tcp/. */
#pragma once

#include <sys/queue.h>

#include "model/byte_stream.h"

/* The data that one side sends. An offset is a sequence number extended to 64 bits. */
struct flow_direction {
    uint64_t next_offset;  /* of the next byte to deliver; 0 until known */
    uint64_t acked_offset; /* the highest that the peer has acknowledged */
    nanos sent_at;         /* of the latest bytes delivered */
    nanos min_ack_delay;   /* this side's fastest acknowledgement: a bound on its partial RTT */
    struct queued_segment *first_queued, *last_queued;
    uint32_t initial_sequence;
    bool has_payload;
    bool is_finished; /* its FIN has been reached */
};

/* A flow only ever moves to a later state. */
enum flow_state {
    FLOW_STATE_UNDECIDED,
    FLOW_STATE_REDIS,
    FLOW_STATE_CLOSING, /* one side has sent a FIN */
    FLOW_STATE_IGNORED,
    FLOW_STATE_CLOSED, /* retained so that late segments do not look like a new connection */
    FLOW_STATE_COUNT,
};

struct flow {
    uint8_t state; /* enum flow_state */
    uint8_t nat_checks_left;
    bool has_delayed_ack; /* `delayed_ack` is valid, and no payload has followed it */
    uint32_t queued_count, queued_bytes;
    struct flow_direction directions[2];
    struct byte_stream stream;

    struct {
        unsigned side; /* whose data it acknowledged */
        nanos time, delay;
    } delayed_ack;
    nanos closed_at;    /* these three describe the first FIN or RST */
    uint8_t close_type; /* enum stream_close_type */
    uint8_t closed_by;
    nanos listed_at; /* stream.last_activity_at when the flow was appended to its state's list */
    TAILQ_ENTRY(flow) state_link;
    LIST_ENTRY(flow) reassembly_link;
};
