/* -w: writes the packets of Redis connections, and no others, to a pcap or pcapng file. */
#pragma once

#include "base/error.h"
#include "model/capture_status.h"
#include "model/connection.h"
#include "source/dissector.h"

struct pcap_writer;

/* `size_limit` is in bytes; 0 selects the default. A `path` that ends with .pcapng gets that
 * format, and the owners that `owners` provides. */
struct pcap_writer *pcap_writer_open(const char *path, uint64_t size_limit,
                                     struct owner_channel owners, struct error *error);

/* `dissector` holds the segment of `packet`, and `protocol` is that of its connection. */
void pcap_writer_add_packet(struct pcap_writer *writer, const struct packet *packet,
                            const struct dissector *dissector, enum flow_protocol protocol);

/* Saves `owner` before the packets that follow, if the format can. */
void pcap_writer_add_owner(struct pcap_writer *writer, const struct connection_owner *owner);

void pcap_writer_flush(struct pcap_writer *writer);
void pcap_writer_get_status(const struct pcap_writer *writer, struct capture_status *status);

/* Returns false if any write failed. */
bool pcap_writer_close(struct pcap_writer *writer, struct error *error);
