/* Parses option values by their enum option_type. */
#include "cli/option_table.h"

#include <ctype.h>

#include "analyze/rules/settings_parser.h"
#include "base/path.h"
#include "base/text.h"

/* Sets `*index` to the position of `value` in the NULL-terminated `choices`, ignoring case. */
static bool parse_choice(const char *value, const char *const *choices, size_t *index,
                         struct error *error)
{
    for (*index = 0; choices[*index]; ++*index)
        if (strcasecmp(value, choices[*index]) == 0)
            return true;
    struct text list = {0};
    for (size_t i = 0; choices[i]; i++)
        text_printf(&list, "%s%s", i ? ", " : "", choices[i]);
    error_set(error, "'%s' is not one of: %s", value, text_get_string(&list));
    text_free(&list);
    return false;
}

static bool set_flag(bool *flag, const char *value, struct error *error)
{
    static const char *const choices[] = {"yes", "no", "true", "false", "on",
                                          "off", "1",  "0",    NULL};
    size_t index = 0;
    if (value && !parse_choice(value, choices, &index, error))
        return false;
    *flag = index % 2 == 0;
    return true;
}

static bool set_fail_on(struct cli_options *options, const char *value, struct error *error)
{
    static const char *const choices[] = {"info", "warning", "critical", "never", NULL};
    size_t index = 0;
    if (!parse_choice(value, choices, &index, error))
        return false;
    options->has_fail_on = index <= SEVERITY_CRITICAL;
    options->fail_on = (enum severity)MIN(index, SEVERITY_CRITICAL);
    return true;
}

static bool set_color_mode(struct cli_options *options, const char *value, struct error *error)
{
    static const char *const choices[] = {"auto", "always", "never", NULL};
    size_t index = 0;
    if (!parse_choice(value, choices, &index, error))
        return false;
    options->color_mode = (enum color_mode)index;
    return true;
}

static bool set_format(struct cli_options *options, const char *value, struct error *error)
{
    const enum document_type type = subcommands[options->subcommand].document_type;
    char *name = arena_copy_string(&options->arena, value);
    for (char *character = name; *character; character++)
        *character = (char)tolower((uint8_t)*character);
    options->reporter = reporter_find_by_name(name);
    return (options->reporter && reporter_supports(options->reporter, type)) ||
           error_set(error, "'%s' is not %s", value, reporter_list_names(type).text);
}

/* Returns `items` with capacity for one more. The capacity is implicit: the next power of two. */
static void *grow_array(void *items, size_t count, size_t item_size, struct arena *arena)
{
    if (count & (count - 1))
        return items;
    void *larger = arena_allocate(arena, count ? 2 * count : 1, item_size);
    return count ? memcpy(larger, items, count * item_size) : larger;
}

static void add_string(struct string_list *list, const char *string, struct arena *arena)
{
    list->items = grow_array(list->items, list->count, sizeof *list->items, arena);
    list->items[list->count++] = string;
}

/* `value` is a comma-separated list. */
static bool add_ports(struct cli_options *options, const char *value, struct error *error)
{
    struct source_options *source = &options->session.source;
    do {
        const size_t length = strcspn(value, ",");
        const char *item = arena_printf(&options->arena, "%.*s", (int)length, value);
        uint64_t port = 0;
        if (!parse_count(item + strspn(item, " "), &port) || port == 0 || port > UINT16_MAX)
            return error_set(error, "'%s' is not a port from 1 to 65535", item);
        uint16_t *ports = grow_array((uint16_t *)source->ports, source->port_count, sizeof *ports,
                                     &options->arena);
        ports[source->port_count++] = (uint16_t)port;
        source->ports = ports;
        value += length;
    } while (*value++);
    return true;
}

static bool add_pid(struct cli_options *options, const char *value, struct error *error)
{
    struct source_options *source = &options->session.source;
    uint64_t pid = 0;
    if (!parse_count(value, &pid) || pid == 0 || pid > INT32_MAX)
        return error_set(error, "'%s' is not a process id from 1 to %d", value, INT32_MAX);
    uint32_t *pids =
        grow_array((uint32_t *)source->pids, source->pid_count, sizeof *pids, &options->arena);
    pids[source->pid_count++] = (uint32_t)pid;
    source->pids = pids;
    return true;
}

bool option_apply(const struct option_spec *spec, const char *value, struct cli_options *options,
                  struct error *error)
{
    void *field = (char *)options + spec->offset;
    if (spec->type == OPTION_FLAG)
        return set_flag(field, value, error);
    if (!value || !*value)
        return error_set(error, "needs a value: %s", spec->placeholder);
    switch (spec->type) {
    case OPTION_STRING_LIST:
        add_string(field, value, &options->arena);
        return true;
    case OPTION_DURATION:
        return (parse_duration(value, field) && *(nanos *)field > 0) ||
               error_set(error, "'%s' is not a time above zero, such as 10ms, 30s or 5m", value);
    case OPTION_SIZE:
        return (parse_size(value, field) && *(uint64_t *)field > 0) ||
               error_set(error, "'%s' is not a size above zero, such as 512, 64k or 2GiB", value);
    case OPTION_PORTS:
        return add_ports(options, value, error);
    case OPTION_PIDS:
        return add_pid(options, value, error);
    case OPTION_FORMAT:
        return set_format(options, value, error);
    case OPTION_FAIL_ON:
        return set_fail_on(options, value, error);
    case OPTION_COLOR:
        return set_color_mode(options, value, error);
    case OPTION_SETTING:
        return settings_set(&options->session.settings, spec->name, value, error);
    default:
        *(const char **)field =
            spec->type == OPTION_OUTPUT_PATH && path_is_stdio(value) ? NULL : value;
        return true;
    }
}
