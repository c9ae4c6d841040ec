/* Builds the TCP segments of scripted Redis traffic, as captured at the clients.
 *
 *     struct capture_builder builder = {.rtt = MILLISECOND};
 *     struct test_connection *connection = builder_open_connection(&builder, NULL, NULL);
 *     builder_add_call(connection, "$1\r\nv\r\n", "GET user:%d", 7);
 *     builder_send_commands(connection, "INCR a\nINCR b");
 *     builder_advance_time(&builder, 3 * MILLISECOND);
 *     builder_send_reply(connection, ":1\r\n:1\r\n");
 *     builder_save_pcap(&builder, path);
 */
#pragma once

#include "base/arena.h"
#include "decode/decoder.h"
#include "tcp/flow_table.h"

#define CAPTURE_START_TIME (INT64_C(1700000000) * SECOND)

struct capture_builder {
    nanos rtt;
    size_t segment_size; /* longer writes are split; 0 for 1,448 */
    /* If set, receives each segment instead of `segments`. */
    struct flow_table *flow_table;

    nanos elapsed;
    struct segment *segments;
    size_t count, capacity;
    uint32_t connection_count;
    struct arena arena;
};

enum peer_role { PEER_CLIENT, PEER_SERVER };

struct test_connection {
    struct capture_builder *builder;
    struct endpoint ends[2];    /* indexed by enum peer_role */
    uint32_t sent[2], acked[2]; /* each peer's next sequence and acknowledgement number */
    uint16_t windows[2];
    bool manual_acks; /* only the test advances `acked` */
};

/* `client` is like "192.0.2.10:40000", or NULL for a new port of that host. `server` is NULL for
 * 192.0.2.1:6379. The handshake takes one RTT. */
struct test_connection *builder_open_connection(struct capture_builder *builder, const char *client,
                                                const char *server);
/* The same for a connection that was opened before the capture began. */
struct test_connection *builder_join_connection(struct capture_builder *builder, const char *client,
                                                const char *server);

/* One client write, with a command per line of `format`, quoted as in redis-cli. Takes no time. */
void builder_send_commands(struct test_connection *connection, const char *format, ...)
    PRINTF_LIKE(2, 3);
/* One server write of raw RESP. Takes no time. */
void builder_send_reply(struct test_connection *connection, const char *format, ...)
    PRINTF_LIKE(2, 3);
/* Sends the commands of `format`, then `reply` one RTT later, then advances 10 microseconds. */
void builder_add_call(struct test_connection *connection, const char *reply, const char *format,
                      ...) PRINTF_LIKE(3, 4);

void builder_send_bytes(struct test_connection *connection, enum peer_role role,
                        struct bytes bytes);
/* Sends a segment without payload: TCP_ACK, TCP_FIN or TCP_RST. */
void builder_send_flag(struct test_connection *connection, enum peer_role role, enum tcp_flag flag);
/* Sends a FIN from `role`, and one from its peer an RTT later. */
void builder_close_connection(struct test_connection *connection, enum peer_role role);

void builder_advance_time(struct capture_builder *builder, nanos duration);
/* Adds `segment` unchanged, with a copy of its payload. */
void builder_add_segment(struct capture_builder *builder, const struct segment *segment);

/* Writes a pcap file of raw IPv4 packets to `path`. */
void builder_save_pcap(const struct capture_builder *builder, const char *path);

void builder_free(struct capture_builder *builder);

/* Creates a builder with an RTT of 1 ms, and opens 192.0.2.10:50000 to 192.0.2.20:6379 in it. */
struct test_connection *builder_begin_capture(void);
/* Saves and frees the builder of `connection`. Returns the path of the pcap file. */
const char *builder_finish_capture(struct test_connection *connection);
