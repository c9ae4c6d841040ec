/* The blocks of pcapng, as in draft-ietf-opsawg-pcapng. They are written in host byte order. */
#pragma once

#include "base/text.h"
#include "model/connection.h"
#include "source/packet.h"

enum block_type {
    BLOCK_INTERFACE = 1,
    BLOCK_OBSOLETE_PACKET = 2,
    BLOCK_SIMPLE_PACKET = 3,
    BLOCK_STATISTICS = 5,
    BLOCK_PACKET = 6,
    BLOCK_SECRETS = 10,
    BLOCK_SECTION = 0x0a0d0d0a,
};

enum option_code {
    OPTION_END = 0,
    PACKET_DROP_COUNT = 4,
    STATISTICS_INTERFACE_DROPS = 5,
    STATISTICS_SYSTEM_DROPS = 7,
    INTERFACE_TIME_RESOLUTION = 9,
    INTERFACE_TIME_OFFSET = 14,
};

enum {
    BYTE_ORDER_MAGIC = 0x1a2b3c4d,
    BLOCK_OVERHEAD = 12, /* type and length before the body, length again after it */
};

/* A type for local use, which other programs skip. doc/capture.md has the layout of its body. */
#define BLOCK_OWNER 0x80525350U
enum { OWNER_BODY_SIZE = 72 };

static inline size_t align_to_word(size_t size)
{
    return (size + 3) & ~(size_t)3;
}

/* Appends a section header, and one Ethernet interface with nanosecond timestamps. */
void pcapng_add_header(struct text *file, uint32_t snap_length);

/* Appends a packet block whose data is `header` followed by that of `packet`. */
void pcapng_add_packet(struct text *file, struct bytes header, const struct packet *packet);

void pcapng_add_owner(struct text *file, const struct connection_owner *owner);

/* `body` has OWNER_BODY_SIZE bytes. */
struct connection_owner pcapng_parse_owner(struct bytes body);
