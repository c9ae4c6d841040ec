#include <netinet/in.h>

#include "base/random.h"
#include "source/source_reader.h"
#include "support/temp_directory.h"
#include "support/test.h"

enum { ENCAPSULATION_COUNT = 30 };

struct encapsulation {
    uint16_t link;
    struct bytes frame;
};

static struct encapsulation build_tunnel(uint8_t protocol, struct bytes payload)
{
    return (struct encapsulation){LINK_ETHERNET,
                                  build_ethernet(0x0800, build_ipv4(protocol, payload))};
}

/* Returns one segment in the encapsulation with this `index`. */
static struct encapsulation get_encapsulation(int index)
{
    const struct bytes segment = build_tcp(7, bytes_from_string(REQUEST));
    const struct bytes v4 = build_ipv4(IPPROTO_TCP, segment);
    const struct bytes v6 = build_ipv6(IPPROTO_TCP, segment);
    const struct bytes frame = build_request_frame(7);
    const struct bytes vxlan = build_udp(4789, JOIN(parse_hex("08000000 00002a00"), frame));
    const struct encapsulation encapsulations[ENCAPSULATION_COUNT] = {
        {LINK_ETHERNET, frame},
        {LINK_ETHERNET, build_ethernet(0x86dd, v6)},
        {LINK_ETHERNET, build_ethernet(0x8100, JOIN(parse_hex("000a 0800"), v4))},
        {LINK_ETHERNET, build_ethernet(0x88a8, JOIN(parse_hex("000a 8100 0014 86dd"), v6))},
        {LINK_ETHERNET, build_ethernet(0x8847, JOIN(parse_hex("00001040 00002140"), v4))},
        {LINK_LINUX_SLL, JOIN(parse_hex("0000 0001 0006 0000000000000000 0800"), v4)},
        {LINK_LINUX_SLL, JOIN(parse_hex("0000 0001 0006 0000000000000000 8100 000a 0800"), v4)},
        {LINK_LINUX_SLL2, JOIN(parse_hex("86dd 0000 00000002 0001 00 06 0000000000000000"), v6)},
        {LINK_NULL, JOIN(parse_hex("1e000000"), v6)},
        {LINK_LOOP, JOIN(parse_hex("00000002"), v4)},
        {LINK_RAW, v4},
        {LINK_IPV6, v6},
        {LINK_NFLOG, JOIN(parse_hex("02000000 0500 0a00 00000000 %02zx00 0900", v4.size + 4), v4)},
        {LINK_PKTAP, JOIN(parse_hex("10000000 01000000 01000000 00000000"), frame)},
        {LINK_RAW, JOIN(parse_hex("4500 0000"), slice_bytes(v4, 4, SIZE_MAX))},
        {LINK_RAW, JOIN(parse_hex("4600 %04zx", v4.size + 4), slice_bytes(v4, 4, 20),
                        parse_hex("01010100"), segment)},
        {LINK_RAW,
         build_ipv6(0, JOIN(parse_hex("3c00 0104 00000000 0600 0104 00000000"), segment))},
        {LINK_RAW, build_ipv6(IPPROTO_AH, JOIN(parse_hex("0601 0000 00000001 00000001"), segment))},
        build_tunnel(IPPROTO_UDP, vxlan),
        build_tunnel(IPPROTO_UDP, build_udp(8472, JOIN(parse_hex("08000000 00002a00"), frame))),
        build_tunnel(IPPROTO_UDP, build_udp(4790, JOIN(parse_hex("0c000001 00002a00"), v4))),
        build_tunnel(IPPROTO_UDP,
                     build_udp(6081, JOIN(parse_hex("0100 6558 00002a00 01080100"), frame))),
        build_tunnel(IPPROTO_UDP,
                     build_udp(6081, JOIN(parse_hex("0000 0800 00002a00"), build_ipv4(17, vxlan)))),
        build_tunnel(IPPROTO_GRE, JOIN(parse_hex("0000 0800"), v4)),
        build_tunnel(IPPROTO_GRE, JOIN(parse_hex("b000 6558 00000000 00000001 00000002"), frame)),
        build_tunnel(IPPROTO_GRE, JOIN(parse_hex("0000 88be"), frame)),
        build_tunnel(IPPROTO_GRE, JOIN(parse_hex("1000 88be 00000001 10000001 00000000"), frame)),
        build_tunnel(
            IPPROTO_GRE,
            JOIN(parse_hex("1000 22eb 00000001 20000001 00000000 00000001 %016x", 0), frame)),
        build_tunnel(IPPROTO_IPIP, v4),
        build_tunnel(IPPROTO_IPV6, v6),
    };
    return encapsulations[index];
}

static struct bytes build_single_packet_file(struct encapsulation encapsulation)
{
    return JOIN(build_pcap_header(encapsulation.link),
                build_pcap_record(START_TIME, encapsulation.frame));
}

static void assert_expected_segment(const struct read_result *result)
{
    assert_requests(result, 7, 1);
    const struct segment *segment = result->segments;
    assert_contains("192.0.2.1:40000 [2001:db8::1]:40000", format_endpoint(&segment->source).text);
    assert_contains("192.0.2.2:6379 [2001:db8::2]:6379",
                    format_endpoint(&segment->destination).text);
    ck_assert_uint_eq(segment->acknowledgement, 99);
    ck_assert_uint_eq(segment->window, 512);
    ck_assert_uint_eq(segment->flags, TCP_PSH | TCP_ACK);
    ck_assert_int_eq(segment->time, START_TIME);
}

TEST_EACH(every_encapsulation_gives_the_segment_and_can_be_saved, ENCAPSULATION_COUNT)
{
    const char *saved = temp_get_path("saved");
    struct read_result result = read_with_options(
        build_single_packet_file(get_encapsulation(_i)),
        (struct source_options){.ports = (uint16_t[]){6379}, .port_count = 1, .save_path = saved});
    assert_expected_segment(&result);
    result = read_source((struct source_options){.files = &saved, .file_count = 1}, NULL);
    assert_expected_segment(&result);
}

TEST_EACH(any_snap_length_gives_the_wire_length_or_a_warning, ENCAPSULATION_COUNT)
{
    const struct encapsulation encapsulation = get_encapsulation(_i);
    for (size_t captured_size = 24; captured_size < encapsulation.frame.size; captured_size++) {
        const struct read_result result = read_bytes(
            JOIN(build_pcap_header(encapsulation.link),
                 parse_hex("%016x %08zx %08zx", 0, captured_size, encapsulation.frame.size),
                 slice_bytes(encapsulation.frame, 0, captured_size)));
        const size_t missing = encapsulation.frame.size - captured_size;
        if (missing > strlen(REQUEST) + 8) {
            assert_contains(get_diagnostic(&result, "headers-cut"), "snap length");
            continue;
        }
        ck_assert_uint_eq(result.segment_count, 1);
        ck_assert_uint_eq(result.segments->length, strlen(REQUEST));
        ck_assert_uint_eq(result.segments->captured,
                          strlen(REQUEST) - MIN(missing, strlen(REQUEST)));
    }
}

TEST(link_padding_is_not_payload)
{
    const struct read_result result = read_bytes(build_single_packet_file((struct encapsulation){
        LINK_ETHERNET, JOIN(build_request_frame(7), parse_hex("0000 deadbeef"))}));
    assert_requests(&result, 7, 1);
}

TEST_EACH(big_tcp_takes_its_length_from_the_frame, 2)
{
    static const uint8_t value[200000];
    const struct bytes segment = build_tcp(1, (struct bytes){value, sizeof value});
    const struct bytes packet = _i ? build_ipv6(0, JOIN(parse_hex("0600 c204 00030d60"), segment))
                                   : build_ipv4(IPPROTO_TCP, segment);
    const struct read_result result =
        read_bytes(build_single_packet_file((struct encapsulation){LINK_RAW, packet}));
    ck_assert_uint_eq(result.segment_count, 1);
    ck_assert_uint_eq(result.segments->captured, sizeof value);
}

static struct bytes build_fragment_record(bool is_ipv6, uint16_t identification,
                                          struct bytes datagram, size_t index)
{
    const size_t offset = index * 8;
    const bool is_last = offset + 8 >= datagram.size;
    const struct bytes part = slice_bytes(datagram, offset, offset + 8);
    return build_pcap_record(
        START_TIME,
        is_ipv6
            ? build_ipv6(
                  44, JOIN(parse_hex("0600 %04zx %08x", offset | !is_last, identification), part))
            : build_ipv4_fragment(IPPROTO_TCP, identification, offset, is_last, part));
}

TEST_EACH(reordered_and_duplicated_fragments_give_one_segment, 40)
{
    enum { FRAGMENT_COUNT = 5 };
    struct random random = {.seed = (uint64_t)_i};
    struct bytes file = build_pcap_header(LINK_RAW);
    for (uint16_t sequence = 0; sequence < 3; sequence++) {
        const struct bytes datagram = build_tcp(sequence, bytes_from_string(REQUEST));
        for (unsigned sent_mask = 0; sent_mask != (1U << FRAGMENT_COUNT) - 1;) {
            const size_t index = random_next_below(&random, FRAGMENT_COUNT);
            const struct bytes record = build_fragment_record(_i % 2, sequence, datagram, index);
            file = JOIN(file, record, record);
            sent_mask |= 1U << index;
        }
    }
    const struct read_result result = read_bytes(file);
    assert_requests(&result, 0, 3);
    ck_assert_uint_eq(result.status.diagnostic_count, 0);
}

TEST(reused_identification_does_not_complete_an_older_datagram)
{
    struct bytes file = build_pcap_header(LINK_RAW);
    for (size_t i = 0; i < 5; i++)
        if (i != 2)
            file = JOIN(file, build_fragment_record(
                                  false, 1, build_tcp(1, bytes_from_string("fourteen bytes")), i));
    for (size_t i = 0; i < 5; i++)
        file = JOIN(file,
                    build_fragment_record(false, 1, build_tcp(2, bytes_from_string(REQUEST)), i));
    const struct read_result result = read_bytes(file);
    assert_requests(&result, 2, 1);
    assert_contains(get_diagnostic(&result, "fragments-missing"), "1 IP datagram");
}

TEST_EACH(filter_applies_to_each_link_type, 7)
{
    const struct bytes file =
        build_single_packet_file(get_encapsulation((int[]){0, 1, 5, 7, 9, 10, 11}[_i]));
    struct read_result result =
        read_with_options(file, (struct source_options){.filter = "tcp port 6379"});
    assert_requests(&result, 7, 1);
    result = read_with_options(file, (struct source_options){.filter = "tcp port 80"});
    assert_contains(result.status.other_traffic, "matches the filter");
}

TEST(invalid_filter_is_named_in_the_error)
{
    const struct bytes file = build_single_packet_file(get_encapsulation(10));
    assert_contains(read_with_options(file, (struct source_options){.filter = "tcp prot 1"}).error,
                    "bad filter 'tcp prot 1'");
    assert_contains(read_with_options(file, (struct source_options){.filter = "vlan"}).error,
                    "VLAN");
}

TEST(input_without_segments_describes_its_traffic)
{
    struct read_result result = read_bytes(
        build_single_packet_file(build_tunnel(IPPROTO_UDP, build_udp(53, parse_hex("00")))));
    ck_assert_str_eq(result.status.other_traffic, "1 packet but no TCP, only UDP");
    result =
        read_bytes(build_single_packet_file((struct encapsulation){105, build_request_frame(1)}));
    assert_contains(result.status.other_traffic, "802.11");
    result = read_bytes(build_pcap_header(LINK_ETHERNET));
    ck_assert_str_eq(result.status.other_traffic, "no packets");
    result =
        read_with_options(build_single_packet_file(get_encapsulation(18)),
                          (struct source_options){.ports = (uint16_t[]){4789}, .port_count = 1});
    assert_contains(result.status.other_traffic, "ports other than");
}
