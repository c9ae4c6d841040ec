/* The BPF programs: system calls, the OpenSSL functions, and the lifetime of processes. */
#include <asm/ptrace.h>
#include <asm/unistd.h>
#include <linux/errno.h>

#include "source/ebpf/streams.bpf.h"

#include <bpf/bpf_tracing.h>

enum { S_IFMT = 0170000, S_IFSOCK = 0140000, PROT_EXEC = 4, MSG_PEEK = 2, MSG_ERRQUEUE = 0x2000 };
enum { SOCK_STREAM = 1 };
enum { MSGHDR_IOVEC_OFFSET = 16 }; /* of msg_iov, which msg_iovlen follows */

/* As long as the decoder takes to confirm that no reply is outstanding. */
enum { MIN_IDLE_NS = 200000000 };

/* Indexes into struct pt_regs, as an array of words. */
#ifdef __TARGET_ARCH_x86
enum { ARGUMENT_1 = 14, ARGUMENT_2 = 13, ARGUMENT_3 = 12, ARGUMENT_4 = 7, ARGUMENT_5 = 9 };
enum { CALL_NUMBER = 15 };
#else
enum { ARGUMENT_1, ARGUMENT_2, ARGUMENT_3, ARGUMENT_4, ARGUMENT_5, CALL_NUMBER = 8 };
#endif

static __noinline struct file *get_file(__u32 descriptor)
{
    struct fdtable *table = bpf_get_current_task_btf()->files->fdt;
    struct file *file = NULL;
    if (descriptor < table->max_fds)
        bpf_probe_read_kernel(&file, sizeof file, (void *)table->fd + descriptor * sizeof file);
    return file;
}

/* Returns 0 unless `file` is a socket. */
static __always_inline __u64 get_socket_handle(struct file *file)
{
    struct inode *inode = BPF_CORE_READ(file, f_inode);
    if ((BPF_CORE_READ(inode, i_mode) & S_IFMT) != S_IFSOCK)
        return 0;
    return BPF_CORE_READ(inode, i_ino) | SOCKET_HANDLE_BIT;
}

static __always_inline bool is_selected_port(__u16 port)
{
    for (unsigned i = 0; i < EBPF_MAX_PORTS && i < config.port_count; i++)
        if (config.ports[i] == port)
            return true;
    return !config.port_count;
}

/* Returns true if `sock` is a client's end of a connection. */
static __always_inline bool read_endpoints(struct ebpf_socket *out, struct sock *sock)
{
    if (BPF_CORE_READ(sock, __sk_common.skc_family) == AF_UNIX) {
        struct unix_sock *client = (void *)sock;
        struct unix_sock *server = (void *)BPF_CORE_READ(client, peer);
        return !BPF_CORE_READ(client, addr) && BPF_CORE_READ(server, addr);
    }
    if (!read_ip_endpoints(&out->endpoints, sock))
        return false;
    /* The minimum, because the smoothed RTT includes the time that the server takes to reply. */
    const __u32 rtt_us = BPF_CORE_READ((struct tcp_sock *)sock, rtt_min.s[0].v);
    out->rtt_us = rtt_us == ~0U ? 0 : rtt_us;
    /* An accepted socket inherits the backlog of its listener. */
    return BPF_CORE_READ(sock, sk_max_ack_backlog) == 0;
}

/* Returns true if the last data on `sock` came from the server, has been read, and is older than
 * MIN_IDLE_NS. */
static __always_inline bool is_idle(struct tcp_sock *sock)
{
    const __u32 received_at = BPF_CORE_READ((struct inet_connection_sock *)sock, icsk_ack.lrcvtime);
    return (__s32)(received_at - BPF_CORE_READ(sock, lsndtime)) >= 0 &&
           BPF_CORE_READ(sock, rcv_nxt) == BPF_CORE_READ(sock, copied_seq) &&
           BPF_CORE_READ(sock, tcp_mstamp) * 1000 + MIN_IDLE_NS < bpf_ktime_get_ns();
}

static __noinline void describe_socket(struct stream *stream, struct socket *socket, bool is_write)
{
    struct sock *sock = BPF_CORE_READ(socket, sk);
    stream->flags |= EBPF_HAS_SOCKET;
    stream->socket.cgroup_id = bpf_get_current_cgroup_id();
    if (BPF_CORE_READ(socket, type) != SOCK_STREAM)
        stream->protocol = PROTOCOL_OTHER;
    else if (!read_endpoints(&stream->socket, sock) ||
             !is_selected_port(stream->socket.endpoints.ports[EBPF_SERVER]))
        stream->flags |= EBPF_IS_EXCLUDED;
    else if (stream->socket.endpoints.ports[EBPF_SERVER])
        stream->tcp_sock = (__u64)sock;
    if (is_write && stream->tcp_sock && is_idle((struct tcp_sock *)sock))
        stream->flags |= EBPF_STARTS_IDLE;
}

static __always_inline void handle_connect(const struct stream_key *key)
{
    struct stream *stream = get_stream(key);
    if (stream && !stream->socket.connected_at && !(stream->flags & EBPF_HAS_SOCKET))
        stream->socket.connected_at = bpf_ktime_get_ns();
}

static __always_inline void handle_close(const struct stream_key *key)
{
    struct stream *socket = bpf_map_lookup_elem(&streams, key);
    if (!socket)
        return;
    /* A garbage-collected runtime frees the SSL object much later. */
    struct stream *ssl = find_stream(key->process_token, socket->bound_handle);
    if (ssl && ssl->bound_handle == key->handle) {
        ssl->flags |= socket->flags & (EBPF_CLOSED_BY_SERVER | EBPF_RESET_BY_SERVER);
        close_stream(key->process_token, socket->bound_handle, ssl);
    }
    close_stream(key->process_token, key->handle, socket);
}

static __always_inline void handle_mmap(const __u64 *registers)
{
    if (!(registers[ARGUMENT_3] & PROT_EXEC))
        return;
    struct file *file = get_file(registers[ARGUMENT_5]);
    char name[8] = {0};
    bpf_probe_read_kernel_str(name, sizeof "libssl",
                              BPF_CORE_READ(file, f_path.dentry, d_name.name));
    if (bpf_strncmp(name, sizeof name, "libssl") == 0)
        notify_monitor(get_current_pid(), EBPF_LOADED_CODE);
}

/* Returns false if the call consumes no bytes of the stream. */
static __always_inline bool read_buffers(struct io_call *call, long number, const __u64 *registers)
{
    const bool has_header = number == __NR_sendmsg || number == __NR_recvmsg;
    const bool has_flags = number == __NR_recvfrom || number == __NR_recvmsg;
    struct user_iovec buffers = {registers[ARGUMENT_2], registers[ARGUMENT_3]};
    if (has_flags &&
        (has_header ? buffers.size : registers[ARGUMENT_4]) & (MSG_PEEK | MSG_ERRQUEUE))
        return false;
    if (has_header &&
        bpf_probe_read_user(&buffers, sizeof buffers, (void *)buffers.base + MSGHDR_IOVEC_OFFSET))
        return false;
    if (has_header || number == __NR_readv || number == __NR_writev) {
        call->iovec = buffers.base;
        call->iovec_count = buffers.size;
        return load_next_buffer(call);
    }
    call->buffer = buffers.base;
    call->size = buffers.size;
    call->iovec_count = 0;
    return call->size;
}

static __always_inline void handle_transfer(const struct stream_key *key, struct file *file,
                                            long number, const __u64 *registers)
{
    struct stream *stream = get_stream(key);
    if (!stream || stream->protocol == PROTOCOL_OTHER)
        return;
    const bool is_write = number == __NR_write || number == __NR_writev || number == __NR_sendto ||
                          number == __NR_sendmsg;
    if (!(stream->flags & EBPF_HAS_SOCKET))
        describe_socket(stream, BPF_CORE_READ(file, private_data), is_write);
    struct thread *thread = get_thread(BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (!thread || !read_buffers(&thread->system_call, number, registers))
        return;
    struct io_call *call = &thread->system_call;
    call->key = *key;
    call->side = is_write ? EBPF_CLIENT : EBPF_SERVER;
    call->follows_ssl_write = is_write && thread->unbound_ssl_handle;
    begin_call(stream, call);
    if (call->follows_ssl_write && stream->protocol == PROTOCOL_TLS) {
        bind_streams(key->process_token, thread->unbound_ssl_handle, key->handle);
        thread->unbound_ssl_handle = 0;
    }
    if (!stream->id)
        stream->flags &= ~EBPF_STARTS_IDLE; /* the bytes of this call are not copied */
}

static __always_inline bool is_transfer(long number)
{
    return number == __NR_read || number == __NR_write || number == __NR_readv ||
           number == __NR_writev || number == __NR_recvfrom || number == __NR_sendto ||
           number == __NR_recvmsg || number == __NR_sendmsg;
}

/* A tp_btf program reads `registers` and the current task directly, without a helper call. */
SEC("tp_btf/sys_enter")
int BPF_PROG(enter_system_call, const __u64 *registers, long number)
{
    if (!is_transfer(number) && number != __NR_connect && number != __NR_close &&
        number != __NR_mmap)
        return 0;
    struct stream_key key = {get_process_token()};
    if (!key.process_token)
        return 0;
    if (number == __NR_mmap) {
        handle_mmap(registers);
        return 0;
    }
    struct file *file = get_file(registers[ARGUMENT_1]);
    key.handle = get_socket_handle(file);
    if (!key.handle || !counters.is_enabled)
        return 0;
    if (number == __NR_connect)
        handle_connect(&key);
    else if (number == __NR_close)
        handle_close(&key);
    else
        handle_transfer(&key, file, number, registers);
    return 0;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(exit_system_call, const __u64 *registers, long result)
{
    struct thread *thread = is_transfer(registers[CALL_NUMBER]) ? get_thread(0) : NULL;
    if (!thread || !thread->system_call.is_active)
        return 0;
    struct io_call *call = &thread->system_call;
    call->is_active = false;
    struct stream *stream = bpf_map_lookup_elem(&streams, &call->key);
    if (!stream)
        return 0;
    if (call->side == EBPF_SERVER) {
        if (result == 0 || result == -ECONNRESET)
            stream->flags |= result ? EBPF_RESET_BY_SERVER : EBPF_CLOSED_BY_SERVER;
        if (result <= 0)
            return 0;
        /* The time of the socket's last packet, in microseconds. */
        struct tcp_sock *sock = (void *)stream->tcp_sock;
        stream->arrived_at = BPF_CORE_READ(sock, tcp_mstamp) * 1000;
    }
    end_call(stream, call, result > 0 ? result : 0);
    if (call->side == EBPF_SERVER && stream->protocol == PROTOCOL_TLS)
        thread->last_read_handle = call->key.handle;
    return 0;
}

static __always_inline int enter_ssl_call(struct pt_regs *registers, enum ebpf_side side,
                                          bool has_result_address)
{
    if (!counters.is_enabled)
        return 0;
    const struct stream_key key = {get_process_token(), PT_REGS_PARM1(registers)};
    struct thread *thread = key.process_token ? get_thread(BPF_LOCAL_STORAGE_GET_F_CREATE) : NULL;
    struct stream *stream = thread ? get_stream(&key) : NULL;
    if (!thread || !stream)
        return 0;
    struct io_call *call = &thread->ssl_call;
    *call = (struct io_call){
        .key = key,
        .buffer = PT_REGS_PARM2(registers),
        .size = has_result_address ? PT_REGS_PARM3(registers) : (__u32)PT_REGS_PARM3(registers),
        .result_address = has_result_address ? PT_REGS_PARM4(registers) : 0,
        .side = side,
    };
    if (side == EBPF_CLIENT)
        thread->unbound_ssl_handle = stream->bound_handle ? 0 : key.handle;
    begin_call(stream, call);
    return 0;
}

SEC("uprobe")
int enter_ssl_read(struct pt_regs *registers)
{
    return enter_ssl_call(registers, EBPF_SERVER, false);
}

SEC("uprobe")
int enter_ssl_read_ex(struct pt_regs *registers)
{
    return enter_ssl_call(registers, EBPF_SERVER, true);
}

SEC("uprobe")
int enter_ssl_write(struct pt_regs *registers)
{
    return enter_ssl_call(registers, EBPF_CLIENT, false);
}

SEC("uprobe")
int enter_ssl_write_ex(struct pt_regs *registers)
{
    return enter_ssl_call(registers, EBPF_CLIENT, true);
}

/* A failed SSL_write() may have sent part of its buffer and must be repeated with the same one, so
 * it gives no event: the call counts as unfinished until a repetition succeeds. */
SEC("uretprobe")
int exit_ssl_call(struct pt_regs *registers)
{
    struct thread *thread = get_thread(0);
    if (!thread)
        return 0;
    struct io_call *call = &thread->ssl_call;
    const int result = PT_REGS_RC(registers);
    const bool was_active = call->is_active;
    call->is_active = false;
    if (result <= 0 && call->side == EBPF_CLIENT)
        thread->unbound_ssl_handle = 0;
    __u64 size = result;
    struct stream *stream = bpf_map_lookup_elem(&streams, &call->key);
    if (!was_active || result <= 0 || !stream ||
        (call->result_address &&
         bpf_probe_read_user(&size, sizeof size, (void *)call->result_address)))
        return 0;
    if (call->side == EBPF_SERVER) {
        if (!stream->bound_handle)
            bind_streams(call->key.process_token, call->key.handle, thread->last_read_handle);
        const struct stream *socket = find_stream(call->key.process_token, stream->bound_handle);
        stream->arrived_at = socket ? socket->arrived_at : 0;
    }
    end_call(stream, call, size);
    return 0;
}

SEC("uprobe")
int enter_ssl_free(struct pt_regs *registers)
{
    const __u64 process_token = get_process_token();
    struct stream *stream = find_stream(process_token, PT_REGS_PARM1(registers));
    if (stream)
        close_stream(process_token, PT_REGS_PARM1(registers), stream);
    return 0;
}

/* The kernel closes the sockets of `pid` without a close() call. */
static __always_inline void emit_exit(__u32 pid)
{
    struct ebpf_event *event = reserve_event(0, 0, 0);
    if (!event)
        return;
    *event = (struct ebpf_event){.time = bpf_ktime_get_ns(), .pid = pid, .type = EBPF_EXIT};
    submit_event(event);
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(handle_fork, struct task_struct *parent, struct task_struct *child)
{
    if (child->pid != child->tgid || !get_process_token())
        return 0;
    const __u32 pid = get_thread_id(child);
    if (add_process(pid))
        notify_monitor(pid, EBPF_FORKED);
    return 0;
}

SEC("raw_tp/sched_process_exec")
int handle_exec(void *context)
{
    if (!get_process_token())
        return 0;
    const __u32 pid = get_current_pid();
    emit_exit(pid);
    add_process(pid);
    notify_monitor(pid, EBPF_LOADED_CODE);
    return 0;
}

SEC("raw_tp/sched_process_exit")
int handle_exit(void *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    const __u32 pid = get_current_pid();
    if (!bpf_map_lookup_elem(&processes, &pid) || task->signal->live.counter)
        return 0;
    emit_exit(pid);
    bpf_map_delete_elem(&processes, &pid);
    return 0;
}
