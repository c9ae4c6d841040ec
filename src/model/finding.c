#include "model/finding.h"

const char *severity_get_name(enum severity severity)
{
    static const char *const names[] = {"info", "warning", "critical"};
    return names[severity];
}

const char *confidence_get_name(enum confidence confidence)
{
    static const char *const names[] = {"low", "medium", "high"};
    return names[confidence];
}

bool finding_has_pattern(const struct finding *finding, const char *pattern)
{
    for (size_t i = 0; i < finding->step_count; i++)
        if (finding->steps[i].pattern && strcmp(finding->steps[i].pattern, pattern) == 0)
            return true;
    return false;
}
