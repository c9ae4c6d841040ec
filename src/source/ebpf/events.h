/* The data that tracer.bpf.c shares with user space. Times are on CLOCK_MONOTONIC, and pids are in
 * the pid namespace of respscope. */
#pragma once

#include "platform/bpf_types.h"

enum { EBPF_MAX_PORTS = 16, EBPF_MAX_PROCESSES = 32768, EBPF_MAX_STREAMS = 65536 };

/* Not 0, which the decoder takes for an unknown offset. */
enum { EBPF_FIRST_OFFSET = 1 };

/* The .rodata.config section: constant once the programs are loaded. */
struct ebpf_config {
    __u32 own_pid;
    __u32 uses_cgroup;
    __u32 port_count; /* 0 for all ports */
    __u16 ports[EBPF_MAX_PORTS];
};

/* The .bss section, which respscope and the monitor process map into their memory. */
struct ebpf_counters {
    __u64 stream_count;
    __u64 lost_event_count;
    __u64 untraced_process_count; /* the process table was full */
    /* TLS connections that no probed SSL object uses: to a Redis port, and to other ports. */
    __u64 opaque_redis_count, opaque_other_count;
    __u64 late_probe_count; /* connections that sent data before their library had probes */
    __u32 opaque_other_port;
    __u32 is_enabled;      /* set once every probe is attached, so that all begin together */
    __u32 is_finished;     /* set by the monitor process: every traced process has exited */
    char probe_error[200]; /* set by the monitor process */
};

/* Indexes of the arrays below, and the sides of the byte stream. */
enum ebpf_side { EBPF_CLIENT, EBPF_SERVER };

struct ebpf_socket {
    __u64 connected_at; /* 0 unless every byte since connect() was seen */
    __u64 handshake_ended_at;
    __u64 cgroup_id;
    struct socket_endpoints endpoints;
    __u32 rtt_us; /* 0 if unknown */
};

enum ebpf_event_type { EBPF_WRITE, EBPF_READ, EBPF_CLOSE, EBPF_EXIT };

enum ebpf_flag {
    /* Of a stream. */
    EBPF_IS_PLAINTEXT = 1 << 0, /* of an SSL object */
    EBPF_HAS_SOCKET = 1 << 1,   /* `socket` is set */
    EBPF_IS_EXCLUDED = 1 << 2,  /* not a client's socket, or not on one of the given ports */
    EBPF_CLOSED_BY_SERVER = 1 << 3,
    EBPF_RESET_BY_SERVER = 1 << 4,
    EBPF_STARTS_IDLE = 1 << 5, /* no reply was outstanding before its first write */
    /* Of an event. */
    EBPF_ENDS_CALL = 1 << 6,
    EBPF_FILLS_BUFFER = 1 << 7, /* the call transferred all that it was asked to */
};

/* One part of a read or write call, followed by `size` bytes. Each event describes its stream in
 * full, so that losing one loses only its data. EBPF_EXIT sets only `time` and `pid`. */
struct ebpf_event {
    __u64 stream_id;
    __u64 time;       /* when a write began, or a read returned */
    __u64 offsets[2]; /* how many bytes each side had sent before this event */
    struct ebpf_socket socket;
    char process_name[16];
    __u32 pid, thread_id;
    __u32 write_count; /* write calls begun on the stream */
    __u16 size;
    __u8 type;  /* enum ebpf_event_type */
    __u8 flags; /* enum ebpf_flag */
};

enum ebpf_notification_type {
    EBPF_LOADED_CODE, /* an executable or a libssl */
    EBPF_FORKED,
    EBPF_ENTERED_CGROUP, /* so the process inherited no probes */
};

/* For the monitor process. */
struct ebpf_notification {
    __u32 pid;
    __u32 type; /* enum ebpf_notification_type */
};
