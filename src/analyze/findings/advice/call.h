/* The template parameters of one call in the generated code. */
#pragma once

#include "analyze/findings/advice/argument.h"

/* Returns source->context with the parameters that [call] sections use, which doc/fixes.md lists.
 * With `is_in_loop`, the starred words of `synopsis` are fields of the loop's item. */
const struct template_context *call_bind_parameters(const struct argument_source *source,
                                                    const char *synopsis, bool is_in_loop);
