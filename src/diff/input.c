#include "diff/input.h"

#include <math.h>
#include <stdio.h>

#include "base/glob.h"
#include "base/hash.h"
#include "base/text.h"
#include "report/json.h"

/* Matching is quadratic in the number of findings and of steps. */
enum { MAX_FINDINGS = 2000, MAX_STEPS = 32, MAX_CALL_SITES = 64 };

struct field_reader {
    struct arena *arena;
    rule_finder *find_rule;
    const char *invalid_field; /* the first field that was missing or had the wrong type */
};

static void reject_field(struct field_reader *reader, const char *field)
{
    if (!reader->invalid_field)
        reader->invalid_field = field;
}

/* Returns NULL if `field` is absent or null. */
static const json_t *get_optional(const json_t *object, const char *field)
{
    const json_t *value = json_object_get(object, field);
    return json_is_null(value) ? NULL : value;
}

static void require_field(struct field_reader *reader, const json_t *object, const char *field)
{
    if (!get_optional(object, field))
        reject_field(reader, field);
}

/* Escapes unprintable bytes. Backslashes are kept, since a report has already escaped them. */
static const char *escape_string(struct arena *arena, const char *string)
{
    struct text text = {0};
    while (*string) {
        const size_t plain = strcspn(string, "\\");
        const size_t backslashes = strspn(string + plain, "\\");
        text_add_escaped(&text, (struct bytes){(const uint8_t *)string, plain});
        text_add_bytes(&text, string + plain, backslashes);
        string += plain + backslashes;
    }
    return arena_move_text(arena, &text);
}

static const char *read_string(struct field_reader *reader, const json_t *object, const char *field)
{
    const json_t *value = get_optional(object, field);
    if (json_is_string(value))
        return escape_string(reader->arena, json_string_value(value));
    if (value)
        reject_field(reader, field);
    return NULL;
}

/* Returns -1 if `field` is absent. Accepts reals, since JSON tools may rewrite 5 as 5.0. */
static double read_number(struct field_reader *reader, const json_t *object, const char *field,
                          double limit)
{
    const json_t *value = get_optional(object, field);
    const double number = json_number_value(value);
    if (json_is_number(value) && number >= 0 && number < limit)
        return number;
    if (value)
        reject_field(reader, field);
    return -1;
}

static uint64_t read_count(struct field_reader *reader, const json_t *object, const char *field)
{
    const double count = read_number(reader, object, field, (double)INT64_MAX);
    return count < 0 ? 0 : (uint64_t)count;
}

static nanos read_time(struct field_reader *reader, const json_t *object, const char *field)
{
    const double seconds = read_number(reader, object, field, (double)(INT64_MAX / SECOND));
    return seconds < 0 ? NO_TIME : llround(seconds * (double)SECOND);
}

static enum severity read_severity(struct field_reader *reader, const json_t *object)
{
    const char *name = read_string(reader, object, "severity");
    for (enum severity severity = 0; name && severity <= SEVERITY_CRITICAL; severity++)
        if (strcmp(name, severity_get_name(severity)) == 0)
            return severity;
    reject_field(reader, "severity");
    return SEVERITY_INFO;
}

/* Reads "shape" and the optional "steps". Only the members for steps are set in the result. */
static struct inconclusive_shape read_shape(struct field_reader *reader, const json_t *object)
{
    const json_t *texts = json_object_get(object, "shape");
    struct inconclusive_shape result = {.shape = ""};
    if (!json_is_array(texts) || json_array_size(texts) > MAX_STEPS) {
        reject_field(reader, "shape");
        return result;
    }
    struct step *steps = arena_allocate(reader->arena, json_array_size(texts), sizeof *steps);
    result.steps = steps;
    for (size_t i = 0; i < json_array_size(texts); i++) {
        const char *text = json_string_value(json_array_get(texts, i));
        if (!text) {
            reject_field(reader, "shape");
            break;
        }
        const json_t *step = json_array_get(json_object_get(object, "steps"), i);
        steps[result.step_count++] = (struct step){.text = escape_string(reader->arena, text),
                                                   .command = read_string(reader, step, "command"),
                                                   .pattern = read_string(reader, step, "pattern")};
        result.shape =
            arena_printf(reader->arena, "%s%s%s", result.shape, i ? "; " : "", steps[i].text);
    }
    return result;
}

/* A rule that this version does not know is compared by frequency alone. */
static const struct rule_info *read_rule(struct field_reader *reader, const json_t *object)
{
    const struct rule_info unknown = {.name = read_string(reader, object, "rule")};
    const struct rule_info *rule = unknown.name ? reader->find_rule(unknown.name) : NULL;
    return rule ? rule : arena_copy_bytes(reader->arena, &unknown, sizeof unknown);
}

static struct stack_frame read_frame(struct field_reader *reader, const json_t *object)
{
    require_field(reader, object, "file");
    const char *function = read_string(reader, object, "function");
    return (struct stack_frame){
        .file = read_string(reader, object, "file"),
        .function = function ? function : "",
        .line = (uint32_t)fmax(0, read_number(reader, object, "line", UINT32_MAX))};
}

static struct call_site read_call_site(struct field_reader *reader, const json_t *object)
{
    const json_t *frames = json_object_get(object, "stack");
    const json_t *names = json_object_get(object, "tests");
    struct stack_frame *stack = arena_allocate(reader->arena, MAX_STACK_FRAMES, sizeof *stack);
    const char **tests = arena_allocate(reader->arena, MAX_LISTED_TESTS, sizeof *tests);
    const struct call_site site = {.location = read_frame(reader, object),
                                   .stack = stack,
                                   .frame_count = MIN(json_array_size(frames), MAX_STACK_FRAMES),
                                   .commands = read_count(reader, object, "commands"),
                                   .tests = tests,
                                   .test_count = MIN(json_array_size(names), MAX_LISTED_TESTS),
                                   .has_more_tests =
                                       json_is_true(json_object_get(object, "has_more_tests"))};
    for (size_t i = 0; i < site.frame_count; i++)
        stack[i] = read_frame(reader, json_array_get(frames, i));
    for (size_t i = 0; i < site.test_count; i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (name)
            tests[i] = escape_string(reader->arena, name);
        else
            reject_field(reader, "tests");
    }
    return site;
}

static void read_call_sites(struct field_reader *reader, const json_t *object,
                            struct finding *finding)
{
    const json_t *objects = json_object_get(object, "call_sites");
    finding->call_site_count = MIN(json_array_size(objects), MAX_CALL_SITES);
    struct call_site *sites =
        arena_allocate(reader->arena, finding->call_site_count, sizeof *sites);
    for (size_t i = 0; i < finding->call_site_count; i++)
        sites[i] = read_call_site(reader, json_array_get(objects, i));
    finding->call_sites = sites;
}

/* Removes the call sites that --ignore names from `finding`, with their share of its counts.
 * Returns false if it had call sites and none is left. */
static bool remove_ignored_sites(struct finding *finding, const struct settings *settings)
{
    struct call_site *sites = (struct call_site *)finding->call_sites;
    const size_t count = finding->call_site_count;
    double total_commands = 0;
    double kept_commands = 0;
    finding->call_site_count = 0;
    for (size_t i = 0; i < count; i++) {
        total_commands += (double)sites[i].commands;
        if (settings_ignores_file(settings, finding->rule, sites[i].location.file))
            continue;
        kept_commands += (double)sites[i].commands;
        sites[finding->call_site_count++] = sites[i];
    }
    if (kept_commands < total_commands) {
        const double share = kept_commands / total_commands;
        finding->occurrences = (uint64_t)ceil((double)finding->occurrences * share);
        finding->commands = (uint64_t)round((double)finding->commands * share);
        finding->round_trips = (uint64_t)round((double)finding->round_trips * share);
    }
    return count == 0 || finding->call_site_count > 0;
}

static struct finding read_finding(struct field_reader *reader, const json_t *object)
{
    static const char *const required[] = {"id", "rule", "occurrences", "commands"};
    for (size_t i = 0; i < COUNT_OF(required); i++)
        require_field(reader, object, required[i]);

    const struct inconclusive_shape shape = read_shape(reader, object);
    struct finding finding = {
        .rule = read_rule(reader, object),
        .steps = shape.steps,
        .step_count = shape.step_count,
        .shape = shape.shape,
        .has_estimated_counts = json_is_true(json_object_get(object, "has_estimated_counts")),
        .severity = read_severity(reader, object),
        .source = read_string(reader, object, "source"),
        .occurrences = read_count(reader, object, "occurrences"),
        .commands = read_count(reader, object, "commands"),
        .round_trips = read_count(reader, object, "round_trips"),
        .largest = read_count(reader, object, "largest"),
        .first_seen = read_time(reader, object, "first_seen"),
        .last_seen = read_time(reader, object, "last_seen"),
        .elapsed = read_time(reader, object, "elapsed_s"),
        .network = read_time(reader, object, "network_s"),
        .server = read_time(reader, object, "server_s"),
        .saving = read_time(reader, object, "saving_s"),
        .fix.text = read_string(reader, json_object_get(object, "fix"), "text"),
    };
    const char *id = read_string(reader, object, "id");
    if (id && strlen(id) < sizeof finding.id)
        snprintf(finding.id, sizeof finding.id, "%s", id);
    else
        reject_field(reader, "id");
    const char *confidence = read_string(reader, object, "confidence");
    const bool is_low = confidence && strcmp(confidence, confidence_get_name(CONFIDENCE_LOW)) == 0;
    finding.confidence = is_low ? CONFIDENCE_LOW : CONFIDENCE_HIGH;
    read_call_sites(reader, object, &finding);
    return finding;
}

/* Derives capture.inconclusive_reason for a report that was saved before that field existed. */
static const char *derive_inconclusive_reason(struct field_reader *reader, const json_t *capture)
{
    static const char *const truncation_codes[] = {
        "file-cut-off", "file-damaged", "file-unreadable", "interface-lost", "monitor-lost"};
    struct capture_status status = {.packets = read_count(reader, capture, "packets"),
                                    .dropped = read_count(reader, capture, "dropped")};
    const json_t *notes = json_object_get(capture, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++) {
        const char *code = read_string(reader, json_array_get(notes, i), "code");
        for (size_t j = 0; code && j < COUNT_OF(truncation_codes); j++)
            status.truncated |= strcmp(code, truncation_codes[j]) == 0;
    }
    return capture_status_get_inconclusive_reason(&status);
}

static void read_capture_flags(struct field_reader *reader, const json_t *capture,
                               struct diff_input *input)
{
    const json_t *from_run = json_object_get(capture, "from_run");
    input->from_run = json_is_true(from_run);
    input->may_be_from_run = !from_run && json_is_true(json_object_get(capture, "live"));
    input->complete = !json_is_false(json_object_get(capture, "complete"));
    input->has_replies = !json_is_false(json_object_get(capture, "has_replies"));
    input->starts_mid_connection =
        !json_is_false(json_object_get(capture, "starts_mid_connection"));
    input->ends_mid_connection = !json_is_false(json_object_get(capture, "ends_mid_connection"));
    input->inconclusive_reason = json_object_get(capture, "inconclusive_reason")
                                     ? read_string(reader, capture, "inconclusive_reason")
                                     : derive_inconclusive_reason(reader, capture);
}

static void read_totals(struct field_reader *reader, const json_t *report, struct diff_input *input)
{
    const json_t *capture = json_object_get(report, "capture");
    const json_t *verdict = json_object_get(report, "verdict");
    const json_t *total = json_object_get(report, "total");
    const json_t *commands = json_object_get(report, "commands");
    input->calls = read_count(reader, total, "calls");
    for (size_t i = 0; !total && i < json_array_size(commands); i++)
        input->calls += read_count(reader, json_array_get(commands, i), "calls");
    input->round_trips = read_count(reader, total, "round_trips");
    input->inferred_calls = read_count(reader, capture, "inferred_calls");
    input->saw_redis = input->calls > 0 || json_is_true(json_object_get(capture, "has_redis"));
    read_capture_flags(reader, capture, input);
    input->batched_calls = (double)input->calls;
    input->other_traffic = read_string(reader, capture, "held_instead");
    input->start = read_time(reader, capture, "start");
    input->duration = read_time(reader, capture, "duration_s");
    input->waiting = read_time(reader, verdict, "waiting_s");
    input->avoidable = read_time(reader, verdict, "avoidable_s");
    input->rtt = read_time(reader, verdict, "rtt_s");
    input->assumed_rtt = read_time(reader, verdict, "assumed_rtt_s");
}

static void read_patterns(struct field_reader *reader, const json_t *report,
                          struct diff_input *input)
{
    const json_t *objects = json_object_get(report, "patterns");
    for (size_t i = 0; i < json_array_size(objects); i++) {
        const json_t *object = json_array_get(objects, i);
        const char *commands = read_string(reader, object, "commands");
        const struct pattern_row row = {read_string(reader, object, "pattern"),
                                        commands ? commands : "",
                                        {.calls = read_count(reader, object, "calls"),
                                         .round_trips = read_count(reader, object, "round_trips"),
                                         .calls_per_round_trip = read_number(
                                             reader, object, "calls_per_round_trip", INFINITY)}};
        if (row.pattern)
            map_put(&input->patterns, hash_bytes(row.pattern, strlen(row.pattern)),
                    arena_copy_bytes(reader->arena, &row, sizeof row));
    }
}

static void read_inconclusive(struct field_reader *reader, const json_t *report,
                              struct diff_input *input)
{
    const json_t *objects = json_object_get(report, "inconclusive");
    input->inconclusive_count = MIN(json_array_size(objects), (size_t)MAX_FINDINGS);
    input->inconclusive =
        arena_allocate(reader->arena, input->inconclusive_count, sizeof *input->inconclusive);
    for (size_t i = 0; i < input->inconclusive_count; i++) {
        const json_t *object = json_array_get(objects, i);
        require_field(reader, object, "reason");
        input->inconclusive[i] = read_shape(reader, object);
        input->inconclusive[i].reason = read_string(reader, object, "reason");
    }
}

const struct pattern_row *diff_input_find_pattern(const struct diff_input *input,
                                                  const char *pattern)
{
    return pattern ? map_get(&input->patterns, hash_bytes(pattern, strlen(pattern))) : NULL;
}

bool diff_steps_overlap(const struct step *a, const struct step *b)
{
    return glob_matches(a->text, bytes_from_string(b->text)) ||
           glob_matches(b->text, bytes_from_string(a->text));
}

static bool check_structure(const json_t *report, struct error *error)
{
    const double schema = json_number_value(json_object_get(report, "schema"));
    const json_t *findings = json_object_get(report, "findings");
    if (schema > REPORT_SCHEMA)
        return error_set(error,
                         "the report has schema %g, but respscope %s reads up to schema %d; "
                         "upgrade respscope, or save the report again with this version",
                         schema, PACKAGE_VERSION, REPORT_SCHEMA);
    if (schema < 1 || !json_is_array(findings) || !json_is_object(get_optional(report, "capture")))
        return error_set(error, "this JSON is not a report from `respscope report --format json`: "
                                "it lacks \"schema\", \"capture\" or \"findings\"");
    if (json_array_size(findings) > MAX_FINDINGS)
        return error_set(error, "the report has %s findings; diff compares up to %s",
                         format_count(json_array_size(findings)).text,
                         format_count(MAX_FINDINGS).text);
    return true;
}

bool diff_input_load(struct diff_input *input, const char *name, const json_t *report,
                     const struct settings *settings, rule_finder *find_rule, struct error *error)
{
    if (!check_structure(report, error))
        return false;
    struct field_reader reader = {.arena = &input->arena, .find_rule = find_rule};
    input->name = escape_string(&input->arena, name);
    read_totals(&reader, report, input);
    read_patterns(&reader, report, input);
    read_inconclusive(&reader, report, input);
    if (reader.invalid_field)
        return error_set(error, "the report's \"%s\" is not valid", reader.invalid_field);

    const json_t *findings = json_object_get(report, "findings");
    input->findings =
        arena_allocate(&input->arena, json_array_size(findings), sizeof *input->findings);
    for (size_t i = 0; i < json_array_size(findings); i++) {
        struct finding finding = read_finding(&reader, json_array_get(findings, i));
        if (reader.invalid_field)
            return error_set(error, "finding %zu has no valid \"%s\"", i + 1, reader.invalid_field);
        if (finding.rule->size_unit == SIZE_UNIT_ROUND_TRIPS)
            input->batched_calls -= (double)finding.commands - (double)finding.occurrences;
        if (!settings_is_ignored(settings, &finding) && remove_ignored_sites(&finding, settings))
            input->findings[input->finding_count++] = finding;
        else if (finding.saving > 0 && finding.confidence != CONFIDENCE_LOW)
            input->avoidable = MAX(input->avoidable - finding.saving, 0);
    }
    return true;
}

void diff_input_free(struct diff_input *input)
{
    map_free(&input->patterns, NULL);
    arena_free(&input->arena);
}
