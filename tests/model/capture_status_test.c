#include "model/capture_status.h"
#include "support/test.h"

static const struct {
    struct capture_status status;
    const char *reason;
} cases[] = {
    {{.packets = 0}, NULL},
    {{.truncated = true}, "the input is truncated"},
    {{.redis_bytes = 1000, .missed_bytes = 10, .incomplete = true}, NULL},
    {{.redis_bytes = 1000, .missed_bytes = 11}, "over 1% of the Redis bytes were missed"},
    {{.packets = 990, .dropped = 10}, NULL},
    {{.packets = 989, .dropped = 11}, "over 1% of the packets were dropped"},
    {{.state_discarded = true}, "a limit discarded state that a finding could have needed"},
};

TEST_EACH(losses_above_the_threshold_are_inconclusive, COUNT_OF(cases))
{
    ck_assert_pstr_eq(capture_status_get_inconclusive_reason(&cases[_i].status), cases[_i].reason);
}
