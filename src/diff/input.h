/* Loads BEFORE or AFTER from a JSON report. */
#pragma once

#include <jansson.h>

#include "model/diff.h"
#include "model/settings.h"

/* Returns NULL if no rule has this `name`. */
typedef const struct rule_info *rule_finder(const char *name);

/* Omits the findings that `settings` ignore. `name` is shown as the source. Call diff_input_free()
 * even after a failure. */
bool diff_input_load(struct diff_input *input, const char *name, const json_t *report,
                     const struct settings *settings, rule_finder *find_rule, struct error *error);
void diff_input_free(struct diff_input *input);

/* Returns the row for `pattern`, or NULL if there is none or `pattern` is NULL. */
const struct pattern_row *diff_input_find_pattern(const struct diff_input *input,
                                                  const char *pattern);

/* Whether the text of either step subsumes that of the other. */
bool diff_steps_overlap(const struct step *a, const struct step *b);
