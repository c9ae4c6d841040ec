/* 14:03:07.123456 192.0.2.10:50412 > 192.0.2.20:6379 +   1.052 ms GET user:1 -> string, 31 B */
#include "privacy/privacy.h"
#include "report/dump/line.h"
#include "report/timestamp.h"

enum { TIME_PREFIX_SIZE = sizeof "14:03:07" - 1, MILLISECOND_DIGITS = 4 };

static void add_time(struct line_writer *writer, nanos time)
{
    time = MAX(time, 0);
    if (time / SECOND != writer->cached_second || !writer->cached_time.text[0]) {
        writer->cached_second = time / SECOND;
        writer->cached_time = format_time_of_day(time, 1);
    }
    text_add_bytes(&writer->text, writer->cached_time.text, TIME_PREFIX_SIZE + 1);
    text_add_digits(&writer->text, (uint64_t)(time % SECOND / MICROSECOND), 6);
}

static char get_round_trip_marker(const struct exchange *exchange)
{
    if (!line_has_round_trip(exchange))
        return '?';
    return exchange->flags & EXCHANGE_STARTS_ROUND_TRIP ? '+' : '|';
}

static void add_latency(struct text *text, const struct exchange *exchange)
{
    if (!exchange_has_reply(exchange)) {
        text_add_string(text, "           - ");
        return;
    }
    const uint64_t microseconds = line_get_latency(exchange) / MICROSECOND;
    const size_t digits = decimal_count_digits(microseconds / 1000);
    text_add_string(text, "     ");
    text->size -= MIN(digits, MILLISECOND_DIGITS);
    text_add_digits(text, microseconds / 1000, digits);
    text_add_char(text, '.');
    text_add_digits(text, microseconds % 1000, 3);
    text_add_string(text, " ms ");
}

static const char *get_no_reply_reason(const struct exchange *exchange)
{
    if (exchange->flags & EXCHANGE_IN_SCRIPT)
        return " (in a script)";
    if (exchange->flags & EXCHANGE_MONITORED)
        return "";
    if (exchange->flags & EXCHANGE_NO_REPLY_EXPECTED)
        return " (no reply due)";
    return exchange->flags & EXCHANGE_ABANDONED ? " (closed before the reply)" : " (no reply seen)";
}

static void add_line(struct line_writer *writer, const struct exchange *exchange,
                     const struct line_context *context)
{
    struct text *text = &writer->text;
    add_time(writer, exchange->sent_at);
    text_add_bytes(text, context->endpoints, context->endpoints_size);
    text_add_char(text, get_round_trip_marker(exchange));
    add_latency(text, exchange);
    privacy_add_request(text, exchange, writer->show_values);
    if (exchange_has_reply(exchange)) {
        text_add_string(text, " -> ");
        privacy_add_reply(text, exchange, writer->show_values);
    } else {
        text_add_string(text, get_no_reply_reason(exchange));
    }
    text_add_char(text, '\n');
}

const struct line_format line_format_text = {.endpoints_prefix = " ",
                                             .endpoints_separator = " > ",
                                             .endpoints_suffix = " ",
                                             .add_line = add_line};
