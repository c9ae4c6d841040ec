#include "report/summary.h"

#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "report/timestamp.h"

/* Fewer errors can be one NOSCRIPT for each script; a lower percentage is not "a large share". */
enum { MIN_FAILED_CALLS = 5, MIN_FAILED_PERCENT = 10 };

/* Client libraries send these on every connection and expect older servers to reject them. */
static bool is_feature_probe(const char *command)
{
    return strcmp(command, "HELLO") == 0 || bytes_has_prefix(bytes_from_string(command), "CLIENT");
}

/* Returns the busiest command of which a large share failed, or NULL. */
static const struct command_row *find_failing_command(const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->command_count; i++) {
        const struct command_row *row = &snapshot->commands[i];
        if (row->traffic.errors >= MIN_FAILED_CALLS &&
            row->traffic.errors * 100 >= row->traffic.calls * MIN_FAILED_PERCENT &&
            !is_feature_probe(row->name))
            return row;
    }
    return NULL;
}

static enum overall_status get_overall_status(const struct snapshot *snapshot)
{
    const size_t *findings = snapshot->savings.by_severity;
    if (!snapshot->saw_redis)
        return OVERALL_NO_TRAFFIC;
    if (findings[SEVERITY_CRITICAL])
        return OVERALL_CRITICAL;
    if (findings[SEVERITY_WARNING])
        return OVERALL_WARNING;
    return snapshot->inconclusive_count || find_failing_command(snapshot) ||
                   capture_status_get_inconclusive_reason(&snapshot->capture_status)
               ? OVERALL_INCONCLUSIVE
               : OVERALL_CLEAR;
}

static const char *get_source_preposition(const struct capture_status *capture_status)
{
    return capture_status->live ? "on" : "in";
}

static const char *format_no_traffic_headline(const struct capture_status *capture_status,
                                              struct arena *arena)
{
    return arena_printf(
        arena, "No Redis traffic %s %s%s%s%s.", get_source_preposition(capture_status),
        capture_status->source, capture_status->finished ? "" : " yet",
        capture_status->other_traffic[0] ? ": " : "", capture_status->other_traffic);
}

static const char *format_inconclusive_headline(const struct snapshot *snapshot,
                                                struct arena *arena)
{
    const struct command_row *row = find_failing_command(snapshot);
    const char *reason = capture_status_get_inconclusive_reason(&snapshot->capture_status);
    if (row)
        return arena_printf(arena, "No warnings, but %s of %s %s calls failed.",
                            format_count(row->traffic.errors).text,
                            format_count(row->traffic.calls).text, row->name);
    if (reason)
        return arena_printf(arena, "Inconclusive: no warnings, but %s.", reason);
    return arena_printf(arena, "Inconclusive: no warnings, but %s may hide a loop.",
                        format_quantity(snapshot->inconclusive_count, "busy command shape").text);
}

static const char *get_next_step(const struct snapshot *snapshot)
{
    if (snapshot->inconclusive_count == 0)
        return NULL;
    return snapshot->from_run ? "Run the code for longer, or with one request or test at a time."
                              : "Capture for longer, or run the code under `respscope run`.";
}

static const char *format_clear_headline(const struct snapshot *snapshot, struct arena *arena)
{
    if (snapshot->total.calls == 0)
        return "Redis connections were seen, but no command.";
    if (snapshot->savings.avoidable > 0)
        return arena_printf(arena, "No warnings, but the hints might save up to %s of waiting.",
                            format_duration(snapshot->savings.avoidable).text);
    if (snapshot->savings.ignored_count)
        return "Nothing to fix, apart from what was silenced.";
    if (snapshot->capture_status.incomplete)
        return "Nothing to fix in the traffic that could be read; some could not.";
    if (snapshot->capture_status.without_replies || snapshot->inferred_calls)
        return "Nothing to fix, as far as this input can show.";
    if (snapshot->finding_count)
        return "All clear: no warnings, only hints that may be worth a look.";
    return "All clear: no wasted round trips, and nothing that holds up the server.";
}

/* The headline when no finding has a saving. */
static const char *format_problems_headline(const struct snapshot *snapshot, struct arena *arena)
{
    const size_t *findings = snapshot->savings.by_severity;
    const size_t problems = findings[SEVERITY_WARNING] + findings[SEVERITY_CRITICAL];
    if (problems == 1)
        return arena_printf(arena, "1 problem to fix: %s.", snapshot->findings[0].rule->name);
    return arena_printf(arena, "%s problems to fix, starting with %s.", format_count(problems).text,
                        snapshot->findings[0].rule->name);
}

static const char *format_savings_headline(const struct snapshot *snapshot, struct arena *arena)
{
    const struct savings_summary *savings = &snapshot->savings;
    const struct label avoidable = format_duration(savings->avoidable);
    if (savings->assumed_rtt != NO_TIME)
        return arena_printf(arena, "At an RTT of %s, %s of waiting for Redis would be avoidable.",
                            format_duration(savings->assumed_rtt).text, avoidable.text);
    if (savings->waiting == NO_TIME)
        return arena_printf(arena, "Up to %s of waiting for Redis is avoidable.", avoidable.text);
    return arena_printf(arena, "%s of the %s spent waiting for Redis is avoidable (%s).",
                        avoidable.text, format_duration(savings->waiting).text,
                        format_percent(savings->avoidable_share).text);
}

static const char *format_round_trips(const struct snapshot *snapshot, struct arena *arena)
{
    const struct savings_summary *savings = &snapshot->savings;
    if (savings->avoidable_round_trips == 0 || snapshot->total.round_trips == 0)
        return NULL;
    const char *rtt = "";
    if (savings->rtt != NO_TIME)
        rtt = arena_printf(arena, "; the captured RTT is %s%s",
                           savings->rtt_is_bound ? "at most " : "",
                           format_duration(savings->rtt).text);
    /* Callers that share a connection can save more round trips than the connection has. */
    const uint64_t total_round_trips = snapshot->total.round_trips + savings->handshakes;
    if (savings->avoidable_round_trips >= total_round_trips)
        return arena_printf(arena, "%s could be saved%s.",
                            format_quantity(savings->avoidable_round_trips, "round trip").text,
                            rtt);
    return arena_printf(arena, "%s of %s could be saved%s.",
                        format_count(savings->avoidable_round_trips).text,
                        format_quantity(total_round_trips, "round trip").text, rtt);
}

static const char *format_traffic(const struct snapshot *snapshot, struct arena *arena)
{
    return arena_printf(
        arena, "Saw %s on %s %s %s, over %s from %s.",
        format_quantity(snapshot->total.calls, snapshot->inferred_calls ? "request" : "command")
            .text,
        format_quantity(snapshot->connections_seen, "connection").text,
        get_source_preposition(&snapshot->capture_status), snapshot->capture_status.source,
        format_duration(snapshot->end - snapshot->start).text,
        format_timestamp(snapshot->start).text);
}

static const char *format_limitation(const struct snapshot *snapshot, struct arena *arena)
{
    if (snapshot->capture_status.without_replies)
        return "MONITOR shows no replies, so round trips are judged from timing alone.";
    if (snapshot->inferred_calls == 0)
        return NULL;
    return arena_printf(arena,
                        "%s of the traffic is encrypted: its requests are counted from TLS record "
                        "sizes and timing, and their commands, keys and errors are unknown.",
                        snapshot->inferred_calls == snapshot->total.calls ? "All" : "Part");
}

static void add_severity_count(struct text *severity_counts, size_t count, const char *string)
{
    if (count)
        text_printf(severity_counts, "%s%s", severity_counts->size ? ", " : "", string);
}

static const char *format_severity_counts(const struct snapshot *snapshot, struct arena *arena)
{
    const struct savings_summary *savings = &snapshot->savings;
    const size_t critical = savings->by_severity[SEVERITY_CRITICAL];
    const size_t warnings = savings->by_severity[SEVERITY_WARNING];
    const size_t infos = savings->by_severity[SEVERITY_INFO];
    struct text severity_counts = {0};
    add_severity_count(&severity_counts, critical, arena_printf(arena, "%zu critical", critical));
    add_severity_count(&severity_counts, warnings, format_quantity(warnings, "warning").text);
    add_severity_count(&severity_counts, infos, arena_printf(arena, "%zu info", infos));
    add_severity_count(&severity_counts, snapshot->inconclusive_count,
                       arena_printf(arena, "%zu inconclusive", snapshot->inconclusive_count));
    add_severity_count(&severity_counts, savings->ignored_count,
                       arena_printf(arena, "%zu silenced", savings->ignored_count));
    return severity_counts.size ? arena_move_text(arena, &severity_counts) : "no findings";
}

struct summary summary_build(const struct snapshot *snapshot, struct arena *arena)
{
    struct summary summary = {.status = get_overall_status(snapshot),
                              .severity_counts = format_severity_counts(snapshot, arena)};
    if (summary.status == OVERALL_NO_TRAFFIC) {
        summary.headline = format_no_traffic_headline(&snapshot->capture_status, arena);
        return summary;
    }
    summary.traffic = format_traffic(snapshot, arena);
    summary.limitation = format_limitation(snapshot, arena);
    summary.next_step = get_next_step(snapshot);
    if (summary.status < OVERALL_WARNING) {
        summary.headline = summary.status == OVERALL_CLEAR
                               ? format_clear_headline(snapshot, arena)
                               : format_inconclusive_headline(snapshot, arena);
        return summary;
    }
    summary.headline = snapshot->savings.avoidable > 0 ? format_savings_headline(snapshot, arena)
                                                       : format_problems_headline(snapshot, arena);
    summary.round_trips = format_round_trips(snapshot, arena);
    return summary;
}

const char *summary_format_clients(const struct finding *finding, struct arena *arena)
{
    if (finding->client_count == 0)
        return NULL;
    struct text clients = {0};
    for (size_t i = 0; i < finding->client_count; i++)
        text_printf(&clients, "%s%s", i ? ", " : "", finding->clients[i]);
    if (finding->host_count > finding->client_count)
        text_printf(&clients, " and about %zu more", finding->host_count - finding->client_count);
    if (finding->reported_library && finding->reported_library[0])
        text_printf(&clients, " (%s)", finding->reported_library);
    return arena_move_text(arena, &clients);
}

struct label summary_format_process(const struct process_info *process)
{
    enum { MAX_NAME_COLUMNS = 20 }; /* leaves space in a label for the rest */
    struct text name = {0};
    text_add_escaped(&name, bytes_from_string(process->name));
    const int name_size = (int)text_fit_columns(text_get_string(&name), MAX_NAME_COLUMNS);
    struct label label;
    snprintf(label.text, sizeof label.text, "%.*s[%u]%s%s", name_size, name.data, process->pid,
             process->container[0] ? " in " : "", process->container);
    text_free(&name);
    return label;
}

const char *summary_format_processes(const struct finding *finding, struct arena *arena)
{
    if (finding->process_count == 0)
        return NULL;
    struct text text = {0};
    for (size_t i = 0; i < finding->process_count; i++)
        text_printf(&text, "%s%s", i ? ", " : "",
                    summary_format_process(&finding->processes[i]).text);
    return arena_move_text(arena, &text);
}

const char *summary_format_frame(const struct stack_frame *frame, struct arena *arena)
{
    return arena_printf(arena, "%s:%u in %s", frame->file, frame->line, frame->function);
}

const char *summary_format_call_site(const struct finding *finding, size_t index,
                                     struct arena *arena)
{
    const struct call_site *site = &finding->call_sites[index];
    struct text text = {0};
    text_add_string(&text, summary_format_frame(&site->location, arena));
    if (finding->call_site_count > 1 && site->commands < finding->commands)
        text_printf(&text, " (%s)",
                    format_percent((double)site->commands / (double)finding->commands).text);
    if (site->frame_count && (site->stack->line != site->location.line ||
                              strcmp(site->stack->file, site->location.file) != 0))
        text_printf(&text, ", through %s", summary_format_frame(site->stack, arena));
    if (site->test_count)
        text_printf(&text, ", from %s", site->tests[0]);
    if (site->test_count > 1)
        text_printf(&text, " and %s%s", site->has_more_tests ? "over " : "",
                    format_quantity(site->test_count - 1, "other test").text);
    return arena_move_text(arena, &text);
}

const char *summary_format_occurrence_saving(const struct finding *finding, struct arena *arena)
{
    if (finding->round_trips_per_occurrence <= 0 ||
        (finding->occurrences <= 1 && finding->saving > 0))
        return NULL;
    const uint64_t round_trips = (uint64_t)fmax(1, round(finding->round_trips_per_occurrence));
    const bool has_time = finding->saving_per_occurrence > 0;
    return arena_printf(arena, "about %s%s%s%s", format_quantity(round_trips, "round trip").text,
                        has_time ? " and " : "",
                        has_time ? format_duration(finding->saving_per_occurrence).text : "",
                        finding->occurrences > 1 ? " each time" : "");
}

const char *summary_format_estimate(const struct finding *finding, struct arena *arena)
{
    if (!finding->has_estimated_counts)
        return NULL;
    if (finding->min_commands >= finding->commands)
        return "estimated";
    return arena_printf(arena, "estimated; %s to %s", format_count(finding->min_commands).text,
                        format_quantity(finding->commands, "command").text);
}

const char *summary_format_inconclusive(const struct inconclusive_shape *shape, struct arena *arena)
{
    return arena_printf(arena, "%s; %s", format_quantity(shape->calls, "call").text, shape->reason);
}
