/* Classic pcap, as in draft-ietf-opsawg-pcap. */
#include <stdlib.h>

#include "base/macros.h"
#include "base/memory.h"
#include "source/file/file_format.h"
#include "source/pcap_header.h"

enum { FILE_HEADER_SIZE = 24, RECORD_HEADER_SIZE = 16, MIN_FRAME_SIZE = 20 };
#define MAX_RESYNC_TIME_JUMP (SECOND * 30 * 24 * 3600)

static const struct pcap_variant {
    uint32_t magic;
    nanos tick;
    size_t record_header_size;
} variants[] = {
    {0xa1b2c3d4, MICROSECOND, RECORD_HEADER_SIZE},
    {PCAP_MAGIC_NANOSECONDS, 1, RECORD_HEADER_SIZE},
    {0xa1b2cd34, MICROSECOND, RECORD_HEADER_SIZE + 8}, /* "modified", from some routers */
};

static bool is_big_endian(const uint8_t *header)
{
    return header[0] == 0xa1;
}

static const struct pcap_variant *find_variant(const uint8_t *header)
{
    for (size_t i = 0; i < COUNT_OF(variants); i++)
        if (read_u32(header, is_big_endian(header)) == variants[i].magic)
            return &variants[i];
    return NULL;
}

static enum format_match detect_format(struct bytes prefix)
{
    if (prefix.size < sizeof(uint32_t))
        return FORMAT_NEEDS_MORE_INPUT;
    return find_variant(prefix.data) ? FORMAT_MATCH : FORMAT_MISMATCH;
}

/* Also called in the middle of a file, for concatenated captures. */
static size_t parse_file_header(struct file_parser *parser, const struct pcap_variant *variant,
                                struct bytes input)
{
    if (input.size < FILE_HEADER_SIZE)
        return 0;
    parser->big_endian = is_big_endian(input.data);
    parser->record_header_size = variant->record_header_size;
    parser->resyncing = false;
    RESERVE(parser->interfaces, parser->interface_capacity, 1);
    parser->interface_count = 1;
    /* The upper bits of the link type describe a checksum trailer, which the IP length excludes. */
    parser->interfaces[0] = (struct capture_interface){
        .link = (uint16_t)read_u32(input.data + 20, parser->big_endian), .tick = variant->tick};
    return FILE_HEADER_SIZE;
}

/* Records have no magic number, so resynchronization relies on their lengths and timestamps. */
static bool is_plausible_record(const struct file_parser *parser, const struct packet *packet,
                                uint32_t length)
{
    return packet->captured >= MIN_FRAME_SIZE && packet->captured <= length &&
           (parser->time == 0 || llabs(packet->time - parser->time) < MAX_RESYNC_TIME_JUMP);
}

static size_t parse_header_or_skip(struct file_parser *parser, struct bytes input)
{
    const struct pcap_variant *variant = find_variant(input.data);
    return variant ? parse_file_header(parser, variant, input) : file_parser_skip_byte(parser);
}

static size_t parse_record(struct file_parser *parser, struct bytes input)
{
    const bool big_endian = parser->big_endian;
    const nanos fraction = read_u32(input.data + 4, big_endian) * parser->interfaces->tick;
    const uint32_t captured = read_u32(input.data + 8, big_endian);
    const uint32_t length = read_u32(input.data + 12, big_endian);
    const uint32_t wire_length = MAX(length, captured);
    /* A file header has zeros where a record has its lengths. */
    if (UNLIKELY(wire_length == 0 || wire_length > MAX_PACKET_SIZE))
        return parse_header_or_skip(parser, input);

    struct packet *packet = &parser->packets[parser->packet_count];
    *packet = (struct packet){.time = read_u32(input.data, big_endian) * SECOND + fraction,
                              .data = input.data + parser->record_header_size,
                              .captured = captured,
                              .length = wire_length,
                              .link = parser->interfaces->link};
    if (UNLIKELY(parser->resyncing) &&
        (fraction >= SECOND || !is_plausible_record(parser, packet, length)))
        return file_parser_skip_byte(parser);
    if (input.size - parser->record_header_size < captured)
        return 0;
    parser->resyncing = false;
    parser->time = packet->time;
    parser->packet_count++;
    return parser->record_header_size + captured;
}

static size_t parse_records(struct file_parser *parser, struct bytes input)
{
    if (parser->interface_count == 0)
        return input.size < FILE_HEADER_SIZE ? 0 : parse_header_or_skip(parser, input);
    size_t consumed = 0;
    while (parser->packet_count < PACKETS_PER_PARSE &&
           input.size - consumed >= parser->record_header_size) {
        const size_t size = parse_record(parser, bytes_slice_from(input, consumed));
        if (size == 0)
            break;
        consumed += size;
    }
    return consumed;
}

const struct file_format pcap_format = {detect_format, parse_records};
