#include "platform/bpf_loader.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

static bool set_section(struct bpf_object *object, const char *name, const void *data, size_t size)
{
    return bpf_map__set_initial_value(bpf_object__find_map_by_name(object, name), data, size) == 0;
}

struct bpf_object *bpf_loader_load(struct bytes object_file, struct bytes config)
{
    struct stat status;
    if (stat("/proc/self/ns/pid", &status) != 0)
        return NULL;
    const uint32_t pid_namespace = (uint32_t)status.st_ino;
    if (!getenv("RESPSCOPE_BPF_LOG"))
        libbpf_set_print(NULL);
    LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "respscope");
    struct bpf_object *object = bpf_object__open_mem(object_file.data, object_file.size, &options);
    if (object && set_section(object, ".rodata.namespace", &pid_namespace, sizeof pid_namespace) &&
        (!config.size || set_section(object, ".rodata.config", config.data, config.size)) &&
        bpf_object__load(object) == 0)
        return object;
    const int error_number = errno;
    bpf_object__close(object);
    errno = error_number;
    return NULL;
}
