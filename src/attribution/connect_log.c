#include "attribution/connect_log.h"

#include <bpf/bpf.h>
#include <stdlib.h>

#include "attribution/connect_record.h"
#include "base/memory.h"
#include "platform/bpf_loader.h"
#include "platform/procfs.h"

_Alignas(8) static const unsigned char object_bytes[] = {
#include "attribution/connect_log.bpf.o.bytes"
};

struct connect_log {
    struct bpf_object *object;
    struct bpf_link *link;
    int map;
    struct container_cache containers;
};

struct connect_log *connect_log_open(void)
{
    struct connect_log *log = NEW(struct connect_log);
    log->object =
        bpf_loader_load((struct bytes){object_bytes, sizeof object_bytes - 1}, (struct bytes){0});
    if (log->object) {
        log->link = bpf_program__attach(bpf_object__next_program(log->object, NULL));
        log->map = bpf_object__find_map_fd_by_name(log->object, "connected");
    }
    if (log->link)
        return log;
    connect_log_close(log);
    return NULL;
}

void connect_log_find_process(struct connect_log *log, struct connection_owner *owner)
{
    struct socket_endpoints key = {.ports = {owner->client.port, owner->server.port}};
    memcpy(key.addresses[0], &owner->client.address, sizeof key.addresses[0]);
    memcpy(key.addresses[1], &owner->server.address, sizeof key.addresses[1]);
    struct connect_record record;
    if (!log || bpf_map_lookup_elem(log->map, &key, &record) != 0 || !record.pid)
        return;
    struct process_info *process = &owner->process;
    snprintf(process->name, sizeof process->name, "%.15s", record.process_name);
    procfs_find_container(&log->containers, record.pid, record.cgroup_id, process->container);
    process->pid = record.pid;
}

void connect_log_close(struct connect_log *log)
{
    if (!log)
        return;
    bpf_link__destroy(log->link);
    bpf_object__close(log->object);
    free(log);
}
