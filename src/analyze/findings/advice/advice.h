/* A finding's fix as code for a client library or a framework's cache. */
#pragma once

#include "base/arena.h"
#include "model/finding.h"

/* Returns the names that --library accepts; NULL for an `index` past the last one. */
const char *advice_get_library_name(size_t index);

/* Sets fix.library, fix.code and fix.caveat from the rest of `finding`. For the keys of a
 * framework's cache it may also replace fix.text. `library_name` is one of the names above, or NULL
 * to use finding->reported_library. The strings are allocated in `arena`. */
void advice_generate_fix(struct finding *finding, const char *library_name, struct arena *arena);
