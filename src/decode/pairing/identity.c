#include "decode/pairing/identity.h"

#include "base/macros.h"
#include "model/arguments.h"

static bool set_field(char *field, size_t capacity, struct bytes value)
{
    value.size = strnlen((const char *)value.data, MIN(value.size, capacity - 1));
    if (bytes_equal(bytes_from_string(field), value))
        return false;
    memset(field, 0, capacity);
    memcpy(field, value.data, value.size);
    return true;
}

static bool set_role(struct connection *connection, enum connection_role role)
{
    const bool is_changed = connection->role != role;
    connection->role = role;
    return is_changed;
}

static bool apply_arguments(struct connection *connection, uint16_t *database,
                            const struct exchange *exchange)
{
    struct arguments arguments;
    exchange_get_arguments(exchange, &arguments);
    const struct bytes *values = arguments.values;
    const struct command *command = exchange->command;
    if (command->id == COMMAND_SELECT && arguments.count == 2)
        *database = (uint16_t)MIN(command_parse_count(values[1]), UINT16_MAX);
    if (command->id == COMMAND_CLIENT_SETNAME && arguments.count == 3)
        return set_field(connection->name, sizeof connection->name, values[2]);
    if (command->id == COMMAND_CLIENT_SETINFO && arguments.count == 4) {
        if (bytes_equal_ignore_case(values[2], "LIB-NAME"))
            return set_field(connection->library, sizeof connection->library, values[3]);
        if (bytes_equal_ignore_case(values[2], "LIB-VER"))
            return set_field(connection->library_version, sizeof connection->library_version,
                             values[3]);
    }
    if (command->id == COMMAND_HELLO) {
        const size_t index = command_find_option(command, values, arguments.count, "SETNAME");
        if (index && index + 1 < arguments.count)
            return set_field(connection->name, sizeof connection->name, values[index + 1]);
    }
    return false;
}

bool identity_apply_command(struct connection *connection, uint16_t *database,
                            const struct exchange *exchange)
{
    switch (exchange->command->id) {
    case COMMAND_SUBSCRIBE:
    case COMMAND_PSUBSCRIBE:
    case COMMAND_SSUBSCRIBE:
        return set_role(connection, ROLE_SUBSCRIBER);
    case COMMAND_MONITOR:
        return set_role(connection, ROLE_MONITOR);
    case COMMAND_SYNC:
    case COMMAND_PSYNC:
    case COMMAND_REPLCONF:
        return set_role(connection, ROLE_REPLICA);
    case COMMAND_RESET:
        *database = 0;
        return set_role(connection, ROLE_CLIENT);
    case COMMAND_SELECT:
    case COMMAND_HELLO:
    case COMMAND_CLIENT_SETNAME:
    case COMMAND_CLIENT_SETINFO:
        return apply_arguments(connection, database, exchange);
    default:
        return false;
    }
}
