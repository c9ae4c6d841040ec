#include "attribution/call_site_join.h"

#include <stdlib.h>

#include "attribution/call_site_table.h"
#include "base/hash.h"
#include "base/memory.h"
#include "model/arguments.h"

/* A record precedes its command by at most the length of a pipeline, plus the batch queue. */
enum { MAX_PENDING_COMMANDS = 160000 };
enum { MAX_NAME_SIZE = 64, DIGESTED_BYTES = 200 };
#define DIGEST_MODULUS UINT64_C(4294967291) /* the largest prime below 2^32 */
/* A command that was recorded this long before an equal one was probably never sent. */
#define STALE_RECORD_AGE (2 * SECOND)

/* A recorded command that has not been captured yet. Those with equal keys form a circular list in
 * the order of arrival, and the map points to its newest member. */
struct recorded_command {
    uint64_t key;
    struct recorded_command *next; /* NULL once removed */
    nanos arrived_at;
    uint32_t call_site_id : 31, has_exact_caller : 1;
    uint32_t thread_id;
};

struct call_site_join {
    struct call_site_table table;
    struct recorded_command *pending; /* a ring of MAX_PENDING_COMMANDS */
    struct map newest_by_key;
    uint16_t *client_ports; /* by connection index */
    size_t port_capacity;
    struct text partial_record;
    bool is_skipping_record; /* the current one is oversized */
    uint64_t recorded_count, joined_count, unjoined_count, malformed_count, failure_count;
    struct text first_failure;
};

struct call_site_join *call_site_join_create(const char *root)
{
    struct call_site_join *join = NEW(struct call_site_join);
    call_site_table_init(&join->table, root);
    join->pending = memory_allocate(MAX_PENDING_COMMANDS, sizeof *join->pending);
    return join;
}

void call_site_join_free(struct call_site_join *join)
{
    call_site_table_free(&join->table);
    map_free(&join->newest_by_key, NULL);
    text_free(&join->partial_record);
    text_free(&join->first_failure);
    free(join->pending);
    free(join->client_ports);
    free(join);
}

const struct call_context *call_site_join_get_contexts(const struct call_site_join *join)
{
    return join->table.contexts;
}

/* `name` is the first word of the command. A library may turn EVALSHA into EVAL after the hook ran,
 * so all forms of it have one key. */
static uint64_t compute_command_key(struct bytes name, uint64_t digest)
{
    uint8_t upper_case[MAX_NAME_SIZE];
    const size_t size = MIN(name.size, sizeof upper_case);
    for (size_t i = 0; i < size; i++)
        upper_case[i] = (uint8_t)to_upper(name.data[i]);
    if (bytes_has_prefix((struct bytes){upper_case, size}, "EVAL"))
        return 0;
    return hash_bytes(upper_case, size) + digest;
}

static uint64_t compute_exchange_key(const struct exchange *exchange)
{
    struct arguments arguments;
    exchange_get_arguments(exchange, &arguments);
    uint64_t digest = 0;
    for (size_t i = 0; arguments.count > 1 && i < MIN(arguments.values[1].size, DIGESTED_BYTES);
         i++)
        digest = (digest << 8 | arguments.values[1].data[i]) % DIGEST_MODULUS;
    return compute_command_key(arguments.count ? arguments.values[0] : (struct bytes){0}, digest);
}

static struct recorded_command *remove_oldest(struct call_site_join *join,
                                              struct recorded_command *newest)
{
    struct recorded_command *oldest = newest->next;
    if (oldest == newest)
        map_remove(&join->newest_by_key, newest->key);
    newest->next = oldest->next;
    oldest->next = NULL;
    return oldest;
}

static void add_pending(struct call_site_join *join, const struct recorded_command *command)
{
    struct recorded_command *slot = &join->pending[join->recorded_count++ % MAX_PENDING_COMMANDS];
    if (slot->next)
        remove_oldest(join, map_get(&join->newest_by_key, slot->key));
    struct recorded_command *newest = map_get(&join->newest_by_key, command->key);
    *slot = *command;
    slot->next = newest ? newest->next : slot;
    if (newest)
        newest->next = slot;
    map_put(&join->newest_by_key, slot->key, slot);
}

/* Returns the part of `*rest` before the first `separator`, and removes both from `*rest`. */
static struct bytes take_field(struct bytes *rest, char separator)
{
    const uint8_t *end = rest->size ? memchr(rest->data, separator, rest->size) : NULL;
    const struct bytes field = {rest->data, end ? (size_t)(end - rest->data) : rest->size};
    *rest = bytes_slice_from(*rest, field.size + (end != NULL));
    return field;
}

static bool take_number(struct bytes *rest, char separator, uint32_t maximum, uint32_t *number)
{
    int64_t value = 0;
    if (!bytes_parse_integer(take_field(rest, separator), &value) || value < 0 || value > maximum)
        return false;
    *number = (uint32_t)value;
    return true;
}

static bool parse_frames(struct bytes rest, struct call_context_fields *fields)
{
    for (size_t i = 0; rest.size; fields->frame_count = ++i) {
        if (i == MAX_STACK_FRAMES)
            return false;
        fields->frames[i].file = take_field(&rest, '\t');
        if (!fields->frames[i].file.size ||
            !take_number(&rest, '\t', INT32_MAX, &fields->frames[i].line))
            return false;
        fields->frames[i].function = take_field(&rest, '\t');
    }
    return true;
}

static bool take_command(struct bytes *commands, uint64_t *key)
{
    const struct bytes name = take_field(commands, ' ');
    uint32_t digest = 0;
    if (!name.size || !take_number(commands, ' ', UINT32_MAX, &digest))
        return false;
    *key = compute_command_key(name, digest);
    return true;
}

static bool has_loop_frame(const struct call_context *context)
{
    for (size_t i = 0; i < MAX_STACK_FRAMES && context->frames[i]; i++)
        if (context->frames[i]->is_in_loop)
            return true;
    return false;
}

static bool add_command_record(struct call_site_join *join, struct bytes rest, nanos now)
{
    struct call_context_fields fields = {0};
    uint32_t port = 0;
    uint64_t key = 0;
    const bool has_port = take_number(&rest, '\t', UINT16_MAX, &port);
    struct bytes commands = take_field(&rest, '\t');
    const struct bytes process = take_field(&rest, '\t');
    const struct bytes caller = take_field(&rest, '\t');
    const struct bytes phase = take_field(&rest, '\t');
    fields.test = take_field(&rest, '\t');
    fields.library = take_field(&rest, '\t');
    fields.is_fixture =
        bytes_equal_ignore_case(phase, "setup") || bytes_equal_ignore_case(phase, "teardown");
    if (!has_port || !commands.size || !fields.library.size || !parse_frames(rest, &fields))
        return false;
    for (struct bytes unchecked = commands; unchecked.size;)
        if (!take_command(&unchecked, &key))
            return false;

    /* The fields from `process` to the test are adjacent. */
    const uint64_t caller_hash =
        hash_bytes(process.data, (size_t)(fields.library.data - process.data));
    const uint32_t call_site_id = call_site_table_intern(&join->table, &fields);
    struct recorded_command command = {
        .arrived_at = now,
        .call_site_id = call_site_id & INT32_MAX,
        /* Without a caller, a thread's commands may be those of many jobs, unless a test loops. */
        .has_exact_caller =
            caller.size || (phase.size && has_loop_frame(&join->table.contexts[call_site_id])),
        .thread_id = (uint32_t)(caller_hash % UINT32_MAX) + 1};
    while (take_command(&commands, &key)) {
        command.key = hash_pair(key, port);
        add_pending(join, &command);
    }
    return true;
}

static void add_record(struct call_site_join *join, struct bytes record, nanos now)
{
    const struct bytes type = take_field(&record, '\t');
    if (bytes_equal_ignore_case(type, "failure")) {
        if (join->failure_count++ == 0)
            text_add_escaped(&join->first_failure, record);
    } else if (!bytes_equal_ignore_case(type, "commands") ||
               !add_command_record(join, record, now)) {
        join->malformed_count++;
    }
}

void call_site_join_add_input(struct call_site_join *join, struct bytes input, nanos now)
{
    struct text *partial = &join->partial_record;
    while (input.size) {
        const size_t input_size = input.size;
        const struct bytes part = take_field(&input, '\n');
        if (!join->is_skipping_record && partial->size + part.size >= MAX_RECORD_SIZE) {
            join->is_skipping_record = true;
            join->malformed_count++;
        }
        if (!join->is_skipping_record)
            text_add_bytes(partial, part.data, part.size);
        if (part.size == input_size)
            return;
        if (!join->is_skipping_record)
            add_record(join, bytes_from_string(text_get_string(partial)), now);
        join->is_skipping_record = false;
        partial->size = 0;
    }
}

static void annotate_exchange(struct call_site_join *join, struct exchange *exchange)
{
    const uint64_t key = compute_exchange_key(exchange);
    const uint16_t port =
        exchange->connection < join->port_capacity ? join->client_ports[exchange->connection] : 0;
    struct recorded_command *newest = map_get(&join->newest_by_key, hash_pair(key, port));
    if (!newest)
        newest = map_get(&join->newest_by_key, hash_pair(key, 0));
    if (!newest) {
        join->unjoined_count++;
        return;
    }
    while (MIN(newest->arrived_at, exchange->sent_at) - newest->next->arrived_at > STALE_RECORD_AGE)
        remove_oldest(join, newest);
    const struct recorded_command *command = remove_oldest(join, newest);
    exchange->call_site_id = command->call_site_id;
    exchange->thread_id = command->thread_id;
    if (command->has_exact_caller)
        exchange->flags |= EXCHANGE_EXACT_CALLER;
    join->joined_count++;
}

void call_site_join_annotate_batch(struct call_site_join *join, struct batch *batch)
{
    size_t event_index = 0;
    for (size_t i = 0; i <= batch->exchange_count; i++) {
        for (; event_index < batch->event_count && batch->exchanges_before[event_index] == i;
             event_index++) {
            const struct connection *connection = &batch->events[event_index].connection;
            RESERVE(join->client_ports, join->port_capacity, (size_t)connection->index + 1);
            join->client_ports[connection->index] = connection->client.port;
        }
        if (i < batch->exchange_count && join->recorded_count)
            annotate_exchange(join, &batch->exchanges[i]);
    }
}

void call_site_join_add_status(const struct call_site_join *join, struct capture_status *status)
{
    if (join->failure_count)
        capture_status_add_diagnostic(
            status, DIAGNOSTIC_WARNING, "hook-failed", join->failure_count,
            "call sites are missing, because a hook failed: %.*s",
            (int)MIN(join->first_failure.size, 200), join->first_failure.data);
    if (join->malformed_count)
        capture_status_add_diagnostic(
            status, DIAGNOSTIC_WARNING, "hook-records-dropped", join->malformed_count,
            "some call sites are missing: dropped %s",
            format_quantity(join->malformed_count, "malformed or oversized hook record").text);
    if (join->table.reduced_count)
        capture_status_add_diagnostic(
            status, DIAGNOSTIC_INFO, "call-site-limit", join->table.reduced_count,
            "the table of stacks and tests filled up, so later call sites lack some detail");
    /* A few commands always lack a record, such as the handshake of some libraries. */
    if (join->unjoined_count > join->joined_count)
        capture_status_add_diagnostic(
            status, DIAGNOSTIC_INFO, "call-sites-missing", join->unjoined_count,
            "no call site is known for %s, sent by a program or library that has no hook, or "
            "encrypted",
            format_quantity(join->unjoined_count, "command").text);
}
