#include "report/metrics/samples.h"

#include <stdlib.h>
#include <string.h>

#include "support/temp_directory.h"
#include "support/test.h"

static const char *find_value(const char *line)
{
    return (const char *)memrchr(line, ' ', strcspn(line, "\n")) + 1;
}

double sum_samples(const char *page, const char *start)
{
    const char *line_prefix = test_printf("\nrespscope_%s", start);
    double sum = 0;
    for (const char *at = page; (at = strstr(at, line_prefix));)
        sum += strtod(find_value(++at), NULL);
    return sum;
}

void assert_counters_monotonic(const char *earlier, const char *later)
{
    for (const char *line = earlier; (line = strstr(line, "\nrespscope_"));) {
        const char *value = find_value(++line);
        const char *series = test_printf("\n%.*s", (int)(value - line), line);
        if (!strstr(series, "_total") && !strstr(series, "_duration_"))
            continue;
        const char *later_sample = strstr(later, series);
        ck_assert_msg(later_sample &&
                          strtod(later_sample + strlen(series), NULL) >= strtod(value, NULL),
                      "counter decreased or disappeared:%s", series);
    }
}
