#include "report/timestamp.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/macros.h"

static struct tm get_local_time(nanos timestamp)
{
    const time_t seconds = (time_t)(timestamp / SECOND);
    struct tm parts = {0};
    localtime_r(&seconds, &parts);
    return parts;
}

struct label format_timestamp(nanos timestamp)
{
    const struct tm parts = get_local_time(timestamp);
    struct label label = {""};
    strftime(label.text, sizeof label.text, "%Y-%m-%d %H:%M:%S %Z", &parts);
    return label;
}

struct label format_time_of_day(nanos timestamp, int decimals)
{
    const struct tm parts = get_local_time(timestamp);
    struct label label;
    snprintf(label.text, sizeof label.text, "%02d:%02d:%02d.%09" PRId64, parts.tm_hour,
             parts.tm_min, parts.tm_sec, MAX(timestamp, 0) % SECOND);
    label.text[strlen("14:03:07") + (size_t)(decimals > 0 ? decimals + 1 : 0)] = '\0';
    return label;
}
