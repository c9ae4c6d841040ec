/* A FIFO queue of the commands of one connection that are waiting for replies. */
#pragma once

#include "decode/pairing/block_queue.h"
#include "model/exchange.h"

/* Additional bits of exchange.flags, private to the decoder. */
enum pending_flag {
    PENDING_UNPAIRABLE = 1 << 15, /* its reply cannot be told from those of lost commands */
    PENDING_SPECIAL = 1 << 14,    /* it needs pairing_finish_command() */
    PENDING_SECRET = 1 << 13,     /* its reply may hold credentials */
    PENDING_GUESSED = 1 << 12,    /* found by a search, so it may be part of a value */
    /* Sent in state RESYNC_TENTATIVE. Reuses the bit of a flag that only MONITOR sets. */
    PENDING_TENTATIVE = EXCHANGE_IN_SCRIPT,
    PENDING_FLAGS =
        PENDING_UNPAIRABLE | PENDING_SPECIAL | PENDING_SECRET | PENDING_GUESSED | PENDING_TENTATIVE,
};

/* Followed in memory by its stored request. The reply fields of `exchange` are unset. */
struct pending_command {
    struct exchange exchange;
    uint32_t end_offset;  /* the low bits of the client's offset after the command */
    uint32_t peer_offset; /* the low bits of chunk.peer_offset at the command's first byte */
};

/* Reserves an entry with up to `stored_size` stored bytes, for pending_push() to add. */
static inline struct pending_command *pending_reserve(struct block_queue *queue, size_t stored_size,
                                                      size_t *total_bytes)
{
    return block_queue_reserve_entry(queue, sizeof(struct pending_command) + stored_size,
                                     total_bytes);
}

static inline void pending_push(struct block_queue *queue, const struct pending_command *command)
{
    block_queue_push_entry(queue, sizeof *command + command->exchange.stored_request_size);
}

/* Returns NULL if `queue` is empty. */
static inline struct pending_command *pending_get_oldest(const struct block_queue *queue)
{
    return block_queue_get_oldest(queue);
}

static inline void pending_pop(struct block_queue *queue, size_t *total_bytes)
{
    const struct pending_command *oldest = pending_get_oldest(queue);
    block_queue_pop_entry(queue, sizeof *oldest + oldest->exchange.stored_request_size,
                          total_bytes);
}
