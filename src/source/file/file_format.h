/* The file formats. Each parser works in place on the part of the file that is in memory. */
#pragma once

#include "source/packet.h"

enum {
    PACKETS_PER_PARSE = 64,
    MAX_PACKET_SIZE = 4 << 20, /* BIG TCP packets, the largest in use, stay under 512 KiB */
};

struct capture_interface {
    uint16_t link;
    uint32_t snap_length;
    uint64_t ticks_per_second;
    nanos tick; /* 0 unless a tick is a whole number of nanoseconds */
    int64_t offset_seconds;
    uint64_t dropped_by_statistics, dropped_by_packets;
};

/* Start from {0}. */
struct file_parser {
    struct packet packets[PACKETS_PER_PARSE]; /* their data points into the parsed bytes */
    size_t packet_count;
    nanos time; /* of the latest packet */
    bool big_endian;
    bool resyncing;         /* searching for the next record after corrupt bytes */
    uint64_t skipped_bytes; /* that belong to no record */
    uint64_t dropped_count; /* packets that the capturing program reports as dropped */

    struct capture_interface *interfaces; /* classic pcap has one */
    size_t interface_count, interface_capacity;
    size_t record_header_size; /* classic pcap */
    bool in_line;              /* MONITOR log: the latest packet ended in the middle of a line */
};

enum format_match { FORMAT_MISMATCH, FORMAT_MATCH, FORMAT_NEEDS_MORE_INPUT };

struct file_format {
    enum format_match (*detect_format)(struct bytes prefix);
    /* Appends to `parser->packets`. Returns the bytes consumed: 0 if `input` is too short. */
    size_t (*parse_records)(struct file_parser *parser, struct bytes input);
};

extern const struct file_format pcap_format, pcapng_format, monitor_format;

/* Skips one byte at which no valid record starts. Returns the bytes consumed. */
static inline size_t file_parser_skip_byte(struct file_parser *parser)
{
    parser->resyncing = true;
    parser->skipped_bytes++;
    return 1;
}
