/* The allowlist of each enum server_access. A named server may be in production and a capture may
 * contain any command, so everything else is refused. */
#pragma once

#include "prove/target_server.h"

/* Without --scratch, the maximum of keys, elements or commands in one round trip. */
enum { MAX_BATCH_ELEMENTS = 1000 };

/* Replaces a captured script, whose source is not stored. */
#define SUBSTITUTE_SCRIPT "for _, key in ipairs(KEYS) do redis.call('EXISTS', key) end"

/* Returns false if `access` allows no call of `command`. */
bool safety_allows_command(enum server_access access, const struct command *command,
                           struct error *error);

/* Checks the exact arguments of `list`. With ACCESS_READ_ONLY it also queries the key sizes. */
enum run_status safety_check_calls(struct target_server *target, const struct call_list *list,
                                   struct error *error);
