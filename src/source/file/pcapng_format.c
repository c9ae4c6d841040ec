/* Parses pcapng. */
#include "base/macros.h"
#include "base/memory.h"
#include "source/file/file_format.h"
#include "source/file/pcapng.h"

enum {
    SECRETS_TLS_KEY_LOG = 0x544c534b,
    PACKET_HEADER_SIZE = 20,
    MAX_BLOCK_SIZE = 16 << 20,
    MAX_SECRETS_BLOCK_SIZE = 128 << 20,
    MAX_INTERFACES = 1 << 16,
};

static enum format_match detect_format(struct bytes prefix)
{
    if (prefix.size < sizeof(uint32_t))
        return FORMAT_NEEDS_MORE_INPUT;
    return read_be32(prefix.data) == BLOCK_SECTION ? FORMAT_MATCH : FORMAT_MISMATCH;
}

/* Returns the value of the first matching option in `body` from `offset` on, or NULL. */
static const uint8_t *find_option(const struct file_parser *parser, struct bytes body,
                                  size_t offset, enum option_code expected_code,
                                  size_t expected_size)
{
    while (offset + 4 <= body.size) {
        const uint16_t code = read_u16(body.data + offset, parser->big_endian);
        const size_t size = read_u16(body.data + offset + 2, parser->big_endian);
        offset += 4;
        if (code == OPTION_END || offset + size > body.size)
            break;
        if (code == expected_code && size == expected_size)
            return body.data + offset;
        offset += align_to_word(size);
    }
    return NULL;
}

static uint64_t read_u64_option(const struct file_parser *parser, struct bytes body, size_t offset,
                                enum option_code code)
{
    const uint8_t *value = find_option(parser, body, offset, code, sizeof(uint64_t));
    if (!value)
        return 0;
    const uint64_t first = read_u32(value, parser->big_endian);
    const uint64_t second = read_u32(value + 4, parser->big_endian);
    return parser->big_endian ? first << 32 | second : second << 32 | first;
}

/* Returns ticks per second. The top bit of `resolution` selects base 2 instead of base 10. */
static uint64_t decode_resolution(uint8_t resolution)
{
    const uint64_t base = resolution & 0x80 ? 2 : 10;
    uint64_t ticks = 1;
    for (int i = 0; i < (resolution & 0x7f) && ticks <= UINT64_MAX / base; i++)
        ticks *= base;
    return ticks;
}

static bool add_interface(struct file_parser *parser, struct bytes body)
{
    enum { HEADER_SIZE = 8, MICROSECONDS = 6 };
    if (body.size < HEADER_SIZE || parser->interface_count == MAX_INTERFACES)
        return false;
    const uint8_t *resolution =
        find_option(parser, body, HEADER_SIZE, INTERFACE_TIME_RESOLUTION, 1);
    const uint64_t ticks = decode_resolution(resolution ? *resolution : MICROSECONDS);
    const int64_t offset =
        (int64_t)read_u64_option(parser, body, HEADER_SIZE, INTERFACE_TIME_OFFSET);
    RESERVE(parser->interfaces, parser->interface_capacity, parser->interface_count + 1);
    parser->interfaces[parser->interface_count++] = (struct capture_interface){
        .link = read_u16(body.data, parser->big_endian),
        .snap_length = read_u32(body.data + 4, parser->big_endian),
        .ticks_per_second = ticks,
        .tick = (uint64_t)SECOND % ticks ? 0 : SECOND / (nanos)ticks,
        .offset_seconds = MAX(MIN(offset, (int64_t)UINT32_MAX), -(int64_t)UINT32_MAX)};
    return true;
}

static nanos convert_timestamp(const struct capture_interface *interface, uint64_t ticks)
{
    nanos time = 0;
    if (UNLIKELY(interface->tick == 0)) {
        const uint64_t rate = interface->ticks_per_second;
        time = (nanos)MIN(ticks / rate, UINT32_MAX) * SECOND +
               (nanos)((double)(ticks % rate) / (double)rate * (double)SECOND);
    } else if (__builtin_mul_overflow(ticks, interface->tick, &time)) {
        time = MAX_TIMESTAMP;
    }
    time = MIN(time, MAX_TIMESTAMP) + interface->offset_seconds * SECOND;
    return MAX(MIN(time, MAX_TIMESTAMP), 0);
}

/* A file may report the same drops twice: with the next packet and in its statistics. */
static void count_drops(struct file_parser *parser, struct capture_interface *interface,
                        uint64_t packet_drops, uint64_t statistics_drops)
{
    parser->dropped_count -= MAX(interface->dropped_by_packets, interface->dropped_by_statistics);
    interface->dropped_by_packets += packet_drops;
    interface->dropped_by_statistics = MAX(interface->dropped_by_statistics, statistics_drops);
    parser->dropped_count += MAX(interface->dropped_by_packets, interface->dropped_by_statistics);
}

static void add_frame(struct file_parser *parser, const struct capture_interface *interface,
                      const uint8_t *data, uint32_t captured, uint32_t length)
{
    parser->packets[parser->packet_count++] =
        (struct packet){.time = parser->time,
                        .data = data,
                        .captured = captured,
                        .length = MAX(MIN(length, MAX_PACKET_SIZE), captured),
                        .link = interface->link};
}

static bool add_packet(struct file_parser *parser, uint32_t type, struct bytes body)
{
    const bool big_endian = parser->big_endian;
    if (body.size < PACKET_HEADER_SIZE)
        return false;
    const uint32_t index =
        type == BLOCK_PACKET ? read_u32(body.data, big_endian) : read_u16(body.data, big_endian);
    const uint32_t captured = read_u32(body.data + 12, big_endian);
    if (index >= parser->interface_count || captured > body.size - PACKET_HEADER_SIZE)
        return false;
    struct capture_interface *interface = &parser->interfaces[index];
    const uint64_t high = read_u32(body.data + 4, big_endian);
    parser->time = convert_timestamp(interface, high << 32 | read_u32(body.data + 8, big_endian));
    add_frame(parser, interface, body.data + PACKET_HEADER_SIZE, captured,
              read_u32(body.data + 16, big_endian));
    const size_t options_offset = PACKET_HEADER_SIZE + align_to_word(captured);
    if (UNLIKELY(options_offset < body.size))
        count_drops(parser, interface,
                    read_u64_option(parser, body, options_offset, PACKET_DROP_COUNT), 0);
    return true;
}

/* A simple packet block has no timestamp, so it gets the previous packet's. */
static bool add_simple_packet(struct file_parser *parser, struct bytes body)
{
    if (body.size < 4 || parser->interface_count == 0)
        return false;
    const struct capture_interface *interface = &parser->interfaces[0];
    const uint32_t length = read_u32(body.data, parser->big_endian);
    uint32_t captured = MIN(length, (uint32_t)body.size - 4);
    if (interface->snap_length)
        captured = MIN(captured, interface->snap_length);
    add_frame(parser, interface, body.data + 4, captured, length);
    return true;
}

static bool add_statistics(struct file_parser *parser, struct bytes body)
{
    enum { HEADER_SIZE = 12 };
    if (body.size < HEADER_SIZE)
        return false;
    const uint32_t index = read_u32(body.data, parser->big_endian);
    if (index >= parser->interface_count)
        return false;
    count_drops(parser, &parser->interfaces[index], 0,
                read_u64_option(parser, body, HEADER_SIZE, STATISTICS_INTERFACE_DROPS) +
                    read_u64_option(parser, body, HEADER_SIZE, STATISTICS_SYSTEM_DROPS));
    return true;
}

static void add_data(struct file_parser *parser, enum packet_kind kind, struct bytes data)
{
    parser->packets[parser->packet_count++] = (struct packet){.time = parser->time,
                                                              .data = data.data,
                                                              .captured = (uint32_t)data.size,
                                                              .length = (uint32_t)data.size,
                                                              .kind = (uint8_t)kind};
}

static bool add_secrets(struct file_parser *parser, struct bytes body)
{
    enum { HEADER_SIZE = 8 };
    if (body.size < HEADER_SIZE)
        return false;
    const uint32_t size = read_u32(body.data + 4, parser->big_endian);
    if (size > body.size - HEADER_SIZE)
        return false;
    if (read_u32(body.data, parser->big_endian) == SECRETS_TLS_KEY_LOG)
        add_data(parser, PACKET_KEY_LOG, (struct bytes){body.data + HEADER_SIZE, size});
    return true;
}

/* Returns false if `body` is malformed. */
static bool parse_block_body(struct file_parser *parser, uint32_t type, struct bytes body)
{
    switch (type) {
    case BLOCK_PACKET:
    case BLOCK_OBSOLETE_PACKET:
        return add_packet(parser, type, body);
    case BLOCK_SIMPLE_PACKET:
        return add_simple_packet(parser, body);
    case BLOCK_INTERFACE:
        return add_interface(parser, body);
    case BLOCK_STATISTICS:
        return add_statistics(parser, body);
    case BLOCK_SECRETS:
        return add_secrets(parser, body);
    case BLOCK_OWNER:
        /* Another program may use this type for a block of its own. */
        if (body.size == OWNER_BODY_SIZE)
            add_data(parser, PACKET_OWNER, body);
        return true;
    case BLOCK_SECTION:
        parser->interface_count = 0;
        return true;
    default:
        return true;
    }
}

static size_t parse_block(struct file_parser *parser, struct bytes input)
{
    const uint32_t type = read_u32(input.data, parser->big_endian);
    bool big_endian = parser->big_endian;
    if (UNLIKELY(type == BLOCK_SECTION)) {
        big_endian = read_be32(input.data + 8) == BYTE_ORDER_MAGIC;
        if (read_u32(input.data + 8, big_endian) != BYTE_ORDER_MAGIC)
            return file_parser_skip_byte(parser);
    } else if (UNLIKELY(parser->resyncing) && type != BLOCK_PACKET) {
        return file_parser_skip_byte(parser);
    }
    const uint32_t size = read_u32(input.data + 4, big_endian);
    if (size < BLOCK_OVERHEAD || size % 4 ||
        size > (type == BLOCK_SECRETS ? MAX_SECRETS_BLOCK_SIZE : MAX_BLOCK_SIZE))
        return file_parser_skip_byte(parser);
    if (size > input.size)
        return 0;
    if (read_u32(input.data + size - 4, big_endian) != size)
        return file_parser_skip_byte(parser);

    parser->big_endian = big_endian;
    parser->resyncing = false;
    if (!parse_block_body(parser, type, (struct bytes){input.data + 8, size - BLOCK_OVERHEAD}))
        parser->skipped_bytes += size;
    return size;
}

static size_t parse_records(struct file_parser *parser, struct bytes input)
{
    size_t consumed = 0;
    while (parser->packet_count < PACKETS_PER_PARSE && input.size - consumed >= BLOCK_OVERHEAD) {
        const size_t size = parse_block(parser, bytes_slice_from(input, consumed));
        if (size == 0)
            break;
        consumed += size;
    }
    return consumed;
}

const struct file_format pcapng_format = {detect_format, parse_records};
