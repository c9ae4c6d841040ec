#include "decode/resp/request.h"

#include "base/macros.h"
#include "decode/resp/short_copy.h"
#include "redis/secrets.h"

/* The roles of the arguments from `first_index` on: bit n describes argument n. */
struct argument_masks {
    uint32_t first_index;
    uint64_t keys, secrets;
};

static uint64_t find_keys(const struct request *request, struct exchange *exchange)
{
    struct key_range ranges[MAX_KEY_RANGES];
    const size_t range_count = command_find_keys(exchange->command, request->arguments,
                                                 request->known_count, request->count, ranges);
    uint64_t keys = 0;
    exchange->key_count = 0;
    for (const struct key_range *range = ranges; range < ranges + range_count; range++) {
        exchange->key_count += range->count;
        for (uint32_t i = 0, index = range->first; i < range->count && index < request->known_count;
             i++, index += range->step)
            keys |= UINT64_C(1) << index;
    }
    return keys;
}

static FORCE_INLINE size_t pack_argument(uint8_t *output, struct bytes stored, uint32_t length,
                                         enum argument_role role)
{
    const struct argument_header header = {
        length, (uint16_t)(stored.size | (size_t)role << ARGUMENT_ROLE_SHIFT)};
    memcpy(output, &header, sizeof header);
    copy_short_bytes(output + sizeof header, stored);
    return sizeof header + stored.size;
}

/* Appends to the `size` bytes that `stored` already holds. Inlined, so that constant `masks` cost
 * nothing. */
static FORCE_INLINE void pack_arguments(const struct request *request, struct argument_masks masks,
                                        struct exchange *exchange, uint8_t *stored, size_t size)
{
    struct bytes key = {stored, 0};
    const uint32_t known_count = request->known_count;
    for (uint32_t index = masks.first_index; index < known_count; index++) {
        struct bytes argument = request->arguments[index];
        argument.size = MIN(argument.size, (size_t)STORED_ARGUMENT_BYTES);
        if (UNLIKELY(size + sizeof(struct argument_header) + argument.size > STORED_REQUEST_BYTES))
            break;
        const bool is_key = masks.keys >> index & 1;
        if (is_key && key.data == stored)
            key = (struct bytes){stored + size + sizeof(struct argument_header), argument.size};
        if (masks.secrets >> index & 1)
            size += pack_argument(stored + size, (struct bytes){0}, 0, ARGUMENT_SECRET);
        else
            size += pack_argument(stored + size, argument, request->lengths[index],
                                  is_key ? ARGUMENT_KEY : ARGUMENT_OTHER);
    }
    exchange->stored = stored;
    exchange->stored_request_size = (uint16_t)size;
    exchange->key_offset = (uint16_t)(key.data - stored);
    exchange->key_size = (uint16_t)key.size;
}

static NEVER_INLINE void pack_general_request(const struct request *request,
                                              uint32_t name_word_count, struct catalog *catalog,
                                              struct exchange *exchange, uint8_t *stored)
{
    const struct command *command = exchange->command;
    struct argument_masks masks = {.first_index = name_word_count,
                                   .keys = find_keys(request, exchange)};
    if (command_may_hold_secrets(command))
        masks.secrets =
            secrets_find_arguments(command, request->arguments, request->known_count) & ~masks.keys;
    size_t size = 0;
    if (catalog_is_placeholder(catalog, command)) {
        size = strlen(catalog->unresolved_name) + 1;
        memcpy(stored, catalog->unresolved_name, size);
    } else if (command_takes_script(command) && masks.first_index < request->known_count) {
        const struct bytes script = request->arguments[masks.first_index];
        const uint32_t length = request->lengths[masks.first_index++];
        const struct bytes hash =
            script.size == length ? catalog_hash_script(catalog, script) : (struct bytes){0};
        size = pack_argument(stored, hash, length, ARGUMENT_OTHER);
    }
    pack_arguments(request, masks, exchange, stored, size);
}

void request_keep(const struct request *request, struct catalog *catalog, struct exchange *exchange,
                  uint8_t *stored)
{
    uint32_t name_word_count;
    const struct command *command = exchange->command =
        catalog_find_command(catalog, request->arguments, request->known_count, &name_word_count);
    exchange->argument_count = request->count;
    const bool has_one_plain_key = command->last_key == 1 && !command_may_hold_secrets(command) &&
                                   !(command->flags & COMMAND_HAS_MOVABLE_KEYS);
    if (UNLIKELY(!has_one_plain_key || name_word_count != 1)) {
        pack_general_request(request, name_word_count, catalog, exchange, stored);
        return;
    }
    exchange->key_count = request->count > 1;
    pack_arguments(request, (struct argument_masks){.first_index = 1, .keys = 1 << 1}, exchange,
                   stored, 0);
}

void request_resolve_name(struct exchange *exchange, struct catalog *catalog, bool is_accepted)
{
    const char *name = (const char *)exchange->stored;
    const uint16_t name_size = (uint16_t)(strlen(name) + 1);
    exchange->command = catalog_resolve_name(catalog, name, is_accepted);
    exchange->stored += name_size;
    exchange->stored_request_size -= name_size;
    if (exchange->key_offset)
        exchange->key_offset -= name_size;
    if (exchange->command)
        return;
    /* An unknown subcommand counts as its parent. */
    const struct command *parent =
        command_find((struct bytes){(const uint8_t *)name, strcspn(name, " ")});
    exchange->command = parent ? parent : catalog->placeholders[0];
    exchange->stored_request_size = exchange->key_offset = exchange->key_size = 0;
    exchange->key_count = 0;
}
