#include "source/live/live_source.h"

#include <linux/filter.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/memory.h"
#include "io/input.h"
#include "source/packet_processor.h"
#include "source/pcap_header.h"

enum {
    RING_SIZE = 128 << 20, /* about half a second of one Redis server's peak traffic */
    BLOCK_TIMEOUT_MS = 20, /* the kernel delivers a partly filled ring block after this long */
    PACKETS_PER_READ = 4096,
    MAX_LISTED_INTERFACES = 24,
    MAX_FILTER_PORTS = 64, /* with more, the BPF program could exceed the kernel's size limit */
};

/* Long enough for the kernel to have delivered the last ring block. */
#define DRAIN_TIME (MILLISECOND * 4 * BLOCK_TIMEOUT_MS)

struct live_source {
    struct source base;
    pcap_t *handle;
    const char *interface;
    uint16_t link;
    nanos tick;                 /* the unit of a timestamp's fraction */
    nanos open_time, stop_time; /* monotonic; `stop_time` is 0 until a stop is requested */
    uint64_t received_count, dropped_count;
    unsigned last_drop_counter;     /* libpcap's ps_drop, which wraps at 32 bits */
    struct error capture_error;     /* why the capture ended without a stop request */
    const struct source_sink *sink; /* during read_input() */
    struct packet_processor processor;
};

static bool fail_unknown_interface(const char *interface, struct error *error)
{
    struct text names = {0};
    text_add_string(&names, "any");
    struct if_nameindex *interfaces = if_nameindex();
    for (size_t i = 0; interfaces && interfaces[i].if_name && i <= MAX_LISTED_INTERFACES; i++)
        text_printf(&names, ", %s", i < MAX_LISTED_INTERFACES ? interfaces[i].if_name : "...");
    if (interfaces)
        if_freenameindex(interfaces);
    error_set(error, "there is no interface '%s'; choose from %s", interface,
              text_get_string(&names));
    text_free(&names);
    return false;
}

static bool fail_permission_denied(const char *interface, struct error *error)
{
    char program[512] = "";
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        snprintf(program, sizeof program, "$(command -v respscope)");
    return error_set(error,
                     "no permission to capture on %s\n"
                     "  run it with sudo, or allow it once: sudo setcap cap_net_raw=ep %s\n"
                     "  in a container, add the capability NET_RAW",
                     interface, program);
}

/* Immediate mode stays off: its ring has fixed-size slots, and so holds far fewer packets. */
static bool activate_handle(struct live_source *source, struct error *error)
{
    _Static_assert(sizeof error->message >= PCAP_ERRBUF_SIZE, "libpcap writes its errors here");
    pcap_t *handle = source->handle = pcap_create(source->interface, error->message);
    if (!handle)
        return false;
    const bool is_any = strcmp(source->interface, "any") == 0;
    pcap_set_snaplen(handle, SNAP_LENGTH);
    pcap_set_promisc(handle, !is_any); /* for mirror ports */
    pcap_set_buffer_size(handle, RING_SIZE);
    pcap_set_timeout(handle, BLOCK_TIMEOUT_MS);
    pcap_set_tstamp_precision(handle, PCAP_TSTAMP_PRECISION_NANO);
    const int status = pcap_activate(handle);
    if (status < 0 && !is_any && if_nametoindex(source->interface) == 0)
        return fail_unknown_interface(source->interface, error);
    if (status == PCAP_ERROR_PERM_DENIED || status == PCAP_ERROR_PROMISC_PERM_DENIED)
        return fail_permission_denied(source->interface, error);
    if (status < 0)
        return error_set(error, "cannot capture on %s: %s", source->interface,
                         status == PCAP_ERROR ? pcap_geterr(handle) : pcap_statustostr(status));
    if (is_any)
        pcap_set_datalink(handle, DLT_LINUX_SLL2);
    /* Loopback delivers each packet twice. libpcap discards the outgoing copy, but only after the
     * sender has spent CPU time on it. Kernels before 4.20 reject the option, which is harmless. */
    if (strcmp(source->interface, "lo") == 0)
        setsockopt(pcap_fileno(handle), SOL_PACKET, PACKET_IGNORE_OUTGOING, &(int){1}, sizeof(int));
    source->link = (uint16_t)pcap_datalink(handle);
    source->tick =
        pcap_get_tstamp_precision(handle) == PCAP_TSTAMP_PRECISION_NANO ? 1 : MICROSECOND;
    return pcap_setnonblock(handle, 1, error->message) == 0;
}

/* Matches every packet that may hold a selected segment. Ports inside tunnels, tags, fragments and
 * extension headers are checked after dissection. */
static void add_default_filter(struct text *expression, const struct source_options *options)
{
    text_add_string(expression, "(tcp");
    for (size_t i = 0; i < options->port_count && options->port_count <= MAX_FILTER_PORTS; i++)
        text_printf(expression, "%s port %u", i ? " or tcp" : "", options->ports[i]);
    text_printf(expression,
                " or udp dst port (%d or %d or %d or %d)"
                " or proto 4 or proto 41 or proto 47 or proto 51"
                " or (ip and ip[6:2] & 0x3fff != 0)"
                " or (ip6 and (ip6[6] = 0 or ip6[6] = 43 or ip6[6] = 44 or ip6[6] = 60))"
                " or ether proto 0x8100 or ether proto 0x88a8 or ether proto 0x9100"
                " or ether proto 0x8847)",
                PORT_VXLAN, PORT_VXLAN_GPE, PORT_VXLAN_LINUX, PORT_GENEVE);
}

static bool install_filter(pcap_t *handle, const char *expression)
{
    struct bpf_program program;
    if (pcap_compile(handle, &program, expression, 1, PCAP_NETMASK_UNKNOWN) != 0)
        return false;
    const bool installed = pcap_setfilter(handle, &program) == 0;
    pcap_freecode(&program);
    return installed;
}

static bool set_filter(pcap_t *handle, const struct source_options *options, struct error *error)
{
    const char *user_filter = options->filter ? options->filter : "";
    struct text expression = {0};
    add_default_filter(&expression, options);
    /* `user_filter` comes last, because its `vlan` would shift the offsets of what follows. */
    if (*user_filter)
        text_printf(&expression, " and (%s)", user_filter);
    const bool installed = install_filter(handle, text_get_string(&expression));
    text_free(&expression);
    /* libpcap rejects a combination that matches nothing, such as the default filter and `arp`. */
    return installed || install_filter(handle, user_filter) ||
           error_set(error, "bad filter '%s': %s", user_filter, pcap_geterr(handle));
}

static bool close_source(struct source *base, struct error *error)
{
    struct live_source *source = (struct live_source *)base;
    const bool saved = packet_processor_close(&source->processor, error);
    if (source->handle)
        pcap_close(source->handle);
    free(source);
    return saved;
}

static struct source *open_source(const struct source_options *options, struct error *error)
{
    struct live_source *source = NEW(struct live_source);
    source->interface = options->interface;
    if (!packet_processor_init(&source->processor, options, error) ||
        !activate_handle(source, error) || !set_filter(source->handle, options, error)) {
        close_source(&source->base, error);
        return NULL;
    }
    source->open_time = clock_read(CLOCK_MONOTONIC);
    time_range_resolve(&source->processor.time_range, clock_read(CLOCK_REALTIME));
    return &source->base;
}

static bool create_files(struct source *base, struct error *error)
{
    return packet_processor_create_file(&((struct live_source *)base)->processor, error);
}

static void request_stop(struct source *base)
{
    struct live_source *source = (struct live_source *)base;
    if (source->stop_time)
        return;
    /* pcap_setfilter() would also reject the packets that are already in the ring. */
    struct sock_filter reject_all = {.code = BPF_RET | BPF_K, .k = 0};
    const struct sock_fprog program = {.len = 1, .filter = &reject_all};
    setsockopt(pcap_fileno(source->handle), SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program);
    source->stop_time = clock_read(CLOCK_MONOTONIC);
}

/* Returns the elapsed share of --duration, or -1 without that option. */
// NOLINTNEXTLINE(readability-non-const-parameter): the type is libpcap's pcap_handler
static void handle_packet(u_char *context, const struct pcap_pkthdr *header, const u_char *data)
{
    struct live_source *source = (void *)context;
    const struct packet packet = {
        .time = header->ts.tv_sec * SECOND + header->ts.tv_usec * source->tick,
        .data = data,
        .captured = header->caplen,
        .length = MAX(header->len, header->caplen),
        .link = source->link,
    };
    source->received_count++;
    packet_processor_process(&source->processor, &packet, 1, source->sink, &source->capture_error);
}

static enum source_status read_input(struct source *base, const struct source_sink *sink,
                                     struct error *error)
{
    struct live_source *source = (struct live_source *)base;
    if (source_compute_progress(source->open_time, source->processor.options.duration) >= 1 ||
        clock_read(CLOCK_REALTIME) > source->processor.time_range.to)
        request_stop(base);
    if (base->status == SOURCE_IDLE) {
        struct pollfd readable = {.fd = pcap_get_selectable_fd(source->handle), .events = POLLIN};
        poll(&readable, 1, source->stop_time ? BLOCK_TIMEOUT_MS : READ_TIMEOUT_MS);
    }
    const bool drained =
        source->stop_time && clock_read(CLOCK_MONOTONIC) - source->stop_time > DRAIN_TIME;
    source->sink = sink;
    const int count =
        pcap_dispatch(source->handle, PACKETS_PER_READ, handle_packet, (u_char *)source);
    if (count > 0)
        return SOURCE_MORE;
    packet_processor_flush(&source->processor);
    if (count == 0)
        return drained ? SOURCE_END : SOURCE_IDLE;
    /* If the interface was deleted with its container, the packets so far still give a report. */
    error_set(source->received_count ? &source->capture_error : error,
              "the capture on %s ended: %s", source->interface, pcap_geterr(source->handle));
    return source->received_count ? SOURCE_END : SOURCE_FAILED;
}

static void get_status(struct source *base, struct capture_status *status)
{
    struct live_source *source = (struct live_source *)base;
    struct pcap_stat statistics;
    if (pcap_stats(source->handle, &statistics) == 0) {
        source->dropped_count += statistics.ps_drop - source->last_drop_counter;
        source->last_drop_counter = statistics.ps_drop;
    }
    snprintf(status->source, sizeof status->source, "%s", source->interface);
    status->progress =
        source_compute_progress(source->open_time, source->processor.options.duration);
    status->dropped = source->dropped_count;
    if (status->dropped)
        capture_status_add_diagnostic(
            status, DIAGNOSTIC_WARNING, "kernel-drops", status->dropped,
            "The kernel dropped %s that came faster than they were read. Narrow the capture with "
            "--port or -f, or record with tcpdump -B 524288 -w FILE and read the file.",
            format_quantity(status->dropped, "packet").text);
    if (*source->capture_error.message) {
        status->truncated = true;
        capture_status_add_diagnostic(status, DIAGNOSTIC_WARNING, "interface-lost", 1,
                                      "Before it was stopped, %s.", source->capture_error.message);
    }
    packet_processor_get_status(&source->processor, status);
}

const struct source_ops live_source_ops = {
    .is_live = true,
    .needs_privileges = true,
    .open_source = open_source,
    .create_files = create_files,
    .read_input = read_input,
    .request_stop = request_stop,
    .get_status = get_status,
    .close_source = close_source,
};
