/* Counts the traffic that could not be decoded, and reports it as diagnostics. */
#pragma once

#include "model/byte_stream.h"
#include "model/capture_status.h"

struct other_traffic {
    const char *protocol; /* a string literal; NULL if unknown */
    uint16_t port;
    uint64_t connection_count;
};

/* Start from {0}. */
struct loss_counters {
    uint64_t stream_count;      /* of any protocol */
    uint64_t connection_count;  /* of Redis */
    uint64_t captured_bytes;    /* of Redis connections */
    uint64_t unparsed_bytes;    /* of `skipped_bytes`, those that count as missed */
    uint64_t one_way_bytes;     /* from the missing side of one-way connections */
    uint64_t oversized_packets; /* of `truncated_packets`, those beyond any snap length */
    uint64_t lost_gaps, lost_bytes;
    uint64_t truncated_packets, truncated_bytes;
    uint64_t skipped_bytes;               /* not valid RESP, or skipped to find a boundary */
    uint64_t requests_only, replies_only; /* connections */
    uint64_t unpaired_commands;           /* whose reply could not be identified */
    uint64_t evicted_commands;            /* removed from a full pending queue */
    uint64_t unlisted_commands;

    struct other_traffic other_traffic[16];
};

/* The gaps with CHUNK_UNSEEN from one side of a connection. Start from {0}. */
struct unseen_gaps {
    uint64_t bytes;
    uint64_t one_way_bytes; /* the part of `bytes` that is in loss_counters.one_way_bytes */
    uint8_t count;
    bool is_counted_one_way;
};

/* Counts a `gap` from `side` of a Redis connection. */
void loss_counters_add_gap(struct loss_counters *losses, struct unseen_gaps *unseen,
                           const struct byte_stream *stream, unsigned side, bool is_client,
                           const struct chunk *gap);

/* Call when a side with `unseen` gaps delivers data, and when its stream closes. */
void loss_counters_resolve_unseen_gaps(struct loss_counters *losses, struct unseen_gaps *unseen,
                                       const struct byte_stream *stream, unsigned side,
                                       bool is_client);

void loss_counters_add_other_traffic(struct loss_counters *losses, const char *protocol,
                                     uint16_t port);

void loss_counters_get_status(const struct loss_counters *losses, struct capture_status *status);
