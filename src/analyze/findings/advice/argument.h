/* One word of a synopsis as an expression in the language of a library. */
#pragma once

#include "analyze/findings/advice/template.h"
#include "model/finding.h"

/* The variables of one piece of code, so that different values never share a name. Start from
 * {0}. */
struct variable_table {
    const struct code_variable *newest;
};

struct argument_source {
    const struct template_context *context;
    struct variable_table *variables;
    const struct step *step;
    size_t prefix_size; /* leading bytes of step->pattern that a framework adds to each key */
};

/* Both return source->context with `kind` ("key", "variable", "keyword" or "number") and the
 * parameters of the section of that name. */
const struct template_context *argument_bind_word(const struct argument_source *source,
                                                  const char *word);

/* For the step's first key: a string literal with a variable for each wildcard or masked token.
 * With `is_parent`, the last component is omitted: "user:*" for "user:*:name". */
const struct template_context *argument_bind_key(const struct argument_source *source,
                                                 bool is_parent);
