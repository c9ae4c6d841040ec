/* Copies of exchanges that outlive their batch. */
#pragma once

#include "base/arena.h"
#include "base/endpoint.h"
#include "model/finding.h"

/* Initialize with {0}; release by freeing `buffer`. */
struct stored_exchange {
    struct exchange exchange;
    struct endpoint client;
    uint8_t *buffer;
    size_t capacity;
};

/* Replaces the contents of `stored` by a copy of `exchange`, and reuses its buffer. */
void stored_exchange_set(struct stored_exchange *stored, const struct exchange *exchange,
                         const struct endpoint *client);
/* Returns `stored` as masked text that is allocated in `arena`. */
struct trace_entry stored_exchange_format(const struct stored_exchange *stored, bool show_values,
                                          struct arena *arena);
/* Returns a deep copy of `exchange` in `arena`. */
struct exchange *exchange_copy(const struct exchange *exchange, struct arena *arena);
