#include "base/arena.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum { BLOCK_SIZE = 32 * 1024 };

struct arena_block {
    struct arena_block *next;
    size_t used, size;
    alignas(max_align_t) char bytes[];
};

void *arena_allocate(struct arena *arena, size_t count, size_t size)
{
    const size_t aligned_size = roundup(count * size, alignof(max_align_t));
    struct arena_block *block = arena->head;
    if (!block || block->size - block->used < aligned_size) {
        const size_t capacity = MAX(aligned_size, (size_t)BLOCK_SIZE);
        block = memory_allocate(1, sizeof *block + capacity);
        block->next = arena->head;
        block->size = capacity;
        arena->head = block;
    }
    block->used += aligned_size;
    return block->bytes + block->used - aligned_size;
}

void *arena_copy_bytes(struct arena *arena, const void *data, size_t size)
{
    void *copy = arena_allocate(arena, 1, size);
    return size ? memcpy(copy, data, size) : copy;
}

char *arena_copy_string(struct arena *arena, const char *string)
{
    return arena_copy_bytes(arena, string, strlen(string) + 1);
}

char *arena_move_text(struct arena *arena, struct text *text)
{
    char *copy = arena_copy_string(arena, text_get_string(text));
    text_free(text);
    return copy;
}

char *arena_vprintf(struct arena *arena, const char *format, va_list arguments)
{
    struct text text = {0};
    text_vprintf(&text, format, arguments);
    return arena_move_text(arena, &text);
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *string = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return string;
}

void arena_free(struct arena *arena)
{
    while (arena->head) {
        struct arena_block *next = arena->head->next;
        free(arena->head);
        arena->head = next;
    }
}
