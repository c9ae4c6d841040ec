#include "decode/pairing/batch_writer.h"

#include <stdlib.h>

#include "base/memory.h"

#define CONFIRMATION_TIMEOUT (250 * MILLISECOND)
enum { MAX_DEFERRED_BYTES = 4 << 20 };
/* A full queue exceeds the CPU cache, so both of its ends are prefetched this many bytes ahead. */
enum { PREFETCH_OFFSET = 1024 };

/* An exchange with its stored bytes, or an event. */
struct deferred_record {
    struct deferred_record *next_tentative;
    struct tentative_pairing *tentative; /* NULL once resolved */
    nanos deferred_at;
    uint32_t size;
    enum { RECORD_EXCHANGE, RECORD_EVENT, RECORD_DISCARDED } kind;
    _Alignas(struct exchange) uint8_t content[];
};

static void start_batch(struct batch_writer *writer, struct batch *filled)
{
    struct batch *batch = writer->batch = writer->sink.swap(writer->sink.context, filled);
    batch->exchange_count = batch->event_count = batch->stored_size = 0;
}

void batch_writer_init(struct batch_writer *writer, struct batch_sink sink)
{
    *writer = (struct batch_writer){.sink = sink};
    start_batch(writer, NULL);
}

void batch_writer_swap_batch(struct batch_writer *writer)
{
    start_batch(writer, writer->batch);
}

static void append_event(struct batch_writer *writer, const struct connection_event *event)
{
    if (writer->batch->event_count == BATCH_EVENTS)
        batch_writer_swap_batch(writer);
    struct batch *batch = writer->batch;
    batch->exchanges_before[batch->event_count] = (uint16_t)batch->exchange_count;
    batch->events[batch->event_count++] = *event;
}

static struct exchange *get_exchange(struct deferred_record *record)
{
    return (struct exchange *)(void *)record->content;
}

void exchange_clear_reply(struct exchange *exchange, nanos wait_end)
{
    exchange->reply_type = REPLY_NONE;
    exchange->reply_bytes = 0;
    exchange->reply_elements = exchange->reply_nulls = exchange->reply_errors = 0;
    exchange->stored_reply_size = 0;
    exchange->reply_started_at = exchange->replied_at = MAX(wait_end, exchange->request_ended_at);
}

static void revoke_record(struct batch_writer *writer, struct deferred_record *record)
{
    struct exchange *exchange = get_exchange(record);
    if (record->tentative->includes_commands)
        record->kind = RECORD_DISCARDED;
    writer->revoked_reply_count += exchange_has_reply(exchange);
    exchange_clear_reply(exchange, exchange->request_ended_at);
    exchange->flags = (exchange->flags | EXCHANGE_UNCERTAIN) & (uint16_t)~EXCHANGE_ABANDONED;
}

static void resolve_first(struct batch_writer *writer, struct tentative_pairing *tentative,
                          bool is_confirmed)
{
    struct deferred_record *record = tentative->first;
    if (!is_confirmed)
        revoke_record(writer, record);
    record->tentative = NULL;
    tentative->first = record->next_tentative;
    tentative->is_interrupted &= tentative->first != NULL;
}

void batch_writer_resolve_records(struct batch_writer *writer, struct tentative_pairing *tentative,
                                  bool is_confirmed)
{
    while (tentative->first)
        resolve_first(writer, tentative, is_confirmed);
}

bool tentative_is_plausible(const struct tentative_pairing *tentative, nanos now)
{
    const bool was_idle =
        tentative->idle_since && now - tentative->idle_since >= CONFIRMING_IDLE_TIME;
    return !tentative->needs_confirmation || (was_idle && !tentative->is_interrupted);
}

static void release_first_record(struct batch_writer *writer)
{
    struct deferred_record *record = block_queue_get_oldest(&writer->deferred);
    prefetch_ahead(record, PREFETCH_OFFSET, record->size);
    if (record->tentative)
        resolve_first(writer, record->tentative,
                      tentative_is_plausible(record->tentative, writer->now));
    if (record->kind == RECORD_EVENT)
        append_event(writer, (const void *)record->content);
    else if (record->kind == RECORD_EXCHANGE)
        batch_writer_append_exchange(writer, get_exchange(record),
                                     exchange_get_reply(get_exchange(record)));
    writer->deferred_bytes -= record->size;
    block_queue_pop_entry(&writer->deferred, record->size, &writer->allocated_bytes);
}

static void release_records(struct batch_writer *writer)
{
    const struct deferred_record *oldest;
    while ((oldest = block_queue_get_oldest(&writer->deferred)) &&
           (!oldest->tentative || writer->deferred_bytes > MAX_DEFERRED_BYTES ||
            llabs(writer->now - oldest->deferred_at) > CONFIRMATION_TIMEOUT))
        release_first_record(writer);
}

void batch_writer_advance_time(struct batch_writer *writer, nanos now)
{
    release_records(writer);
    writer->now = now;
}

static struct deferred_record *add_record(struct batch_writer *writer, size_t content_size)
{
    if (writer->deferred_bytes > MAX_DEFERRED_BYTES)
        release_records(writer);
    const size_t size = sizeof(struct deferred_record) + content_size;
    struct deferred_record *record =
        block_queue_reserve_entry(&writer->deferred, size, &writer->allocated_bytes);
    prefetch_ahead(record, PREFETCH_OFFSET, size);
    *record = (struct deferred_record){.deferred_at = writer->now, .size = (uint32_t)size};
    block_queue_push_entry(&writer->deferred, size);
    writer->deferred_bytes += size;
    return record;
}

struct exchange *batch_writer_defer_exchange(struct batch_writer *writer,
                                             const struct exchange *exchange, struct bytes reply,
                                             struct tentative_pairing *tentative)
{
    struct deferred_record *record =
        add_record(writer, sizeof *exchange + exchange->stored_request_size + reply.size);
    if (tentative) {
        record->tentative = tentative;
        *(tentative->first ? &tentative->last->next_tentative : &tentative->first) = record;
        tentative->last = record;
    }
    return batch_writer_copy_exchange(get_exchange(record), record->content + sizeof *exchange,
                                      exchange, reply);
}

void batch_writer_add_event(struct batch_writer *writer, const struct connection_event *event)
{
    if (writer->deferred.count) {
        struct deferred_record *record = add_record(writer, sizeof *event);
        record->kind = RECORD_EVENT;
        memcpy(record->content, event, sizeof *event);
    } else {
        append_event(writer, event);
    }
    if (event->type == CONNECTION_CLOSED) {
        RESERVE(writer->free_indexes, writer->free_index_capacity, writer->free_index_count + 1);
        writer->free_indexes[writer->free_index_count++] = event->connection.index;
    }
}

void batch_writer_add_plain_event(struct batch_writer *writer, const struct connection *connection,
                                  enum connection_event_type type, nanos time)
{
    batch_writer_add_event(
        writer, &(struct connection_event){.type = type, .time = time, .connection = *connection});
}

void batch_writer_open_connection(struct batch_writer *writer, struct connection *connection)
{
    connection->index = writer->free_index_count ? writer->free_indexes[--writer->free_index_count]
                                                 : writer->index_count++;
    if (writer->observer.handle_connection)
        writer->observer.handle_connection(writer->observer.context, connection);
    batch_writer_add_plain_event(writer, connection, CONNECTION_OPENED, connection->opened_at);
}

void batch_writer_flush(struct batch_writer *writer)
{
    while (writer->deferred.count)
        release_first_record(writer);
    if (writer->batch->exchange_count || writer->batch->event_count)
        batch_writer_swap_batch(writer);
}

void batch_writer_free(struct batch_writer *writer)
{
    block_queue_free(&writer->deferred, &writer->allocated_bytes);
    free(writer->free_indexes);
}
