#include <netinet/in.h>
#include <sys/stat.h>

#include "source/source_reader.h"
#include "support/temp_directory.h"
#include "support/test.h"

static struct read_result read_and_save(struct bytes contents, uint64_t limit,
                                        segment_classifier *classify)
{
    const char *input = write_input("input", contents);
    return read_source((struct source_options){.files = &input,
                                               .file_count = 1,
                                               .save_path = temp_get_path("saved"),
                                               .save_limit = limit},
                       classify);
}

static struct read_result read_saved(void)
{
    const char *path = temp_get_path("saved");
    return read_source((struct source_options){.files = &path, .file_count = 1}, NULL);
}

/* IPv4 is FLOW_REDIS and IPv6 is FLOW_OTHER. */
static enum flow_protocol classify_after_three_segments(const struct segment *segment)
{
    if (segment->sequence < 3)
        return FLOW_UNDECIDED;
    return segment->source.address.bytes[0] == 0 ? FLOW_REDIS : FLOW_OTHER;
}

TEST(only_redis_flows_are_saved_from_their_first_packet)
{
    struct bytes file = build_pcap_header(LINK_RAW);
    for (uint32_t i = 0; i < 6; i++)
        file = JOIN(
            file,
            build_pcap_record(START_TIME,
                              build_ipv6(IPPROTO_TCP, build_tcp(i, bytes_from_string("private")))),
            build_pcap_record(START_TIME,
                              build_ipv4(IPPROTO_TCP, build_tcp(i, bytes_from_string(REQUEST)))));
    ck_assert_uint_eq(read_and_save(file, 0, classify_after_three_segments).segment_count, 12);
    const struct read_result saved = read_saved();
    assert_requests(&saved, 0, 6);
}

TEST(file_has_mode_0600_and_ends_at_its_size_limit)
{
    ck_assert_int_eq(chmod(temp_write_file("saved", "older and readable by all"), 0644), 0);
    const struct read_result result =
        read_and_save(build_pcap(0, 100, 1), build_pcap(0, 10, 1).size + 5, NULL);
    assert_requests(&result, 0, 100);
    assert_contains(get_diagnostic(&result, "save-limit"), "90 packets");
    const struct read_result saved = read_saved();
    assert_requests(&saved, 0, 10);
    ck_assert(!saved.status.incomplete);
    struct stat status;
    ck_assert_int_eq(stat(temp_get_path("saved"), &status), 0);
    ck_assert_uint_eq(status.st_mode & 0777, 0600);
}

TEST(failed_write_is_an_error)
{
    const struct source_options options = {.save_path = "/dev/full"};
    assert_contains(read_with_options(build_pcap(0, 3, 1), options).error, "No space left");
}
