#include <arpa/inet.h>

#include <stdlib.h>
#include <sys/socket.h>

#include <unistd.h>

#include "platform/privileges.h"
#include "source/source_reader.h"
#include "support/loopback.h"
#include "support/process.h"
#include "support/requirements.h"
#include "support/temp_directory.h"
#include "support/test.h"

struct test_capture {
    struct source *source;
    uint16_t port;
    int client, server;
    uint64_t payload_bytes;
    struct capture_status status;
};

static enum flow_protocol count_payload(void *context, const struct segment *segment)
{
    ((struct test_capture *)context)->payload_bytes += segment->captured;
    return FLOW_REDIS;
}

/* Opens a loopback connection, and captures its port on `interface`. */
static struct test_capture start_capture(const char *interface)
{
    struct sockaddr_in address = get_loopback_address(0);
    socklen_t size = sizeof address;
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    ck_assert(bind(listener, (struct sockaddr *)&address, size) == 0 && listen(listener, 1) == 0 &&
              getsockname(listener, (struct sockaddr *)&address, &size) == 0);
    struct test_capture capture = {.port = ntohs(address.sin_port)};
    struct error error;
    capture.source = source_open(
        &(struct source_options){.interface = interface, .ports = &capture.port, .port_count = 1},
        &error);
    ck_assert_msg(capture.source, "%s", error.message);
    capture.client = socket(AF_INET, SOCK_STREAM, 0);
    ck_assert_int_eq(connect(capture.client, (struct sockaddr *)&address, size), 0);
    capture.server = accept(listener, NULL, NULL);
    return capture;
}

static void finish_capture(struct test_capture *capture)
{
    source_request_stop(capture->source);
    struct error error;
    const struct source_sink sink = {.context = capture, .handle_segment = count_payload};
    enum source_status status = SOURCE_MORE;
    while (status == SOURCE_MORE || status == SOURCE_IDLE)
        status = source_read(capture->source, &sink, &error);
    ck_assert_int_eq(status, SOURCE_END);
    source_get_status(capture->source, &capture->status);
    ck_assert(source_close(capture->source, &error));
}

static void exchange_bytes(const struct test_capture *capture, int round_trip_count)
{
    char byte = 'x';
    for (int i = 0; i < round_trip_count; i++)
        if (write(capture->client, &byte, 1) != 1 || read(capture->server, &byte, 1) != 1 ||
            write(capture->server, &byte, 1) != 1 || read(capture->client, &byte, 1) != 1)
            ck_abort_msg("the connection failed");
}

TEST_EACH_IF(stop_request_drains_the_kernel_ring, 2, require_capture)
{
    struct test_capture capture = start_capture(_i ? "any" : "lo");
    exchange_bytes(&capture, 5000);
    finish_capture(&capture);
    ck_assert_uint_eq(capture.payload_bytes, 10000);
    ck_assert_uint_eq(capture.status.dropped, 0);
    ck_assert(capture.status.live && !capture.status.incomplete);
}

TEST_IF(ring_overflow_is_reported, require_capture)
{
    static char block[32768];
    struct test_capture capture = start_capture("lo");
    for (int i = 0; i < 5000; i++)
        if (write(capture.client, block, sizeof block) != sizeof block ||
            recv(capture.server, block, sizeof block, MSG_WAITALL) != sizeof block)
            ck_abort_msg("the connection failed");
    finish_capture(&capture);
    ck_assert_uint_gt(capture.status.dropped, 0);
    ck_assert(capture.status.incomplete);
    ck_assert_str_eq(capture.status.diagnostics[0].code, "kernel-drops");
}

static const char *require_free_tunnel_port(void)
{
    const struct sockaddr_in address = get_loopback_address(4789);
    const int probe = socket(AF_INET, SOCK_DGRAM, 0);
    const bool is_free = bind(probe, (const struct sockaddr *)&address, sizeof address) == 0;
    close(probe);
    return is_free ? require_capture() : "UDP port 4789 is in use";
}

TEST_IF(port_is_matched_inside_a_tunnel, require_free_tunnel_port)
{
    const struct sockaddr_in address = get_loopback_address(4789);
    const int tunnel = socket(AF_INET, SOCK_DGRAM, 0);
    WAIT_UNTIL(bind(tunnel, (const struct sockaddr *)&address, sizeof address) == 0);
    struct test_capture capture = start_capture("lo");
    const struct bytes frame = build_request_frame(1);
    for (unsigned port = capture.port; port <= capture.port + 1U; port++) {
        const struct bytes datagram =
            JOIN(parse_hex("08000000 00002a00"), slice_bytes(frame, 0, 36),
                 encode_integer(port, 2, true), slice_bytes(frame, 38, SIZE_MAX));
        ck_assert_int_gt(sendto(tunnel, datagram.data, datagram.size, 0,
                                (const struct sockaddr *)&address, sizeof address),
                         0);
    }
    finish_capture(&capture);
    ck_assert_uint_eq(capture.payload_bytes, strlen(REQUEST));
}

TEST(permission_error_suggests_setcap)
{
    struct error error;
    unsetenv("SUDO_UID");
    ck_assert(privileges_drop(&error));
    ck_assert_ptr_null(source_open(&(struct source_options){.interface = "lo"}, &error));
    assert_contains(error.message, "setcap cap_net_raw");
}

TEST(unknown_interface_error_lists_the_interfaces)
{
    assert_contains(read_source((struct source_options){.interface = "nosuch0"}, NULL).error,
                    "choose from any, lo");
}

TEST_IF(duration_ends_an_idle_capture, require_capture)
{
    const struct read_result result = read_source(
        (struct source_options){.interface = "lo", .filter = "len = 1", .duration = MILLISECOND},
        NULL);
    ck_assert_str_eq(result.status.other_traffic, "no packets on lo");
}
