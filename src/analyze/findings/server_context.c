#include "analyze/findings/server_context.h"

#include <stdlib.h>

#include "base/glob.h"
#include "base/text.h"

enum { MAX_PROPERTIES = 8, MAX_LISTED_COMMANDS = 3 };

/* SLOWLOG drops the fraction of a second, and the two clocks are compared over a network. */
#define CLOCK_TOLERANCE (1500 * MILLISECOND)

PRINTF_LIKE(3, 4)
static void add_property(struct snapshot *snapshot, const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    snapshot->server_properties[snapshot->server_property_count++] =
        (struct server_property){name, arena_vprintf(&snapshot->arena, format, arguments)};
    va_end(arguments);
}

PRINTF_LIKE(3, 4)
static void add_evidence(struct snapshot *snapshot, struct finding *finding, const char *format,
                         ...)
{
    const char **evidence =
        arena_allocate(&snapshot->arena, finding->evidence_count + 1, sizeof *evidence);
    for (size_t i = 0; i < finding->evidence_count; i++)
        evidence[i] = finding->evidence[i];
    va_list arguments;
    va_start(arguments, format);
    evidence[finding->evidence_count++] = arena_vprintf(&snapshot->arena, format, arguments);
    va_end(arguments);
    finding->evidence = evidence;
}

static void add_identity(struct snapshot *snapshot, const struct server_info *server_info)
{
    add_property(snapshot, "address", "%s", server_info->address);
    if (!server_info->version)
        return;
    add_property(snapshot, "version", "%s", server_info->version);
    if (server_info->cluster)
        add_property(snapshot, "mode", "cluster, %s asked",
                     format_quantity(server_info->node_count, "node").text);
    else
        add_property(snapshot, "mode", server_info->replica ? "replica" : "standalone");
}

static bool ran_between(const struct slowlog_entry *call, nanos start, nanos end)
{
    return call->ended_at >= start - CLOCK_TOLERANCE &&
           call->ended_at - call->duration <= end + CLOCK_TOLERANCE;
}

static bool entry_matches_finding(const struct slowlog_entry *call, const struct finding *finding)
{
    if (!call->command || !ran_between(call, finding->first_seen, finding->last_seen))
        return false;
    struct text key = {0};
    text_add_escaped(&key, call->key);
    bool found = false;
    for (size_t i = 0; i < finding->step_count && !found; i++) {
        const struct step *step = &finding->steps[i];
        found = step->command && strcmp(step->command, call->command->name) == 0 &&
                (!step->pattern || call->key.size == 0 ||
                 glob_matches(step->pattern, bytes_from_string(text_get_string(&key))));
    }
    text_free(&key);
    return found;
}

struct slowlog_summary {
    uint64_t calls;
    const struct slowlog_entry *slowest;
};

static void add_to_summary(struct slowlog_summary *summary, const struct slowlog_entry *call)
{
    summary->calls++;
    if (!summary->slowest || call->duration > summary->slowest->duration)
        summary->slowest = call;
}

static void match_slow_log(struct snapshot *snapshot, struct finding *finding,
                           const struct server_info *server_info)
{
    struct slowlog_summary matching = {0};
    for (size_t i = 0; i < server_info->slowlog_entry_count; i++)
        if (entry_matches_finding(&server_info->slowlog_entries[i], finding))
            add_to_summary(&matching, &server_info->slowlog_entries[i]);
    if (matching.slowest)
        add_evidence(snapshot, finding, "the server's SLOWLOG holds %s, %s %s",
                     format_quantity(matching.calls, "such call").text,
                     matching.calls == 1 ? "which ran for" : "the slowest running for",
                     format_duration(matching.slowest->duration).text);
}

static void add_slow_log(struct snapshot *snapshot, const struct server_info *server_info)
{
    struct slowlog_summary all = {0};
    for (size_t i = 0; i < server_info->slowlog_entry_count; i++)
        if (ran_between(&server_info->slowlog_entries[i], snapshot->start, snapshot->end))
            add_to_summary(&all, &server_info->slowlog_entries[i]);
    if (!all.slowest) {
        add_property(snapshot, "slow log", "nothing from the time of this traffic");
        return;
    }
    add_property(snapshot, "slow log", "%s from the time of this traffic; the slowest is %s, %s",
                 format_quantity(all.calls, "call").text,
                 all.slowest->command ? all.slowest->command->name : "an unknown command",
                 format_duration(all.slowest->duration).text);
    for (size_t i = 0; i < snapshot->finding_count; i++)
        match_slow_log(snapshot, &snapshot->findings[i], server_info);
}

static const char *format_limit(const struct buffer_limit *limit, struct arena *arena)
{
    if (!limit->soft)
        return limit->hard ? arena_copy_string(arena, format_size(limit->hard).text) : "no limit";
    const char *soft = arena_printf(arena, "%s for %s s", format_size(limit->soft).text,
                                    format_count(limit->soft_seconds).text);
    return limit->hard ? arena_printf(arena, "%s, or %s", format_size(limit->hard).text, soft)
                       : soft;
}

static void add_limits(struct snapshot *snapshot, const struct server_info *server_info)
{
    const char *normal = format_limit(&server_info->normal_limit, &snapshot->arena);
    add_property(snapshot, "output buffers", "clients: %s; subscribers: %s", normal,
                 format_limit(&server_info->pubsub_limit, &snapshot->arena));
    if (!server_info->normal_limit.hard && !server_info->normal_limit.soft)
        return;
    for (size_t i = 0; i < snapshot->finding_count; i++)
        if (snapshot->findings[i].rule->flags & RULE_FILLS_OUTPUT_BUFFER)
            add_evidence(snapshot, &snapshot->findings[i],
                         "the server drops a client whose unread replies reach %s", normal);
}

static int compare_server_time(const void *first, const void *second)
{
    const struct server_command_stats *a = first;
    const struct server_command_stats *b = second;
    return a->time == b->time ? strcmp(a->name, b->name) : COMPARE(b->time, a->time);
}

/* Subtracts `before` from `delta`. Returns false if the counters were reset in between. */
static bool subtract_command_stats(struct server_info *delta, const struct server_info *before)
{
    for (size_t i = 0; i < before->command_stats_count; i++) {
        struct server_command_stats *stats =
            server_info_find_command_stats(delta, before->command_stats[i].name);
        if (!stats || stats->calls < before->command_stats[i].calls)
            return false;
        stats->calls -= before->command_stats[i].calls;
        stats->time -= before->command_stats[i].time;
    }
    delta->own_call_count -= MIN(before->own_call_count, delta->own_call_count);
    qsort(delta->command_stats, delta->command_stats_count, sizeof *delta->command_stats,
          compare_server_time);
    return true;
}

static bool has_command_row(const struct snapshot *snapshot, const char *name)
{
    for (size_t i = 0; i < snapshot->command_count; i++)
        if (strcmp(snapshot->commands[i].name, name) == 0)
            return true;
    return false;
}

static void add_server_time(struct snapshot *snapshot, const struct server_info *delta)
{
    struct text list = {0};
    for (size_t i = 0, listed_count = 0;
         i < delta->command_stats_count && listed_count < MAX_LISTED_COMMANDS; i++) {
        const struct server_command_stats *stats = &delta->command_stats[i];
        if (stats->calls && has_command_row(snapshot, stats->name))
            text_printf(&list, "%s%s %s in %s", listed_count++ ? ", " : "", stats->name,
                        format_duration(stats->time).text,
                        format_quantity(stats->calls, "call").text);
    }
    if (list.size)
        add_property(snapshot, "server time", "%s", text_get_string(&list));
    text_free(&list);
}

static void add_captured_share(struct snapshot *snapshot, const struct server_info *delta)
{
    uint64_t executed_count = 0;
    for (size_t i = 0; i < delta->command_stats_count; i++)
        executed_count += delta->command_stats[i].calls;
    executed_count -= MIN(delta->own_call_count, executed_count);
    if (executed_count == 0)
        return;
    const uint64_t captured_count = MIN(snapshot->total.calls, executed_count);
    add_property(snapshot, "share seen", "%s of the %s that the server ran meanwhile%s",
                 format_percent((double)captured_count / (double)executed_count).text,
                 format_quantity(executed_count, "command").text,
                 captured_count < executed_count ? ", those of scripts and replication included"
                                                 : "");
}

static void add_command_stats(struct snapshot *snapshot, const struct server_info *server_info,
                              const struct server_info *before)
{
    struct server_info delta = {
        .command_stats =
            arena_copy_bytes(&snapshot->arena, server_info->command_stats,
                             server_info->command_stats_count * sizeof *server_info->command_stats),
        .command_stats_count = server_info->command_stats_count,
        .own_call_count = server_info->own_call_count};
    if (!subtract_command_stats(&delta, before)) {
        add_property(snapshot, "server time",
                     "unknown: the server's counters were reset meanwhile");
        return;
    }
    add_server_time(snapshot, &delta);
    if (snapshot->capture_status.finished) /* until then, INFO is older than the snapshot */
        add_captured_share(snapshot, &delta);
}

void server_context_annotate_snapshot(struct snapshot *snapshot,
                                      const struct server_info *server_info,
                                      const struct server_info *before)
{
    snapshot->server_properties =
        arena_allocate(&snapshot->arena, MAX_PROPERTIES, sizeof(struct server_property));
    snapshot->server_property_count = 0;
    add_identity(snapshot, server_info);
    if (before && before->command_stats_count && server_info->command_stats_count)
        add_command_stats(snapshot, server_info, before);
    if (server_info->has_slowlog)
        add_slow_log(snapshot, server_info);
    if (server_info->has_limits)
        add_limits(snapshot, server_info);
}
