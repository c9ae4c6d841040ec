#include "analyze/findings/advice/call.h"

#include <stdlib.h>

#include "analyze/findings/advice/synopsis.h"
#include "base/ascii.h"

enum argument_class {
    CLASS_FIXED = 1 << 0,    /* the same in each loop iteration */
    CLASS_ITEM = 1 << 1,     /* starred in the synopsis */
    CLASS_KEY = 1 << 2,      /* a key, whether fixed or starred */
    CLASS_TRAILING = 1 << 3, /* a variable after the last key, keyword or number */
    CLASS_ANY = CLASS_FIXED | CLASS_ITEM,
};

/* Each list parameter holds `section` rendered for each argument of one of `classes`. */
static const struct {
    const char *name, *section;
    unsigned classes;
} list_parameters[] = {
    {"arguments", "argument", CLASS_ANY},
    {"fixed_arguments", "argument", CLASS_FIXED},
    {"item_arguments", "argument", CLASS_ITEM},
    {"keys", "argument", CLASS_KEY},
    {"trailing_arguments", "argument", CLASS_TRAILING},
    {"script_arguments", "string_argument", CLASS_TRAILING},
    {"raw_arguments", "raw_argument", CLASS_ANY},
    {"raw_fixed_arguments", "raw_argument", CLASS_FIXED},
    {"raw_item_arguments", "raw_argument", CLASS_ITEM},
    {"modifiers", "modifier", CLASS_ANY},
    {"formats", "format", CLASS_ANY},
};

struct call_argument {
    const struct template_context *context;
    unsigned classes;
    struct call_argument *next;
};

struct call_binder {
    const struct template_context *context;
    struct call_argument *first, **tail;
    const char *signature;
    const char *previous_word;
    size_t argument_count, key_count;
    bool has_spread;
};

/* Returns whether a command has no optional argument, and so fits a library's simplest method. */
static bool has_only_required_arguments(const char *name, size_t argument_count)
{
    const struct command *command = command_find(bytes_from_string(name));
    return command && argument_count + 1 == (size_t)abs(command->arity);
}

static void add_argument(struct call_binder *binder, struct argument_source source,
                         const char *word, bool is_in_loop)
{
    struct arena *arena = template_get_arena(source.context);
    const bool is_starred = word[0] == '*' && word[1];
    word += is_starred;
    const bool is_parent = strcmp(word, "parent_key") == 0;
    const bool is_key = is_parent || strcmp(word, "key") == 0;
    const bool is_first_key = is_key && binder->key_count++ == 0;
    const bool is_spread = strcmp(word, SYNOPSIS_SPREAD) == 0;
    const bool is_trailing = is_lower(*word) && !is_key;
    const struct template_parameter parameters[] = {
        {"in_item", template_format_flag(is_starred && is_in_loop)},
        {"is_key", template_format_flag(is_key)},
        {"previous", binder->previous_word},
    };
    source.context = template_bind_all(source.context, parameters, COUNT_OF(parameters));

    for (struct call_argument *other = binder->first; other && !is_trailing; other = other->next)
        other->classes &= ~(unsigned)CLASS_TRAILING;
    struct call_argument *argument = arena_allocate(arena, 1, sizeof *argument);
    argument->context =
        is_first_key ? argument_bind_key(&source, is_parent) : argument_bind_word(&source, word);
    argument->classes = (is_starred ? CLASS_ITEM : CLASS_FIXED) | (is_key ? CLASS_KEY : 0U) |
                        (is_trailing ? CLASS_TRAILING : 0U);
    *binder->tail = argument;
    binder->tail = &argument->next;

    const char *position = arena_printf(arena, "%zu", ++binder->argument_count);
    const char *expression = template_render(argument->context, "argument");
    binder->context = template_bind(binder->context, position, expression);
    if (is_first_key)
        binder->context = template_bind(template_bind(binder->context, "first_key", expression),
                                        "first_key_position", position);
    if (is_spread)
        binder->context = template_bind(binder->context, "spread_array",
                                        template_render(argument->context, "reference"));
    const bool is_value = is_lower(*word) || is_digit(*word);
    binder->signature =
        arena_printf(arena, "%s,%s", binder->signature, is_value && !is_spread ? "_" : word);
    binder->has_spread |= is_spread;
    binder->previous_word = word;
}

static const struct template_context *bind_lists(const struct call_binder *binder)
{
    const struct template_context *context = binder->context;
    for (size_t i = 0; i < COUNT_OF(list_parameters); i++) {
        const char *list = "";
        for (const struct call_argument *argument = binder->first; argument && list;
             argument = argument->next)
            if (argument->classes & list_parameters[i].classes)
                list = template_append_item(
                    template_get_arena(context), list,
                    template_render(argument->context, list_parameters[i].section));
        context = template_bind(context, list_parameters[i].name, list);
    }
    return context;
}

const struct template_context *call_bind_parameters(const struct argument_source *source,
                                                    const char *synopsis, bool is_in_loop)
{
    struct arena *arena = template_get_arena(source->context);
    char *input = arena_copy_string(arena, synopsis);
    const char *name = strtok_r(input, " ", &input);
    struct call_binder binder = {.context = source->context, .signature = name};
    binder.tail = &binder.first;
    for (const char *word; (word = strtok_r(input, " ", &input));)
        add_argument(&binder, *source, word, is_in_loop);
    const bool is_required_only =
        !binder.has_spread && has_only_required_arguments(name, binder.argument_count);
    const struct template_parameter parameters[] = {
        {"command", name},
        {"signature", binder.signature},
        {"key_count", arena_printf(arena, "%zu", binder.key_count)},
        {"required_only", template_format_flag(is_required_only)},
        {"spread", template_format_flag(binder.has_spread)},
    };
    return template_bind_all(bind_lists(&binder), parameters, COUNT_OF(parameters));
}
