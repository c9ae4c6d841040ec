#include "prove/target_server.h"

#include <stdio.h>

#include "prove/safety.h"
#include "server/reply.h"

struct call_runner {
    struct target_server *target;
    struct run_result *run;
    nanos deadline;
    bool in_transaction, refused;
    char cursor[24];
    struct error *error;
};

static bool receive_reply(struct call_runner *runner, struct server_connection *connection,
                          const struct prove_call *call)
{
    redisReply *reply = server_receive_reply(connection, runner->error);
    if (!reply)
        return false;
    const redisReply *rejection = reply_find_error(reply);
    if (rejection && !runner->refused)
        server_explain_error_reply(connection, call->command->name, rejection, runner->error);
    runner->refused |= rejection != NULL;
    if (call->command->id == COMMAND_MULTI || call->command->id == COMMAND_EXEC)
        runner->in_transaction = call->command->id == COMMAND_MULTI;
    if (reply_get_count(reply) == 2)
        snprintf(runner->cursor, sizeof runner->cursor, "%s",
                 reply_get_string(reply_get_element(reply, 0)));
    freeReplyObject(reply);
    return true;
}

/* On a cluster the nodes work at the same time, as they do for a cluster client's pipeline. */
static bool run_round_trip(struct call_runner *runner, const struct node_set *nodes,
                           const struct prove_call *calls, size_t count)
{
    for (size_t i = 0; i < count; i++)
        server_queue_command(node_set_get_connection(nodes, calls[i].slot), calls[i].arguments,
                             calls[i].count);
    for (size_t i = 0; i < nodes->count; i++)
        if (!server_flush_commands(&nodes->connections[i], runner->error))
            return false;
    for (size_t i = 0; i < count; i++)
        if (!receive_reply(runner, node_set_get_connection(nodes, calls[i].slot), &calls[i]))
            return false;
    runner->run->round_trips++;
    return true;
}

static bool should_stop(const struct call_runner *runner)
{
    return !runner->in_transaction && (runner->refused || runner->target->is_interrupted() ||
                                       clock_read(CLOCK_MONOTONIC) > runner->deadline);
}

/* Sends the round trips from `*done` to `end`. */
static bool run_range(struct call_runner *runner, const struct node_set *nodes,
                      const struct call_list *list, size_t *done, size_t end)
{
    do {
        size_t next = *done + 1;
        while (next < end && !list->calls[next - 1].ends_round_trip)
            next++;
        if (!run_round_trip(runner, nodes, list->calls + *done, next - *done))
            return false;
        *done = next;
    } while (*done < end && !should_stop(runner));
    return true;
}

static bool run_on_new_connection(struct call_runner *runner, const struct call_list *list,
                                  size_t *done)
{
    const struct server_connection *original =
        node_set_get_connection(&runner->target->nodes, list->calls[*done].slot);
    struct server_connection connection;
    if (!server_clone_connection(&connection, original, runner->error))
        return false;
    runner->run->round_trips += 1 + connection.sent_count; /* the handshake, AUTH and SELECT */
    const bool succeeded =
        run_range(runner, &(struct node_set){.connections = &connection, .count = 1}, list, done,
                  MIN(*done + list->calls_per_connection, list->count));
    server_close_connection(&connection);
    return succeeded;
}

static bool run_calls(struct call_runner *runner, const struct call_list *list)
{
    size_t done = 0;
    do {
        if (list->calls_per_connection
                ? !run_on_new_connection(runner, list, &done)
                : !run_range(runner, &runner->target->nodes, list, &done, list->count))
            return false;
    } while (done < list->count && !should_stop(runner));
    runner->run->completed_fraction = (double)done / (double)list->count;
    return true;
}

static bool run_pages(struct call_runner *runner, const struct call_list *list)
{
    struct bytes *cursor = &list->calls->arguments[get_cursor_index(list->calls->command)];
    const struct bytes start = *cursor;
    bool succeeded = true;
    bool ended = false;
    do {
        succeeded = run_round_trip(runner, &runner->target->nodes, list->calls, 1);
        ended =
            strcmp(runner->cursor, "0") == 0 || runner->run->round_trips == list->max_page_count;
        *cursor = bytes_from_string(runner->cursor);
    } while (succeeded && !ended && !should_stop(runner));
    *cursor = start;
    runner->run->completed_fraction =
        ended ? 1 : (double)runner->run->round_trips / (double)list->max_page_count;
    return succeeded;
}

enum run_status target_server_run_calls(struct target_server *target, const struct call_list *list,
                                        nanos time_limit, struct run_result *run,
                                        struct error *error)
{
    *run = (struct run_result){.completed_fraction = 1};
    const enum run_status status = safety_check_calls(target, list, error);
    if (status != RUN_DONE || list->count == 0)
        return status;

    const nanos start = clock_read(CLOCK_MONOTONIC);
    struct call_runner runner = {.target = target,
                                 .run = run,
                                 .deadline = time_limit == NO_TIME_LIMIT ? NO_TIME_LIMIT
                                                                         : start + time_limit,
                                 .error = error};
    const bool succeeded =
        list->max_page_count ? run_pages(&runner, list) : run_calls(&runner, list);
    run->elapsed = clock_read(CLOCK_MONOTONIC) - start;
    if (succeeded && target->is_interrupted())
        error_set(error, "interrupted");
    return !succeeded || target->is_interrupted() ? RUN_FAILED
           : runner.refused                       ? RUN_REFUSED
                                                  : RUN_DONE;
}
