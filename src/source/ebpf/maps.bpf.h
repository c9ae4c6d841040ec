/* The state of the BPF programs, and the filter that selects the traced processes. */
#pragma once

#include "platform/kernel.bpf.h"
#include "source/ebpf/events.h"

const volatile struct ebpf_config config SEC(".rodata.config") = {0};
struct ebpf_counters counters;

enum stream_protocol { PROTOCOL_UNDECIDED, PROTOCOL_REDIS, PROTOCOL_TLS, PROTOCOL_OTHER };

/* Descriptors, pids and the addresses of SSL objects are all reused; this pair is not. */
struct stream_key {
    __u64 process_token;
    __u64 handle; /* the address of an SSL object, or SOCKET_HANDLE_BIT and an inode number */
};

#define SOCKET_HANDLE_BIT (1ULL << 63)

struct stream {
    __u64 id; /* 0 while the bytes are not copied */
    __u64 offsets[2];
    __u64 bound_handle; /* the socket of an SSL object, and the reverse; 0 if unknown */
    __u64 arrived_at;   /* the latest time at which the data last read can have arrived */
    __u64 tcp_sock;     /* the kernel address of a TCP socket, or 0 */
    struct ebpf_socket socket;
    __u32 write_count;
    __u8 protocol;       /* enum stream_protocol */
    __u8 flags;          /* enum ebpf_flag */
    __u8 mismatch_count; /* writes that were not RESP, or TLS data without an SSL object */
};

/* A read or write call between its entry and its return. */
struct io_call {
    struct stream_key key;
    __u64 time;               /* see struct ebpf_event */
    __u64 read_offset;        /* of the stream, when a write began */
    __u64 buffer, size;       /* the part of the current buffer that is not copied yet */
    __u64 iovec, iovec_count; /* the buffers after the current one */
    __u64 result_address;     /* where SSL_read_ex() and SSL_write_ex() store the byte count */
    __u64 remaining;          /* transferred bytes that are not copied yet */
    __u8 side;                /* the sender: EBPF_CLIENT for a write */
    bool follows_ssl_write;   /* of an SSL object whose socket is unknown */
    bool is_active;
};

struct thread {
    struct io_call system_call, ssl_call; /* the first can be nested in the second */
    /* A memory BIO moves the socket call out of the SSL call: the write follows it, and the read
     * precedes it. */
    __u64 unbound_ssl_handle, last_read_handle;
};

/* From a pid to a token that is new after each fork and exec. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, EBPF_MAX_PROCESSES);
    __type(key, __u32);
    __type(value, __u64);
} processes SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u32);
} cgroup SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct thread);
} threads SEC(".maps");

/* The entries of a process that exits without closing its sockets remain until they are evicted. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, EBPF_MAX_STREAMS);
    __type(key, struct stream_key);
    __type(value, struct stream);
} streams SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 32 << 20);
} events SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 256 << 10);
} notifications SEC(".maps");

static __always_inline void notify_monitor(__u32 pid, enum ebpf_notification_type type)
{
    struct ebpf_notification notification = {pid, type};
    bpf_ringbuf_output(&notifications, &notification, sizeof notification, 0);
}

/* Returns the new token of `pid`, or 0 if the table is full. */
static __always_inline __u64 add_process(__u32 pid)
{
    const __u64 token = bpf_ktime_get_ns() + ((__u64)pid << 40);
    if (bpf_map_update_elem(&processes, &pid, &token, BPF_ANY) == 0)
        return token;
    __sync_fetch_and_add(&counters.untraced_process_count, 1);
    return 0;
}

/* Returns the token of the current process, or 0 if it is not traced. */
static __always_inline __u64 get_process_token(void)
{
    if (config.uses_cgroup && bpf_current_task_under_cgroup(&cgroup, 0) != 1)
        return 0;
    const __u32 pid = get_current_pid();
    const __u64 *token = bpf_map_lookup_elem(&processes, &pid);
    if (token)
        return *token;
    if (!config.uses_cgroup || !pid || pid == config.own_pid)
        return 0;
    const __u64 new_token = add_process(pid);
    if (new_token)
        notify_monitor(pid, EBPF_ENTERED_CGROUP);
    return new_token;
}

static __always_inline struct thread *get_thread(__u64 flags)
{
    return bpf_task_storage_get(&threads, bpf_get_current_task_btf(), 0, flags);
}
