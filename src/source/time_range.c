#include "source/time_range.h"

#include <stdio.h>
#include <string.h>

#include "base/ascii.h"
#include "source/packet.h"

#define HOUR (3600 * SECOND)
/* A time of day more than this before the capture's start means the next day. */
#define MAX_TIME_BEFORE_START (6 * HOUR)
/* Smaller numbers are offsets: no capture predates 1973, and none lasts three years. */
#define MIN_UNIX_TIME (100000000 * SECOND)

enum time_spec_kind { TIME_OFFSET, TIME_NUMBER, TIME_DATE, TIME_OF_DAY };

struct time_spec {
    enum time_spec_kind kind;
    nanos value; /* the offset, the number, or the fraction of a second beyond `fields` */
    struct tm fields;
    bool has_zone; /* fields.tm_gmtoff is set; otherwise the time is local */
};

static const char *parse_fraction(const char *position, nanos *fraction)
{
    if ((*position != '.' && *position != ',') || !is_digit(position[1]))
        return position;
    nanos unit = SECOND;
    for (position++; is_digit(*position); position++) {
        unit /= 10;
        *fraction += unit * (*position - '0');
    }
    return position;
}

/* Avoids strtod(): a double cannot hold a Unix time to the nanosecond. */
static bool parse_number(const char *text, struct time_spec *spec)
{
    *spec = (struct time_spec){.kind = TIME_NUMBER};
    const char *position = text + (*text == '@');
    if (!is_digit(*position))
        return false;
    for (; is_digit(*position); position++) {
        if (spec->value > MAX_TIMESTAMP / 10)
            return false;
        spec->value = spec->value * 10 + (*position - '0') * SECOND;
    }
    return *parse_fraction(position, &spec->value) == '\0';
}

static bool parse_zone(const char *position, struct time_spec *spec)
{
    position += strspn(position, " ");
    if (*position == '\0')
        return true;
    spec->has_zone = true;
    if (strcasecmp(position, "Z") == 0 || strcasecmp(position, "UTC") == 0 ||
        strcasecmp(position, "GMT") == 0)
        return true;
    position = strptime(position, "%z", &spec->fields);
    return position && *position == '\0';
}

static bool is_valid_date(struct tm fields)
{
    const int day = fields.tm_mday;
    const time_t seconds = timegm(&fields);
    return seconds >= 0 && seconds < MAX_TIMESTAMP / SECOND && fields.tm_mday == day;
}

static bool parse_calendar(const char *text, struct time_spec *spec)
{
    *spec = (struct time_spec){.kind = TIME_DATE};
    const char *position = strptime(text, "%Y-%m-%d", &spec->fields);
    if (!position) {
        *spec = (struct time_spec){.kind = TIME_OF_DAY};
        position = text;
    } else if (!is_valid_date(spec->fields)) {
        return false;
    } else if (*position == '\0') {
        return true;
    } else if (to_upper(*position) == 'T') {
        position++;
    }
    position = strptime(position, "%H:%M", &spec->fields);
    if (position && *position == ':') {
        position = strptime(position, ":%S", &spec->fields);
        position = position ? parse_fraction(position, &spec->value) : NULL;
    }
    return position && parse_zone(position, spec);
}

static bool parse_time_spec(const char *text, struct time_spec *spec)
{
    if (parse_number(text, spec) || parse_calendar(text, spec))
        return true;
    *spec = (struct time_spec){.kind = TIME_OFFSET};
    return parse_duration(text + (*text == '+'), &spec->value) && spec->value <= MAX_TIMESTAMP;
}

static nanos convert_calendar_time(const struct time_spec *spec, int day_offset)
{
    struct tm fields = spec->fields;
    fields.tm_mday += day_offset;
    fields.tm_isdst = -1;
    const time_t seconds =
        spec->has_zone ? timegm(&fields) - spec->fields.tm_gmtoff : mktime(&fields);
    return seconds * SECOND + spec->value;
}

/* Returns the first time at or after `earliest` that has the time of day of `spec`. */
static nanos find_next_time_of_day(struct time_spec spec, nanos earliest)
{
    const time_t seconds = earliest / SECOND;
    struct tm day;
    gmtime_r(&seconds, &day);
    spec.fields.tm_year = day.tm_year;
    spec.fields.tm_mon = day.tm_mon;
    spec.fields.tm_mday = day.tm_mday;
    int day_offset = -1; /* the date in the time's zone may be behind UTC's */
    while (convert_calendar_time(&spec, day_offset) < earliest)
        day_offset++;
    return convert_calendar_time(&spec, day_offset);
}

static nanos resolve_time(const char *text, nanos capture_start, nanos earliest)
{
    struct time_spec spec;
    parse_time_spec(text, &spec);
    switch (spec.kind) {
    case TIME_DATE:
        return convert_calendar_time(&spec, 0);
    case TIME_OF_DAY:
        return find_next_time_of_day(spec, earliest);
    case TIME_NUMBER:
        if (spec.value >= MIN_UNIX_TIME || *text == '@')
            return spec.value;
        break;
    case TIME_OFFSET:
        break;
    }
    return capture_start + spec.value;
}

void time_range_resolve(struct time_range *range, nanos capture_start)
{
    range->is_resolved = true;
    range->from = 0;
    range->to = INT64_MAX;
    nanos earliest = capture_start - MAX_TIME_BEFORE_START;
    if (range->from_text) {
        range->from = MIN(resolve_time(range->from_text, capture_start, earliest), MAX_TIMESTAMP);
        earliest = range->from;
    }
    if (range->to_text)
        range->to = resolve_time(range->to_text, capture_start, earliest);
    if (range->duration)
        range->to = MIN(range->to, (range->from_text ? range->from : capture_start) +
                                       MIN(range->duration, MAX_TIMESTAMP));
}

static bool validate_time(const char *option, const char *text, struct error *error)
{
    struct time_spec spec;
    return !text || parse_time_spec(text, &spec) ||
           error_set(error,
                     "%s: '%s' is not a time; write 2025-03-01T14:05:00Z, 14:05:30 (local time), "
                     "seconds since 1970, or +30s from the start of the capture",
                     option, text);
}

static bool is_empty_range(struct time_range range, nanos capture_start)
{
    time_range_resolve(&range, capture_start);
    return range.to < range.from;
}

bool time_range_validate(const struct time_range *range, struct error *error)
{
    if (!validate_time("--from", range->from_text, error) ||
        !validate_time("--to", range->to_text, error))
        return false;
    if (range->to_text && is_empty_range(*range, 0) && is_empty_range(*range, MAX_TIMESTAMP / 2) &&
        is_empty_range(*range, MAX_TIMESTAMP - 48 * HOUR))
        return error_set(error, "--to %s is before --from %s", range->to_text,
                         range->from_text ? range->from_text : "the year 1970");
    return true;
}

struct label time_range_format_time(nanos time)
{
    const time_t seconds = time / SECOND;
    struct tm fields;
    struct label clock = {""};
    struct label zone = {""};
    if (localtime_r(&seconds, &fields)) {
        strftime(clock.text, sizeof clock.text, "%Y-%m-%dT%H:%M:%S", &fields);
        strftime(zone.text, sizeof zone.text, "%z", &fields);
    }
    struct label label;
    snprintf(label.text, sizeof label.text, "%.30s.%03d%.10s", clock.text,
             (int)(time % SECOND / MILLISECOND), zone.text);
    return label;
}
