#include "model/arguments.h"

static void add_argument(struct arguments *arguments, struct bytes value, uint32_t length,
                         enum argument_role role)
{
    arguments->values[arguments->count] = value;
    arguments->lengths[arguments->count] = length;
    arguments->roles[arguments->count++] = role;
}

void exchange_get_arguments(const struct exchange *exchange, struct arguments *arguments)
{
    arguments->count = 0;
    if (!exchange->argument_count)
        return;
    for (const char *word = exchange->command->name; *word;) {
        const size_t size = strcspn(word, " ");
        add_argument(arguments, (struct bytes){(const uint8_t *)word, size}, (uint32_t)size,
                     ARGUMENT_NAME);
        word += size + (word[size] == ' ');
    }
    for (size_t offset = 0; offset < exchange->stored_request_size;) {
        struct argument_header header;
        memcpy(&header, exchange->stored + offset, sizeof header);
        const struct bytes value = {exchange->stored + offset + sizeof header,
                                    header.size_and_role & ((1U << ARGUMENT_ROLE_SHIFT) - 1)};
        add_argument(arguments, value, header.length, header.size_and_role >> ARGUMENT_ROLE_SHIFT);
        offset += sizeof header + value.size;
    }
}
