#include "cli/fixtures.h"

#include <unistd.h>

void enter_capture_directory(void)
{
    ck_assert_int_eq(chdir(temp_get_path("")), 0);
    const struct process_result result =
        shell_run("gzip -dc '%s' >slow.pcap && gzip -dc '%s' >fixed.pcap && "
                  "head -c 24 slow.pcap >empty.pcap && chmod 777 .",
                  get_sample_path("loop-slow"), get_sample_path("loop-fixed"));
    assert_status(result, 0);
}

static bool has_field_value(const json_t *row, const char *field, const char *text)
{
    return strcmp(json_string_value(json_object_get(row, field)), text) == 0;
}

json_int_t count_calls(const char *report, const char *command)
{
    const json_t *rows = json_get_path(json_parse(report), "commands");
    json_int_t calls = 0;
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (has_field_value(json_array_get(rows, i), "name", command))
            calls += json_integer_value(json_object_get(json_array_get(rows, i), "calls"));
    return calls;
}

size_t count_findings(const char *report, const char *rule)
{
    const json_t *rows = json_get_path(json_parse(report), "findings");
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(rows); i++)
        count += has_field_value(json_array_get(rows, i), "rule", rule);
    return count;
}

bool is_capture_complete(const char *report)
{
    return json_is_true(json_get_path(json_parse(report), "capture/complete"));
}

struct process_result run_on_terminal(const char *command)
{
    return RUN("env", "-u", "NO_COLOR", "TERM=xterm", "SHELL=/bin/sh", "script", "-qefc", command,
               temp_get_path("screen"));
}

const char *require_terminal(void)
{
    return require_program("script");
}
