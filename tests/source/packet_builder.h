/* Builds frames and capture files byte by byte. Results are valid until the test ends. */
#pragma once

#include "source/packet.h"

#define START_TIME (1700000000 * SECOND) /* 2023-11-14 22:13:20 UTC */
#define REQUEST "*1\r\n$4\r\nPING\r\n"

/* Formats like printf(), then parses pairs of hex digits and skips spaces. */
struct bytes parse_hex(const char *format, ...) PRINTF_LIKE(1, 2);
struct bytes join_bytes(const struct bytes *parts, size_t count);
#define JOIN(...)                                                                                  \
    join_bytes((struct bytes[]){__VA_ARGS__},                                                      \
               sizeof((struct bytes[]){__VA_ARGS__}) / sizeof(struct bytes))
/* `to` may exceed the size of `bytes`. */
struct bytes slice_bytes(struct bytes bytes, size_t from, size_t to);
struct bytes encode_integer(uint64_t value, size_t size, bool big_endian);

/* From 192.0.2.1 or 2001:db8::1, port 40000, to 192.0.2.2 or 2001:db8::2, port 6379. */
struct bytes build_tcp(uint32_t sequence, struct bytes payload);
struct bytes build_udp(uint16_t port, struct bytes payload);
struct bytes build_ipv4(uint8_t protocol, struct bytes payload);
struct bytes build_ipv4_fragment(uint8_t protocol, uint16_t identification, size_t offset,
                                 bool is_last, struct bytes payload);
struct bytes build_ipv6(uint8_t protocol, struct bytes payload);
struct bytes build_ethernet(uint16_t type, struct bytes payload);
/* Ethernet, IPv4, TCP and REQUEST. */
struct bytes build_request_frame(uint32_t sequence);

struct bytes build_pcap_header(uint16_t link);
struct bytes build_pcap_record(nanos time, struct bytes frame);
/* `count` request frames with the sequence numbers `first`, `first + step`, ..., each that many
 * milliseconds after START_TIME. */
struct bytes build_pcap(uint32_t first, uint32_t count, uint32_t step);
