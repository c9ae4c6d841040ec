/* Parses one line of MONITOR: 1700000000.123456 [0 192.0.2.7:51234] "GET" "user:1"
 *
 * With --csv or --json, redis-cli writes the same line as one quoted string. */
#pragma once

#include "base/clock.h"
#include "decode/resp/request.h"

struct monitor_line {
    struct bytes text; /* without the outer quoting */
    nanos time;
    uint16_t database;
    struct bytes origin; /* an address and port, "unix:PATH" or "lua" */
    struct request request;
};

enum monitor_line_type {
    LINE_COMMAND,
    LINE_OTHER,   /* "OK", a blank line, a message from redis-cli */
    LINE_DAMAGED, /* part of a command's line */
};

/* Returns the digits after the decimal point of the timestamp that `text` starts with, or none. */
struct bytes monitor_line_get_fraction(struct bytes text);

/* Unquotes `text` in place, so `line` points into it. Dragonfly writes microseconds without padding
 * and then a 6; `is_dragonfly` reads such a fraction accordingly. */
enum monitor_line_type monitor_line_parse(uint8_t *text, size_t size, bool is_dragonfly,
                                          struct monitor_line *line);
