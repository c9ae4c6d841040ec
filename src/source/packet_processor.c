#include "source/packet_processor.h"

#include "source/file/pcapng.h"
#include "source/pcap_writer.h"

/* Enough packets to cover the latency of a cache miss. */
enum { LOOKAHEAD_PACKETS = 3 };

bool packet_processor_init(struct packet_processor *processor, const struct source_options *options,
                           struct error *error)
{
    processor->options = *options;
    processor->time_range = (struct time_range){.from_text = options->from, .to_text = options->to};
    for (size_t i = 0; i < options->port_count; i++)
        processor->port_bitmap[options->ports[i] / 8] |= (uint8_t)(1U << options->ports[i] % 8);
    return time_range_validate(&processor->time_range, error);
}

bool packet_processor_create_file(struct packet_processor *processor, struct error *error)
{
    const struct source_options *options = &processor->options;
    if (options->save_path)
        processor->writer =
            pcap_writer_open(options->save_path, options->save_limit, options->owners, error);
    return !options->save_path || processor->writer;
}

static bool is_selected_port(const struct packet_processor *processor, uint16_t port)
{
    return processor->port_bitmap[port / 8] >> port % 8 & 1;
}

static inline bool check_time_range(struct packet_processor *processor, const struct packet *packet)
{
    struct time_range *range = &processor->time_range;
    if (UNLIKELY(!range->is_resolved))
        time_range_resolve(range, packet->time);
    if (LIKELY(packet->time >= range->from && packet->time <= range->to))
        return true;
    struct packet_counters *counters = &processor->counters;
    if (counters->out_of_range_count++ == 0)
        counters->first_out_of_range_time = packet->time;
    counters->last_out_of_range_time = packet->time;
    return false;
}

static inline void count_packet(struct packet_counters *counters, const struct packet *packet)
{
    if (UNLIKELY(counters->packet_count++ == 0 || packet->time < counters->first_time))
        counters->first_time = packet->time;
    counters->last_time = MAX(counters->last_time, packet->time);
    counters->byte_count += packet->length;
}

static inline void forward_frame(struct packet_processor *processor, const struct packet *packet,
                                 const struct source_sink *sink)
{
    struct packet_counters *counters = &processor->counters;
    count_packet(counters, packet);
    const enum frame_content content = dissector_parse_packet(&processor->dissector, packet);
    counters->by_content[content]++;
    if (UNLIKELY(content != CONTENT_TCP)) {
        if (content == CONTENT_UNKNOWN_LINK)
            counters->unknown_link = packet->link;
        return;
    }
    if (LIKELY(!processor->dissector.reassembled))
        processor->tcp_offset = (size_t)(processor->dissector.tcp_header - packet->data);
    const struct segment *segment = &processor->dissector.segment;
    if (processor->options.port_count && !is_selected_port(processor, segment->source.port) &&
        !is_selected_port(processor, segment->destination.port)) {
        counters->other_port_count++;
        return;
    }
    if (UNLIKELY(!processor->clock.is_precise))
        clock_estimator_add_sample(&processor->clock, packet->time,
                                   segment->length ? segment->source.port : 0,
                                   packet->link == LINK_NFLOG);
    const enum flow_protocol protocol = sink->handle_segment(sink->context, segment);
    if (processor->writer)
        pcap_writer_add_packet(processor->writer, packet, &processor->dissector, protocol);
}

static void forward_owner(struct packet_processor *processor, struct bytes block_body)
{
    const struct connection_owner owner = pcapng_parse_owner(block_body);
    const struct owner_channel *owners = &processor->options.owners;
    if (owners->add_owner)
        owners->add_owner(owners->context, &owner);
    if (processor->writer)
        pcap_writer_add_owner(processor->writer, &owner);
}

static bool process_text(struct packet_processor *processor, const struct packet *packet,
                         const struct source_sink *sink, struct error *error)
{
    const struct bytes text = {packet->data, packet->captured};
    if (packet->kind == PACKET_KEY_LOG) {
        sink->handle_key_log(sink->context, text);
        return true;
    }
    if (packet->kind == PACKET_OWNER) {
        forward_owner(processor, text);
        return true;
    }
    if (processor->filter || processor->writer)
        return error_set(error, "%s needs packets, and a MONITOR log has none",
                         processor->filter ? "-f" : "-w");
    if (!check_time_range(processor, packet))
        return true;
    if (packet->kind == PACKET_MONITOR_LINE) {
        count_packet(&processor->counters, packet);
        /* The server reads its clock for each line, so each counts as a sender of its own. */
        if (!processor->clock.is_precise)
            clock_estimator_add_sample(&processor->clock, packet->time,
                                       (uint32_t)processor->counters.packet_count, false);
    } else {
        processor->counters.byte_count += packet->length;
    }
    sink->handle_monitor_text(sink->context, text);
    return true;
}

static inline bool process_frame(struct packet_processor *processor, const struct packet *packet,
                                 const struct source_sink *sink, struct error *error)
{
    if (!check_time_range(processor, packet))
        return true;
    const enum filter_result result =
        processor->filter ? packet_filter_apply(processor->filter, packet, error) : FILTER_ACCEPT;
    if (result == FILTER_ACCEPT)
        forward_frame(processor, packet, sink);
    else
        processor->counters.filtered_count++;
    return result != FILTER_ERROR;
}

/* Assumes that `packet` has the headers of the latest segment. A wrong guess costs only time. */
static inline void announce_packet(const struct packet_processor *processor,
                                   const struct packet *packet, const struct source_sink *sink)
{
    if (sink->announce_ports && processor->tcp_offset + 2 * sizeof(uint16_t) <= packet->captured) {
        const uint8_t *ports = packet->data + processor->tcp_offset;
        sink->announce_ports(sink->context, read_be16(ports), read_be16(ports + sizeof(uint16_t)));
    }
}

bool packet_processor_process(struct packet_processor *processor, const struct packet *packets,
                              size_t packet_count, const struct source_sink *sink,
                              struct error *error)
{
    for (size_t i = 0; i < packet_count; i++) {
        const struct packet *packet = &packets[i];
        if (i + LOOKAHEAD_PACKETS < packet_count)
            announce_packet(processor, packet + LOOKAHEAD_PACKETS, sink);
        if (!(LIKELY(packet->kind == PACKET_FRAME) ? process_frame(processor, packet, sink, error)
                                                   : process_text(processor, packet, sink, error)))
            return false;
    }
    return true;
}

void packet_processor_flush(struct packet_processor *processor)
{
    if (processor->writer)
        pcap_writer_flush(processor->writer);
}

void packet_processor_get_status(const struct packet_processor *processor,
                                 struct capture_status *status)
{
    packet_counters_get_status(&processor->counters, &processor->time_range, status);
    clock_estimator_get_status(&processor->clock, status);
    const uint64_t incomplete_count = processor->dissector.fragments.incomplete_count;
    if (status->finished && incomplete_count)
        capture_status_add_diagnostic(status, DIAGNOSTIC_INFO, "fragments-missing",
                                      incomplete_count,
                                      "Fragments are missing from %s. A capture filter on ports "
                                      "passes only the first fragment of each.",
                                      format_quantity(incomplete_count, "IP datagram").text);
    if (processor->writer)
        pcap_writer_get_status(processor->writer, status);
}

bool packet_processor_close(struct packet_processor *processor, struct error *error)
{
    if (processor->filter)
        packet_filter_free(processor->filter);
    dissector_free(&processor->dissector);
    return !processor->writer || pcap_writer_close(processor->writer, error);
}
