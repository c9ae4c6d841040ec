#include "analyze/findings/finding_builder.h"

#include <stdlib.h>

#include "analyze/stats/rows.h"
#include "base/memory.h"
#include "privacy/privacy.h"
#include "redis/slot.h"

enum { MAX_ADVISED_ENTRIES = 3 };

#define CRITICAL_SAVING SECOND /* per occurrence */

static const char *format_shape(const struct rule_context *context, struct shape *shape,
                                void (*add_text)(struct text *, const struct shape *, bool))
{
    struct text text = {0};
    add_text(&text, shape_resolve(shape), context->analysis->settings->show_values);
    return arena_move_text(&context->findings->snapshot->arena, &text);
}

/* Returns the first index from `start` on at which `sample` has `step`, or sample->count. */
static size_t find_in_sample(const struct rule_context *context, const struct sample *sample,
                             struct shape *step, size_t start)
{
    for (; start < sample->count; start++) {
        struct shape *shape = rule_get_shape(context, sample->shapes[start]);
        if (shape && shape_resolve(shape) == shape_resolve(step))
            break;
    }
    return start;
}

/* Returns the index in the sample of the first iteration that has every step, or 0. Only examples
 * from one iteration show which steps share an id. */
static size_t find_complete_iteration(const struct rule_context *context,
                                      const struct aggregate *aggregate)
{
    const struct sample *sample = aggregate->sample;
    for (size_t start = find_in_sample(context, sample, aggregate->steps[0], 0), end;
         start < sample->count; start = end) {
        end = find_in_sample(context, sample, aggregate->steps[0], start + 1);
        size_t found_count = 0;
        for (size_t i = 0; i < aggregate->step_count; i++)
            found_count += find_in_sample(context, sample, aggregate->steps[i], start) < end;
        if (found_count == aggregate->step_count)
            return start;
    }
    return 0;
}

static const struct exchange *copy_example(const struct rule_context *context,
                                           const struct sample *sample, struct shape *shape,
                                           size_t start)
{
    const size_t index = sample ? find_in_sample(context, sample, shape, start) : 0;
    const struct exchange *example =
        sample && index < sample->count
            ? &sample->exchanges[index].exchange
            : &resolved_stats_get(context->resolved_stats, shape)->example.exchange;
    return example->command ? exchange_copy(example, &context->findings->snapshot->arena) : NULL;
}

struct step *rule_format_steps(const struct rule_context *context,
                               const struct aggregate *aggregate)
{
    struct arena *arena = &context->findings->snapshot->arena;
    struct step *steps = arena_allocate(arena, aggregate->step_count, sizeof *steps);
    const size_t start = aggregate->sample && aggregate->step_count
                             ? find_complete_iteration(context, aggregate)
                             : 0;
    for (size_t i = 0; i < aggregate->step_count; i++) {
        struct shape *shape = shape_resolve(aggregate->steps[i]);
        steps[i] = (struct step){
            .text = format_shape(context, shape, shape_add_text),
            .command = arena_copy_string(arena, shape->command->name),
            .pattern = shape->pattern ? format_shape(context, shape, shape_add_pattern) : NULL,
            .raw = copy_example(context, aggregate->sample, shape, start)};
    }
    return steps;
}

const char *join_step_texts(const struct step *steps, size_t count, struct arena *arena)
{
    struct text text = {0};
    for (size_t i = 0; i < count; i++)
        text_printf(&text, "%s%s", i ? "; " : "", steps[i].text);
    return arena_move_text(arena, &text);
}

static int compare_process_commands(const void *a, const void *b)
{
    const struct process_count *first = a;
    const struct process_count *second = b;
    const int order = COMPARE(second->commands, first->commands);
    return order ? order : COMPARE(first->process.pid, second->process.pid);
}

static void set_processes(struct finding_builder *builder)
{
    if (!builder->aggregate.processes)
        return;
    struct process_counts counts = *builder->aggregate.processes;
    qsort(counts.entries, counts.count, sizeof *counts.entries, compare_process_commands);
    struct process_info *processes =
        arena_allocate(builder->arena, counts.count, sizeof *processes);
    for (size_t i = 0; i < counts.count; i++)
        processes[i] = counts.entries[i].process;
    builder->finding.processes = processes;
    builder->finding.process_count = counts.count;
}

static void set_clients(struct finding_builder *builder)
{
    const struct aggregate *aggregate = &builder->aggregate;
    struct finding *finding = &builder->finding;
    const char **clients = arena_allocate(builder->arena, MAX_LISTED_CLIENTS, sizeof *clients);
    /* Several processes on one host are several clients. */
    for (size_t i = 0; i < MAX_LISTED_CLIENTS && aggregate->client_paths[i]; i++) {
        const char *host = format_client(aggregate->client_paths[i]->client, builder->arena);
        size_t index = 0;
        while (index < finding->client_count && strcmp(clients[index], host) != 0)
            index++;
        clients[index] = host;
        finding->client_count = MAX(finding->client_count, index + 1);
    }
    finding->clients = clients;
    const char *library =
        connection_table_get_library(&builder->analysis->connections, aggregate->library_id);
    if (library)
        finding->reported_library = format_library(library, "", builder->arena);
    for (size_t i = 0; i < COUNT_OF(aggregate->client_bits); i++)
        finding->host_count += (size_t)__builtin_popcountll(aggregate->client_bits[i]);
    finding->host_count = MAX(finding->host_count, finding->client_count);
}

static struct trace format_sample(const struct sample *sample, bool show_values,
                                  struct arena *arena)
{
    if (!sample)
        return (struct trace){0};
    struct trace_entry *entries = arena_allocate(arena, sample->count, sizeof *entries);
    for (size_t i = 0; i < sample->count; i++)
        entries[i] = stored_exchange_format(&sample->exchanges[i], show_values, arena);
    return (struct trace){entries, sample->count, sample->round_trips, sample->elapsed};
}

static bool may_span_slots(const struct analysis_state *analysis, const struct aggregate *aggregate)
{
    /* A proxy splits multi-key commands itself. */
    if (aggregate->path->upstream_rtt)
        return false;
    /* A client asks one node for the slot map, and tagged keys do not reveal the other nodes. */
    const bool has_tag =
        aggregate->step_count && shape_compute_flags(aggregate->steps[0]) & CALL_HASH_TAG;
    if (!aggregate->has_many_servers && !analysis->features.cluster &&
        !(has_tag && peer_table_has_cluster_node(&analysis->peers)) &&
        !server_is_cluster_node(aggregate->path->server))
        return false;
    /* Keys with a constant hash tag share a slot. */
    const struct pattern *pattern =
        aggregate->step_count == 1 ? aggregate->steps[0]->pattern : NULL;
    const struct bytes tag =
        pattern ? slot_get_hash_tag(pattern_get_bytes(pattern)) : (struct bytes){0};
    return tag.size == 0 || memchr(tag.data, '*', tag.size);
}

/* A proxy's first few forwarded calls precede its detection, and may be in `aggregate`. */
static void remove_proxy_paths(struct aggregate *aggregate)
{
    struct network_path *paths[MAX_LISTED_CLIENTS] = {0};
    size_t count = 0;
    for (size_t i = 0; i < MAX_LISTED_CLIENTS && aggregate->client_paths[i]; i++)
        if (!aggregate->client_paths[i]->is_proxy_upstream)
            paths[count++] = aggregate->client_paths[i];
    if (count == 0 || count == MAX_LISTED_CLIENTS || !aggregate->client_paths[count])
        return;
    memcpy((void *)aggregate->client_paths, (const void *)paths, sizeof paths);
    memset(aggregate->client_bits, 0, sizeof aggregate->client_bits);
    aggregate->path = paths[0];
}

struct finding_builder *finding_begin(const struct rule_context *context,
                                      const struct aggregate *aggregate, enum severity severity)
{
    struct finding_list *list = context->findings;
    struct arena *arena = &list->snapshot->arena;
    struct finding_builder *builder = arena_allocate(arena, 1, sizeof *builder);
    RESERVE(list->builders, list->capacity, list->count + 1);
    list->builders[list->count++] = builder;
    builder->analysis = context->analysis;
    builder->arena = arena;
    builder->snapshot = list->snapshot;
    builder->aggregate = *aggregate;
    remove_proxy_paths(&builder->aggregate);
    aggregate = &builder->aggregate;
    const nanos rtt = path_get_rtt(aggregate->path);
    builder->finding = (struct finding){
        .rule = &aggregate->rule->info,
        .severity = severity,
        .confidence = CONFIDENCE_HIGH,
        .confidence_reason = "the wire shows it directly",
        .on_cluster = may_span_slots(context->analysis, aggregate),
        .steps = rule_format_steps(context, aggregate),
        .step_count = aggregate->step_count,
        .source =
            aggregate->source ? format_shape(context, aggregate->source, shape_add_text) : NULL,
        .evidence = arena_allocate(arena, MAX_EVIDENCE, sizeof(const char *)),
        .occurrences = aggregate->occurrences,
        .commands = aggregate->commands,
        .round_trips = aggregate->round_trips,
        .largest = aggregate->largest,
        .first_seen = aggregate->first_seen,
        .last_seen = aggregate->last_seen,
        .elapsed = NO_TIME,
        .network = NO_TIME,
        .server = NO_TIME,
        .application = NO_TIME,
        .saving = NO_TIME,
        .saving_per_occurrence = NO_TIME,
        .rtt = rtt ? rtt : NO_TIME,
        .rtt_is_bound = path_rtt_is_bound(aggregate->path),
        .captured =
            format_sample(aggregate->sample, context->analysis->settings->show_values, arena),
    };
    for (size_t i = 0; i < aggregate->step_count; i++)
        builder->finding.inferred |= shape_has_command(aggregate->steps[i], COMMAND_ENCRYPTED);
    bucket_set_export(aggregate->active_buckets, &context->analysis->stats.timeline,
                      builder->finding.active);
    set_clients(builder);
    set_processes(builder);
    call_site_counts_export(aggregate->site_counts, &builder->finding, arena);
    return builder;
}

void finding_add_evidence(struct finding_builder *builder, const char *format, ...)
{
    struct finding *finding = &builder->finding;
    if (finding->evidence_count == MAX_EVIDENCE)
        return;
    va_list arguments;
    va_start(arguments, format);
    finding->evidence[finding->evidence_count++] = arena_vprintf(builder->arena, format, arguments);
    va_end(arguments);
}

void finding_add_error_text(struct finding_builder *builder)
{
    const struct sample *sample = builder->aggregate.sample;
    if (!sample || !sample->exchanges[0].exchange.reply_errors)
        return;
    struct text text = {0};
    privacy_add_error(&text, exchange_get_reply(&sample->exchanges[0].exchange),
                      builder->analysis->settings->show_values);
    finding_add_evidence(builder, "the server said: %s", text_get_string(&text));
    text_free(&text);
}

void finding_set_confidence(struct finding_builder *builder, enum confidence confidence,
                            const char *reason)
{
    builder->finding.confidence = confidence;
    builder->finding.confidence_reason = reason;
}

void finding_set_fix(struct finding_builder *builder, const char *use, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    builder->finding.fix.use = use;
    builder->finding.fix.text = arena_vprintf(builder->arena, format, arguments);
    va_end(arguments);
}

static nanos get_removable_per_round_trip(const struct aggregate *aggregate)
{
    return aggregate->cost.removable / (nanos)MAX(aggregate->round_trips, 1);
}

static void add_waiting_evidence(struct finding_builder *builder)
{
    const struct network_path *path = builder->aggregate.path;
    const struct cost *cost = &builder->aggregate.cost;
    const char *waiting =
        arena_printf(builder->arena, "%s%s", path_client_rtt_is_bound(path) ? "at most " : "",
                     format_duration(cost_get_waiting(cost)).text);
    const char *rtt =
        arena_printf(builder->arena, "%s%s", path_rtt_is_bound(path) ? "at most " : "",
                     format_duration(path_get_rtt(path)).text);
    if (cost->application * 100 < cost_get_elapsed(cost))
        finding_add_evidence(builder, "%s of waiting (RTT %s)", waiting, rtt);
    else
        finding_add_evidence(builder, "took %s, of which %s was waiting (RTT %s)",
                             format_duration(cost_get_elapsed(cost)).text, waiting, rtt);
}

void finding_compute_saving(struct finding_builder *builder, uint64_t remaining_round_trips)
{
    const struct aggregate *aggregate = &builder->aggregate;
    const struct cost *cost = &aggregate->cost;
    struct finding *finding = &builder->finding;
    const nanos assumed_rtt = builder->analysis->settings->rtt;
    const nanos mean_network = cost->network / (nanos)MAX(aggregate->round_trips, 1);
    const nanos rtt_change = assumed_rtt < 0 ? 0 : assumed_rtt - mean_network;
    const uint64_t occurrences = MAX(aggregate->occurrences, 1);
    builder->waiting = cost_get_waiting(cost) + rtt_change * (nanos)aggregate->round_trips;
    builder->avoidable_round_trips =
        aggregate->round_trips - MIN(remaining_round_trips, aggregate->round_trips);
    finding->round_trips_per_occurrence =
        compute_ratio(builder->avoidable_round_trips, occurrences);
    const bool is_timed = clock_supports_duration(builder->snapshot, path_get_rtt(aggregate->path));
    if (is_timed || assumed_rtt >= 0) {
        const nanos per_round_trip =
            is_timed ? get_removable_per_round_trip(aggregate) + rtt_change : assumed_rtt;
        finding->saving = per_round_trip * (nanos)builder->avoidable_round_trips;
        finding->saving_per_occurrence = finding->saving / (nanos)occurrences;
    }
    if (!is_timed) {
        finding_add_evidence(builder, "the timestamps are too coarse to measure the waiting time%s",
                             assumed_rtt < 0 ? "; --rtt gives the saving for a known RTT" : "");
        return;
    }
    finding->elapsed = cost_get_elapsed(cost);
    finding->network = cost->network;
    finding->server = cost->server;
    finding->application = cost->application;
    add_waiting_evidence(builder);
}

nanos finding_add_server_time(struct finding_builder *builder, nanos server_time, uint64_t count)
{
    const nanos mean = server_time / (nanos)count;
    if (mean == 0 || !clock_supports_duration(builder->snapshot, mean))
        return 0;
    builder->gain = server_time;
    finding_add_evidence(builder, "the server answered no one else for about %s%s",
                         format_duration(mean).text, count > 1 ? " each time" : "");
    return mean;
}

void finding_set_severity_by_saving(struct finding_builder *builder)
{
    const struct thresholds *thresholds = &builder->analysis->settings->thresholds;
    struct finding *finding = &builder->finding;
    const bool is_significant = builder->avoidable_round_trips >= thresholds->warning_round_trips ||
                                finding->saving >= thresholds->warning_saving;
    /* A long job that mostly computes or sleeps also loses seconds, but is not bound by Redis. */
    const bool is_critical = finding->saving_per_occurrence >= CRITICAL_SAVING &&
                             finding->saving >= finding->application;
    if (!is_significant || finding->confidence == CONFIDENCE_LOW)
        finding->severity = SEVERITY_INFO;
    else
        finding->severity = is_critical ? SEVERITY_CRITICAL : SEVERITY_WARNING;
}

void finding_set_advised_trace(struct finding_builder *builder, uint64_t round_trips,
                               const char *request, const char *reply)
{
    const struct trace *captured = &builder->finding.captured;
    if (captured->entry_count == 0 || round_trips == 0)
        return;
    const struct aggregate *aggregate = &builder->aggregate;
    const struct cost *cost = &aggregate->cost;
    const nanos rtt = MAX(get_removable_per_round_trip(aggregate), path_get_rtt(aggregate->path));
    const nanos change = rtt * ((nanos)round_trips - (nanos)captured->round_trips);
    const nanos elapsed = MAX(captured->elapsed + change, rtt * (nanos)round_trips);
    /* The application's time remains, but is not part of the latency. */
    const double waiting_fraction =
        1 - compute_ratio((uint64_t)cost->application,
                          (uint64_t)MAX(cost_get_elapsed(cost) - cost->removable, 1));
    const nanos period = elapsed / (nanos)round_trips;
    const nanos latency = rtt + (nanos)((double)(period - rtt) * waiting_fraction);

    const size_t count = MIN(round_trips, MAX_ADVISED_ENTRIES);
    struct trace_entry *entries = arena_allocate(builder->arena, count, sizeof *entries);
    for (size_t i = 0; i < count; i++) {
        const nanos sent_at = captured->entries[0].sent_at + period * (nanos)i;
        entries[i] = (struct trace_entry){.sent_at = sent_at,
                                          .replied_at = sent_at + latency,
                                          .client = captured->entries[0].client,
                                          .request = request,
                                          .reply = reply,
                                          .starts_round_trip = true};
    }
    builder->finding.advised = (struct trace){entries, count, round_trips, elapsed};
}

bool finding_attribute_to_pipeline(struct finding_builder *builder)
{
    const uint64_t command_count = builder->aggregate.largest;
    if (command_count <= builder->analysis->settings->thresholds.pipeline_commands_info)
        return false;
    finding_add_evidence(builder,
                         "it ended in a pipeline of at least %s, whose unread replies count "
                         "against the server's client-output-buffer-limit",
                         format_quantity(command_count, "command").text);
    builder->finding.fix.batch_size = compute_batch_size(0, 1);
    finding_set_fix(builder, "batch", "flush the pipeline and read its replies every %s commands",
                    format_count(builder->finding.fix.batch_size).text);
    return true;
}

struct finding_builder *rule_find_finding(const struct rule_context *context,
                                          const struct rule *rule, const struct shape *shape)
{
    const struct finding_list *list = context->findings;
    for (size_t i = 0; i < list->count; i++) {
        const struct aggregate *aggregate = &list->builders[i]->aggregate;
        if ((!rule || aggregate->rule == rule) && aggregate->scope == context->scope &&
            aggregate_has_step(aggregate, shape))
            return list->builders[i];
    }
    return NULL;
}

uint32_t compute_batch_size(uint64_t bytes, uint64_t item_count)
{
    static const uint32_t sizes[] = {1000, 500, 200, 100, 50, 20, 10, 5, 3, 2};
    const uint64_t item_size = bytes / MAX(item_count, 1);
    size_t index = 0;
    while (index + 1 < COUNT_OF(sizes) && sizes[index] * item_size > MAX_ADVISED_BATCH_BYTES)
        index++;
    return sizes[index];
}

struct label format_repeat_count(uint64_t count)
{
    if (count == 1 || count == 2)
        return count == 1 ? (struct label){"once"} : (struct label){"twice"};
    return format_quantity(count, "time");
}
