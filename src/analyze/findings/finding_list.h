/* Turns a snapshot's aggregates into its findings: built, given ids, filtered and ranked. */
#pragma once

#include "analyze/findings/finding_builder.h"

/* Has context->rule build findings from its aggregates. */
void finding_list_apply_rule(const struct rule_context *context);

/* Moves the findings of `list` that `settings` does not ignore to list->snapshot, and adds their
 * savings to its summary. */
void finding_list_finish(struct finding_list *list, const struct settings *settings);
