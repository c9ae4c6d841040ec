#include "source/source.h"

#include <stdio.h>

#include "source/ebpf/ebpf_source.h"
#include "source/file/file_source.h"
#include "source/live/live_source.h"
#include "source/monitor/monitor_source.h"

static const struct source_type {
    const char *option;
    size_t selector_offset;       /* of the pointer in struct source_options that selects it */
    const struct source_ops *ops; /* NULL if this build lacks `library` */
    const char *library;
} source_types[] = {
    {"-r FILE", offsetof(struct source_options, files), &file_source_ops, NULL},
    {"-i IFACE", offsetof(struct source_options, interface), LIVE_SOURCE_OPS, "libcap-ng"},
    {"--pid PID", offsetof(struct source_options, pids), EBPF_SOURCE_OPS, "libbpf"},
    {"--cgroup PATH", offsetof(struct source_options, cgroup_path), EBPF_SOURCE_OPS, "libbpf"},
    {"--monitor URL", offsetof(struct source_options, monitor_url), MONITOR_SOURCE_OPS, "hiredis"},
};

struct label source_list_options(void)
{
    struct label list = {""};
    for (size_t i = 0; i < COUNT_OF(source_types); i++) {
        const size_t length = strlen(list.text);
        const char *separator = i + 1 == COUNT_OF(source_types) ? " or " : ", ";
        snprintf(list.text + length, sizeof list.text - length, "%s%s", i ? separator : "",
                 source_types[i].option);
    }
    return list;
}

const struct source_ops *source_find_ops(const struct source_options *options, struct error *error)
{
    const struct source_type *selected = NULL;
    for (size_t i = 0; i < COUNT_OF(source_types); i++) {
        const void *selector = NULL;
        memcpy((void *)&selector, (const char *)options + source_types[i].selector_offset,
               sizeof selector);
        if (selector && selected) {
            error_set(error, "give only one of %s and %s", selected->option,
                      source_types[i].option);
            return NULL;
        }
        if (selector)
            selected = &source_types[i];
    }
    if (!selected)
        error_set(error, "no input: give %s", source_list_options().text);
    else if (!selected->ops)
        error_set(error, "%s needs %s, and respscope was built without it", selected->option,
                  selected->library);
    return selected ? selected->ops : NULL;
}

struct source *source_open(const struct source_options *options, struct error *error)
{
    const struct source_ops *ops = source_find_ops(options, error);
    struct source *source = ops ? ops->open_source(options, error) : NULL;
    if (source)
        *source = (struct source){ops, SOURCE_MORE};
    return source;
}

bool source_create_files(struct source *source, struct error *error)
{
    return !source->ops->create_files || source->ops->create_files(source, error);
}

static bool is_finished(const struct source *source)
{
    return source->status == SOURCE_END || source->status == SOURCE_FAILED;
}

enum source_status source_read(struct source *source, const struct source_sink *sink,
                               struct error *error)
{
    if (is_finished(source))
        return SOURCE_END;
    source->status = source->ops->read_input(source, sink, error);
    return source->status;
}

void source_request_stop(struct source *source)
{
    source->ops->request_stop(source);
}

void source_get_status(struct source *source, struct capture_status *status)
{
    status->live = source->ops->is_live;
    status->finished = is_finished(source);
    source->ops->get_status(source, status);
    status->incomplete |= status->dropped > 0 || status->truncated;
}

bool source_close(struct source *source, struct error *error)
{
    return source->ops->close_source(source, error);
}
