/* Decides whether a written value was derived from one that was read. */
#pragma once

#include "base/bytes.h"
#include "base/clock.h"

enum value_change_kind {
    VALUE_UNRELATED,
    VALUE_NEW_INTEGER,
    VALUE_NEW_DECIMAL,
    VALUE_EDITED_DOCUMENT,
};

struct value_change {
    enum value_change_kind kind;
    double from, to; /* for numbers */
};

struct value_prefix {
    struct bytes bytes;
    uint32_t length; /* of the whole value */
};

enum { VALUE_PREFIX_SIZE = 64 }; /* the bytes that are compared */

/* `now` is used to recognize timestamps, which are close to their old value but not derived. */
struct value_change value_change_classify(struct value_prefix old, struct value_prefix written,
                                          nanos now);
/* Returns whether two numeric changes look like a counter, rather than a state or a measurement. */
bool value_changes_are_counter_steps(struct value_change earlier, struct value_change later);
