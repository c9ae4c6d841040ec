#include "analyze/findings/inconclusive.h"
#include "analyze/rules/loop_aggregates.h"
#include "analyze/rules/loop_fix.h"
#include "analyze/rules/rule_list.h"
#include "analyze/rules/sequence_occurrences.h"

/* An encrypted request of this many bytes may hold several commands. */
enum { MAX_SINGLE_REQUEST_BYTES = 300 };
/* Without a handshake, a longer time from a reply to the next command may be a timer. */
#define MAX_PLAUSIBLE_CLIENT_RTT (3 * MILLISECOND)
/* Counts that are less certain than this are given as a range. */
#define MIN_EXACT_SHARE 0.95

/* Returns why the commands of `builder` may not have waited for each other at all, or NULL. */
static const char *find_low_confidence_reason(const struct finding_builder *builder,
                                              const struct run_totals *runs)
{
    const struct aggregate *loop = &builder->aggregate;
    if (runs->uncertain_count * 2 > loop->round_trips)
        return "MONITOR cannot tell these commands from slow pipelined ones";
    if (path_client_rtt_is_bound(loop->path) &&
        path_get_client_rtt(loop->path) > MAX_PLAUSIBLE_CLIENT_RTT)
        return "no handshake was captured, so the pauses may be the network or a timer";
    if (!builder->finding.inferred)
        return NULL;
    if (runs->request_bytes > loop->round_trips * MAX_SINGLE_REQUEST_BYTES)
        return "encrypted requests this large may be batches already";
    if (loop->cost.server > 2 * loop->cost.network + (nanos)loop->round_trips * MILLISECOND)
        return "encrypted requests this slow may be blocking reads";
    return NULL;
}

/* Returns what else could have produced the commands of `builder`, or NULL. */
static const char *find_alternative(const struct finding_builder *builder,
                                    const struct loop_totals *totals)
{
    const struct exchange *example = builder->finding.steps[0].raw;
    if (example && example->flags & EXCHANGE_MONITORED)
        return "the commands are spaced like round trips; MONITOR shows no replies";
    if (builder->finding.inferred)
        return "inferred from the sizes and times of TLS records";
    if (builder->finding.steps_are_alternatives)
        return "each command follows a reply promptly; a worker with a backlog looks the same";
    if (totals->evidence == EVIDENCE_CONNECTION)
        return "each connection repeats it while the others send other commands";
    if (totals->evidence == EVIDENCE_WEAK_TIMING)
        return "its commands follow its replies more often than chance would, by a small margin";
    if (totals->runs.overlap_count * 2 > totals->runs.iteration_count)
        return "several callers run it at once; a saturated pool looks the same";
    return NULL;
}

static void set_confidence(struct finding_builder *builder, const struct loop_totals *totals)
{
    const char *low_confidence_reason = find_low_confidence_reason(builder, &totals->runs);
    const char *alternative = find_alternative(builder, totals);
    if (builder->aggregate.source)
        finding_set_confidence(builder, CONFIDENCE_HIGH, "its keys come from an earlier reply");
    else if (low_confidence_reason)
        finding_set_confidence(builder, CONFIDENCE_LOW, low_confidence_reason);
    else if (alternative)
        finding_set_confidence(builder, CONFIDENCE_MEDIUM, alternative);
    else
        finding_set_confidence(builder, CONFIDENCE_HIGH,
                               "each command follows a reply promptly or after a steady pause");
}

static void add_counts(struct finding_builder *builder, const struct loop_totals *totals)
{
    const struct aggregate *loop = &builder->aggregate;
    struct finding *finding = &builder->finding;
    finding->has_estimated_counts =
        compute_ratio(totals->certain_commands, loop->commands) < MIN_EXACT_SHARE;
    finding->min_commands =
        finding->has_estimated_counts ? totals->certain_commands : loop->commands;
    const struct label commands =
        format_quantity(loop->commands, finding->inferred ? "encrypted request" : "command");
    if (loop->commands * 10 > loop->round_trips * 11)
        finding_add_evidence(builder, "%s in %s, each waiting for the one before", commands.text,
                             format_quantity(loop->round_trips, "round trip").text);
    else
        finding_add_evidence(builder, "%s, each waiting for the one before", commands.text);
    if (finding->steps_are_alternatives)
        finding_add_evidence(builder, "each iteration sends one of these steps");
    if (loop->occurrences == 1)
        return;
    const struct label runs = format_quantity(loop->occurrences, "run");
    const struct label length =
        format_quantity(compute_mean(loop->commands, loop->occurrences), "command");
    if (loop->largest * loop->occurrences == loop->commands)
        finding_add_evidence(builder, "in %s of %s", runs.text, length.text);
    else if (totals->runs.overlap_count && !loop->source)
        finding_add_evidence(builder, "in %s of about %s", runs.text, length.text);
    else
        finding_add_evidence(builder, "in %s of about %s, the longest of %s", runs.text,
                             length.text, format_count(loop->largest).text);
}

/* What the steps of a loop are, once those that differ only in one word of the key are one. */
struct loop_body {
    size_t fill_step_count, root_step_count;
};

/* Moves the steps from `first` on that have its command, and that the iterations choose between,
 * right behind it. Returns their number with `first`. */
static size_t gather_siblings(const struct rule_context *context, struct aggregate *loop,
                              size_t first)
{
    const struct loop_totals *totals = loop->totals;
    uint64_t iteration_count = 0;
    size_t count = 0;
    for (size_t i = first; i < loop->step_count; i++) {
        struct shape *step = loop->steps[i];
        iteration_count += step->command == loop->steps[first]->command
                               ? loop_get_step_count(context, totals, step).iteration_count
                               : 0;
        if (step->command == loop->steps[first]->command &&
            iteration_count <= totals->runs.iteration_count) {
            memmove((void *)&loop->steps[first + count + 1], (void *)&loop->steps[first + count],
                    (i - first - count) * sizeof(struct shape *));
            loop->steps[first + count++] = step;
        }
    }
    return count;
}

static struct loop_body simplify_steps(const struct rule_context *context, struct aggregate *loop)
{
    struct loop_body body = {0};
    for (size_t i = 0; i < loop->step_count; i++) {
        const struct step_count counts = loop_get_step_count(context, loop->totals, loop->steps[i]);
        body.fill_step_count += counts.fill_count * 2 > counts.call_count;
        body.root_step_count += counts.root_count > 0;
        const size_t count = gather_siblings(context, loop, i);
        struct shape *general = count > 1
                                    ? shape_generalize_siblings(&loop->steps[i], count,
                                                                &context->findings->snapshot->arena)
                                    : NULL;
        if (!general)
            continue;
        loop->steps[i] = general;
        loop->step_count -= count - 1;
        memmove((void *)&loop->steps[i + 1], (void *)&loop->steps[i + count],
                (loop->step_count - i - 1) * sizeof(struct shape *));
    }
    return body;
}

/* Returns whether a more specific rule, or an earlier verdict, has reported a step of `loop`. */
static bool is_reported(const struct rule_context *context, const struct aggregate *loop)
{
    const struct shape *root = loop->steps[0];
    const struct finding_builder *rewrite =
        rule_find_finding(context, &read_modify_write_rule, root);
    return (rewrite && aggregates_count_shared_steps(&rewrite->aggregate, loop) > 1) ||
           rule_find_finding(context, &busy_polling_rule, root);
}

static bool has_confirmed_loop(const struct rule_context *context, const struct shape *root)
{
    for (size_t i = 0; i < context->aggregates->count; i++) {
        const struct aggregate *other = context->aggregates->aggregates[i];
        if (other->rule == context->rule && other->variant == LOOP_CONFIRMED &&
            aggregate_has_step(other, root))
            return true;
    }
    return false;
}

static void build_finding(const struct rule_context *context, struct aggregate *loop)
{
    const struct loop_totals *totals = loop->totals;
    if (!loop->step_count || is_reported(context, loop))
        return;
    if (loop->variant == LOOP_INCONCLUSIVE) {
        if (!has_confirmed_loop(context, loop->steps[0]))
            rule_add_inconclusive(context, loop, totals->inconclusive_reason);
        return;
    }
    const struct loop_body body = simplify_steps(context, loop);
    struct finding_builder *builder = finding_begin(context, loop, SEVERITY_WARNING);
    builder->finding.steps_are_alternatives = body.root_step_count > 1;
    set_confidence(builder, totals);
    add_counts(builder, totals);
    loop_set_fix(builder, &totals->runs, body.fill_step_count);
    finding_set_severity_by_saving(builder);
}

/* The share of a conditional step varies, so verdicts on one loop can list different steps. */
static bool has_same_cause(const struct aggregate *larger, const struct aggregate *smaller)
{
    return larger->variant == smaller->variant && larger->step_count && smaller->step_count &&
           larger->steps[0] == smaller->steps[0];
}

const struct rule round_trip_loop_rule = {
    .info = {.name = "round-trip-loop",
             .summary = "A loop waits for the reply to each command before it sends the next.",
             .size_unit = SIZE_UNIT_ROUND_TRIPS,
             .proof_kind = PROOF_LOOP},
    .totals_size = sizeof(struct loop_totals),
    .event_mask = DETECTOR_EVENT_BIT(SEQUENCE_LOOP_RUN) | DETECTOR_EVENT_BIT(SEQUENCE_VERDICT),
    .handle_event = loop_handle_event,
    .merge_totals = loop_merge_totals,
    .has_same_cause = has_same_cause,
    .build_finding = build_finding,
};
