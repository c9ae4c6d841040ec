/* Turns each exchange into a call, and updates the state of its connection, client and server. */
#pragma once

#include "analyze/state/call.h"
#include "analyze/state/connection_state.h"

struct shape_state {
    shape_id id; /* of the shape that the other fields describe */
    call_flags flags;
    uint64_t call_count;     /* calls that resolved to the shape when they were made */
    uint64_t batch_key_hash; /* of the latest call with many items */
};

/* Initialize with {0}, and set `thresholds`. */
struct call_builder {
    const struct thresholds *thresholds;
    struct shape_table shapes;
    struct lock_table locks;
    struct shape_state shape_states[SHAPE_INDEX_LIMIT];
};

/* Fills in the fields of `call` that call_init() left at 0, apart from `exact_shape`,
 * which the caller sets. */
void call_builder_begin_call(struct call_builder *builder, struct call *call);
/* Records `call` in the state of its connection, after the rules have seen it. */
void call_builder_end_call(struct call_builder *builder, const struct call *call);

/* Returns the number of calls so far that resolved to `shape` when they were made. */
static inline uint64_t call_builder_get_call_count(const struct call_builder *builder,
                                                   const struct shape *shape)
{
    const struct shape_state *state = &builder->shape_states[shape->index];
    return state->id == shape->id ? state->call_count : 0;
}
