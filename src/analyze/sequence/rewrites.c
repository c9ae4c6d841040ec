#include "analyze/sequence/rewrites.h"

#include "base/hash.h"
#include "model/arguments.h"
#include "redis/resp.h"

enum { MAX_CALL_DISTANCE = 4, FIRST_FIELD_INDEX = 2 };

static uint64_t hash_argument(const struct arguments *arguments, size_t index)
{
    return index < arguments->count
               ? hash_bytes(arguments->values[index].data, arguments->values[index].size)
               : 0;
}

static void record_read(struct recent_read *read, uint64_t key, const struct call *call)
{
    const struct exchange *exchange = call->exchange;
    const struct bytes value = exchange_get_reply(exchange);
    read->key = key;
    read->shape = call->shape->id;
    read->command = exchange->command->id;
    read->sent_at = exchange->sent_at;
    read->origin = call_get_origin(call);
    read->length = MAX(exchange->reply_elements, (uint32_t)value.size);
    read->has_own_round_trip = connection_is_multiplexed(call->connection) ||
                               !(exchange->flags & (EXCHANGE_SAME_WRITE | EXCHANGE_OVERTAKEN));
    if (read->command == COMMAND_GET) {
        read->prefix_size = (uint16_t)MIN(value.size, VALUE_PREFIX_SIZE);
        memcpy(read->prefix, value.data, VALUE_PREFIX_SIZE); /* within BATCH_PADDING */
        return;
    }
    read->prefix_size = (uint16_t)MIN(value.size, READ_PREFIX_SIZE);
    memcpy(read->prefix, value.data, read->prefix_size);
    if (read->command == COMMAND_HGETALL)
        return;
    struct arguments arguments;
    exchange_get_arguments(exchange, &arguments);
    for (size_t i = 0; i < MAX_READ_FIELDS; i++)
        read->fields[i] = hash_argument(&arguments, FIRST_FIELD_INDEX + i);
}

/* Returns the value that `read` returned for the field with `field_hash`; empty if none. */
static struct value_prefix find_read_value(const struct recent_read *read, uint64_t field_hash)
{
    if (!command_reads_several_fields(read->command)) {
        const bool matches = read->command == COMMAND_GET || read->fields[0] == field_hash;
        return matches ? (struct value_prefix){{read->prefix, read->prefix_size}, read->length}
                       : (struct value_prefix){0};
    }
    const bool has_names = read->command == COMMAND_HGETALL;
    struct cursor cursor = {read->prefix, read->prefix + read->prefix_size};
    struct bytes name = {0};
    struct bytes value;
    for (size_t i = 0;
         (!has_names || resp_next_string(&cursor, &name)) && resp_next_string(&cursor, &value); i++)
        if (has_names ? hash_bytes(name.data, name.size) == field_hash
                      : i < MAX_READ_FIELDS && read->fields[i] == field_hash)
            return (struct value_prefix){value, (uint32_t)value.size};
    return (struct value_prefix){0};
}

static struct value_change find_change(const struct recent_read *read, const struct call *write,
                                       const struct arguments *arguments)
{
    const enum data_type type = write->shape->command->data_type;
    if (type != command_get_by_id(read->command)->data_type)
        return (struct value_change){0};
    /* ZADD has each value before its member; HSET has it after its field. */
    const bool is_zadd = call_has_command(write, COMMAND_ZADD);
    const size_t first_value_index = is_zadd || call_has_command(write, COMMAND_SET) ? 2 : 3;
    for (size_t i = first_value_index; i < arguments->count; i += 2) {
        const struct value_change change = value_change_classify(
            find_read_value(read, hash_argument(arguments, is_zadd ? i + 1 : i - 1)),
            (struct value_prefix){arguments->values[i], arguments->lengths[i]},
            read->origin.replied_at);
        if (type == DATA_STRING ||
            (command_reads_several_fields(read->command) ? change.kind == VALUE_NEW_INTEGER
                                                         : change.kind != VALUE_UNRELATED))
            return change;
    }
    return (struct value_change){0};
}

/* Returns the distance in data calls from `read` to `write`, or 0 if the connection does not show
 * it. */
static uint64_t get_call_distance(const struct recent_read *read, const struct call *write)
{
    return call_has_same_connection(&read->origin, write) &&
                   !connection_is_multiplexed(write->connection)
               ? write->connection->data_call_count - read->origin.data_call_count
               : 0;
}

static bool is_compare_and_set(const struct command *command, const struct arguments *arguments)
{
    return command_find_option(command, arguments->values, arguments->count, "IFEQ") ||
           command_find_option(command, arguments->values, arguments->count, "IFDEQ");
}

static bool classify_write(struct rewrite_tracker *tracker, const struct recent_read *read,
                           struct call *write, struct rewrite *rewrite)
{
    const struct exchange *exchange = write->exchange;
    const uint64_t distance = get_call_distance(read, write);
    if (!call_has_same_caller(&read->origin, write, POOL_PROMPT_CALL) ||
        distance > MAX_CALL_DISTANCE ||
        exchange->sent_at - read->origin.replied_at > MAX_READ_TO_WRITE_TIME)
        return false;
    struct arguments arguments;
    exchange_get_arguments(exchange, &arguments);
    const struct value_change change = find_change(read, write, &arguments);
    if (change.kind == VALUE_UNRELATED)
        return false;
    struct value_change *latest =
        &tracker->latest_changes[write->shape->hash % COUNT_OF(tracker->latest_changes)];
    *rewrite = (struct rewrite){.read = read,
                                .write = write,
                                .kind = change.kind,
                                .is_counter_step = value_changes_are_counter_steps(*latest, change),
                                .has_new_value = latest->to != change.to,
                                .is_adjacent = distance == 1,
                                .is_guarded = write->flags & CALL_WATCHED ||
                                              is_compare_and_set(exchange->command, &arguments)};
    *latest = change;
    if (!command_reads_several_fields(read->command) ||
        (rewrite->is_counter_step && rewrite->has_new_value))
        write->flags |= CALL_REWRITE;
    return true;
}

bool rewrite_tracker_add_call(struct rewrite_tracker *tracker, struct call *call,
                              struct rewrite *rewrite)
{
    const uint64_t key = call->key_hash ^ call->path->client->hash;
    struct recent_read *read = &tracker->reads[key % COUNT_OF(tracker->reads)];
    const enum command_id command = call->exchange->command->id;
    if (command == COMMAND_GET || command == COMMAND_HGET || command == COMMAND_ZSCORE ||
        command_reads_several_fields(command)) {
        const bool is_guarded =
            call->flags & (CALL_WATCHED | CALL_OVERFLOW) || call->connection->lock.key_hash;
        const uint8_t type = call->exchange->reply_type;
        const bool has_value =
            type == REPLY_STRING || type == REPLY_DOUBLE || call_get_reply_element_count(call);
        if (has_value && !is_guarded)
            record_read(read, key, call);
        else if (read->key == key)
            read->key = 0;
    } else if (read->key == key && call_is_write(call)) {
        read->key = 0;
        if (command == COMMAND_SET || command == COMMAND_SETEX || command == COMMAND_PSETEX ||
            command == COMMAND_HSET || command == COMMAND_HMSET || command == COMMAND_ZADD)
            return classify_write(tracker, read, call, rewrite);
    }
    return false;
}
