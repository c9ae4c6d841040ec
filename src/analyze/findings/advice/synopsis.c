#include "analyze/findings/advice/synopsis.h"

#include "base/ascii.h"
#include "model/arguments.h"

/* Counts the command name. More variables than this in one call are not readable. */
enum { MAX_NAMED_ARGUMENTS = 12 };

struct step_arguments {
    struct arguments values;
    uint64_t keyword_mask; /* bit n is set if argument n is a keyword such as EX */
    bool is_variadic;      /* too many to name each one */
};

/* The variable names for a command's arguments other than keys, in order. */
struct name_iterator {
    const char *names[MAX_NAMED_ARGUMENTS];
    size_t count, index;
};

static const char *copy_upper_case(struct arena *arena, struct bytes word)
{
    char *copy = arena_allocate(arena, word.size + 1, 1);
    for (size_t i = 0; i < word.size; i++)
        copy[i] = to_upper(word.data[i]);
    return copy;
}

static void read_arguments(const struct step *step, struct step_arguments *arguments)
{
    *arguments = (struct step_arguments){0};
    if (!step->raw)
        return;
    struct arguments *values = &arguments->values;
    exchange_get_arguments(step->raw, values);
    arguments->keyword_mask =
        command_find_options(step->raw->command, values->values, values->count);
    arguments->is_variadic = step->raw->argument_count > MIN(values->count, MAX_NAMED_ARGUMENTS);
}

const struct template_context *synopsis_bind_step(const struct template_context *context,
                                                  const struct step *step)
{
    struct arena *arena = template_get_arena(context);
    struct step_arguments arguments;
    read_arguments(step, &arguments);
    const char *options = "";
    for (size_t i = 0; i < arguments.values.count; i++)
        if (arguments.keyword_mask >> i & 1)
            options = template_append_item(arena, options,
                                           copy_upper_case(arena, arguments.values.values[i]));
    const struct template_parameter parameters[] = {
        {"command", step->command},
        {"options", options},
        {"variadic", template_format_flag(arguments.is_variadic)},
        {"sampled", template_format_flag(step->raw)},
    };
    return template_bind_all(context, parameters, COUNT_OF(parameters));
}

static struct name_iterator read_names(const struct template_context *context)
{
    struct name_iterator iterator = {0};
    char *input =
        arena_copy_string(template_get_arena(context), template_render(context, "argument_names"));
    for (const char *name;
         iterator.count < MAX_NAMED_ARGUMENTS && (name = strtok_r(input, " ", &input));)
        if (strcmp(name, "*key") != 0)
            iterator.names[iterator.count++] = name;
    return iterator;
}

/* After the last name, a variadic `command` repeats the names of its repeating part. */
static const char *get_next_name(struct name_iterator *iterator, const struct command *command)
{
    if (iterator->index == iterator->count)
        iterator->index -= MIN(command->element_step, iterator->count);
    return iterator->index < iterator->count ? iterator->names[iterator->index++] : "*argument";
}

/* Of a variadic command, only the arguments up to the first key are named. */
static size_t count_named_arguments(const struct step_arguments *arguments)
{
    if (!arguments->is_variadic)
        return arguments->values.count;
    for (size_t i = 0; i < MIN(arguments->values.count, MAX_NAMED_ARGUMENTS); i++)
        if (arguments->values.roles[i] == ARGUMENT_KEY)
            return i + 1;
    return 0;
}

const char *synopsis_build(const struct template_context *context, const struct step *step)
{
    struct arena *arena = template_get_arena(context);
    const char *synopsis = template_render(context, "rewrite");
    if (synopsis)
        return synopsis;
    if (!step->raw)
        return arena_printf(arena, "%s %s", step->command,
                            template_render(context, "argument_names"));

    struct step_arguments arguments;
    read_arguments(step, &arguments);
    const size_t named_count = count_named_arguments(&arguments);
    const struct command *command = step->raw->command;
    struct name_iterator names = read_names(context);
    const char *option = "";
    synopsis = step->command;
    for (size_t i = strchr(step->command, ' ') ? 2 : 1; i < named_count; i++) {
        const bool is_keyword = arguments.keyword_mask >> i & 1;
        const char *word =
            template_render(template_bind(context, "option", option), "option_value");
        if (is_keyword)
            word = copy_upper_case(arena, arguments.values.values[i]);
        else if (arguments.values.roles[i] == ARGUMENT_KEY)
            word = "*key";
        else if (i == command->key_count_index)
            word = arena_printf(arena, "%u", step->raw->key_count - (command->first_key > 0));
        else if (!word)
            word = get_next_name(&names, command);
        option = is_keyword ? word : "";
        synopsis = arena_printf(arena, "%s %s", synopsis, word);
    }
    return arguments.is_variadic ? arena_printf(arena, "%s *" SYNOPSIS_SPREAD, synopsis) : synopsis;
}
