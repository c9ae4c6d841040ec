/* A parsed request, and its conversion to the request fields of an exchange. */
#pragma once

#include "decode/resp/catalog.h"
#include "model/arguments.h"

struct request {
    uint32_t count;       /* with the name */
    uint32_t known_count; /* entries of `arguments`: 1 to STORED_ARGUMENTS */
    /* Each is the argument or a prefix of it. A script is hashed only if it is complete. */
    struct bytes arguments[STORED_ARGUMENTS];
    uint32_t lengths[STORED_ARGUMENTS];
};

/* Appends a complete `argument`. Start with `count` and `known_count` at 0. */
static inline void request_add_argument(struct request *request, struct bytes argument)
{
    request->count++;
    if (request->known_count == STORED_ARGUMENTS)
        return;
    request->lengths[request->known_count] = (uint32_t)argument.size;
    request->arguments[request->known_count++] = argument;
}

static inline bool request_has_word(const struct request *request, size_t index, const char *word)
{
    return index < request->known_count && bytes_equal_ignore_case(request->arguments[index], word);
}

/* Returns true if argument 1 of `command` is the source of a script. */
static inline bool command_takes_script(const struct command *command)
{
    return command->id == COMMAND_EVAL || command->id == COMMAND_EVAL_RO;
}

/* Returns an upper bound on the packed size of `request`, which is `size` bytes on the wire. */
static inline size_t request_get_max_stored_size(const struct request *request, uint64_t size)
{
    return MIN(size + request->known_count * sizeof(struct argument_header) + SCRIPT_HASH_SIZE,
               (uint64_t)STORED_REQUEST_BYTES);
}

/* Sets the command, counts and first key of `exchange`, and packs the arguments into `stored`,
 * which receives at most STORED_REQUEST_BYTES. Credentials are omitted. */
void request_keep(const struct request *request, struct catalog *catalog, struct exchange *exchange,
                  uint8_t *stored);

/* Must follow if that gave `exchange` a placeholder command, whose name then precedes the stored
 * arguments. Sets the real command if it is known by now or the server `is_accepted` it; otherwise
 * drops the name and the arguments. */
void request_resolve_name(struct exchange *exchange, struct catalog *catalog, bool is_accepted);
