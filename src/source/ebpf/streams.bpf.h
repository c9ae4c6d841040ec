/* Classifies the streams of traced processes, and copies those of Redis to the ring buffer. */
#pragma once

#include "source/ebpf/maps.bpf.h"

enum { REDIS_PORT = 6379, REDIS_TLS_PORT = 6380, SENTINEL_PORT = 26379 };
enum { TLS_CHANGE_CIPHER_SPEC = 20, TLS_APPLICATION_DATA = 23, TLS_MAJOR_VERSION = 3 };

/* A new connection may begin with one inline command; its second write must be RESP. */
enum { MAX_PLAIN_MISMATCHES = 2 };
/* The end of a handshake and a close_notify alert look like data, and pass through no SSL_write().
 */
enum { MAX_TLS_MISMATCHES = 3 };

/* bpf_ringbuf_reserve() needs a constant size. */
enum { SMALL_EVENT_DATA = 128, MEDIUM_EVENT_DATA = 2048, LARGE_EVENT_DATA = 16384 };
/* Enough for IOV_MAX buffers and for twice the ring buffer; the rest of a call becomes a gap. */
enum { MAX_EVENTS_PER_CALL = 5120 };
/* The reader polls, because a wakeup costs the traced thread more than the copy. */
enum { WAKEUP_BYTES = 1 << 20 };
/* A reply that waited this long in the socket is timed by its arrival, so that a busy event loop is
 * not mistaken for a slow server. */
enum { MAX_READ_DELAY_NS = 1000000 };

struct user_iovec {
    __u64 base, size;
};

static __always_inline bool is_redis_port(__u16 port)
{
    /* With --port, streams to other ports are excluded before this is asked. */
    return config.port_count || port == REDIS_PORT || port == REDIS_TLS_PORT ||
           port == SENTINEL_PORT;
}

/* Returns true if the first `size` bytes of `prefix` begin an array or a push of bulk strings. */
static __always_inline bool is_resp_prefix(const __u8 prefix[16], __u64 size)
{
    if (prefix[0] != '*' && prefix[0] != '>')
        return false;
    for (unsigned i = 1; i < 12; i++)
        if (prefix[i] < '0' || prefix[i] > '9')
            return i > 1 && prefix[i] == '\r' && prefix[i + 1] == '\n' &&
                   (size == i + 2 || prefix[i + 2] == '$');
    return false;
}

static __always_inline void start_copying(struct stream *stream)
{
    if (!stream->id)
        stream->id = __sync_fetch_and_add(&counters.stream_count, 1) + 1;
}

static __always_inline void count_opaque_stream(const struct stream *stream)
{
    if (is_redis_port(stream->socket.endpoints.ports[EBPF_SERVER])) {
        __sync_fetch_and_add(&counters.opaque_redis_count, 1);
    } else {
        __sync_fetch_and_add(&counters.opaque_other_count, 1);
        counters.opaque_other_port = stream->socket.endpoints.ports[EBPF_SERVER];
    }
}

/* Handles a write that starts with `record_type` on a TLS socket that has no SSL object yet. */
static __always_inline void track_unbound_tls(struct stream *stream, __u8 record_type)
{
    if (record_type != TLS_APPLICATION_DATA || !stream->mismatch_count)
        stream->socket.handshake_ended_at = bpf_ktime_get_ns();
    if (record_type != TLS_APPLICATION_DATA || stream->flags & EBPF_IS_EXCLUDED ||
        stream->mismatch_count == MAX_TLS_MISMATCHES ||
        ++stream->mismatch_count < MAX_TLS_MISMATCHES)
        return;
    count_opaque_stream(stream);
    if (is_redis_port(stream->socket.endpoints.ports[EBPF_SERVER]))
        start_copying(stream); /* for the inference from record sizes */
}

/* Looks at the first `size` bytes of `call`, which stay in the kernel. A connection that was open
 * before tracing began may be within a value, so it stays undecided until a command starts. */
static __noinline void classify_stream(struct stream *stream, const struct io_call *call,
                                       __u64 size)
{
    __u8 prefix[16] = {0};
    __u64 prefix_size = size;
    barrier_var(prefix_size);
    if (prefix_size > sizeof prefix)
        prefix_size = sizeof prefix;
    if (!size || bpf_probe_read_user(prefix, prefix_size, (void *)call->buffer))
        return;
    const bool is_write = call->side == EBPF_CLIENT;
    const bool is_tls = prefix[0] >= TLS_CHANGE_CIPHER_SPEC && prefix[0] <= TLS_APPLICATION_DATA &&
                        prefix[1] == TLS_MAJOR_VERSION && prefix[2] <= TLS_MAJOR_VERSION + 1;
    if (is_tls && !(stream->flags & EBPF_IS_PLAINTEXT)) {
        stream->protocol = PROTOCOL_TLS;
        if (is_write && !call->follows_ssl_write)
            track_unbound_tls(stream, prefix[0]);
    } else if (stream->protocol == PROTOCOL_TLS || stream->flags & EBPF_IS_EXCLUDED) {
        return;
    } else if (is_resp_prefix(prefix, size) ||
               (stream->socket.connected_at &&
                is_redis_port(stream->socket.endpoints.ports[EBPF_SERVER]))) {
        stream->protocol = PROTOCOL_REDIS;
        if (stream->mismatch_count)
            stream->socket.connected_at = 0;
        start_copying(stream);
    } else if (is_write && stream->socket.connected_at &&
               ++stream->mismatch_count == MAX_PLAIN_MISMATCHES) {
        stream->protocol = PROTOCOL_OTHER;
    }
}

static __always_inline void submit_event(struct ebpf_event *event)
{
    const bool is_filling = bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) >= WAKEUP_BYTES;
    bpf_ringbuf_submit(event, is_filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

/* Returns an event followed by `size` bytes from the user address `buffer`, or NULL. */
static __always_inline struct ebpf_event *reserve_event(__u64 buffer, __u64 size, __u64 capacity)
{
    struct ebpf_event *event = bpf_ringbuf_reserve(&events, sizeof *event + capacity, 0);
    barrier_var(size);
    if (event && (size > capacity || bpf_probe_read_user(event + 1, size, (void *)buffer))) {
        bpf_ringbuf_discard(event, BPF_RB_NO_WAKEUP);
        event = NULL;
    }
    if (!event)
        __sync_fetch_and_add(&counters.lost_event_count, 1);
    return event;
}

static __always_inline void fill_event(struct ebpf_event *event, const struct stream *stream,
                                       enum ebpf_event_type type)
{
    event->stream_id = stream->id;
    event->offsets[EBPF_CLIENT] = stream->offsets[EBPF_CLIENT];
    event->offsets[EBPF_SERVER] = stream->offsets[EBPF_SERVER];
    event->socket = stream->socket;
    if (stream->protocol == PROTOCOL_TLS)
        event->socket.connected_at = 0;
    read_process_name(event->process_name);
    event->pid = get_current_pid();
    event->thread_id = get_thread_id(bpf_get_current_task_btf());
    event->write_count = stream->write_count;
    event->size = 0;
    event->type = type;
    event->flags = stream->flags;
}

static __noinline void emit_close(struct stream *stream)
{
    struct ebpf_event *event = stream->id ? reserve_event(0, 0, 0) : NULL;
    if (event) {
        fill_event(event, stream, EBPF_CLOSE);
        event->time = bpf_ktime_get_ns();
        submit_event(event);
    }
    stream->id = 0;
}

static __always_inline bool load_next_buffer(struct io_call *call)
{
    struct user_iovec iovec;
    if (!call->iovec_count || bpf_probe_read_user(&iovec, sizeof iovec, (void *)call->iovec))
        return false;
    call->buffer = iovec.base;
    call->size = iovec.size;
    call->iovec += sizeof iovec;
    call->iovec_count--;
    return true;
}

struct copy_context {
    struct stream *stream;
    struct io_call *call;
};

/* The callback of bpf_loop(). A failed write gives one empty event, which ends the call. */
static long copy_next_part(__u32 index, struct copy_context *context)
{
    struct stream *stream = context->stream;
    struct io_call *call = context->call;
    if (call->remaining && !call->size && !load_next_buffer(call))
        return 1;
    __u64 size = call->remaining < call->size ? call->remaining : call->size;
    if (size > LARGE_EVENT_DATA)
        size = LARGE_EVENT_DATA;
    struct ebpf_event *event =
        size <= SMALL_EVENT_DATA    ? reserve_event(call->buffer, size, SMALL_EVENT_DATA)
        : size <= MEDIUM_EVENT_DATA ? reserve_event(call->buffer, size, MEDIUM_EVENT_DATA)
                                    : reserve_event(call->buffer, size, LARGE_EVENT_DATA);
    call->buffer += size;
    call->size -= size;
    call->remaining -= size;
    const bool is_write = call->side == EBPF_CLIENT;
    if (event) {
        fill_event(event, stream, is_write ? EBPF_WRITE : EBPF_READ);
        event->size = size;
        if (!call->remaining)
            event->flags |=
                EBPF_ENDS_CALL | (call->size || call->iovec_count ? 0 : EBPF_FILLS_BUFFER);
        event->time = call->time;
        if (is_write)
            event->offsets[EBPF_SERVER] = call->read_offset;
        submit_event(event);
    }
    /* After the event, so that an offset in another thread's event never looks like a gap. */
    if (is_write)
        stream->offsets[EBPF_CLIENT] += size;
    else
        stream->offsets[EBPF_SERVER] += size;
    return !call->remaining;
}

static __always_inline bool needs_classification(const struct stream *stream)
{
    return stream->protocol == PROTOCOL_UNDECIDED ||
           (stream->protocol == PROTOCOL_TLS && !stream->bound_handle);
}

/* A write is classified on entry, since another thread can read its reply before it returns. */
static __always_inline void begin_call(struct stream *stream, struct io_call *call)
{
    if (call->side == EBPF_CLIENT) {
        if (needs_classification(stream))
            classify_stream(stream, call, call->size);
        if (!stream->id)
            return;
        call->time = bpf_ktime_get_ns();
        call->read_offset = stream->offsets[EBPF_SERVER];
        barrier();
        stream->write_count++;
    }
    call->is_active = true;
}

/* `size` is the number of bytes that `call` transferred. */
static __always_inline void end_call(struct stream *stream, struct io_call *call, __u64 size)
{
    if (call->side == EBPF_SERVER && stream->protocol == PROTOCOL_UNDECIDED)
        classify_stream(stream, call, size < call->size ? size : call->size);
    if (!stream->id)
        return;
    if (call->side == EBPF_SERVER) {
        call->time = bpf_ktime_get_ns();
        if (stream->arrived_at && stream->arrived_at + MAX_READ_DELAY_NS < call->time)
            call->time = stream->arrived_at;
    }
    call->remaining = size;
    struct copy_context context = {stream, call};
    bpf_loop(MAX_EVENTS_PER_CALL, copy_next_part, &context, 0);
    if (call->side == EBPF_CLIENT)
        stream->offsets[EBPF_CLIENT] += call->remaining;
    else
        stream->offsets[EBPF_SERVER] += call->remaining;
}

static __always_inline struct stream *find_stream(__u64 process_token, __u64 handle)
{
    const struct stream_key key = {process_token, handle};
    return handle ? bpf_map_lookup_elem(&streams, &key) : NULL;
}

static __noinline struct stream *get_stream(const struct stream_key *key)
{
    struct stream *stream = bpf_map_lookup_elem(&streams, key);
    if (stream)
        return stream;
    const struct stream initial = {.offsets = {EBPF_FIRST_OFFSET, EBPF_FIRST_OFFSET},
                                   .flags =
                                       key->handle & SOCKET_HANDLE_BIT ? 0 : EBPF_IS_PLAINTEXT};
    bpf_map_update_elem(&streams, key, &initial, BPF_NOEXIST);
    return bpf_map_lookup_elem(&streams, key);
}

/* Gives an SSL object the endpoints of the socket that carries its records. */
static __noinline void bind_streams(__u64 process_token, __u64 ssl_handle, __u64 socket_handle)
{
    struct stream *ssl = find_stream(process_token, ssl_handle);
    struct stream *socket = find_stream(process_token, socket_handle);
    if (!ssl || !socket || ssl->bound_handle || socket->bound_handle ||
        socket->protocol != PROTOCOL_TLS)
        return;
    ssl->bound_handle = socket_handle;
    socket->bound_handle = ssl_handle;
    ssl->socket = socket->socket;
    ssl->flags |= socket->flags & (EBPF_HAS_SOCKET | EBPF_IS_EXCLUDED);
    if (ssl->id && ssl->write_count == 1)
        ssl->flags |= socket->flags & EBPF_STARTS_IDLE;
    if (ssl->flags & EBPF_IS_EXCLUDED) {
        ssl->protocol = PROTOCOL_OTHER;
        emit_close(ssl);
    } else if (socket->socket.connected_at && socket->mismatch_count > 1) {
        ssl->socket.connected_at = 0;
        if (ssl->id || is_redis_port(ssl->socket.endpoints.ports[EBPF_SERVER]))
            __sync_fetch_and_add(&counters.late_probe_count, 1);
    }
    emit_close(socket);
}

static __always_inline void close_stream(__u64 process_token, __u64 handle, struct stream *stream)
{
    const struct stream_key key = {process_token, handle};
    emit_close(stream);
    bpf_map_delete_elem(&streams, &key);
}
