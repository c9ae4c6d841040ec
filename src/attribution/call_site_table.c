#include "attribution/call_site_table.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"

enum { REDUCED_FRAME_COUNT = 2, ENTRY_OVERHEAD = 64 /* in the map and the arena */ };

void call_site_table_init(struct call_site_table *table, const char *root)
{
    *table = (struct call_site_table){
        .contexts = memory_allocate(MAX_CONTEXTS + 1, sizeof *table->contexts)};
    table->root = arena_printf(&table->arena, "%s/", strcmp(root, "/") == 0 ? "" : root);
}

void call_site_table_free(struct call_site_table *table)
{
    free(table->contexts);
    map_free(&table->contexts_by_hash, NULL);
    map_free(&table->interned, NULL);
    source_text_free_cache(&table->source_cache);
    arena_free(&table->arena);
}

static const char *intern_string(struct call_site_table *table, struct bytes raw)
{
    const uint64_t hash = hash_bytes(raw.data, raw.size);
    char *string = map_get(&table->interned, hash);
    if (!string) {
        struct text text = {0};
        text_add_escaped(&text, raw);
        table->interned_size += text.size + ENTRY_OVERHEAD;
        string = arena_move_text(&table->arena, &text);
        map_put(&table->interned, hash, string);
    }
    return string;
}

static uint64_t hash_frame(const struct call_context_fields *fields, size_t index)
{
    const struct bytes file = fields->frames[index].file;
    const struct bytes function = fields->frames[index].function;
    return hash_pair(hash_bytes(file.data, file.size) + fields->frames[index].line,
                     hash_bytes(function.data, function.size));
}

static const struct stack_frame *
intern_frame(struct call_site_table *table, const struct call_context_fields *fields, size_t index)
{
    const uint64_t hash = hash_frame(fields, index);
    struct stack_frame *frame = map_get(&table->interned, hash);
    if (frame)
        return frame;
    const struct bytes file = fields->frames[index].file;
    const size_t root_size = bytes_has_prefix(file, table->root) ? strlen(table->root) : 0;
    struct text path = {0};
    text_add_bytes(&path, file.data, file.size);
    const struct bytes source = source_text_read_file(&table->source_cache, text_get_string(&path));
    text_free(&path);

    frame = arena_allocate(&table->arena, 1, sizeof *frame);
    frame->file = intern_string(table, bytes_slice_from(file, root_size));
    frame->function = intern_string(table, fields->frames[index].function);
    frame->line = fields->frames[index].line;
    frame->is_in_loop = source_text_is_in_loop(source, frame->line);
    table->interned_size += sizeof *frame + ENTRY_OVERHEAD;
    map_put(&table->interned, hash, frame);
    return frame;
}

static uint64_t hash_context(const struct call_context_fields *fields)
{
    uint64_t hash =
        hash_pair(hash_bytes(fields->library.data, fields->library.size),
                  hash_bytes(fields->test.data, fields->test.size) + fields->is_fixture);
    for (size_t i = 0; i < fields->frame_count; i++)
        hash = hash_pair(hash, hash_frame(fields, i));
    return hash;
}

/* Returns 0 if the context is new, and `table` has `max_count` contexts or `max_size` bytes. */
static uint32_t intern_context(struct call_site_table *table,
                               const struct call_context_fields *fields, size_t max_count,
                               size_t max_size)
{
    const uint64_t hash = hash_context(fields);
    struct call_context *context = map_get(&table->contexts_by_hash, hash);
    if (!context) {
        if (table->context_count >= max_count || table->interned_size >= max_size)
            return 0;
        context = &table->contexts[++table->context_count];
        context->library = intern_string(table, fields->library);
        context->test = fields->test.size ? intern_string(table, fields->test) : NULL;
        context->is_fixture = fields->is_fixture;
        for (size_t i = 0; i < fields->frame_count; i++)
            context->frames[i] = intern_frame(table, fields, i);
        map_put(&table->contexts_by_hash, hash, context);
    }
    return (uint32_t)(context - table->contexts);
}

uint32_t call_site_table_intern(struct call_site_table *table,
                                const struct call_context_fields *fields)
{
    const uint32_t id =
        intern_context(table, fields, MAX_DETAILED_CONTEXTS, (size_t)MAX_INTERNED_BYTES / 8 * 7);
    if (id)
        return id;
    table->reduced_count++;
    struct call_context_fields reduced = *fields;
    reduced.test.size = 0;
    reduced.frame_count = MIN(reduced.frame_count, REDUCED_FRAME_COUNT);
    return intern_context(table, &reduced, MAX_CONTEXTS, MAX_INTERNED_BYTES);
}
