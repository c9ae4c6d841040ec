#include "prove/benchmark.h"

#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/memory.h"
#include "platform/thread.h"
#include "server/reply.h"

enum { MAX_TIMED_RUNS = 9, MAX_PROBED_RUNS = 5, MAX_PINGS = 31 };

/* Runs repeat until their time budget is used. A run is stopped after MAX_RUN_TIME. */
#define TIMED_BUDGET (600 * MILLISECOND)
#define MAX_RUN_TIME (2 * SECOND)
#define PROBED_BUDGET (200 * MILLISECOND)

/* Short enough to overlap any command that blocks the server, and a negligible load. */
#define PROBE_INTERVAL (100 * MICROSECOND)

/* A second client, on its own thread, that measures the latency of PING during a run. */
struct latency_probe {
    struct server_connection connection;
    pthread_t thread;
    sem_t started;
    atomic_bool stop_requested;
    nanos max_latency;
};

static nanos measure_ping(struct server_connection *connection)
{
    struct error ignored;
    const nanos start = clock_read(CLOCK_MONOTONIC);
    freeReplyObject(server_run_command(connection, "PING", &ignored));
    return clock_read(CLOCK_MONOTONIC) - start;
}

static void *run_probe(void *context)
{
    struct latency_probe *probe = context;
    measure_ping(
        &probe->connection); /* the first also waits for the server to accept the connection */
    sem_post(&probe->started);
    do {
        const nanos latency = measure_ping(&probe->connection);
        probe->max_latency = MAX(probe->max_latency, latency);
        nanosleep(&(struct timespec){.tv_nsec = PROBE_INTERVAL}, NULL);
    } while (!probe->stop_requested && probe->connection.context);
    return NULL;
}

static void free_probe(struct latency_probe *probe)
{
    server_close_connection(&probe->connection);
    sem_destroy(&probe->started);
    free(probe);
}

/* Returns when the probe is sending PINGs to the server of `original`; NULL if it cannot connect.
 */
static struct latency_probe *start_probe(const struct server_connection *original)
{
    struct latency_probe *probe = NEW(struct latency_probe);
    sem_init(&probe->started, 0, 0);
    struct error ignored;
    if (!server_clone_connection(&probe->connection, original, &ignored) ||
        thread_start(&probe->thread, "respscope-ping", run_probe, probe) != 0) {
        free_probe(probe);
        return NULL;
    }
    sem_wait(&probe->started);
    return probe;
}

/* Frees `probe` and returns its highest latency; NO_TIME for NULL or after a lost connection. */
static nanos stop_probe(struct latency_probe *probe)
{
    if (!probe)
        return NO_TIME;
    probe->stop_requested = true;
    pthread_join(probe->thread, NULL);
    const nanos max_latency = probe->connection.context ? probe->max_latency : NO_TIME;
    free_probe(probe);
    return max_latency;
}

static int compare_times(const void *first, const void *second)
{
    return COMPARE(*(const nanos *)first, *(const nanos *)second);
}

/* Sorts `times`. For an even `count` returns the lower median, since noise only adds time. */
static nanos compute_median(nanos *times, size_t count)
{
    qsort(times, count, sizeof *times, compare_times);
    return times[(count - 1) / 2];
}

/* Sets `total` to the sum over `nodes`, or to NO_TIME if a node does not report it. */
static enum run_status read_cpu_time(const struct node_set *nodes, nanos *total,
                                     struct error *error)
{
    *total = 0;
    for (size_t i = 0; i < nodes->count; i++) {
        redisReply *info = server_run_command(&nodes->connections[i], "INFO cpu", error);
        const char *system = reply_find_info_field(info, "used_cpu_sys");
        const char *user = reply_find_info_field(info, "used_cpu_user");
        if (system && user && *total != NO_TIME)
            *total += llround((strtod(system, NULL) + strtod(user, NULL)) * SECOND);
        else
            *total = NO_TIME;
        freeReplyObject(info);
        if (!nodes->connections[i].context)
            return RUN_FAILED;
    }
    return RUN_DONE;
}

struct benchmark {
    struct target_server *target;
    struct dataset *dataset;
    const struct call_list *list;
    struct error *error;
};

/* Also restores after RUN_REFUSED, since part of the list may have run. */
static enum run_status restore_dataset(const struct benchmark *benchmark, enum run_status status)
{
    if (status == RUN_FAILED)
        return status;
    struct error cause;
    const enum run_status restored = dataset_restore(benchmark->dataset, benchmark->target, &cause);
    if (restored == RUN_DONE)
        return status;
    *benchmark->error = cause;
    return restored;
}

static enum run_status run_timed(const struct benchmark *benchmark, struct run_result *run,
                                 nanos *cpu)
{
    nanos before = 0;
    nanos after = 0;
    enum run_status status = read_cpu_time(&benchmark->target->nodes, &before, benchmark->error);
    if (status == RUN_DONE)
        status = target_server_run_calls(benchmark->target, benchmark->list, MAX_RUN_TIME, run,
                                         benchmark->error);
    if (status == RUN_DONE)
        status = read_cpu_time(&benchmark->target->nodes, &after, benchmark->error);
    *cpu = before == NO_TIME || after < before ? NO_TIME : after - before;
    return restore_dataset(benchmark, status);
}

static int64_t extrapolate(int64_t part, const struct run_result *run)
{
    return part == NO_TIME ? NO_TIME : llround((double)part / run->completed_fraction);
}

static enum run_status measure_times(const struct benchmark *benchmark,
                                     struct measurement *measurement)
{
    nanos elapsed[MAX_TIMED_RUNS];
    nanos cpu[MAX_TIMED_RUNS];
    const nanos deadline = clock_read(CLOCK_MONOTONIC) + TIMED_BUDGET;
    size_t runs = 0;
    do {
        struct run_result run = {0};
        const enum run_status status = run_timed(benchmark, &run, &cpu[runs]);
        if (status != RUN_DONE)
            return status;
        elapsed[runs] = extrapolate(run.elapsed, &run);
        cpu[runs] = extrapolate(cpu[runs], &run);
        measurement->round_trips = (uint64_t)extrapolate((int64_t)run.round_trips, &run);
        measurement->extrapolated |= run.completed_fraction < 1;
    } while (++runs < MAX_TIMED_RUNS && clock_read(CLOCK_MONOTONIC) < deadline);
    measurement->runs = runs;
    measurement->elapsed = compute_median(elapsed, runs);
    measurement->server_cpu = compute_median(cpu, runs);
    return RUN_DONE;
}

static enum run_status measure_probe_latency(const struct benchmark *benchmark,
                                             struct measurement *measurement)
{
    const struct server_connection *connection =
        node_set_get_connection(&benchmark->target->nodes, benchmark->list->calls->slot);
    nanos latencies[MAX_PROBED_RUNS];
    const nanos deadline = clock_read(CLOCK_MONOTONIC) + PROBED_BUDGET;
    size_t runs = 0;
    do {
        struct latency_probe *probe = start_probe(connection);
        struct run_result run;
        enum run_status status = target_server_run_calls(benchmark->target, benchmark->list,
                                                         PROBED_BUDGET, &run, benchmark->error);
        latencies[runs] = stop_probe(probe);
        status = restore_dataset(benchmark, status);
        if (status != RUN_DONE)
            return status;
    } while (++runs < MAX_PROBED_RUNS && clock_read(CLOCK_MONOTONIC) < deadline);
    measurement->probe_latency = compute_median(latencies, runs);
    return RUN_DONE;
}

enum run_status benchmark_measure_variant(struct target_server *target, struct dataset *dataset,
                                          const struct call_list *list,
                                          struct measurement *measurement, struct error *error)
{
    const struct benchmark benchmark = {target, dataset, list, error};
    const enum run_status status = measure_times(&benchmark, measurement);
    return status == RUN_DONE ? measure_probe_latency(&benchmark, measurement) : status;
}

enum run_status benchmark_measure_rtt(struct target_server *target, struct error *error)
{
    struct call_list measure_ping = {0};
    call_list_add(&measure_ping, prove_call_create(COMMAND_PING, 1, &measure_ping.arena));
    nanos times[MAX_PINGS];
    const nanos deadline = clock_read(CLOCK_MONOTONIC) + PROBED_BUDGET;
    enum run_status status = RUN_DONE;
    size_t count = 0;
    do { /* an error reply also takes one round trip */
        struct run_result run;
        status = target_server_run_calls(target, &measure_ping, NO_TIME_LIMIT, &run, error);
        times[count] = run.elapsed;
    } while (++count < MAX_PINGS && status != RUN_FAILED && clock_read(CLOCK_MONOTONIC) < deadline);
    target->rtt = compute_median(times, count);
    call_list_free(&measure_ping);
    return status;
}
