/* The aggregates of round-trip-loop. Runs stay pending until a verdict confirms or drops them. */
#pragma once

#include "analyze/findings/rule.h"

/* Higher variants hold pending runs, and have no steps. */
enum loop_variant { LOOP_CONFIRMED, LOOP_INCONCLUSIVE };

struct loop_totals {
    struct run_totals runs;
    uint64_t listed_commands;
    uint64_t certain_commands; /* the lower estimate of aggregate.commands */
    enum loop_evidence evidence;
    const char *inconclusive_reason;
};

void loop_handle_event(const struct rule_context *context, const struct analysis_event *event);
void loop_merge_totals(void *into, const void *from);

/* Returns the sums over the steps of `totals` that now resolve to `shape`. */
struct step_count loop_get_step_count(const struct rule_context *context,
                                      const struct loop_totals *totals, const struct shape *shape);
