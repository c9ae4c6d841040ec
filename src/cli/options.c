#include "cli/options.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyze/rules/settings_parser.h"
#include "base/path.h"
#include "cli/command_line.h"
#include "cli/config_file.h"

static bool apply_command_line(struct cli_options *options, const struct command_line *line,
                               struct error *error)
{
    struct source_options *source = &options->session.source;
    /* The command line overrides the config file; only --ignore adds to it. */
    if (command_line_get_value(line, "port"))
        source->port_count = 0;
    for (size_t i = 0; i < line->option_count; i++)
        if (!option_apply(line->options[i].spec, line->options[i].value, options, error))
            return error_set(error, "--%s: %s", line->options[i].spec->name, error->message);
    source->files = options->files.items;
    source->file_count = options->files.count;
    options->operands = line->operands;
    return true;
}

/* `-o page.html` needs no --format, and `dump -o page.html` must not write text to that file. */
static bool select_format_by_extension(struct cli_options *options, struct error *error)
{
    const struct subcommand *subcommand = &subcommands[options->subcommand];
    const struct reporter *reporter =
        options->output_path ? reporter_find_by_path(options->output_path) : NULL;
    if (!reporter)
        return true;
    options->reporter = reporter;
    return reporter_supports(reporter, subcommand->document_type) ||
           error_set(error, "%s does not write %s; choose another name for %s, or a --format",
                     subcommand->name, reporter->name, options->output_path);
}

static bool validate_input(const struct cli_options *options, struct error *error)
{
    const struct source_options *source = &options->session.source;
    if (options->subcommand == SUBCOMMAND_DIFF)
        return options->operands.count == 2 ||
               error_set(error, "diff takes two files, BEFORE and AFTER");
    if (options->subcommand == SUBCOMMAND_RUN && options->operands.count == 0)
        return error_set(error, "run needs a command: respscope run -- COMMAND...");
    if (source->save_limit && !source->save_path)
        return error_set(error, "--write-limit needs -w FILE");
    if (options->scratch && !options->session.server_url)
        return error_set(error, "--scratch needs --server URL");
    return source_find_ops(source, error) != NULL;
}

/* Either path may be NULL. Devices and pipes never count as the same file. */
static bool is_same_file(const char *output_path, const char *other_path)
{
    struct stat output;
    struct stat other;
    if (!output_path || !other_path)
        return false;
    if (stat(output_path, &output) != 0)
        return strcmp(output_path, other_path) == 0 && !path_is_stdio(other_path);
    const int result =
        path_is_stdio(other_path) ? fstat(STDIN_FILENO, &other) : stat(other_path, &other);
    return result == 0 && S_ISREG(output.st_mode) && output.st_dev == other.st_dev &&
           output.st_ino == other.st_ino;
}

static bool validate_output_path(const struct cli_options *options, const char *path,
                                 struct error *error)
{
    const struct string_list *inputs =
        options->subcommand == SUBCOMMAND_DIFF ? &options->operands : &options->files;
    bool is_input = is_same_file(path, options->config_path) ||
                    is_same_file(path, options->session.key_log_path);
    for (size_t i = 0; i < inputs->count; i++)
        is_input = is_input || is_same_file(path, inputs->items[i]);
    return !is_input || error_set(error, "%s is also an input, and would be overwritten", path);
}

static bool validate_outputs(const struct cli_options *options, struct error *error)
{
    const char *save_path = options->session.source.save_path;
    if (is_same_file(options->output_path, save_path))
        return error_set(error, "-o and -w both name %s", options->output_path);
    return validate_output_path(options, options->output_path, error) &&
           validate_output_path(options, save_path, error);
}

static bool select_run_source(struct cli_options *options, struct error *error)
{
    struct source_options *source = &options->session.source;
    if (!options->trace) {
        source->interface = source->interface ? source->interface : "any";
        return true;
    }
    options->command_pid = arena_allocate(&options->arena, 1, sizeof *options->command_pid);
    source->pids = options->command_pid;
    source->pid_count = 1;
    return !source->interface || error_set(error, "--trace captures no packets, so it takes no -i");
}

static bool has_report_option(const struct command_line *line)
{
    return command_line_get_value(line, "format") || command_line_get_value(line, "output") ||
           command_line_get_value(line, "fail-on") || command_line_get_value(line, "all");
}

bool options_parse(struct cli_options *options, int argc, char **argv, struct error *error)
{
    *options = (struct cli_options){.reporter = reporter_get(0), .call_sites = true};
    settings_init(&options->session.settings);
    const struct option_table table = option_table_build(&options->arena);
    struct command_line line;
    const bool parsed = command_line_parse(&line, argc, argv, &table, &options->arena, error);
    options->subcommand = line.subcommand;
    const char *config_path = command_line_get_value(&line, "config");
    if (!parsed || (config_path && !config_file_load(config_path, &table, options, error)) ||
        !apply_command_line(options, &line, error))
        return false;
    if (options->show_help || options->show_version)
        return true;

    if (options->subcommand == SUBCOMMAND_WATCH && has_report_option(&line))
        options->subcommand = SUBCOMMAND_REPORT;
    if (options->subcommand == SUBCOMMAND_RUN && !select_run_source(options, error))
        return false;
    options->session.settings.from_run = options->subcommand == SUBCOMMAND_RUN;
    return validate_input(options, error) && validate_outputs(options, error) &&
           (command_line_get_value(&line, "format") || select_format_by_extension(options, error));
}

void options_free(struct cli_options *options)
{
    settings_free(&options->session.settings);
    arena_free(&options->arena);
}

struct report_options options_get_report_options(const struct cli_options *options, FILE *stream)
{
    const char *no_color = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    const bool supports_color = isatty(fileno(stream)) && !(no_color && *no_color) &&
                                !(terminal && strcmp(terminal, "dumb") == 0);
    return (struct report_options){
        .use_color = options->color_mode == COLOR_ALWAYS ||
                     (options->color_mode == COLOR_AUTO && supports_color),
        .show_all = options->show_all,
    };
}
