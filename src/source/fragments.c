#include "source/fragments.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/macros.h"
#include "base/memory.h"

enum { MAX_DATAGRAM_SIZE = 65536, BLOCK_SIZE = 8 /* the unit of a fragment offset */ };

/* Short, because a busy sender reuses its 16-bit identifications within seconds. */
#define REASSEMBLY_TIMEOUT (2 * SECOND)

struct datagram {
    uint64_t key;
    struct reassembly_state {
        nanos start_time;
        uint32_t length;            /* 0 until the last fragment is received */
        uint32_t captured;          /* up to the first byte that the snap length truncated */
        uint32_t contiguous_blocks; /* received without a gap from offset 0 */
        bool complete;
        uint8_t
            block_bitmap[MAX_DATAGRAM_SIZE / BLOCK_SIZE / 8]; /* a bit for each received block */
    } state;
    uint8_t data[MAX_DATAGRAM_SIZE];
};

static void reset_datagram(struct fragment_table *table, struct datagram *datagram, nanos time)
{
    datagram->state = (struct reassembly_state){.start_time = time, .captured = MAX_DATAGRAM_SIZE};
    table->incomplete_count++;
}

static struct datagram *evict_oldest_datagram(struct fragment_table *table, uint64_t key)
{
    struct datagram **slot = &table->datagrams[table->next_index++ % MAX_DATAGRAMS];
    if (*slot)
        map_remove(&table->by_id, (*slot)->key);
    else
        *slot = NEW(struct datagram);
    (*slot)->key = key;
    map_put(&table->by_id, key, *slot);
    return *slot;
}

static bool has_block(const struct reassembly_state *state, uint32_t block)
{
    return block < MAX_DATAGRAM_SIZE / BLOCK_SIZE &&
           state->block_bitmap[block / 8] >> block % 8 & 1;
}

/* Different bytes at an `offset` that was already received mean that the identification is reused.
 */
static bool conflicts_with_datagram(const struct datagram *datagram, uint32_t offset,
                                    const struct layer *payload)
{
    if (!has_block(&datagram->state, offset / BLOCK_SIZE))
        return datagram->state.complete;
    return memcmp(datagram->data + offset, payload->data, payload->captured) != 0 &&
           has_block(&datagram->state, (offset + payload->length - 1) / BLOCK_SIZE);
}

static void store_fragment(struct datagram *datagram, const struct fragment *fragment,
                           const struct layer *payload)
{
    struct reassembly_state *state = &datagram->state;
    const uint32_t end = fragment->offset + payload->length;
    /* In a tunnel, `payload` may point into a reassembled datagram, including this one. */
    memmove(datagram->data + fragment->offset, payload->data, payload->captured);
    if (payload->captured < payload->length)
        state->captured = MIN(state->captured, fragment->offset + payload->captured);
    if (fragment->is_last)
        state->length = end;
    for (uint32_t block = fragment->offset / BLOCK_SIZE; block * BLOCK_SIZE < end; block++)
        state->block_bitmap[block / 8] |= (uint8_t)(1U << block % 8);
    while (has_block(state, state->contiguous_blocks))
        state->contiguous_blocks++;
    state->complete = state->length && state->contiguous_blocks * BLOCK_SIZE >= state->length;
}

bool fragment_table_add(struct fragment_table *table, const struct fragment *fragment,
                        struct layer *payload)
{
    if (payload->length == 0 || payload->length > MAX_DATAGRAM_SIZE - fragment->offset ||
        (!fragment->is_last && payload->length % BLOCK_SIZE))
        return false;
    const uint64_t key = hash_bytes(&fragment->id, sizeof fragment->id);
    struct datagram *datagram = map_get(&table->by_id, key);
    if (!datagram) {
        datagram = evict_oldest_datagram(table, key);
        reset_datagram(table, datagram, fragment->time);
    } else if (llabs(fragment->time - datagram->state.start_time) > REASSEMBLY_TIMEOUT ||
               conflicts_with_datagram(datagram, fragment->offset, payload)) {
        reset_datagram(table, datagram, fragment->time);
    }
    const struct reassembly_state *state = &datagram->state;
    if (state->complete)
        return false;
    store_fragment(datagram, fragment, payload);
    if (!state->complete)
        return false;
    table->incomplete_count--;
    *payload = (struct layer){datagram->data, MIN(state->captured, state->length), state->length};
    return true;
}

void fragment_table_free(struct fragment_table *table)
{
    map_free(&table->by_id, free);
}
