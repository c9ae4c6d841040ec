/* SARIF 2.1.0. Code scanning shows only the first location of a result, so each call site of a
 * finding is a result of its own. */
#include "report/json_values.h"
#include "report/reporter.h"
#include "report/summary.h"

#define SCHEMA_URI                                                                                 \
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

struct sarif_log {
    const char *input_name; /* the location of a finding without a call site */
    json_t *rules, *results, *notifications;
    struct arena arena;
};

/* In a SARIF message, braces mark a placeholder and "[text](target)" a link. */
static json_t *build_message(const char *string)
{
    struct text text = {0};
    for (; *string; string++) {
        text_add_char(&text, *string);
        if (*string == '{' || *string == '}')
            text_add_char(&text, *string);
        if (string[0] == ']' && string[1] == '(')
            text_add_char(&text, ' ');
    }
    json_t *message = json_pack("{so}", "text", report_json_from_string(text_get_string(&text)));
    text_free(&text);
    return message;
}

static json_t *build_location(struct sarif_log *log, const struct stack_frame *frame)
{
    struct text uri = {0};
    text_add_string(&uri, frame->file[0] == '/' ? "file://" : "");
    for (const uint8_t *byte = (const uint8_t *)frame->file; *byte; byte++)
        text_printf(&uri, is_letter_or_digit(*byte) || strchr("/-._~", *byte) ? "%c" : "%%%02X",
                    *byte);
    json_t *location = json_pack("{s{s{ss} s{sI}}}", "physicalLocation", "artifactLocation", "uri",
                                 arena_move_text(&log->arena, &uri), "region", "startLine",
                                 (json_int_t)MAX(frame->line, 1));
    if (frame->function)
        json_object_set_new(location, "logicalLocations",
                            json_pack("[{so ss}]", "name", report_json_from_string(frame->function),
                                      "kind", "function"));
    return location;
}

static json_t *build_stacks(struct sarif_log *log, const struct call_site *site)
{
    json_t *frames = json_array();
    for (size_t i = 0; i < site->frame_count; i++)
        json_array_append_new(frames,
                              json_pack("{so}", "location", build_location(log, &site->stack[i])));
    return json_pack("[{so}]", "frames", frames);
}

/* Returns the index of `rule` in log->rules. */
static size_t add_rule(struct sarif_log *log, const struct rule_info *rule)
{
    size_t index = 0;
    const json_t *listed = NULL;
    json_array_foreach(log->rules, index,
                       listed) if (strcmp(json_string_value(json_object_get(listed, "id")),
                                          rule->name) == 0) return index;
    json_array_append_new(log->rules,
                          json_pack("{ss so s{s[s]}}", "id", rule->name, "shortDescription",
                                    build_message(rule->summary ? rule->summary : rule->name),
                                    "properties", "tags", "performance"));
    return index;
}

static const char *describe_finding(struct sarif_log *log, const struct finding *finding,
                                    size_t site_index, const char *reason)
{
    struct text text = {0};
    text_add_string(&text, finding->shape[0] ? finding->shape : finding->rule->name);
    for (size_t i = 0; i < finding->evidence_count; i++)
        text_printf(&text, "%s%s", i ? "; " : ": ", finding->evidence[i]);
    if (finding->evidence_count == 0)
        text_printf(&text, ": %s", format_quantity(finding->commands, "command").text);
    if (reason)
        text_printf(&text, ".\nChange: %s", reason);
    if (finding->call_site_count)
        text_printf(&text, ".\nAt %s", summary_format_call_site(finding, site_index, &log->arena));
    if (finding->fix.text)
        text_printf(&text, ".\nFix: %s", finding->fix.text);
    text_add_char(&text, '.');
    return arena_move_text(&log->arena, &text);
}

/* `baseline_state` and `reason` may be NULL. */
static void add_results(struct sarif_log *log, const struct finding *finding,
                        const char *baseline_state, const char *reason)
{
    static const char *const levels[] = {"note", "warning", "error"};
    const struct stack_frame input = {.file = log->input_name};
    const size_t rule_index = add_rule(log, finding->rule);
    for (size_t i = 0; i < MAX(finding->call_site_count, 1); i++) {
        const struct call_site *site = finding->call_site_count ? &finding->call_sites[i] : NULL;
        json_t *result =
            json_pack("{ss sI ss so s[o] s{ss} ss*}", "ruleId", finding->rule->name, "ruleIndex",
                      (json_int_t)rule_index, "level", levels[finding->severity], "message",
                      build_message(describe_finding(log, finding, i, reason)), "locations",
                      build_location(log, site ? &site->location : &input), "partialFingerprints",
                      "respscopeFindingId/v1", finding->id, "baselineState", baseline_state);
        if (site) {
            json_object_set_new(
                json_object_get(result, "partialFingerprints"), "respscopeCallSite/v1",
                report_json_from_string(arena_printf(&log->arena, "%s:%s", site->location.file,
                                                     site->location.function)));
            json_object_set_new(result, "stacks", build_stacks(log, site));
            json_object_set_new(result, "properties",
                                json_pack("{so so}", "commands",
                                          report_json_from_count(site->commands), "tests",
                                          report_json_from_strings(site->tests, site->test_count)));
        }
        json_array_append_new(log->results, result);
    }
}

static void add_notification(struct sarif_log *log, const char *text)
{
    json_array_append_new(log->notifications,
                          json_pack("{ss so}", "level", "warning", "message", build_message(text)));
}

static struct sarif_log create_log(const char *input_name)
{
    return (struct sarif_log){input_name, json_array(), json_array(), json_array(), {0}};
}

/* Writes and frees `log`. `is_conclusive` is false if a lack of results proves nothing. */
static void write_log(FILE *out, struct sarif_log *log, bool is_conclusive)
{
    json_t *driver = json_pack("{ss ss so}", "name", PACKAGE_NAME, "version", PACKAGE_VERSION,
                               "rules", log->rules);
    json_t *invocation = json_pack("{sb so}", "executionSuccessful", is_conclusive,
                                   "toolExecutionNotifications", log->notifications);
    report_json_write(out, json_pack("{ss ss s[{s{so} s[o] so}]}", "$schema", SCHEMA_URI, "version",
                                     "2.1.0", "runs", "tool", "driver", driver, "invocations",
                                     invocation, "results", log->results));
    arena_free(&log->arena);
}

void sarif_write_report(FILE *out, const struct snapshot *snapshot,
                        const struct report_options *options)
{
    (void)options;
    const struct capture_status *status = &snapshot->capture_status;
    struct sarif_log log = create_log(status->source);
    for (size_t i = 0; i < snapshot->finding_count; i++)
        add_results(&log, &snapshot->findings[i], NULL, NULL);
    if (!snapshot->saw_redis)
        add_notification(&log, summary_build(snapshot, &log.arena).headline);
    for (size_t i = 0; i < status->diagnostic_count; i++)
        if (status->diagnostics[i].level == DIAGNOSTIC_WARNING)
            add_notification(&log, status->diagnostics[i].text);
    for (size_t i = 0; i < snapshot->inconclusive_count; i++)
        add_notification(&log, arena_printf(&log.arena, "%s is inconclusive: %s",
                                            snapshot->inconclusive[i].shape,
                                            snapshot->inconclusive[i].reason));
    write_log(out, &log, snapshot->saw_redis && !capture_status_get_inconclusive_reason(status));
}

/* A finding that is gone is left out, since code scanning would keep its alert open. */
void sarif_write_diff(FILE *out, const struct diff *diff, const struct report_options *options)
{
    (void)options;
    struct sarif_log log = create_log(diff->after->name);
    for (size_t i = 0; i < diff->change_count; i++) {
        const struct finding_change *change = &diff->changes[i];
        const char *state = change->type == CHANGE_SAME ? "unchanged" : "updated";
        if (change->after)
            add_results(&log, change->after, change->before ? state : "new", change->reason);
        else if (change->type == CHANGE_UNKNOWN)
            add_notification(&log, arena_printf(&log.arena, "%s may not be gone: %s",
                                                change->before->shape, change->reason));
    }
    for (size_t i = 0; i < diff->note_count; i++)
        add_notification(&log, diff->notes[i]);
    if (diff->gate_error)
        add_notification(&log, diff->gate_error);
    write_log(out, &log, !diff->gate_error);
}
