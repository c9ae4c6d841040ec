/* Each incident rule on the traffic of redis-py and a real server: see incident_clients.py. */
#include <stdlib.h>

#include "support/json.h"
#include "support/redis.h"
#include "support/requirements.h"
#include "support/temp_directory.h"
#include "support/test.h"

/* The system's Python is the one that sees Debian's packages. */
#define PYTHON "\"${ADVICE_PYTHON:-/usr/bin/python3}\" "

static const char *require_redis_py(void)
{
    if (require_live_redis())
        return require_live_redis();
    /* shell_run() works only inside a test. NOLINTNEXTLINE(cert-env33-c) */
    const int status = system(PYTHON "-c 'import redis' 2>/dev/null");
    return status ? "redis-py (python3-redis, or ADVICE_PYTHON)" : NULL;
}

static const struct {
    const char *scenario, *rule, *options;
} cases[] = {
    {"collection", "big-collection", ""},
    {"script_body", "script-not-cached", ""},
    {"noscript", "script-not-cached", ""},
    {"leak", "connection-leak", "--leak-idle-time 200ms"},
    {"stampede", "cache-stampede", ""},
    {"lock", "lock-contention", ""},
    {"library_lock", "lock-contention", ""},
    {"watch", "lock-contention", ""},
    {"nagle", "nagle-delay", ""},
    {"flush", "unsafe-command", ""},
    {"expire", "non-atomic-expire", ""},
    {"script_poll", "busy-polling", ""},
    {"pipeline", "oversized-pipeline", "--pipeline-commands-info 10000"},
};

TEST_EACH_IF(problem_is_reported_and_its_fix_is_not, 2 * COUNT_OF(cases), require_redis_py)
{
    const bool is_fixed = _i % 2;
    const size_t index = (size_t)_i / 2;
    struct test_server server = test_server_start(NULL, NULL);
    json_t *report = json_parse_output(shell_run(
        "\"$RESPSCOPE\" run -i lo --port %u --format json %s -- " PYTHON "- %u %s %s < '%s'",
        server.port, cases[index].options, server.port, cases[index].scenario,
        is_fixed ? "fixed" : "faulty", get_source_path("tests/analyze/incident_clients.py")));
    ck_assert(json_find_item(json_get_path(report, "patterns"), "pattern", "session:*"));
    const bool is_reported =
        json_find_item(json_get_path(report, "findings"), "rule", cases[index].rule);
    ck_assert_msg(is_reported != is_fixed, "%s is %s for the %s scenario %s", cases[index].rule,
                  is_reported ? "reported" : "missing", is_fixed ? "fixed" : "faulty",
                  cases[index].scenario);
    test_server_stop(&server);
}
