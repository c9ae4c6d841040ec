#include "analyze/rules/rule_list.h"
#include "analyze/sequence/caller.h"
#include "base/hash.h"

enum {
    POLL_STATE_COUNT = 1024,
    NON_POLL_PENALTY = 2,
    MAX_GAP_IN_INTERVALS = 10, /* a longer gap separates two bursts */
    MAX_ALTERNATING_QUERIES = 2,
    INTERVAL_SMOOTHING = 8, /* one call changes the mean interval by 1/8 of its deviation */
};

#define TIMER_JITTER (50 * MICROSECOND)
#define MAX_SPIN_PAUSE (200 * MICROSECOND)
/* Queues that a worker polls in turn have nearly equal counts. */
#define MIN_ALTERNATING_RATIO 0.9

struct busy_polling_settings {
    nanos max_interval;
};

static const struct setting settings[] = {
    THRESHOLD(TIME, "poll-interval", busy_polling_settings, max_interval, "200ms",
              "longest interval of busy polling"),
    {.offset = 0},
};

/* One query that a client host may be repeating. The fields describe its latest call. */
struct poll_state {
    uint64_t query_hash, result_hash;
    struct call_origin origin;
    uint64_t periodic_read_count; /* of the connection */
    nanos sent_at;
    nanos interval; /* moving average */
    uint32_t score; /* rises by 1 with each poll, and falls by NON_POLL_PENALTY with other calls */
    uint32_t pending_count; /* polls that are not yet in an aggregate */
    nanos pending_since;
};

struct busy_polling_connection {
    uint64_t periodic_read_count; /* reads at their usual interval that had no new result */
};

struct busy_polling_totals {
    nanos interval_sum;
};

static const struct {
    enum command_id polled_command;
    const char *use, *text;
} fixes[] = {
    {COMMAND_LPOP, "BLPOP", "wait in BLPOP, on a connection of its own"},
    {COMMAND_RPOP, "BRPOP", "wait in BRPOP, on a connection of its own"},
    {COMMAND_LLEN, "BLPOP", "wait in BLPOP or BRPOP, on a connection of its own"},
    {COMMAND_LMPOP, "BLMPOP", "wait in BLMPOP, on a connection of its own"},
    {COMMAND_LMOVE, "BLMOVE", "wait in BLMOVE, on a connection of its own"},
    {COMMAND_RPOPLPUSH, "BLMOVE", "wait in BLMOVE, on a connection of its own"},
    {COMMAND_ZPOPMIN, "BZPOPMIN", "wait in BZPOPMIN, on a connection of its own"},
    {COMMAND_ZPOPMAX, "BZPOPMAX", "wait in BZPOPMAX, on a connection of its own"},
    {COMMAND_ZMPOP, "BZMPOP", "wait in BZMPOP, on a connection of its own"},
    {COMMAND_XREAD, "XREAD", "give XREAD the BLOCK option"},
    {COMMAND_XREADGROUP, "XREADGROUP", "give XREADGROUP the BLOCK option"},
    {COMMAND_XLEN, "XREAD", "wait in XREAD with the BLOCK option, on a connection of its own"},
    {COMMAND_ZCARD, "BZPOPMIN", "wait in BZPOPMIN, on a connection of its own"},
    {COMMAND_SPOP, "list", "a set has no blocking pop: queue the work in a list and wait in BLPOP"},
    {COMMAND_ZRANGEBYSCORE, "SUBSCRIBE",
     "sleep until the lowest score is due, and SUBSCRIBE to a channel on which writers announce "
     "earlier ones"},
};

/* Returns whether the reply is null, 0, or an aggregate of only those. */
static bool has_no_result(const struct call *call)
{
    const struct exchange *exchange = call->exchange;
    struct bytes reply = exchange_get_reply(exchange);
    if (call->flags & CALL_EMPTY)
        return true;
    if (!exchange_reply_is_aggregate(exchange))
        return exchange->reply_type == REPLY_INTEGER && bytes_equal_ignore_case(reply, "0");
    uint32_t zero_count = 0;
    for (const uint8_t *end; (end = bytes_find_line_end(reply));
         reply = bytes_slice_from(reply, (size_t)(end + 1 - reply.data)))
        zero_count += bytes_has_prefix(reply, ":0\r");
    return zero_count + exchange->reply_nulls == exchange->reply_elements;
}

/* Such a call may have different arguments each time, such as the current time or a token. */
static bool finds_queue_empty(const struct call *call)
{
    if (call->shape->command->flags & COMMAND_RUNS_SCRIPT)
        return has_no_result(call);
    if (call_has_command(call, COMMAND_LLEN) || call_has_command(call, COMMAND_XLEN))
        return bytes_equal_ignore_case(exchange_get_reply(call->exchange), "0");
    return call->flags & CALL_RANGE && call->flags & CALL_EMPTY;
}

/* Returns whether the connection has sent only periodic reads since the call in `poll`. */
static bool connection_only_polls(const struct poll_state *poll, const struct call *call,
                                  uint64_t periodic_read_count)
{
    const uint64_t call_count = call->connection->data_call_count - poll->origin.data_call_count;
    if (call->exchange->flags & EXCHANGE_OVERTAKEN)
        return false;
    return call->connection->last_key_hash == call->key_hash ||
           (call_has_same_connection(&poll->origin, call) &&
            call_count <= MAX_ALTERNATING_QUERIES &&
            periodic_read_count - poll->periodic_read_count == call_count);
}

static bool is_regular(const struct poll_state *poll, nanos interval)
{
    const nanos deviation = MAX(interval, poll->interval) - MIN(interval, poll->interval);
    return deviation <= poll->interval / 3 + TIMER_JITTER;
}

enum poll_likelihood {
    POLL_UNLIKELY,
    POLL_POSSIBLE, /* like a poll, but another caller may have used the connection in between */
    POLL_LIKELY,
};

/* A key that every request reads is unchanged too, but its reads are irregular, or come between
 * other commands. */
static enum poll_likelihood classify_call(const struct rule_context *context,
                                          const struct poll_state *poll, const struct call *call,
                                          bool is_unchanged)
{
    if (call->flags & CALL_POP)
        return call->flags & CALL_EMPTY ? POLL_LIKELY : POLL_UNLIKELY;
    const nanos interval = call->exchange->sent_at - poll->sent_at;
    /* Without any pause, the interval has all the jitter of the latency. */
    const bool is_spinning = call->shape->command->flags & COMMAND_RUNS_SCRIPT &&
                             path_compute_pause(call->path, poll->origin.replied_at,
                                                call->exchange->sent_at) <= MAX_SPIN_PAUSE;
    /* A poll that overlaps another caller's command starts no round trip, and does not come here.
     */
    if (!is_regular(poll, interval) && !is_spinning)
        return poll->score && is_regular(poll, interval - poll->interval) && finds_queue_empty(call)
                   ? POLL_POSSIBLE
                   : POLL_UNLIKELY;
    if (!is_unchanged || !call_has_same_caller(&poll->origin, call, POOL_SERIAL_CLIENT))
        return POLL_UNLIKELY;
    struct busy_polling_connection *state = rule_get_connection_state(context, call->connection);
    if (connection_only_polls(poll, call, ++state->periodic_read_count))
        return POLL_LIKELY;
    if (!finds_queue_empty(call))
        return POLL_UNLIKELY;
    return connection_is_multiplexed(call->connection) ? POLL_LIKELY : POLL_POSSIBLE;
}

static void add_pending_polls(const struct rule_context *context, struct poll_state *poll,
                              const struct call *call)
{
    struct aggregate occurrence = aggregate_from_call(context, call);
    /* The call before a new series of polls belongs to it too. */
    occurrence.occurrences = poll->pending_count >= context->thresholds->poll_calls;
    occurrence.commands = occurrence.round_trips = poll->pending_count + occurrence.occurrences;
    struct busy_polling_totals totals = {MAX(call->exchange->sent_at - poll->pending_since, 0) *
                                         (nanos)occurrence.commands / poll->pending_count};
    occurrence.totals = &totals;
    occurrence.first_seen = poll->pending_since;
    occurrence.is_cyclic = true;
    poll->pending_count = 0;
    rule_add_sampled_occurrence(context, &occurrence, call);
}

static void track_query(const struct rule_context *context, struct poll_state *poll,
                        const struct call *call)
{
    const struct busy_polling_settings *own = context->settings;
    const struct exchange *exchange = call->exchange;
    const uint64_t min_score = context->thresholds->poll_calls;
    const nanos interval = exchange->sent_at - poll->sent_at;
    const uint64_t result_hash = hash_bytes(exchange->stored, exchange_get_stored_size(exchange));
    const bool is_frequent = interval <= own->max_interval;
    const bool is_unchanged = result_hash == poll->result_hash || finds_queue_empty(call);
    const enum poll_likelihood likelihood =
        is_frequent ? classify_call(context, poll, call, is_unchanged) : POLL_UNLIKELY;
    const bool is_poll = likelihood == POLL_LIKELY;
    /* Short bursts of one read, with gaps between them, are separate requests. */
    if (!is_poll && poll->score < min_score && interval > MAX_GAP_IN_INTERVALS * poll->interval)
        poll->score = 0;

    const struct busy_polling_connection *state =
        rule_find_connection_state(context, call->connection);
    poll->pending_since = poll->pending_count ? poll->pending_since : poll->sent_at;
    poll->result_hash = result_hash;
    poll->origin = call_get_origin(call);
    poll->periodic_read_count = state ? state->periodic_read_count : 0;
    poll->sent_at = exchange->sent_at;
    if (poll->score)
        poll->interval += (MIN(interval, 2 * poll->interval) - poll->interval) / INTERVAL_SMOOTHING;
    else
        poll->interval = interval;

    if (is_poll) {
        poll->score += poll->score < 2 * min_score;
        poll->pending_count++;
        if (poll->score >= min_score && call_is_fully_stored(call))
            add_pending_polls(context, poll, call);
        return;
    }
    const bool is_only_irregular = is_frequent && is_unchanged && !(call->flags & CALL_POP);
    if (likelihood == POLL_UNLIKELY)
        poll->score -= MIN(poll->score, NON_POLL_PENALTY);
    poll->pending_count = is_only_irregular && poll->score ? poll->pending_count + 1
                                                           : MIN(poll->pending_count, poll->score);
}

static bool can_be_poll(const struct rule_context *context, const struct call *call, bool is_script)
{
    if (!call->key_hash || call->flags & (CALL_ERROR | CALL_CURSOR | CALL_WATCHED) ||
        !exchange_has_reply(call->exchange) || call->exchange->flags & EXCHANGE_BLOCKING)
        return false;
    /* A script that returns a whole batch is doing work. */
    if (is_script)
        return call_get_reply_element_count(call) < context->thresholds->loop_batch ||
               has_no_result(call);
    return (call->flags & CALL_POP || call_is_read_only(call)) && !(call->flags & CALL_OVERFLOW);
}

static void handle_call(const struct rule_context *context, const struct call *call)
{
    const struct busy_polling_settings *own = context->settings;
    const struct exchange *exchange = call->exchange;
    const bool is_script = exchange->command->flags & COMMAND_RUNS_SCRIPT;
    if (!can_be_poll(context, call, is_script))
        return;
    /* Several workers on one host call a script on the same keys, each at its own interval. */
    const uint64_t caller_hash =
        is_script ? hash_pair(call->connection->serial, 0) : call->path->client->hash;
    const uint64_t query_hash = call->key_hash ^ call->shape->hash ^ caller_hash;
    struct poll_state *poll = (struct poll_state *)context->state + query_hash % POLL_STATE_COUNT;
    if (poll->query_hash == query_hash)
        track_query(context, poll, call);
    else if (poll->score == 0 || exchange->sent_at - poll->sent_at > own->max_interval)
        *poll = (struct poll_state){.query_hash = query_hash, .sent_at = exchange->sent_at};
}

static bool are_polled_in_turn(const struct aggregate *larger, const struct aggregate *smaller)
{
    return larger->steps[0]->command == smaller->steps[0]->command &&
           aggregates_share_client(larger, smaller) &&
           compute_ratio(smaller->commands * larger->step_count, larger->commands) >=
               MIN_ALTERNATING_RATIO;
}

static void build_finding(const struct rule_context *context, struct aggregate *aggregate)
{
    const struct busy_polling_totals *totals = aggregate->totals;
    const struct shape *shape = aggregate->steps[0];
    if (shape->pattern && key_has_lock_name(pattern_get_bytes(shape->pattern)))
        return;
    aggregate->occurrences = MAX(aggregate->occurrences, 1);
    const bool is_script = shape->command->flags & COMMAND_RUNS_SCRIPT;
    const bool is_queue = shape_compute_flags(shape) & CALL_POP;
    struct finding_builder *builder = finding_begin(context, aggregate, SEVERITY_WARNING);
    const nanos interval = totals->interval_sum / (nanos)aggregate->commands;
    finding_add_evidence(builder, "%s found %s, about one every %s",
                         format_quantity(aggregate->commands, "call").text,
                         is_queue ? "the queue empty" : "the same result",
                         format_duration(interval).text);
    finding_add_evidence(
        builder, "each loads the client and the server, and a change still waits for the next one");
    if (!is_queue)
        finding_set_confidence(builder, CONFIDENCE_MEDIUM,
                               "its interval is constant, like that of a timer");
    finding_set_fix(builder, "SUBSCRIBE",
                    "SUBSCRIBE to a channel that the writer publishes on, or cache the value with "
                    "CLIENT TRACKING");
    if (is_script)
        finding_set_fix(
            builder, "backoff",
            "back off exponentially while the script finds nothing, or block in BLPOP on a "
            "list that producers push to; a pipeline would only poll faster");
    for (size_t i = 0; i < COUNT_OF(fixes); i++)
        if (shape_has_command(shape, fixes[i].polled_command))
            finding_set_fix(builder, fixes[i].use, "%s", fixes[i].text);
}

const struct rule busy_polling_rule = {
    .info = {.name = "busy-polling",
             .summary = "An empty queue or an unchanged key is asked again and again.",
             .flags = RULE_DEPENDS_ON_TIMING},
    .settings = settings,
    .settings_size = sizeof(struct busy_polling_settings),
    .state_size = POLL_STATE_COUNT * sizeof(struct poll_state),
    .connection_state_size = sizeof(struct busy_polling_connection),
    .totals_size = sizeof(struct busy_polling_totals),
    .call_flags = CALL_AWAITED,
    .handle_call = handle_call,
    .has_same_cause = are_polled_in_turn,
    .build_finding = build_finding,
};
