#include "source/ebpf/ssl_probes.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/mount.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "source/ebpf/ssl_symbols.h"

#define GROUP_PREFIX "respscope_"

enum { MAX_LIBRARIES = 16, MAX_CHECKED_FILES = 256 };
/* The descriptors of exited processes are released only by ssl_probes_attach_all(). */
enum { MAX_EXTRA_DESCRIPTORS = 1024 };

#define FUNCTION_BIT(name) (1U << SSL_FUNCTION_##name)

/* Each row becomes one trace event per library. */
static const struct probe_type {
    const char *program;
    char kind; /* 'p' for the entry of a function, 'r' for its return */
    unsigned function_mask;
} probe_types[] = {
    {"exit_ssl_call", 'r',
     FUNCTION_BIT(READ) | FUNCTION_BIT(WRITE) | FUNCTION_BIT(READ_EX) | FUNCTION_BIT(WRITE_EX)},
    {"enter_ssl_free", 'p', FUNCTION_BIT(FREE)},
    {"enter_ssl_read", 'p', FUNCTION_BIT(READ)},
    {"enter_ssl_read_ex", 'p', FUNCTION_BIT(READ_EX)},
    {"enter_ssl_write", 'p', FUNCTION_BIT(WRITE)},
    {"enter_ssl_write_ex", 'p', FUNCTION_BIT(WRITE_EX)},
};

struct trace_event {
    uint64_t id;
    int descriptor; /* a perf event of this process, which holds the BPF program */
};

struct ssl_probes {
    struct bpf_object *object;
    int tracefs; /* -1 until the first library is found */
    size_t library_count;
    struct trace_event events[MAX_LIBRARIES * COUNT_OF(probe_types)];
    size_t event_count;
    uint64_t library_files[MAX_LIBRARIES];
    uint64_t other_files[MAX_CHECKED_FILES]; /* a cache of the files without OpenSSL */
    struct id_list descriptors;              /* the perf events of traced threads */
    size_t descriptor_limit;
    uint64_t sample_type; /* see detect_sample_type() */
    struct error error;
};

static const struct perf_event_attr dummy_event = {.type = PERF_TYPE_SOFTWARE,
                                                   .config = PERF_COUNT_SW_DUMMY};

/* `thread_id` is 0 for this thread. */
static int open_perf_event(struct perf_event_attr attributes, uint32_t thread_id)
{
    attributes.size = sizeof attributes;
    return (int)syscall(SYS_perf_event_open, &attributes, thread_id, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

/* On a context switch the kernel may swap the inherited events of two related tasks, and the exit
 * of one then ends the other's probes. PERF_SAMPLE_READ prevents that, but an inherited event can
 * have it only from Linux 6.12. Returns the sample type to use. */
static uint64_t detect_sample_type(void)
{
    struct perf_event_attr attributes = dummy_event;
    attributes.inherit = true;
    attributes.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
    const int descriptor = open_perf_event(attributes, 0);
    if (descriptor < 0)
        return 0;
    close(descriptor);
    return attributes.sample_type;
}

bool ssl_probes_needs_forks(const struct ssl_probes *probes)
{
    return !probes->sample_type;
}

struct ssl_probes *ssl_probes_create(struct bpf_object *object)
{
    struct ssl_probes *probes = NEW(struct ssl_probes);
    probes->object = object;
    probes->tracefs = -1;
    probes->sample_type = detect_sample_type();
    probes->descriptor_limit = MAX_EXTRA_DESCRIPTORS;
    return probes;
}

static bool fail_with_errno(struct ssl_probes *probes, const char *action)
{
    return error_set(&probes->error, "cannot %s: %s", action, strerror(errno));
}

/* Where tracefs is not mounted, returns a mount that is in no directory tree. */
static int open_tracefs(void)
{
    if (access("/sys/kernel/tracing/uprobe_events", W_OK) == 0)
        return open("/sys/kernel/tracing", O_PATH | O_CLOEXEC);
    const int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    if (context < 0)
        return -1;
    const int mount = syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0
                          ? (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0)
                          : -1;
    close(context);
    return mount;
}

static FILE *open_tracefs_file(const struct ssl_probes *probes, const char *path)
{
    const int descriptor = openat(probes->tracefs, path, O_RDONLY | O_CLOEXEC);
    return descriptor < 0 ? NULL : fdopen(descriptor, "r");
}

/* The lock keeps another respscope from removing a definition before its perf event is open. */
static int lock_definitions(const struct ssl_probes *probes)
{
    const int definitions =
        openat(probes->tracefs, "uprobe_events", O_WRONLY | O_APPEND | O_CLOEXEC);
    if (definitions >= 0)
        flock(definitions, LOCK_EX);
    return definitions;
}

/* The kernel refuses to remove a definition that a perf event uses. Removing all the others also
 * cleans up after a respscope whose monitor process was killed too. */
static void remove_unused_definitions(const struct ssl_probes *probes)
{
    const int definitions = lock_definitions(probes);
    FILE *list = open_tracefs_file(probes, "uprobe_events");
    char *text = NULL;
    size_t capacity = 0;
    if (list && getdelim(&text, &capacity, '\0', list) > 0)
        for (const char *name = text; (name = strstr(name, ":" GROUP_PREFIX)); name++)
            dprintf(definitions, "-%.*s\n", (int)strcspn(name, " "), name);
    free(text);
    if (list)
        fclose(list);
    close(definitions);
}

static bool read_event_id(const struct ssl_probes *probes, const char *name, uint64_t *id)
{
    char path[128];
    char text[32] = "";
    snprintf(path, sizeof path, "events/%s/id", name);
    FILE *file = open_tracefs_file(probes, path);
    if (!file)
        return false;
    *id = fgets(text, sizeof text, file) ? strtoull(text, NULL, 10) : 0;
    fclose(file);
    return *id;
}

static bool define_event(struct ssl_probes *probes, int definitions, const struct probe_type *type,
                         int library, const uint64_t *offsets)
{
    struct label name;
    snprintf(name.text, sizeof name.text, GROUP_PREFIX "%" PRIx64 "/%s",
             (uint64_t)clock_read(CLOCK_REALTIME), type->program);
    bool is_defined = false;
    for (size_t i = 0; i < SSL_FUNCTION_COUNT; i++) {
        if (!(type->function_mask >> i & 1) || !offsets[i])
            continue;
        if (dprintf(definitions, "%c:%s /proc/self/fd/%d:0x%" PRIx64 "\n", type->kind, name.text,
                    library, offsets[i]) < 0)
            return fail_with_errno(probes, "define a uprobe");
        is_defined = true;
    }
    if (!is_defined)
        return true;
    struct trace_event *event = &probes->events[probes->event_count];
    if (!read_event_id(probes, name.text, &event->id) ||
        (event->descriptor = open_perf_event(
             (struct perf_event_attr){.type = PERF_TYPE_TRACEPOINT, .config = event->id}, 0)) < 0)
        return fail_with_errno(probes, "open a uprobe");
    probes->event_count++;
    const int program =
        bpf_program__fd(bpf_object__find_program_by_name(probes->object, type->program));
    return ioctl(event->descriptor, PERF_EVENT_IOC_SET_BPF, program) == 0 ||
           fail_with_errno(probes, "attach a BPF program to a uprobe");
}

static bool define_events(struct ssl_probes *probes, int library, const uint64_t *offsets)
{
    if (probes->tracefs < 0 && (probes->tracefs = open_tracefs()) < 0)
        return fail_with_errno(probes, "mount tracefs");
    const int definitions = lock_definitions(probes);
    if (definitions < 0)
        return fail_with_errno(probes, "open uprobe_events in tracefs");
    bool succeeded = true;
    for (size_t i = 0; succeeded && i < COUNT_OF(probe_types); i++)
        succeeded = define_event(probes, definitions, &probe_types[i], library, offsets);
    close(definitions);
    return succeeded;
}

/* Returns true if the file `descriptor` is a new OpenSSL library, and now has probes. */
static bool check_file(struct ssl_probes *probes, int descriptor)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    const uint64_t file =
        hash_pair(hash_pair(status.st_dev, status.st_ino), (uint64_t)status.st_mtime);
    uint64_t *cache_slot = &probes->other_files[file % MAX_CHECKED_FILES];
    for (size_t i = 0; i < probes->library_count; i++)
        if (probes->library_files[i] == file)
            return false;
    uint64_t offsets[SSL_FUNCTION_COUNT];
    if (*cache_slot == file || !ssl_symbols_find_offsets(descriptor, offsets)) {
        *cache_slot = file;
        return false;
    }
    if (probes->library_count == MAX_LIBRARIES)
        return error_set(&probes->error, "the processes use more than %d copies of OpenSSL",
                         MAX_LIBRARIES);
    probes->library_files[probes->library_count++] = file;
    return define_events(probes, descriptor, offsets);
}

static bool add_library(struct ssl_probes *probes, const char *path)
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return errno != ENOENT && errno != ESRCH && fail_with_errno(probes, "read a library");
    const bool is_added = check_file(probes, descriptor);
    close(descriptor);
    return is_added;
}

bool ssl_probes_add_libraries(struct ssl_probes *probes, uint32_t pid)
{
    bool is_added = add_library(probes, procfs_get_path(pid, "exe").text);
    FILE *maps = fopen(procfs_get_path(pid, "maps").text, "re");
    if (!maps)
        return is_added;
    /* map_files also reaches a library in a container, or one that an upgrade has replaced. */
    for (char line[PATH_MAX + 128]; fgets(line, sizeof line, maps);) {
        const char *name = strrchr(line, '/');
        if (!name || strncmp(name, "/libssl", strlen("/libssl")) != 0)
            continue;
        char *separator = NULL;
        const unsigned long start = strtoul(line, &separator, 16);
        char path[96];
        snprintf(path, sizeof path, "/proc/%u/map_files/%lx-%lx", pid, start,
                 strtoul(separator + 1, NULL, 16));
        is_added |= add_library(probes, path);
    }
    fclose(maps);
    return is_added;
}

void ssl_probes_add_program(struct ssl_probes *probes, const char *name)
{
    for (const char *directory = getenv("PATH"); directory && *directory;) {
        const size_t size = strcspn(directory, ":");
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s/%s", (int)size, directory, name);
        if (access(path, X_OK) == 0) {
            add_library(probes, path);
            return;
        }
        directory += size + (directory[size] == ':');
    }
}

static void attach_event(struct ssl_probes *probes, struct perf_event_attr attributes,
                         uint32_t thread_id)
{
    const int descriptor = open_perf_event(attributes, thread_id);
    if (descriptor >= 0)
        id_list_append(&probes->descriptors, (uint32_t)descriptor);
    else if (errno != ESRCH)
        fail_with_errno(probes, "open a uprobe");
}

/* One thread would do for the process itself, but a child inherits from the thread that forks. */
static void attach_threads(struct ssl_probes *probes, uint32_t pid)
{
    const struct id_list threads = procfs_list_ids(procfs_get_path(pid, "task").text);
    for (size_t i = 0; i < threads.count; i++) {
        /* An event that is not inherited also prevents the swap, but for one generation only. */
        if (!probes->sample_type)
            attach_event(probes, dummy_event, threads.ids[i]);
        for (size_t j = 0; j < probes->event_count; j++)
            attach_event(probes,
                         (struct perf_event_attr){.type = PERF_TYPE_TRACEPOINT,
                                                  .config = probes->events[j].id,
                                                  .inherit = true,
                                                  .sample_type = probes->sample_type},
                         threads.ids[i]);
    }
    free(threads.ids);
}

bool ssl_probes_attach_process(struct ssl_probes *probes, uint32_t pid)
{
    if (probes->descriptors.count > probes->descriptor_limit)
        return false;
    attach_threads(probes, pid);
    return true;
}

static void close_descriptors(const struct id_list *descriptors)
{
    for (size_t i = 0; i < descriptors->count; i++)
        close((int)descriptors->ids[i]);
    free(descriptors->ids);
}

void ssl_probes_attach_all(struct ssl_probes *probes, const struct id_list *pids)
{
    const struct id_list previous = probes->descriptors;
    probes->descriptors = (struct id_list){0};
    for (size_t i = 0; i < pids->count; i++)
        attach_threads(probes, pids->ids[i]);
    close_descriptors(&previous);
    probes->descriptor_limit = probes->descriptors.count + MAX_EXTRA_DESCRIPTORS;
}

const char *ssl_probes_get_error(const struct ssl_probes *probes)
{
    return probes->error.message;
}

void ssl_probes_free(struct ssl_probes *probes)
{
    if (!probes)
        return;
    close_descriptors(&probes->descriptors);
    for (size_t i = 0; i < probes->event_count; i++)
        close(probes->events[i].descriptor);
    if (probes->tracefs >= 0) {
        remove_unused_definitions(probes);
        close(probes->tracefs);
    }
    free(probes);
}
