/* Interns the stacks and test names that hooks report. Not thread-safe, but an entry of `contexts`
 * never changes or moves. */
#pragma once

#include "attribution/call_site_source.h"
#include "base/arena.h"
#include "base/map.h"
#include "model/call_site.h"

/* Past the first limit, new contexts lose their test and outer frames, which makes most of them
 * equal to an existing one. Together the limits keep the table below 24 MB. */
enum {
    MAX_DETAILED_CONTEXTS = 80000,
    MAX_CONTEXTS = 96000,
    MAX_INTERNED_BYTES = 8 << 20, /* of strings and frames */
};

struct call_site_table {
    struct call_context *contexts; /* by call_site_id, from 1 */
    size_t context_count;
    uint64_t reduced_count; /* lookups that a limit gave less detail, or no id */

    const char *root; /* file names are relative to it */
    struct map contexts_by_hash, interned;
    size_t interned_size;
    struct source_text_cache source_cache;
    struct arena arena;
};

/* The unescaped fields of a record that identify its context. */
struct call_context_fields {
    struct bytes library, test;
    bool is_fixture;
    size_t frame_count;
    struct {
        struct bytes file, function;
        uint32_t line;
    } frames[MAX_STACK_FRAMES];
};

/* `root` is an absolute directory name, and is copied. */
void call_site_table_init(struct call_site_table *table, const char *root);
void call_site_table_free(struct call_site_table *table);

/* Returns the call_site_id for `fields`, or 0 if `table` is full. */
uint32_t call_site_table_intern(struct call_site_table *table,
                                const struct call_context_fields *fields);
