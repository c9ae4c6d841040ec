/* Commands that are ready to be sent. */
#pragma once

#include "base/arena.h"
#include "redis/command.h"

struct prove_call {
    const struct command *command;
    struct bytes *arguments; /* including the command name */
    size_t count;
    uint16_t slot; /* of its first key, or of the adjacent calls */
    bool ends_round_trip;
};

/* Initialize with {0}. */
struct call_list {
    struct prove_call *calls;
    size_t count, capacity;
    size_t calls_per_connection; /* 0 to send on the existing connections */
    /* If nonzero, the only call is a scan, which is repeated with the cursor of each reply. */
    size_t max_page_count;
    struct arena arena;
};

enum { PLAIN_SET_ARGUMENTS = 3 }; /* SET key value */

/* Returns a call of `count` arguments, of which only the name is set. */
struct prove_call prove_call_create(enum command_id id, size_t count, struct arena *arena);
/* Returns a call of `id` with a copy of the `count` `arguments` that follow the name. */
struct prove_call prove_call_from_arguments(enum command_id id, const struct bytes *arguments,
                                            size_t count, struct arena *arena);
#define PROVE_CALL(arena, id, ...)                                                                 \
    prove_call_from_arguments(id, (struct bytes[]){__VA_ARGS__},                                   \
                              sizeof(struct bytes[]){__VA_ARGS__} / sizeof(struct bytes), arena)

struct bytes prove_format_number(uint64_t number, struct arena *arena);

/* for (struct key_iterator keys = prove_call_iterate_keys(call); key_iterator_next(&keys);) */
struct key_iterator {
    size_t index; /* of the current key among the arguments */
    struct key_range ranges[MAX_KEY_RANGES];
    size_t range_count, range;
    uint32_t key_index;
};

struct key_iterator prove_call_iterate_keys(const struct prove_call *call);
bool key_iterator_next(struct key_iterator *iterator);

/* `command` is SCAN, HSCAN, SSCAN or ZSCAN. */
static inline size_t get_cursor_index(const struct command *command)
{
    return (size_t)command->first_key + 1;
}

/* Appends `call` and sets its slot. A call without keys gets the slot of the next call with keys.
 */
void call_list_add(struct call_list *list, struct prove_call call);
void call_list_end_round_trip(struct call_list *list);
void call_list_free(struct call_list *list);
