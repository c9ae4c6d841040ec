#include "redis/secrets.h"

enum { MIGRATE_FIXED_ARGUMENTS = 6 };

static uint64_t find_harmless_hello_arguments(const struct command *command,
                                              const struct bytes *arguments, size_t known_count)
{
    const bool has_version =
        known_count > 1 && arguments[1].size == 1 && command_parse_count(arguments[1]);
    const size_t name_index = command_find_option(command, arguments, known_count, "SETNAME");
    return (has_version ? 1U << 1 : 0) | (name_index ? UINT64_C(2) << name_index : 0);
}

uint64_t secrets_find_arguments(const struct command *command, const struct bytes *arguments,
                                size_t known_count)
{
    uint64_t harmless = command_find_options(command, arguments, known_count);
    if (command->id == COMMAND_HELLO)
        harmless |= find_harmless_hello_arguments(command, arguments, known_count);
    else if (command->id == COMMAND_MIGRATE)
        harmless |= (1U << MIGRATE_FIXED_ARGUMENTS) - 1;
    else if (command->id == COMMAND_CONFIG_GET)
        harmless = UINT64_MAX;
    return ~harmless;
}

struct bytes secrets_trim_error(struct bytes error, bool is_secret)
{
    if (!is_secret && !bytes_has_prefix(error, "ERR unknown "))
        return error;
    /* Servers quote what they echo, or put it after a colon. */
    size_t size = 0;
    while (size < error.size && !strchr("'`\":", error.data[size]))
        size++;
    /* Some proxies echo an unknown name without quotes. */
    static const char noun[] = "command ";
    const uint8_t *echo = memmem(error.data, size, noun, strlen(noun));
    if (echo)
        size = (size_t)(echo - error.data) + strlen(noun);
    while (size && error.data[size - 1] == ' ')
        size--;
    return (struct bytes){error.data, size};
}
