/* The shapes that the evidence neither shows to be a problem nor clears. */
#pragma once

#include "analyze/findings/finding_builder.h"

/* Adds the steps of `aggregate` to the snapshot's inconclusive shapes, unless they are ignored.
 * `reason` is a sentence without a capital or a full stop. */
void rule_add_inconclusive(const struct rule_context *context, const struct aggregate *aggregate,
                           const char *reason);
