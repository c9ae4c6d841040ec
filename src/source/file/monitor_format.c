/* A saved `redis-cli monitor` log. Each line becomes a packet with the line's time, so that logs
 * are sorted, merged and limited to a time range like captures. decode/monitor parses the lines. */
#include "base/bytes.h"
#include "base/cursor.h"
#include "source/file/file_format.h"

enum {
    MAX_TIMESTAMP_SIZE = 32,  /* bytes of a line that parse_timestamp() needs */
    MAX_PREAMBLE_SIZE = 4096, /* bytes before the first command */
};

/* Parses the `1700000000.123456 [` that begins a line. It follows a + in raw RESP, and a quote in
 * the output of `redis-cli --csv` and `--json`. */
static bool parse_timestamp(struct bytes line, nanos *time)
{
    struct cursor cursor =
        cursor_from_bytes(bytes_slice(line, 0, MIN(line.size, MAX_TIMESTAMP_SIZE)));
    nanos timestamp = 0;
    if (!cursor_consume_byte(&cursor, '+'))
        cursor_consume_byte(&cursor, '"');
    if (!cursor_parse_timestamp(&cursor, &timestamp) || timestamp < SECOND ||
        timestamp / SECOND == UINT32_MAX || !cursor_consume_byte(&cursor, ' ') ||
        !cursor_consume_byte(&cursor, '['))
        return false;
    *time = timestamp;
    return true;
}

/* Includes the line terminator. Returns all of `input` if it has none. */
static struct bytes get_first_line(struct bytes input)
{
    const uint8_t *end = bytes_find_line_end(input);
    return (struct bytes){input.data, end ? (size_t)(end + 1 - input.data) : input.size};
}

/* The first command may follow "OK", warnings of redis-cli, or the end of a truncated line. */
static enum format_match detect_format(struct bytes prefix)
{
    size_t offset = 0;
    while (offset < MIN(prefix.size, MAX_PREAMBLE_SIZE)) {
        const struct bytes line = get_first_line(bytes_slice_from(prefix, offset));
        nanos time;
        if (parse_timestamp(bytes_strip_bom(line), &time))
            return FORMAT_MATCH;
        if (memchr(line.data, '\0', line.size))
            return FORMAT_MISMATCH;
        offset += line.size;
    }
    return offset < MAX_PREAMBLE_SIZE ? FORMAT_NEEDS_MORE_INPUT : FORMAT_MISMATCH;
}

static size_t parse_records(struct file_parser *parser, struct bytes input)
{
    size_t consumed = 0;
    while (parser->packet_count < PACKETS_PER_PARSE && consumed < input.size) {
        struct bytes line = get_first_line(bytes_slice_from(input, consumed));
        const bool is_complete =
            line.data[line.size - 1] == '\n' || line.data[line.size - 1] == '\r';
        if (!is_complete && !parser->in_line && line.size < MAX_TIMESTAMP_SIZE + 3)
            break;
        consumed += line.size;
        if (!parser->in_line)
            line = bytes_strip_bom(line);
        const bool has_timestamp = !parser->in_line && parse_timestamp(line, &parser->time);
        parser->in_line = !is_complete;
        if (parser->time == 0)
            continue;
        parser->packets[parser->packet_count++] =
            (struct packet){.time = parser->time,
                            .data = line.data,
                            .captured = (uint32_t)line.size,
                            .length = (uint32_t)line.size,
                            .kind = has_timestamp ? PACKET_MONITOR_LINE : PACKET_MONITOR_REST};
    }
    return consumed;
}

const struct file_format monitor_format = {detect_format, parse_records};
