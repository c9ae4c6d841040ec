#include "analyze/stats/top_keys.h"

#include <stdlib.h>

#include "base/memory.h"

static void set_key(struct key_details *details, const struct key_use *use)
{
    path_unpin(details->path);
    details->path = path_pin(use->call->path);
    details->shape = use->call->shape->id;
    details->library_id = use->call->library_id;
    details->first_seen = use->call->exchange->replied_at;
    details->size = (uint16_t)use->key.size;
    memcpy(details->bytes, use->key.data, use->key.size);
}

void top_keys_update_details(struct top_keys *top, const struct key_use *use)
{
    const size_t index = use->hash % KEY_SLOT_COUNT;
    const struct key_slot *slot = &top->slots[index];
    if (slot->calls == 2) {
        if (!top->details[index])
            top->details[index] = NEW(struct key_details);
        set_key(top->details[index], use);
        top->details[index]->largest = slot->bytes - use->bytes;
    }
    struct key_details *details = top->details[index];
    details->largest = MAX(details->largest, use->bytes);
    details->last_seen = use->call->exchange->replied_at;
    /* Sampled at powers of two, so a key that is written once and then read gets the read's shape.
     */
    if ((slot->calls & (slot->calls - 1)) == 0)
        details->shape = use->call->shape->id;
}

void top_keys_add_big(struct top_keys *top, const struct key_use *use)
{
    size_t index = top->smallest_big_index;
    for (size_t i = 0; i < MAX_BIG_KEYS; i++)
        if (top->big[i].hash == use->hash)
            index = i;
    struct key_details *details = &top->big_details[index];
    if (top->big[index].hash != use->hash) {
        top->big[index] = (struct key_slot){.hash = use->hash};
        set_key(details, use);
    }
    top->big[index].calls++;
    top->big[index].bytes += use->bytes;
    details->largest = MAX(details->largest, use->bytes);
    for (size_t i = 0; i < MAX_BIG_KEYS; i++)
        if (top->big_details[i].largest < top->big_details[top->smallest_big_index].largest)
            top->smallest_big_index = i;
}

void top_keys_decay_votes(struct top_keys *top)
{
    for (size_t i = 0; i < KEY_SLOT_COUNT; i++)
        top->slots[i].votes /= 2;
}

void top_keys_free(struct top_keys *top)
{
    for (size_t i = 0; i < KEY_SLOT_COUNT; i++)
        free(top->details[i]);
}
