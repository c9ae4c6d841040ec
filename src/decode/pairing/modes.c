#include "decode/pairing/modes.h"

#include "decode/resp/push.h"
#include "redis/secrets.h"

static const bool is_stateful[MAX_COMMAND_IDS] = {
    [COMMAND_MULTI] = true,          [COMMAND_EXEC] = true,           [COMMAND_DISCARD] = true,
    [COMMAND_RESET] = true,          [COMMAND_QUIT] = true,           [COMMAND_CLIENT_REPLY] = true,
    [COMMAND_MONITOR] = true,        [COMMAND_SYNC] = true,           [COMMAND_PSYNC] = true,
    [COMMAND_REPLCONF] = true,       [COMMAND_SELECT] = true,         [COMMAND_HELLO] = true,
    [COMMAND_CLIENT_SETNAME] = true, [COMMAND_CLIENT_SETINFO] = true, [COMMAND_SUBSCRIBE] = true,
    [COMMAND_UNSUBSCRIBE] = true,    [COMMAND_PSUBSCRIBE] = true,     [COMMAND_PUNSUBSCRIBE] = true,
    [COMMAND_SSUBSCRIBE] = true,     [COMMAND_SUNSUBSCRIBE] = true,
};

bool modes_is_stateful_command(const struct command *command)
{
    return is_stateful[command->id];
}

static void set_mode(struct modes *modes, unsigned mode, bool is_enabled)
{
    modes->active = (uint8_t)(is_enabled ? modes->active | mode : modes->active & ~mode);
}

static bool is_queued(const struct modes *modes, const struct command *command)
{
    const unsigned id = command->id;
    return modes->active & MODE_TRANSACTION && id != COMMAND_EXEC && id != COMMAND_DISCARD &&
           id != COMMAND_MULTI && id != COMMAND_WATCH && id != COMMAND_RESET && id != COMMAND_QUIT;
}

static bool will_block(const struct command *command, const struct request *request)
{
    if (command->id == COMMAND_XREAD || command->id == COMMAND_XREADGROUP ||
        command->id == COMMAND_TS_READ)
        return command_find_option(command, request->arguments, request->known_count, "BLOCK");
    return command->flags & COMMAND_MAY_BLOCK;
}

static unsigned switch_replies(struct modes *modes, const struct request *request, uint32_t ordinal,
                               unsigned flags)
{
    if (request->count != 3)
        return flags;
    if (request_has_word(request, 2, "ON")) {
        set_mode(modes, MODE_REPLY_OFF, false);
        return flags & ~(unsigned)EXCHANGE_NO_REPLY_EXPECTED;
    }
    if (request_has_word(request, 2, "OFF"))
        set_mode(modes, MODE_REPLY_OFF, true);
    else if (request_has_word(request, 2, "SKIP"))
        set_mode(modes, MODE_REPLY_SKIP, !(modes->active & MODE_REPLY_OFF));
    else
        return flags;
    if (!modes->is_reply_switch_unconfirmed)
        modes->reply_switch_ordinal = ordinal;
    modes->is_reply_switch_unconfirmed = true;
    return flags | EXCHANGE_NO_REPLY_EXPECTED;
}

static unsigned end_transaction(struct modes *modes, const struct command *command)
{
    const bool was_multi_seen = modes->active & MODE_TRANSACTION;
    unsigned flags = 0;
    if (command->id == COMMAND_EXEC)
        flags = (modes->has_queued_secret || !was_multi_seen ? PENDING_SECRET : 0U) |
                (modes->has_queued_reply_mismatch ? PENDING_UNPAIRABLE : 0U);
    set_mode(modes, MODE_TRANSACTION, false);
    modes->has_queued_secret = modes->has_queued_reply_mismatch = false;
    return flags;
}

static unsigned apply_stateful_command(struct modes *modes, const struct request *request,
                                       const struct exchange *exchange, unsigned flags)
{
    const struct command *command = exchange->command;
    switch (command->id) {
    case COMMAND_MULTI:
        set_mode(modes, MODE_TRANSACTION, request->count == 1);
        return flags;
    case COMMAND_EXEC:
    case COMMAND_DISCARD:
        return flags | end_transaction(modes, command);
    case COMMAND_RESET:
        flags &= modes->active & MODE_REPLY_OFF ? ~(unsigned)EXCHANGE_NO_REPLY_EXPECTED : ~0U;
        *modes = (struct modes){0};
        return flags;
    case COMMAND_QUIT:
        set_mode(modes, MODE_QUIT, true);
        return flags;
    case COMMAND_CLIENT_REPLY:
        return switch_replies(modes, request, exchange->ordinal, flags);
    case COMMAND_MONITOR:
        return flags | (modes->is_monitoring ? EXCHANGE_NO_REPLY_EXPECTED : 0U);
    case COMMAND_SYNC: /* the snapshot that follows is no reply */
        return flags | EXCHANGE_NO_REPLY_EXPECTED;
    case COMMAND_PSYNC:
        return flags | EXCHANGE_BLOCKING;
    case COMMAND_REPLCONF:
        return flags |
               (request_has_word(request, 1, "ACK") || request_has_word(request, 1, "GETACK")
                    ? EXCHANGE_NO_REPLY_EXPECTED
                    : 0U);
    default: /* confirmations are sent even while replies are off */
        return command_changes_subscriptions(command)
                   ? flags & ~(unsigned)EXCHANGE_NO_REPLY_EXPECTED
                   : flags;
    }
}

unsigned modes_apply_command(struct modes *modes, const struct request *request,
                             const struct exchange *exchange)
{
    const struct command *command = exchange->command;
    unsigned flags = (modes_is_stateful_command(command) ? PENDING_SPECIAL : 0U) |
                     (command_may_hold_secrets(command) ? PENDING_SECRET : 0U);
    if (modes->active & (MODE_QUIT | MODE_REPLICA))
        return EXCHANGE_NO_REPLY_EXPECTED;
    if (modes->active & (MODE_REPLY_OFF | MODE_REPLY_SKIP))
        flags |= EXCHANGE_NO_REPLY_EXPECTED;
    set_mode(modes, MODE_REPLY_SKIP, false);

    if (is_queued(modes, command)) {
        modes->has_queued_secret |= command_may_hold_secrets(command);
        modes->has_queued_reply_mismatch |=
            command_changes_subscriptions(command) || command->id == COMMAND_CLIENT_REPLY;
        return flags | EXCHANGE_QUEUED;
    }
    if (will_block(command, request))
        flags |= EXCHANGE_BLOCKING;
    return flags & PENDING_SPECIAL ? apply_stateful_command(modes, request, exchange, flags)
                                   : flags;
}

void modes_reset_after_loss(struct modes *modes)
{
    set_mode(modes, MODE_TRANSACTION | MODE_REPLY_SKIP, false);
    modes->has_queued_reply_mismatch = false;
}
