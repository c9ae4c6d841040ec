/* Call sites in the formats of `diff`, which reads them from saved reports. */
#include "support/json.h"
#include "support/temp_directory.h"
#include "support/test.h"

#define SITE(file, line, function, commands)                                                       \
    "{\"file\":\"" file "\",\"line\":" #line ",\"function\":\"" function                           \
    "\",\"commands\":" #commands ",\"tests\":[\"test_list\"]}"

/* A report with one loop of 300 commands. */
static const char *write_report(const char *name, const char *severity, const char *sites)
{
    return temp_write_file(
        name, test_printf("{\"schema\":1,\"capture\":{\"from_run\":true},\"total\":{\"calls\":300},"
                          "\"findings\":[{\"id\":\"abc123\",\"rule\":\"round-trip-loop\","
                          "\"severity\":\"%s\",\"shape\":[\"GET a:*\"],\"occurrences\":2,"
                          "\"commands\":300,\"round_trips\":300,\"call_sites\":[%s]}]}",
                          severity, sites));
}

static struct process_result run_diff(const char *after_sites, const char *option)
{
    return RESPSCOPE("diff", "--fail-on", "warning", option,
                     write_report("before.json", "warning", SITE("a.py", 10, "list", 300)),
                     write_report("after.json", "warning", after_sites));
}

static const struct {
    const char *sites, *option, *expected;
    int status;
} diff_cases[] = {
    {SITE("a.py", 25, "list", 300), "--all", "at: a.py:25 in list, from test_list", 0},
    {SITE("b.py", 10, "renamed", 300), "--all", "Unchanged", 0},
    {"", "--all", "Unchanged", 0},
    {SITE("a.py", 10, "list", 290) "," SITE("b.py", 4, "export", 10), "--all",
     "new call site, b.py:4 in export", 1},
    {SITE("a.py", 10, "list", 290) "," SITE("a.py", 14, "list", 10), "--all",
     "new call site, a.py:14 in list", 1},
    {SITE("a.py", 10, "list", 290) "," SITE("b.py", 4, "export", 10), "--ignore=b.py", "Unchanged",
     0},
};

TEST_EACH(only_a_new_call_site_is_worse, COUNT_OF(diff_cases))
{
    const struct process_result result = run_diff(diff_cases[_i].sites, diff_cases[_i].option);
    assert_status(result, diff_cases[_i].status);
    assert_contains(result.out, diff_cases[_i].expected);
}

/* The finding of a fixture has the same id as that of the application. */
TEST(application_loop_that_supersedes_a_fixture_loop_is_worse)
{
    const struct process_result result =
        RESPSCOPE("diff", "--fail-on", "warning",
                  write_report("before.json", "info", SITE("conftest.py", 3, "seed", 300)),
                  write_report("after.json", "warning", SITE("a.py", 10, "list", 300)));
    assert_status(result, 1);
}

#define UNSAFE_SITES                                                                               \
    SITE("a.py", 10, "list", 200) "," SITE("b #?.py", 4, "`<b>[x](y){0}\\n@all", 100)

TEST(sarif_has_a_result_for_each_call_site)
{
    json_t *run = json_get_path(json_parse(run_diff(UNSAFE_SITES, "--format=sarif").out), "runs/0");
    ck_assert_uint_eq(json_array_size(json_get_path(run, "results")), 2);
    json_t *result = json_get_path(run, "results/1");
    ck_assert_str_eq(STRING_AT(result, "level"), "warning");
    ck_assert_str_eq(STRING_AT(result, "baselineState"), "updated");
    ck_assert_str_eq(json_string_value(json_object_get(json_get_path(result, "partialFingerprints"),
                                                       "respscopeFindingId/v1")),
                     "abc123");
    ck_assert_str_eq(STRING_AT(result, "locations/0/physicalLocation/artifactLocation/uri"),
                     "b%20%23%3F.py");
    ck_assert_int_eq(INTEGER_AT(result, "locations/0/physicalLocation/region/startLine"), 4);
    assert_contains(STRING_AT(result, "message/text"), "[x] (y){{0}}");
}

TEST(markdown_keeps_names_as_text)
{
    const char *out = run_diff(UNSAFE_SITES, "--format=markdown").out;
    assert_contains(out, "### worse, warning: round-trip-loop `GET a:*`\n");
    assert_contains(out,
                    "- **At** `` b #?.py:4 in `<b>[x](y){0}\\x0a@all (33%), from test_list ``\n");
    assert_contains(out, "b \\#?.py:4 in \\`\\<b\\>\\[x\\](y){0}\\\\x0a\\@all\n");
}

TEST(extension_selects_sarif_and_markdown_for_a_report)
{
    const char *sample = get_sample_path("shop");
    json_t *report = json_parse_output(RESPSCOPE("report", "-r", sample, "--format", "json"));
    RESPSCOPE("report", "-r", sample, "-o", temp_get_path("out.sarif"));
    RESPSCOPE("report", "-r", sample, "-o", temp_get_path("out.md"));
    json_t *sarif = json_parse(file_read(temp_get_path("out.sarif"), NULL));
    ck_assert_uint_eq(json_array_size(json_get_path(sarif, "runs/0/results")),
                      json_array_size(json_get_path(report, "findings")));
    ck_assert_str_eq(STRING_AT(sarif, "runs/0/results/0/ruleId"),
                     STRING_AT(report, "findings/0/rule"));
    assert_contains(file_read(temp_get_path("out.md"), NULL), STRING_AT(report, "findings/0/id"));
}
