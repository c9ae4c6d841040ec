/* Resolves command names, including those outside the built-in table, and hashes scripts.
 *
 * A name outside the table may be a password typed in the wrong place. It is added only once a
 * server has accepted it, or if it is written as a call: short, in upper case, with arguments. */
#pragma once

#include "base/arena.h"
#include "base/macros.h"
#include "base/map.h"
#include "redis/command.h"

enum { SCRIPT_HASH_SIZE = 40, COMMAND_CACHE_BITS = 6, MAX_NAME_WORD_SIZE = 32 };

struct catalog {
    struct map added; /* by the hash of the name */
    struct arena arena;
    /* Represent every command that has no entry: without a key, and with one. */
    const struct command *placeholders[2];
    /* The name for which a placeholder was last returned; empty if it cannot be a command's. */
    char unresolved_name[2 * MAX_NAME_WORD_SIZE + 2];
    uint16_t next_id;
    uint16_t unaccepted_count; /* names that were added without a server's reply */
    uint64_t unlisted_count;   /* calls of accepted names for which no id was left */
    /* Direct-mapped by the exact bytes of a short name, which avoids folding its case. */
    struct command_cache_entry {
        uint64_t packed_name;
        const struct command *command;
    } commands[1 << COMMAND_CACHE_BITS];
    /* Direct-mapped by a fast hash of the script. */
    struct script_cache_entry {
        uint64_t fingerprint;
        char hash[SCRIPT_HASH_SIZE + 1];
    } scripts[256];
};

/* Copies the `extra_count` commands at `extra` into `catalog`. */
void catalog_init(struct catalog *catalog, const struct command *extra, size_t extra_count);

/* The slow path of catalog_find_command(). `found` is the built-in command that the first
 * argument names, or NULL. */
const struct command *catalog_find_uncommon(struct catalog *catalog, const struct command *found,
                                            const struct bytes *arguments, size_t known_count,
                                            uint32_t *word_count);

/* Returns a number unique to `name`, or 0 unless it has 3 to 7 bytes. */
static inline uint64_t catalog_pack_name(struct bytes name)
{
    if (name.size == 3)
        return UINT64_C(3) << 56 | (uint64_t)read_be16(name.data) << 8 | name.data[2];
    if (name.size < 3 || name.size > 7)
        return 0;
    return (uint64_t)name.size << 56 | (uint64_t)read_be32(name.data) << 24 |
           (read_be32(name.data + name.size - 4) & 0xffffff);
}

/* Returns the command that `arguments` start with, or a placeholder. Sets `*word_count` to the
 * number of arguments in its name. */
static inline const struct command *catalog_find_command(struct catalog *catalog,
                                                         const struct bytes *arguments,
                                                         size_t known_count, uint32_t *word_count)
{
    const uint64_t packed_name = catalog_pack_name(arguments[0]);
    struct command_cache_entry *entry =
        &catalog->commands[packed_name * UINT64_C(0x9e3779b97f4a7c15) >> (64 - COMMAND_CACHE_BITS)];
    *word_count = 1;
    if (LIKELY(packed_name && entry->packed_name == packed_name))
        return entry->command;
    const struct command *command = command_find(arguments[0]);
    if (UNLIKELY(!command || command->flags & COMMAND_HAS_SUBCOMMANDS))
        return catalog_find_uncommon(catalog, command, arguments, known_count, word_count);
    *entry = (struct command_cache_entry){packed_name, command};
    return command;
}

static inline bool catalog_is_placeholder(const struct catalog *catalog,
                                          const struct command *command)
{
    return command == catalog->placeholders[0] || command == catalog->placeholders[1];
}

/* Returns the command for an earlier `unresolved_name`, and adds it if a server `is_accepted` it.
 * Returns NULL if the name must not be shown. */
const struct command *catalog_resolve_name(struct catalog *catalog, const char *name,
                                           bool is_accepted);

/* Returns the SHA-1 of `script` in hex, valid until the next call. */
struct bytes catalog_hash_script(struct catalog *catalog, struct bytes script);

void catalog_free(struct catalog *catalog);
