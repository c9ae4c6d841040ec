/* The line formats of `dump`. */
#pragma once

#include "base/text.h"
#include "base/units.h"
#include "model/exchange.h"

struct line_writer {
    struct text text; /* buffered lines */
    bool show_values;
    nanos cached_second; /* the second that `cached_time` was formatted for */
    struct label cached_time;
};

/* The state of a connection that its lines need. */
struct line_context {
    uint64_t round_trip; /* counts from 1 on each connection */
    uint32_t pid;        /* 0 if unknown */
    uint8_t endpoints_size;
    char endpoints[151]; /* client and server, preformatted for the line format */
};

struct line_format {
    const char *header; /* the first line, or NULL */
    /* Written before the client, between client and server, and after the server. */
    const char *endpoints_prefix, *endpoints_separator, *endpoints_suffix;
    void (*add_line)(struct line_writer *writer, const struct exchange *exchange,
                     const struct line_context *context);
};

extern const struct line_format line_format_text, line_format_jsonl, line_format_csv;

static inline bool line_has_round_trip(const struct exchange *exchange)
{
    return !(exchange->flags & (EXCHANGE_UNCERTAIN | EXCHANGE_MONITORED));
}

/* Clamped to 0, since capture timestamps can decrease. */
static inline uint64_t line_get_latency(const struct exchange *exchange)
{
    return (uint64_t)MAX(exchange_get_latency(exchange), 0);
}
