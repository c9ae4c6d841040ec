/* The batch that replaces a loop. */
#pragma once

#include "analyze/findings/finding_builder.h"

/* Sets the fix, the saving and the advised trace of a round-trip-loop finding. `fill_step_count` of
 * its steps only write keys that the others missed. */
void loop_set_fix(struct finding_builder *builder, const struct run_totals *runs,
                  size_t fill_step_count);
