#include <fcntl.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/random.h"
#include "source/source_reader.h"
#include "support/process.h"
#include "support/requirements.h"
#include "support/temp_directory.h"
#include "support/test.h"

static struct read_result read_paths(const char *const *paths, size_t count)
{
    return read_source((struct source_options){.files = paths, .file_count = count}, NULL);
}

TEST_EACH(pcap_is_read_in_each_variant_and_byte_order, 6)
{
    const bool big_endian = _i % 2;
    const uint32_t magic = (uint32_t[]){0xa1b2c3d4, 0xa1b23c4d, 0xa1b2cd34}[_i / 2];
    const struct bytes frame = build_request_frame(1);
    const struct bytes size = encode_integer(frame.size, 4, big_endian);
    const struct read_result result = read_bytes(JOIN(
        encode_integer(magic, 4, big_endian), parse_hex("%032x", 0),
        encode_integer(0x24000001, 4, big_endian),
        encode_integer(START_TIME / SECOND, 4, big_endian), encode_integer(123456, 4, big_endian),
        size, size, parse_hex("%s", _i / 2 == 2 ? "0000000000000000" : ""), frame));
    assert_requests(&result, 1, 1);
    ck_assert_int_eq(result.segments->time, START_TIME + (_i / 2 == 1 ? 123456 : 123456000));
}

static struct bytes build_block(bool big_endian, uint32_t type, struct bytes body)
{
    const struct bytes padding = slice_bytes(parse_hex("000000"), 0, -body.size % 4);
    const struct bytes size = encode_integer(body.size + padding.size + 12, 4, big_endian);
    return JOIN(encode_integer(type, 4, big_endian), size, body, padding, size);
}

static struct bytes build_option(bool big_endian, uint16_t code, uint64_t value, size_t size)
{
    return JOIN(encode_integer(code, 2, big_endian), encode_integer(size, 2, big_endian),
                encode_integer(value, size, big_endian),
                slice_bytes(parse_hex("000000"), 0, -size % 4));
}

static struct bytes build_section(bool big_endian)
{
    return build_block(big_endian, 0x0a0d0d0a,
                       JOIN(encode_integer(0x1a2b3c4d, 4, big_endian),
                            encode_integer(1, 2, big_endian), parse_hex("0000 ffffffffffffffff")));
}

static struct bytes build_interface(bool big_endian, uint16_t link, struct bytes options)
{
    return build_block(
        big_endian, 1,
        JOIN(encode_integer(link, 2, big_endian), parse_hex("0000 00000000"), options));
}

static struct bytes build_packet_body(bool big_endian, uint64_t ticks, struct bytes frame)
{
    const struct bytes size = encode_integer(frame.size, 4, big_endian);
    return JOIN(encode_integer(ticks >> 32, 4, big_endian), encode_integer(ticks, 4, big_endian),
                size, size, frame);
}

static struct bytes build_packet_block(bool big_endian, uint32_t index, uint64_t ticks,
                                       struct bytes frame)
{
    return build_block(
        big_endian, 6,
        JOIN(encode_integer(index, 4, big_endian), build_packet_body(big_endian, ticks, frame)));
}

TEST_EACH(pcapng_is_read_with_every_block_type, 2)
{
    const bool big_endian = _i;
    const struct bytes raw = build_ipv4(IPPROTO_TCP, build_tcp(2, bytes_from_string(REQUEST)));
    const struct read_result result = read_bytes(
        JOIN(build_section(big_endian), build_interface(big_endian, LINK_ETHERNET, parse_hex(" ")),
             build_interface(big_endian, LINK_RAW,
                             JOIN(build_option(big_endian, 9, 0x8a, 1),
                                  build_option(big_endian, 14, 1700000000, 8))),
             build_block(big_endian, 10,
                         JOIN(encode_integer(0x544c534b, 4, big_endian),
                              encode_integer(5, 4, big_endian), bytes_from_string("keys\n"))),
             build_block(big_endian, 0xbad, parse_hex("00")),
             build_packet_block(big_endian, 0, START_TIME / 1000 + 5, build_request_frame(1)),
             build_packet_block(big_endian, 1, 1024 + 512, raw),
             build_block(big_endian, 5,
                         JOIN(parse_hex("%024x", 0), build_option(big_endian, 5, 2, 8),
                              build_option(big_endian, 7, 3, 8))),
             build_block(big_endian, 5,
                         JOIN(parse_hex("%024x", 0), build_option(big_endian, 5, 4, 8),
                              build_option(big_endian, 7, 3, 8))),
             build_section(!big_endian),
             build_interface(!big_endian, LINK_ETHERNET, build_option(!big_endian, 9, 9, 1)),
             build_block(
                 !big_endian, 2,
                 JOIN(parse_hex("00000000"), build_packet_body(!big_endian, START_TIME + 2 * SECOND,
                                                               build_request_frame(3)))),
             build_block(!big_endian, 3,
                         JOIN(encode_integer(build_request_frame(4).size, 4, !big_endian),
                              build_request_frame(4)))));
    assert_requests(&result, 1, 4);
    const nanos expected_offsets[] = {5 * MICROSECOND, 1500 * MILLISECOND, 2 * SECOND, 2 * SECOND};
    for (size_t i = 0; i < COUNT_OF(expected_offsets); i++)
        ck_assert_int_eq(result.segments[i].time, START_TIME + expected_offsets[i]);
    ck_assert_str_eq(result.key_log, "keys\n");
    ck_assert_uint_eq(result.status.dropped, 7);
    ck_assert(result.status.incomplete);
}

static struct bytes build_pcapng(uint32_t count)
{
    struct bytes file =
        JOIN(build_section(false), build_interface(false, LINK_ETHERNET, parse_hex(" ")));
    for (uint32_t i = 0; i < count; i++)
        file =
            JOIN(file, build_packet_block(false, 0, START_TIME / 1000 + i, build_request_frame(i)));
    return file;
}

TEST_EACH(truncated_file_gives_its_complete_packets, 2)
{
    const struct bytes file = _i ? build_pcapng(3) : build_pcap(0, 3, 1);
    const size_t header_size = (_i ? build_pcapng(0) : build_pcap(0, 0, 1)).size;
    const size_t record_size = (file.size - header_size) / 3;
    for (size_t size = header_size; size <= file.size; size++) {
        const struct read_result result = read_bytes(slice_bytes(file, 0, size));
        assert_requests(&result, 0, (size - header_size) / record_size);
        const bool is_truncated = (size - header_size) % record_size;
        ck_assert(result.status.incomplete == is_truncated);
        ck_assert((*get_diagnostic(&result, "file-cut-off") != '\0') == is_truncated);
    }
}

TEST_EACH(parser_resyncs_after_corrupt_bytes, 20)
{
    struct random random = {.seed = (uint64_t)_i};
    const struct bytes file = _i % 2 ? build_pcapng(20) : build_pcap(0, 20, 1);
    const size_t offset = (_i % 2 ? build_pcapng(5) : build_pcap(0, 5, 1)).size;
    struct bytes garbage = parse_hex("%s", _i == 0 ? "00000000 00000000 00100000 00100000" : "00");
    for (uint64_t i = random_next_below(&random, 50); i > 0; i--)
        garbage = JOIN(garbage, encode_integer(random_next(&random), 7, false));
    const struct read_result result = read_bytes(
        JOIN(slice_bytes(file, 0, offset), garbage, slice_bytes(file, offset, SIZE_MAX)));
    assert_requests(&result, 0, 20);
    assert_contains(get_diagnostic(&result, "file-damaged"), "input is damaged");
    ck_assert(result.status.incomplete);
}

TEST(concatenated_captures_are_read)
{
    const struct read_result result = read_bytes(JOIN(build_pcap(0, 3, 1), build_pcap(3, 3, 1)));
    assert_requests(&result, 0, 6);
    ck_assert(!result.status.incomplete);
}

static const char *const compressors[] = {"gzip", "zstd", "xz", "lz4", "bzip2"};

static const char *require_compressors(void)
{
    const char *missing = NULL;
    for (size_t i = 0; i < COUNT_OF(compressors) && !missing; i++)
        missing = require_program(compressors[i]);
    return missing;
}

TEST_EACH_IF(compressed_file_and_stdin_are_read, COUNT_OF(compressors), require_compressors)
{
    const struct process_result compressed =
        shell_run("%s -c <%s", compressors[_i], write_input("plain", build_pcap(0, 5000, 1)));
    const struct bytes contents = {(const uint8_t *)compressed.out, compressed.out_size};
    struct read_result result = read_bytes(contents);
    assert_requests(&result, 0, 5000);
    ck_assert(result.status.progress == 1 && !result.status.incomplete);

    ck_assert_ptr_nonnull(freopen(write_input("packed", contents), "r", stdin));
    result = read_paths(ARGV("-"), 1);
    assert_requests(&result, 0, 5000);

    result = read_bytes(slice_bytes(contents, 0, contents.size * 9 / 10));
    ck_assert(result.error || result.status.incomplete);
    assert_contains(result.error ? result.error : get_diagnostic(&result, "file-unreadable"),
                    "input");
}

TEST_IF(truncated_gzip_file_gives_its_complete_packets, require_compressors)
{
    const struct process_result compressed =
        shell_run("gzip <%s", write_input("plain", build_pcap(0, 300, 1)));
    const struct read_result result =
        read_bytes((struct bytes){(const uint8_t *)compressed.out, compressed.out_size / 2});
    ck_assert_uint_gt(result.segment_count, 100);
    assert_requests(&result, 0, result.segment_count);
    ck_assert(result.status.incomplete);
}

TEST_IF(concatenated_gzip_members_are_read, require_compressors)
{
    const struct process_result compressed =
        shell_run("gzip <%s; gzip <%s", write_input("a", build_pcap(0, 900, 1)),
                  write_input("b", build_pcap(900, 900, 1)));
    const struct read_result result =
        read_bytes((struct bytes){(const uint8_t *)compressed.out, compressed.out_size});
    assert_requests(&result, 0, 1800);
    ck_assert(!result.status.incomplete);
}

TEST(rotated_files_in_any_order_need_few_descriptors)
{
    enum { FILE_COUNT = 300 };
    const char *paths[FILE_COUNT + 2];
    for (uint32_t i = 0; i < FILE_COUNT; i++)
        paths[i] = write_input(test_printf("dump%u", i), build_pcap(i * 7 % FILE_COUNT * 4, 4, 1));
    paths[FILE_COUNT] = temp_write_file("last", "");
    paths[FILE_COUNT + 1] = paths[0];
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, 32}), 0);
    const struct read_result result = read_paths(paths, FILE_COUNT + 2);
    assert_requests(&result, 0, (size_t)FILE_COUNT * 4);
    ck_assert(!result.status.incomplete);
    ck_assert_str_eq(result.status.source, "301 files");
}

TEST(overlapping_files_are_merged_by_time)
{
    const struct read_result result = read_paths(
        ARGV(write_input("c", build_pcap(2, 4000, 3)), write_input("late", build_pcap(12000, 9, 1)),
             write_input("a", build_pcap(0, 4000, 3)), write_input("b", build_pcap(1, 4000, 3))),
        4);
    assert_requests(&result, 0, 12009);
}

static enum flow_protocol count_segment(void *context, const struct segment *segment)
{
    *(uint32_t *)context = segment->sequence + 1;
    return FLOW_REDIS;
}

TEST(pipe_is_read_without_delay_and_can_be_stopped)
{
    const char *path = temp_get_path("pipe");
    ck_assert_int_eq(mkfifo(path, 0600), 0);
    struct error error;
    struct source *source =
        source_open(&(struct source_options){.files = &path, .file_count = 1}, &error);
    uint32_t segment_count = 0;
    const struct source_sink sink = {.context = &segment_count, .handle_segment = count_segment};
    ck_assert_int_eq(source_read(source, &sink, &error), SOURCE_IDLE);

    const int writer = open(path, O_WRONLY);
    const struct bytes file = build_pcap(0, 2, 1);
    for (size_t offset = 0; offset < file.size; offset++) {
        ck_assert_int_eq(write(writer, file.data + offset, 1), 1);
        ck_assert_int_eq(source_read(source, &sink, &error), SOURCE_IDLE);
        ck_assert_int_eq(segment_count,
                         (offset + 1 >= build_pcap(0, 1, 1).size) + (offset + 1 == file.size));
    }
    source_request_stop(source);
    WAIT_UNTIL(source_read(source, &sink, &error) == SOURCE_END);
    ck_assert(source_close(source, &error));
}

TEST(invalid_input_is_rejected_with_its_cause)
{
    assert_contains(read_paths(ARGV(temp_get_path("absent")), 1).error, "No such file");
    assert_contains(read_paths(ARGV(temp_get_path(".")), 1).error, "is a directory");
    assert_contains(read_paths(ARGV("/dev/null"), 1).error, "is empty");
    assert_contains(read_bytes(parse_hex(" ")).error, "input is empty");
    assert_contains(read_bytes(bytes_from_string("hello\n")).error, "input is not a capture");
    assert_contains(read_bytes(bytes_from_string("REDIS0011")).error, "RDB");
    assert_contains(
        read_bytes(bytes_from_string("10:00:00.1 IP a.1 > b.2: Flags [S], seq 1\n")).error,
        "tcpdump -w");
    const char *valid_path = write_input("good", build_pcap(0, 1, 1));
    assert_contains(read_paths(ARGV(valid_path, temp_write_file("notes", "text")), 2).error,
                    "notes is not a capture");
}

#define LINE_1 "1700000000.000001 [0 127.0.0.1:5000] \"GET\" \"a\""
#define LINE_2 "1700000002.500000 [0 lua] \"GET\" \"b\""

TEST_EACH(monitor_log_variants_are_read, 6)
{
    const char *const logs[][2] = {
        {"\"OK\"\n\"" LINE_1 "\"\n\"" LINE_2 "\"\n", "\"" LINE_1 "\"\n\"" LINE_2 "\"\n"},
        {"OK\n" LINE_1 "\n" LINE_2 "\n", LINE_1 "\n" LINE_2 "\n"},
        {"\xef\xbb\xbf" LINE_1 "\r\n" LINE_2, LINE_1 "\r\n" LINE_2 "\n"},
        {"\n+OK\r\n+" LINE_1 "\r\n+" LINE_2 "\r\n", "+" LINE_1 "\r\n+" LINE_2 "\r\n"},
        {"Warning: Using a password\nOK\n" LINE_1 "\n\n" LINE_2 "\n", LINE_1 "\n\n" LINE_2 "\n"},
        {"5000] \"GET\" \"cut\"\n" LINE_1 "\n" LINE_2 "\n", LINE_1 "\n" LINE_2 "\n"},
    };
    const struct read_result result = read_bytes(bytes_from_string(logs[_i][0]));
    ck_assert_str_eq(result.monitor_text, logs[_i][1]);
    ck_assert(result.status.without_replies && !result.status.incomplete);
    ck_assert_uint_eq(result.status.packets, 2);
    ck_assert_int_eq(result.status.last_packet, START_TIME + 2500 * MILLISECOND);
}

TEST(utf16_monitor_log_is_read_as_utf8)
{
    struct bytes log = parse_hex("fffe");
    for (const char *character = "OK\r\n" LINE_1 "\r\n"; *character; character++)
        log = JOIN(log, encode_integer((uint8_t)*character, 2, false));
    ck_assert_str_eq(read_bytes(log).monitor_text, LINE_1 "\r\n");
    assert_contains(read_bytes(slice_bytes(log, 0, 10)).status.other_traffic, "no commands");
    assert_contains(read_bytes(parse_hex("fffe 5825 1c25 9325 ed00")).error, "PowerShell");
}

TEST(monitor_logs_are_sorted_and_limited_to_the_time_range)
{
    const char *long_line = test_printf("%s \"%0900000d\"\n", LINE_2, 0);
    const char *const *paths = ARGV(temp_write_file("a", long_line), temp_write_file("b", LINE_1));
    ck_assert(strcmp(read_paths(paths, 2).monitor_text, test_printf("%s\n%s", LINE_1, long_line)) ==
              0);
    const struct source_options early = {.files = paths, .file_count = 2, .to = "+1s"};
    ck_assert_str_eq(read_source(early, NULL).monitor_text, LINE_1 "\n");
    assert_contains(read_paths(ARGV(paths[0], write_input("c", build_pcap(0, 1, 1))), 2).error,
                    "separately");
    assert_contains(read_bytes(bytes_from_string("OK\n")).status.other_traffic, "no commands");
}
