#include "engine/gate.h"

#include "base/units.h"

bool gate_require_traffic(const struct snapshot *snapshot, struct error *error)
{
    const struct capture_status *status = &snapshot->capture_status;
    return snapshot->saw_redis ||
           error_set(error, "no Redis traffic %s %s%s%s", status->live ? "on" : "in",
                     status->source, *status->other_traffic ? ": " : "", status->other_traffic);
}

static enum exit_status check_count(size_t count, const char *noun, enum severity threshold,
                                    struct error *error)
{
    if (count == 0)
        return STATUS_DONE;
    error_set(error, "--fail-on %s: reached by %s", severity_get_name(threshold),
              format_quantity(count, noun).text);
    return STATUS_GATE_FAILED;
}

static enum exit_status fail_inconclusive(const char *reason, struct error *error)
{
    error_set(error, "--fail-on cannot pass: %s", reason);
    return STATUS_ERROR;
}

enum exit_status gate_check_snapshot(const struct snapshot *snapshot, enum severity threshold,
                                     struct error *error)
{
    size_t finding_count = 0;
    for (size_t severity = threshold; severity <= SEVERITY_CRITICAL; severity++)
        finding_count += snapshot->savings.by_severity[severity];
    if (finding_count)
        return check_count(finding_count, "finding", threshold, error);
    if (!gate_require_traffic(snapshot, error))
        return fail_inconclusive(error->message, error);
    const char *reason = capture_status_get_inconclusive_reason(&snapshot->capture_status);
    return reason ? fail_inconclusive(reason, error) : STATUS_DONE;
}

enum exit_status gate_check_diff(const struct diff *diff, enum severity threshold,
                                 struct error *error)
{
    if (diff->gate_error)
        return fail_inconclusive(diff->gate_error, error);
    return check_count(diff_count_regressions(diff, threshold), "new or worse finding", threshold,
                       error);
}
