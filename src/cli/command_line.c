#include "cli/command_line.h"

#include <getopt.h>
#include <unistd.h>

#include "base/spelling.h"
#include "base/text.h"

/* The return values of getopt_long() other than short option characters. */
enum { OPERAND = 1, FIRST_LONG_OPTION = 256 };

struct argv_parser {
    struct command_line *line;
    const struct option_table *table;
    struct arena *arena;
    struct error *error;
};

static bool find_subcommand(const char *argument, enum subcommand_id *subcommand)
{
    for (enum subcommand_id id = SUBCOMMAND_REPORT; id < SUBCOMMAND_COUNT; id++)
        if (strcmp(argument, subcommands[id].name) == 0) {
            *subcommand = id;
            return true;
        }
    return false;
}

static const struct option_spec *find_option(const struct option_table *table, int code)
{
    for (size_t i = 0; i < table->count; i++)
        if (code == FIRST_LONG_OPTION + (int)i || (code && code == table->specs[i].short_name))
            return &table->specs[i];
    return NULL;
}

static bool reject_option(const struct option_spec *spec, enum subcommand_id subcommand,
                          struct error *error)
{
    struct text names = {0};
    for (enum subcommand_id id = SUBCOMMAND_REPORT; id < SUBCOMMAND_COUNT; id++)
        if (spec->subcommand_mask & BIT(id))
            text_printf(&names, "%s%s", names.size ? ", " : "", subcommands[id].name);
    error_set(error, "--%s is %s%s%sfor: %s", spec->name,
              subcommand == SUBCOMMAND_WATCH ? "only " : "not for ", subcommands[subcommand].name,
              subcommand == SUBCOMMAND_WATCH ? "" : ", but ", text_get_string(&names));
    text_free(&names);
    return false;
}

static bool add_option(struct argv_parser *parser, const struct option_spec *spec,
                       const char *value)
{
    struct command_line *line = parser->line;
    if (!(spec->subcommand_mask & BIT(line->subcommand)))
        return reject_option(spec, line->subcommand, parser->error);
    line->options[line->option_count++] = (struct parsed_option){spec, value};
    return true;
}

/* Without a subcommand, an `argument` that is no file was probably meant as the subcommand. */
static bool check_misplaced_subcommand(const struct command_line *line, const char *argument,
                                       struct error *error)
{
    enum subcommand_id subcommand = SUBCOMMAND_WATCH;
    if (line->subcommand != SUBCOMMAND_WATCH || strpbrk(argument, "./-") ||
        access(argument, F_OK) == 0)
        return true;
    if (find_subcommand(argument, &subcommand))
        return error_set(error, "the subcommand comes first: respscope %s ...", argument);
    struct spelling spelling = {.input = argument};
    for (subcommand = SUBCOMMAND_REPORT; subcommand < SUBCOMMAND_COUNT; subcommand++)
        spelling_add_candidate(&spelling, subcommands[subcommand].name);
    return line->option_count > 0 || error_set(error, "'%s' is neither a subcommand nor a file%s",
                                               argument, spelling_format_hint(&spelling, "").text);
}

static bool add_operand(struct argv_parser *parser, const char *argument)
{
    struct command_line *line = parser->line;
    if (line->subcommand == SUBCOMMAND_DIFF || line->subcommand == SUBCOMMAND_RUN) {
        line->operands.items[line->operands.count++] = argument;
        return true;
    }
    if (!check_misplaced_subcommand(line, argument, parser->error))
        return false;
    if (command_line_get_value(line, "interface"))
        return error_set(parser->error, "unexpected '%s'; a capture filter goes in quotes after -f",
                         argument);
    return add_option(parser, find_option(parser->table, 'r'), argument);
}

/* The message omits the value after "=", which may be a URL with a password. */
static bool reject_unknown_option(struct argv_parser *parser, const char *argument)
{
    if (optopt > 0 && optopt < FIRST_LONG_OPTION)
        return error_set(parser->error, "unknown option -%c", optopt);
    const char *name = argument + strspn(argument, "-");
    struct spelling spelling = {
        .input = arena_printf(parser->arena, "%.*s", (int)strcspn(name, "="), name)};
    for (size_t i = 0; i < parser->table->count; i++)
        if (parser->table->specs[i].subcommand_mask & BIT(parser->line->subcommand))
            spelling_add_candidate(&spelling, parser->table->specs[i].name);
    return error_set(parser->error, "unknown option --%s%s", spelling.input,
                     spelling_format_hint(&spelling, "--").text);
}

/* getopt_long() parses -output as -o with the value "utput". */
static bool is_single_dash_long_option(const struct option_table *table, const char *argument)
{
    const size_t length = strcspn(argument, "=");
    for (size_t i = 0; optarg == argument + 2 && i < table->count; i++)
        if (bytes_equal_ignore_case((struct bytes){(const uint8_t *)argument + 1, length - 1},
                                    table->specs[i].name))
            return true;
    return false;
}

static bool handle_argument(struct argv_parser *parser, int code, const char *argument)
{
    if (code == OPERAND)
        return add_operand(parser, optarg);
    if (code == '?')
        return reject_unknown_option(parser, argument);
    if (is_single_dash_long_option(parser->table, argument))
        return error_set(parser->error, "%.*s needs two dashes", (int)strcspn(argument, "="),
                         argument);
    const struct option_spec *spec = find_option(parser->table, code == ':' ? optopt : code);
    /* In `-o --values`, the value of -o is missing. */
    if (code == ':' || (optarg == argument && strncmp(argument, "--", 2) == 0))
        return error_set(parser->error, "--%s: needs a value: %s", spec->name, spec->placeholder);
    return add_option(parser, spec, optarg);
}

static bool parse_options(struct argv_parser *parser, int argc, char **argv)
{
    const struct option_table *table = parser->table;
    struct option *long_options =
        arena_allocate(parser->arena, table->count + 1, sizeof *long_options);
    /* "+" stops at the command of `run`; "-" passes operands in their order. */
    const char *short_options = parser->line->subcommand == SUBCOMMAND_RUN ? "+:" : "-:";
    for (size_t i = 0; i < table->count; i++) {
        const struct option_spec *spec = &table->specs[i];
        long_options[i] =
            (struct option){spec->name, spec->placeholder ? required_argument : optional_argument,
                            NULL, FIRST_LONG_OPTION + (int)i};
        if (spec->short_name)
            short_options = arena_printf(parser->arena, "%s%c%s", short_options, spec->short_name,
                                         spec->placeholder ? ":" : "");
    }
    optind = 0;
    for (int code; (code = getopt_long(argc, argv, short_options, long_options, NULL)) != -1;)
        if (!handle_argument(parser, code, argv[optind - 1]))
            return false;
    for (int i = optind; i < argc; i++)
        if (!add_operand(parser, argv[i]))
            return false;
    return true;
}

bool command_line_parse(struct command_line *line, int argc, char **argv,
                        const struct option_table *table, struct arena *arena, struct error *error)
{
    size_t max_count = 1; /* each letter of -ah is an option */
    for (int i = 1; i < argc; i++)
        max_count += argv[i][0] == '-' ? strlen(argv[i]) : 1;
    *line = (struct command_line){
        .options = arena_allocate(arena, max_count, sizeof *line->options),
        .operands = {arena_allocate(arena, max_count, sizeof *line->operands.items), 0},
    };
    struct argv_parser parser = {line, table, arena, error};
    int skipped_count = 0;
    if (argc > 1 && strcmp(argv[1], "help") == 0)
        skipped_count += add_option(&parser, find_option(table, 'h'), NULL);
    if (argc > skipped_count + 1 && find_subcommand(argv[skipped_count + 1], &line->subcommand))
        skipped_count++;
    return parse_options(&parser, argc - skipped_count, argv + skipped_count);
}

const char *command_line_get_value(const struct command_line *line, const char *name)
{
    for (size_t i = line->option_count; i-- > 0;)
        if (strcmp(line->options[i].spec->name, name) == 0)
            return line->options[i].value ? line->options[i].value : "";
    return NULL;
}
