/* Formats packet timestamps in the local time zone (TZ). */
#pragma once

#include "base/units.h"

struct label format_timestamp(nanos timestamp); /* 2027-01-02 14:03:07 CET */

/* 14:03:07.123, with 0 to 9 decimals. */
struct label format_time_of_day(nanos timestamp, int decimals);
