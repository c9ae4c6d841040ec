/* Turns the sequence detector's events into occurrences, for the rules that handle them. */
#pragma once

#include "analyze/findings/rule.h"

/* Returns an occurrence without steps. */
struct aggregate aggregate_from_run(const struct rule_context *context, const struct run *run);

/* Returns an occurrence with the distinct shapes of `sequence` as its steps. */
struct aggregate aggregate_from_sequence(const struct rule_context *context,
                                         const struct call_sequence *sequence);

/* These two add `occurrence`, and sample the calls if they are the most so far. */
void rule_add_run(const struct rule_context *context, const struct aggregate *occurrence,
                  const struct run *run);
void rule_add_sequence(const struct rule_context *context, const struct aggregate *occurrence,
                       const struct call_sequence *sequence);

/* Returns the number of steps of `first` that `second` has too. */
size_t aggregates_count_shared_steps(const struct aggregate *first, const struct aggregate *second);
