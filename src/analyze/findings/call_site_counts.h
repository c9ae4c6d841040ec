/* The commands and tests of each call site of an aggregate. */
#pragma once

#include "base/arena.h"
#include "model/settings.h"

/* Occurrences of different scopes are never added up, so that only the application's own count for
 * a gate. */
enum site_scope { SITE_APPLICATION, SITE_FIXTURE, SITE_IGNORED };

struct aggregate;
struct call_site_counts;

/* Sets occurrence->scope, and occurrence->call_sites from its sample if the rule left that empty.
 * Does nothing to the result of aggregate_merge(), which has its scope already. */
void call_site_classify_occurrence(const struct settings *settings, struct aggregate *occurrence);

/* Adds the call sites of `from`, an occurrence or an aggregate, to into->site_counts, which is
 * allocated if needed and released with free(). */
void call_site_counts_merge(const struct settings *settings, struct aggregate *into,
                            const struct aggregate *from);

/* Sets finding->call_sites, allocated in `arena`, and finding->hooked_library. `counts` may be
 * NULL.
 */
void call_site_counts_export(const struct call_site_counts *counts, struct finding *finding,
                             struct arena *arena);
