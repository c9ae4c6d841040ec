/* Findings written on one line. */
#pragma once

#include "model/finding.h"

enum { EXAMPLE_BATCH_SIZE = 10 };

struct example {
    const char *rule, *use;
    /* Inline commands joined by ";". In the first key of each, a number becomes a wildcard of the
     * pattern, except for the Django version ":1:" in a key that starts with ":" or "shop:". */
    const char *steps;
};

struct finding example_build_finding(struct example example);

/* Sets the string that the first step of `finding` received. */
void example_set_reply(struct finding *finding, struct bytes reply);

/* `library` is as for advice_generate_fix(). */
struct fix example_generate_fix(struct finding finding, const char *library);
