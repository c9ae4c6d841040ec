#include "source/ebpf/ebpf_source.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "platform/bpf_loader.h"
#include "source/ebpf/process_monitor.h"
#include "source/ebpf/process_set.h"
#include "source/ebpf/stream_table.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"
#define CAPTURE_ALTERNATIVE "capture packets instead, with -i IFACE (and --keylog for TLS)"

enum { POLL_TIMEOUT_MS = 20, EVENTS_PER_READ = 8192 };

_Alignas(8) static const unsigned char object_bytes[] = {
#include "source/ebpf/tracer.bpf.o.bytes"
};

/* Exits are attached before forks, and returns before entries, so that no entry is left stale. */
static const char *const tracepoint_programs[] = {"handle_exit", "handle_exec", "handle_fork",
                                                  "exit_system_call", "enter_system_call"};

struct ebpf_source {
    struct source base;
    struct bpf_object *object;
    struct bpf_link *links[COUNT_OF(tracepoint_programs)];
    struct ebpf_counters *counters;
    struct ring_buffer *events;
    struct helper_process monitor;
    struct stream_table *streams; /* NULL before the first read and after the last */
    struct text name;
    nanos open_time, duration, clock_offset;
    bool is_stopping, is_monitor_lost;
    unsigned remaining_event_count; /* in the current read */
    uint64_t call_count, byte_count;
    nanos first_time, last_time;
};

static void detach_programs(struct ebpf_source *source)
{
    if (source->counters)
        source->counters->is_enabled = false;
    for (size_t i = 0; i < COUNT_OF(source->links); i++) {
        bpf_link__destroy(source->links[i]);
        source->links[i] = NULL;
    }
}

static bool close_source(struct source *base, struct error *error)
{
    (void)error;
    struct ebpf_source *source = (struct ebpf_source *)base;
    detach_programs(source);
    helper_process_stop(&source->monitor);
    stream_table_finish(source->streams);
    ring_buffer__free(source->events);
    if (source->counters)
        munmap(source->counters, sizeof *source->counters);
    bpf_object__close(source->object);
    text_free(&source->name);
    free(source);
    return true;
}

static bool validate_options(const struct source_options *options, struct error *error)
{
    if (options->save_path || options->filter || options->from || options->to)
        return error_set(error, "-w, -f, --from and --to are for packets, which tracing does not "
                                "give; use --port and --duration");
    if (options->port_count > EBPF_MAX_PORTS)
        return error_set(error, "tracing takes at most %d ports, not %zu", EBPF_MAX_PORTS,
                         options->port_count);
    if (access("/proc/self/ns/pid", F_OK) != 0)
        return error_set(error, "tracing needs /proc: %s", strerror(errno));
    for (size_t i = 0; i < options->pid_count; i++)
        if (!process_set_validate_pid(options->pids[i], error))
            return false;
    return access(BTF_PATH, F_OK) == 0 ||
           error_set(error, "tracing needs a kernel with BTF, and " BTF_PATH
                            " is missing; " CAPTURE_ALTERNATIVE);
}

static bool fail_to_load(struct error *error)
{
    if (errno == EPERM || (errno == EACCES && geteuid() != 0))
        return error_set(error, "no permission to trace: run it with sudo, in a container also "
                                "with --privileged; or " CAPTURE_ALTERNATIVE);
    return error_set(error,
                     "the kernel rejected the BPF programs, which need Linux 5.17 or later "
                     "(%s); " CAPTURE_ALTERNATIVE,
                     strerror(errno));
}

static bool load_programs(struct ebpf_source *source, const struct source_options *options,
                          struct error *error)
{
    struct ebpf_config config = {.own_pid = (uint32_t)getpid(),
                                 .uses_cgroup = options->cgroup_path != NULL,
                                 .port_count = (uint32_t)options->port_count};
    for (size_t i = 0; i < options->port_count; i++)
        config.ports[i] = options->ports[i];
    source->object = bpf_loader_load((struct bytes){object_bytes, sizeof object_bytes - 1},
                                     (struct bytes){(const uint8_t *)&config, sizeof config});
    if (!source->object)
        return fail_to_load(error);
    void *counters = mmap(NULL, sizeof *source->counters, PROT_READ | PROT_WRITE, MAP_SHARED,
                          bpf_object__find_map_fd_by_name(source->object, ".bss"), 0);
    if (counters == MAP_FAILED)
        return fail_to_load(error);
    source->counters = counters;
    for (size_t i = 0; i < COUNT_OF(tracepoint_programs); i++) {
        source->links[i] = bpf_program__attach(
            bpf_object__find_program_by_name(source->object, tracepoint_programs[i]));
        if (!source->links[i])
            return fail_to_load(error);
    }
    return true;
}

static bool select_processes(struct ebpf_source *source, const struct source_options *options,
                             struct error *error)
{
    const int process_map = bpf_object__find_map_fd_by_name(source->object, "processes");
    if (!options->cgroup_path) {
        for (size_t i = 0; i < options->pid_count; i++)
            text_printf(&source->name, "%s%u", i ? ", " : "pid ", options->pids[i]);
        return process_set_add_trees(process_map, options->pids, options->pid_count, error);
    }
    text_printf(&source->name, "cgroup %s", options->cgroup_path);
    const int cgroup = process_set_open_cgroup(options->cgroup_path, error);
    if (cgroup < 0)
        return false;
    process_set_add_cgroup(process_map, cgroup);
    const bool is_selected =
        bpf_map_update_elem(bpf_object__find_map_fd_by_name(source->object, "cgroup"),
                            &(uint32_t){0}, &cgroup, BPF_ANY) == 0 ||
        fail_to_load(error);
    close(cgroup);
    return is_selected;
}

/* A negative result ends ring_buffer__consume() after this event. */
static int handle_event(void *context, void *data, size_t size)
{
    (void)size;
    struct ebpf_source *source = context;
    const struct ebpf_event *event = data;
    if (event->size) {
        source->call_count += (event->flags & EBPF_ENDS_CALL) != 0;
        source->byte_count += event->size;
        source->last_time = MAX(source->last_time, (nanos)event->time + source->clock_offset);
        source->first_time = source->first_time ? source->first_time : source->last_time;
    }
    stream_table_add_event(source->streams, event);
    return --source->remaining_event_count ? 0 : -EAGAIN;
}

static bool map_events(struct ebpf_source *source, struct error *error)
{
    source->events = ring_buffer__new(bpf_object__find_map_fd_by_name(source->object, "events"),
                                      handle_event, source, NULL);
    return source->events || error_set(error, "cannot map a BPF ring buffer: %s", strerror(errno));
}

static struct source *open_source(const struct source_options *options, struct error *error)
{
    struct ebpf_source *source = NEW(struct ebpf_source);
    /* The monitor process starts first, so that it has no mapping of the traffic. */
    if (!validate_options(options, error) || !load_programs(source, options, error) ||
        !select_processes(source, options, error) ||
        !process_monitor_start(&source->monitor, source->object, source->counters, error) ||
        !map_events(source, error)) {
        close_source(&source->base, error);
        return NULL;
    }
    source->duration = options->duration;
    source->open_time = clock_read(CLOCK_MONOTONIC);
    source->clock_offset = clock_read(CLOCK_REALTIME) - source->open_time;
    source->counters->is_enabled = true;
    return &source->base;
}

static void request_stop(struct source *base)
{
    struct ebpf_source *source = (struct ebpf_source *)base;
    source->is_stopping = true;
    detach_programs(source);
}

/* Returns the elapsed share of --duration, or -1 without that option. */
static enum source_status read_input(struct source *base, const struct source_sink *sink,
                                     struct error *error)
{
    (void)error;
    struct ebpf_source *source = (struct ebpf_source *)base;
    if (!source->streams)
        source->streams = stream_table_create(&sink->streams, source->clock_offset);
    if (base->status == SOURCE_IDLE && !source->is_stopping) {
        struct pollfd inputs[] = {{source->monitor.socket, POLLIN, 0},
                                  {ring_buffer__epoll_fd(source->events), POLLIN, 0}};
        poll(inputs, COUNT_OF(inputs), POLL_TIMEOUT_MS);
        source->is_monitor_lost = inputs[0].revents != 0;
    }
    if (source->counters->is_finished || source->is_monitor_lost ||
        source_compute_progress(source->open_time, source->duration) >= 1)
        request_stop(base);
    source->remaining_event_count = EVENTS_PER_READ;
    if (ring_buffer__consume(source->events) == -EAGAIN)
        return SOURCE_MORE;
    if (!source->is_stopping)
        return SOURCE_IDLE;
    stream_table_finish(source->streams);
    source->streams = NULL;
    return SOURCE_END;
}

static void add_tls_diagnostics(const struct ebpf_counters *counters, struct capture_status *status)
{
    if (counters->probe_error[0])
        capture_status_add_diagnostic(
            status, counters->opaque_redis_count ? DIAGNOSTIC_WARNING : DIAGNOSTIC_INFO,
            "trace-probe-failed", 1, "TLS plaintext may be missing: %.199s.",
            counters->probe_error);
    if (counters->opaque_redis_count)
        capture_status_add_diagnostic(
            status, DIAGNOSTIC_WARNING, "trace-tls-unsupported", counters->opaque_redis_count,
            "The plaintext of %s is out of reach: only OpenSSL can be traced, not the TLS of Go, "
            "Java or rustls. To see commands and keys, " CAPTURE_ALTERNATIVE ".",
            format_quantity(counters->opaque_redis_count, "TLS connection").text);
    if (counters->opaque_other_count)
        capture_status_add_diagnostic(
            status, DIAGNOSTIC_INFO, "trace-tls-other", counters->opaque_other_count,
            "Did not analyze %s without OpenSSL (Go, Java or rustls), the last to port %u. If that "
            "is Redis, name it with --port to infer its round trips.",
            format_quantity(counters->opaque_other_count, "TLS connection").text,
            counters->opaque_other_port);
    if (counters->late_probe_count)
        capture_status_add_diagnostic(
            status, DIAGNOSTIC_WARNING, "trace-late-probes", counters->late_probe_count,
            "Missed the first commands of %s, sent just after a process loaded another OpenSSL or "
            "entered the cgroup. Attach with --pid once the process has started.",
            format_quantity(counters->late_probe_count, "TLS connection").text);
    status->incomplete |= counters->late_probe_count > 0;
}

static void get_status(struct source *base, struct capture_status *status)
{
    struct ebpf_source *source = (struct ebpf_source *)base;
    const struct ebpf_counters counters = *source->counters;
    snprintf(status->source, sizeof status->source, "%s", text_get_string(&source->name));
    status->progress = source_compute_progress(source->open_time, source->duration);
    status->packets = source->call_count;
    status->bytes = source->byte_count;
    status->dropped = counters.lost_event_count;
    status->first_packet = source->first_time;
    status->last_packet = source->last_time;
    if (!source->byte_count)
        snprintf(status->other_traffic, sizeof status->other_traffic,
                 "no Redis commands from the traced processes");
    if (counters.lost_event_count)
        capture_status_add_diagnostic(
            status, DIAGNOSTIC_WARNING, "trace-drops", counters.lost_event_count,
            "The kernel dropped %s because respscope did not read them in time, so counts are low. "
            "Trace fewer processes, or give respscope more CPU time.",
            format_quantity(counters.lost_event_count, "event").text);
    if (counters.untraced_process_count)
        capture_status_add_diagnostic(
            status, DIAGNOSTIC_WARNING, "trace-too-many-processes", counters.untraced_process_count,
            "New processes were not traced while %d others were.", EBPF_MAX_PROCESSES);
    if (source->is_monitor_lost)
        capture_status_add_diagnostic(status, DIAGNOSTIC_WARNING, "trace-lost", 1,
                                      "Tracing ended early: respscope-probe was killed.");
    status->state_discarded |= counters.untraced_process_count > 0;
    status->truncated |= source->is_monitor_lost;
    add_tls_diagnostics(&counters, status);
}

const struct source_ops ebpf_source_ops = {
    .is_live = true,
    .needs_privileges = true,
    .open_source = open_source,
    .read_input = read_input,
    .request_stop = request_stop,
    .get_status = get_status,
    .close_source = close_source,
};
