#include "analyze/findings/advice/template.h"

#include "base/bytes.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789_"
#define WHITESPACE " \n"

struct template_section {
    struct bytes name, conditions, body;
    const struct template_section *next;
};

struct template_context {
    struct arena *arena;
    const struct template_section *sections;
    const struct template_context *parent; /* NULL in the root, which has no parameter */
    struct template_parameter parameter;
};

/* How a placeholder such as "@,name" puts a list on one line. */
static const struct join_style {
    char symbol;
    const char *separator, *terminator;
} join_styles[] = {{',', ", ", ""}, {'+', " ", ""}, {'.', "", ""}, {';', ", ", ", "}};

static struct bytes make_range(const char *start, const char *end)
{
    return (struct bytes){(const uint8_t *)start, (size_t)(end - start)};
}

/* Returns the bytes of `input` before the first of `separators`, and advances `input` past it. */
static struct bytes read_token(struct bytes *input, const char *separators)
{
    struct bytes token = {input->data, 0};
    while (token.size < input->size && !strchr(separators, token.data[token.size]))
        token.size++;
    *input = bytes_slice_from(*input, MIN(token.size + 1, input->size));
    return token;
}

static const char *copy_string(struct arena *arena, struct bytes bytes)
{
    return arena_printf(arena, "%.*s", (int)bytes.size, (const char *)bytes.data);
}

/* A body ends before the next section header or comment line. */
static const char *find_body_end(const char *body)
{
    for (; *(body += strcspn(body, "\n")); body++)
        if (body[1] == '[' || (body[1] == '#' && body[2] == '#'))
            break;
    return body;
}

const struct template_context *template_create_context(struct arena *arena,
                                                       const char *const *files)
{
    struct template_context *context = arena_allocate(arena, 1, sizeof *context);
    context->arena = arena;
    const struct template_section **tail = &context->sections;
    for (; *files; files++) {
        for (const char *cursor = *files; (cursor = strstr(cursor, "\n["));) {
            struct template_section *section = arena_allocate(arena, 1, sizeof *section);
            const char *header_end = strchr(cursor, ']');
            const char *body = header_end + 1 + (header_end[1] == ' ');
            section->conditions = make_range(cursor + strlen("\n["), header_end);
            section->name = read_token(&section->conditions, WHITESPACE);
            cursor = find_body_end(body);
            section->body = make_range(body, cursor);
            *tail = section;
            tail = &section->next;
        }
    }
    return context;
}

const struct template_context *template_bind(const struct template_context *parent,
                                             const char *name, const char *value)
{
    const struct template_context child = {parent->arena, parent->sections, parent, {name, value}};
    return arena_copy_bytes(parent->arena, &child, sizeof child);
}

const struct template_context *template_bind_all(const struct template_context *parent,
                                                 const struct template_parameter *parameters,
                                                 size_t count)
{
    for (size_t i = 0; i < count; i++)
        parent = template_bind(parent, parameters[i].name, parameters[i].value);
    return parent;
}

struct arena *template_get_arena(const struct template_context *context)
{
    return context->arena;
}

const char *template_append_item(struct arena *arena, const char *list, const char *item)
{
    if (!list || !item)
        return NULL;
    return *item ? arena_printf(arena, "%s%s%s", list, *list ? "\n" : "", item) : list;
}

static const char *find_parameter(const struct template_context *context, struct bytes name)
{
    for (; context->parent; context = context->parent)
        if (bytes_equal(name, bytes_from_string(context->parameter.name)))
            return context->parameter.value;
    return NULL;
}

static bool list_contains(const char *list, struct bytes expected)
{
    struct bytes input = bytes_from_string(list);
    do {
        const struct bytes item = read_token(&input, "\n");
        if (item.size == expected.size &&
            strncasecmp((const char *)item.data, (const char *)expected.data, item.size) == 0)
            return true;
    } while (input.size);
    return false;
}

/* Evaluates the first "name=a|b" or "name!=a|b" of `conditions` and advances past it. A line may
 * end after "|". Stores the alternative that matched in `matched`, unless that is already set. */
static bool evaluate_condition(const struct template_context *context, struct bytes *conditions,
                               struct bytes *matched)
{
    struct bytes name = read_token(conditions, "=");
    const bool is_negated = name.data[name.size - 1] == '!';
    name.size -= is_negated;
    const char *value = find_parameter(context, name);
    bool is_found = false;
    for (bool has_next = true; has_next;) {
        const struct bytes alternative = read_token(conditions, "|" WHITESPACE);
        has_next = alternative.data[alternative.size] == '|';
        while (conditions->size && strchr(WHITESPACE, *conditions->data))
            read_token(conditions, WHITESPACE);
        if (!is_found && list_contains(value ? value : "", alternative)) {
            is_found = true;
            *matched = matched->data ? *matched : alternative;
        }
    }
    return is_found != is_negated;
}

static const struct join_style *find_join_style(char symbol)
{
    for (size_t i = 0; i < COUNT_OF(join_styles); i++)
        if (join_styles[i].symbol == symbol)
            return &join_styles[i];
    return NULL;
}

static const char *join_list(struct arena *arena, const char *list, const struct join_style *style)
{
    const char *joined = "";
    for (struct bytes input = bytes_from_string(list); input.size;) {
        const char *item = copy_string(arena, read_token(&input, "\n"));
        joined = arena_printf(arena, "%s%s%s", joined, item,
                              input.size ? style->separator : style->terminator);
    }
    return joined;
}

static const char *render_section(const struct template_context *context, struct bytes name);

/* Appends `prefix` and the rendered `source` to `lines`: as one line, or one per item if a
 * placeholder yields a list. Blank lines are omitted. Returns NULL for an undefined placeholder. */
static const char *render_line(const struct template_context *context, const char *lines,
                               const char *prefix, const char *source)
{
    struct arena *arena = context->arena;
    const char *placeholder = strchr(source, '@');
    if (!placeholder) {
        const char *line = arena_printf(arena, "%s%s", prefix, source);
        return line[strspn(line, " ")] ? template_append_item(arena, lines, line) : lines;
    }
    const struct join_style *style = find_join_style(placeholder[1]);
    const char *name = placeholder + (style ? 2 : 1);
    const char *name_end = name + strspn(name, NAME_CHARACTERS);
    const char *value = find_parameter(context, make_range(name, name_end));
    if (!value && !(value = render_section(context, make_range(name, name_end))))
        return NULL;
    struct bytes items = bytes_from_string(style ? join_list(arena, value, style) : value);
    do {
        const char *item = copy_string(arena, read_token(&items, "\n"));
        const char *extended_prefix =
            arena_printf(arena, "%s%.*s%s", prefix, (int)(placeholder - source), source, item);
        lines = render_line(context, lines, extended_prefix, name_end);
    } while (lines && items.size);
    return lines;
}

static const char *render_body(const struct template_context *context, struct bytes body)
{
    const char *lines = "";
    while (lines && body.size)
        lines =
            render_line(context, lines, "", copy_string(context->arena, read_token(&body, "\n")));
    return lines;
}

static const char *render_section(const struct template_context *context, struct bytes name)
{
    for (const struct template_section *section = context->sections; section;
         section = section->next) {
        struct bytes conditions = section->conditions;
        struct bytes matched = {0};
        bool is_selected = bytes_equal(section->name, name);
        while (is_selected && conditions.size)
            is_selected = evaluate_condition(context, &conditions, &matched);
        if (!is_selected)
            continue;
        if (matched.data)
            context = template_bind(context, "matched", copy_string(context->arena, matched));
        return render_body(context, section->body);
    }
    return NULL;
}

const char *template_render(const struct template_context *context, const char *name)
{
    return render_section(context, bytes_from_string(name));
}
