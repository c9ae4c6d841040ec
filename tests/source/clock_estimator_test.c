#include <netinet/in.h>

#include "base/random.h"
#include "base/text.h"
#include "source/source_reader.h"
#include "support/test.h"

enum { MESSAGE_COUNT = 400 };

struct clock_case {
    uint16_t link;
    int batch_size;      /* above 1: stamped 1 us apart, when the last one has been sent */
    nanos mean_interval; /* between messages, which alternate between two senders */
    nanos tick;          /* timestamps are rounded down to a multiple of it */
    nanos min_resolution, max_resolution;
    const char *code;
};

static struct bytes build_message(uint16_t link, uint32_t index, bool from_server)
{
    struct bytes segment = build_tcp(index, bytes_from_string(REQUEST));
    if (from_server)
        segment = JOIN(parse_hex("18eb 9c40"), slice_bytes(segment, 4, SIZE_MAX));
    const struct bytes packet = build_ipv4(IPPROTO_TCP, segment);
    return link == LINK_NFLOG ? JOIN(parse_hex("02000000 %02zx00 0900", packet.size + 4), packet)
                              : packet;
}

static struct bytes build_capture(const struct clock_case *clock)
{
    struct random random = {.seed = 1};
    struct bytes records[MESSAGE_COUNT + 1] = {build_pcap_header(clock->link)};
    nanos time = START_TIME;
    for (int i = 0; i < MESSAGE_COUNT; i++) {
        if (i % clock->batch_size == 0)
            time += clock->batch_size *
                    (clock->mean_interval / 2 +
                     (nanos)random_next_below(&random, (uint64_t)clock->mean_interval));
        records[i + 1] =
            build_pcap_record(time - time % clock->tick + i % clock->batch_size * MICROSECOND,
                              build_message(clock->link, (uint32_t)i, i % 2));
    }
    return join_bytes(records, COUNT_OF(records));
}

#define WINDOWS_TICK (15625 * MICROSECOND)

static const struct clock_case clock_cases[] = {
    {LINK_RAW, 1, 20 * MICROSECOND, MICROSECOND, 0, 0, NULL},
    {LINK_RAW, 1, 20 * MICROSECOND, 50 * MICROSECOND, 0, 0, NULL},
    {LINK_RAW, 1, 50 * MILLISECOND, MICROSECOND, 0, 0, NULL},
    {LINK_RAW, 100, MILLISECOND, MICROSECOND, 0, 0, NULL},
    {LINK_RAW, 1, 500 * MICROSECOND, MILLISECOND, MILLISECOND, MILLISECOND, "coarse-clock"},
    {LINK_RAW, 1, 500 * MICROSECOND, WINDOWS_TICK, WINDOWS_TICK, WINDOWS_TICK, "coarse-clock"},
    {LINK_RAW, 1, 500 * MICROSECOND, SECOND, SECOND, SECOND, "coarse-clock"},
    {LINK_NFLOG, 1, 50 * MICROSECOND, MICROSECOND, 0, 0, NULL},
    {LINK_NFLOG, 1, 500 * MICROSECOND, WINDOWS_TICK, WINDOWS_TICK, WINDOWS_TICK, NULL},
    {LINK_NFLOG, 100, 100 * MICROSECOND, MICROSECOND, 5 * MILLISECOND, 15 * MILLISECOND,
     "batched-timestamps"},
    {LINK_NFLOG, 10, SECOND, MICROSECOND, SECOND, 2 * SECOND, "batched-timestamps"},
    {LINK_NFLOG, MESSAGE_COUNT, MILLISECOND, MICROSECOND, SECOND, 2 * SECOND, "batched-timestamps"},
};

TEST_EACH(clock_resolution_is_estimated, COUNT_OF(clock_cases))
{
    const struct clock_case *clock = &clock_cases[_i];
    const struct read_result result = read_bytes(build_capture(clock));
    ck_assert_uint_eq(result.segment_count, MESSAGE_COUNT);
    ck_assert_int_ge(result.status.clock_resolution, clock->min_resolution);
    ck_assert_int_le(result.status.clock_resolution, clock->max_resolution);
    ck_assert_uint_eq(result.status.diagnostic_count, clock->max_resolution > 0);
    if (clock->code)
        ck_assert_str_ne(get_diagnostic(&result, clock->code), "");
}

TEST(equal_times_of_one_sender_or_of_few_messages_are_no_coarse_clock)
{
    struct bytes file = build_pcap_header(LINK_RAW);
    for (uint32_t i = 0; i < 100; i++)
        file = JOIN(file, build_pcap_record(START_TIME + i / 10 * MILLISECOND,
                                            build_message(LINK_RAW, i, i == 1 || i == 19)));
    ck_assert_int_eq(read_bytes(file).status.clock_resolution, 0);
}

TEST(coarse_clock_of_a_monitor_log_is_detected)
{
    struct text log = {0};
    for (int i = 0; i < 100; i++)
        text_printf(&log, "1700000000.%06d [0 127.0.0.1:5000] \"GET\" \"a\"\n", i / 10 * 4000);
    ck_assert_int_eq(read_bytes(text_get_bytes(&log)).status.clock_resolution, 4 * MILLISECOND);
    text_free(&log);
}
