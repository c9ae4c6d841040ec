/* The connection state that determines whether a command gets a reply, and of what kind. */
#pragma once

#include "decode/pairing/pending_queue.h"
#include "decode/resp/request.h"

enum connection_mode {
    MODE_TRANSACTION = 1 << 0,
    MODE_REPLY_OFF = 1 << 1,
    MODE_REPLY_SKIP = 1 << 2,
    MODE_QUIT = 1 << 3,
    MODE_REPLICA = 1 << 4,
};

/* The state after the requests seen so far. Start from {0}. */
struct modes {
    uint8_t active; /* enum connection_mode */
    bool is_monitoring;
    bool has_queued_secret;
    bool has_queued_reply_mismatch; /* a queued command makes the length of EXEC's reply wrong */
    /* Command `reply_switch_ordinal` turned replies off, and the server may still reject it. */
    bool is_reply_switch_unconfirmed;
    uint32_t reply_switch_ordinal;
};

/* Returns true if `command` or its reply can change the connection's state. */
bool modes_is_stateful_command(const struct command *command);

/* Applies the next command. Returns the exchange_flag and pending_flag bits for `exchange`. */
unsigned modes_apply_command(struct modes *modes, const struct request *request,
                             const struct exchange *exchange);

/* A blank line or empty array gets no reply, but consumes a CLIENT REPLY SKIP. */
static inline void modes_apply_empty_request(struct modes *modes)
{
    modes->active &= (uint8_t)~MODE_REPLY_SKIP;
}

/* Assumes the default state, after requests were lost. */
void modes_reset_after_loss(struct modes *modes);
