#include "source/monitor/monitor_source.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "server/node_set.h"
#include "server/reply.h"

/* MONITOR slows the server for as long as it runs. */
#define DEFAULT_DURATION (10 * SECOND)
/* How long lines that the server has buffered are still read after `stop_time`. */
#define MAX_DRAIN_TIME (250 * MILLISECOND)

enum { POLL_TIMEOUT_MS = 50, DRAIN_POLL_TIMEOUT_MS = 10 };

struct monitor_source {
    struct source base;
    struct node_set nodes;
    struct pollfd *sockets; /* one for each node */
    const char *server_name;
    nanos stop_time; /* monotonic */
    bool uses_default_duration;
    struct error connection_error; /* why the stream ended before `stop_time` */
    uint64_t byte_count;
    struct text lines;
    struct arena arena;
};

static bool close_source(struct source *base, struct error *error)
{
    (void)error;
    struct monitor_source *source = (struct monitor_source *)base;
    node_set_close(&source->nodes);
    text_free(&source->lines);
    arena_free(&source->arena);
    free(source);
    return true;
}

static bool start_monitor(struct monitor_source *source, const struct source_options *options,
                          struct error *error)
{
    if (options->save_path || options->filter)
        return error_set(error, "-w and -f are for packets, which --monitor does not give");
    struct node_set *nodes = &source->nodes;
    struct url url;
    if (!url_parse_option(&url, "--monitor", options->monitor_url, &source->arena, error) ||
        !node_set_open(nodes, &url, error) || !node_set_discover_primaries(nodes, error))
        return false;
    source->server_name = url_get_display_name(&url, &source->arena);
    source->sockets = arena_allocate(&source->arena, nodes->count, sizeof *source->sockets);
    for (size_t i = 0; i < nodes->count; i++) {
        redisReply *reply = server_run_command(&nodes->connections[i], "MONITOR", error);
        if (!reply)
            return false;
        freeReplyObject(reply);
        source->sockets[i] =
            (struct pollfd){.fd = nodes->connections[i].context->fd, .events = POLLIN};
    }
    return true;
}

static struct source *open_source(const struct source_options *options, struct error *error)
{
    struct monitor_source *source = NEW(struct monitor_source);
    if (!start_monitor(source, options, error)) {
        close_source(&source->base, error);
        return NULL;
    }
    source->uses_default_duration = options->duration == 0;
    source->stop_time =
        clock_read(CLOCK_MONOTONIC) + (options->duration ? options->duration : DEFAULT_DURATION);
    return &source->base;
}

/* Appends the complete replies of `connection` to `lines`, as redis-cli would print them. */
static bool read_node(struct server_connection *connection, bool is_readable, struct text *lines,
                      struct error *error)
{
    if (is_readable && !server_read_socket(connection, error))
        return false;
    for (redisReply *reply = NULL; server_pop_reply(connection, &reply, error);) {
        if (!reply)
            return true;
        const struct bytes line = reply_get_bytes(reply);
        text_add_bytes(lines, line.data, line.size);
        text_add_char(lines, '\n');
        freeReplyObject(reply);
    }
    return false;
}

static bool read_nodes(struct monitor_source *source, int timeout_ms, struct error *error)
{
    const int ready_count = poll(source->sockets, source->nodes.count, timeout_ms);
    if (ready_count < 0 && errno != EINTR)
        return error_set(error, "cannot wait for MONITOR: %s", strerror(errno));
    for (size_t i = 0; i < source->nodes.count; i++)
        if (!read_node(&source->nodes.connections[i], ready_count > 0 && source->sockets[i].revents,
                       &source->lines, error))
            return false;
    return true;
}

/* A lost connection is no failure: the lines before it still give a report. */
static enum source_status read_input(struct source *base, const struct source_sink *sink,
                                     struct error *error)
{
    (void)error;
    struct monitor_source *source = (struct monitor_source *)base;
    const nanos remaining = source->stop_time - clock_read(CLOCK_MONOTONIC);
    source->lines.size = 0;
    const bool connected = read_nodes(
        source, remaining > 0 ? POLL_TIMEOUT_MS : DRAIN_POLL_TIMEOUT_MS, &source->connection_error);
    const struct bytes lines = text_get_bytes(&source->lines);
    source->byte_count += lines.size;
    if (lines.size)
        sink->handle_monitor_text(sink->context, lines);
    if (!connected || (remaining <= 0 && (lines.size == 0 || remaining < -MAX_DRAIN_TIME)))
        return SOURCE_END;
    return lines.size ? SOURCE_MORE : SOURCE_IDLE;
}

static void request_stop(struct source *base)
{
    struct monitor_source *source = (struct monitor_source *)base;
    source->stop_time = MIN(source->stop_time, clock_read(CLOCK_MONOTONIC));
    source->uses_default_duration = false;
}

static void get_status(struct source *base, struct capture_status *status)
{
    const struct monitor_source *source = (struct monitor_source *)base;
    snprintf(status->source, sizeof status->source, "%s (MONITOR)", source->server_name);
    status->without_replies = true;
    status->from_cluster = source->nodes.cluster;
    status->progress = -1;
    status->bytes = source->byte_count;
    if (source->byte_count == 0)
        snprintf(status->other_traffic, sizeof status->other_traffic, "no commands");
    if (*source->connection_error.message) {
        status->truncated = true;
        capture_status_add_diagnostic(status, DIAGNOSTIC_WARNING, "monitor-lost", 1,
                                      "MONITOR ended early: %s", source->connection_error.message);
    } else if (status->finished && source->uses_default_duration) {
        capture_status_add_diagnostic(status, DIAGNOSTIC_INFO, "monitor-stopped", 1,
                                      "MONITOR slows the server, so it was stopped after 10 "
                                      "seconds; --duration sets another time");
    }
}

const struct source_ops monitor_source_ops = {
    .is_live = true,
    .open_source = open_source,
    .read_input = read_input,
    .request_stop = request_stop,
    .get_status = get_status,
    .close_source = close_source,
};
