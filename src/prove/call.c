#include "prove/call.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "redis/slot.h"

struct prove_call prove_call_create(enum command_id id, size_t count, struct arena *arena)
{
    const struct prove_call call = {.command = command_get_by_id(id),
                                    .arguments =
                                        arena_allocate(arena, count, sizeof *call.arguments),
                                    .count = count};
    call.arguments[0] = bytes_from_string(call.command->name);
    return call;
}

struct prove_call prove_call_from_arguments(enum command_id id, const struct bytes *arguments,
                                            size_t count, struct arena *arena)
{
    const struct prove_call call = prove_call_create(id, count + 1, arena);
    memcpy(call.arguments + 1, arguments, count * sizeof *arguments);
    return call;
}

struct bytes prove_format_number(uint64_t number, struct arena *arena)
{
    return bytes_from_string(arena_printf(arena, "%" PRIu64, number));
}

struct key_iterator prove_call_iterate_keys(const struct prove_call *call)
{
    struct key_iterator iterator = {0};
    iterator.range_count = command_find_keys(call->command, call->arguments, call->count,
                                             (uint32_t)call->count, iterator.ranges);
    return iterator;
}

bool key_iterator_next(struct key_iterator *iterator)
{
    for (; iterator->range < iterator->range_count; iterator->range++, iterator->key_index = 0) {
        const struct key_range *range = &iterator->ranges[iterator->range];
        if (iterator->key_index < range->count) {
            iterator->index = range->first + (size_t)iterator->key_index++ * range->step;
            return true;
        }
    }
    return false;
}

static bool has_keys(const struct prove_call *call)
{
    return prove_call_iterate_keys(call).range_count > 0;
}

void call_list_add(struct call_list *list, struct prove_call call)
{
    struct key_iterator iterator = prove_call_iterate_keys(&call);
    call.slot = list->count ? list->calls[list->count - 1].slot : 0;
    if (key_iterator_next(&iterator)) {
        call.slot = slot_compute(call.arguments[iterator.index]);
        /* An EXEC stays with the transaction that it ends. */
        for (size_t i = list->count; i > 0 && !has_keys(&list->calls[i - 1]) &&
                                     list->calls[i - 1].command->id != COMMAND_EXEC;
             i--)
            list->calls[i - 1].slot = call.slot;
    }
    RESERVE(list->calls, list->capacity, list->count + 1);
    list->calls[list->count++] = call;
}

void call_list_end_round_trip(struct call_list *list)
{
    if (list->count)
        list->calls[list->count - 1].ends_round_trip = true;
}

void call_list_free(struct call_list *list)
{
    free(list->calls);
    arena_free(&list->arena);
    *list = (struct call_list){0};
}
