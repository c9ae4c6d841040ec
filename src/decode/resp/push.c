#include "decode/resp/push.h"

bool command_changes_subscriptions(const struct command *command)
{
    const unsigned id = command->id;
    return id == COMMAND_SUBSCRIBE || id == COMMAND_UNSUBSCRIBE || id == COMMAND_PSUBSCRIBE ||
           id == COMMAND_PUNSUBSCRIBE || id == COMMAND_SSUBSCRIBE || id == COMMAND_SUNSUBSCRIBE;
}

enum push_type push_classify_array(int64_t count, struct bytes first_element,
                                   const struct command **confirmed)
{
    if (count == 4)
        return bytes_equal(first_element, bytes_from_string("pmessage")) ? PUSH_MESSAGE : PUSH_NONE;
    if (count != 3)
        return PUSH_NONE;
    if (bytes_equal(first_element, bytes_from_string("message")) ||
        bytes_equal(first_element, bytes_from_string("smessage")))
        return PUSH_MESSAGE;
    *confirmed = command_find(first_element);
    return *confirmed && command_changes_subscriptions(*confirmed) ? PUSH_CONFIRMATION : PUSH_NONE;
}

bool push_is_monitor_line(struct bytes status)
{
    struct cursor cursor = cursor_from_bytes(status);
    nanos time;
    return cursor_parse_timestamp(&cursor, &time) && cursor_consume_byte(&cursor, ' ') &&
           cursor_consume_byte(&cursor, '[');
}

enum push_type push_classify_reply(const struct reply *reply, const struct command **confirmed)
{
    if (reply->type == REPLY_STATUS)
        return push_is_monitor_line(reply->stored) ? PUSH_MONITOR_LINE : PUSH_NONE;
    if (reply->type != REPLY_ARRAY && reply->type != REPLY_PUSH)
        return PUSH_NONE;
    struct resp_array_prefix start;
    enum push_type push_type = PUSH_NONE;
    if (!reply->errors && resp_parse_array_prefix(reply->stored, &start) == RESP_OK)
        push_type = push_classify_array(start.count, start.first_element, confirmed);
    return push_type == PUSH_NONE && reply->type == REPLY_PUSH ? PUSH_OTHER : push_type;
}

uint32_t subscriptions_apply_confirmation(struct subscriptions *subscriptions,
                                          const struct command *confirmed,
                                          const struct reply *reply)
{
    const uint32_t count = (uint32_t)MIN((uint64_t)reply->last_integer, UINT32_MAX);
    uint32_t remaining = count;
    /* Channels and patterns share one count, and shard channels have their own. */
    if (confirmed->id == COMMAND_SUBSCRIBE || confirmed->id == COMMAND_UNSUBSCRIBE) {
        subscriptions->pattern_count = MIN(subscriptions->pattern_count, count);
        remaining = subscriptions->channel_count = count - subscriptions->pattern_count;
    } else if (confirmed->id == COMMAND_PSUBSCRIBE || confirmed->id == COMMAND_PUNSUBSCRIBE) {
        subscriptions->channel_count = MIN(subscriptions->channel_count, count);
        remaining = subscriptions->pattern_count = count - subscriptions->channel_count;
    } else {
        subscriptions->shard_count = count;
    }
    subscriptions->is_resp2_subscriber =
        reply->type == REPLY_ARRAY &&
        subscriptions->channel_count | subscriptions->pattern_count | subscriptions->shard_count;
    return remaining;
}
