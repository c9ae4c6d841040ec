/* One TCP segment, without its link layer, tunnels and IP fragmentation. */
#pragma once

#include "base/clock.h"
#include "base/endpoint.h"
#include "base/hash.h"

enum tcp_flag { TCP_FIN = 0x01, TCP_SYN = 0x02, TCP_RST = 0x04, TCP_PSH = 0x08, TCP_ACK = 0x10 };

struct segment {
    nanos time;
    const uint8_t *payload; /* valid only during the call that passes the segment */
    uint32_t captured;      /* payload bytes in the capture */
    uint32_t length;        /* payload bytes on the wire; at least `captured` */
    uint32_t sequence, acknowledgement;
    struct endpoint source, destination;
    uint16_t window;
    uint8_t flags;
};

/* The protocol of a segment's connection, as far as it is known; -w saves only FLOW_REDIS. */
enum flow_protocol { FLOW_UNDECIDED, FLOW_REDIS, FLOW_OTHER };

/* Returns a hash of the connection between `a` and `b` that is the same in both directions. */
static inline uint64_t flow_compute_key(const struct endpoint *a, const struct endpoint *b)
{
    return hash_bytes(a, sizeof *a) + hash_bytes(b, sizeof *b);
}
