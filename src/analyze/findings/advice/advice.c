#include "analyze/findings/advice/advice.h"

#include "analyze/findings/advice/call.h"
#include "analyze/findings/advice/library.h"
#include "analyze/findings/advice/line_wrap.h"
#include "analyze/findings/advice/synopsis.h"
#include "base/ascii.h"
#include "base/units.h"

enum { DEFAULT_BATCH_SIZE = 1000 };

/* Replaces the steps of a finding that has none, or whose commands are encrypted. */
static const struct step example_step = {.command = "GET"};

struct fix_generator {
    const struct finding *finding;
    const struct step *steps;
    size_t step_count;
    uint32_t batch_size;
    const struct library *selected; /* by --library, or NULL */
    const struct library *library;  /* the one that `context` is for */
    const struct template_context *context;
    struct arena scratch;
};

/* The name of an unknown command comes from the wire, and may hold any character. */
static bool has_valid_name(const struct step *step)
{
    return is_upper(*step->command) &&
           !step->command[strspn(step->command, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 ._-")];
}

/* Returns whether `step` uses a key of the cache of `library`. Sets `*prefix_size` to the size of
 * the cache's key prefix, or to 0. */
static bool match_cache_key(const struct fix_generator *generator, const struct library *library,
                            const struct step *step, size_t *prefix_size)
{
    if (library->match_key && step->pattern &&
        library->match_key(step, library == generator->selected, prefix_size))
        return true;
    *prefix_size = 0;
    return false;
}

/* Binds the parameters that have one item per step, or that hold for all steps. */
static const struct template_context *bind_steps(const struct fix_generator *generator,
                                                 const struct template_context *context)
{
    struct arena *arena = template_get_arena(context);
    const char *commands = "";
    const char *operations = "";
    bool is_queued = false;
    bool are_names_valid = true;
    for (size_t i = 0; i < generator->step_count; i++) {
        const struct step *step = &generator->steps[i];
        size_t prefix_size = 0;
        const bool is_cached = match_cache_key(generator, generator->library, step, &prefix_size);
        const struct template_context *step_context = template_bind(
            synopsis_bind_step(context, step), "cache_key", template_format_flag(is_cached));
        operations =
            template_append_item(arena, operations, template_render(step_context, "operation"));
        commands = template_append_item(
            arena, commands,
            arena_printf(arena, "%.*s", (int)strcspn(step->command, " "), step->command));
        is_queued |= step->raw && step->raw->flags & EXCHANGE_QUEUED;
        are_names_valid &= has_valid_name(step);
    }
    const size_t step_count = generator->steps == &example_step ? 0 : generator->step_count;
    const struct template_parameter parameters[] = {
        {"commands", commands},
        {"operations", operations},
        {"step_count", arena_printf(arena, "%zu", step_count)},
        {"queued", template_format_flag(is_queued)},
        {"valid_names", template_format_flag(are_names_valid)},
    };
    return template_bind_all(context, parameters, COUNT_OF(parameters));
}

/* Loads the templates of `library` and binds the finding's parameters. */
static void set_library(struct fix_generator *generator, const struct library *library)
{
    const struct finding *finding = generator->finding;
    struct arena *arena = &generator->scratch;
    const char *use = finding->fix.use ? finding->fix.use : "";
    const bool is_command = is_upper(*use) && command_find(bytes_from_string(use));
    const struct template_parameter parameters[] = {
        {"rule", finding->rule->name},
        {"use", use},
        {"target", is_command ? use : generator->steps[0].command},
        {"alternatives", template_format_flag(finding->steps_are_alternatives)},
        {"cluster", template_format_flag(finding->on_cluster)},
        {"batch_size", arena_printf(arena, "%u", generator->batch_size)},
        {"batch_size_text", arena_copy_string(arena, format_count(generator->batch_size).text)},
        {"wrap", LINE_WRAP_SOFT_BREAK},
    };
    generator->library = library;
    const struct template_context *context =
        library_create_context(library, finding->reported_library, arena);
    context = bind_steps(generator, template_bind_all(context, parameters, COUNT_OF(parameters)));
    context = synopsis_bind_step(context, &generator->steps[0]);
    generator->context = template_bind(context, "strategy", template_render(context, "strategy"));
}

/* Calls set_library() for `library` and returns true if it is a framework whose cache has one of
 * the finding's keys, and if the fix reads or writes that key. */
static bool try_framework(struct fix_generator *generator, const struct library *library)
{
    for (size_t i = 0; i < generator->step_count; i++) {
        size_t prefix_size = 0;
        if (match_cache_key(generator, library, &generator->steps[i], &prefix_size)) {
            set_library(generator, library);
            return !template_render(generator->context, "defer_to_client");
        }
    }
    return false;
}

/* A framework's cache overrides even the selected library, because raw commands would bypass its
 * key prefix and its serializer. */
static void choose_library(struct fix_generator *generator)
{
    const struct library *selected = generator->selected;
    if (selected && try_framework(generator, selected))
        return;
    for (size_t i = 0; library_get_by_index(i); i++)
        if (try_framework(generator, library_get_by_index(i)))
            return;
    const struct library *client =
        selected ? selected : library_find(generator->finding->reported_library);
    set_library(generator, client->client_name ? library_find(client->client_name) : client);
}

/* Renders the section that `strategy` names, with the parameters of the first call and with
 * `calls`, the list of all calls. Returns NULL if the library has no code for the finding. */
static const char *render_code(struct fix_generator *generator)
{
    struct arena *arena = &generator->scratch;
    const char *strategy = template_render(generator->context, "strategy");
    if (!*strategy || template_render(generator->context, "has_no_code"))
        return NULL;
    const bool is_in_loop = template_render(generator->context, "has_items");
    struct variable_table variables = {0};
    const struct template_context *first_call = NULL;
    const char *calls = "";
    uint32_t call_count = 0;
    for (size_t i = 0; i < generator->step_count; i++) {
        const struct step *step = &generator->steps[i];
        struct argument_source source = {synopsis_bind_step(generator->context, step), &variables,
                                         step, 0};
        const char *synopsis = synopsis_build(source.context, step);
        if (!*synopsis)
            continue;
        match_cache_key(generator, generator->library, step, &source.prefix_size);
        const struct template_context *call = call_bind_parameters(&source, synopsis, is_in_loop);
        calls = template_append_item(arena, calls, template_render(call, "call"));
        first_call = first_call ? first_call : call;
        call_count++;
    }
    if (!first_call)
        return NULL;
    const struct template_parameter parameters[] = {
        {"calls", calls},
        {"call_count", arena_printf(arena, "%u", call_count)},
        {"items_per_batch", arena_printf(arena, "%u", MAX(generator->batch_size / call_count, 1))},
    };
    return template_render(template_bind_all(first_call, parameters, COUNT_OF(parameters)),
                           strategy);
}

/* Returns `section` rendered into `arena`, or NULL if it is undefined or empty. */
static const char *render_text(const struct fix_generator *generator, const char *section,
                               struct arena *arena)
{
    const char *text = template_render(generator->context, section);
    return text && *text ? arena_copy_string(arena, text) : NULL;
}

const char *advice_get_library_name(size_t index)
{
    const struct library *library = library_get_by_index(index);
    return library ? library->name : NULL;
}

void advice_generate_fix(struct finding *finding, const char *library_name, struct arena *arena)
{
    struct fix *fix = &finding->fix;
    const bool has_steps = finding->step_count > 0 && !finding->inferred;
    struct fix_generator generator = {
        .finding = finding,
        .steps = has_steps ? finding->steps : &example_step,
        .step_count = has_steps ? finding->step_count : 1,
        .batch_size = fix->batch_size ? fix->batch_size : DEFAULT_BATCH_SIZE,
        .selected = library_name ? library_find(library_name) : NULL,
    };
    choose_library(&generator);
    const char *summary = render_text(&generator, "summary", arena);
    fix->text = summary ? summary : fix->text;
    fix->caveat = render_text(&generator, "caveat", arena);
    const char *code = render_code(&generator);
    if (!code && generator.library != &plain_library && !generator.library->match_key) {
        set_library(&generator, &plain_library);
        code = render_code(&generator);
    }
    fix->library = code ? generator.library->name : NULL;
    fix->code = code ? line_wrap_code(code, arena) : NULL;
    arena_free(&generator.scratch);
}
