#include "analyze/simulator.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"

#define SERVER_TIME (30 * MICROSECOND)
#define CLIENT_OVERHEAD (40 * MICROSECOND)

enum { MAX_CONNECTIONS = 256, MAX_NODES = 3 };

struct planned_message {
    nanos at;
    size_t order, caller, connection;
    const char *text;
    bool is_reply;
};

struct simulator simulator_create(int configuration)
{
    static const nanos rtts[] = {40 * MICROSECOND, 500 * MICROSECOND, 2 * MILLISECOND,
                                 10 * MILLISECOND};
    return (struct simulator){.pooling = (enum pooling)(configuration % POOLING_COUNT),
                              .rtt = rtts[(size_t)configuration / POOLING_COUNT % COUNT_OF(rtts)],
                              .at_server = configuration % SIMULATOR_CONFIGURATION_COUNT >=
                                           SIMULATOR_CONFIGURATION_COUNT / 2,
                              .random = {.seed = (uint64_t)configuration}};
}

static void plan_call(const struct caller *caller, const char *reply, const char *request)
{
    struct simulator *simulator = caller->simulator;
    RESERVE(simulator->plan, simulator->capacity, simulator->count + 2);
    const size_t order = simulator->count;
    simulator->plan[simulator->count++] =
        (struct planned_message){caller->now, order, caller->number, 0, request, false};
    simulator->plan[simulator->count++] = (struct planned_message){
        caller->now + simulator->rtt + SERVER_TIME,  order, caller->number, 0,
        arena_copy_string(&simulator->arena, reply), true};
}

void caller_await(struct caller *caller, const char *reply, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    plan_call(caller, reply, arena_vprintf(&caller->simulator->arena, format, arguments));
    va_end(arguments);
    caller->now += caller->simulator->rtt + SERVER_TIME;
    caller_work(caller, CLIENT_OVERHEAD);
}

void caller_send(const struct caller *caller, const char *reply, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    plan_call(caller, reply, arena_vprintf(&caller->simulator->arena, format, arguments));
    va_end(arguments);
}

void caller_work(struct caller *caller, nanos time)
{
    caller->now += time * 9 / 10 +
                   (nanos)random_next_below(&caller->simulator->random, (uint64_t)time / 5 + 1);
}

nanos simulator_draw_gap(struct simulator *simulator, nanos mean)
{
    const double uniform = (double)(random_next_below(&simulator->random, 1 << 30) + 1) / (1 << 30);
    return (nanos)(-log(uniform) * (double)mean);
}

unsigned simulator_draw_id(struct simulator *simulator)
{
    return 100000 + (unsigned)random_next_below(&simulator->random, 900000);
}

static int compare_message_times(const void *a, const void *b)
{
    const struct planned_message *x = a;
    const struct planned_message *y = b;
    return x->at != y->at ? COMPARE(x->at, y->at) : COMPARE(x->order, y->order);
}

/* A connection is back in its pool a moment after its reply. */
static size_t acquire_connection(const struct simulator *simulator,
                                 const struct planned_message *request, nanos *free_at,
                                 size_t *opened)
{
    size_t chosen = simulator->pooling == POOL_PER_CALLER ? request->caller % MAX_CONNECTIONS : 0;
    if (simulator->pooling == POOL_LIFO || simulator->pooling == POOL_FIFO) {
        const bool lifo = simulator->pooling == POOL_LIFO;
        chosen = MIN(*opened, MAX_CONNECTIONS - 1);
        bool found = false;
        for (size_t i = 0; i < *opened; i++)
            if (free_at[i] <= request->at && (!found || (free_at[i] > free_at[chosen]) == lifo)) {
                chosen = i;
                found = true;
            }
    }
    *opened = MAX(*opened, chosen + 1);
    free_at[chosen] = request->at + simulator->rtt + SERVER_TIME + CLIENT_OVERHEAD / 2;
    return chosen;
}

static size_t assign_connections(struct simulator *simulator)
{
    qsort(simulator->plan, simulator->count, sizeof *simulator->plan, compare_message_times);
    nanos free_at[MAX_CONNECTIONS] = {0};
    size_t opened = simulator->pooling == POOL_FIFO ? FIFO_POOL_SIZE : 0;
    size_t *by_order = memory_allocate(simulator->count, sizeof *by_order);
    for (struct planned_message *step = simulator->plan; step < simulator->plan + simulator->count;
         step++) {
        if (!step->is_reply)
            by_order[step->order] =
                acquire_connection(simulator, step, free_at, &opened) * MAX_NODES +
                random_next_below(&simulator->random, MAX(simulator->nodes, 1));
        step->connection = by_order[step->order];
    }
    free(by_order);
    return opened;
}

struct timed_segment {
    struct segment segment;
    size_t order;
};

static int compare_segment_times(const void *a, const void *b)
{
    const struct timed_segment *x = a;
    const struct timed_segment *y = b;
    const int order = COMPARE(x->segment.time, y->segment.time);
    return order ? order : COMPARE(x->order, y->order);
}

static void shift_capture_to_server(struct capture_builder *builder)
{
    struct timed_segment *moved = memory_allocate(builder->count, sizeof *moved);
    for (size_t i = 0; i < builder->count; i++) {
        moved[i] = (struct timed_segment){builder->segments[i], i};
        const bool from_client = moved[i].segment.source.port > moved[i].segment.destination.port;
        moved[i].segment.time += (from_client ? 1 : -1) * (builder->rtt / 2 - 5 * MICROSECOND);
    }
    qsort(moved, builder->count, sizeof *moved, compare_segment_times);
    for (size_t i = 0; i < builder->count; i++)
        builder->segments[i] = moved[i].segment;
    free(moved);
}

static void free_plan(struct simulator *simulator)
{
    free(simulator->plan);
    arena_free(&simulator->arena);
}

void simulator_write_monitor_log(struct simulator *simulator, struct text *log)
{
    assign_connections(simulator);
    for (const struct planned_message *step = simulator->plan;
         step < simulator->plan + simulator->count; step++) {
        if (step->is_reply)
            continue;
        const nanos time = CAPTURE_START_TIME + step->at;
        text_printf(log, "%" PRId64 ".%06" PRId64 " [0 192.0.2.10:%zu] \"", time / SECOND,
                    time % SECOND / MICROSECOND, 40000 + step->connection);
        for (const char *at = step->text; *at; at++)
            if (*at == ' ')
                text_add_string(log, "\" \"");
            else
                text_add_char(log, *at);
        text_add_string(log, "\"\n");
    }
    free_plan(simulator);
}

void simulator_write_capture(struct simulator *simulator, struct capture_builder *builder)
{
    static const char *const servers[MAX_NODES] = {"192.0.2.1:6379", "192.0.2.2:6379",
                                                   "192.0.2.3:6379"};
    *builder = (struct capture_builder){.rtt = simulator->rtt};

    struct test_connection *connections[MAX_CONNECTIONS * MAX_NODES] = {0};
    const size_t opened = assign_connections(simulator);
    for (size_t i = 0; i < opened * MAX_NODES; i++)
        if (i % MAX_NODES < MAX(simulator->nodes, 1))
            connections[i] = (simulator->joined
                                  ? builder_join_connection
                                  : builder_open_connection)(builder, NULL, servers[i % MAX_NODES]);

    uint32_t *request_ends = memory_allocate(simulator->count, sizeof *request_ends);
    const nanos start = builder->elapsed + SECOND;
    for (const struct planned_message *step = simulator->plan;
         step < simulator->plan + simulator->count; step++) {
        builder_advance_time(builder, start + step->at - builder->elapsed);
        struct test_connection *connection = connections[step->connection];
        connection->manual_acks = true;
        if (step->is_reply) {
            /* A reply left the server before later requests had reached it. */
            connection->acked[PEER_SERVER] = request_ends[step->order];
            builder_send_reply(connection, "%s", step->text);
        } else {
            connection->acked[PEER_CLIENT] = connection->sent[PEER_SERVER];
            builder_send_commands(connection, "%s", step->text);
            request_ends[step->order] = connection->sent[PEER_CLIENT];
        }
    }
    free(request_ends);
    if (simulator->at_server)
        shift_capture_to_server(builder);
    free_plan(simulator);
}

void drop_packets(struct capture_builder *builder, unsigned percent)
{
    struct random random = {.seed = percent};
    size_t remaining_count = 0;
    for (size_t i = 0; i < builder->count; i++)
        if (random_next_below(&random, 100) >= percent)
            builder->segments[remaining_count++] = builder->segments[i];
    builder->count = remaining_count;
}
