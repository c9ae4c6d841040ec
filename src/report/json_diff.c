/* The result of `diff` as JSON, with the units and field names of the JSON report. */
#include "report/json_values.h"
#include "report/reporter.h"

static json_t *convert_input(const struct diff_input *input)
{
    return report_json_build_object((struct json_member[]){
        {"source", json_string(input->name)},
        {"has_redis", json_boolean(input->saw_redis)},
        {"complete", json_boolean(input->complete)},
        {"inconclusive_reason", json_pack("s?", input->inconclusive_reason)},
        {"commands", report_json_from_count(input->calls)},
        {"round_trips", report_json_from_count(input->round_trips)},
        {"duration_s", report_json_from_duration(input->duration)},
        {"waiting_s", report_json_from_duration(input->waiting)},
        {"avoidable_s", report_json_from_duration(input->avoidable)},
        {"rtt_s", report_json_from_duration(input->rtt)},
        {0},
    });
}

static json_t *convert_finding(const struct finding *finding)
{
    if (!finding)
        return json_null();
    return report_json_build_object((struct json_member[]){
        {"id", json_string(finding->id)},
        {"severity", json_string(severity_get_name(finding->severity))},
        {"shape", report_json_from_step_texts(finding->steps, finding->step_count)},
        {"occurrences", report_json_from_count(finding->occurrences)},
        {"commands", report_json_from_count(finding->commands)},
        {"round_trips", report_json_from_count(finding->round_trips)},
        {"largest", report_json_from_count(finding->largest)},
        {"waiting_s",
         report_json_from_duration(diff_add_durations(finding->network, finding->server))},
        {"saving_s", report_json_from_duration(finding->saving)},
        {"call_sites", report_json_from_call_sites(finding)},
        {0},
    });
}

static json_t *convert_change(const void *item)
{
    const struct finding_change *change = item;
    const struct finding *finding = change_get_finding(change);
    return report_json_build_object((struct json_member[]){
        {"change", json_string(change_type_get_name(change->type))},
        {"id", json_string(finding->id)},
        {"rule", json_string(finding->rule->name)},
        {"severity", json_string(severity_get_name(finding->severity))},
        {"shape", report_json_from_step_texts(finding->steps, finding->step_count)},
        {"reason", json_pack("s?", change->reason)},
        {"fix", json_pack("s?", finding->fix.text)},
        {"before", convert_finding(change->before)},
        {"after", convert_finding(change->after)},
        {0},
    });
}

void json_write_diff(FILE *out, const struct diff *diff, const struct report_options *options)
{
    (void)options;
    json_t *counts = json_object();
    for (enum change_type type = 0; type <= CHANGE_SAME; type++)
        json_object_set_new(counts, change_type_get_name(type),
                            report_json_from_count(diff->count_by_type[type]));
    json_t *findings = REPORT_JSON_MAP_ARRAY(diff->changes, diff->change_count, convert_change);
    json_t *notes = report_json_from_strings(diff->notes, diff->note_count);

    report_json_write(out, report_json_build_object((struct json_member[]){
                               {"schema", json_integer(REPORT_SCHEMA)},
                               {"summary", json_string(diff->headline)},
                               {"same_work", json_boolean(diff->same_work)},
                               {"counts", counts},
                               {"before", convert_input(diff->before)},
                               {"after", convert_input(diff->after)},
                               {"findings", findings},
                               {"notes", notes},
                               {0},
                           }));
}
