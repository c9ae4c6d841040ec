#include "analyze/rules/rule_registry.h"

#include <stdalign.h>
#include <stdlib.h>

#include "analyze/findings/finding_list.h"
#include "base/memory.h"

#define RULE_ADDRESS(name) &name##_rule,
static const struct rule *const rules[] = {RULE_LIST(RULE_ADDRESS)};

_Static_assert(RULE_COUNT <= sizeof(rule_set) * 8, "rule_set has a bit for each rule");

const struct rule *rule_registry_get_rule(size_t index)
{
    return rules[index];
}

void rule_registry_init(struct rule_registry *registry, const struct rule_context *base)
{
    for (size_t i = 0; i < RULE_COUNT; i++) {
        const struct rule *rule = rules[i];
        struct rule_context *context = &registry->contexts[i];
        *context = *base;
        context->rule = rule;
        context->settings = base->analysis->settings->rule_settings[i];
        context->state = memory_allocate(1, rule->state_size);
        context->connection_blocks = &registry->connection_blocks;
        context->connection_state_offset = registry->connection_blocks.block_size;
        registry->connection_blocks.block_size +=
            roundup(rule->connection_state_size, alignof(uint64_t));
        for (size_t is_bulk = 0; is_bulk <= !rule->skips_bulk_writes; is_bulk++) {
            registry->subscribed_flags[is_bulk] |= rule->call_flags;
            registry->call_subscribers[is_bulk] |= UINT64_C(1) << i;
        }
        for (size_t bit = 0; bit < COUNT_OF(registry->by_call_flag); bit++)
            registry->by_call_flag[bit] |= (rule->call_flags >> bit & 1) << i;
        for (size_t type = 0; type < EVENT_TYPE_COUNT; type++)
            registry->by_event_type[type] |= (rule->event_mask >> type & 1) << i;
    }
}

void rule_registry_free(struct rule_registry *registry)
{
    for (size_t i = 0; i < RULE_COUNT; i++) {
        if (rules[i]->free_state)
            rules[i]->free_state(registry->contexts[i].state);
        free(registry->contexts[i].state);
    }
    for (size_t i = 0; i < registry->connection_blocks.capacity; i++)
        free(registry->connection_blocks.blocks[i]);
    free((void *)registry->connection_blocks.blocks);
}

static struct rule_context bind_context(const struct rule_registry *registry, size_t index,
                                        const struct rule_context *base)
{
    struct rule_context context = registry->contexts[index];
    context.aggregates = base->aggregates;
    context.resolved_stats = base->resolved_stats;
    context.findings = base->findings;
    return context;
}

void rule_registry_dispatch_event(const struct rule_registry *registry,
                                  const struct rule_context *base,
                                  const struct analysis_event *event)
{
    for (rule_set subscribers = registry->by_event_type[event->type]; subscribers;
         subscribers &= subscribers - 1) {
        const struct rule_context context =
            bind_context(registry, (size_t)__builtin_ctzll(subscribers), base);
        context.rule->handle_event(&context, event);
    }
}

void rule_registry_remove_connection(struct rule_registry *registry,
                                     const struct connection_state *connection)
{
    struct connection_blocks *blocks = &registry->connection_blocks;
    if (connection->info.index >= blocks->capacity)
        return;
    free(blocks->blocks[connection->info.index]);
    blocks->blocks[connection->info.index] = NULL;
}

void rule_registry_build_findings(const struct rule_registry *registry,
                                  const struct rule_context *base)
{
    for (size_t i = 0; i < RULE_COUNT; i++) {
        const struct rule_context context = bind_context(registry, i, base);
        if (context.rule->export_pending)
            context.rule->export_pending(&context);
        finding_list_apply_rule(&context);
    }
}
