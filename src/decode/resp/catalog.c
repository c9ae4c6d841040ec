#include "decode/resp/catalog.h"

#include <openssl/sha.h>
#include <stdio.h>

#include "base/ascii.h"
#include "base/hash.h"

/* Both leave most ids for the names that servers accept. */
enum { MAX_EXTRA_COMMANDS = 768, MAX_UNACCEPTED_NAMES = 128 };
/* Password policies ask for 8 characters or more. */
enum { MAX_UNACCEPTED_NAME_SIZE = 7 };

static uint64_t hash_name(const char *name)
{
    return hash_bytes(name, strlen(name));
}

static const struct command *add_command(struct catalog *catalog, struct command command)
{
    command.id = catalog->next_id++;
    command.name = arena_copy_string(&catalog->arena, command.name);
    struct command *added = arena_copy_bytes(&catalog->arena, &command, sizeof command);
    map_put(&catalog->added, hash_name(added->name), added);
    return added;
}

static const struct command *add_unknown_command(struct catalog *catalog, const char *name,
                                                 bool has_key)
{
    return add_command(catalog, (struct command){.name = name,
                                                 .flags = COMMAND_IS_UNKNOWN,
                                                 .arity = -1,
                                                 .first_key = has_key ? 1 : 0,
                                                 .last_key = has_key ? 1 : 0,
                                                 .key_step = has_key});
}

void catalog_init(struct catalog *catalog, const struct command *extra, size_t extra_count)
{
    *catalog = (struct catalog){.next_id = COMMAND_KNOWN_COUNT};
    catalog->placeholders[0] = add_unknown_command(catalog, "(unknown)", false);
    catalog->placeholders[1] = add_unknown_command(catalog, "(unlisted)", true);
    for (size_t i = 0; i < MIN(extra_count, (size_t)MAX_EXTRA_COMMANDS); i++)
        add_command(catalog, extra[i]);
}

/* Modules name their commands MODULE.VERB, and nearly all take a key first. */
static bool is_module_name(const char *name)
{
    return strchr(name, '.') && !strchr(name, ' ');
}

/* Appends `word` in upper case to `name`. Empties `name` if no command can have that word. */
static void append_word(char *name, struct bytes word)
{
    size_t size = strlen(name);
    bool is_valid = word.size && word.size <= MAX_NAME_WORD_SIZE && !is_digit(word.data[0]);
    if (size)
        name[size++] = ' ';
    for (size_t i = 0; is_valid && i < word.size; i++) {
        const uint8_t byte = word.data[i];
        is_valid = is_letter_or_digit(byte) || byte == '_' || (i && (byte == '.' || byte == '-'));
        name[size++] = to_upper(byte);
    }
    name[is_valid ? size : 0] = '\0';
}

static const struct command *find_added_command(const struct catalog *catalog, const char *name)
{
    const struct command *command = map_get(&catalog->added, hash_name(name));
    return command ? command : catalog->placeholders[is_module_name(name)];
}

/* Returns the command for `catalog->unresolved_name`, whose last word is `arguments[0]`. */
static const struct command *find_or_add_call(struct catalog *catalog,
                                              const struct bytes *arguments, size_t count)
{
    const char *name = catalog->unresolved_name;
    const struct command *command = find_added_command(catalog, name);
    if (!catalog_is_placeholder(catalog, command) || !*name || count < 2 ||
        arguments[0].size > MAX_UNACCEPTED_NAME_SIZE ||
        catalog->unaccepted_count == MAX_UNACCEPTED_NAMES || catalog->next_id == MAX_COMMAND_IDS)
        return command;
    for (size_t i = 0; i < arguments[0].size; i++) {
        const uint8_t byte = arguments[0].data[i];
        if ((byte < 'A' || byte > 'Z') && byte != '.' && byte != '_')
            return command;
    }
    catalog->unaccepted_count++;
    return add_unknown_command(catalog, name, is_module_name(name));
}

const struct command *catalog_find_uncommon(struct catalog *catalog, const struct command *found,
                                            const struct bytes *arguments, size_t known_count,
                                            uint32_t *word_count)
{
    char *name = catalog->unresolved_name;
    name[0] = '\0';
    append_word(name, arguments[0]);
    if (!found)
        found = find_or_add_call(catalog, arguments, known_count);
    if (!(found->flags & COMMAND_HAS_SUBCOMMANDS) || known_count < 2)
        return found;
    const struct command *subcommand = command_find_subcommand(found, arguments[1]);
    /* After ACL or CONFIG, an unknown subcommand may be a misplaced password. */
    if (!subcommand && found->flags & COMMAND_MAY_HOLD_SECRETS)
        return found;
    *word_count = 2;
    if (subcommand)
        return subcommand;
    append_word(name, arguments[1]);
    return find_or_add_call(catalog, arguments + 1, known_count - 1);
}

const struct command *catalog_resolve_name(struct catalog *catalog, const char *name,
                                           bool is_accepted)
{
    const struct command *command = find_added_command(catalog, name);
    if (!catalog_is_placeholder(catalog, command))
        return command;
    if (!is_accepted || !*name)
        return NULL;
    if (catalog->next_id < MAX_COMMAND_IDS)
        return add_unknown_command(catalog, name, is_module_name(name));
    catalog->unlisted_count++;
    return command;
}

struct bytes catalog_hash_script(struct catalog *catalog, struct bytes script)
{
    const uint64_t fingerprint = hash_bytes(script.data, script.size);
    struct script_cache_entry *entry = &catalog->scripts[fingerprint % COUNT_OF(catalog->scripts)];
    if (entry->fingerprint != fingerprint || !entry->hash[0]) {
        uint8_t digest[SHA_DIGEST_LENGTH] = {0};
        SHA1(script.data, script.size, digest);
        for (size_t i = 0; i < sizeof digest; i++)
            snprintf(entry->hash + 2 * i, 3, "%02x", digest[i]);
        entry->fingerprint = fingerprint;
    }
    return (struct bytes){(const uint8_t *)entry->hash, SCRIPT_HASH_SIZE};
}

void catalog_free(struct catalog *catalog)
{
    map_free(&catalog->added, NULL);
    arena_free(&catalog->arena);
}
