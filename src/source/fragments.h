/* Reassembly of fragmented IP datagrams. */
#pragma once

#include "base/clock.h"
#include "base/endpoint.h"
#include "base/map.h"

enum { MAX_DATAGRAMS = 256 }; /* in reassembly at once */

/* A protocol header and its payload. */
struct layer {
    const uint8_t *data;
    uint32_t captured; /* bytes in `data` */
    uint32_t length;   /* bytes on the wire; at least `captured` */
};

struct fragment {
    struct datagram_id {
        struct address source, destination;
        uint32_t identification, protocol;
    } id;
    nanos time;
    uint32_t offset;
    bool is_last;
};

/* Start from {0}. */
struct fragment_table {
    struct map by_id;
    struct datagram *datagrams[MAX_DATAGRAMS]; /* a ring buffer */
    size_t next_index;
    uint64_t incomplete_count; /* datagrams that were evicted, timed out or are still pending */
};

/* Returns true if `fragment` completes its datagram. `*payload` is then the whole datagram's
 * payload, valid until the next call. */
bool fragment_table_add(struct fragment_table *table, const struct fragment *fragment,
                        struct layer *payload);
void fragment_table_free(struct fragment_table *table);
