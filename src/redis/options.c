/* Distinguishes option keywords from values by matching the grammar in command.syntax:
 *
 *   WORD    a keyword                   _       any one argument
 *   (a|b)   the first choice to match   #       a count
 *   [a|b]   the same, repeated          @2      that count of pairs; without a count, all the rest
 *
 * SET is "_ _ [NX|XX|GET|EX _|...]". Matching stops at the first mismatch. */
#include "base/macros.h"
#include "redis/command.h"

struct syntax_parser {
    const struct bytes *arguments;
    size_t known_count, index;
    size_t count;
    uint64_t options;
};

static const char *find_choice_end(const char *syntax)
{
    for (int depth = 0; *syntax; syntax++) {
        if (*syntax == '[' || *syntax == '(')
            depth++;
        else if (*syntax == ']' || *syntax == ')')
            depth--;
        if (depth < 0 || (depth == 0 && *syntax == '|'))
            break;
    }
    return syntax;
}

static const char *find_item_end(const char *item)
{
    if (*item != '[' && *item != '(')
        return item + strcspn(item, " |])");
    do
        item = find_choice_end(item + 1);
    while (*item == '|');
    return item + 1;
}

static bool match_keyword(struct syntax_parser *parser, const char *word, size_t size)
{
    const struct bytes argument = parser->arguments[parser->index];
    if (argument.size != size || strncasecmp((const char *)argument.data, word, size) != 0)
        return false;
    parser->options |= UINT64_C(1) << parser->index++;
    return true;
}

/* The recursion is as deep as the brackets in the table, whatever the input. */
static void match_sequence(struct syntax_parser *parser, const char *syntax);

/* A choice matches if it consumes at least one argument. */
static bool match_choice(struct syntax_parser *parser, const char *group)
{
    const size_t start = parser->index;
    do {
        match_sequence(parser, group + 1);
        if (parser->index != start)
            return true;
        group = find_choice_end(group + 1);
    } while (*group == '|');
    return false;
}

static bool match_item(struct syntax_parser *parser, const char *item)
{
    switch (*item) {
    case '[':
        while (parser->index < parser->known_count && match_choice(parser, item))
            continue;
        return true;
    case '(':
        return match_choice(parser, item);
    case '#':
        parser->count = command_parse_count(parser->arguments[parser->index++]);
        return true;
    case '@':
        parser->index += MIN(parser->count, parser->known_count) * (size_t)(item[1] - '0');
        return true;
    case '_':
        parser->index++;
        return true;
    default:
        return match_keyword(parser, item, (size_t)(find_item_end(item) - item));
    }
}

static void match_sequence(struct syntax_parser *parser, const char *syntax)
{
    while (parser->index < parser->known_count && match_item(parser, syntax) &&
           parser->index < parser->known_count) {
        syntax = find_item_end(syntax);
        if (*syntax++ != ' ')
            break;
    }
}

uint64_t command_find_options(const struct command *command, const struct bytes *arguments,
                              size_t known_count)
{
    if (!command->syntax || !*command->syntax)
        return 0;
    struct syntax_parser parser = {
        .arguments = arguments,
        .known_count = MIN(known_count, MAX_OPTION_INDEX),
        .index = strchr(command->name, ' ') ? 2 : 1,
        .count = known_count,
    };
    match_sequence(&parser, command->syntax);
    return parser.options;
}

size_t command_find_option(const struct command *command, const struct bytes *arguments,
                           size_t known_count, const char *option)
{
    const uint64_t options = command_find_options(command, arguments, known_count);
    for (size_t index = MIN(known_count, MAX_OPTION_INDEX); index-- > 1;)
        if (options >> index & 1 && bytes_equal_ignore_case(arguments[index], option))
            return index;
    return 0;
}
