#include "prove/proof.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/random.h>

#include "prove/benchmark.h"
#include "prove/plan.h"
#include "prove/safety.h"
#include "server/info_query.h"
#include "server/temporary_server.h"

enum { DEFAULT_FINDING_COUNT = 3 };

/* A smaller batch delays other clients less, so it is preferred unless it is this much slower. */
#define BEST_BATCH_MARGIN 1.15

static bool create_prefix(struct target_server *target, struct proof *proof, struct error *error)
{
    uint64_t random = 0;
    if (getentropy(&random, sizeof random) != 0)
        return error_set(error, "cannot generate a random prefix: %s", strerror(errno));
    target->prefix = proof->prefix =
        arena_printf(&proof->arena, "respscope:%016" PRIx64 ":", random);
    return true;
}

static bool open_target(struct target_server *target, const struct url *url, struct proof *proof,
                        struct error *error)
{
    if (!node_set_open(&target->nodes, url, error) ||
        !node_set_discover_primaries(&target->nodes, error) ||
        benchmark_measure_rtt(target, error) == RUN_FAILED)
        return false;
    proof->rtt = target->rtt;
    proof->server =
        target->access == ACCESS_PRIVATE ? NULL : url_get_display_name(url, &proof->arena);

    struct server_info server_info = {0};
    redisReply *info = server_run_command(target->nodes.connections, "INFO server", error);
    info_query_parse_version(&server_info, info);
    freeReplyObject(info);
    proof->version =
        server_info.version ? arena_copy_string(&proof->arena, server_info.version) : NULL;
    arena_free(&server_info.arena);
    return target->nodes.connections->context &&
           (target->access != ACCESS_SCRATCH || create_prefix(target, proof, error));
}

static const struct measurement *find_measurement(const struct experiment *experiment,
                                                  enum variant_role role)
{
    for (size_t i = 0; i < experiment->measurement_count; i++)
        if (experiment->measurements[i].role == role && !experiment->measurements[i].skipped)
            return &experiment->measurements[i];
    return NULL;
}

static bool is_batch_candidate(const struct measurement *measurement)
{
    return !measurement->skipped && measurement->batch_size > 0 &&
           measurement->batch_size <= MAX_BATCH_ELEMENTS;
}

static size_t find_best_batch_size(const struct experiment *experiment, enum server_access access)
{
    const bool by_projection = access == ACCESS_PRIVATE && experiment->projected_rtt != NO_TIME;
    const struct measurement *const end = experiment->measurements + experiment->measurement_count;
    nanos fastest = INT64_MAX;
    size_t candidate_count = 0;
    for (const struct measurement *measurement = experiment->measurements; measurement < end;
         measurement++)
        if (is_batch_candidate(measurement)) {
            fastest = MIN(fastest, by_projection ? measurement->projected : measurement->elapsed);
            candidate_count++;
        }
    size_t best = SIZE_MAX;
    for (const struct measurement *measurement = experiment->measurements; measurement < end;
         measurement++)
        if (is_batch_candidate(measurement) &&
            (double)(by_projection ? measurement->projected : measurement->elapsed) <=
                (double)fastest * BEST_BATCH_MARGIN)
            best = MIN(best, measurement->batch_size);
    return candidate_count > 1 ? best : 0;
}

static void compute_results(struct experiment *experiment, const struct target_server *target)
{
    bool any = false;
    for (size_t i = 0; i < experiment->measurement_count; i++) {
        struct measurement *measurement = &experiment->measurements[i];
        const nanos round_trips = (nanos)measurement->round_trips;
        measurement->projected = measurement->skipped || experiment->projected_rtt == NO_TIME
                                     ? NO_TIME
                                     : MAX(measurement->elapsed - round_trips * target->rtt, 0) +
                                           round_trips * experiment->projected_rtt;
        any |= !measurement->skipped;
    }
    if (!any)
        experiment->skipped = experiment->measurements->skipped;
    experiment->best_batch_size = find_best_batch_size(experiment, target->access);

    const struct measurement *captured = find_measurement(experiment, VARIANT_CAPTURED);
    const struct measurement *advised = find_measurement(experiment, VARIANT_ADVISED);
    if (captured && advised) {
        experiment->captured = captured;
        experiment->advised = advised;
        experiment->measured_saving = captured->elapsed - advised->elapsed;
        experiment->projected_saving = captured->projected - advised->projected;
    }
}

static enum run_status measure_variants(struct experiment *experiment,
                                        const struct prove_plan *plan, struct dataset *dataset,
                                        struct target_server *target, struct arena *arena,
                                        struct error *error)
{
    enum run_status status = RUN_DONE;
    for (size_t i = 0; i < experiment->measurement_count && status != RUN_FAILED; i++) {
        struct measurement *measurement = &experiment->measurements[i];
        struct call_list list = {0};
        plan_generate_calls(plan, &plan->variants[i], &list);
        status = benchmark_measure_variant(target, dataset, &list, measurement, error);
        if (status == RUN_REFUSED)
            measurement->skipped = arena_copy_string(arena, error->message);
        call_list_free(&list);
    }
    return status == RUN_FAILED ? RUN_FAILED : RUN_DONE;
}

static void add_key_note(struct experiment *experiment, const struct target_server *target)
{
    if (target->sizes.count == 0)
        return;
    bool found = false;
    size_t index = 0;
    for (const uint64_t *size = NULL; (size = map_next(&target->sizes, &index));)
        found |= *size > 0;
    experiment_add_note(
        experiment, found ? "the stored sample of captured keys is read repeatedly"
                          : "this server has none of the captured keys, so the replies are empty");
}

static bool run_experiment(struct experiment *experiment, struct target_server *target,
                           struct arena *arena, struct error *error)
{
    struct prove_plan plan = {0};
    struct dataset dataset = {0};
    enum run_status status = plan_create(&plan, experiment, target, arena, error)
                                 ? dataset_create(&dataset, &plan.workload, target, error)
                                 : RUN_REFUSED;
    if (status == RUN_DONE)
        status = measure_variants(experiment, &plan, &dataset, target, arena, error);
    if (status == RUN_DONE) {
        compute_results(experiment, target);
        add_key_note(experiment, target);
    }
    if (status == RUN_REFUSED)
        experiment->skipped = arena_copy_string(arena, error->message);
    const bool removed = dataset_remove(&dataset, target, error);
    call_list_free(&plan.workload.list);
    map_free(&target->sizes, free);
    return removed && status != RUN_FAILED;
}

static bool is_selected(const struct finding *finding, const struct prove_options *options)
{
    return !options->finding_id || strcasecmp(finding->id, options->finding_id) == 0;
}

static bool run_experiments(const struct snapshot *snapshot, const struct prove_options *options,
                            struct target_server *target, struct proof *proof, struct error *error)
{
    const nanos assumed_rtt = snapshot->savings.assumed_rtt;
    proof->experiments =
        arena_allocate(&proof->arena, snapshot->finding_count, sizeof *proof->experiments);
    for (size_t i = 0, measured = 0; i < snapshot->finding_count; i++) {
        const struct finding *finding = &snapshot->findings[i];
        if (!is_selected(finding, options))
            continue;
        if (measured == DEFAULT_FINDING_COUNT && !options->all_findings) {
            proof->untried_count++;
            continue;
        }
        struct experiment *experiment = &proof->experiments[proof->experiment_count];
        *experiment = (struct experiment){.finding = finding,
                                          .predicted_saving = NO_TIME,
                                          .projected_rtt =
                                              assumed_rtt != NO_TIME ? assumed_rtt : finding->rtt};
        if (!run_experiment(experiment, target, &proof->arena, error))
            return false;
        proof->experiment_count++;
        measured += !experiment->skipped;
    }
    return true;
}

bool prove_findings(const struct snapshot *snapshot, const struct prove_options *options,
                    struct proof *proof, struct error *error)
{
    proof->access = !options->url      ? ACCESS_PRIVATE
                    : options->scratch ? ACCESS_SCRATCH
                                       : ACCESS_READ_ONLY;
    proof->rtt = NO_TIME;
    bool any = false;
    for (size_t i = 0; i < snapshot->finding_count; i++)
        any |= is_selected(&snapshot->findings[i], options);
    if (!any)
        return !options->finding_id ||
               error_set(error,
                         "this input has no finding with that id; respscope report lists them");

    struct temporary_server server = {0};
    struct target_server target = {
        .access = proof->access, .prefix = "", .is_interrupted = options->is_interrupted};
    const bool done =
        (options->url || temporary_server_start(&server, error)) &&
        open_target(&target, options->url ? options->url : &server.url, proof, error) &&
        run_experiments(snapshot, options, &target, proof, error);
    node_set_close(&target.nodes);

    temporary_server_stop(&server);
    return done;
}
