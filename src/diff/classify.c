/* Only counts decide, because times depend on the network and on machine load. Each test asks
 * whether `other` exceeds `base` by more than the workload and chance explain; with the arguments
 * swapped, the test for "worse" becomes the test for "better". */
#include "diff/classify.h"

#include <math.h>

#include "diff/input.h"
#include "report/summary.h"

/* The smallest factors that count as growth, before the margin for random variation. */
#define TOTAL_MARGIN 1.1 /* of a total for the same work; tests with random data vary less */
#define RUN_LENGTH_MARGIN 1.25
#define SIZE_MARGIN 1.5
#define FREQUENCY_MARGIN 1.5

enum {
    MIN_REFERENCE_CALLS = 20,   /* fewer calls are too noisy to measure a workload by */
    MAJOR_PATTERN_DIVISOR = 20, /* a pattern with 1/20 of all calls follows the workload */
    FEW_RUNS = 10,              /* pauses can split one long run into this many */
};

/* A finding in one of the two inputs. */
struct observation {
    const struct finding *finding; /* NULL if `input` has no matching finding */
    const struct diff_input *input;
    bool same_work;         /* see struct diff */
    double max_work_growth; /* the opposite input holds at most this many times the work */
};

/* Returns 1 unless both operands are positive. */
static double compute_ratio(double numerator, double denominator)
{
    return numerator > 0 && denominator > 0 ? numerator / denominator : 1;
}

static bool has_runs(const struct finding *finding)
{
    return finding->rule->size_unit == SIZE_UNIT_ROUND_TRIPS;
}

static double get_occurrences(const struct finding *finding)
{
    return (double)MAX(finding->occurrences, 1);
}

/* Returns the round trips of runs, the commands of a rule without a size, else the occurrences. */
static double get_total(const struct finding *finding)
{
    if (has_runs(finding))
        return (double)(finding->round_trips ? finding->round_trips : finding->commands);
    return finding->rule->size_unit == SIZE_UNIT_NONE && finding->commands
               ? (double)finding->commands
               : get_occurrences(finding);
}

static double get_mean_run(const struct finding *finding)
{
    return get_total(finding) / get_occurrences(finding);
}

/* Returns by what fraction the longest run exceeds the mean; 0 if all runs are equal. */
static double get_spread(const struct finding *finding)
{
    const double mean = (double)finding->commands / get_occurrences(finding);
    return fmax(0, compute_ratio((double)finding->largest, mean) - 1);
}

/* The standard error of a mean shrinks with the square root of the smaller sample. */
static double get_relative_error(const struct finding *a, const struct finding *b)
{
    return 1 / sqrt(fmin(get_occurrences(a), get_occurrences(b)));
}

static bool has_finding_on_pattern(const struct diff_input *input, const char *pattern)
{
    for (size_t i = 0; i < input->finding_count; i++)
        if (finding_has_pattern(&input->findings[i], pattern))
            return true;
    return false;
}

/* Returns the largest plausible ratio of the work in `other` to the work in `base`. No single
 * measure suffices: after a fix, a service handles more requests in the same time and with the
 * same number of commands, which shows only in the traffic outside findings. */
static double estimate_max_work_growth(const struct diff_input *base,
                                       const struct diff_input *other)
{
    double growth = fmax(1, compute_ratio((double)other->duration, (double)base->duration));
    growth = fmax(growth, compute_ratio((double)other->calls, (double)base->calls));
    growth = fmax(growth, compute_ratio(other->batched_calls, base->batched_calls));
    const struct pattern_row *row = NULL;
    for (size_t position = 0; (row = map_next(&base->patterns, &position));) {
        const struct pattern_row *match = diff_input_find_pattern(other, row->pattern);
        if (match &&
            row->traffic.calls >= MAX(MIN_REFERENCE_CALLS, base->calls / MAJOR_PATTERN_DIVISOR) &&

            !has_finding_on_pattern(other, row->pattern))
            growth = fmax(growth, (double)match->traffic.calls / (double)row->traffic.calls);
    }
    return growth;
}

static double count_unrelated_calls(struct observation observation)
{
    const struct finding *finding = observation.finding;
    return observation.input->batched_calls -
           (double)(has_runs(finding) ? finding->occurrences : finding->commands);
}

/* Returns the ratio of the finding's cost in `other` to its cost in `base`, for the same work. The
 * work is measured by the unrelated traffic; without enough of that, it is taken to be equal. */
static double compute_cost_growth(struct observation base, struct observation other)
{
    double growth = compute_ratio(get_total(other.finding), get_total(base.finding));
    if (!has_runs(base.finding) && base.finding->rule->size_unit != SIZE_UNIT_NONE)
        growth *= compute_ratio((double)other.finding->largest, (double)base.finding->largest);
    const double base_calls = count_unrelated_calls(base);
    const double other_calls = count_unrelated_calls(other);
    if (base.same_work || fmin(base_calls, other_calls) < MIN_REFERENCE_CALLS)
        return growth;
    return growth * base_calls / other_calls;
}

/* Whether one run covers most of the input, either whole or split unevenly by pauses. */
static bool fills_input(const struct finding *finding, const struct diff_input *input)
{
    const double filled = (double)finding->elapsed / (double)input->duration;
    const double filled_by_longest = filled / get_occurrences(finding) * (1 + get_spread(finding));
    return filled_by_longest >= 0.5 ||
           (filled >= 0.8 && finding->occurrences <= FEW_RUNS && get_spread(finding) >= 0.2);
}

/* Whether one run, or several concurrent ones, were in progress when the input began or ended. */
static bool crosses_input_boundary(const struct finding *finding, const struct diff_input *input)
{
    if (input->start == NO_TIME || finding->first_seen == NO_TIME || finding->last_seen == NO_TIME)
        return false;
    const double first = (double)(finding->first_seen - input->start);
    const double last = (double)(finding->last_seen - input->start);
    const double run_time = (double)finding->elapsed / get_occurrences(finding);
    const double three_round_trips = 3 * run_time / fmax(get_mean_run(finding), 1);
    return run_time > 0.5 * (last - first) &&
           ((input->starts_mid_connection && first <= 0) ||
            (input->ends_mid_connection && (double)input->duration - last <= three_round_trips));
}

/* Whether the capture's length, not the code, may have determined the length of a run. A loop
 * over the keys of a reply (`source`) is finite. */
static bool may_be_cut_off(struct observation observation)
{
    const struct finding *finding = observation.finding;
    const struct diff_input *input = observation.input;
    if (observation.same_work || input->from_run || finding->source ||
        !(input->starts_mid_connection || input->ends_mid_connection))
        return false;
    if (finding->elapsed <= 0 || input->duration <= 0)
        return has_runs(finding) && finding->occurrences == 1 &&
               finding->commands >= input->calls / 2;
    return fills_input(finding, input) || crosses_input_boundary(finding, input);
}

static bool has_longer_mean_run(const struct finding *base, const struct finding *other)
{
    const double spread = fmin(2, fmax(get_spread(base), get_spread(other)));
    return has_runs(base) && compute_ratio(get_mean_run(other), get_mean_run(base)) >=
                                 RUN_LENGTH_MARGIN + 2 * spread * get_relative_error(base, other);
}

/* The mean also rises if pauses split the runs differently, or if a second, shorter loop over the
 * same keys is removed. So the total or the longest run must have grown as well. */
static bool has_longer_runs(struct observation base, struct observation other)
{
    const struct finding *from = base.finding;
    const struct finding *to = other.finding;
    if (!has_longer_mean_run(from, to) || may_be_cut_off(base))
        return false;
    const double total_growth = compute_ratio(get_total(to), get_total(from));
    if (base.same_work)
        return total_growth >= TOTAL_MARGIN;
    if (fmax(total_growth, 1 / total_growth) < TOTAL_MARGIN && to->occurrences < FEW_RUNS)
        return false;
    return compute_cost_growth(base, other) >= TOTAL_MARGIN ||
           compute_ratio((double)to->largest, (double)from->largest) >= RUN_LENGTH_MARGIN;
}

/* The maximum of a sample grows roughly with the logarithm of the sample size. */
static bool has_larger_maximum(const struct finding *base, const struct finding *other)
{
    const double growth = compute_ratio((double)other->largest, (double)base->largest);
    const double doublings = fmax(0, log2(get_occurrences(other) / get_occurrences(base)));
    const bool crossed_threshold =
        other->severity > base->severity && growth > 1 && doublings < 0.5;
    return crossed_threshold || growth >= SIZE_MARGIN + doublings / 4;
}

static bool has_larger_occurrences(struct observation base, struct observation other)
{
    if (has_runs(base.finding))
        return has_longer_runs(base, other);
    return base.finding->rule->size_unit != SIZE_UNIT_NONE &&
           has_larger_maximum(base.finding, other.finding);
}

static bool is_more_frequent(struct observation base, struct observation other)
{
    const struct finding *from = base.finding;
    const struct finding *to = other.finding;
    const double growth = compute_ratio(get_total(to), get_total(from) * base.max_work_growth);
    if (base.same_work && !(from->rule->flags & RULE_DEPENDS_ON_TIMING))
        return growth >= (from->has_estimated_counts || to->has_estimated_counts ? RUN_LENGTH_MARGIN
                                                                                 : TOTAL_MARGIN);
    return !may_be_cut_off(base) && growth >= FREQUENCY_MARGIN + 3 * get_relative_error(from, to);
}

static const char *format_size_change(struct arena *arena, const struct finding *before,
                                      const struct finding *after)
{
    const enum size_unit unit = before->rule->size_unit;
    if (unit == SIZE_UNIT_ROUND_TRIPS)
        return arena_printf(arena, "round trips in each run went from %s to %s",
                            format_count((uint64_t)round(get_mean_run(before))).text,
                            format_count((uint64_t)round(get_mean_run(after))).text);
    if (unit == SIZE_UNIT_BYTES)
        return arena_printf(arena, "the largest went from %s to %s",
                            format_size(before->largest).text, format_size(after->largest).text);
    return arena_printf(
        arena, "the largest went from %s to %s", format_count(before->largest).text,
        format_quantity(after->largest, unit == SIZE_UNIT_COMMANDS ? "command" : "element").text);
}

static const char *format_frequency_change(struct arena *arena, struct observation before,
                                           struct observation after)
{
    const struct label from = format_count((uint64_t)get_total(before.finding));
    const struct label to = format_quantity((uint64_t)get_total(after.finding),
                                            has_runs(before.finding) ? "round trip" : "time");
    if (before.same_work)
        return arena_printf(arena, "it went from %s to %s in the same tests", from.text, to.text);
    return arena_printf(arena, "it went from %s in %s to %s in %s", from.text,
                        format_quantity(before.input->calls, "command").text, to.text,
                        format_count(after.input->calls).text);
}

/* Ignores line numbers, which every edit further up in the file changes. */
static size_t count_sites_in_function(const struct finding *finding,
                                      const struct stack_frame *frame)
{
    size_t count = 0;
    for (size_t i = 0; i < finding->call_site_count; i++)
        count += strcmp(finding->call_sites[i].location.file, frame->file) == 0 &&
                 strcmp(finding->call_sites[i].location.function, frame->function) == 0;
    return count;
}

/* Returns a call site that only `after` has, or NULL. If it merely replaces one, and neither the
 * commands nor the severity increased, the code was moved or renamed. */
static const struct call_site *find_new_site(const struct finding *before,
                                             const struct finding *after)
{
    if (before->call_site_count == 0 ||
        (after->call_site_count <= before->call_site_count && after->commands <= before->commands &&
         after->severity <= before->severity))
        return NULL;
    for (size_t i = after->call_site_count; i-- > 0;) {
        const struct stack_frame *location = &after->call_sites[i].location;
        if (count_sites_in_function(after, location) > count_sites_in_function(before, location))
            return &after->call_sites[i];
    }
    return NULL;
}

static void classify_match(struct arena *arena, struct finding_change *change,
                           struct observation before, struct observation after)
{
    const bool is_larger = has_larger_occurrences(before, after);
    const bool is_smaller = has_larger_occurrences(after, before);
    const bool is_frequent = is_more_frequent(before, after);
    change->type = CHANGE_SAME;
    const struct call_site *new_site = find_new_site(change->before, change->after);
    if (new_site) {
        change->type = CHANGE_WORSE;
        change->reason = arena_printf(arena, "it has a new call site, %s",
                                      summary_format_frame(&new_site->location, arena));
    } else if (is_larger || (is_smaller && compute_cost_growth(before, after) <= 1)) {
        change->type = is_larger ? CHANGE_WORSE : CHANGE_BETTER;
        change->reason = format_size_change(arena, change->before, change->after);
    } else if (is_frequent || is_more_frequent(after, before)) {
        change->type = is_frequent ? CHANGE_WORSE : CHANGE_BETTER;
        change->reason = format_frequency_change(arena, before, after);
    } else if ((has_longer_mean_run(change->before, change->after) && may_be_cut_off(before)) ||
               (has_longer_mean_run(change->after, change->before) && may_be_cut_off(after))) {
        change->type = CHANGE_UNKNOWN;
        change->reason =
            arena_printf(arena, "%s, but the shorter run may have been cut off by its capture",
                         format_size_change(arena, change->before, change->after));
    } else if (is_smaller) {
        change->reason = arena_printf(arena, "%s, but the total for the same work did not fall",
                                      format_size_change(arena, change->before, change->after));
    } else if (change->after->severity != change->before->severity) {
        change->reason = "its severity changed with totals or timing, but its counts did not";
    }
}

/* Returns why a shape of `finding` is inconclusive in `input`, or NULL if none is. */
static const char *find_inconclusive_reason(const struct finding *finding,
                                            const struct diff_input *input)
{
    for (const struct inconclusive_shape *shape = input->inconclusive;
         shape < input->inconclusive + input->inconclusive_count; shape++)
        for (size_t i = 0; i < shape->step_count; i++)
            for (size_t j = 0; j < finding->step_count; j++)
                if (diff_steps_overlap(&shape->steps[i], &finding->steps[j]))
                    return shape->reason;
    return NULL;
}

static bool repeats_earlier_pattern(const struct finding *finding, size_t step_index)
{
    for (size_t i = 0; i < step_index; i++)
        if (strcmp(finding->steps[i].pattern, finding->steps[step_index].pattern) == 0)
            return true;
    return false;
}

/* Whether the key patterns of a finding with runs take about as many unbatched round trips in
 * `other`, relative to the remaining traffic, although the finding is absent or smaller there. */
static bool has_same_traffic(struct observation observation, struct observation other)
{
    const struct diff_input *input = other.input;
    const struct finding *finding = observation.finding;
    double with_finding = 0;
    double without_finding = 0;
    for (size_t i = 0; has_runs(finding) && i < finding->step_count; i++) {
        const char *pattern = finding->steps[i].pattern;
        const struct pattern_row *from = diff_input_find_pattern(observation.input, pattern);
        const struct pattern_row *to = diff_input_find_pattern(input, pattern);
        if (!from || !to || strcmp(from->commands, to->commands) != 0 ||
            to->traffic.calls_per_round_trip >= from->traffic.calls_per_round_trip * SIZE_MARGIN)
            return false;
        if (repeats_earlier_pattern(finding, i))
            continue;
        with_finding += (double)from->traffic.round_trips;
        without_finding += (double)to->traffic.round_trips;
    }
    const double avoidable =
        get_total(finding) - (other.finding ? get_total(other.finding) : get_occurrences(finding));
    const double other_from = (double)observation.input->round_trips - with_finding;
    const double other_to = (double)input->round_trips - without_finding;
    /* The fix of a finding with under a third of its patterns' round trips would not show. */
    if (with_finding == 0 || 3 * avoidable < with_finding ||
        (!observation.same_work && fmin(other_from, other_to) < MIN_REFERENCE_CALLS))
        return false;
    const double work_growth = observation.same_work ? 1 : other_to / other_from;
    return without_finding >= (with_finding - avoidable / 2) * work_growth;
}

/* Returns why `after` cannot show that the finding in `before` improved, or NULL if it can. */
static const char *find_unknown_reason(struct arena *arena, struct observation before,
                                       struct observation after)
{
    const char *reason = find_inconclusive_reason(before.finding, after.input);
    if (reason)
        return arena_printf(arena, "its shape is inconclusive in AFTER: %s", reason);
    if (after.input->inconclusive_reason)
        return arena_printf(arena, "in AFTER, %s", after.input->inconclusive_reason);
    if (after.finding)
        return before.same_work && has_same_traffic(before, after)
                   ? "less of it is detected in AFTER, but its keys still take as many round trips"
                   : NULL;
    if (before.input->has_replies && !after.input->has_replies)
        return "AFTER comes from MONITOR, which shows no replies";
    if (!before.input->inferred_calls != !after.input->inferred_calls)
        return "only one input has encrypted traffic, whose commands are not known";
    if (has_same_traffic(before, after))
        return "it is not detected in AFTER, but its keys still take as many round trips";
    return NULL;
}

static void classify_change(struct arena *arena, struct finding_change *change,
                            struct observation before, struct observation after)
{
    const char *unknown_reason = NULL;
    if (!before.finding) {
        change->type = CHANGE_NEW;
        if (find_inconclusive_reason(after.finding, before.input) &&
            has_same_traffic(after, before))
            unknown_reason =
                "its shape is inconclusive in BEFORE, where its keys took as many round trips";
    } else {
        change->type = CHANGE_GONE;
        if (after.finding)
            classify_match(arena, change, before, after);
        if (change->type == CHANGE_GONE || change->type == CHANGE_BETTER)
            unknown_reason = find_unknown_reason(arena, before, after);
    }
    if (unknown_reason) {
        change->type = CHANGE_UNKNOWN;
        change->reason = unknown_reason;
    }
}

void diff_classify_changes(struct diff *diff, struct finding_change *changes, size_t count)
{
    struct observation before = {NULL, diff->before, diff->same_work, 1};
    struct observation after = {NULL, diff->after, diff->same_work, 1};
    if (!diff->same_work) {
        before.max_work_growth = estimate_max_work_growth(diff->before, diff->after);
        after.max_work_growth = estimate_max_work_growth(diff->after, diff->before);
    }
    for (size_t i = 0; i < count; i++) {
        before.finding = changes[i].before;
        after.finding = changes[i].after;
        classify_change(&diff->arena, &changes[i], before, after);
    }
}
