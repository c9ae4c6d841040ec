/* Records the process of each outgoing TCP connection. It reads no traffic. */
#include <asm/ptrace.h>

#include "attribution/connect_record.h"
#include "platform/kernel.bpf.h"

#include <bpf/bpf_tracing.h>

/* Half a second of the most connections that one server accepts. */
enum { MAX_CONNECTIONS = 16384 };

/* By the address of the socket, which has no local port yet. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, MAX_CONNECTIONS);
    __type(key, __u64);
    __type(value, struct connect_record);
} connecting SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, MAX_CONNECTIONS);
    __type(key, struct socket_endpoints);
    __type(value, struct connect_record);
} connected SEC(".maps");

/* Only the change to SYN_SENT happens in the connecting process. */
SEC("tp_btf/inet_sock_set_state")
int BPF_PROG(handle_state_change, struct sock *sock, int old_state, int new_state)
{
    const __u64 address = (__u64)sock;
    if (new_state == BPF_TCP_SYN_SENT) {
        struct connect_record record;
        __builtin_memset(&record, 0, sizeof record);
        record.cgroup_id = bpf_get_current_cgroup_id();
        record.pid = get_current_pid();
        read_process_name(record.process_name);
        bpf_map_update_elem(&connecting, &address, &record, BPF_ANY);
    } else if (old_state == BPF_TCP_SYN_SENT) {
        const struct connect_record *record = bpf_map_lookup_elem(&connecting, &address);
        struct socket_endpoints endpoints = {0};
        if (record && new_state == BPF_TCP_ESTABLISHED && read_ip_endpoints(&endpoints, sock))
            bpf_map_update_elem(&connected, &endpoints, record, BPF_ANY);
        bpf_map_delete_elem(&connecting, &address);
    }
    return 0;
}
