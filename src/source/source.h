/* The interface of every traffic source. To add one, implement struct source_ops in a new directory
 * and add a row to the table in source.c. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "base/units.h"
#include "model/byte_stream.h"
#include "model/capture_status.h"
#include "model/segment.h"

struct source_options {
    /* Exactly one of `files`, `interface`, `monitor_url`, `pids` and `cgroup_path` is set; it
     * selects the source. */
    const char *const *files; /* "-" is standard input */
    size_t file_count;
    const char *interface;
    const char *monitor_url;
    const uint32_t *pids; /* to trace, with their descendants */
    size_t pid_count;
    const char *cgroup_path;

    const char *filter; /* a BPF expression, or NULL */
    const uint16_t *ports;
    size_t port_count;     /* 0 for all ports */
    const char *from, *to; /* the text of --from and --to, or NULL */
    nanos duration;        /* 0 for the source's default */
    const char *save_path; /* -w, or NULL */
    uint64_t save_limit;   /* in bytes; 0 for the default */
    struct owner_channel owners;
};

/* Receives what a source reads. Arguments are valid only during the call. */
struct source_sink {
    void *context;
    enum flow_protocol (*handle_segment)(void *context, const struct segment *segment);
    /* `key_log` holds the TLS secrets of a pcapng block. */
    void (*handle_key_log)(void *context, struct bytes key_log);
    /* `text` is the next part of the MONITOR output, and may end in the middle of a line. */
    void (*handle_monitor_text)(void *context, struct bytes text);
    /* Optional. A segment between `port` and `other_port` will probably follow soon. */
    void (*announce_ports)(void *context, uint16_t port, uint16_t other_port);
    struct stream_consumer streams; /* for a source that has ordered bytes rather than packets */
};

enum source_status {
    SOURCE_MORE,
    SOURCE_IDLE, /* no input is available now */
    SOURCE_END,
    SOURCE_FAILED,
};

/* The first member of each source's own struct. */
struct source {
    const struct source_ops *ops;
    enum source_status status; /* of the previous read */
};

/* Each callback implements the source_ function with the same parameters below. */
struct source_ops {
    bool is_live;          /* the traffic happens now, and cannot be read again */
    bool needs_privileges; /* open_source() needs them, and the caller then drops them */
    struct source *(*open_source)(const struct source_options *options, struct error *error);
    bool (*create_files)(struct source *source, struct error *error); /* may be NULL */
    enum source_status (*read_input)(struct source *source, const struct source_sink *sink,
                                     struct error *error);
    void (*request_stop)(struct source *source);
    void (*get_status)(struct source *source, struct capture_status *status);
    bool (*close_source)(struct source *source, struct error *error);
};

/* Returns the operations of the source that `options` selects. Fails unless it selects exactly one,
 * or if that source is disabled in this build. */
const struct source_ops *source_find_ops(const struct source_options *options, struct error *error);

/* Returns the share of `duration` that has passed since the monotonic `open_time`; -1 if it is 0.
 */
static inline double source_compute_progress(nanos open_time, nanos duration)
{
    const nanos elapsed = clock_read(CLOCK_MONOTONIC) - open_time;
    return duration ? MIN((double)elapsed / (double)duration, 1) : -1;
}

/* Returns "-r FILE, -i IFACE, ... or --monitor URL". */
struct label source_list_options(void);

/* A live source misses no traffic after this returns. The strings of `options` outlive the source.
 */
struct source *source_open(const struct source_options *options, struct error *error);

/* Creates the file of `save_path`. Separate from source_open(), so that the caller can switch to
 * the user who is to own the file. */
bool source_create_files(struct source *source, struct error *error);

/* Forwards a few milliseconds' worth of input to `sink`. Blocks only if the previous call returned
 * SOURCE_IDLE, and then for about 100 ms at most. */
enum source_status source_read(struct source *source, const struct source_sink *sink,
                               struct error *error);

/* source_read() returns SOURCE_END once the input that is already buffered has been read. */
void source_request_stop(struct source *source);

/* Adds the source's fields and diagnostics to `status`. */
void source_get_status(struct source *source, struct capture_status *status);

/* Returns false if a write to `save_path` failed. */
bool source_close(struct source *source, struct error *error);
