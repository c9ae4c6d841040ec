/* Matches the findings of two reports, and summarizes the changes. */
#include "base/text.h"
#include "diff/classify.h"
#include "diff/diff.h"

/* The state of a finding in BEFORE. */
enum match_state { UNMATCHED, MATCHED_BY_PATTERN, MATCHED_BY_ID };

static size_t count_separators(const char *pattern)
{
    size_t count = 0;
    for (; *pattern; pattern++)
        count += *pattern == ':';
    return count;
}

static bool has_both_patterns(const struct diff_input *input, const struct step *a,
                              const struct step *b)
{
    return diff_input_find_pattern(input, a->pattern) && diff_input_find_pattern(input, b->pattern);
}

/* user:* subsumes user:*:orders, but they do not match if a report lists both as patterns. */
static bool steps_match(const struct diff *diff, const struct step *a, const struct step *b)
{
    if (!diff_steps_overlap(a, b))
        return false;
    return !a->pattern || !b->pattern ||
           count_separators(a->pattern) == count_separators(b->pattern) ||
           !(has_both_patterns(diff->before, a, b) || has_both_patterns(diff->after, a, b));
}

/* Whether every step of `after` matches a step of `before`, in any order. More traffic can merge or
 * rotate steps, and a partial fix can remove some. */
static bool is_same_code(const struct diff *diff, const struct finding *before,
                         const struct finding *after)
{
    if (strcmp(before->rule->name, after->rule->name) != 0)
        return false;
    for (size_t i = 0; i < after->step_count; i++) {
        size_t j = 0;
        while (j < before->step_count && !steps_match(diff, &after->steps[i], &before->steps[j]))
            j++;
        if (j == before->step_count)
            return false;
    }
    return true;
}

/* Ids are short and may collide, so the rules must match too. */
static bool has_same_id(const struct finding *a, const struct finding *b)
{
    return strcmp(a->id, b->id) == 0 && strcmp(a->rule->name, b->rule->name) == 0;
}

static const struct finding *sum_findings(struct arena *arena, const struct finding *a,
                                          const struct finding *b)
{
    struct finding *sum = arena_copy_bytes(arena, a, sizeof *a);
    sum->severity = MAX(a->severity, b->severity);
    sum->occurrences += b->occurrences;
    sum->commands += b->commands;
    sum->round_trips += b->round_trips;
    sum->largest = MAX(a->largest, b->largest);
    sum->first_seen = MIN(a->first_seen, b->first_seen);
    sum->last_seen = MAX(a->last_seen, b->last_seen);
    sum->elapsed = diff_add_durations(a->elapsed, b->elapsed);
    sum->network = diff_add_durations(a->network, b->network);
    sum->server = diff_add_durations(a->server, b->server);
    sum->saving = diff_add_durations(a->saving, b->saving);
    sum->call_site_count += b->call_site_count;
    struct call_site *sites = arena_allocate(arena, sum->call_site_count, sizeof *sites);
    for (size_t i = 0; i < sum->call_site_count; i++)
        sites[i] =
            i < a->call_site_count ? a->call_sites[i] : b->call_sites[i - a->call_site_count];
    sum->call_sites = sites;
    return sum;
}

static void match_by_id(const struct diff_input *before, struct finding_change *change,
                        enum match_state *states)
{
    for (size_t i = 0; i < before->finding_count && !change->before; i++)
        if (states[i] == UNMATCHED && has_same_id(&before->findings[i], change->after)) {
            change->before = &before->findings[i];
            states[i] = MATCHED_BY_ID;
        }
}

/* Skips the findings that matched by id, so that they cannot hide a new finding. */
static void match_by_pattern(struct diff *diff, struct finding_change *change,
                             enum match_state *states)
{
    for (size_t i = 0; i < diff->before->finding_count; i++) {
        const struct finding *candidate = &diff->before->findings[i];
        if (states[i] == MATCHED_BY_ID || !is_same_code(diff, candidate, change->after))
            continue;
        change->before =
            change->before ? sum_findings(&diff->arena, change->before, candidate) : candidate;
        states[i] = MATCHED_BY_PATTERN;
    }
}

/* Sets `before` and `after` in `changes`. Returns the number of changes. */
static size_t match_findings(struct diff *diff, struct finding_change *changes)
{
    const struct diff_input *before = diff->before;
    enum match_state *states = arena_allocate(&diff->arena, before->finding_count, sizeof *states);
    size_t count = diff->after->finding_count;
    for (size_t i = 0; i < count; i++) {
        changes[i] = (struct finding_change){.after = &diff->after->findings[i]};
        match_by_id(before, &changes[i], states);
    }
    for (size_t i = 0; i < count; i++)
        if (!changes[i].before)
            match_by_pattern(diff, &changes[i], states);

    /* An AFTER without traffic is no evidence about the findings of BEFORE. */
    for (size_t i = 0; diff->after->saw_redis && i < before->finding_count; i++)
        if (states[i] == UNMATCHED)
            changes[count++] = (struct finding_change){.before = &before->findings[i]};
    return count;
}

static const char *format_no_traffic(struct arena *arena, const struct diff_input *input,
                                     const char *consequence)
{
    return arena_printf(arena, "No Redis traffic in %s%s%s. %s", input->name,
                        input->other_traffic ? ": " : "",
                        input->other_traffic ? input->other_traffic : "", consequence);
}

static const char *find_gate_error(struct diff *diff)
{
    if (!diff->after->saw_redis)
        return arena_printf(&diff->arena, "no Redis traffic in %s", diff->after->name);
    const struct diff_input *input = diff->after->inconclusive_reason ? diff->after : diff->before;
    if (!input->inconclusive_reason)
        return NULL;
    return arena_printf(&diff->arena, "in %s, %s", input->name, input->inconclusive_reason);
}

static const char *get_outcome(const struct diff *diff)
{
    if (diff_count_regressions(diff, SEVERITY_WARNING))
        return "Worse";
    /* A shape that has become inconclusive may be a new loop. */
    if (diff->gate_error || diff->count_by_type[CHANGE_UNKNOWN] ||
        diff->after->inconclusive_count > diff->before->inconclusive_count)
        return "Inconclusive";
    if (diff_count_regressions(diff, SEVERITY_INFO))
        return "No warning is new or worse";
    return diff->count_by_type[CHANGE_SAME] < diff->change_count ? "Better" : "No change";
}

static const char *format_headline(struct diff *diff)
{
    const size_t *counts = diff->count_by_type;
    if (!diff->after->saw_redis)
        return format_no_traffic(&diff->arena, diff->after, "Nothing can be compared.");
    if (diff->change_count == 0)
        return diff->gate_error || diff->after->inconclusive_count
                   ? "Inconclusive: neither side has a finding, but one may have been missed."
                   : "No change: neither side has a finding.";
    struct text text = {0};
    text_add_string(&text, get_outcome(diff));
    const char *separator = ": ";
    for (enum change_type type = 0; type <= CHANGE_SAME; type++)
        if (counts[type]) {
            text_printf(&text, "%s%zu %s", separator, counts[type],
                        type == CHANGE_SAME ? "unchanged" : change_type_get_name(type));
            separator = ", ";
        }
    text_add_char(&text, '.');
    return arena_move_text(&diff->arena, &text);
}

static void add_note(struct diff *diff, const char *note)
{
    diff->notes[diff->note_count++] = note;
}

static void add_notes(struct diff *diff)
{
    const struct diff_input *before = diff->before;
    const struct diff_input *after = diff->after;
    if (!before->saw_redis) {
        add_note(diff, format_no_traffic(&diff->arena, before, "Every finding counts as new."));
        return;
    }
    if (before->inconclusive_reason)
        add_note(diff, arena_printf(&diff->arena, "In BEFORE, %s.", before->inconclusive_reason));
    else if (!before->complete && diff->count_by_type[CHANGE_NEW])
        add_note(diff, "Part of BEFORE could not be read, so a finding may only seem new.");
    if (after->inconclusive_reason)
        add_note(diff, arena_printf(&diff->arena, "In AFTER, %s.", after->inconclusive_reason));
    else if (!after->complete && diff->count_by_type[CHANGE_GONE])
        add_note(diff, "Part of AFTER could not be read, so a finding may only seem gone.");
    if (after->inconclusive_count)
        add_note(diff,
                 arena_printf(
                     &diff->arena,
                     "AFTER has %s, starting with %s. Capture for longer, or use `respscope run`.",
                     format_quantity(after->inconclusive_count, "inconclusive shape").text,
                     after->inconclusive[0].shape));
    if (diff->same_work)
        add_note(diff, before->from_run
                           ? "Both reports come from `run`, so their totals are compared directly."
                           : "BEFORE is from an older version. It is assumed to come from `run`, "
                             "like AFTER, so their totals are compared directly.");
    if (before->has_replies != after->has_replies)
        add_note(diff, "Only one side comes from MONITOR, on which most rules see nothing.");
    if (!before->inferred_calls != !after->inferred_calls)
        add_note(diff, "Only one side holds encrypted traffic, whose findings name no commands "
                       "and so match none of the other side.");
    if (before->assumed_rtt != after->assumed_rtt)
        add_note(diff, "The sides were made with different --rtt, so their avoidable times "
                       "cannot be compared.");
    if (diff->same_work)
        return;
    if (diff->count_by_type[CHANGE_NEW] && after->calls / 3 > before->calls)
        add_note(diff, "AFTER holds far more commands. If BEFORE was too short to show what "
                       "is listed as new, record a longer one.");
    if (diff->count_by_type[CHANGE_GONE] && before->duration / 3 > after->duration &&
        before->avoidable < before->duration / 2)
        add_note(diff, "AFTER is far shorter, so code listed as gone may just not have run.");
}

struct diff diff_compare(const struct diff_input *before, const struct diff_input *after)
{
    struct diff diff = {.before = before, .after = after};
    diff.same_work = after->from_run && (before->from_run || before->may_be_from_run);
    const size_t max_count = before->finding_count + after->finding_count;
    struct finding_change *unsorted = arena_allocate(&diff.arena, max_count, sizeof *unsorted);
    const size_t count = match_findings(&diff, unsorted);
    diff_classify_changes(&diff, unsorted, count);

    diff.changes = arena_allocate(&diff.arena, count, sizeof *diff.changes);
    for (enum change_type type = 0; type <= CHANGE_SAME; type++)
        for (size_t i = 0; i < count; i++)
            if (unsorted[i].type == type) {
                diff.changes[diff.change_count++] = unsorted[i];
                diff.count_by_type[type]++;
            }
    diff.gate_error = find_gate_error(&diff);
    diff.headline = format_headline(&diff);
    if (after->saw_redis)
        add_notes(&diff);
    return diff;
}

void diff_free(struct diff *diff)
{
    arena_free(&diff->arena);
}
