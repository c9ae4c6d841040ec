/* COMMAND_GET, COMMAND_CLIENT_SETNAME, COMMAND_JSON_SET and so on. */
#pragma once

enum command_id {
#define COMMAND(id, ...) COMMAND_##id,
#include "redis/commands.def"
#include "redis/modules.def"

#undef COMMAND
    COMMAND_ENCRYPTED, /* the unknown content of a TLS record; command_find() never returns it */
    COMMAND_KNOWN_COUNT
};
