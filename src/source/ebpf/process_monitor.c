#include "source/ebpf/process_monitor.h"

#include <errno.h>
#include <linux/capability.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "source/ebpf/process_set.h"
#include "source/ebpf/ssl_probes.h"

enum { POLL_TIMEOUT_MS = 50 };
/* One look at the set can miss both a parent that exits and the child that it just forked. */
enum { REQUIRED_EMPTY_CHECKS = 2 };
/* Above this, Debian's kernels allow perf_event_open() only with CAP_SYS_ADMIN. */
enum { MAX_UPSTREAM_PARANOID_LEVEL = 2 };

struct process_monitor {
    int process_map;
    struct ssl_probes *probes;
    struct ring_buffer *notifications;
    struct ebpf_counters *counters;
    bool has_seen_process; /* a cgroup may be empty at first */
    /* A pending notification may be of a fork that preceded the probes of its parent. */
    bool has_just_attached;
};

static void attach_all(struct process_monitor *monitor)
{
    const struct id_list pids = process_set_list_pids(monitor->process_map);
    ssl_probes_attach_all(monitor->probes, &pids);
    free(pids.ids);
    monitor->has_just_attached = true;
}

static void publish_probe_error(struct process_monitor *monitor)
{
    char *message = monitor->counters->probe_error;
    if (!message[0])
        snprintf(message, sizeof monitor->counters->probe_error, "%s",
                 ssl_probes_get_error(monitor->probes));
}

static int handle_notification(void *context, void *data, size_t size)
{
    (void)size;
    struct process_monitor *monitor = context;
    const struct ebpf_notification *notification = data;
    monitor->has_seen_process = true;
    const bool is_fork = notification->type == EBPF_FORKED;
    const bool needs_attaching =
        is_fork ? monitor->has_just_attached || ssl_probes_needs_forks(monitor->probes)
                : notification->type == EBPF_ENTERED_CGROUP;
    monitor->has_just_attached |= needs_attaching;
    if ((!is_fork && ssl_probes_add_libraries(monitor->probes, notification->pid)) ||
        (needs_attaching && !ssl_probes_attach_process(monitor->probes, notification->pid)))
        attach_all(monitor);
    publish_probe_error(monitor);
    return 0;
}

static void run_monitor(void *context, int socket)
{
    struct process_monitor *monitor = context;
    struct pollfd inputs[] = {{socket, POLLIN, 0},
                              {ring_buffer__epoll_fd(monitor->notifications), POLLIN, 0}};
    unsigned empty_count = 0;
    while (poll(inputs, COUNT_OF(inputs), POLL_TIMEOUT_MS) >= 0 && !inputs[0].revents) {
        ring_buffer__consume(monitor->notifications);
        monitor->has_just_attached = false;
        empty_count = process_set_is_empty(monitor->process_map) ? empty_count + 1 : 0;
        if (monitor->has_seen_process && empty_count >= REQUIRED_EMPTY_CHECKS)
            monitor->counters->is_finished = true;
    }
    /* This removes the breakpoints. Freeing the probes then takes the kernel about a second. */
    ssl_probes_attach_all(monitor->probes, &(struct id_list){0});
    helper_process_release_parent(socket);
    ssl_probes_free(monitor->probes);
}

static uint64_t get_required_capabilities(void)
{
    char level[16] = "";
    FILE *file = fopen("/proc/sys/kernel/perf_event_paranoid", "re");
    const bool needs_admin = file && fgets(level, sizeof level, file) &&
                             strtol(level, NULL, 10) > MAX_UPSTREAM_PARANOID_LEVEL;
    if (file)
        fclose(file);
    return 1ULL << CAP_BPF | 1ULL << CAP_PERFMON | 1ULL << CAP_SYS_PTRACE |
           1ULL << CAP_DAC_READ_SEARCH | 1ULL << CAP_CHECKPOINT_RESTORE |
           (uint64_t)needs_admin << CAP_SYS_ADMIN;
}

/* Each probe of each thread takes a descriptor. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

bool process_monitor_start(struct helper_process *helper, struct bpf_object *object,
                           struct ebpf_counters *counters, struct error *error)
{
    struct process_monitor monitor = {
        .process_map = bpf_object__find_map_fd_by_name(object, "processes"), .counters = counters};
    monitor.notifications =
        ring_buffer__new(bpf_object__find_map_fd_by_name(object, "notifications"),
                         handle_notification, &monitor, NULL);
    if (!monitor.notifications)
        return error_set(error, "cannot map a BPF ring buffer: %s", strerror(errno));
    raise_descriptor_limit();
    monitor.probes = ssl_probes_create(object);
    /* A libssl that a process loads later is most likely the system's, which respscope has too. */
    ssl_probes_add_libraries(monitor.probes, (uint32_t)getpid());
    const struct id_list pids = process_set_list_pids(monitor.process_map);
    for (size_t i = 0; i < pids.count; i++) {
        ssl_probes_add_libraries(monitor.probes, pids.ids[i]);
        /* The command of `run` has not started yet, and Node.js has an OpenSSL of its own. */
        if (procfs_read_parent(pids.ids[i]) == (uint32_t)getpid())
            ssl_probes_add_program(monitor.probes, "node");
    }
    monitor.has_seen_process = pids.count > 0;
    free(pids.ids);
    attach_all(&monitor);
    publish_probe_error(&monitor);

    const bool started = helper_process_start(
        helper, "respscope-probe", get_required_capabilities(), run_monitor, &monitor, error);
    ssl_probes_free(monitor.probes);
    ring_buffer__free(monitor.notifications);
    return started;
}
