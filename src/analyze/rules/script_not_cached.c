#include "analyze/rules/rule_list.h"
#include "base/hash.h"
#include "model/arguments.h"

enum script_variant { SCRIPT_RESENT, SCRIPT_MISSING };
enum { SCRIPT_STATE_COUNT = 1024, SCRIPTS_PER_CONNECTION = 4 };

/* A client that reloads within this time had only sent its calls before it read the first error. */
#define MAX_RELOAD_TIME (250 * MILLISECOND)

struct script_not_cached_settings {
    uint64_t min_body_size, min_sends, min_failures;
};

static const struct setting settings[] = {
    THRESHOLD(SIZE, "script-size", script_not_cached_settings, min_body_size, "256",
              "bytes from which a script should be sent by its hash"),
    THRESHOLD(COUNT, "script-repeats", script_not_cached_settings, min_sends, "20",
              "times that a script's body must be sent"),
    THRESHOLD(COUNT, "noscript-repeats", script_not_cached_settings, min_failures, "5",
              "consecutive NOSCRIPT errors that show a missing reload"),
    {.offset = 0},
};

/* One script, as one client host uses it. */
struct script_state {
    uint64_t key;
    bool was_called_by_hash;         /* successfully */
    bool was_sent, has_pending_send; /* the first EVAL waits for a second before it is added */
    /* NOSCRIPT errors since the last reload. A serial one was sent after the reply to the previous
     * serial one, so its client may have known of the error. */
    uint32_t pending_failure_count, added_failure_count, serial_failure_count;
    uint32_t fallback_count; /* the EVALs that may still come in answer to those errors */
    shape_id failed_shape;
    nanos first_failure_at, failed_at;
};

struct script_not_cached_connection {
    uint32_t sent_scripts[SCRIPTS_PER_CONNECTION]; /* hashes, the most recent first */
};

struct script_not_cached_totals {
    uint64_t body_bytes;
    uint64_t resend_count;   /* EVALs of a script that their connection had already sent */
    uint64_t reloaded_count; /* NOSCRIPT errors that a reload followed within MAX_RELOAD_TIME */
};

static uint64_t hash_script(const struct shape *shape)
{
    return hash_bytes(shape->script, shape->script_size);
}

static struct script_state *get_script_slot(const struct rule_context *context, uint64_t key)
{
    return (struct script_state *)context->state + key % SCRIPT_STATE_COUNT;
}

/* Records `script` as sent on the connection of `call`, and returns whether it already was. */
static bool record_send(const struct rule_context *context, const struct call *call,
                        uint32_t script)
{
    struct script_not_cached_connection *state =
        rule_get_connection_state(context, call->connection);
    for (size_t i = 0; i < SCRIPTS_PER_CONNECTION; i++)
        if (state->sent_scripts[i] == script)
            return true;
    memmove(state->sent_scripts + 1, state->sent_scripts,
            sizeof state->sent_scripts - sizeof script);
    state->sent_scripts[0] = script;
    return false;
}

/* `call` shows that the server has `script` now. */
static void record_reload(const struct rule_context *context, struct script_state *script,
                          const struct call *call)
{
    if (script->added_failure_count &&
        call->exchange->sent_at - script->first_failure_at <= MAX_RELOAD_TIME) {
        struct script_not_cached_totals totals = {.reloaded_count = script->added_failure_count};
        struct aggregate occurrence = aggregate_from_connection(
            context, call->connection, script->failed_shape, script->failed_at);
        occurrence.variant = SCRIPT_MISSING;
        occurrence.occurrences = 0;
        occurrence.totals = &totals;
        if (occurrence.step_count)
            rule_add_occurrence(context, &occurrence);
    }
    script->pending_failure_count = script->added_failure_count = script->serial_failure_count = 0;
}

static void handle_eval(const struct rule_context *context, struct script_state *script,
                        const struct call *call)
{
    const struct script_not_cached_settings *own = context->settings;
    record_reload(context, script, call);
    if (script->fallback_count) {
        script->fallback_count--;
        return;
    }
    if (call->exchange->request_bytes < own->min_body_size)
        return;
    struct arguments arguments;
    exchange_get_arguments(call->exchange, &arguments);
    if (arguments.count < 2 || arguments.lengths[1] < own->min_body_size)
        return;
    const bool is_resend = record_send(context, call, (uint32_t)script->key);
    /* A generated script is sent only once, and needs no aggregate. */
    if (!script->was_sent && own->min_sends > 1) {
        script->was_sent = script->has_pending_send = true;
        return;
    }
    const uint64_t count = 1 + script->has_pending_send;
    struct script_not_cached_totals totals = {.body_bytes = arguments.lengths[1] * count,
                                              .resend_count = is_resend};
    struct aggregate occurrence = aggregate_from_call(context, call);
    occurrence.occurrences = occurrence.commands = count;
    occurrence.round_trips *= count;
    occurrence.largest = arguments.lengths[1];
    occurrence.totals = &totals;
    occurrence.is_tentative = true;
    script->has_pending_send = false;
    rule_add_sampled_occurrence(context, &occurrence, call);
}

static void handle_noscript(const struct rule_context *context, struct script_state *script,
                            const struct call *call)
{
    const struct script_not_cached_settings *own = context->settings;
    if (!script->serial_failure_count)
        script->first_failure_at = call->exchange->sent_at;
    script->pending_failure_count++;
    script->fallback_count += script->fallback_count < UINT32_MAX;
    script->failed_shape = call->shape->id;
    if (!script->serial_failure_count ||
        !path_send_precedes_reply(call->path, call->exchange->sent_at, script->failed_at)) {
        script->serial_failure_count += script->serial_failure_count < own->min_failures;
        script->failed_at = call->exchange->replied_at;
    }
    if (script->serial_failure_count < own->min_failures)
        return;
    struct aggregate occurrence = aggregate_from_call(context, call);
    occurrence.variant = SCRIPT_MISSING;
    occurrence.occurrences = occurrence.commands = script->pending_failure_count;
    occurrence.round_trips *= script->pending_failure_count;
    occurrence.first_seen = script->first_failure_at;
    script->added_failure_count += script->pending_failure_count;
    script->pending_failure_count = 0;
    rule_add_sampled_occurrence(context, &occurrence, call);
}

static void handle_call(const struct rule_context *context, const struct call *call)
{
    if (!call->shape->script_size)
        return;
    const uint64_t key = hash_script(call->shape) ^ call->path->client->hash;
    struct script_state *script = get_script_slot(context, key);
    if (script->key != key)
        *script = (struct script_state){.key = key};
    if (call_has_command(call, COMMAND_EVAL) || call_has_command(call, COMMAND_EVAL_RO)) {
        handle_eval(context, script, call);
    } else if (call->flags & CALL_ERROR &&
               bytes_has_prefix(exchange_get_reply(call->exchange), "NOSCRIPT")) {
        handle_noscript(context, script, call);
    } else if (exchange_has_reply(call->exchange)) {
        script->was_called_by_hash = true;
        record_reload(context, script, call);
    }
}

static bool have_same_script(const struct aggregate *first, const struct aggregate *second)
{
    return first->variant == second->variant &&
           memcmp(first->steps[0]->script, second->steps[0]->script,
                  sizeof first->steps[0]->script) == 0;
}

/* ioredis and others send the body once on each connection, and the hash from then on. */
static bool is_resent(const struct rule_context *context, const struct aggregate *aggregate)
{
    const struct script_not_cached_settings *own = context->settings;
    const struct script_not_cached_totals *totals = aggregate->totals;
    const uint64_t key = hash_script(aggregate->steps[0]) ^ aggregate->path->client->hash;
    const struct script_state *script = get_script_slot(context, key);
    const bool is_never_called_by_hash = script->key == key && !script->was_called_by_hash;
    return aggregate->commands >= own->min_sends &&
           (is_never_called_by_hash || totals->resend_count * 2 >= aggregate->commands);
}

static void build_finding(const struct rule_context *context, struct aggregate *aggregate)
{
    const struct script_not_cached_totals *totals = aggregate->totals;
    if (aggregate->variant == SCRIPT_RESENT ? !is_resent(context, aggregate)
                                            : aggregate->commands <= totals->reloaded_count)
        return;
    struct finding_builder *builder = finding_begin(context, aggregate, SEVERITY_WARNING);
    if (aggregate->variant == SCRIPT_MISSING) {
        /* Failed work ranks above slow work. */
        builder->gain = INT64_MAX;
        finding_add_evidence(
            builder, "%s failed with NOSCRIPT, and the client did not load the script again",
            format_quantity(aggregate->commands, "call").text);
        finding_add_evidence(builder,
                             "a restart, a failover or SCRIPT FLUSH empties the script cache");
        finding_set_fix(builder, "EVALSHA",
                        "on NOSCRIPT, repeat the call with EVAL, which also loads the script");
        return;
    }
    finding_add_evidence(builder, "the same script body of %s was sent %s, %s in all",
                         format_size(aggregate->largest).text,
                         format_repeat_count(aggregate->commands).text,
                         format_size(totals->body_bytes).text);
    finding_add_evidence(builder, "the server reads and hashes the whole body on each call");
    finding_set_fix(builder, "EVALSHA",
                    "EVALSHA with the script's 40-byte hash, and EVAL only after a NOSCRIPT error");
}

const struct rule script_not_cached_rule = {
    .info = {.name = "script-not-cached",
             .summary =
                 "A script's body is sent with each call, or is not reloaded after NOSCRIPT."},
    .settings = settings,
    .settings_size = sizeof(struct script_not_cached_settings),
    .state_size = SCRIPT_STATE_COUNT * sizeof(struct script_state),
    .connection_state_size = sizeof(struct script_not_cached_connection),
    .totals_size = sizeof(struct script_not_cached_totals),
    .call_flags = CALL_SCRIPT,
    .handle_call = handle_call,
    .has_same_cause = have_same_script,
    .build_finding = build_finding,
};
