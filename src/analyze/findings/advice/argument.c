#include "analyze/findings/advice/argument.h"

#include "analyze/findings/advice/line_wrap.h"
#include "base/ascii.h"
#include "privacy/privacy.h"

#define HEX_ESCAPE "\\x"

enum { ASCII_DELETE = 0x7f };

struct code_variable {
    const char *base_name, *name;
    struct bytes identity; /* its value in the captured call; empty if unknown */
    const struct code_variable *previous;
};

/* A key's string literal under construction. */
struct key_literal {
    const char *text;
    const char *interpolations; /* the list of expressions that `text` refers to */
    bool needs_quotes;          /* when typed into redis-cli */
    bool ends_with_variable;
};

/* Returns "value", then "value2" and so on; but the same name for the same `identity`. */
static const char *allocate_name(const struct argument_source *source, const char *base_name,
                                 struct bytes identity)
{
    struct arena *arena = template_get_arena(source->context);
    unsigned number = 1;
    for (const struct code_variable *other = source->variables->newest; other;
         other = other->previous) {
        if (strcmp(other->base_name, base_name) != 0)
            continue;
        if (identity.size && bytes_equal(other->identity, identity))
            return other->name;
        number++;
    }
    const char *name = number > 1 ? arena_printf(arena, "%s%u", base_name, number) : base_name;
    const struct code_variable variable = {base_name, name, identity, source->variables->newest};
    source->variables->newest = arena_copy_bytes(arena, &variable, sizeof variable);
    return name;
}

static const struct template_context *bind_variable(const struct argument_source *source,
                                                    const char *base_name, struct bytes identity)
{
    const struct template_parameter parameters[] = {
        {"kind", "variable"},
        {"stem", base_name},
        {"name", allocate_name(source, base_name, identity)}};
    return template_bind_all(source->context, parameters, COUNT_OF(parameters));
}

const struct template_context *argument_bind_word(const struct argument_source *source,
                                                  const char *word)
{
    if (is_lower(*word))
        return bind_variable(source, word, (struct bytes){0});
    return template_bind(template_bind(source->context, "text", word), "kind",
                         is_digit(*word) ? "number" : "keyword");
}

static struct bytes get_captured_key(const struct step *step)
{
    return step->raw && step->raw->key_count ? exchange_get_key(step->raw) : (struct bytes){0};
}

/* Returns the captured text of the pattern's only wildcard, so that cart:7 and prefs:7 share one
 * variable; empty for any other pattern. */
static struct bytes get_wildcard_value(const struct step *step)
{
    const char *wildcard = strchr(step->pattern, '*');
    const struct bytes key = get_captured_key(step);
    const size_t literal_size = strlen(step->pattern) - 1;
    if (wildcard != strrchr(step->pattern, '*') || key.size <= literal_size)
        return (struct bytes){0};
    return (struct bytes){key.data + (wildcard - step->pattern), key.size - literal_size};
}

/* Returns the size of the wildcard or masked token ("9f3c…", "…@…") at `pattern`, or 0. */
static size_t get_variable_size(const char *pattern)
{
    if (*pattern == '*')
        return 1;
    const char *end = pattern;
    while (is_letter_or_digit(*end))
        end++;
    if (!bytes_has_prefix(bytes_from_string(end), PRIVACY_ELLIPSIS))
        return 0;
    end += strlen(PRIVACY_ELLIPSIS);
    if (bytes_has_prefix(bytes_from_string(end), "@" PRIVACY_ELLIPSIS))
        end += strlen("@" PRIVACY_ELLIPSIS);
    return (size_t)(end - pattern);
}

/* Returns the byte at `*cursor` in a pattern, undoing text_add_escaped(), and advances `*cursor`.
 */
static uint8_t read_byte(const char **cursor)
{
    const char *start = *cursor;
    if (bytes_has_prefix(bytes_from_string(start), HEX_ESCAPE) && is_hex_digit(start[2]) &&
        is_hex_digit(start[3])) {
        *cursor += strlen(HEX_ESCAPE "00");
        return parse_hex_pair(start[2], start[3]);
    }
    *cursor += start[0] == '\\' && start[1] == '\\' ? 2 : 1;
    return (uint8_t)*start;
}

/* A string literal cannot hold a NUL or invalid UTF-8 in every language. */
static bool is_binary(const char *pattern)
{
    while (*pattern) {
        const bool is_escaped = *pattern == '\\';
        const uint8_t byte = read_byte(&pattern);
        if (is_escaped && (byte == 0 || byte > ASCII_DELETE))
            return true;
    }
    return false;
}

static bool has_variable(const char *pattern)
{
    return strchr(pattern, '*') || strstr(pattern, PRIVACY_ELLIPSIS);
}

static void append_variable(const struct argument_source *source, struct key_literal *literal,
                            bool is_wildcard, bool is_last)
{
    struct arena *arena = template_get_arena(source->context);
    const struct template_context *context =
        is_wildcard ? bind_variable(source, "id", get_wildcard_value(source->step))
                    : bind_variable(source, "token", (struct bytes){0});
    context = template_bind(context, "ends_with_variable", template_format_flag(is_last));
    literal->text =
        arena_printf(arena, "%s%s", literal->text, template_render(context, "interpolation"));
    literal->interpolations =
        template_append_item(arena, literal->interpolations, template_render(context, "reference"));
    literal->ends_with_variable = is_last;
}

/* `next` is the character of the pattern that follows `byte`. */
static void append_byte(const struct template_context *context, struct key_literal *literal,
                        uint8_t byte, char next)
{
    struct arena *arena = template_get_arena(context);
    const char *text = byte == ' ' ? LINE_WRAP_HARD_SPACE : arena_printf(arena, "%c", byte);
    if (byte <= ASCII_DELETE && !is_letter_or_digit(byte)) {
        const struct template_parameter parameters[] = {
            {"character", text},
            {"next", arena_printf(arena, "%c", next)},
            {"hex", arena_printf(arena, "%02x", byte)},
            {"octal", arena_printf(arena, "%03o", byte)},
            {"control", template_format_flag(byte < ' ' || byte == ASCII_DELETE)},
        };
        context = template_bind_all(context, parameters, COUNT_OF(parameters));
        const char *escape = template_render(context, "escape");
        const char *argument = template_render(context, "escape_argument");
        text = escape ? escape : text;
        if (argument)
            literal->interpolations =
                template_append_item(arena, literal->interpolations, argument);
        literal->needs_quotes |= byte <= ' ' || strchr("\"'\\\x7f", byte);
    }
    literal->text = arena_printf(arena, "%s%s", literal->text, text);
}

static const struct template_context *bind_literal(const struct argument_source *source,
                                                   const char *pattern)
{
    const struct template_context *context =
        template_bind(source->context, "interpolated", template_format_flag(has_variable(pattern)));
    struct key_literal literal = {.text = "", .interpolations = ""};
    while (*pattern) {
        const size_t variable_size = get_variable_size(pattern);
        if (variable_size) {
            append_variable(source, &literal, *pattern == '*', !pattern[variable_size]);
            pattern += variable_size;
        } else {
            const uint8_t byte = read_byte(&pattern);
            append_byte(context, &literal, byte, *pattern);
        }
    }
    const struct template_parameter parameters[] = {
        {"kind", "key"},
        {"literal", literal.text},
        {"interpolations", literal.interpolations},
        {"needs_quotes", template_format_flag(literal.needs_quotes)},
        {"ends_with_variable", template_format_flag(literal.ends_with_variable)},
    };
    return template_bind_all(context, parameters, COUNT_OF(parameters));
}

/* Returns `pattern` without its last component, or "" if that component holds the id. */
static const char *get_parent_pattern(struct arena *arena, const char *pattern)
{
    size_t size = strlen(pattern);
    while (size > 0 && !strchr(":./_-", pattern[--size]))
        continue;
    return memchr(pattern, '*', size) ? arena_printf(arena, "%.*s", (int)size, pattern) : "";
}

const struct template_context *argument_bind_key(const struct argument_source *source,
                                                 bool is_parent)
{
    const char *pattern = source->step->pattern ? source->step->pattern + source->prefix_size : "";
    if (is_parent)
        pattern = get_parent_pattern(template_get_arena(source->context), pattern);
    const bool has_literal_part = pattern[get_variable_size(pattern)] != '\0';
    if (has_literal_part && !is_binary(pattern))
        return bind_literal(source, pattern);
    return bind_variable(source, "key", get_captured_key(source->step));
}
