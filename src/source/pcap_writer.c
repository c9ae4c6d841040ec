#include "source/pcap_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "io/output.h"
#include "platform/privileges.h"
#include "source/file/pcapng.h"
#include "source/pcap_header.h"

enum {
    DEFAULT_SIZE_LIMIT = 1 << 30,
    FLUSH_SIZE = 256 << 10,
    MAX_DELAYED_BYTES = 8 << 20,
    MAX_PENDING_BYTES_PER_FLOW = 1 << 20,
    MAX_PENDING_BYTES = 16 << 20,
};

/* The first packets of a connection, buffered while its protocol is FLOW_UNDECIDED. */
struct pending_flow {
    TAILQ_ENTRY(pending_flow) queue_entry;
    uint64_t key;
    uint64_t packet_count;
    struct text records;
};

struct pcap_writer {
    const char *path;
    int descriptor;
    int error_number; /* errno of the first failed write, or 0 */
    uint64_t size, size_limit;
    uint64_t omitted_count; /* packets since `size_limit` was reached */
    bool is_pcapng;
    struct text buffer;
    /* An owner must precede its packets in the file, so these wait for the lookups. */
    struct owner_channel owners; /* `take_owner` is NULL if nothing is delayed */
    struct text delayed;
    nanos delayed_at;
    struct map pending_flows;
    TAILQ_HEAD(, pending_flow) pending_queue; /* oldest first */
    size_t pending_bytes;
};

/* A regular file gets mode 0600. A file that root creates under sudo belongs to the invoker. */
static int open_private_file(const char *path)
{
    const mode_t mode = S_IRUSR | S_IWUSR;
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    const bool created = descriptor >= 0;
    if (!created && errno == EEXIST)
        descriptor = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    if (descriptor < 0)
        return -1;
    struct stat status;
    struct user_ids invoker;
    bool ready = fstat(descriptor, &status) == 0;
    if (ready && S_ISREG(status.st_mode))
        ready = fchmod(descriptor, mode) == 0 && ftruncate(descriptor, 0) == 0;
    if (ready && created && privileges_get_invoker(&invoker))
        ready = fchown(descriptor, invoker.user, invoker.group) == 0;
    if (ready)
        return descriptor;
    const int error_number = errno;
    close(descriptor);
    errno = error_number;
    return -1;
}

static void write_records(struct pcap_writer *writer, struct text *records)
{
    if (!writer->error_number && !output_write_all(writer->descriptor, text_get_bytes(records)))
        writer->error_number = errno;
    records->size = 0;
}

struct pcap_writer *pcap_writer_open(const char *path, uint64_t size_limit,
                                     struct owner_channel owners, struct error *error)
{
    if (path_is_stdio(path)) {
        error_set(error, "-w needs a file: standard output carries the report");
        return NULL;
    }
    const int descriptor = open_private_file(path);
    if (descriptor < 0) {
        error_set(error, "cannot write %s: %s", path, strerror(errno));
        return NULL;
    }
    const char *extension = strrchr(path, '.');
    struct pcap_writer *writer = NEW(struct pcap_writer);
    *writer = (struct pcap_writer){.path = path,
                                   .descriptor = descriptor,
                                   .is_pcapng = extension && strcasecmp(extension, ".pcapng") == 0,
                                   .size_limit = size_limit ? size_limit : DEFAULT_SIZE_LIMIT};
    TAILQ_INIT(&writer->pending_queue);
    const struct pcap_file_header header = pcap_header_create(LINK_ETHERNET);
    if (writer->is_pcapng) {
        pcapng_add_header(&writer->buffer, SNAP_LENGTH);
        writer->owners = owners;
    } else {
        text_add_bytes(&writer->buffer, &header, sizeof header);
    }
    writer->size = writer->buffer.size;
    write_records(writer, &writer->buffer);
    if (!writer->error_number)
        return writer;
    pcap_writer_close(writer, error);
    return NULL;
}

static void add_owner_record(struct pcap_writer *writer, struct text *records,
                             const struct connection_owner *owner)
{
    const size_t size = BLOCK_OVERHEAD + OWNER_BODY_SIZE;
    if (!writer->is_pcapng || writer->size + size > writer->size_limit)
        return;
    pcapng_add_owner(records, owner);
    writer->size += size;
}

void pcap_writer_add_owner(struct pcap_writer *writer, const struct connection_owner *owner)
{
    add_owner_record(writer, &writer->buffer, owner);
}

/* Writes the owners found so far and the delayed packets, and delays the buffered ones. */
static void write_delayed_records(struct pcap_writer *writer)
{
    struct text owners = {0};
    for (struct connection_owner owner; writer->owners.take_owner(writer->owners.context, &owner);)
        add_owner_record(writer, &owners, &owner);
    write_records(writer, &owners);
    text_free(&owners);
    write_records(writer, &writer->delayed);
    const struct text empty = writer->delayed;
    writer->delayed = writer->buffer;
    writer->buffer = empty;
    writer->delayed_at = clock_read(CLOCK_MONOTONIC);
}

void pcap_writer_flush(struct pcap_writer *writer)
{
    if (!writer->owners.take_owner)
        write_records(writer, &writer->buffer);
    else if (writer->buffer.size >= MAX_DELAYED_BYTES ||
             clock_read(CLOCK_MONOTONIC) - writer->delayed_at >= OWNER_LOOKUP_TIMEOUT)
        write_delayed_records(writer);
}

enum { ETHERNET_HEADER_SIZE = 14, IPV4_HEADER_SIZE = 20, IPV6_HEADER_SIZE = 40, HOP_LIMIT = 64 };

/* Writes 0 if `value` does not fit, as segmentation offload does in an IP length field. */
static void write_be16(uint8_t *target, size_t value)
{
    const uint16_t field = value > UINT16_MAX ? 0 : htons((uint16_t)value);
    memcpy(target, &field, sizeof field);
}

/* Writes Ethernet and IP headers for `segment` to the zeroed `header`, and returns their size. */
static uint32_t write_synthetic_header(uint8_t *header, const struct segment *segment,
                                       uint32_t tcp_length)
{
    struct in6_addr addresses[2];
    memcpy(&addresses[0], &segment->source.address, sizeof addresses[0]);
    memcpy(&addresses[1], &segment->destination.address, sizeof addresses[1]);
    const bool is_ipv4 = IN6_IS_ADDR_V4MAPPED(&addresses[0]) && IN6_IS_ADDR_V4MAPPED(&addresses[1]);
    write_be16(header + 12, is_ipv4 ? ETHER_IPV4 : ETHER_IPV6);
    uint8_t *ip = header + ETHERNET_HEADER_SIZE;
    if (!is_ipv4) {
        ip[0] = 6 << 4;
        write_be16(ip + 4, tcp_length);
        ip[6] = IPPROTO_TCP;
        ip[7] = HOP_LIMIT;
        memcpy(ip + 8, addresses, sizeof addresses);
        return ETHERNET_HEADER_SIZE + IPV6_HEADER_SIZE;
    }
    ip[0] = 4 << 4 | IPV4_HEADER_SIZE / 4;
    write_be16(ip + 2, IPV4_HEADER_SIZE + (size_t)tcp_length);
    ip[8] = HOP_LIMIT;
    ip[9] = IPPROTO_TCP;
    memcpy(ip + 12, addresses[0].s6_addr + 12, 4);
    memcpy(ip + 16, addresses[1].s6_addr + 12, 4);
    uint32_t sum = 0;
    for (size_t i = 0; i < IPV4_HEADER_SIZE; i += 2)
        sum += read_be16(ip + i);
    write_be16(ip + 10, UINT16_MAX - sum % UINT16_MAX); /* the ones' complement checksum */
    return ETHERNET_HEADER_SIZE + IPV4_HEADER_SIZE;
}

/* The file has one link type, so any packet but a whole Ethernet frame gets synthetic headers. */
static void add_record(const struct pcap_writer *writer, struct text *records,
                       const struct packet *packet, const struct dissector *dissector)
{
    struct layer body = {packet->data, packet->captured, packet->length};
    uint8_t header[ETHERNET_HEADER_SIZE + IPV6_HEADER_SIZE] = {0};
    uint32_t header_size = 0;
    if (packet->link != LINK_ETHERNET || dissector->reassembled) {
        const struct segment *segment = &dissector->segment;
        const uint8_t *tcp = dissector->tcp_header;
        body = (struct layer){tcp, (uint32_t)(segment->payload - tcp) + segment->captured,
                              (tcp[12] >> 4) * 4U + segment->length};
        header_size = write_synthetic_header(header, segment, body.length);
    }
    body.captured = MIN(body.captured, SNAP_LENGTH - header_size);
    if (writer->is_pcapng) {
        pcapng_add_packet(records, (struct bytes){header, header_size},
                          &(struct packet){.time = packet->time,
                                           .data = body.data,
                                           .captured = body.captured,
                                           .length = body.length});
        return;
    }
    const uint32_t fields[] = {(uint32_t)(packet->time / SECOND), (uint32_t)(packet->time % SECOND),
                               header_size + body.captured, header_size + body.length};
    text_add_bytes(records, fields, sizeof fields);
    text_add_bytes(records, header, header_size);
    text_add_bytes(records, body.data, body.captured);
}

/* Keeps the records of `buffer` from `offset` on, unless they exceed `size_limit`. */
static void commit_records(struct pcap_writer *writer, size_t offset, uint64_t packet_count)
{
    const size_t size = writer->buffer.size - offset;
    if (writer->omitted_count || writer->size + size > writer->size_limit) {
        writer->omitted_count += packet_count;
        writer->buffer.size = offset;
        return;
    }
    writer->size += size;
    if (writer->buffer.size >= FLUSH_SIZE)
        pcap_writer_flush(writer);
}

static void remove_pending_flow(struct pcap_writer *writer, struct pending_flow *flow)
{
    writer->pending_bytes -= flow->records.capacity;
    map_remove(&writer->pending_flows, flow->key);
    TAILQ_REMOVE(&writer->pending_queue, flow, queue_entry);
    text_free(&flow->records);
    free(flow);
}

static void add_pending_packet(struct pcap_writer *writer, const struct packet *packet,
                               const struct dissector *dissector)
{
    const uint64_t key =
        flow_compute_key(&dissector->segment.source, &dissector->segment.destination);
    struct pending_flow *flow = map_get(&writer->pending_flows, key);
    if (!flow) {
        flow = NEW(struct pending_flow);
        flow->key = key;
        map_put(&writer->pending_flows, key, flow);
        TAILQ_INSERT_TAIL(&writer->pending_queue, flow, queue_entry);
    }
    writer->pending_bytes -= flow->records.capacity;
    if (flow->records.size > MAX_PENDING_BYTES_PER_FLOW) /* the newest packets identify Redis */
        flow->records.size = flow->packet_count = 0;
    add_record(writer, &flow->records, packet, dissector);
    flow->packet_count++;
    writer->pending_bytes += flow->records.capacity;
    while (writer->pending_bytes > MAX_PENDING_BYTES)
        remove_pending_flow(writer, TAILQ_FIRST(&writer->pending_queue));
}

static void resolve_pending_flow(struct pcap_writer *writer, const struct segment *segment,
                                 enum flow_protocol protocol)
{
    struct pending_flow *flow =
        map_get(&writer->pending_flows, flow_compute_key(&segment->source, &segment->destination));
    if (!flow)
        return;
    if (protocol == FLOW_REDIS) {
        const size_t offset = writer->buffer.size;
        text_add_bytes(&writer->buffer, flow->records.data, flow->records.size);
        commit_records(writer, offset, flow->packet_count);
    }
    remove_pending_flow(writer, flow);
}

void pcap_writer_add_packet(struct pcap_writer *writer, const struct packet *packet,
                            const struct dissector *dissector, enum flow_protocol protocol)
{
    if (writer->omitted_count || writer->error_number) {
        writer->omitted_count += protocol == FLOW_REDIS && !writer->error_number;
        return;
    }
    if (protocol == FLOW_UNDECIDED) {
        add_pending_packet(writer, packet, dissector);
        return;
    }
    if (writer->pending_flows.count)
        resolve_pending_flow(writer, &dissector->segment, protocol);
    if (protocol == FLOW_REDIS) {
        const size_t offset = writer->buffer.size;
        add_record(writer, &writer->buffer, packet, dissector);
        commit_records(writer, offset, 1);
    }
}

void pcap_writer_get_status(const struct pcap_writer *writer, struct capture_status *status)
{
    if (writer->error_number)
        capture_status_add_diagnostic(status, DIAGNOSTIC_WARNING, "save-failed", 1,
                                      "Saving to %s failed: %s.", writer->path,
                                      strerror(writer->error_number));
    if (writer->omitted_count)
        capture_status_add_diagnostic(
            status, DIAGNOSTIC_WARNING, "save-limit", writer->omitted_count,
            "%s reached its size limit of %s, so the last %s were analyzed but not saved.",
            writer->path, format_size(writer->size_limit).text,
            format_quantity(writer->omitted_count, "packet").text);
}

bool pcap_writer_close(struct pcap_writer *writer, struct error *error)
{
    if (writer->owners.take_owner)
        write_delayed_records(writer);
    write_records(writer, &writer->delayed);
    write_records(writer, &writer->buffer);
    if (close(writer->descriptor) != 0 && !writer->error_number)
        writer->error_number = errno;
    const bool saved =
        !writer->error_number ||
        error_set(error, "cannot write %s: %s", writer->path, strerror(writer->error_number));
    while (!TAILQ_EMPTY(&writer->pending_queue))
        remove_pending_flow(writer, TAILQ_FIRST(&writer->pending_queue));
    map_free(&writer->pending_flows, NULL);
    text_free(&writer->buffer);
    text_free(&writer->delayed);
    free(writer);
    return saved;
}
