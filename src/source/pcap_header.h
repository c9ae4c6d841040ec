/* The header of a classic pcap file with nanosecond timestamps, in host byte order. */
#pragma once

#include <pcap/pcap.h>

enum { SNAP_LENGTH = 262144 }; /* libpcap's maximum */

#define PCAP_MAGIC_NANOSECONDS 0xa1b23c4dU

static inline struct pcap_file_header pcap_header_create(uint16_t link)
{
    return (struct pcap_file_header){.magic = PCAP_MAGIC_NANOSECONDS,
                                     .version_major = PCAP_VERSION_MAJOR,
                                     .version_minor = PCAP_VERSION_MINOR,
                                     .snaplen = SNAP_LENGTH,
                                     .linktype = link};
}
