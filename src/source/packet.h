/* One record of the input, before dissection. */
#pragma once

#include "base/bytes.h"
#include "base/clock.h"

/* The LINKTYPE_ values of capture files: https://www.tcpdump.org/linktypes.html */
enum link_type {
    LINK_NULL = 0,
    LINK_ETHERNET = 1,
    LINK_RAW_LINUX = 12,
    LINK_RAW_OPENBSD = 14,
    LINK_RAW = 101,
    LINK_LOOP = 108,
    LINK_LINUX_SLL = 113,
    LINK_PKTAP_DARWIN = 149,
    LINK_IPV4 = 228,
    LINK_IPV6 = 229,
    LINK_NFLOG = 239,
    LINK_PKTAP = 258,
    LINK_LINUX_SLL2 = 276,
};

enum packet_kind {
    PACKET_FRAME,
    PACKET_KEY_LOG,      /* TLS key log lines */
    PACKET_OWNER,        /* see pcapng_parse_owner() */
    PACKET_MONITOR_LINE, /* a line of a MONITOR log, or the start of a long one */
    PACKET_MONITOR_REST, /* the rest of a long line, or a line without a timestamp */
};

struct packet {
    nanos time;
    const uint8_t *data;
    uint32_t captured; /* bytes in `data` */
    uint32_t length;   /* bytes on the wire; at least `captured` */
    uint16_t link;     /* an enum link_type, or an unsupported value */
    uint8_t kind;      /* an enum packet_kind */
};

/* Timestamps are clamped to the range of classic pcap, so that no difference of two overflows. */
#define MAX_TIMESTAMP ((nanos)UINT32_MAX * SECOND)

static inline uint16_t read_u16(const uint8_t *data, bool big_endian)
{
    return (uint16_t)(big_endian ? read_be16(data) : data[1] << 8 | data[0]);
}

static inline uint32_t read_u32(const uint8_t *data, bool big_endian)
{
    uint32_t value;
    memcpy(&value, data, sizeof value);
    return big_endian == (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__) ? value
                                                                  : __builtin_bswap32(value);
}
