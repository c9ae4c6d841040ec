/* The steps that every packet goes through, whether saved or live: time range, filter, dissection,
 * port selection, the sink, and -w. */
#pragma once

#include "source/clock_estimator.h"
#include "source/packet_counters.h"
#include "source/packet_filter.h"
#include "source/source.h"

struct packet_processor {
    struct source_options options;
    struct time_range time_range; /* resolved at the first packet, unless the source did so */
    struct packet_filter *filter; /* optional; set by the source, freed by the processor */
    struct pcap_writer *writer;
    struct dissector dissector;
    size_t tcp_offset; /* of the TCP header in the latest frame that had one */
    struct packet_counters counters;
    struct clock_estimator clock;
    uint8_t port_bitmap[(UINT16_MAX + 1) / 8];
};

/* `processor` is zeroed. Call packet_processor_close() whether or not this succeeds. */
bool packet_processor_init(struct packet_processor *processor, const struct source_options *options,
                           struct error *error);

/* Creates the file of `options.save_path`, if that is set. */
bool packet_processor_create_file(struct packet_processor *processor, struct error *error);

/* Fails only on a packet that `filter` or `writer` cannot be applied to. */
bool packet_processor_process(struct packet_processor *processor, const struct packet *packets,
                              size_t packet_count, const struct source_sink *sink,
                              struct error *error);

/* Writes the buffered packets of -w. */
void packet_processor_flush(struct packet_processor *processor);

/* `status` already holds the source's own fields. */
void packet_processor_get_status(const struct packet_processor *processor,
                                 struct capture_status *status);

/* Returns false if a write to `options.save_path` failed. */
bool packet_processor_close(struct packet_processor *processor, struct error *error);
