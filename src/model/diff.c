#include "model/diff.h"

const char *change_type_get_name(enum change_type type)
{
    static const char *const names[CHANGE_TYPE_COUNT] = {"new",    "worse", "unknown",
                                                         "better", "gone",  "same"};
    return names[type];
}

const struct finding *change_get_finding(const struct finding_change *change)
{
    return change->after ? change->after : change->before;
}

size_t diff_count_regressions(const struct diff *diff, enum severity min_severity)
{
    size_t count = 0;
    for (size_t i = 0; i < diff->change_count; i++) {
        const struct finding_change *change = &diff->changes[i];
        count += change->type <= CHANGE_WORSE && change->after->severity >= min_severity;
    }
    return count;
}

nanos diff_add_durations(nanos a, nanos b)
{
    if (a == NO_TIME || b == NO_TIME)
        return MAX(a, b);
    return a + MIN(b, INT64_MAX - a);
}
