#include "analyze/state/command_group.h"

#include "analyze/state/connection_state.h"
#include "base/memory.h"

/* No client's write buffer is smaller. */
enum { MIN_WRITE_BUFFER_SIZE = 4096 };
/* redis-py writes a pipeline whenever it has encoded more than this. */
enum { REDIS_PY_BUFFER_CUTOFF = 6000 };
/* Full writes end at a command boundary, so their sizes differ by up to this fraction. */
enum { WRITE_SIZE_TOLERANCE_DIVISOR = 8 };
/* A writer that does not wait overlaps at least one write in this many. */
enum { MAX_WRITES_PER_OVERLAP = 8 };

/* A client that reads its replies and builds the next commands pauses at least this long. */
#define MIN_READ_TIME (200 * MICROSECOND)
#define MIN_READ_TIME_PER_REPLY MICROSECOND

static void begin_group(struct command_group *group, const struct call *call)
{
    group->commands = group->same_write_count = group->round_trips = group->bytes = 0;
    group->max_depth = group->step_count = 0;
    group->write_bytes = group->previous_write_bytes = 0;
    group->full_write_count = group->overlapped_write_count = group->unconfirmed_write_count = 0;
    group->started_at = call->exchange->sent_at;
}

static inline void extend_group(struct command_group *group, const struct call *call,
                                size_t max_steps)
{
    const struct exchange *exchange = call->exchange;
    group->commands++;
    group->same_write_count += (exchange->flags & EXCHANGE_SAME_WRITE) != 0;
    group->round_trips += (call->flags & CALL_AWAITED) != 0;
    group->bytes += exchange->request_bytes + exchange->reply_bytes;
    group->write_bytes += exchange->request_bytes;
    group->max_depth = MAX(group->max_depth, exchange->ordinal - exchange->answered_count + 1);
    group->ended_at = exchange->replied_at;
    for (size_t i = 0; i < group->step_count; i++)
        if (group->steps[i] == call->shape->id)
            return;
    if (group->step_count < max_steps)
        group->steps[group->step_count++] = call->shape->id;
}

static void end_transaction(struct transaction_state *transaction)
{
    transaction->in_multi = false;
    if (!transaction->group)
        return;
    sample_release(transaction->group->sample);
    transaction->group->sample = NULL;
}

static void begin_transaction(struct transaction_state *transaction, const struct call *call)
{
    end_transaction(transaction);
    if (!transaction->group)
        transaction->group = NEW(struct command_group);
    begin_group(transaction->group, call);
    transaction->group->cost = (struct cost){0};
    transaction->in_multi = true;
    if (!(call->exchange->flags & EXCHANGE_OVERTAKEN))
        transaction->group->sample = sample_create();
}

static NEVER_INLINE void track_transaction(const struct command_group_sink *sink,
                                           const struct call *call)
{
    struct connection_state *connection = call->connection;
    struct transaction_state *transaction = &connection->transaction;
    if (call_has_command(call, COMMAND_MULTI) && !(call->flags & CALL_ERROR))
        begin_transaction(transaction, call);
    if (!transaction->in_multi)
        return;
    struct command_group *group = transaction->group;
    const bool is_exec = call_has_command(call, COMMAND_EXEC);
    struct cost cost = call_compute_cost(call);
    if (group->commands && call->flags & CALL_AWAITED)
        cost.application = path_compute_pause(call->path, group->ended_at, call->exchange->sent_at);
    cost_add(&group->cost, &cost);
    /* The last step is reserved for EXEC. */
    extend_group(group, call, MAX_GROUP_STEPS - !is_exec);
    if (group->sample) {
        sample_add_call(group->sample, call);
        group->sample->size = group->sample->commands = group->commands;
        group->sample->round_trips = group->round_trips;
        group->sample->elapsed = cost_get_elapsed(&group->cost);
    }
    if (is_exec) {
        sink->handle_group(sink->context, connection, GROUP_TRANSACTION, group);
        /* These commands must not count again in the pipeline that carried them. */
        connection->pipeline.commands -= MIN(connection->pipeline.commands, group->commands);
    }
    if (is_exec || call_has_command(call, COMMAND_DISCARD) || call_has_command(call, COMMAND_RESET))
        end_transaction(transaction);
}

void command_groups_export_pending(const struct command_group_sink *sink,
                                   const struct connection_state *connection)
{
    const struct command_group *pipeline = &connection->pipeline;
    if (UNLIKELY(pipeline->commands > sink->min_pipeline_commands) &&
        pipeline->overlapped_write_count * MAX_WRITES_PER_OVERLAP >=
            pipeline->unconfirmed_write_count)
        sink->handle_group(sink->context, connection, GROUP_PIPELINE, pipeline);
}

/* Called when `call` begins a write after a large one. Near the server, the replies to one part of
 * a pipeline arrive before the client writes the next, which looks like a new round trip. The parts
 * of one pipeline have the size of the write buffer, and no time to read replies lies between. */
static NEVER_INLINE bool continues_pipeline(const struct command_group_sink *sink,
                                            struct command_group *pipeline, const struct call *call)
{
    const struct connection_state *connection = call->connection;
    const uint64_t size = pipeline->write_bytes;
    const uint64_t previous_size = pipeline->previous_write_bytes;
    const uint64_t tolerance = size / WRITE_SIZE_TOLERANCE_DIVISOR;
    const bool is_full =
        !previous_size || MAX(size, previous_size) - MIN(size, previous_size) <= tolerance;
    const bool is_overlapped = !(call->exchange->flags & EXCHANGE_STARTS_ROUND_TRIP);
    if (!is_full || connection->write_command_count < 2 ||
        connection->write_command_count > sink->min_pipeline_commands ||
        path_get_rtt(call->path) >= NEARBY_RTT)
        return is_overlapped;
    if (!is_overlapped &&
        path_compute_pause(call->path, pipeline->ended_at, call->exchange->sent_at) >
            MAX(MIN_READ_TIME, MIN_READ_TIME_PER_REPLY * (nanos)pipeline->commands))
        return false;
    const bool is_redis_py_part =
        size > REDIS_PY_BUFFER_CUTOFF && size - tolerance <= REDIS_PY_BUFFER_CUTOFF;
    pipeline->full_write_count++;
    pipeline->overlapped_write_count += is_overlapped && previous_size;
    pipeline->unconfirmed_write_count += !is_overlapped && !is_redis_py_part;
    return true;
}

/* Handles a call that begins a write, a round trip or a transaction, or whose pairing is in doubt.
 */
static NEVER_INLINE void add_boundary_call(const struct command_group_sink *sink,
                                           const struct call *call)
{
    struct connection_state *connection = call->connection;
    if (UNLIKELY(call->exchange->flags & EXCHANGE_UNCERTAIN)) {
        command_groups_reset(connection);
        return;
    }
    struct command_group *pipeline = &connection->pipeline;
    bool continues = !(call->exchange->flags & EXCHANGE_STARTS_ROUND_TRIP);
    if (!(call->exchange->flags & EXCHANGE_SAME_WRITE)) {
        if (UNLIKELY(pipeline->write_bytes >= MIN_WRITE_BUFFER_SIZE))
            continues = continues_pipeline(sink, pipeline, call);
        pipeline->previous_write_bytes = pipeline->write_bytes;
        pipeline->write_bytes = 0;
    }
    if (!continues || pipeline->commands == 0) {
        command_groups_export_pending(sink, connection);
        begin_group(pipeline, call);
    }
    extend_group(pipeline, call, MAX_GROUP_STEPS);
    if (UNLIKELY(connection->transaction.in_multi || call->flags & CALL_TRANSACTION))
        track_transaction(sink, call);
}

void command_groups_add_call(const struct command_group_sink *sink, const struct call *call)
{
    struct connection_state *connection = call->connection;
    const unsigned position = call->exchange->flags & (EXCHANGE_STARTS_ROUND_TRIP |
                                                       EXCHANGE_SAME_WRITE | EXCHANGE_UNCERTAIN);
    if (position == EXCHANGE_SAME_WRITE && connection->pipeline.commands &&
        !connection->transaction.in_multi && !(call->flags & CALL_TRANSACTION))
        extend_group(&connection->pipeline, call, MAX_GROUP_STEPS);
    else
        add_boundary_call(sink, call);
}

void command_groups_reset(struct connection_state *connection)
{
    connection->pipeline.commands = 0;
    end_transaction(&connection->transaction);
}
