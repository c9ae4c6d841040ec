#include "engine/gate.h"

#include "support/test.h"

static const struct {
    struct capture_status status;
    const char *reason; /* NULL if the gate passes */
} status_cases[] = {
    {{.packets = 1000, .redis_bytes = 1000}, NULL},
    {{.packets = 1000, .redis_bytes = 1000, .missed_bytes = 10, .incomplete = true}, NULL},
    {{.packets = 1000, .redis_bytes = 1000, .missed_bytes = 11}, "missed"},
    {{.packets = 1000, .dropped = 5}, NULL},
    {{.packets = 1000, .dropped = 50}, "dropped"},
    {{.truncated = true}, "truncated"},
    {{.state_discarded = true}, "limit"},
};

TEST_EACH(inconclusive_capture_exits_2_unless_a_finding_reaches_the_threshold,
          COUNT_OF(status_cases))
{
    struct snapshot snapshot = {.saw_redis = true, .capture_status = status_cases[_i].status};
    snapshot.savings.by_severity[SEVERITY_WARNING] = 1;
    struct error error = {""};
    const char *reason = status_cases[_i].reason;
    ck_assert_int_eq(gate_check_snapshot(&snapshot, SEVERITY_CRITICAL, &error),
                     reason ? STATUS_ERROR : STATUS_DONE);
    assert_contains(error.message, reason ? reason : "");
    ck_assert_int_eq(gate_check_snapshot(&snapshot, SEVERITY_WARNING, &error), STATUS_GATE_FAILED);
}
