/* Writes exchanges and connection events to batches, in order.
 *
 * An exchange that rests on an assumption is added with its tentative_pairing. It is deferred until
 * the assumption is resolved, and so is everything after it, for a bounded time and size. */
#pragma once

#include "decode/pairing/block_queue.h"
#include "decode/resp/short_copy.h"
#include "model/batch.h"

/* A connection with no reply outstanding for this long has no backlog that the capture missed. */
#define CONFIRMING_IDLE_TIME (200 * MILLISECOND)

/* The deferred exchanges that rest on one assumption. Start from {0}; resolve before freeing. */
struct tentative_pairing {
    struct deferred_record *first, *last;
    nanos idle_since;        /* when the last outstanding reply came; 0 if one is outstanding */
    bool needs_confirmation; /* on a timeout, the assumption counts as wrong */
    bool is_interrupted;     /* `first` belongs to an assumption that can no longer be tested */
    bool includes_commands;  /* if wrong, whole exchanges are discarded, not only their replies */
};

struct batch_writer {
    struct batch_sink sink;
    struct batch *batch;
    struct block_queue deferred;
    size_t deferred_bytes, allocated_bytes; /* of the records in `deferred`, and of its blocks */
    nanos now;
    uint64_t revoked_reply_count;
    uint32_t *free_indexes;
    size_t free_index_count, free_index_capacity;
    struct connection_observer observer;
    uint32_t index_count;
};

void batch_writer_init(struct batch_writer *writer, struct batch_sink sink);

/* Assigns `connection->index` and adds CONNECTION_OPENED. */
void batch_writer_open_connection(struct batch_writer *writer, struct connection *connection);

/* CONNECTION_CLOSED frees the connection's index. */
void batch_writer_add_event(struct batch_writer *writer, const struct connection_event *event);

/* Adds an event that has only a `type` and a `time`. */
void batch_writer_add_plain_event(struct batch_writer *writer, const struct connection *connection,
                                  enum connection_event_type type, nanos time);

struct exchange *batch_writer_defer_exchange(struct batch_writer *writer,
                                             const struct exchange *exchange, struct bytes reply,
                                             struct tentative_pairing *tentative);
void batch_writer_swap_batch(struct batch_writer *writer);

static FORCE_INLINE struct exchange *batch_writer_copy_exchange(struct exchange *copy,
                                                                uint8_t *stored,
                                                                const struct exchange *exchange,
                                                                struct bytes reply)
{
    *copy = *exchange;
    copy->stored = stored;
    copy->stored_reply_size = (uint16_t)reply.size;
    const size_t request_size = exchange->stored_request_size;
    copy_short_bytes(stored, (struct bytes){exchange->stored, request_size});
    copy_short_bytes(stored + request_size, reply);
    return copy;
}

static FORCE_INLINE struct exchange *batch_writer_append_exchange(struct batch_writer *writer,
                                                                  const struct exchange *exchange,
                                                                  struct bytes reply)
{
    const size_t size = exchange->stored_request_size + reply.size;
    if (UNLIKELY(writer->batch->exchange_count == BATCH_EXCHANGES ||
                 writer->batch->stored_size + size > BATCH_STORED_BYTES))
        batch_writer_swap_batch(writer);
    struct batch *batch = writer->batch;
    uint8_t *stored = batch->stored + batch->stored_size;
    batch->stored_size += size;
    struct exchange *copy = &batch->exchanges[batch->exchange_count++];
    batch_prefetch_entries(copy, stored);
    return batch_writer_copy_exchange(copy, stored, exchange, reply);
}

/* Copies `exchange`, its stored request and `reply`, which may be empty. The caller may modify the
 * returned copy until its next call to `writer`. `tentative` is NULL for a certain exchange. */
static FORCE_INLINE struct exchange *batch_writer_add_exchange(struct batch_writer *writer,
                                                               const struct exchange *exchange,
                                                               struct bytes reply,
                                                               struct tentative_pairing *tentative)
{
    if (UNLIKELY(tentative || writer->deferred.count))
        return batch_writer_defer_exchange(writer, exchange, reply, tentative);
    return batch_writer_append_exchange(writer, exchange, reply);
}

/* Removes the reply from `exchange`, whose client waited until `wait_end`. */
void exchange_clear_reply(struct exchange *exchange, nanos wait_end);

/* Confirms or revokes all exchanges of `tentative`, which can then be reused. */
void batch_writer_resolve_records(struct batch_writer *writer, struct tentative_pairing *tentative,
                                  bool is_confirmed);

/* Returns true if `tentative` counts as confirmed when it times out at `now`. */
bool tentative_is_plausible(const struct tentative_pairing *tentative, nanos now);

/* Releases the deferred records that are resolved or have timed out, then sets the time to `now`.
 */
void batch_writer_advance_time(struct batch_writer *writer, nanos now);

/* Releases all deferred records, and passes the batch to the sink unless it is empty. */
void batch_writer_flush(struct batch_writer *writer);

void batch_writer_free(struct batch_writer *writer);
