#include "source/ebpf/stream_table.h"

#include <stdlib.h>
#include <sys/queue.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "platform/procfs.h"

/* The parts of one write are joined up to this size, so that the commands of a writev() count as
 * one write, as they would in one TCP segment. */
enum { MAX_JOINED_WRITE_SIZE = 64 << 10 };
/* Beyond this total, events are delivered without waiting for a write to return. */
enum { MAX_DEFERRED_BYTES = 16 << 20 };

struct traced_process {
    struct process_info info;
    LIST_HEAD(, traced_stream) streams;
};

struct traced_stream {
    struct byte_stream base;
    uint64_t id;
    struct traced_process *process;
    LIST_ENTRY(traced_stream) process_link;
    TAILQ_ENTRY(traced_stream) activity_link;
    bool is_open; /* the consumer knows the stream */
    uint64_t offsets[2];
    uint32_t finished_write_count;
    struct chunk joined_write; /* its bytes are in `joined_bytes` */
    struct text joined_bytes;
    /* Copies of events: the reads that overtook the write they answer, since a write is reported
     * when it returns; and the first writes of an SSL object whose socket is not known yet. */
    struct text deferred;
};

struct stream_table {
    struct stream_consumer consumer;
    nanos clock_offset, now;
    struct map streams, processes;
    TAILQ_HEAD(, traced_stream) by_activity; /* least recent first */
    size_t deferred_size;
    struct container_cache containers;
};

struct stream_table *stream_table_create(const struct stream_consumer *consumer, nanos clock_offset)
{
    struct stream_table *table = NEW(struct stream_table);
    table->consumer = *consumer;
    table->clock_offset = clock_offset;
    TAILQ_INIT(&table->by_activity);
    return table;
}

static uint64_t hash_id(uint64_t id)
{
    return hash_bytes(&id, sizeof id);
}

static nanos convert_time(const struct stream_table *table, uint64_t monotonic_time)
{
    return (nanos)monotonic_time + table->clock_offset;
}

static void open_stream(struct stream_table *table, struct traced_stream *stream,
                        const struct ebpf_event *event)
{
    const struct ebpf_socket *socket = &event->socket;
    struct byte_stream *base = &stream->base;
    for (unsigned side = 0; side < 2; side++) {
        memcpy(&base->endpoints[side].address, socket->endpoints.addresses[side],
               sizeof(struct address));
        base->endpoints[side].port = socket->endpoints.ports[side];
        base->is_visible[side] = true;
    }
    const nanos rtt = socket->rtt_us * MICROSECOND;
    base->partial_rtts[EBPF_CLIENT] = 0;
    base->partial_rtts[EBPF_SERVER] = rtt ? rtt : -1;
    base->is_decrypted = event->flags & EBPF_IS_PLAINTEXT;
    base->process = &stream->process->info;
    base->is_seen_from_start = socket->connected_at != 0;
    base->starts_idle = event->flags & EBPF_STARTS_IDLE;
    if (base->is_seen_from_start) {
        base->opened_at = convert_time(table, socket->connected_at);
        /* A duration of 0 would mean that the handshake was not seen. */
        const nanos tls_duration = (nanos)socket->handshake_ended_at - (nanos)socket->connected_at;
        base->handshake_duration = MAX(MAX(rtt, MICROSECOND), tls_duration);
    }
    stream->is_open = true;
    table->consumer.open_stream(table->consumer.context, base);
}

static void deliver_chunk(struct traced_stream *stream, unsigned side, const struct chunk *chunk)
{
    stream->base.last_activity_at = chunk->time;
    if (stream->base.handler && chunk->size)
        stream->base.handler->consume_chunk(&stream->base, side, chunk);
}

static void flush_joined_write(struct traced_stream *stream)
{
    if (!stream->joined_bytes.size)
        return;
    stream->joined_write.data = (const uint8_t *)stream->joined_bytes.data;
    stream->joined_write.size = stream->joined_bytes.size;
    deliver_chunk(stream, EBPF_CLIENT, &stream->joined_write);
    text_free(&stream->joined_bytes);
}

/* Delivers a gap for the bytes of each side that precede `event` and were lost. */
static void deliver_gaps(struct traced_stream *stream, const struct ebpf_event *event, nanos time)
{
    for (unsigned side = 0; side < 2; side++) {
        if (event->offsets[side] <= stream->offsets[side])
            continue;
        flush_joined_write(stream);
        const struct chunk gap = {.size = event->offsets[side] - stream->offsets[side],
                                  .end_offset = event->offsets[side],
                                  .peer_offset = stream->offsets[!side],
                                  .time = time};
        stream->offsets[side] = gap.end_offset;
        deliver_chunk(stream, side, &gap);
    }
}

/* The decoder gives up on a stream that was joined within a long value, until a command starts. */
static void retry_stream(struct stream_table *table, struct traced_stream *stream,
                         const struct chunk *chunk)
{
    struct byte_stream *base = &stream->base;
    if (base->handler || !base->is_retryable || !chunk->size ||
        !table->consumer.retry_stream(table->consumer.context,
                                      (struct bytes){chunk->data, chunk->size}, 0))
        return;
    base->protocol = FLOW_UNDECIDED;
    base->is_retryable = base->is_seen_from_start = base->starts_idle = false;
    base->handshake_duration = 0;
    table->consumer.open_stream(table->consumer.context, base);
}

static void deliver_data(struct stream_table *table, struct traced_stream *stream,
                         const struct ebpf_event *event)
{
    const bool is_write = event->type == EBPF_WRITE;
    const unsigned side = is_write ? EBPF_CLIENT : EBPF_SERVER;
    const bool ends_call = event->flags & EBPF_ENDS_CALL;
    const bool fills_buffer = event->flags & EBPF_FILLS_BUFFER;
    /* An arrival time is only an estimate, and must not precede the request. */
    const nanos time = MAX(convert_time(table, event->time), stream->base.last_activity_at);
    deliver_gaps(stream, event, time);
    stream->offsets[side] += event->size;
    const struct chunk chunk = {
        .data = (const uint8_t *)(event + 1),
        .size = event->size,
        .end_offset = stream->offsets[side],
        .peer_offset = is_write ? event->offsets[EBPF_SERVER] : stream->offsets[EBPF_CLIENT],
        .time = time,
        /* More data is likely to follow a short write, or a read that fills its buffer. */
        .flags = ends_call && fills_buffer == is_write ? CHUNK_ENDS_WRITE : 0,
        .thread_id = is_write ? event->thread_id : 0,
    };
    if (is_write)
        retry_stream(table, stream, &chunk);
    if (is_write && (!ends_call || stream->joined_bytes.size)) {
        text_add_bytes(&stream->joined_bytes, chunk.data, chunk.size);
        stream->joined_write = chunk;
        if (ends_call || stream->joined_bytes.size >= MAX_JOINED_WRITE_SIZE)
            flush_joined_write(stream);
    } else {
        flush_joined_write(stream);
        deliver_chunk(stream, side, &chunk);
    }
    if (is_write && ends_call)
        stream->finished_write_count = event->write_count;
}

static size_t get_padded_size(const struct ebpf_event *event)
{
    return roundup(sizeof *event + event->size, _Alignof(struct ebpf_event));
}

static void defer_event(struct stream_table *table, struct traced_stream *stream,
                        const struct ebpf_event *event)
{
    const size_t size = get_padded_size(event);
    memcpy(text_reserve(&stream->deferred, size), event, sizeof *event + event->size);
    stream->deferred.size += size;
    table->deferred_size += size;
}

static void deliver_deferred(struct stream_table *table, struct traced_stream *stream)
{
    if (!stream->deferred.size)
        return;
    for (size_t offset = 0; offset < stream->deferred.size;) {
        const struct ebpf_event *event = (const void *)(stream->deferred.data + offset);
        if (!stream->is_open)
            open_stream(table, stream, event);
        deliver_data(table, stream, event);
        offset += get_padded_size(event);
    }
    table->deferred_size -= stream->deferred.size;
    text_free(&stream->deferred);
}

static void close_stream(struct stream_table *table, struct traced_stream *stream, unsigned side,
                         enum stream_close_type close_type)
{
    deliver_deferred(table, stream);
    flush_joined_write(stream);
    const struct stream_event event = {
        .type = STREAM_CLOSED,
        .side = side,
        .time = close_type == STREAM_STILL_OPEN ? stream->base.last_activity_at : table->now,
        .close_type = close_type,
        .received_offsets = {stream->offsets[0], stream->offsets[1]},
    };
    byte_stream_deliver_event(&stream->base, &event);

    struct traced_process *process = stream->process;
    map_remove(&table->streams, hash_id(stream->id));
    TAILQ_REMOVE(&table->by_activity, stream, activity_link);
    LIST_REMOVE(stream, process_link);
    free(stream);
    if (LIST_EMPTY(&process->streams)) {
        map_remove(&table->processes, hash_id(process->info.pid));
        free(process);
    }
}

static struct traced_process *get_process(struct stream_table *table,
                                          const struct ebpf_event *event)
{
    struct traced_process *process = map_get(&table->processes, hash_id(event->pid));
    if (process)
        return process;
    process = NEW(struct traced_process);
    process->info.pid = event->pid;
    snprintf(process->info.name, sizeof process->info.name, "%.15s", event->process_name);
    procfs_find_container(&table->containers, event->pid, event->socket.cgroup_id,
                          process->info.container);
    map_put(&table->processes, hash_id(event->pid), process);
    return process;
}

static struct traced_stream *add_stream(struct stream_table *table, const struct ebpf_event *event)
{
    if (table->streams.count == EBPF_MAX_STREAMS)
        close_stream(table, TAILQ_FIRST(&table->by_activity), EBPF_CLIENT, STREAM_STILL_OPEN);
    struct traced_stream *stream = NEW(struct traced_stream);
    stream->id = event->stream_id;
    stream->offsets[EBPF_CLIENT] = stream->offsets[EBPF_SERVER] = EBPF_FIRST_OFFSET;
    stream->base.opened_at = convert_time(table, event->time);
    stream->process = get_process(table, event);
    LIST_INSERT_HEAD(&stream->process->streams, stream, process_link);
    TAILQ_INSERT_TAIL(&table->by_activity, stream, activity_link);
    map_put(&table->streams, hash_id(stream->id), stream);
    return stream;
}

static void handle_stream_event(struct stream_table *table, struct traced_stream *stream,
                                const struct ebpf_event *event)
{
    const bool can_defer = table->deferred_size < MAX_DEFERRED_BYTES;
    if (!stream->is_open) {
        if (event->type == EBPF_WRITE && !(event->flags & EBPF_HAS_SOCKET) && can_defer) {
            defer_event(table, stream, event);
            return;
        }
        open_stream(table, stream, event);
        deliver_deferred(table, stream);
    }
    if (event->type == EBPF_CLOSE) {
        deliver_deferred(table, stream);
        deliver_gaps(stream, event, table->now);
        close_stream(table, stream,
                     event->flags & (EBPF_CLOSED_BY_SERVER | EBPF_RESET_BY_SERVER) ? EBPF_SERVER
                                                                                   : EBPF_CLIENT,
                     event->flags & EBPF_RESET_BY_SERVER ? STREAM_RESET : STREAM_SHUTDOWN);
    } else if (event->type == EBPF_READ && event->write_count != stream->finished_write_count &&
               can_defer) {
        defer_event(table, stream, event);
    } else {
        if (event->offsets[EBPF_SERVER] > stream->offsets[EBPF_SERVER])
            deliver_deferred(table, stream);
        deliver_data(table, stream, event);
        if (event->flags & EBPF_ENDS_CALL)
            deliver_deferred(table, stream);
    }
}

void stream_table_add_event(struct stream_table *table, const struct ebpf_event *event)
{
    table->now = MAX(table->now, convert_time(table, event->time));
    table->consumer.set_time(table->consumer.context, table->now);
    if (event->type == EBPF_EXIT) {
        for (struct traced_process *process = NULL;
             (process = map_get(&table->processes, hash_id(event->pid)));)
            close_stream(table, LIST_FIRST(&process->streams), EBPF_CLIENT, STREAM_SHUTDOWN);
        return;
    }
    struct traced_stream *stream = map_get(&table->streams, hash_id(event->stream_id));
    if (!stream && event->type == EBPF_CLOSE)
        return;
    if (!stream)
        stream = add_stream(table, event);
    TAILQ_REMOVE(&table->by_activity, stream, activity_link);
    TAILQ_INSERT_TAIL(&table->by_activity, stream, activity_link);
    handle_stream_event(table, stream, event);
}

void stream_table_finish(struct stream_table *table)
{
    if (!table)
        return;
    for (struct traced_stream *stream = TAILQ_FIRST(&table->by_activity); stream;) {
        struct traced_stream *next = TAILQ_NEXT(stream, activity_link);
        close_stream(table, stream, EBPF_CLIENT, STREAM_STILL_OPEN);
        stream = next;
    }
    map_free(&table->streams, NULL);
    map_free(&table->processes, NULL);
    free(table);
}
