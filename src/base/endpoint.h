/* IP addresses and ports. Neither struct has padding, so both can be hashed and compared as bytes.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/units.h"

/* IPv4 is stored in IPv6-mapped form. All zeros means a Unix socket. */
struct address {
    uint8_t bytes[16];
};

struct endpoint {
    struct address address;
    uint16_t port;
};

static inline struct address address_from_ipv4(const uint8_t bytes[4])
{
    struct address address = {.bytes = {[10] = 0xff, [11] = 0xff}};
    memcpy(address.bytes + 12, bytes, 4);
    return address;
}

static inline bool address_equal(const struct address *a, const struct address *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

static inline bool endpoint_equal(const struct endpoint *a, const struct endpoint *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

struct label format_address(const struct address *address);    /* 192.0.2.1, ::1, local */
struct label format_endpoint(const struct endpoint *endpoint); /* 192.0.2.1:6379, [::1]:6379 */

/* Parses a numeric address and port in the form that format_endpoint() writes. */
bool parse_endpoint(const char *string, struct endpoint *endpoint);
