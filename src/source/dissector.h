/* Extracts the TCP segment of a frame, through link layers, tags, tunnels and IP fragments. */
#pragma once

#include "model/segment.h"
#include "source/fragments.h"
#include "source/packet.h"

enum ether_type {
    ETHER_IPV4 = 0x0800,
    ETHER_ERSPAN_3 = 0x22eb,
    ETHER_BRIDGED = 0x6558,
    ETHER_VLAN = 0x8100,
    ETHER_IPV6 = 0x86dd,
    ETHER_MPLS = 0x8847,
    ETHER_QINQ = 0x88a8,
    ETHER_ERSPAN = 0x88be,
    ETHER_QINQ_OLD = 0x9100,
};

enum udp_tunnel_port {
    PORT_VXLAN = 4789,
    PORT_VXLAN_GPE = 4790,
    PORT_GENEVE = 6081,
    PORT_VXLAN_LINUX = 8472,
};

enum frame_content {
    CONTENT_TCP,
    CONTENT_FRAGMENT, /* of a datagram that is still incomplete */
    CONTENT_UDP,
    CONTENT_ENCRYPTED_TUNNEL,
    CONTENT_OTHER,
    CONTENT_TRUNCATED, /* the snap length truncated its headers */
    CONTENT_UNKNOWN_LINK,
    CONTENT_KIND_COUNT,
};

/* Start from {0}. Every member but `fragments` describes the latest frame. */
struct dissector {
    struct segment segment;
    const uint8_t *tcp_header;
    bool reassembled;
    struct fragment_table fragments;
};

/* With CONTENT_TCP, `dissector->segment` is valid until the next call. */
enum frame_content dissector_parse_packet(struct dissector *dissector, const struct packet *packet);
void dissector_free(struct dissector *dissector);
