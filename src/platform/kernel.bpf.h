/* What the BPF programs read from the kernel. libbpf relocates the fields by name with the running
 * kernel's BTF, so their order and the omitted ones do not matter. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#include "platform/bpf_types.h"

/* The kernel requires a GPL-compatible string for programs that read memory. */
char program_license[] SEC("license") = "Dual BSD/GPL";

#define INITIAL_PID_NAMESPACE 0xeffffffcU
enum { MAX_PID_NAMESPACE_DEPTH = 8 };
enum { AF_UNIX = 1, AF_INET = 2, AF_INET6 = 10 };

/* The inode number of the pid namespace of respscope. bpf_loader_load() sets it. */
const volatile __u32 pid_namespace SEC(".rodata.namespace") = 0;

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
    unsigned int inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

struct inode {
    unsigned short i_mode;
    unsigned long i_ino;
};

struct qstr {
    const unsigned char *name;
};

struct dentry {
    struct qstr d_name;
};

struct path {
    struct dentry *dentry;
};

struct file {
    struct path f_path;
    struct inode *f_inode;
    void *private_data;
};

struct fdtable {
    unsigned int max_fds;
    struct file **fd;
};

struct files_struct {
    struct fdtable *fdt;
};

typedef struct {
    int counter;
} atomic_t;

struct signal_struct {
    atomic_t live;
};

struct task_struct {
    int pid, tgid;
    char comm[16];
    struct task_struct *group_leader;
    struct pid *thread_pid;
    struct files_struct *files;
    struct signal_struct *signal;
};

struct in6_addr {
    __u8 bytes[16];
};

struct sock_common {
    __be32 skc_daddr, skc_rcv_saddr;
    __be16 skc_dport;
    __u16 skc_num;
    unsigned short skc_family;
    struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
};

struct sock {
    struct sock_common __sk_common;
    __u32 sk_max_ack_backlog;
};

struct socket {
    short type;
    struct sock *sk;
};

struct unix_sock {
    struct unix_address *addr;
    struct sock *peer;
};

struct minmax_sample {
    __u32 v;
};

struct minmax {
    struct minmax_sample s[3];
};

struct tcp_sock {
    struct minmax rtt_min;
    __u64 tcp_mstamp;
    __u32 rcv_nxt, copied_seq, lsndtime;
};

struct inet_connection_sock {
    struct {
        __u32 lrcvtime;
    } icsk_ack;
};

#pragma clang attribute pop

/* Returns the thread id of `task` in the pid namespace of respscope, or 0 if it has none there. */
static __u32 get_thread_id(struct task_struct *task)
{
    if (pid_namespace == INITIAL_PID_NAMESPACE)
        return task->pid;
    struct pid *pid = task->thread_pid;
    const unsigned level = BPF_CORE_READ(pid, level);
    for (unsigned i = 0; i < MAX_PID_NAMESPACE_DEPTH && i <= level; i++) {
        struct upid *number = (void *)&pid->numbers[0] + i * bpf_core_type_size(struct upid);
        if (BPF_CORE_READ(number, ns, ns.inum) == pid_namespace)
            return BPF_CORE_READ(number, nr);
    }
    return 0;
}

static __always_inline __u32 get_current_pid(void)
{
    if (pid_namespace == INITIAL_PID_NAMESPACE)
        return bpf_get_current_pid_tgid() >> 32;
    return get_thread_id(bpf_get_current_task_btf()->group_leader);
}

static __always_inline void read_process_name(char name[16])
{
    __builtin_memcpy(name, bpf_get_current_task_btf()->group_leader->comm, 16);
}

static __always_inline void set_ipv4_address(__u8 address[16], __be32 ipv4)
{
    address[10] = address[11] = 0xff;
    __builtin_memcpy(address + 12, &ipv4, sizeof ipv4);
}

/* Returns false unless `sock` is an IP socket. */
static __always_inline bool read_ip_endpoints(struct socket_endpoints *out, struct sock *sock)
{
    const unsigned family = BPF_CORE_READ(sock, __sk_common.skc_family);
    if (family == AF_INET) {
        set_ipv4_address(out->addresses[0], BPF_CORE_READ(sock, __sk_common.skc_rcv_saddr));
        set_ipv4_address(out->addresses[1], BPF_CORE_READ(sock, __sk_common.skc_daddr));
    } else if (family == AF_INET6 && bpf_core_field_exists(sock->__sk_common.skc_v6_daddr)) {
        bpf_core_read(out->addresses[0], 16, &sock->__sk_common.skc_v6_rcv_saddr);
        bpf_core_read(out->addresses[1], 16, &sock->__sk_common.skc_v6_daddr);
    } else {
        return false;
    }
    out->ports[0] = BPF_CORE_READ(sock, __sk_common.skc_num);
    out->ports[1] = bpf_ntohs(BPF_CORE_READ(sock, __sk_common.skc_dport));
    return true;
}
