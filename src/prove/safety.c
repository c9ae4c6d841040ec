#include "prove/safety.h"

#include "base/hash.h"
#include "base/memory.h"

#include "server/reply.h"

enum { MAX_KEY_BYTES = 256 * 1024, MAX_ROUND_TRIP_BYTES = 4 * 1024 * 1024 };

enum read_bound {
    BOUND_NONE,     /* not a bounded read */
    BOUND_CONSTANT, /* independent of the key's size */
    BOUND_STRING,
    BOUND_FIELDS,
    BOUND_COLLECTION,
    BOUND_PAGE,
};

static enum read_bound get_read_bound(const struct command *command)
{
    switch (command->id) {
    case COMMAND_PING:
    case COMMAND_MULTI:
    case COMMAND_EXEC:
    case COMMAND_EXISTS:
    case COMMAND_TYPE:
    case COMMAND_TTL:
    case COMMAND_PTTL:
    case COMMAND_STRLEN:
    case COMMAND_GETBIT:
    case COMMAND_HLEN:
    case COMMAND_HEXISTS:
    case COMMAND_HSTRLEN:
    case COMMAND_LLEN:
    case COMMAND_SCARD:
    case COMMAND_SISMEMBER:
    case COMMAND_SMISMEMBER:
    case COMMAND_ZCARD:
    case COMMAND_ZCOUNT:
    case COMMAND_ZSCORE:
    case COMMAND_ZMSCORE:
    case COMMAND_ZRANK:
    case COMMAND_ZREVRANK:
    case COMMAND_XLEN:
        return BOUND_CONSTANT;
    case COMMAND_GET:
    case COMMAND_MGET:
    case COMMAND_GETRANGE:
    case COMMAND_BITCOUNT:
        return BOUND_STRING;
    case COMMAND_HGET:
    case COMMAND_HMGET:
        return BOUND_FIELDS;
    case COMMAND_HGETALL:
    case COMMAND_HKEYS:
    case COMMAND_HVALS:
    case COMMAND_LRANGE:
    case COMMAND_LINDEX:
    case COMMAND_SMEMBERS:
    case COMMAND_ZRANGE:
    case COMMAND_ZREVRANGE:
    case COMMAND_ZRANGEBYSCORE:
    case COMMAND_ZREVRANGEBYSCORE:
    case COMMAND_XRANGE:
    case COMMAND_XREVRANGE:
        return BOUND_COLLECTION;
    case COMMAND_SCAN:
        return BOUND_PAGE;
    default:
        return BOUND_NONE;
    }
}

/* Returns whether `command` accesses only its key arguments, in the selected database. */
static bool affects_only_own_keys(const struct command *command)
{
    const unsigned unsafe_flags = COMMAND_MAY_BLOCK | COMMAND_IS_ADMIN | COMMAND_HAS_MOVABLE_KEYS |
                                  COMMAND_RUNS_SCRIPT | COMMAND_IS_PUBSUB |
                                  COMMAND_MAY_HOLD_SECRETS;
    if (command->id >= COMMAND_KNOWN_COUNT || strchr(command->name, ' '))
        return false;
    switch (command->id) {
    case COMMAND_MSETEX:
        return true;
    case COMMAND_MOVE:
    case COMMAND_COPY:
    case COMMAND_RESTORE:
    case COMMAND_RESTORE_ASKING:
        return false;
    default:
        return command->flags & (COMMAND_READS | COMMAND_WRITES) &&
               !(command->flags & unsafe_flags) && command->first_key > 0 &&
               command->data_type != DATA_OTHER && command->data_type != DATA_NONE;
    }
}

static bool requires_private_server(const struct command *command)
{
    switch (command->id) {
    case COMMAND_KEYS:
    case COMMAND_PUBLISH:
    /* One number decides how much these allocate or return. */
    case COMMAND_SETRANGE:
    case COMMAND_SETBIT:
    case COMMAND_BITFIELD:
    case COMMAND_SRANDMEMBER:
    case COMMAND_HRANDFIELD:
    case COMMAND_ZRANDMEMBER:
        return true;
    default:
        return command->flags & COMMAND_RUNS_SCRIPT;
    }
}

bool safety_allows_command(enum server_access access, const struct command *command,
                           struct error *error)
{
    if (get_read_bound(command) != BOUND_NONE)
        return true;
    if (requires_private_server(command))
        return access == ACCESS_PRIVATE ||
               error_set(error, "%s runs only on the private server: leave out --server",
                         command->name);
    if (!affects_only_own_keys(command))
        return error_set(error, "%s is never replayed: %s", command->name,
                         command->flags & COMMAND_MAY_BLOCK
                             ? "it may block"
                             : "it may need or touch more than the keys that prove creates");
    return access != ACCESS_READ_ONLY ||
           error_set(error, "%s %s, which on a named server needs --scratch", command->name,
                     command->flags & COMMAND_WRITES ? "writes" : "has no bound");
}

static bool check_keys(const struct target_server *target, const struct prove_call *call,
                       struct error *error)
{
    for (struct key_iterator iterator = prove_call_iterate_keys(call);
         key_iterator_next(&iterator);) {
        const struct bytes key = call->arguments[iterator.index];
        if (target->access == ACCESS_SCRATCH && !bytes_has_prefix(key, target->prefix))
            return error_set(error, "%s has a key outside the prefix %s", call->command->name,
                             target->prefix);
        if (target->nodes.cluster && slot_compute(key) != call->slot)
            return error_set(error, "its keys are in different slots of the cluster");
    }
    return true;
}

static bool check_call(const struct target_server *target, const struct prove_call *call,
                       struct error *error)
{
    const struct command *command = call->command;
    if (!safety_allows_command(target->access, command, error))
        return false;
    if (command->flags & COMMAND_RUNS_SCRIPT &&
        !(command->id == COMMAND_EVAL &&
          bytes_equal_ignore_case(call->arguments[1], SUBSTITUTE_SCRIPT)))
        return error_set(error, "a captured script is never replayed");
    if (get_read_bound(command) == BOUND_PAGE && target->access != ACCESS_PRIVATE) {
        const size_t option_index =
            command_find_option(command, call->arguments, call->count, "COUNT");
        const uint32_t page = option_index && option_index + 1 < call->count
                                  ? command_parse_count(call->arguments[option_index + 1])
                                  : 1;
        if (page == 0 || page > MAX_BATCH_ELEMENTS)
            return error_set(error, "SCAN with a COUNT above %d runs only on the private server",
                             MAX_BATCH_ELEMENTS);
    }
    return check_keys(target, call, error);
}

/* Sets `size` to the integer reply to `arguments`, which is cached in `target->sizes`. */
static bool query_size(struct target_server *target, uint16_t slot, const struct bytes *arguments,
                       size_t count, uint64_t *size, struct error *error)
{
    uint64_t query_hash = 0;
    for (size_t i = 0; i < count; i++)
        query_hash = hash_pair(query_hash, hash_bytes(arguments[i].data, arguments[i].size));
    uint64_t *cached = map_get(&target->sizes, query_hash);
    if (!cached) {
        struct server_connection *connection = node_set_get_connection(&target->nodes, slot);
        server_queue_command(connection, arguments, count);
        redisReply *reply = server_receive_reply(connection, error);
        struct error rejection;
        if (reply && reply->type == REDIS_REPLY_ERROR) {
            server_explain_error_reply(connection, (const char *)arguments[0].data, reply,
                                       &rejection);
            error_set(error, "cannot get the size of a key: %.900s", rejection.message);
        } else if (reply) {
            cached = NEW(uint64_t);
            *cached = (uint64_t)reply_get_integer(reply);
            map_put(&target->sizes, query_hash, cached);
        }
        freeReplyObject(reply);
    }
    *size = cached ? *cached : 0;
    return cached != NULL;
}

/* MEMORY USAGE is exact only if it visits every element, so the element count is checked first. */
static bool query_collection_size(struct target_server *target, const struct prove_call *call,
                                  uint64_t *size, struct error *error)
{
    static const char *const counters[] = {[DATA_HASH] = "HLEN",
                                           [DATA_LIST] = "LLEN",
                                           [DATA_SET] = "SCARD",
                                           [DATA_SORTED_SET] = "ZCARD",
                                           [DATA_STREAM] = "XLEN"};
    const struct bytes count[] = {bytes_from_string(counters[call->command->data_type]),
                                  call->arguments[1]};
    if (!query_size(target, call->slot, count, COUNT_OF(count), size, error))
        return false;
    if (*size > MAX_BATCH_ELEMENTS)
        return error_set(error, "%s would read a key of %s; --scratch measures on keys of its own",
                         call->command->name, format_quantity(*size, "element").text);
    const struct bytes usage[] = {bytes_from_string("MEMORY"), bytes_from_string("USAGE"),
                                  call->arguments[1], bytes_from_string("SAMPLES"),
                                  bytes_from_string("0")};
    return query_size(target, call->slot, usage, COUNT_OF(usage), size, error);
}

/* Sets `size` to the reply bytes that argument `index` of `call` causes. */
static bool query_argument_size(struct target_server *target, const struct prove_call *call,
                                size_t index, uint64_t *size, struct error *error)
{
    const struct bytes argument = call->arguments[index];
    const enum read_bound bound = get_read_bound(call->command);
    *size = 0;
    if (bound == BOUND_STRING && (index == 1 || call->command->id == COMMAND_MGET))
        return query_size(target, call->slot,
                          (struct bytes[]){bytes_from_string("STRLEN"), argument}, 2, size, error);
    if (bound == BOUND_FIELDS && index > 1)
        return query_size(
            target, call->slot,
            (struct bytes[]){bytes_from_string("HSTRLEN"), call->arguments[1], argument}, 3, size,
            error);
    return bound != BOUND_COLLECTION || index > 1 ||
           query_collection_size(target, call, size, error);
}

static bool check_counts(const struct call_list *list, struct error *error)
{
    size_t elements = 0;
    for (const struct prove_call *call = list->calls; call < list->calls + list->count; call++) {
        const size_t first = call->command->first_element;
        elements += first && call->count > first ? call->count - first : 1;
        if (elements > MAX_BATCH_ELEMENTS &&
            (call->ends_round_trip || call == list->calls + list->count - 1))
            return error_set(
                error, "%s in a round trip exceed the limit of %s for --server; use --scratch",
                format_quantity(elements, "element").text, format_count(MAX_BATCH_ELEMENTS).text);
        elements = call->ends_round_trip ? 0 : elements;
    }
    return true;
}

static bool check_sizes(struct target_server *target, const struct call_list *list,
                        struct error *error)
{
    uint64_t bytes = 0;
    for (const struct prove_call *call = list->calls; call < list->calls + list->count; call++) {
        for (size_t index = 1; index < call->count; index++) {
            uint64_t size = 0;
            if (!query_argument_size(target, call, index, &size, error))
                return false;
            if (size > MAX_KEY_BYTES)
                return error_set(error,
                                 "%s would read a key of %s; --scratch measures on keys of its own",
                                 call->command->name, format_size(size).text);
            bytes += size;
        }
        if (bytes > MAX_ROUND_TRIP_BYTES)
            return error_set(
                error,
                "the replies of a round trip exceed the limit of %s for --server; use --scratch",
                format_size(MAX_ROUND_TRIP_BYTES).text);
        bytes = call->ends_round_trip ? 0 : bytes;
    }
    return true;
}

enum run_status safety_check_calls(struct target_server *target, const struct call_list *list,
                                   struct error *error)
{
    for (size_t i = 0; i < list->count; i++)
        if (!check_call(target, &list->calls[i], error))
            return RUN_REFUSED;
    if (target->access != ACCESS_READ_ONLY ||
        (check_counts(list, error) && check_sizes(target, list, error)))
        return RUN_DONE;
    for (size_t i = 0; i < target->nodes.count; i++)
        if (!target->nodes.connections[i].context)
            return RUN_FAILED;
    return RUN_REFUSED;
}
