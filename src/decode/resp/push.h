/* Classifies unsolicited server messages and the confirmations of subscription commands. */
#pragma once

#include "decode/resp/reply_reader.h"

enum push_type {
    PUSH_NONE,
    PUSH_MESSAGE,
    PUSH_CONFIRMATION,
    PUSH_MONITOR_LINE,
    PUSH_OTHER,
};

/* Start from {0}. */
struct subscriptions {
    uint32_t channel_count, pattern_count, shard_count;
    bool is_resp2_subscriber; /* so messages are plain arrays, told apart by their first element */
    /* Received so far for the oldest pending command. */
    uint32_t confirmation_count;
    uint64_t confirmed_bytes;
};

bool command_changes_subscriptions(const struct command *command);

/* Classifies an array or push of `count` elements. For a confirmation, sets `*confirmed` to its
 * command. */
enum push_type push_classify_array(int64_t count, struct bytes first_element,
                                   const struct command **confirmed);

/* Returns true if `status` starts like `1700000000.123456 [`. */
bool push_is_monitor_line(struct bytes status);

/* Like push_classify_array(). An array may still be ordinary data of the same form. */
enum push_type push_classify_reply(const struct reply *reply, const struct command **confirmed);

/* Updates the counts from the confirmation `reply`. Returns how many subscriptions of the kind of
 * `confirmed` remain. */
uint32_t subscriptions_apply_confirmation(struct subscriptions *subscriptions,
                                          const struct command *confirmed,
                                          const struct reply *reply);
