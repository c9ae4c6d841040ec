/* What /proc says about a process. A process can exit at any time, so missing data is no error. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/units.h"

struct id_list {
    uint32_t *ids; /* to be released with free() */
    size_t count, capacity;
};

void id_list_append(struct id_list *list, uint32_t id);

/* Returns "/proc/`pid`/`name`". */
struct label procfs_get_path(uint32_t pid, const char *name);

/* Returns the names in `directory` that are numbers: processes, threads or descriptors. */
struct id_list procfs_list_ids(const char *directory);

/* Returns 0 if `pid` does not exist. */
uint32_t procfs_read_parent(uint32_t pid);

/* Both store an empty string if `pid` does not exist; the second then returns false. */
void procfs_read_name(uint32_t pid, char name[16]);
bool procfs_read_container(uint32_t pid, char container[16]);

/* The containers of recent cgroups. Initialize with {0}. */
struct container_cache {
    struct cached_container {
        uint64_t cgroup_id;
        char container[16];
    } entries[251];
};

/* Like procfs_read_container(), but if `pid` has exited, stores the container of an earlier process
 * of its cgroup. `cgroup_id` is that of cgroup v2, or 0 if unknown. */
void procfs_find_container(struct container_cache *cache, uint32_t pid, uint64_t cgroup_id,
                           char container[16]);

/* Stores the first 12 digits of the innermost container id in `cgroups`, the text of
 * /proc/PID/cgroup, or an empty string. Docker, containerd, CRI-O and Podman all name a container's
 * cgroup after its 64-digit id. */
void procfs_parse_container(const char *cgroups, char container[16]);
