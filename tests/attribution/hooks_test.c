/* Runs the suites in projects/ under `respscope run`. A loop's line has a comment "SITE name". */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/json.h"
#include "support/redis.h"
#include "support/requirements.h"
#include "support/temp_directory.h"
#include "support/test.h"

/* The system's Python is the one that sees Debian's packages. */
#define PYTHON "/usr/bin/python3 "
#define PYTEST PYTHON "-m pytest -q -p no:cacheprovider "
#define JEST "node \"$(node -p 'require.resolve(\"jest/bin/jest\")')\" --config '{}' "
/* With these thresholds, no pause of a busy machine ends a loop. */
#define RUN_TO_JSON                                                                                \
    "\"$RESPSCOPE\" run -i lo --port $PORT -o ../report.json --loop-gap 1m --loop-wait-share 0 "

static const char *require_command(const char *command, const char *reason)
{
    const char *missing = require_live_redis();
    /* Requirements run before the tests' temporary directories exist. */
    return missing || system(command) == 0 ? missing : reason; // NOLINT(cert-env33-c)
}

static const char *require_python(void)
{
    return require_command(PYTHON "-c 'import django_redis, xdist, venv' 2>/dev/null",
                           "needs python3-django-redis and python3-pytest-xdist");
}

static const char *require_node(void)
{
    return require_command("node -e '[\"express\", \"ioredis\", \"redis\", \"jest\"]"
                           ".map((name) => require.resolve(name))' 2>/dev/null",
                           "needs express, ioredis, redis and jest in NODE_PATH");
}

static const char *require_ruby(void)
{
    return require_command(
        "ruby -ractive_support -rredis -rrack -rrspec -rbundler -e '' 2>/dev/null",
        "needs ruby-activesupport, ruby-rack, ruby-redis and ruby-rspec");
}

/* Starts a server, and changes to a copy of the project `name`. */
static struct test_server enter_project(const char *name)
{
    const struct test_server server = test_server_start(NULL, NULL);
    const char *directory = temp_get_path("project");
    const struct process_result copy = RUN(
        "cp", "-r", get_source_path(test_printf("tests/attribution/projects/%s", name)), directory);
    assert_status(copy, 0);
    ck_assert_int_eq(chdir(directory), 0);
    setenv("REDIS_URL", server.url, 1);
    setenv("PORT", server.port_text, 1);
    return server;
}

static json_t *read_findings(void)
{
    return json_get_path(json_parse(file_read("../report.json", NULL)), "findings");
}

/* Returns the loop whose first step ends with `pattern`, or NULL. */
static json_t *find_loop(json_t *findings, const char *pattern)
{
    for (size_t i = 0; i < json_array_size(findings); i++) {
        json_t *finding = json_array_get(findings, i);
        if (strcmp(STRING_AT(finding, "rule"), "round-trip-loop") == 0 &&
            strstr(STRING_AT(finding, "shape/0"), pattern))
            return finding;
    }
    return NULL;
}

static void assert_site(json_t *site, const char *name, json_int_t commands)
{
    ck_assert_ptr_nonnull(site);
    const struct process_result line =
        RUN("sed", "-n", test_printf("%lldp", INTEGER_AT(site, "line")), STRING_AT(site, "file"));
    assert_contains(line.out, test_printf("SITE %s\n", name));
    ck_assert_int_ne(STRING_AT(site, "file")[0], '/');
    ck_assert_int_eq(INTEGER_AT(site, "commands"), commands);
}

struct suite_case {
    const char *setup, *command, *library;
};

static void check_suite(const char *project, const struct suite_case *suite)
{
    struct test_server server = enter_project(project);
    const struct process_result direct = shell_run("%s; %s 2>&1", suite->setup, suite->command);
    const struct process_result hooked =
        shell_run("%s; " RUN_TO_JSON "--fail-on warning -- sh -c 'exec \"$@\" 2>&1' - %s",
                  suite->setup, suite->command);
    assert_status(direct, 0);
    assert_status(hooked, 1);
    /* The outputs are equal but for durations. */
    const char *normalize = "sed -E 's/[0-9]+//g; s/ *\\(? *ms\\)?//; s/, estimated.*//;"
                            " s/ \\(\\. s\\)//'";
    ck_assert_str_eq(shell_run("%s %s", normalize, temp_write_file("hooked", hooked.out)).out,
                     shell_run("%s %s", normalize, temp_write_file("direct", direct.out)).out);

    json_t *findings = read_findings();
    json_t *loop = find_loop(findings, "product:*");
    ck_assert_ptr_nonnull(loop);
    ck_assert_str_eq(STRING_AT(loop, "severity"), "warning");
    ck_assert_str_eq(STRING_AT(loop, "fix/library"), suite->library);
    ck_assert_uint_eq(json_array_size(json_get_path(loop, "call_sites")), 2);
    assert_site(json_get_path(loop, "call_sites/0"), "list", 200);
    assert_site(json_get_path(loop, "call_sites/1"), "export", 100);
    assert_contains(STRING_AT(loop, "call_sites/0/tests/0"), "test_list");
    assert_contains(STRING_AT(loop, "call_sites/1/tests/0"), "test_export");
    ck_assert_str_eq(STRING_AT(find_loop(findings, "user:*"), "severity"), "info");
    test_server_stop(&server);
}

static const struct suite_case python_suites[] = {
    {":", PYTEST, "django"},
    {":", PYTEST "-n 2", "django"},
    {"echo 'print(\"customized\")' >../sitecustomize.py; export PYTHONPATH=..",
     PYTHON "-m unittest tests/test_shop.py", "django"},
    {PYTHON "-m venv --without-pip --system-site-packages .venv",
     ".venv/bin/python -m pytest -q -p no:cacheprovider", "django"},
};

TEST_EACH_IF(django_suite_names_its_loops, COUNT_OF(python_suites), require_python)
{
    check_suite("python", &python_suites[_i]);
}

static const struct suite_case node_suites[] = {
    {"export LIBRARY=ioredis", "node --test suite.mjs", "ioredis"},
    {"echo 'console.log(\"preloaded\")' >pre.cjs; export LIBRARY=redis NODE_OPTIONS='-r ./pre.cjs'",
     "node --test suite.mjs", "node-redis"},
    {"export LIBRARY=ioredis", JEST, "ioredis"},
    {"export LIBRARY=redis", JEST, "node-redis"},
};

TEST_EACH_IF(express_suite_names_its_loops, COUNT_OF(node_suites), require_node)
{
    check_suite("node", &node_suites[_i]);
}

static const struct suite_case ruby_suites[] = {
    {":", "ruby shop_test.rb", "rails"},
    {":", "rspec shop_spec.rb", "rails"},
    {"export RUBYOPT=-rbundler/setup", "ruby shop_test.rb", "rails"},
};

TEST_EACH_IF(active_support_suite_names_its_loops, COUNT_OF(ruby_suites), require_ruby)
{
    check_suite("ruby", &ruby_suites[_i]);
}

TEST_IF(concurrent_tasks_threads_and_forks_are_separate_callers, require_python)
{
    static const char *const patterns[] = {"task:*", "thread:*", "fork:*"};
    struct test_server server = enter_project("python");
    const struct process_result result = shell_run(RUN_TO_JSON "-- " PYTHON "workers.py");
    assert_status(result, 0);
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        assert_site(json_get_path(find_loop(read_findings(), patterns[i]), "call_sites/0"),
                    i ? "blocking" : "task", 200);
    /* One task that awaits a thread pool is no known caller, so its loop rests on timing. */
    WAIT_UNTIL(find_loop(read_findings(), "pool:*") ||
               shell_run(RUN_TO_JSON "-- " PYTHON "workers.py").status != 0);
    assert_site(json_get_path(find_loop(read_findings(), "pool:*"), "call_sites/0"), "pool", 200);
    test_server_stop(&server);
}

TEST_IF(one_long_pause_does_not_hide_a_loop, require_python)
{
    struct test_server server = enter_project("python");
    const struct process_result result =
        shell_run(RUN_TO_JSON "--loop-wait-share 1%% -- " PYTHON "pauses.py");
    assert_status(result, 0);
    assert_site(json_get_path(find_loop(read_findings(), "paused:*"), "call_sites/0"), "paused",
                20);
    test_server_stop(&server);
}

static const struct {
    const char *options;
    int status;
} gate_cases[] = {
    {"--ignore shop/views.py", 0},
    {"--ignore 'round-trip-loop:shop/*.py'", 0},
    {"--ignore shop/", 0},
    {"--ignore tests/ --ignore big-payload:shop/views.py", 1},
    {"--call-sites=no --ignore shop/ --loop-gap 100ms --loop-wait-share 2%", 1},
};

TEST_EACH_IF(ignored_path_and_fixtures_pass_the_gate, COUNT_OF(gate_cases), require_python)
{
    struct test_server server = enter_project("python");
    const struct process_result result =
        shell_run(RUN_TO_JSON "--fail-on warning %s -- " PYTEST, gate_cases[_i].options);
    assert_status(result, gate_cases[_i].status);
    test_server_stop(&server);
}

TEST_IF(unknown_library_version_runs_unchanged_and_is_reported, require_python)
{
    const struct process_result result = shell_run(
        "cd %s && mkdir valkey && echo 'print(\"loaded\")' >valkey/connection.py && "
        "\"$RESPSCOPE\" run -i lo --port 1 -o /dev/null -- " PYTHON "-c 'import valkey.connection'",
        temp_get_path(""));
    assert_status(result, 0);
    ck_assert_str_eq(result.out, "loaded\n");
    assert_contains(result.err, "call sites are missing");
    assert_contains(result.err, "this version of valkey.connection is not supported");
}

TEST_EACH_IF(channel_is_private_and_removed, 2, require_root)
{
    const struct process_result result = shell_run(
        "umask 0; env %s \"$RESPSCOPE\" run -i lo --port 1 -o /dev/null -- sh -c '"
        "cd \"${RESPSCOPE_RECORDS%%/*}\" && echo nonsense >records && pwd && find . -perm /022'",
        _i ? "SUDO_UID=65534 SUDO_GID=65534" : "-u SUDO_UID");
    assert_status(result, 0);
    assert_contains(result.err, "dropped 1 malformed or oversized hook record");
    ck_assert_str_eq(strchr(result.out, '\n'), "\n");
    ck_assert_int_ne(access(test_printf("%.*s", (int)result.out_size - 1, result.out), F_OK), 0);
}

TEST_IF(sigkill_leaves_no_hook_file, require_capture)
{
    const struct process run = START_RESPSCOPE("run", "-i", "lo", "--port", "1", "--", "sh", "-c",
                                               "echo \"${RESPSCOPE_RECORDS%/*}\"; exec sleep 600");
    process_wait_for_text(&run, "/respscope-");
    const char *output = file_read(run.out_path, NULL);
    const char *directory = test_printf("%.*s", (int)strcspn(output, "\n"), output);
    ck_assert_int_eq(access(directory, F_OK), 0);
    process_stop(&run, SIGKILL);
    WAIT_UNTIL(access(directory, F_OK) != 0);
}
