#include "platform/idle_scheduler.h"

#include <linux/capability.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"
#include "platform/helper_process.h"
#include "platform/procfs.h"

/* The kernel's capture ring holds the traffic of many such intervals. */
enum { CHECK_INTERVAL_MS = 20 };
/* On a saturated host, this keeps the intervals in which the consumer starves to a small share. */
enum { MIN_NORMAL_INTERVALS = 5 };

struct idle_scheduler {
    struct queue_progress *progress;
    uint64_t capacity;
    struct helper_process helper;
};

/* `thread_id` is 0 for this thread. */
static bool set_policy(int thread_id, int policy)
{
    return sched_setscheduler(thread_id, policy, &(struct sched_param){0}) == 0;
}

/* The parent parses traffic, so `thread_id` is not trusted. */
static bool is_parent_thread(int thread_id)
{
    char name[32];
    snprintf(name, sizeof name, "task/%d", thread_id);
    return access(procfs_get_path((uint32_t)getppid(), name).text, F_OK) == 0;
}

static void run_helper(void *context, int socket)
{
    const struct idle_scheduler *scheduler = context;
    const struct queue_progress *progress = scheduler->progress;
    if (!set_policy(0, SCHED_IDLE) || !set_policy(0, SCHED_OTHER))
        return;
    int policy = SCHED_OTHER;
    unsigned normal_intervals = 0; /* that remain */
    uint64_t previous_consumed = 0;
    uint64_t previous_backlog = 0;
    while (poll(&(struct pollfd){socket, POLLIN, 0}, 1, CHECK_INTERVAL_MS) == 0) {
        const uint64_t consumed = progress->consumed_count;
        const uint64_t backlog = progress->produced_count - consumed;
        const bool is_starved = previous_backlog && consumed == previous_consumed;
        if (is_starved || backlog >= scheduler->capacity * 3 / 4)
            normal_intervals = MIN_NORMAL_INTERVALS;
        else if (normal_intervals && backlog <= scheduler->capacity / 4)
            normal_intervals--;
        previous_consumed = consumed;
        previous_backlog = backlog;

        const int next_policy = normal_intervals ? SCHED_OTHER : SCHED_IDLE;
        const int thread_id = progress->consumer_id;
        if (next_policy != policy && is_parent_thread(thread_id) &&
            set_policy(thread_id, next_policy))
            policy = next_policy;
    }
}

struct idle_scheduler *idle_scheduler_start(uint64_t capacity)
{
    if (geteuid() != 0 || sched_getscheduler(0) != SCHED_OTHER)
        return NULL;
    void *progress = mmap(NULL, sizeof(struct queue_progress), PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (progress == MAP_FAILED)
        return NULL;
    struct idle_scheduler *scheduler = NEW(struct idle_scheduler);
    *scheduler = (struct idle_scheduler){.progress = progress, .capacity = capacity};
    if (helper_process_start(&scheduler->helper, "respscope-sched", 1ULL << CAP_SYS_NICE,
                             run_helper, scheduler, &(struct error){0}))
        return scheduler;
    idle_scheduler_stop(scheduler);
    return NULL;
}

struct queue_progress *idle_scheduler_get_progress(struct idle_scheduler *scheduler)
{
    return scheduler ? scheduler->progress : NULL;
}

void idle_scheduler_register_consumer(struct idle_scheduler *scheduler)
{
    if (scheduler)
        scheduler->progress->consumer_id = gettid();
}

void idle_scheduler_stop(struct idle_scheduler *scheduler)
{
    if (!scheduler)
        return;
    helper_process_stop(&scheduler->helper);
    munmap(scheduler->progress, sizeof *scheduler->progress);
    free(scheduler);
}
