#include "source/packet_counters.h"

#include <pcap/pcap.h>
#include <stdio.h>

#include "base/text.h"

static const char *get_link_name(uint16_t link)
{
    const char *name = pcap_datalink_val_to_description(link);
    return name ? name : "unknown";
}

static void describe_no_packets(const struct packet_counters *counters,
                                const struct capture_status *status, struct text *description)
{
    if (counters->filtered_count)
        text_printf(description, "%s, none of which matches the filter",
                    format_quantity(counters->filtered_count, "packet").text);
    else if (counters->out_of_range_count)
        text_printf(description, "nothing in the chosen time; it runs from %s to %s",
                    time_range_format_time(counters->first_out_of_range_time).text,
                    time_range_format_time(counters->last_out_of_range_time).text);
    else if (status->live)
        text_printf(description, "no packets on %s", status->source);
    else
        text_add_string(description,
                        status->without_replies ? "a MONITOR log with no commands" : "no packets");
}

static void describe_no_segments(const struct packet_counters *counters, struct text *description)
{
    const uint64_t *by_content = counters->by_content;
    const struct label packets = format_quantity(counters->packet_count, "packet");
    if (counters->other_port_count)
        text_printf(description, "only %s on ports other than those chosen",
                    format_quantity(counters->other_port_count, "TCP packet").text);
    else if (by_content[CONTENT_UNKNOWN_LINK])
        text_printf(description, "only packets of an unsupported link type (%u, %s)",
                    counters->unknown_link, get_link_name(counters->unknown_link));
    else if (by_content[CONTENT_TRUNCATED])
        text_add_string(description,
                        "only packets that the snap length cut before their TCP header");
    else if (by_content[CONTENT_ENCRYPTED_TUNNEL])
        text_printf(description, "%s but no TCP; for IPsec or WireGuard, capture inside the tunnel",
                    packets.text);
    else
        text_printf(description, "%s but no TCP%s", packets.text,
                    by_content[CONTENT_UDP] == counters->packet_count ? ", only UDP" : "");
}

static void add_time_range_diagnostic(const struct time_range *range, struct capture_status *status,
                                      uint64_t out_of_range_count)
{
    capture_status_add_diagnostic(
        status, DIAGNOSTIC_INFO, "time-window", out_of_range_count,
        "Only the time from %s to %s was analyzed.",
        range->from_text ? time_range_format_time(range->from).text : "the start",
        range->to == INT64_MAX ? "the end" : time_range_format_time(range->to).text);
}

void packet_counters_get_status(const struct packet_counters *counters,
                                const struct time_range *range, struct capture_status *status)
{
    const uint64_t *by_content = counters->by_content;
    status->packets = counters->packet_count;
    status->bytes = counters->byte_count;
    status->first_packet = counters->first_time;
    status->last_packet = counters->last_time;
    if ((range->from_text || range->to_text) &&
        counters->packet_count + counters->out_of_range_count)
        add_time_range_diagnostic(range, status, counters->out_of_range_count);
    if (by_content[CONTENT_UNKNOWN_LINK])
        capture_status_add_diagnostic(
            status, DIAGNOSTIC_WARNING, "unsupported-link", by_content[CONTENT_UNKNOWN_LINK],
            "Skipped %s of link type %u (%s). Capture on an Ethernet or loopback "
            "interface, or on any.",
            format_quantity(by_content[CONTENT_UNKNOWN_LINK], "packet").text,
            counters->unknown_link, get_link_name(counters->unknown_link));
    if (by_content[CONTENT_TRUNCATED]) {
        status->incomplete = true;
        capture_status_add_diagnostic(
            status, DIAGNOSTIC_WARNING, "headers-cut", by_content[CONTENT_TRUNCATED],
            "The snap length cut off the headers of %s. Capture with tcpdump -s 0.",
            format_quantity(by_content[CONTENT_TRUNCATED], "packet").text);
    }

    struct text description = {0};
    if (counters->packet_count == 0)
        describe_no_packets(counters, status, &description);
    else if (by_content[CONTENT_TCP] == counters->other_port_count && !status->without_replies)
        describe_no_segments(counters, &description);
    if (description.size)
        snprintf(status->other_traffic, sizeof status->other_traffic, "%s",
                 text_get_string(&description));
    text_free(&description);
}
