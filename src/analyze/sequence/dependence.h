/* Whether a command needed an earlier reply, as far as the stored bytes show. */
#pragma once

#include "analyze/sequence/call_window.h"

/* Returns whether the reply to `earlier` contains the id in the key of `later`. */
bool call_supplies_key(const struct shape_table *shapes, const struct call_summary *earlier,
                       const struct call_summary *later);

/* Returns whether `later` uses the reply to `earlier`, or writes the key that `earlier` read. */
bool call_depends_on(const struct shape_table *shapes, const struct call_summary *earlier,
                     const struct call_summary *later);

/* Returns whether both have the same command, database and arguments, and a key. */
bool calls_are_identical(const struct call_summary *first, const struct call_summary *second);

/* Returns whether the ids in the two keys are integers that differ by 1. */
bool calls_have_consecutive_ids(const struct shape_table *shapes,
                                const struct call_summary *earlier,
                                const struct call_summary *later);
