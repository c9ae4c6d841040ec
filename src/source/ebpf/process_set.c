#include "source/ebpf/process_set.h"

#include <bpf/bpf.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "source/ebpf/events.h"

/* Unlike kill(), a pidfd tells a zombie from a running process. */
static bool is_running(uint32_t pid)
{
    struct pollfd exit_event = {(int)syscall(SYS_pidfd_open, pid, 0), POLLIN, 0};
    if (exit_event.fd < 0)
        return errno == EMFILE;
    const bool has_exited = poll(&exit_event, 1, 0) > 0;
    close(exit_event.fd);
    return !has_exited;
}

bool process_set_validate_pid(uint32_t pid, struct error *error)
{
    return is_running(pid) ||
           error_set(error,
                     "no process with pid %u is running; give a pid as this host sees it "
                     "(pgrep NAME), or select a container with --cgroup",
                     pid);
}

static bool is_member(int map, uint32_t pid)
{
    uint64_t token = 0;
    return bpf_map_lookup_elem(map, &pid, &token) == 0;
}

/* Returns true if `pid` is a new member. */
static bool add_process(int map, uint32_t pid)
{
    const uint64_t token = pid;
    return pid && pid != (uint32_t)getpid() &&
           bpf_map_update_elem(map, &pid, &token, BPF_NOEXIST) == 0;
}

bool process_set_add_trees(int map, const uint32_t *pids, size_t count, struct error *error)
{
    for (size_t i = 0; i < count; i++)
        if (!add_process(map, pids[i]) && !is_member(map, pids[i]))
            return error_set(error, "cannot trace pid %u", pids[i]);
    /* A process may fork after the listing and before it is added, so repeat until none is new. */
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        const struct id_list all = procfs_list_ids("/proc");
        for (size_t i = 0; i < all.count; i++)
            if (is_member(map, procfs_read_parent(all.ids[i])))
                has_grown |= add_process(map, all.ids[i]);
        free(all.ids);
    }
    return true;
}

int process_set_open_cgroup(const char *path, struct error *error)
{
    static const char *const prefixes[] = {"", "/sys/fs/cgroup/", "/sys/fs/cgroup/unified/"};
    /* Without a name, a prefix alone would select every process on the host. */
    for (size_t i = 0; i < COUNT_OF(prefixes) && path[strspn(path, "/.")]; i++) {
        char full_path[PATH_MAX];
        snprintf(full_path, sizeof full_path, "%s%s", prefixes[i], path);
        struct statfs status;
        if (statfs(full_path, &status) != 0 || status.f_type != CGROUP2_SUPER_MAGIC)
            continue;
        const int cgroup = open(full_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (cgroup >= 0)
            return cgroup;
    }
    error_set(error,
              "'%s' is not a cgroup v2 directory; give the path after 0:: in /proc/PID/cgroup, or "
              "use --pid",
              path);
    return -1;
}

void process_set_add_cgroup(int map, int cgroup)
{
    const int members = openat(cgroup, "cgroup.procs", O_RDONLY | O_CLOEXEC);
    FILE *file = members < 0 ? NULL : fdopen(members, "r");
    for (char line[32]; file && fgets(line, sizeof line, file);)
        add_process(map, (uint32_t)strtoul(line, NULL, 10));
    if (file)
        fclose(file);

    DIR *directory = fdopendir(openat(cgroup, ".", O_RDONLY | O_CLOEXEC));
    if (!directory)
        return;
    for (const struct dirent *entry = NULL; (entry = readdir(directory));) {
        const int child = entry->d_type == DT_DIR && entry->d_name[0] != '.'
                              ? openat(cgroup, entry->d_name, O_RDONLY | O_CLOEXEC)
                              : -1;
        if (child >= 0) {
            process_set_add_cgroup(map, child);
            close(child);
        }
    }
    closedir(directory);
}

struct id_list process_set_list_pids(int map)
{
    struct id_list pids = {0};
    /* The iteration restarts if its current key is deleted, so its length needs a limit. */
    for (uint32_t pid = 0; pids.count < EBPF_MAX_PROCESSES &&
                           bpf_map_get_next_key(map, pids.count ? &pid : NULL, &pid) == 0;)
        id_list_append(&pids, pid);
    return pids;
}

bool process_set_is_empty(int map)
{
    /* A process that exited just before it was added is removed only here. */
    for (uint32_t pid = 0; bpf_map_get_next_key(map, NULL, &pid) == 0;)
        if (is_running(pid) || (bpf_map_delete_elem(map, &pid) != 0 && errno != ENOENT))
            return false;
    return true;
}
