#include "source/packet_builder.h"

#include <netinet/in.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/text.h"
#include "support/test.h"

static struct arena arena;

static struct bytes move_to_arena(struct text *text)
{
    const struct bytes bytes = {arena_copy_bytes(&arena, text_get_string(text), text->size + 1),
                                text->size};
    text_free(text);
    return bytes;
}

struct bytes parse_hex(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *digits = arena_vprintf(&arena, format, arguments);
    va_end(arguments);
    struct text bytes = {0};
    for (; *(digits += strspn(digits, " ")); digits += 2)
        text_add_char(&bytes, (char)strtol((char[]){digits[0], digits[1], '\0'}, NULL, 16));
    return move_to_arena(&bytes);
}

struct bytes join_bytes(const struct bytes *parts, size_t count)
{
    struct text joined = {0};
    for (size_t i = 0; i < count; i++)
        text_add_bytes(&joined, parts[i].data, parts[i].size);
    return move_to_arena(&joined);
}

struct bytes slice_bytes(struct bytes bytes, size_t from, size_t to)
{
    return (struct bytes){bytes.data + from, MIN(to, bytes.size) - from};
}

struct bytes encode_integer(uint64_t value, size_t size, bool big_endian)
{
    uint8_t *bytes = arena_allocate(&arena, size, 1);
    for (size_t i = 0; i < size; i++)
        bytes[big_endian ? size - 1 - i : i] = (uint8_t)(value >> 8 * i);
    return (struct bytes){bytes, size};
}

struct bytes build_tcp(uint32_t sequence, struct bytes payload)
{
    return JOIN(parse_hex("9c40 18eb %08x 00000063 6018 0200 0000 0000 01010101", sequence),
                payload);
}

struct bytes build_udp(uint16_t port, struct bytes payload)
{
    return JOIN(parse_hex("c350 %04x %04zx 0000", port, payload.size + 8), payload);
}

struct bytes build_ipv4_fragment(uint8_t protocol, uint16_t identification, size_t offset,
                                 bool is_last, struct bytes payload)
{
    const size_t length = payload.size + 20;
    return JOIN(parse_hex("4500 %04zx %04x %04zx 40%02x 0000 c0000201 c0000202",
                          length > UINT16_MAX ? 0 : length, identification,
                          offset / 8 | (is_last ? 0 : 0x2000), protocol),
                payload);
}

struct bytes build_ipv4(uint8_t protocol, struct bytes payload)
{
    return build_ipv4_fragment(protocol, 0, 0, true, payload);
}

struct bytes build_ipv6(uint8_t protocol, struct bytes payload)
{
    return JOIN(parse_hex("60000000 %04zx %02x40 20010db8%024x 20010db8%024x",
                          payload.size > UINT16_MAX ? 0 : payload.size, protocol, 1, 2),
                payload);
}

struct bytes build_ethernet(uint16_t type, struct bytes payload)
{
    return JOIN(parse_hex("020000000002 020000000001 %04x", type), payload);
}

struct bytes build_request_frame(uint32_t sequence)
{
    return build_ethernet(0x0800,
                          build_ipv4(IPPROTO_TCP, build_tcp(sequence, bytes_from_string(REQUEST))));
}

struct bytes build_pcap_header(uint16_t link)
{
    return parse_hex("a1b23c4d 0002 0004 00000000 00000000 00040000 %08x", link);
}

struct bytes build_pcap_record(nanos time, struct bytes frame)
{
    return JOIN(parse_hex("%08x %08x %08zx %08zx", (unsigned)(time / SECOND),
                          (unsigned)(time % SECOND), frame.size, frame.size),
                frame);
}

struct bytes build_pcap(uint32_t first, uint32_t count, uint32_t step)
{
    struct bytes *parts = arena_allocate(&arena, count + 1, sizeof *parts);
    parts[0] = build_pcap_header(LINK_ETHERNET);
    for (uint32_t i = 0, sequence = first; i < count; i++, sequence += step)
        parts[i + 1] =
            build_pcap_record(START_TIME + sequence * MILLISECOND, build_request_frame(sequence));
    return join_bytes(parts, count + 1);
}
