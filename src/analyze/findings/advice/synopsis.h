/* A step as a synopsis that holds no captured value: "SET *key *value EX seconds". Keywords are in
 * upper case and variable names in lower case. A star marks an argument that changes from one loop
 * iteration to the next. */
#pragma once

#include "analyze/findings/advice/template.h"
#include "model/finding.h"

/* The variable that holds the arguments after the first key, if they are too many to name. */
#define SYNOPSIS_SPREAD "args"

/* Binds `command`, `options`, `variadic` and `sampled` for `step` as it was captured. */
const struct template_context *synopsis_bind_step(const struct template_context *context,
                                                  const struct step *step);

/* Returns the synopsis of the command to send in place of `step`, or "" to omit the step. `context`
 * is the result of synopsis_bind_step(). */
const char *synopsis_build(const struct template_context *context, const struct step *step);
