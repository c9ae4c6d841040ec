#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "cli/help.h"
#include "cli/progress.h"
#include "cli/subcommand.h"
#include "io/output.h"

static void ignore_signal(int signal_number)
{
    (void)signal_number;
}

/* Turns SIGPIPE and SIGXFSZ into failed writes. Unlike SIG_IGN, a handler is reset by exec. */
static void ignore_write_signals(void)
{
    const struct sigaction action = {.sa_handler = ignore_signal, .sa_flags = SA_RESTART};
    sigaction(SIGPIPE, &action, NULL);
    sigaction(SIGXFSZ, &action, NULL);
}

/* Keeps other files from reusing a closed descriptor 0, 1 or 2. /dev/null is opened in the opposite
 * direction, so that I/O on that descriptor still fails. */
static void reserve_standard_descriptors(void)
{
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

static int print_help_or_version(const struct cli_options *options, struct error *error)
{
    struct output output;
    output_open(&output, NULL, error);
    if (options->show_help)
        help_write(output.stream, options->subcommand);
    else
        help_write_version(output.stream);
    return output_commit(&output, error) ? STATUS_DONE : STATUS_ERROR;
}

static int run_subcommand(struct cli_options *options, struct error *error)
{
    if (options->show_help || options->show_version)
        return print_help_or_version(options, error);
    if (progress_is_supported())
        options->session.show_progress = progress_show;
    const struct subcommand *subcommand = &subcommands[options->subcommand];
    if (options->subcommand == SUBCOMMAND_WATCH && !isatty(STDOUT_FILENO))
        return report_main(options, error);
    if (subcommand->main_function)
        return subcommand->main_function(options, error);
    error_set(error, "%s needs %s, and respscope was built without it",
              *subcommand->name ? subcommand->name : "the TUI", subcommand->library);
    if (options->subcommand != SUBCOMMAND_WATCH)
        return STATUS_ERROR;
    fprintf(stderr, "respscope: %s, so the report follows as text\n", error->message);
    *error = (struct error){""};
    return report_main(options, error);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        help_write(stderr, SUBCOMMAND_WATCH);
        return STATUS_ERROR;
    }
    reserve_standard_descriptors();
    ignore_write_signals();
    struct cli_options options;
    struct error error = {""};
    const bool parsed = options_parse(&options, argc, argv, &error);
    const int status = parsed ? run_subcommand(&options, &error) : STATUS_ERROR;
    if (status != STATUS_DONE && *error.message)
        fprintf(stderr, "respscope: %s\n", error.message);
    if (!parsed)
        fprintf(stderr, "Try 'respscope %s%s--help'.\n", subcommands[options.subcommand].name,
                options.subcommand == SUBCOMMAND_WATCH ? "" : " ");
    options_free(&options);
    return status;
}
