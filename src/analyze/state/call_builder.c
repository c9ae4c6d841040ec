#include "analyze/state/call_builder.h"

#include "analyze/state/error_replies.h"
#include "model/arguments.h"

/* A connection whose first data call comes later than this was opened in advance by a pool. */
#define MAX_SETUP_TIME (100 * MILLISECOND)
enum { MAX_SETUP_ROUND_TRIPS = 8 };

/* For scripts and searches, whose items the command table does not describe. */
enum { MAX_WORDS_PER_ITEM = 5 };

enum { MULTIPLEXED_ROUND_TRIPS = 64 };

bool call_is_fully_stored(const struct call *call)
{
    struct arguments arguments;
    exchange_get_arguments(call->exchange, &arguments);
    /* The hash of an EVAL's script stands for all of it. */
    const bool has_script_hash = call->exchange->command->flags & COMMAND_RUNS_SCRIPT &&
                                 arguments.count > 1 && arguments.values[1].size;
    for (size_t i = has_script_hash ? 2 : 0; i < arguments.count; i++)
        if (arguments.values[i].size < arguments.lengths[i])
            return false;
    return arguments.count == call->exchange->argument_count;
}

static uint32_t count_elements(const struct exchange *exchange)
{
    const struct command *command = exchange->command;
    if (LIKELY(!command->first_element) || exchange->argument_count <= command->first_element)
        return MAX(exchange->key_count, 1);
    const uint32_t repeated_count = exchange->argument_count - command->first_element;
    return MAX(repeated_count / command->element_step, 1);
}

/* The count of a pop is its last argument. */
static NEVER_INLINE uint32_t get_pop_count(const struct exchange *exchange)
{
    if (exchange->argument_count <= 2)
        return 1;
    struct arguments arguments;
    exchange_get_arguments(exchange, &arguments);
    int64_t count = 0;
    const bool has_count = arguments.count == exchange->argument_count &&
                           bytes_parse_integer(arguments.values[arguments.count - 1], &count);
    return has_count ? (uint32_t)MIN(MAX(count, 1), UINT32_MAX) : 1;
}

static uint32_t count_items(const struct call *call)
{
    const uint32_t word_count =
        MAX(call->exchange->argument_count, call_get_reply_element_count(call));
    const uint32_t estimate = word_count / MAX_WORDS_PER_ITEM;
    if (UNLIKELY(call->flags & CALL_POP))
        return MAX(get_pop_count(call->exchange), estimate);
    /* The fields of an XADD are one entry. */
    return call_has_command(call, COMMAND_XADD) ? 1 : MAX(call->element_count, estimate);
}

/* Many items for changing keys are each key's own data; for the same key, they are a batch. */
static bool track_batch_key(struct shape_state *state, const struct call *call)
{
    const bool has_same_key = call->key_hash == state->batch_key_hash;
    state->batch_key_hash = call->key_hash;
    return has_same_key && !call_is_read_only(call);
}

/* Returns whether `call` has one key at most, few arguments and a reply that is one value, as most
 * have, and one item reaches no threshold. */
static bool is_single_item(const struct thresholds *thresholds, const struct call *call)
{
    const struct exchange *exchange = call->exchange;
    return exchange->argument_count < 2 * MAX_WORDS_PER_ITEM && exchange->key_count <= 1 &&
           !exchange->command->first_element && !exchange_reply_is_aggregate(exchange) &&
           !(call->flags & CALL_POP) && thresholds->loop_batch > 1 && thresholds->batch_keys > 0;
}

static call_flags get_empty_flags(const struct call *call)
{
    return call->flags & CALL_LOOKUP ? CALL_EMPTY | CALL_MISS : CALL_EMPTY;
}

/* Sets the counts of `call`, and the flags that depend on them. */
static NEVER_INLINE void measure_call(const struct thresholds *thresholds,
                                      struct shape_state *state, struct call *call)
{
    const struct exchange *exchange = call->exchange;
    call->element_count = count_elements(exchange);
    call->item_count = count_items(call);
    if (exchange->reply_elements == 0 && exchange_reply_is_aggregate(exchange))
        call->flags |= get_empty_flags(call);
    else if (call_get_reply_element_count(call) > thresholds->collection_elements)
        call->flags |= CALL_LONG_REPLY;
    if (call->element_count > thresholds->batch_keys)
        call->flags |= CALL_OVERSIZED;
    if (exchange->key_count >= thresholds->loop_batch ||
        (call->item_count >= thresholds->loop_batch && track_batch_key(state, call)))
        call->flags |= CALL_BULK;
}

static call_flags compute_exchange_flags(const struct thresholds *thresholds,
                                         const struct call *call)
{
    const struct exchange *exchange = call->exchange;
    call_flags flags = exchange->reply_type == REPLY_NULL ? get_empty_flags(call) : 0;
    if (UNLIKELY(exchange->reply_errors | exchange->ack_delay_ms |
                 (exchange->flags & EXCHANGE_ABANDONED)))
        flags |= (exchange->reply_errors ? CALL_ERROR : 0) |
                 (exchange->ack_delay_ms ? CALL_ACK_DELAYED : 0) |
                 (exchange->flags & EXCHANGE_ABANDONED ? CALL_ABANDONED : 0);
    if (UNLIKELY(MAX(exchange->request_bytes, exchange->reply_bytes) > thresholds->payload_size))
        flags |= CALL_LARGE;
    if (call->wait && UNLIKELY(call->wait > thresholds->stall_time / STALL_TO_SLOW_RATIO))
        flags |= CALL_SLOW;
    if (UNLIKELY(call->connection->transaction.is_watching))
        flags |= CALL_WATCHED;
    return flags;
}

/* Updates the path's partial RTTs, and whether the client has concurrent commands. */
static void track_round_trip(const struct call *call)
{
    const struct exchange *exchange = call->exchange;
    struct connection_state *connection = call->connection;
    struct network_path *path = call->path;
    struct client *client = path->client;
    if (exchange_get_latency(exchange) > 0)
        path->to_server.time = MIN(path->to_server.time, exchange_get_latency(exchange));
    /* In MONITOR input, a pause within a long pipeline looks like a round trip. */
    const bool may_be_pipelined = exchange->flags & EXCHANGE_MONITORED && connection->in_bulk_write;
    if (connection->replied_at && exchange->sent_at > connection->replied_at && !may_be_pipelined)
        path->to_client.time =
            MIN(path->to_client.time, exchange->sent_at - connection->replied_at);
    connection->multiplexed_countdown -= connection->multiplexed_countdown > 0;
    if (exchange->flags & EXCHANGE_BLOCKING)
        return;
    const bool is_concurrent = client->replied_on_serial != connection->serial &&
                               path_send_may_precede_reply(path, client->replied_at, exchange);
    client->serial_round_trips =
        is_concurrent ? 0 : client->serial_round_trips + (client->serial_round_trips < UINT32_MAX);
    client->replied_at = exchange->replied_at;
    client->replied_on_serial = connection->serial;
}

static call_flags compute_round_trip_flags(const struct thresholds *thresholds,
                                           const struct call *call)
{
    const struct exchange *exchange = call->exchange;
    const unsigned position = exchange->flags & (EXCHANGE_STARTS_ROUND_TRIP | EXCHANGE_SAME_WRITE |
                                                 EXCHANGE_UNCERTAIN | EXCHANGE_IN_SCRIPT);
    if (UNLIKELY(exchange->flags & EXCHANGE_MONITORED))
        return position & EXCHANGE_STARTS_ROUND_TRIP ? CALL_AWAITED : 0;
    if (!exchange_has_reply(exchange) || position & EXCHANGE_UNCERTAIN)
        return 0;
    if (position == EXCHANGE_STARTS_ROUND_TRIP)
        return CALL_AWAITED | CALL_SHALLOW;
    const bool is_shallow = !call->connection->in_bulk_write &&
                            exchange->ordinal - exchange->answered_count < thresholds->loop_batch;
    return is_shallow ? CALL_SHALLOW : 0;
}

static bool is_cluster_evidence(const struct call *call)
{
    if (call->flags & CALL_ERROR) {
        const enum error_kind kind = error_get_kind(exchange_get_reply(call->exchange));
        return kind == ERROR_REDIRECT || kind == ERROR_CROSS_SLOT;
    }
    return call_has_command(call, COMMAND_CLUSTER_SLOTS) ||
           call_has_command(call, COMMAND_CLUSTER_SHARDS) ||
           call_has_command(call, COMMAND_CLUSTER_NODES) ||
           call_has_command(call, COMMAND_READONLY) || call_has_command(call, COMMAND_ASKING);
}

void call_builder_begin_call(struct call_builder *builder, struct call *call)
{
    const struct thresholds *thresholds = builder->thresholds;
    const struct exchange *exchange = call->exchange;
    const struct connection_state *connection = call->connection;
    call->shape = shape_resolve(call->exact_shape);
    struct shape_state *state = &builder->shape_states[call->shape->index];
    if (UNLIKELY(state->id != call->shape->id))
        *state =
            (struct shape_state){.id = call->shape->id, .flags = shape_compute_flags(call->shape)};
    state->call_count++;
    connection->path->client->call_count++;

    call->path = connection->path;
    call->flags = state->flags;
    call->element_count = call->item_count = 1;
    if (!is_single_item(thresholds, call))
        measure_call(thresholds, state, call);
    call->library_id = connection->library_id;
    call->pid = connection->pid;
    call->client_port = connection->info.client.port;
    if (exchange->replied_at > connection->replied_at && exchange_has_reply(exchange) &&
        !(exchange->flags & EXCHANGE_BLOCKING))
        call->wait = MAX(exchange->replied_at - MAX(exchange->sent_at, connection->replied_at), 0);
    call->flags |= compute_exchange_flags(thresholds, call) |
                   compute_round_trip_flags(thresholds, call) |
                   lock_compute_flags(&connection->lock, call);
    if (call->flags & CALL_AWAITED)
        track_round_trip(call);

    const nanos handshake_duration = connection->info.handshake_duration;
    if (UNLIKELY(connection->data_call_count == 0) && handshake_duration)
        call->is_fresh = exchange->sent_at - connection->info.opened_at <
                         MAX_SETUP_TIME + handshake_duration * MAX_SETUP_ROUND_TRIPS;
}

/* Returns whether `call`, a separate write that overlaps an earlier command, shows a second caller.
 * One caller overlaps itself in a pipeline that is written command by command, and in a fan-out. */
static bool has_second_caller(const struct thresholds *thresholds, const struct call *call)
{
    enum { PIPELINE_WRITES_PER_RTT = 8 };
    const struct exchange *exchange = call->exchange;
    const struct connection_state *connection = call->connection;
    if (call->shape->id == connection->last_shape)
        return exchange->ordinal - exchange->answered_count < thresholds->loop_batch;
    return connection_is_multiplexed(connection) ||
           (call->key_hash != connection->last_key_hash &&
            exchange->sent_at - connection->last_sent_at >=
                (connection->last_latency + path_get_client_rtt(call->path)) /
                    PIPELINE_WRITES_PER_RTT);
}

static void track_writes(const struct thresholds *thresholds, const struct call *call)
{
    const struct exchange *exchange = call->exchange;
    struct connection_state *connection = call->connection;
    if (exchange->flags & EXCHANGE_SAME_WRITE) {
        connection->in_bulk_write |= ++connection->write_command_count >= thresholds->loop_batch;
        return;
    }
    connection->in_bulk_write = exchange->flags & EXCHANGE_OVERTAKEN &&
                                !connection_is_multiplexed(connection) &&
                                connection->write_command_count >= thresholds->loop_batch;
    connection->write_command_count = 1;
    if (!(exchange->flags & (EXCHANGE_STARTS_ROUND_TRIP | EXCHANGE_UNCERTAIN)) &&
        !connection->in_bulk_write && has_second_caller(thresholds, call))
        connection->multiplexed_countdown = MULTIPLEXED_ROUND_TRIPS;
    connection->last_sent_at = exchange->sent_at;
    connection->last_latency = exchange_get_latency(exchange);
}

static void track_abandoned(struct abandoned_commands *abandoned, const struct call *call)
{
    const bool expects_no_reply = call_has_command(call, COMMAND_QUIT) ||
                                  call_has_command(call, COMMAND_SHUTDOWN) ||
                                  call->shape->command->flags & COMMAND_IS_PUBSUB ||
                                  call->exchange->flags & EXCHANGE_BLOCKING;
    /* Commands that are queued behind such a command cannot be answered either. */
    abandoned->is_expected |= expects_no_reply && !abandoned->count;
    if (!abandoned->is_expected && abandoned->count++ == 0) {
        abandoned->first_shape = call->shape->id;
        abandoned->first_sent_at = call->exchange->sent_at;
    }
}

void call_builder_end_call(struct call_builder *builder, const struct call *call)
{
    const struct exchange *exchange = call->exchange;
    struct connection_state *connection = call->connection;
    struct server *server = call->path->server;
    track_writes(builder->thresholds, call);
    connection->call_count++;
    connection->was_probed = call->flags & CALL_PROBE && call->flags & CALL_AWAITED;
    connection->last_active = exchange->replied_at;
    if (exchange_has_reply(exchange) || exchange->flags & EXCHANGE_MONITORED)
        connection->replied_at = exchange->replied_at;
    if (UNLIKELY(call->flags & (CALL_SETUP | CALL_ERROR | CALL_SLOW | CALL_ABANDONED))) {
        server->in_cluster |= is_cluster_evidence(call);
        if (call->flags & CALL_SLOW)
            connection->unread_time = 0;
        if (call->flags & CALL_ABANDONED)
            track_abandoned(&connection->abandoned, call);
        if (call->flags & CALL_SETUP)
            return;
    }
    connection->data_call_count++;
    connection->last_shape = call->shape->id;
    connection->last_key_hash = call->key_hash;
    if (UNLIKELY(call->flags & CALL_TRANSACTION) && !call_has_command(call, COMMAND_MULTI))
        connection->transaction.is_watching = call_has_command(call, COMMAND_WATCH);
    lock_track_call(&builder->locks, &connection->lock, call);
    if (UNLIKELY(server->sampled_key_count < SLOT_SAMPLE_SIZE) && exchange->key_count &&
        !(call->flags & (CALL_HASH_TAG | CALL_ERROR)))
        server_sample_key(server, exchange_get_key(exchange), call->key_hash);
}
