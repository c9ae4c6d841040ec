/* Exchanges and connection events in completion order. A batch is self-contained, so it can be
 * passed to another thread; batch boundaries never change a result. */
#pragma once

#include "base/macros.h"
#include "model/connection.h"
#include "model/exchange.h"

enum { BATCH_EXCHANGES = 1024, BATCH_EVENTS = 256, BATCH_STORED_BYTES = 128 * 1024 };
enum { BATCH_PADDING = 64 }; /* readable bytes after `stored`, for vector loads */

struct batch {
    size_t exchange_count, event_count, stored_size;
    struct exchange exchanges[BATCH_EXCHANGES];
    struct connection_event events[BATCH_EVENTS];
    uint16_t exchanges_before[BATCH_EVENTS]; /* how many exchanges precede each event */
    uint8_t stored[BATCH_STORED_BYTES + BATCH_PADDING];
};

/* Prefetches the entries that follow `exchange` and its `stored` bytes by some distance. A batch
 * was last in another core's cache, and on some processors fetching a line from there takes longer
 * than decoding a command. */
static FORCE_INLINE void batch_prefetch_entries(const struct exchange *exchange,
                                                const uint8_t *stored)
{
    enum { OFFSET = 1536 };
    prefetch_ahead(exchange, OFFSET, sizeof *exchange);
    prefetch_ahead(stored, OFFSET, 2 * CACHE_LINE);
}

struct batch_sink {
    void *context;
    /* Receives the `filled` batch (NULL in the first call) and returns an empty one, whose counts
     * the caller resets. The sink owns all batches. */
    struct batch *(*swap)(void *context, struct batch *filled);
};

struct batch_visitor {
    void (*exchanges)(void *context, const struct exchange *exchanges, size_t count);
    void (*event)(void *context, const struct connection_event *event);
};

static inline void batch_visit(const struct batch *batch, const struct batch_visitor *visitor,
                               void *context)
{
    size_t visited_count = 0;
    for (size_t i = 0; i < batch->event_count; i++) {
        visitor->exchanges(context, batch->exchanges + visited_count,
                           batch->exchanges_before[i] - visited_count);
        visited_count = batch->exchanges_before[i];
        visitor->event(context, &batch->events[i]);
    }
    visitor->exchanges(context, batch->exchanges + visited_count,
                       batch->exchange_count - visited_count);
}
