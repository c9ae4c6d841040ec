#include "prove/proof.h"

#include "report/json_values.h"

static json_t *format_seconds_if(bool known, nanos time)
{
    return known ? json_real(to_seconds(time)) : json_null();
}

static json_t *format_seconds(nanos time)
{
    return format_seconds_if(time != NO_TIME, time);
}

static json_t *format_count_or_null(uint64_t count)
{
    return count ? report_json_from_count(count) : json_null();
}

static json_t *format_measurement(const void *item)
{
    const struct measurement *measurement = item;
    static const char *const roles[] = {
        [VARIANT_OTHER] = "other", [VARIANT_CAPTURED] = "captured", [VARIANT_ADVISED] = "advised"};
    json_t *object =
        json_pack("{ss ss so ss?}", "label", measurement->label, "role", roles[measurement->role],
                  "batch_size", format_count_or_null(measurement->batch_size), "skipped",
                  measurement->skipped);
    if (!measurement->skipped)
        json_object_update_new(
            object,
            json_pack("{so so so so so so sb}", "elapsed_s", format_seconds(measurement->elapsed),
                      "projected_s", format_seconds(measurement->projected), "round_trips",
                      format_count_or_null(measurement->round_trips), "server_cpu_s",
                      format_seconds(measurement->server_cpu), "bystander_wait_s",
                      format_seconds(measurement->probe_latency), "runs",
                      format_count_or_null(measurement->runs), "extrapolated",
                      measurement->extrapolated));
    return object;
}

static json_t *format_results(const struct experiment *experiment)
{
    json_t *variants = REPORT_JSON_MAP_ARRAY(experiment->measurements,
                                             experiment->measurement_count, format_measurement);
    json_t *notes = report_json_from_strings(experiment->notes, experiment->note_count);
    const bool projected = experiment->captured && experiment->projected_rtt != NO_TIME;
    return json_pack(
        "{ss so so so so so so so}", "work", experiment->workload, "predicted_saving_s",
        format_seconds(experiment->predicted_saving), "measured_saving_s",
        format_seconds_if(experiment->captured != NULL, experiment->measured_saving),
        "projected_saving_s", format_seconds_if(projected, experiment->projected_saving),
        "projected_rtt_s", format_seconds(experiment->projected_rtt), "best_batch_size",
        format_count_or_null(experiment->best_batch_size), "variants", variants, "notes", notes);
}

static json_t *format_experiment(const void *item)
{
    const struct experiment *experiment = item;
    const struct finding *finding = experiment->finding;
    json_t *object =
        json_pack("{ss ss so ss?}", "id", finding->id, "rule", finding->rule->name, "shape",
                  report_json_from_step_texts(finding->steps, finding->step_count), "skipped",
                  experiment->skipped);
    if (!experiment->skipped)
        json_object_update_new(object, format_results(experiment));
    return object;
}

void proof_write_json(FILE *out, const struct proof *proof)
{
    static const char *const accesses[] = {[ACCESS_READ_ONLY] = "read-only",
                                           [ACCESS_SCRATCH] = "scratch",
                                           [ACCESS_PRIVATE] = "private"};
    json_t *experiments =
        REPORT_JSON_MAP_ARRAY(proof->experiments, proof->experiment_count, format_experiment);
    json_t *document =
        json_pack("{si s{ss ss? ss? ss? so} so sI}", "schema", REPORT_SCHEMA, "server", "access",
                  accesses[proof->access], "address", proof->server, "version", proof->version,
                  "prefix", proof->prefix, "rtt_s", format_seconds(proof->rtt), "experiments",
                  experiments, "untried", (json_int_t)proof->untried_count);
    json_dumpf(document, out, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
    fputc('\n', out);
    json_decref(document);
}
