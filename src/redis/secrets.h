/* Finds credentials in requests and errors. Anything not known to be harmless counts as one. */
#pragma once

#include "redis/command.h"

/* An unknown command may be a misspelled AUTH. */
static inline bool command_may_hold_secrets(const struct command *command)
{
    return command->flags & (COMMAND_MAY_HOLD_SECRETS | COMMAND_IS_UNKNOWN);
}

/* For a `command` that may hold secrets: returns a mask in which bit n is set if argument n must
 * not be stored, unless it is a key. `arguments` is as in command_find_options(). */
uint64_t secrets_find_arguments(const struct command *command, const struct bytes *arguments,
                                size_t known_count);

/* Returns the prefix of `error` that may be stored. `is_secret` is true if the request may have
 * held credentials. */
struct bytes secrets_trim_error(struct bytes error, bool is_secret);
