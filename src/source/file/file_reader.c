#include "source/file/file_reader.h"

#include <stdlib.h>

#include "base/memory.h"

struct file_reader *file_reader_create(int descriptor, const char *name)
{
    struct file_reader *reader = NEW(struct file_reader);
    reader->name = name;
    input_open(&reader->input, descriptor);
    return reader;
}

static const char *describe_unknown_format(const struct input *input)
{
    static const struct {
        const char *prefix, *description;
    } formats[] = {
        {"PK\3\4", "it is a zip archive; unpack it first"},
        {"REDIS0", "it is an RDB snapshot, which holds data and no traffic"},
        {"GMBU", "it is in Network Monitor's format; convert it with editcap"},
        {"snoop", "it is in snoop's format; convert it with editcap"},
        {"version https://git-lfs", "it is a Git LFS pointer; fetch the file with git lfs pull"},
        {"tcpdump: ", "it begins with tcpdump's messages; use ssh without -t, and no 2>&1"},
        {"{", "it looks like JSON"},
    };
    enum { TAR_MAGIC_OFFSET = 257 };
    const struct bytes content = input_get_unread(input);
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (bytes_has_prefix(content, formats[i].prefix))
            return formats[i].description;
    if (bytes_has_prefix(bytes_slice_from(content, MIN(content.size, TAR_MAGIC_OFFSET)), "ustar"))
        return "it is a tar archive; unpack it first";
    if (memmem(content.data, content.size, ": Flags [", 9))
        return "it is the text that tcpdump prints; capture with tcpdump -w FILE";
    if (input->encoding == ENCODING_UTF16)
        return "it is UTF-16 text, but no MONITOR log; PowerShell's > and | corrupt a capture";
    return "expected pcap, pcapng or the output of redis-cli monitor";
}

/* redis-cli prints only the reply to MONITOR if the server runs no command. */
static bool is_empty_monitor_log(struct bytes content)
{
    static const char *const replies[] = {"OK\n", "OK\r\n", "\"OK\"\n", "\"OK\"\r\n"};
    for (size_t i = 0; i < COUNT_OF(replies); i++)
        if (bytes_equal_ignore_case(bytes_strip_bom(content), replies[i]))
            return true;
    return false;
}

/* Leaves `reader->format` NULL if detection needs more input, or if the file is empty. */
static bool select_format(struct file_reader *reader, struct error *error)
{
    const struct file_format *const formats[] = {&pcap_format, &pcapng_format, &monitor_format};
    const struct bytes prefix = input_get_unread(&reader->input);
    bool needs_more_input = false;
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        const enum format_match match = formats[i]->detect_format(prefix);
        needs_more_input |= match == FORMAT_NEEDS_MORE_INPUT;
        if (match == FORMAT_MATCH) {
            reader->format = formats[i];
            return true;
        }
    }
    if (needs_more_input && !reader->at_eof)
        return true;
    if (prefix.size == 0) {
        const char *cause = reader->input.error.message;
        return !*cause || reader->input.decompressor ||
               error_set(error, "cannot read %s: %s", reader->name, cause);
    }
    if (!is_empty_monitor_log(prefix))
        return error_set(error, "%s is not a capture: %s", reader->name,
                         describe_unknown_format(&reader->input));
    reader->format = &monitor_format;
    return true;
}

static void parse_unread_bytes(struct file_reader *reader)
{
    size_t consumed = 1;
    while (consumed && reader->parser.packet_count == 0) {
        consumed = reader->format->parse_records(&reader->parser, input_get_unread(&reader->input));
        reader->input.position += consumed;
    }
}

/* Adds a missing final line feed, so that the last line is not joined to the next log's first. */
static void finish_monitor_log(struct file_reader *reader)
{
    struct file_parser *parser = &reader->parser;
    const size_t unread_size = input_get_unread(&reader->input).size;
    reader->truncated |= unread_size > 0;
    reader->input.position += unread_size;
    if (parser->in_line)
        parser->packets[parser->packet_count++] = (struct packet){.time = parser->time,
                                                                  .data = (const uint8_t *)"\n",
                                                                  .captured = 1,
                                                                  .length = 1,
                                                                  .kind = PACKET_MONITOR_REST};
    parser->in_line = false;
}

/* A record that extends past the end of the file is truncated, unless valid records follow its
 * header: then its length field is corrupt. */
static void finish_capture(struct file_reader *reader)
{
    struct file_parser *parser = &reader->parser;
    const size_t unread_size = input_get_unread(&reader->input).size;
    const uint64_t skipped_bytes = parser->skipped_bytes;
    const bool was_resyncing = parser->resyncing;
    while (parser->packet_count == 0 && input_get_unread(&reader->input).size) {
        reader->input.position += file_parser_skip_byte(parser);
        parse_unread_bytes(reader);
    }
    if (parser->packet_count == 0 && !was_resyncing) {
        parser->skipped_bytes = skipped_bytes;
        reader->truncated |= unread_size > 0;
    }
}

enum read_status file_reader_read(struct file_reader *reader, bool wait, struct error *error)
{
    reader->parser.packet_count = 0;
    if (reader->format)
        parse_unread_bytes(reader);
    if (reader->parser.packet_count)
        return READ_MORE;
    if (reader->at_eof) {
        if (reader->format == &monitor_format)
            finish_monitor_log(reader);
        else if (reader->format)
            finish_capture(reader);
        return reader->parser.packet_count ? READ_MORE : READ_END;
    }
    const enum read_status status = input_fill(&reader->input, wait);
    if (status == READ_IDLE)
        return READ_IDLE;
    reader->at_eof = status == READ_END;
    return reader->format || select_format(reader, error) ? READ_MORE : READ_FAILED;
}

void file_reader_free(struct file_reader *reader)
{
    input_close(&reader->input);
    free(reader->parser.interfaces);
    free(reader);
}
