#include "report/json.h"

#include <math.h>

#include "report/reporter.h"
#include "report/summary.h"

static json_t *convert_timestamp(nanos time)
{
    return time <= 0 ? json_null() : report_json_from_duration(time);
}

static json_t *convert_ratio(double number)
{
    return isfinite(number) && number >= 0 ? json_real(round(number * 1e4) / 1e4) : json_null();
}

static json_t *convert_latency(const struct traffic *traffic)
{
    if (traffic->timed == 0)
        return json_null();
    return report_json_build_object((struct json_member[]){
        {"calls", report_json_from_count(traffic->timed)},
        {"sum_s", report_json_from_duration(traffic->latency_sum)},
        {"p50_s", report_json_from_duration(traffic->latency_p50)},
        {"p99_s", report_json_from_duration(traffic->latency_p99)},
        {"max_s", report_json_from_duration(traffic->latency_max)},
        {0},
    });
}

static json_t *convert_batch_sizes(const struct traffic *traffic)
{
    if (traffic->batch_max == 0)
        return json_null();
    json_t *buckets = json_array();
    for (size_t i = 0; traffic->batch_sizes && i < HISTOGRAM_BUCKETS; i++) {
        if (traffic->batch_sizes->counts[i] == 0)
            continue;
        const uint64_t max = MIN(histogram_get_lower_bound(i + 1) - 1, traffic->batch_max);
        json_array_append_new(
            buckets, report_json_build_object((struct json_member[]){
                         {"min", report_json_from_count(histogram_get_lower_bound(i))},
                         {"max", report_json_from_count(max)},
                         {"calls", report_json_from_count(traffic->batch_sizes->counts[i])},
                         {0},
                     }));
    }
    return report_json_build_object((struct json_member[]){
        {"p50", report_json_from_count(traffic->batch_p50)},
        {"max", report_json_from_count(traffic->batch_max)},
        {"distribution", buckets},
        {0},
    });
}

static json_t *convert_row(const struct traffic *traffic, const struct json_member *members)
{
    json_t *row = report_json_build_object(members);
    const double per_trip = traffic->calls_per_round_trip;
    json_object_update_new(
        row, report_json_build_object((struct json_member[]){
                 {"calls", report_json_from_count(traffic->calls)},
                 {"errors", report_json_from_count(traffic->errors)},
                 {"round_trips", report_json_from_count(traffic->round_trips)},
                 {"calls_per_round_trip", per_trip > 0 ? convert_ratio(per_trip) : json_null()},
                 {"request_bytes", report_json_from_count(traffic->request_bytes)},
                 {"reply_bytes", report_json_from_count(traffic->reply_bytes)},
                 {"hits", report_json_from_count(traffic->hits)},
                 {"misses", report_json_from_count(traffic->misses)},
                 {"hit_rate", convert_ratio(traffic->hit_rate)},
                 {"latency", convert_latency(traffic)},
                 {"batch", convert_batch_sizes(traffic)},
                 {0},
             }));
    return row;
}

static json_t *convert_command(const void *item)
{
    const struct command_row *row = item;
    return convert_row(&row->traffic,
                       (struct json_member[]){{"name", report_json_from_string(row->name)}, {0}});
}

static json_t *convert_pattern(const void *item)
{
    const struct pattern_row *row = item;
    return convert_row(&row->traffic, (struct json_member[]){
                                          {"pattern", report_json_from_string(row->pattern)},
                                          {"commands", report_json_from_string(row->commands)},
                                          {0},
                                      });
}

static json_t *convert_process(const void *item)
{
    const struct process_info *process = item;
    if (!process->pid)
        return json_null();
    struct text name = {0};
    text_add_escaped(&name, bytes_from_string(process->name));
    json_t *object = report_json_build_object((struct json_member[]){
        {"pid", report_json_from_count(process->pid)},
        {"name", report_json_from_string(text_get_string(&name))},
        {"container", report_json_from_optional_string(process->container)},
        {0},
    });
    text_free(&name);
    return object;
}

static json_t *convert_peer(const void *item)
{
    const struct peer_row *row = item;
    return convert_row(&row->traffic,
                       (struct json_member[]){
                           {"address", report_json_from_string(row->address)},
                           {"name", report_json_from_optional_string(row->name)},
                           {"library", report_json_from_optional_string(row->library)},
                           {"process", convert_process(&row->process)},
                           {"connections", report_json_from_count(row->connections)},
                           {"rtt_s", report_json_from_duration(row->rtt)},
                           {0},
                       });
}

static json_t *convert_key(const void *item)
{
    const struct key_row *row = item;
    return report_json_build_object((struct json_member[]){
        {"key", report_json_from_string(row->key)},
        {"pattern", report_json_from_optional_string(row->pattern)},
        {"calls", report_json_from_count(row->calls)},
        {"bytes", report_json_from_count(row->bytes)},
        {"largest_bytes", report_json_from_count(row->largest)},
        {0},
    });
}

static json_t *convert_trace_entry(const void *item)
{
    const struct trace_entry *entry = item;
    const nanos latency =
        entry->replied_at == NO_TIME ? NO_TIME : entry->replied_at - entry->sent_at;
    return report_json_build_object((struct json_member[]){
        {"time", convert_timestamp(entry->sent_at)},
        {"client", report_json_from_optional_string(entry->client)},
        {"request", report_json_from_string(entry->request)},
        {"reply", report_json_from_optional_string(entry->reply)},
        {"latency_s", report_json_from_duration(latency)},
        {"starts_round_trip", json_boolean(entry->starts_round_trip)},
        {"failed", json_boolean(entry->failed)},
        {0},
    });
}

static json_t *convert_trace(const struct trace *trace)
{
    if (trace->entry_count == 0)
        return json_null();
    return report_json_build_object((struct json_member[]){
        {"round_trips", report_json_from_count(trace->round_trips)},
        {"elapsed_s", report_json_from_duration(trace->elapsed)},
        {"exchanges",
         REPORT_JSON_MAP_ARRAY(trace->entries, trace->entry_count, convert_trace_entry)},
        {0},
    });
}

static json_t *convert_step(const void *item)
{
    const struct step *step = item;
    return report_json_build_object((struct json_member[]){
        {"command", report_json_from_optional_string(step->command)},
        {"pattern", step->pattern ? report_json_from_string(step->pattern) : json_null()},
        {0},
    });
}

static json_t *convert_fix(const struct fix *fix)
{
    return report_json_build_object((struct json_member[]){
        {"use", report_json_from_string(fix->use)},
        {"text", report_json_from_string(fix->text)},
        {"batch_size", fix->batch_size ? report_json_from_count(fix->batch_size) : json_null()},
        {"library", report_json_from_optional_string(fix->library)},
        {"code", report_json_from_optional_string(fix->code)},
        {"trap", report_json_from_optional_string(fix->caveat)},
        {0},
    });
}

static json_t *convert_occurrence_saving(const struct finding *finding)
{
    if (finding->round_trips_per_occurrence <= 0)
        return json_null();
    return report_json_build_object((struct json_member[]){
        {"round_trips", convert_ratio(finding->round_trips_per_occurrence)},
        {"saving_s", report_json_from_duration(finding->saving_per_occurrence)},
        {0},
    });
}

static json_t *convert_inconclusive_shape(const void *item)
{
    const struct inconclusive_shape *shape = item;
    return report_json_build_object((struct json_member[]){
        {"shape", report_json_from_step_texts(shape->steps, shape->step_count)},
        {"calls", report_json_from_count(shape->calls)},
        {"reason", report_json_from_string(shape->reason)},
        {0},
    });
}

static json_t *convert_finding(const void *item)
{
    const struct finding *finding = item;
    return report_json_build_object((struct json_member[]){
        {"id", report_json_from_string(finding->id)},
        {"rule", report_json_from_string(finding->rule->name)},
        {"severity", report_json_from_string(severity_get_name(finding->severity))},
        {"shape", report_json_from_step_texts(finding->steps, finding->step_count)},
        {"steps", REPORT_JSON_MAP_ARRAY(finding->steps, finding->step_count, convert_step)},
        {"source", report_json_from_optional_string(finding->source)},
        {"evidence", report_json_from_strings(finding->evidence, finding->evidence_count)},
        {"confidence", report_json_from_string(confidence_get_name(finding->confidence))},
        {"confidence_reason", report_json_from_optional_string(finding->confidence_reason)},
        {"inferred", json_boolean(finding->inferred)},
        {"on_cluster", json_boolean(finding->on_cluster)},
        {"clients", report_json_from_strings(finding->clients, finding->client_count)},
        {"client_count", report_json_from_count(finding->host_count)},
        {"library", report_json_from_optional_string(finding->reported_library)},
        {"processes",
         REPORT_JSON_MAP_ARRAY(finding->processes, finding->process_count, convert_process)},
        {"call_sites", report_json_from_call_sites(finding)},
        {"occurrences", report_json_from_count(finding->occurrences)},
        {"commands", report_json_from_count(finding->commands)},
        {"round_trips", report_json_from_count(finding->round_trips)},
        {"has_estimated_counts", json_boolean(finding->has_estimated_counts)},
        {"min_commands",
         report_json_from_count(finding->has_estimated_counts ? finding->min_commands
                                                              : finding->commands)},
        {"largest", report_json_from_count(finding->largest)},
        {"first_seen", convert_timestamp(finding->first_seen)},
        {"last_seen", convert_timestamp(finding->last_seen)},
        {"elapsed_s", report_json_from_duration(finding->elapsed)},
        {"network_s", report_json_from_duration(finding->network)},
        {"server_s", report_json_from_duration(finding->server)},
        {"application_s", report_json_from_duration(finding->application)},
        {"rtt_s", report_json_from_duration(finding->rtt)},
        {"rtt_is_bound", json_boolean(finding->rtt_is_bound)},
        {"saving_s", report_json_from_duration(finding->saving)},
        {"per_occurrence", convert_occurrence_saving(finding)},
        {"fix", convert_fix(&finding->fix)},
        {"captured", convert_trace(&finding->captured)},
        {"advised", convert_trace(&finding->advised)},
        {0},
    });
}

static json_t *convert_diagnostic(const void *item)
{
    const struct diagnostic *diagnostic = item;
    return report_json_build_object((struct json_member[]){
        {"level",
         report_json_from_string(diagnostic->level == DIAGNOSTIC_WARNING ? "warning" : "info")},
        {"code", report_json_from_string(diagnostic->code)},
        {"count", report_json_from_count(diagnostic->count)},
        {"text", report_json_from_string(diagnostic->text)},
        {0},
    });
}

static json_t *convert_capture_status(const struct snapshot *snapshot)
{
    const struct capture_status *status = &snapshot->capture_status;
    return report_json_build_object((struct json_member[]){
        {"source", report_json_from_string(status->source)},
        {"live", json_boolean(status->live)},
        {"from_run", json_boolean(snapshot->from_run)},
        {"packets", report_json_from_count(status->packets)},
        {"bytes", report_json_from_count(status->bytes)},
        {"dropped", report_json_from_count(status->dropped)},
        {"complete", json_boolean(!status->incomplete)},
        {"inconclusive_reason",
         report_json_from_optional_string(capture_status_get_inconclusive_reason(status))},
        {"has_redis", json_boolean(snapshot->saw_redis)},
        {"has_replies", json_boolean(!status->without_replies)},
        {"held_instead",
         report_json_from_optional_string(snapshot->saw_redis ? NULL : status->other_traffic)},
        {"start", convert_timestamp(snapshot->start)},
        {"end", convert_timestamp(snapshot->end)},
        {"duration_s", report_json_from_duration(MAX(snapshot->end - snapshot->start, 0))},
        {"clock_resolution_s",
         report_json_from_duration(status->clock_resolution ? status->clock_resolution : NO_TIME)},
        {"connections", report_json_from_count(snapshot->connections_seen)},
        {"starts_mid_connection", json_boolean(snapshot->starts_mid_connection)},
        {"ends_mid_connection", json_boolean(snapshot->ends_mid_connection)},
        {"inferred_calls", report_json_from_count(snapshot->inferred_calls)},
        {"notes",
         REPORT_JSON_MAP_ARRAY(status->diagnostics, status->diagnostic_count, convert_diagnostic)},
        {0},
    });
}

static json_t *convert_savings(const struct snapshot *snapshot)
{
    const struct savings_summary *savings = &snapshot->savings;
    struct arena arena = {0};
    json_t *object = report_json_build_object((struct json_member[]){
        {"summary", report_json_from_string(summary_build(snapshot, &arena).headline)},
        {"waiting_s", report_json_from_duration(savings->waiting)},
        {"avoidable_s", report_json_from_duration(savings->avoidable)},
        {"avoidable_share", convert_ratio(savings->avoidable_share)},
        {"avoidable_round_trips", report_json_from_count(savings->avoidable_round_trips)},
        {"rtt_s", report_json_from_duration(savings->rtt)},
        {"rtt_is_bound", json_boolean(savings->rtt_is_bound)},
        {"assumed_rtt_s", report_json_from_duration(savings->assumed_rtt)},
        {"critical", report_json_from_count(savings->by_severity[SEVERITY_CRITICAL])},
        {"warning", report_json_from_count(savings->by_severity[SEVERITY_WARNING])},
        {"info", report_json_from_count(savings->by_severity[SEVERITY_INFO])},
        {"silenced", report_json_from_count(savings->ignored_count)},
        {0},
    });
    arena_free(&arena);
    return object;
}

static json_t *convert_server_property(const void *item)
{
    const struct server_property *property = item;
    return report_json_build_object((struct json_member[]){
        {"name", report_json_from_string(property->name)},
        {"text", report_json_from_string(property->text)},
        {0},
    });
}

static json_t *convert_bucket(const void *item)
{
    const struct timeline_bucket *bucket = item;
    const bool timed = bucket->latency_max > 0;
    return report_json_build_object((struct json_member[]){
        {"calls", report_json_from_count(bucket->calls)},
        {"round_trips", report_json_from_count(bucket->round_trips)},
        {"errors", report_json_from_count(bucket->errors)},
        {"latency_mean_s", report_json_from_duration(timed ? bucket->latency_mean : NO_TIME)},
        {"latency_max_s", report_json_from_duration(timed ? bucket->latency_max : NO_TIME)},
        {0},
    });
}

static json_t *convert_timeline(const struct timeline *timeline)
{
    return report_json_build_object((struct json_member[]){
        {"start", convert_timestamp(timeline->start)},
        {"step_s", report_json_from_duration(timeline->step)},
        {"buckets", REPORT_JSON_MAP_ARRAY(timeline->buckets, timeline->count, convert_bucket)},
        {0},
    });
}

json_t *report_build_json(const struct snapshot *snapshot)
{
    return report_json_build_object((struct json_member[]){
        {"schema", report_json_from_count(REPORT_SCHEMA)},
        {"version", report_json_from_string(PACKAGE_VERSION)},
        {"capture", convert_capture_status(snapshot)},
        {"verdict", convert_savings(snapshot)},
        {"findings",
         REPORT_JSON_MAP_ARRAY(snapshot->findings, snapshot->finding_count, convert_finding)},
        {"inconclusive", REPORT_JSON_MAP_ARRAY(snapshot->inconclusive, snapshot->inconclusive_count,
                                               convert_inconclusive_shape)},
        {"total", convert_row(&snapshot->total, (struct json_member[]){{0}})},
        {"commands",
         REPORT_JSON_MAP_ARRAY(snapshot->commands, snapshot->command_count, convert_command)},
        {"patterns",
         REPORT_JSON_MAP_ARRAY(snapshot->patterns, snapshot->pattern_count, convert_pattern)},
        {"clients", REPORT_JSON_MAP_ARRAY(snapshot->clients, snapshot->client_count, convert_peer)},
        {"servers", REPORT_JSON_MAP_ARRAY(snapshot->servers, snapshot->server_count, convert_peer)},
        {"hot_keys",
         REPORT_JSON_MAP_ARRAY(snapshot->hot_keys, snapshot->hot_key_count, convert_key)},
        {"big_keys",
         REPORT_JSON_MAP_ARRAY(snapshot->big_keys, snapshot->big_key_count, convert_key)},
        {"slowest",
         REPORT_JSON_MAP_ARRAY(snapshot->slowest, snapshot->slowest_count, convert_trace_entry)},
        {"server_facts",
         REPORT_JSON_MAP_ARRAY(snapshot->server_properties, snapshot->server_property_count,
                               convert_server_property)},
        {"timeline", convert_timeline(&snapshot->timeline)},
        {0},
    });
}

void json_write_report(FILE *out, const struct snapshot *snapshot,
                       const struct report_options *options)
{
    (void)options;
    report_json_write(out, report_build_json(snapshot));
}
