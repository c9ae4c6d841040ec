#include "model/capture_status.h"

#include <stdarg.h>
#include <stdio.h>

/* A loss up to this is usual in a busy capture, and too small to hide a repeated problem. */
enum { MAX_LOSS_PERCENT = 1 };

void capture_status_add_diagnostic(struct capture_status *status, enum diagnostic_level level,
                                   const char *code, uint64_t count, const char *format, ...)
{
    if (status->diagnostic_count == MAX_DIAGNOSTICS)
        return;
    struct diagnostic *diagnostic = &status->diagnostics[status->diagnostic_count++];
    *diagnostic = (struct diagnostic){.level = level, .code = code, .count = count};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(diagnostic->text, sizeof diagnostic->text, format, arguments);
    va_end(arguments);
}

static bool exceeds_max_loss(uint64_t lost, uint64_t total)
{
    return (double)lost * 100 > (double)total * MAX_LOSS_PERCENT;
}

const char *capture_status_get_inconclusive_reason(const struct capture_status *status)
{
    if (status->truncated)
        return "the input is truncated";
    if (exceeds_max_loss(status->missed_bytes, status->redis_bytes))
        return "over 1% of the Redis bytes were missed";
    /* Dropped packets can hide whole connections, which missed_bytes does not count. */
    if (exceeds_max_loss(status->dropped, status->packets + status->dropped))
        return "over 1% of the packets were dropped";
    if (status->state_discarded)
        return "a limit discarded state that a finding could have needed";
    return NULL;
}
