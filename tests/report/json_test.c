#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/capture_builder.h"
#include "support/json.h"
#include "support/process.h"
#include "support/requirements.h"
#include "support/temp_directory.h"
#include "support/test.h"

/* Does not use process.h, whose functions work only inside a test. */
static bool has_jsonschema(const char *python)
{
    const char *const *argv = ARGV(
        python, "-c", "from importlib.util import find_spec; exit(not find_spec('jsonschema'))");
    pid_t child = 0;
    int status = 1;
    return posix_spawnp(&child, python, NULL, NULL, (char *const *)argv, environ) == 0 &&
           waitpid(child, &status, 0) == child && status == 0;
}

/* Debian's modules are installed for /usr/bin/python3, which may not be first in PATH. */
static const char *find_python_with_jsonschema(void)
{
    static const char *const programs[] = {"/usr/bin/python3", "python3"};
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        if (has_jsonschema(programs[i]))
            return programs[i];
    return NULL;
}

static const char *require_jsonschema(void)
{
    return find_python_with_jsonschema() ? NULL : "python3-jsonschema is not installed";
}

static struct process_result validate_report(const char *report_path)
{
    return RUN(find_python_with_jsonschema(), get_source_path("tests/report/validate.py"),
               get_source_path("doc/report.schema.json"), report_path);
}

static const char *get_input_path(int index)
{

    const char *const inputs[] = {
        get_sample_path("shop"),
        get_sample_path("batch-slow"),
        get_sample_path("loop-fixed"),
        temp_write_file("monitor.log", "1700000000.000100 [0 192.0.2.10:50000] \"GET\" \"a\"\n"),
        builder_finish_capture(builder_begin_capture()),
    };
    return inputs[index];
}

TEST_EACH_IF(real_reports_follow_the_schema, 5, require_jsonschema)
{
    const struct process_result report =
        RESPSCOPE("report", "--format", "json", "-r", get_input_path(_i));
    assert_status(report, 0);
    const struct process_result validation =
        validate_report(temp_write_file("report.json", report.out));
    assert_status(validation, 0);
}

TEST_IF(the_schema_rejects_an_invalid_severity, require_jsonschema)
{
    json_t *report = json_load_file(get_source_path("tests/report/schema-1.json"), 0, NULL);
    json_object_set_new(json_array_get(json_object_get(report, "findings"), 0), "severity",
                        json_string("dire"));
    json_dump_file(report, temp_get_path("wrong.json"), 0);
    assert_contains(validate_report(temp_get_path("wrong.json")).err, "'dire'");
    json_decref(report);
}

/* Never regenerate the fixture: it represents reports that users have saved. */
TEST_IF(a_saved_schema_1_report_is_still_valid, require_jsonschema)
{
    const struct process_result validation =
        validate_report(get_source_path("tests/report/schema-1.json"));
    assert_status(validation, 0);
}

TEST(a_saved_schema_1_report_still_opens)
{
    const struct process_result diff = RESPSCOPE(
        "diff", get_source_path("tests/report/schema-1.json"), get_sample_path("loop-fixed"));
    assert_status(diff, 0);
    assert_contains(diff.out, "round-trip-loop");
}

TEST(report_counts_match_the_capture)
{
    struct test_connection *app = builder_begin_capture();
    for (int i = 0; i < 200; i++)
        builder_add_call(app, i % 4 ? "$1\r\nx\r\n" : "$-1\r\n", "GET user:%d:profile", i);
    json_t *report = json_parse_output(
        RESPSCOPE("report", "--format", "json", "-r", builder_finish_capture(app)));
    int packets = 0;
    int calls = 0;
    double hit_rate = 0;
    double saving = 0;
    const char *shape = NULL;
    const char *use = NULL;
    ck_assert_int_eq(json_unpack(report, "{s{si} s[{sisf}] s[{s[s]snsfs{ss}}]}", "capture",
                                 "packets", &packets, "commands", "calls", &calls, "hit_rate",
                                 &hit_rate, "findings", "shape", &shape, "source", "saving_s",
                                 &saving, "fix", "use", &use),
                     0);
    ck_assert_int_eq(packets, 403);
    ck_assert_int_eq(calls, 200);
    ck_assert_double_eq_tol(hit_rate, 0.75, 1e-9);
    ck_assert_str_eq(shape, "GET user:*:profile");
    ck_assert_double_eq_tol(saving, 0.2, 0.02);
    ck_assert_str_eq(use, "MGET");
}
