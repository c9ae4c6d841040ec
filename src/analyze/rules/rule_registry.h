/* Holds the state of every rule, and dispatches calls and events to the rules that subscribe. */
#pragma once

#include "analyze/rules/rule_list.h"

#define DECLARE_RULE_INDEX(name) RULE_INDEX_##name,
enum { RULE_LIST(DECLARE_RULE_INDEX) RULE_COUNT };
#undef DECLARE_RULE_INDEX

/* One bit for each rule. */
typedef uint64_t rule_set;

struct rule_registry {
    /* Both are indexed by connection_state.in_bulk_write. */
    call_flags subscribed_flags[2];
    rule_set call_subscribers[2];
    rule_set by_call_flag[sizeof(call_flags) * 8];
    rule_set by_event_type[EVENT_TYPE_COUNT];
    struct rule_context contexts[RULE_COUNT];
    struct connection_blocks connection_blocks;
};

/* `index` is below RULE_COUNT. */
const struct rule *rule_registry_get_rule(size_t index);

/* `base` has the fields before `rule`, which all rules share. `registry` must be zeroed. */
void rule_registry_init(struct rule_registry *registry, const struct rule_context *base);
void rule_registry_free(struct rule_registry *registry);

static inline void rule_registry_dispatch_call(const struct rule_registry *registry,
                                               const struct call *call)
{
    const bool is_bulk = call->connection->in_bulk_write;
    rule_set subscribers = 0;
    for (call_flags flags = call->flags & registry->subscribed_flags[is_bulk]; flags;
         flags &= flags - 1)
        subscribers |= registry->by_call_flag[__builtin_ctzll(flags)];
    for (subscribers &= registry->call_subscribers[is_bulk]; subscribers;
         subscribers &= subscribers - 1) {
        const struct rule_context *context = &registry->contexts[__builtin_ctzll(subscribers)];
        context->rule->handle_call(context, call);
    }
}

/* `base` is as for rule_registry_init(), or that of a snapshot. */
void rule_registry_dispatch_event(const struct rule_registry *registry,
                                  const struct rule_context *base,
                                  const struct analysis_event *event);
/* Frees the rules' state for `connection`, after its CONNECTION_CLOSED was dispatched. */
void rule_registry_remove_connection(struct rule_registry *registry,
                                     const struct connection_state *connection);

/* Has each rule export its pending occurrences and build its findings. `base` is a snapshot's. */
void rule_registry_build_findings(const struct rule_registry *registry,
                                  const struct rule_context *base);
