#include "base/units.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/ascii.h"
#include "base/macros.h"

struct unit {
    const char *name;
    double size;
};

#define KIB 1024.0

/* Formats `value` to three significant digits, in the first of `units` that keeps it under 1,000.
 */
static struct label format_scaled(double value, const struct unit *units, size_t count)
{
    size_t index = 0;
    while (index + 1 < count && fabs(value) / units[index].size >= 999.5)
        index++;
    const double scaled_value = value / units[index].size;
    const int decimals = index == 0 || fabs(scaled_value) >= 99.95 ? 0
                         : fabs(scaled_value) >= 9.995             ? 1
                                                                   : 2;
    struct label label;
    snprintf(label.text, sizeof label.text, "%.*f%s", decimals, scaled_value, units[index].name);
    return label;
}

struct label format_count(uint64_t count)
{
    char digits[24];
    const int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct label label = {{0}};
    char *out = label.text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return label;
}

struct label format_short_count(uint64_t count)
{
    static const struct unit units[] = {{"", 1}, {"k", 1e3}, {"M", 1e6}, {"G", 1e9}, {"T", 1e12}};
    return format_scaled((double)count, units, COUNT_OF(units));
}

struct label format_size(uint64_t bytes)
{
    static const struct unit units[] = {
        {" B", 1}, {" KiB", KIB}, {" MiB", 0x1p20}, {" GiB", 0x1p30}, {" TiB", 0x1p40}};
    return format_scaled((double)bytes, units, COUNT_OF(units));
}

struct label format_duration(nanos duration)
{
    static const struct unit units[] = {
        {" us", 1e3}, {" ms", 1e6}, {" s", 1e9}, {" min", 60e9}, {" h", 3600e9}};
    return format_scaled((double)duration, units, COUNT_OF(units));
}

struct label format_microseconds(uint64_t count)
{
    return format_duration((nanos)count * MICROSECOND);
}

struct label format_percent(double ratio)
{
    struct label label = {"<1%"};
    if (ratio >= 0.995 && ratio < 1)
        return (struct label){">99%"};
    if (ratio <= 0 || ratio >= 0.005)
        snprintf(label.text, sizeof label.text, "%.0f%%", ratio * 100);
    return label;
}

struct label format_quantity(uint64_t count, const char *noun)
{
    struct label label;
    snprintf(label.text, sizeof label.text, "%.26s %s%s", format_count(count).text, noun,
             count == 1 ? "" : "s");
    return label;
}

static bool parse_scaled(const char *string, const struct unit *units, size_t count, double *value)
{
    if (!is_digit(string[0]) && string[0] != '.')
        return false;
    char *end = NULL;
    const double number = strtod(string, &end);
    const char *unit = end + strspn(end, " ");
    for (size_t i = 0; end != string && i < count; i++)
        if (strcasecmp(unit, units[i].name) == 0) {
            *value = number * units[i].size;
            return *value < 0x1p62;
        }
    return false;
}

bool parse_count(const char *string, uint64_t *count)
{
    char *end = NULL;
    errno = 0;
    *count = strtoull(string, &end, 10);
    return is_digit(string[0]) && *end == '\0' && errno == 0;
}

bool parse_size(const char *string, uint64_t *bytes)
{
    static const struct unit units[] = {{"", 1},        {"B", 1},        {"k", KIB},
                                        {"kB", KIB},    {"KiB", KIB},    {"M", 0x1p20},
                                        {"MB", 0x1p20}, {"MiB", 0x1p20}, {"G", 0x1p30},
                                        {"GB", 0x1p30}, {"GiB", 0x1p30}};
    double value = 0;
    if (!parse_scaled(string, units, COUNT_OF(units), &value))
        return false;
    *bytes = (uint64_t)value;
    return true;
}

bool parse_duration(const char *string, nanos *duration)
{
    static const struct unit units[] = {{"", 1e9},   {"ns", 1},     {"us", 1e3},
                                        {"µs", 1e3}, {"ms", 1e6},   {"s", 1e9},
                                        {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}};
    double value = 0;
    if (!parse_scaled(string, units, COUNT_OF(units), &value))
        return false;
    *duration = llround(value);
    return true;
}

bool parse_ratio(const char *string, double *ratio)
{
    static const struct unit units[] = {{"", 1}, {"%", 0.01}};
    return parse_scaled(string, units, COUNT_OF(units), ratio) && *ratio <= 1;
}
