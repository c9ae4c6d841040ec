/* The set of traced processes. User space fills it at the start; the BPF programs then add children
 * and remove the processes that exit. `map` is the descriptor of the BPF map `processes`. */
#pragma once

#include "base/error.h"
#include "platform/procfs.h"

/* Fails unless `pid` is a running process. */
bool process_set_validate_pid(uint32_t pid, struct error *error);

/* Adds `pids` and their descendants, except this process. */
bool process_set_add_trees(int map, const uint32_t *pids, size_t count, struct error *error);

/* Returns a descriptor of the cgroup v2 directory `path`, which is absolute or else starts at the
 * root of the hierarchy, as in /proc/PID/cgroup. Returns -1 on failure. */
int process_set_open_cgroup(const char *path, struct error *error);

/* Adds the processes in the directory `cgroup` and below it, except this process. */
void process_set_add_cgroup(int map, int cgroup);

struct id_list process_set_list_pids(int map);

/* Returns true if no traced process is running. */
bool process_set_is_empty(int map);
