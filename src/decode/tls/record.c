#include "decode/tls/record.h"

#include <stdlib.h>

#include "base/macros.h"
#include "base/memory.h"

bool record_has_valid_header(struct bytes bytes)
{
    const uint8_t *header = bytes.data;
    return bytes.size >= RECORD_HEADER_SIZE && header[0] >= RECORD_CHANGE_CIPHER &&
           header[0] <= RECORD_DATA && header[1] == 3 && header[2] <= 3 &&
           read_be16(header + 3) > 0 && read_be16(header + 3) <= MAX_RECORD_SIZE;
}

/* Ciphertext looks like a header about once in 60 MB, so the next header must be valid too, if
 * `bytes` includes it. */
static bool is_record_boundary(struct bytes bytes)
{
    if (!record_has_valid_header(bytes))
        return false;
    const size_t next = RECORD_HEADER_SIZE + (size_t)read_be16(bytes.data + 3);
    return next + RECORD_HEADER_SIZE > bytes.size ||
           record_has_valid_header(bytes_slice_from(bytes, next));
}

static uint64_t find_record_boundary(const struct chunk *chunk)
{
    static const uint8_t start[] = {RECORD_DATA, 3, 3};
    if (!chunk->data)
        return chunk->size;
    const uint8_t *end = chunk->data + chunk->size;
    for (const uint8_t *position = chunk->data; position;
         position = memmem(position + 1, (size_t)(end - position - 1), start, sizeof start))
        if (is_record_boundary((struct bytes){position, (size_t)(end - position)}))
            return (uint64_t)(position - chunk->data);
    return chunk->size;
}

static void advance_chunk(struct chunk *remaining, uint64_t size)
{
    if (remaining->data)
        remaining->data += size;
    remaining->size -= size;
}

/* Reports the partial header and the next `size` bytes as a lost record. */
static bool emit_lost_record(struct record_framer *framer, struct chunk *remaining, uint64_t size,
                             struct tls_record *record)
{
    advance_chunk(remaining, size);
    *record = (struct tls_record){.type = RECORD_LOST,
                                  .size = framer->received_size + size,
                                  .flags = remaining->flags & ~(unsigned)CHUNK_ENDS_WRITE,
                                  .end_offset = remaining->end_offset - remaining->size,
                                  .peer_offset = remaining->peer_offset,
                                  .started_at = remaining->time,
                                  .ended_at = remaining->time};
    framer->received_size = 0;
    framer->is_searching = true;
    return true;
}

static void read_header(struct record_framer *framer, struct chunk *remaining)
{
    if (framer->received_size == 0)
        framer->record = (struct tls_record){.is_complete = true,
                                             .peer_offset = remaining->peer_offset,
                                             .started_at = remaining->time};
    const uint32_t size =
        (uint32_t)MIN(remaining->size, RECORD_HEADER_SIZE - framer->received_size);
    memcpy(framer->header + framer->received_size, remaining->data, size);
    framer->received_size += size;
    advance_chunk(remaining, size);
    framer->record.type = framer->header[0];
    framer->record.size = read_be16(framer->header + 3);
}

/* A body within one chunk is used in place. Returns true if the record has ended. */
static bool read_body(struct record_framer *framer, struct chunk *remaining, bool needs_body)
{
    struct tls_record *record = &framer->record;
    const uint32_t previous_size = framer->received_size - RECORD_HEADER_SIZE;
    const uint32_t size = (uint32_t)MIN(remaining->size, record->size - previous_size);
    if (!remaining->data) {
        record->is_complete = false;
        record->body = NULL;
        record->flags = remaining->flags & ~(unsigned)CHUNK_ENDS_WRITE;
    } else if (size == record->size) {
        record->body = remaining->data;
    } else if (previous_size == 0 && needs_body) {
        record->body = framer->buffer = memory_resize(NULL, record->size, 1);
    }
    if (record->body && framer->buffer)
        memcpy(framer->buffer + previous_size, remaining->data, size);
    framer->received_size += size;
    advance_chunk(remaining, size);
    return previous_size + size == record->size;
}

bool framer_read_record(struct record_framer *framer, struct chunk *remaining, bool needs_body,
                        struct tls_record *record)
{
    if (framer->buffer && framer->received_size == 0)
        framer_free(framer);
    if (remaining->size == 0)
        return false;
    if (framer->received_size < RECORD_HEADER_SIZE) {
        const uint64_t skipped_size = UNLIKELY(framer->is_searching || !remaining->data)
                                          ? find_record_boundary(remaining)
                                          : 0;
        if (skipped_size)
            return emit_lost_record(framer, remaining, skipped_size, record);
        framer->is_searching = false;
        read_header(framer, remaining);
        if (framer->received_size == RECORD_HEADER_SIZE &&
            !record_has_valid_header((struct bytes){framer->header, RECORD_HEADER_SIZE}))
            return emit_lost_record(framer, remaining, 0, record);
    }
    if (remaining->size == 0 || !read_body(framer, remaining, needs_body))
        return false;
    *record = framer->record;
    record->end_offset = remaining->end_offset - remaining->size;
    record->ended_at = remaining->time;
    if (remaining->size == 0)
        record->flags |= remaining->flags & CHUNK_ENDS_WRITE;
    framer->received_size = 0;
    return true;
}

void framer_free(struct record_framer *framer)
{
    free(framer->buffer);
    framer->buffer = NULL;
}
