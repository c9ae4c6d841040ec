#include "source/dissector.h"

#include <netinet/in.h>

#include "base/macros.h"

/* An AT_ state names the next header to strip. The FOUND_ states are final, and have the values of
 * enum frame_content. */
enum dissector_state {
    FOUND_TCP = CONTENT_TCP,
    FOUND_FRAGMENT = CONTENT_FRAGMENT,
    FOUND_UDP = CONTENT_UDP,
    FOUND_ENCRYPTED_TUNNEL = CONTENT_ENCRYPTED_TUNNEL,
    FOUND_OTHER = CONTENT_OTHER,
    FOUND_TRUNCATED = CONTENT_TRUNCATED,
    FOUND_UNKNOWN_LINK = CONTENT_UNKNOWN_LINK,
    AT_ETHERNET = CONTENT_KIND_COUNT,
    AT_VLAN,
    AT_MPLS,
    AT_IP,
    AT_IPV6_OPTIONS,
    AT_IPV6_FRAGMENT,
    AT_AUTHENTICATION,
    AT_TCP,
    AT_UDP,
    AT_VXLAN,
    AT_GENEVE,
    AT_GRE,
    AT_ERSPAN_2,
    AT_ERSPAN_3,
};

enum { MAX_HEADERS = 32, PORT_WIREGUARD = 51820, PORT_IPSEC = 4500 };

static inline enum dissector_state map_ether_type(uint16_t type)
{
    if (LIKELY(type == ETHER_IPV4 || type == ETHER_IPV6))
        return AT_IP;
    switch (type) {
    case ETHER_VLAN:
    case ETHER_QINQ:
    case ETHER_QINQ_OLD:
        return AT_VLAN;
    case ETHER_MPLS:
        return AT_MPLS;
    case ETHER_BRIDGED:
        return AT_ETHERNET;
    case ETHER_ERSPAN:
        return AT_ERSPAN_2;
    case ETHER_ERSPAN_3:
        return AT_ERSPAN_3;
    default:
        return FOUND_OTHER;
    }
}

static inline enum dissector_state map_ip_protocol(uint8_t protocol)
{
    if (LIKELY(protocol == IPPROTO_TCP))
        return AT_TCP;
    switch (protocol) {
    case IPPROTO_UDP:
        return AT_UDP;
    case IPPROTO_GRE:
        return AT_GRE;
    case IPPROTO_IPIP:
    case IPPROTO_IPV6:
        return AT_IP;
    case IPPROTO_HOPOPTS:
    case IPPROTO_ROUTING:
    case IPPROTO_DSTOPTS:
        return AT_IPV6_OPTIONS;
    case IPPROTO_FRAGMENT:
        return AT_IPV6_FRAGMENT;
    case IPPROTO_AH:
        return AT_AUTHENTICATION;
    case IPPROTO_ESP:
        return FOUND_ENCRYPTED_TUNNEL;
    default:
        return FOUND_OTHER;
    }
}

/* A header of `size` bytes is truncated if it was complete on the wire, and otherwise malformed. */
static inline enum dissector_state classify_short_header(const struct layer *layer, uint32_t size)
{
    return layer->length >= size ? FOUND_TRUNCATED : FOUND_OTHER;
}

static inline enum dissector_state strip_header(struct layer *layer, uint32_t size,
                                                enum dissector_state next)
{
    if (UNLIKELY(layer->captured < size))
        return classify_short_header(layer, size);
    *layer = (struct layer){layer->data + size, layer->captured - size, layer->length - size};
    return next;
}

/* Strips a header of `size` bytes that has an EtherType at `type_offset`. */
static inline enum dissector_state strip_ether_type_header(struct layer *layer, uint32_t size,
                                                           size_t type_offset)
{
    if (UNLIKELY(layer->captured < size))
        return classify_short_header(layer, size);
    return strip_header(layer, size, map_ether_type(read_be16(layer->data + type_offset)));
}

/* The IP `length` excludes link padding, and includes bytes that a mirror port truncated.
 * Segmentation offload sets it to 0. */
static inline void apply_ip_length(struct layer *layer, uint32_t length)
{
    if (UNLIKELY(length == 0))
        return;
    layer->length = length;
    layer->captured = MIN(layer->captured, length);
}

static enum dissector_state add_fragment(struct dissector *dissector, struct layer *layer,
                                         struct fragment fragment)
{
    const enum dissector_state next = map_ip_protocol((uint8_t)fragment.id.protocol);
    if (next < AT_ETHERNET || (fragment.offset == 0 && fragment.is_last))
        return next;
    fragment.id.source = dissector->segment.source.address;
    fragment.id.destination = dissector->segment.destination.address;
    fragment.time = dissector->segment.time;
    dissector->reassembled = true;
    struct layer datagram = *layer; /* a copy, so that `layer` can stay in registers */
    if (!fragment_table_add(&dissector->fragments, &fragment, &datagram))
        return FOUND_FRAGMENT;
    *layer = datagram;
    return next;
}

static inline enum dissector_state strip_ipv4(struct dissector *dissector, struct layer *layer)
{
    enum { MORE_FRAGMENTS = 0x2000, OFFSET_MASK = 0x1fff };
    const uint8_t *header = layer->data;
    const uint32_t size = (header[0] & 0x0fU) * 4;
    apply_ip_length(layer, read_be16(header + 2));
    if (UNLIKELY(size < 20 || layer->captured < size))
        return size < 20 ? FOUND_OTHER : classify_short_header(layer, size);
    dissector->segment.source.address = address_from_ipv4(header + 12);
    dissector->segment.destination.address = address_from_ipv4(header + 16);
    const enum dissector_state next = strip_header(layer, size, map_ip_protocol(header[9]));
    const uint32_t fragment_field = read_be16(header + 6);
    if (LIKELY(!(fragment_field & (MORE_FRAGMENTS | OFFSET_MASK))))
        return next;
    return add_fragment(
        dissector, layer,
        (struct fragment){.id = {.identification = read_be16(header + 4), .protocol = header[9]},
                          .offset = (fragment_field & OFFSET_MASK) * 8,
                          .is_last = !(fragment_field & MORE_FRAGMENTS)});
}

static inline enum dissector_state strip_ipv6(struct dissector *dissector, struct layer *layer)
{
    enum { SIZE = 40 };
    const uint8_t *header = layer->data;
    if (UNLIKELY(layer->captured < SIZE))
        return classify_short_header(layer, SIZE);
    memcpy(&dissector->segment.source.address, header + 8, sizeof(struct address));
    memcpy(&dissector->segment.destination.address, header + 24, sizeof(struct address));
    const enum dissector_state next = strip_header(layer, SIZE, map_ip_protocol(header[6]));
    apply_ip_length(layer, read_be16(header + 4));
    return next;
}

static inline enum dissector_state strip_ip(struct dissector *dissector, struct layer *layer)
{
    if (UNLIKELY(layer->captured < 20))
        return classify_short_header(layer, 20);
    if (layer->data[0] >> 4 == 4)
        return strip_ipv4(dissector, layer);
    return layer->data[0] >> 4 == 6 ? strip_ipv6(dissector, layer) : FOUND_OTHER;
}

static inline enum dissector_state parse_tcp(struct dissector *dissector, const struct layer *layer)
{
    enum { REQUIRED_SIZE = 16 };
    const uint8_t *header = layer->data;
    if (UNLIKELY(layer->captured < REQUIRED_SIZE))
        return classify_short_header(layer, REQUIRED_SIZE);
    const uint32_t size = (header[12] >> 4) * 4U;
    if (UNLIKELY(size < 20 || size > layer->length))
        return FOUND_OTHER;
    const uint32_t captured_header = MIN(size, layer->captured);
    struct segment *segment = &dissector->segment;
    segment->source.port = read_be16(header);
    segment->destination.port = read_be16(header + 2);
    segment->sequence = read_u32(header + 4, true);
    segment->acknowledgement = read_u32(header + 8, true);
    segment->flags = header[13];
    segment->window = read_be16(header + 14);
    segment->payload = header + captured_header;
    segment->captured = layer->captured - captured_header;
    segment->length = layer->length - size;
    dissector->tcp_header = header;
    return FOUND_TCP;
}

static enum dissector_state map_udp_port(const uint8_t *header)
{
    switch (read_be16(header + 2)) {
    case PORT_VXLAN:
    case PORT_VXLAN_GPE:
    case PORT_VXLAN_LINUX:
        return AT_VXLAN;
    case PORT_GENEVE:
        return AT_GENEVE;
    case PORT_WIREGUARD:
    case PORT_IPSEC:
        return FOUND_ENCRYPTED_TUNNEL;
    default:
        return FOUND_UDP;
    }
}

static enum dissector_state strip_gre(struct layer *layer)
{
    enum { CHECKSUM = 0x8000, KEY = 0x2000, SEQUENCE = 0x1000, ROUTING_OR_VERSION = 0x4007 };
    const uint16_t flags = read_be16(layer->data);
    if (flags & ROUTING_OR_VERSION)
        return FOUND_OTHER;
    enum dissector_state next = map_ether_type(read_be16(layer->data + 2));
    if (next == AT_ERSPAN_2 && !(flags & SEQUENCE))
        next = AT_ETHERNET; /* ERSPAN type I has no header of its own */
    const uint32_t field_count = (uint32_t)__builtin_popcount(flags & (CHECKSUM | KEY | SEQUENCE));
    return strip_header(layer, 4 + 4 * field_count, next);
}

static enum dissector_state strip_erspan_3(struct layer *layer)
{
    enum { SIZE = 12, PLATFORM_HEADER = 8, FRAME_TYPE_IP = 2 };
    if (layer->captured < SIZE)
        return classify_short_header(layer, SIZE);
    const uint16_t flags = read_be16(layer->data + 10);
    return strip_header(layer, flags & 1 ? SIZE + PLATFORM_HEADER : SIZE,
                        (flags >> 10 & 0x1f) == FRAME_TYPE_IP ? AT_IP : AT_ETHERNET);
}

static enum dissector_state strip_vxlan(struct layer *layer)
{
    enum { HAS_NEXT_PROTOCOL = 0x04, NEXT_IS_ETHERNET = 3 };
    const bool carries_ip =
        layer->data[0] & HAS_NEXT_PROTOCOL && layer->data[3] != NEXT_IS_ETHERNET;
    return strip_header(layer, 8, carries_ip ? AT_IP : AT_ETHERNET);
}

/* Every tag, extension header and tunnel header, with its payload, has at least this size. */
enum { MIN_ENCAPSULATION_SIZE = 8 };

static enum dissector_state strip_encapsulation(struct dissector *dissector, struct layer *layer,
                                                enum dissector_state state)
{
    const uint8_t *header = layer->data;
    if (layer->captured < MIN_ENCAPSULATION_SIZE)
        return classify_short_header(layer, MIN_ENCAPSULATION_SIZE);
    switch (state) {
    case AT_VLAN:
        return strip_ether_type_header(layer, 4, 2);
    case AT_MPLS:
        return strip_header(layer, 4, header[2] & 1 ? AT_IP : AT_MPLS);
    case AT_IPV6_OPTIONS:
        return strip_header(layer, (header[1] + 1U) * 8, map_ip_protocol(header[0]));
    case AT_AUTHENTICATION:
        return strip_header(layer, (header[1] + 2U) * 4, map_ip_protocol(header[0]));
    case AT_IPV6_FRAGMENT:
        strip_header(layer, 8, state);
        return add_fragment(dissector, layer,
                            (struct fragment){.id = {.identification = read_be32(header + 4),
                                                     .protocol = header[0]},
                                              .offset = read_be16(header + 2) & ~7U,
                                              .is_last = !(header[3] & 1)});
    case AT_UDP:
        return strip_header(layer, 8, map_udp_port(header));
    case AT_VXLAN:
        return strip_vxlan(layer);
    case AT_GENEVE:
        return strip_ether_type_header(layer, 8 + (header[0] & 0x3fU) * 4, 2);
    case AT_GRE:
        return strip_gre(layer);
    case AT_ERSPAN_2:
        return strip_header(layer, 8, AT_ETHERNET);
    case AT_ERSPAN_3:
        return strip_erspan_3(layer);
    default:
        return FOUND_OTHER;
    }
}

/* NFLOG is a list of attributes in the writer's byte order; NFULA_PAYLOAD holds the packet. */
static enum dissector_state strip_nflog(struct layer *layer)
{
    enum { HEADER = 4, PAYLOAD = 9 };
    enum dissector_state state = strip_header(layer, HEADER, AT_IP);
    while (state == AT_IP && layer->captured >= HEADER) {
        const bool big_endian = layer->data[2] == 0;
        const uint32_t size = read_u16(layer->data, big_endian);
        if (read_u16(layer->data + 2, big_endian) == PAYLOAD)
            return strip_header(layer, HEADER, AT_IP);
        state = strip_header(layer, (size + 3) & ~3U, size < HEADER ? FOUND_OTHER : AT_IP);
    }
    return FOUND_OTHER;
}

static inline enum dissector_state strip_link(struct layer *layer, uint32_t link)
{
    if (LIKELY(link == LINK_ETHERNET))
        return AT_ETHERNET;
    switch (link) {
    case LINK_LINUX_SLL:
        return strip_ether_type_header(layer, 16, 14);
    case LINK_LINUX_SLL2:
        return strip_ether_type_header(layer, 20, 0);
    case LINK_NULL:
    case LINK_LOOP:
        /* The address family's value differs between systems, so the IP version is used. */
        return strip_header(layer, 4, AT_IP);
    case LINK_RAW:
    case LINK_RAW_LINUX:
    case LINK_RAW_OPENBSD:
    case LINK_IPV4:
    case LINK_IPV6:
        return AT_IP;
    case LINK_NFLOG:
        return strip_nflog(layer);
    default:
        return FOUND_UNKNOWN_LINK;
    }
}

/* `tcpdump -i any` on macOS writes PKTAP headers. Returns the inner link type. */
static uint32_t strip_pktap(struct layer *layer)
{
    if (layer->captured < 12)
        return LINK_PKTAP;
    const uint32_t link = read_u32(layer->data + 8, false);
    return strip_header(layer, read_u32(layer->data, false), AT_IP) == AT_IP ? link : LINK_PKTAP;
}

/* Flattened, so that a frame without encapsulation is parsed without a function call. */
__attribute__((flatten)) enum frame_content dissector_parse_packet(struct dissector *dissector,
                                                                   const struct packet *packet)
{
    struct layer layer = {packet->data, packet->captured, packet->length};
    dissector->segment.time = packet->time;
    dissector->reassembled = false;
    const bool is_pktap = packet->link == LINK_PKTAP || packet->link == LINK_PKTAP_DARWIN;
    enum dissector_state state =
        strip_link(&layer, UNLIKELY(is_pktap) ? strip_pktap(&layer) : packet->link);
    for (int header_count = 0; header_count < MAX_HEADERS; header_count++) {
        if (state == AT_ETHERNET)
            state = strip_ether_type_header(&layer, 14, 12);
        if (LIKELY(state == AT_IP))
            state = strip_ip(dissector, &layer);
        if (LIKELY(state == AT_TCP))
            state = parse_tcp(dissector, &layer);
        if (LIKELY(state < AT_ETHERNET))
            return (enum frame_content)state;
        if (state != AT_ETHERNET && state != AT_IP)
            state = strip_encapsulation(dissector, &layer, state);
    }
    return CONTENT_OTHER;
}

void dissector_free(struct dissector *dissector)
{
    fragment_table_free(&dissector->fragments);
}
