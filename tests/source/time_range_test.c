#include <stdlib.h>

#include "source/source_reader.h"
#include "source/time_range.h"
#include "support/test.h"

/* The capture starts at 23:13:20 in this zone. */
static void set_time_zone(void)
{
    setenv("TZ", "CET-1", 1);
    tzset();
}

static const struct {
    const char *text;
    nanos expected_offset;
} time_cases[] = {
    {"2023-11-14T22:13:21Z", SECOND},
    {"2023-11-14 22:13:21.25 UTC", 1250 * MILLISECOND},
    {"2023-11-14t23:13:21", SECOND},
    {"2023-11-14 23:14", 40 * SECOND},
    {"2023-11-14T17:13:21-05:00", SECOND},
    {"2023-11-15T03:43:21+0530", SECOND},
    {"2023-11-15", 2800 * SECOND},
    {"23:13:25.5", 5500 * MILLISECOND},
    {"23:13", -20 * SECOND},
    {"00:00", 2800 * SECOND},
    {"22:14Z", 40 * SECOND},
    {"1700000001.000000001", SECOND + 1},
    {"@1700000002", 2 * SECOND},
    {"+30s", 30 * SECOND},
    {"+250ms", 250 * MILLISECOND},
    {"2m", 120 * SECOND},
    {"1.5", 1500 * MILLISECOND},
};

TEST_EACH(every_time_format_is_parsed, COUNT_OF(time_cases))
{
    set_time_zone();
    struct time_range range = {.from_text = time_cases[_i].text};
    struct error error;
    ck_assert(time_range_validate(&range, &error));
    time_range_resolve(&range, START_TIME);
    ck_assert_int_eq(range.from - START_TIME, time_cases[_i].expected_offset);
}

TEST_EACH(invalid_time_is_rejected, 7)
{
    const char *const texts[] = {"",  "yesterday",     "2023-02-30", "25:00",
                                 "+", "1700000000000", "10:00 Mars"};
    struct error error;
    ck_assert(!time_range_validate(&(struct time_range){.to_text = texts[_i]}, &error));
    assert_contains(error.message, "is not a time");
}

TEST(time_range_selects_packets)
{
    set_time_zone();
    const struct bytes file = build_pcap(0, 100, 1);
    struct read_result result =
        read_with_options(file, (struct source_options){.from = "+10ms", .to = "+19ms"});
    assert_requests(&result, 10, 10);
    ck_assert_int_eq(result.status.first_packet, START_TIME + 10 * MILLISECOND);
    result = read_with_options(
        file, (struct source_options){.from = "+50ms", .duration = 4 * MILLISECOND});
    assert_requests(&result, 50, 5);
    result = read_with_options(file, (struct source_options){.from = "2024-01-01"});
    assert_contains(result.status.other_traffic, "runs from 2023-11-14T23:13:20.000+0100");
    assert_contains(
        read_with_options(file, (struct source_options){.from = "+2s", .to = "+1s"}).error,
        "is before");
}
