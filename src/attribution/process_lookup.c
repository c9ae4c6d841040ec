#include "attribution/process_lookup.h"

#include <errno.h>
#include <linux/capability.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "attribution/connect_log.h"
#include "attribution/process_search.h"
#include "base/memory.h"
#include "platform/helper_process.h"

/* At least as many as the events in a full batch queue. */
enum { QUERY_COUNT = 16384 };
/* The pause after a search, in multiples of its CPU time, limits the helper to 10% of a core. */
enum { PAUSE_FACTOR = 9 };

/* A ring in memory that the helper process shares. */
struct query_ring {
    atomic_uint_least64_t request_count, answer_count;
    nanos request_times[QUERY_COUNT];
    struct connection_owner queries[QUERY_COUNT];
};

struct process_lookup {
    struct query_ring *ring;
    struct helper_process helper;
    struct connect_log *connect_log;      /* open only in the helper; may be NULL */
    uint64_t consumed_count, taken_count; /* of answers: for batches, and for -w */
    struct process_info *processes;       /* by connection index */
    size_t process_capacity;
};

static void run_helper(void *context, int socket)
{
    const struct process_lookup *lookup = context;
    struct query_ring *ring = lookup->ring;
    for (char wakeup = 0; recv(socket, &wakeup, 1, 0) > 0;) {
        for (uint64_t end = 0; (end = ring->request_count) > ring->answer_count;) {
            const size_t first = ring->answer_count % QUERY_COUNT;
            const size_t count = MIN(end - ring->answer_count, QUERY_COUNT - first);
            const nanos start_time = clock_read(CLOCK_PROCESS_CPUTIME_ID);
            for (size_t i = first; i < first + count; i++)
                connect_log_find_process(lookup->connect_log, &ring->queries[i]);
            process_search_answer_queries(ring->queries + first, count);
            ring->answer_count += count;
            const nanos pause = (clock_read(CLOCK_PROCESS_CPUTIME_ID) - start_time) * PAUSE_FACTOR;
            if (poll(&(struct pollfd){socket, POLLRDHUP, 0}, 1, (int)(pause / MILLISECOND)) > 0)
                return;
        }
    }
}

struct process_lookup *process_lookup_start(struct error *error)
{
    struct query_ring *ring =
        mmap(NULL, sizeof *ring, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (ring == MAP_FAILED) {
        error_set(error, "cannot map memory for process lookups: %s", strerror(errno));
        return NULL;
    }
    struct process_lookup *lookup = NEW(struct process_lookup);
    lookup->ring = ring;
    lookup->connect_log = connect_log_open();
    const uint64_t capabilities =
        1ULL << CAP_SYS_PTRACE | 1ULL << CAP_DAC_READ_SEARCH | 1ULL << CAP_BPF;
    const bool is_started = helper_process_start(&lookup->helper, "respscope-proc", capabilities,
                                                 run_helper, lookup, error);
    connect_log_close(lookup->connect_log);
    if (is_started)
        return lookup;
    process_lookup_stop(lookup);
    return NULL;
}

void process_lookup_request_process(void *context, struct connection *connection)
{
    struct process_lookup *lookup = context;
    struct query_ring *ring = lookup->ring;
    const size_t index = ring->request_count % QUERY_COUNT;
    ring->queries[index] =
        (struct connection_owner){.client = connection->client, .server = connection->server};
    ring->request_times[index] = clock_read(CLOCK_MONOTONIC);
    /* With older requests unanswered, the helper is awake and finds this one too. */
    const uint64_t older_count = ring->request_count++;
    if (older_count == ring->answer_count)
        send(lookup->helper.socket, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static struct process_info wait_for_process(struct process_lookup *lookup,
                                            const struct connection *connection)
{
    const struct query_ring *ring = lookup->ring;
    const uint64_t number = lookup->consumed_count++;
    const nanos deadline = ring->request_times[number % QUERY_COUNT] + OWNER_LOOKUP_TIMEOUT;
    while (ring->answer_count <= number && clock_read(CLOCK_MONOTONIC) < deadline)
        poll(NULL, 0, 1);
    const struct connection_owner *query = &ring->queries[number % QUERY_COUNT];
    if (ring->answer_count <= number || !endpoint_equal(&query->client, &connection->client))
        return (struct process_info){0};
    return query->process;
}

void process_lookup_annotate_batch(struct process_lookup *lookup, struct batch *batch)
{
    for (size_t i = 0; i < batch->event_count; i++) {
        struct connection *connection = &batch->events[i].connection;
        RESERVE(lookup->processes, lookup->process_capacity, (size_t)connection->index + 1);
        if (batch->events[i].type == CONNECTION_OPENED)
            lookup->processes[connection->index] = wait_for_process(lookup, connection);
        connection->process = lookup->processes[connection->index];
    }
}

bool process_lookup_take_owner(void *context, struct connection_owner *owner)
{
    struct process_lookup *lookup = context;
    const struct query_ring *ring = lookup->ring;
    if (ring->request_count - lookup->taken_count > QUERY_COUNT)
        lookup->taken_count = ring->request_count - QUERY_COUNT;
    if (lookup->taken_count >= ring->answer_count)
        return false;
    *owner = ring->queries[lookup->taken_count++ % QUERY_COUNT];
    return true;
}

void process_lookup_stop(struct process_lookup *lookup)
{
    if (!lookup)
        return;
    helper_process_stop(&lookup->helper);
    munmap(lookup->ring, sizeof *lookup->ring);
    free(lookup->processes);
    free(lookup);
}
