/* The server runs one command at a time, and answers the delayed ones right after it. Slow replies
 * that start together therefore form one stall interval, whose cause is the expensive command that
 * came first. Without such a command, the traffic does not show why the server paused. */
#include "analyze/rules/rule_list.h"

enum {
    OPEN_INTERVAL_COUNT = 16,
    PAUSE_DECAY_DIVISOR = 8, /* per window */
    MAX_SAMPLED_DELAYED_CALLS = 4,
    EXPENSIVE_ELEMENTS = 1000,
    EXPENSIVE_TRANSACTION_COMMANDS = 32,
    EXPENSIVE_BYTES = 256 * 1024,
};

enum stall_variant { STALL_EXPLAINED, STALL_UNEXPLAINED };

#define SIMULTANEITY_TOLERANCE (2 * MILLISECOND)
#define CRITICAL_SERVER_TIME SECOND

struct stall_totals {
    uint64_t delayed_count;
    nanos delay_sum, server_time;
    uint64_t expensive_count; /* see is_expensive() */
};

struct stall_interval {
    struct network_path *path; /* of its first call, pinned; NULL if the entry is unused */
    nanos began_at, ended_at;
    struct stall_totals totals;
    struct sample *delayed_calls;
    /* The most likely cause so far, with its steps and path pinned; `rule` is NULL if none. */
    struct aggregate cause;
    uint64_t cause_connection_serial;
    uint64_t cause_call_count;       /* of its first step, when the cause was called */
    const struct shape *cause_shape; /* the last step */
};

/* The longest wait for a reply since MULTI. The replies to a pipelined transaction leave together,
 * so the time of EXEC shows in the first of them. */
struct stall_connection {
    nanos began_at, ended_at;
};

struct stall_state {
    struct stall_interval intervals[OPEN_INTERVAL_COUNT];
    size_t next_index;
};

static bool is_expensive(const struct call *call)
{
    const struct exchange *exchange = call->exchange;
    return call->flags & CALL_FULL_SCAN ||
           (call_has_command(call, COMMAND_EXEC) &&
            call_get_reply_element_count(call) >= EXPENSIVE_TRANSACTION_COMMANDS) ||
           MAX(call->element_count, call_get_reply_element_count(call)) >= EXPENSIVE_ELEMENTS ||
           MAX(exchange->request_bytes, exchange->reply_bytes) >= EXPENSIVE_BYTES ||
           call_has_command(call, COMMAND_FLUSHALL) || call_has_command(call, COMMAND_FLUSHDB) ||
           call_has_command(call, COMMAND_SAVE) || call_has_command(call, COMMAND_DEBUG);
}

/* The cost of these commands depends on data that is not in the traffic. */
static bool may_be_expensive(const struct call *call)
{
    return call->shape->command->data_type != DATA_STRING && !(call->flags & CALL_SETUP) &&
           !call_has_command(call, COMMAND_ENCRYPTED);
}

static void add_interval(const struct rule_context *context, const struct stall_interval *interval)
{
    struct stall_totals totals = interval->totals;
    const nanos cause_started_at = interval->ended_at - totals.server_time;
    const bool cause_came_first =
        cause_started_at - interval->began_at <= SIMULTANEITY_TOLERANCE + totals.server_time / 10;
    if (!interval->cause.rule || !cause_came_first) {
        const struct aggregate pause = {.rule = context->rule,
                                        .variant = STALL_UNEXPLAINED,
                                        .occurrences = 1,
                                        .path = interval->path};
        if (interval->path &&
            interval->ended_at - interval->began_at >= context->thresholds->stall_time)
            rule_add_occurrence(context, &pause);
        return;
    }
    if (totals.delayed_count == 0)
        return;
    struct aggregate occurrence = interval->cause;
    occurrence.totals = &totals;
    occurrence.largest = totals.delayed_count;
    struct sample *sample = occurrence.sample = sample_copy(interval->cause.sample);
    const struct sample *delayed = interval->delayed_calls;
    for (size_t i = 0; i < delayed->count; i++)
        if (delayed->exchanges[i].exchange.connection != sample->exchanges[0].exchange.connection)
            sample_add_from_sample(sample, delayed, i);
    sample->round_trips = sample->count;
    recent_share_add_event(&rule_add_occurrence(context, &occurrence)->recent_shares[0],
                           interval->cause_call_count);
    sample_release(sample);
}

static void release_cause(struct aggregate *cause)
{
    if (!cause->rule)
        return;
    for (size_t i = 0; i < cause->step_count; i++)
        shape_unpin(cause->steps[i]);
    path_unpin(cause->path);
    sample_release(cause->sample);
}

static void release_interval(struct stall_interval *interval)
{
    release_cause(&interval->cause);
    path_unpin(interval->path);
    sample_release(interval->delayed_calls);
}

/* Returns the interval that ends at about `ended_at`; a new one replaces the oldest. */
static struct stall_interval *get_interval(const struct rule_context *context,
                                           const struct call *call, nanos server_time,
                                           nanos ended_at)
{
    struct stall_state *state = context->state;
    for (size_t i = 0; i < OPEN_INTERVAL_COUNT; i++) {
        struct stall_interval *interval = &state->intervals[i];
        const nanos distance =
            MAX(ended_at, interval->ended_at) - MIN(ended_at, interval->ended_at);
        const nanos duration = MAX(server_time, interval->ended_at - interval->began_at);
        if (interval->path && interval->path->server == call->path->server &&
            distance <= SIMULTANEITY_TOLERANCE + duration / 8)
            return interval;
    }
    struct stall_interval *interval = &state->intervals[state->next_index++ % OPEN_INTERVAL_COUNT];
    add_interval(context, interval);
    release_interval(interval);
    *interval = (struct stall_interval){.path = path_pin(call->path),
                                        .began_at = ended_at - server_time,
                                        .ended_at = ended_at,
                                        .delayed_calls = sample_create()};
    return interval;
}

/* On an overloaded server every command is slow, and no single one is the cause. */
static bool has_usual_latency(const struct rule_context *context, const struct call *call)
{
    enum { MIN_CALLS = 20 };
    const struct counter_totals *total =
        &context->analysis->stats.shapes.by_index[call->exact_shape->index]->counters.total;
    return total->calls >= MIN_CALLS &&
           exchange_get_latency(call->exchange) < 2 * total->latency_sum / (nanos)total->calls;
}

static void set_cause(const struct rule_context *context, struct stall_interval *interval,
                      const struct call *call, nanos server_time)
{
    struct stall_totals *totals = &interval->totals;
    /* The previous candidate was merely delayed. */
    if (interval->cause_shape && interval->cause_shape != call->shape) {
        totals->delayed_count++;
        totals->delay_sum += totals->server_time;
    }
    release_cause(&interval->cause);
    interval->cause = aggregate_from_call(context, call);
    interval->cause.sample = sample_create_from_call(call, (uint64_t)server_time);
    if (call_has_command(call, COMMAND_EXEC))
        aggregate_set_transaction_steps(context, &interval->cause, call);
    interval->cause.commands +=
        call_has_command(call, COMMAND_EXEC) ? call_get_reply_element_count(call) : 0;
    for (size_t i = 0; i < interval->cause.step_count; i++)
        shape_pin(interval->cause.steps[i]);
    interval->cause_shape = call->shape;
    interval->cause_call_count =
        call_builder_get_call_count(&context->analysis->calls, interval->cause.steps[0]);
    path_pin(call->path);
    interval->cause_connection_serial = call->connection->serial;

    totals->expensive_count = is_expensive(call);
    totals->server_time = server_time;
}

/* Returns the time for which `call` kept the server busy, and sets `*ended_at` to the end of that
 * time. The time of a transaction is attributed to its EXEC. */
static nanos measure_server_time(const struct rule_context *context, const struct call *call,
                                 nanos *ended_at)
{
    const struct exchange *exchange = call->exchange;
    nanos server_time = call->flags & CALL_SLOW ? call_compute_server_time(call) : 0;
    *ended_at = exchange->reply_started_at;
    struct stall_connection *longest = rule_find_connection_state(context, call->connection);
    if (exchange->flags & EXCHANGE_OVERTAKEN &&
        (exchange->flags & EXCHANGE_QUEUED || call_has_command(call, COMMAND_MULTI))) {
        if (server_time > (longest ? longest->ended_at - longest->began_at : 0)) {
            longest = rule_get_connection_state(context, call->connection);
            *longest = (struct stall_connection){*ended_at - server_time, *ended_at};
        }
        return 0;
    }
    if (!longest || !(call->flags & CALL_TRANSACTION))
        return server_time;
    const nanos earlier_time =
        longest->ended_at - MAX(longest->began_at, exchange->request_ended_at);
    if (call_has_command(call, COMMAND_EXEC) && earlier_time > server_time) {
        server_time = earlier_time;
        *ended_at = longest->ended_at;
    }
    *longest = (struct stall_connection){0};
    return server_time;
}

static void handle_call(const struct rule_context *context, const struct call *call)
{
    const nanos stall_time = context->thresholds->stall_time;
    nanos ended_at = 0;
    const nanos server_time = measure_server_time(context, call, &ended_at);
    if (server_time < stall_time / STALL_TO_SLOW_RATIO)
        return;
    struct stall_interval *interval = get_interval(context, call, server_time, ended_at);
    struct stall_totals *totals = &interval->totals;
    interval->began_at = MIN(interval->began_at, ended_at - server_time);

    const bool expensive = is_expensive(call);
    const bool is_likelier_cause =
        expensive != totals->expensive_count ? expensive : server_time > totals->server_time;
    if (server_time >= stall_time && (expensive || may_be_expensive(call)) && is_likelier_cause) {
        set_cause(context, interval, call, server_time);
        interval->ended_at = ended_at;
    }
    if (call->connection->serial == interval->cause_connection_serial ||
        call->shape == interval->cause_shape || has_usual_latency(context, call))
        return;
    if (totals->delayed_count++ < MAX_SAMPLED_DELAYED_CALLS)
        sample_add_call(interval->delayed_calls, call);
    totals->delay_sum += server_time;
}

static struct aggregate *find_pauses(const struct rule_context *context)
{
    return aggregate_table_find(
        context->aggregates,
        &(struct aggregate){.rule = context->rule, .variant = STALL_UNEXPLAINED});
}

/* Old unexplained pauses must not suppress the finding for a new cause. */
static void handle_event(const struct rule_context *context, const struct analysis_event *event)
{
    (void)event;
    struct aggregate *pauses = find_pauses(context);
    if (pauses)
        pauses->occurrences -= pauses->occurrences / PAUSE_DECAY_DIVISOR;
}

static void export_pending(const struct rule_context *context)
{
    const struct stall_state *state = context->state;
    for (size_t i = 0; i < OPEN_INTERVAL_COUNT; i++)
        add_interval(context, &state->intervals[(state->next_index + i) % OPEN_INTERVAL_COUNT]);
}

static void free_state(void *state)
{
    for (size_t i = 0; i < OPEN_INTERVAL_COUNT; i++)
        release_interval(&((struct stall_state *)state)->intervals[i]);
}

/* Takes the fix from the finding of the cause, if there is one, and ranks that finding first. */
static void set_fix(const struct rule_context *context, struct finding_builder *builder,
                    const char *delay_evidence)
{
    static const struct rule *const cause_rules[] = {&full_scan_rule, &oversized_batch_rule,
                                                     &big_payload_rule, &big_collection_rule};
    const struct shape *shape = builder->aggregate.steps[0];
    for (size_t i = 0; i < COUNT_OF(cause_rules); i++) {
        struct finding_builder *cause = rule_find_finding(context, cause_rules[i], shape);
        if (!cause)
            continue;
        builder->finding.fix = cause->finding.fix;
        finding_add_evidence(cause, "%s", delay_evidence);
        cause->gain = MAX(cause->gain, builder->finding.saving + 1);
        return;
    }
    if (shape_has_command(shape, COMMAND_MULTI))
        finding_set_fix(builder, "pool",
                        "split the transaction into shorter ones, or use a plain pipeline if it "
                        "need not be atomic");
    else if (shape_has_command(shape, COMMAND_DEL))
        finding_set_fix(builder, "UNLINK", "UNLINK, which frees the memory in the background");
    else
        finding_set_fix(
            builder, "pool",
            "split the work into shorter calls, or run it on a replica or when traffic is low");
}

/* A command that is fast at other times may merely have been first when the server or the network
 * paused. That is assumed if it is rarely first, or less often than pauses have no candidate. */
static bool is_coincidence(const struct rule_context *context, const struct aggregate *aggregate,
                           nanos server_time)
{
    const double fast_quantile = 0.02;
    const double min_stalling_share = 0.1;
    const nanos min_slowdown = 4;
    const struct counter_values values = counters_get_values(
        &resolved_stats_get(context->resolved_stats, aggregate->steps[0])->counters);
    const struct histogram *latencies = &values.latencies;
    const nanos fast_time = (nanos)histogram_get_quantile(latencies, fast_quantile) * MICROSECOND -
                            path_get_server_rtt(aggregate->path);
    const struct aggregate *pauses = find_pauses(context);
    const double share =
        MAX(compute_ratio(aggregate->commands, rule_get_min_call_count(context, aggregate)),
            recent_share_get(&aggregate->recent_shares[0]));
    return fast_time * min_slowdown < server_time &&
           (share < min_stalling_share || (pauses && pauses->occurrences > aggregate->occurrences));
}

static void build_finding(const struct rule_context *context, struct aggregate *aggregate)
{
    enum { CERTAIN_STALL_FACTOR = 10 };
    if (aggregate->variant == STALL_UNEXPLAINED)
        return;
    const struct stall_totals *totals = aggregate->totals;
    const bool expensive = totals->expensive_count * 2 > aggregate->occurrences;
    const nanos mean_time = totals->server_time / (nanos)aggregate->occurrences;
    const bool is_certain = expensive && (nanos)aggregate->sample->size >=
                                             CERTAIN_STALL_FACTOR * context->thresholds->stall_time;
    if (!clock_supports_duration(context->findings->snapshot, mean_time) ||
        (!is_certain && is_coincidence(context, aggregate, mean_time)))
        return;
    struct finding_builder *builder =
        finding_begin(context, aggregate,
                      mean_time >= CRITICAL_SERVER_TIME ? SEVERITY_CRITICAL : SEVERITY_WARNING);
    builder->finding.saving = totals->delay_sum;
    if (expensive)
        finding_set_confidence(builder, CONFIDENCE_HIGH,
                               "others were answered only once this heavy command was");
    else
        finding_set_confidence(builder, CONFIDENCE_MEDIUM,
                               "it was first in line; SLOWLOG can confirm it");
    const char *delay_evidence =
        arena_printf(builder->arena, "%s on other connections waited behind it, %s in all",
                     format_quantity(totals->delayed_count, "command").text,
                     format_duration(totals->delay_sum).text);
    finding_add_evidence(builder, "it held %s %s, for about %s%s",
                         format_endpoint(&aggregate->path->server->endpoint).text,
                         format_repeat_count(aggregate->occurrences).text,
                         format_duration(mean_time).text,
                         aggregate->occurrences > 1 ? " each time" : "");
    finding_add_evidence(builder, "%s", delay_evidence);
    set_fix(context, builder, delay_evidence);
}

const struct rule stall_rule = {
    .info = {.name = "stall",
             .summary = "One command holds up other clients.",
             .no_proof_reason = "see the others' wait under its culprit's finding",
             .dump_criterion = DUMP_ABOVE_STALL_TIME,
             .flags = RULE_DEPENDS_ON_TIMING},
    .state_size = sizeof(struct stall_state),
    .totals_size = sizeof(struct stall_totals),
    .connection_state_size = sizeof(struct stall_connection),
    .call_flags = CALL_SLOW | CALL_TRANSACTION,
    .handle_call = handle_call,
    .event_mask = EVENT_BIT(EVENT_WINDOW_END),
    .handle_event = handle_event,
    .export_pending = export_pending,
    .build_finding = build_finding,
    .free_state = free_state,
};
