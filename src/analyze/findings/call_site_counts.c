#include "analyze/findings/call_site_counts.h"

#include <math.h>
#include <stdlib.h>

#include "analyze/findings/rule.h"
#include "base/memory.h"

enum { MAX_SITES = 32 };

struct site_count {
    const struct stack_frame *location;
    const struct call_context *example;
    uint64_t commands;
    const char *tests[MAX_LISTED_TESTS];
    size_t test_count;
    bool has_more_tests;
};

struct call_site_counts {
    size_t count;
    struct site_count sites[];
};

/* Returns the frame that a finding of `rule` points to, or NULL if `context` has none. */
static const struct stack_frame *get_location(const struct call_context *context,
                                              const struct rule *rule)
{
    const bool is_loop = rule->info.proof_kind == PROOF_LOOP;
    for (size_t i = 0; is_loop && i < MAX_STACK_FRAMES && context->frames[i]; i++)
        if (context->frames[i]->is_in_loop)
            return context->frames[i];
    return context->frames[0];
}

static enum site_scope get_scope(const struct settings *settings, const struct rule *rule,
                                 const struct call_context *context)
{
    const struct stack_frame *location = get_location(context, rule);
    if (location && settings_ignores_file(settings, &rule->info, location->file))
        return SITE_IGNORED;
    return context->is_fixture ? SITE_FIXTURE : SITE_APPLICATION;
}

void call_site_classify_occurrence(const struct settings *settings, struct aggregate *occurrence)
{
    if (occurrence->client_paths[0])
        return;
    struct call_site_id_counts *id_counts = &occurrence->call_sites;
    const struct sample *sample = id_counts->ids[0] ? NULL : occurrence->sample;
    for (size_t i = 0; sample && i < sample->count; i++)
        call_site_id_counts_add(id_counts, sample->exchanges[i].exchange.call_site_id);
    size_t largest = 0;
    for (size_t i = 1; i < MAX_COUNTED_CALL_SITES; i++)
        largest = id_counts->counts[i] > id_counts->counts[largest] ? i : largest;
    if (id_counts->ids[largest])
        occurrence->scope = get_scope(settings, occurrence->rule,
                                      &settings->call_contexts[id_counts->ids[largest]]);
}

static void add_test(struct site_count *site, const char *test)
{
    for (size_t i = 0; i < site->test_count; i++)
        if (site->tests[i] == test)
            return;
    if (site->test_count == MAX_LISTED_TESTS)
        site->has_more_tests = true;
    else
        site->tests[site->test_count++] = test;
}

/* With MAX_SITES sites, a new one replaces the one with the fewest commands. */
static struct site_count *find_or_add_site(struct aggregate *aggregate,
                                           const struct site_count *key)
{
    struct call_site_counts *counts = aggregate->site_counts;
    const size_t count = counts ? counts->count : 0;
    size_t index = 0;
    for (size_t i = 0; i < count; i++) {
        if (counts->sites[i].location == key->location)
            return &counts->sites[i];
        index = counts->sites[i].commands <= counts->sites[index].commands ? i : index;
    }
    if (count < MAX_SITES) {
        counts = memory_resize(counts, 1, sizeof *counts + (count + 1) * sizeof *key);
        counts->count = count + 1;
        aggregate->site_counts = counts;
        index = count;
    }
    counts->sites[index] = (struct site_count){.location = key->location, .example = key->example};
    return &counts->sites[index];
}

static void add_site(struct aggregate *aggregate, const struct site_count *addition)
{
    struct site_count *site = find_or_add_site(aggregate, addition);
    site->commands += addition->commands;
    site->has_more_tests |= addition->has_more_tests;
    for (size_t i = 0; i < addition->test_count; i++)
        add_test(site, addition->tests[i]);
}

void call_site_counts_merge(const struct settings *settings, struct aggregate *into,
                            const struct aggregate *from)
{
    for (size_t i = 0; from->site_counts && i < from->site_counts->count; i++)
        add_site(into, &from->site_counts->sites[i]);

    /* `id_counts` may cover only some of the commands, so it gives their shares. */
    const struct call_site_id_counts *id_counts = &from->call_sites;
    uint64_t remaining_weight = 0;
    uint64_t remaining_commands = MAX(from->commands, 1);
    for (size_t i = 0; i < MAX_COUNTED_CALL_SITES; i++)
        remaining_weight += id_counts->counts[i];
    for (size_t i = 0; i < MAX_COUNTED_CALL_SITES && remaining_weight; i++) {
        const struct call_context *context = &settings->call_contexts[id_counts->ids[i]];
        const struct site_count site = {.location = get_location(context, from->rule),
                                        .example = context,
                                        .commands = remaining_commands * id_counts->counts[i] /
                                                    remaining_weight,
                                        .tests = {context->test},
                                        .test_count = context->test != NULL};
        remaining_commands -= site.commands;
        remaining_weight -= id_counts->counts[i];
        if (site.location && site.commands)
            add_site(into, &site);
    }
}

static struct stack_frame copy_frame(const struct stack_frame *frame, struct arena *arena)
{
    return (struct stack_frame){arena_copy_string(arena, frame->file),
                                arena_copy_string(arena, frame->function), frame->line,
                                frame->is_in_loop};
}

static struct call_site export_site(const struct site_count *site, struct arena *arena)
{
    struct stack_frame *stack = arena_allocate(arena, MAX_STACK_FRAMES, sizeof *stack);
    size_t frame_count = 0;
    for (; frame_count < MAX_STACK_FRAMES && site->example->frames[frame_count]; frame_count++)
        stack[frame_count] = copy_frame(site->example->frames[frame_count], arena);
    const char **tests = arena_allocate(arena, site->test_count, sizeof *tests);
    for (size_t i = 0; i < site->test_count; i++)
        tests[i] = arena_copy_string(arena, site->tests[i]);
    return (struct call_site){.location = copy_frame(site->location, arena),
                              .stack = stack,
                              .frame_count = frame_count,
                              .commands = site->commands,
                              .tests = tests,
                              .test_count = site->test_count,
                              .has_more_tests = site->has_more_tests};
}

static int compare_sites(const void *a, const void *b)
{
    const struct site_count *first = a;
    const struct site_count *second = b;
    int order = COMPARE(second->commands, first->commands);
    order = order ? order : strcmp(first->location->file, second->location->file);
    return order ? order : COMPARE(first->location->line, second->location->line);
}

void call_site_counts_export(const struct call_site_counts *counts, struct finding *finding,
                             struct arena *arena)
{
    if (!counts)
        return;
    struct site_count sorted[MAX_SITES];
    memcpy(sorted, counts->sites, counts->count * sizeof *sorted);
    qsort(sorted, counts->count, sizeof *sorted, compare_sites);
    struct call_site *sites = arena_allocate(arena, counts->count, sizeof *sites);
    uint64_t total_commands = 0;
    for (size_t i = 0; i < counts->count; i++)
        total_commands += sorted[i].commands;
    /* A rule may have left some of the commands out of its finding. */
    const double scale = MIN(1, compute_ratio(finding->commands, total_commands));
    for (size_t i = 0; i < counts->count; i++) {
        sites[i] = export_site(&sorted[i], arena);
        sites[i].commands = (uint64_t)llround((double)sites[i].commands * scale);
    }
    finding->call_sites = sites;
    finding->call_site_count = counts->count;
    finding->hooked_library = arena_copy_string(arena, sorted[0].example->library);
}
