/* respscope without a subcommand: the TUI. Standard output is a terminal; standard input may be the
 * capture. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include "base/path.h"
#include "cli/capture.h"
#include "cli/subcommand.h"
#include "tui/tui.h"

enum { WAIT_MESSAGE_DELAY_MS = 300 };

static bool write_file(const struct snapshot *snapshot, const struct reporter *reporter,
                       const char *path, struct error *error)
{
    struct output output;
    if (!output_open(&output, path, error))
        return false;
    reporter->write_report(output.stream, snapshot, &(struct report_options){.show_all = true});
    return output_commit(&output, error);
}

static enum save_result save_report(const struct snapshot *snapshot, const char *path,
                                    bool overwrite, struct error *error)
{
    const struct reporter *reporter = reporter_find_by_path(path);
    if (reporter && !reporter_supports(reporter, DOCUMENT_REPORT)) {
        error_set(error, "end the name in %s", reporter_list_extensions(DOCUMENT_REPORT).text);
        return SAVE_FAILED;
    }
    /* O_EXCL tests for an existing file without a race. */
    const int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    struct stat status;
    if (descriptor >= 0) {
        close(descriptor);
    } else if (errno != EEXIST) {
        error_set(error, "cannot write to %s: %s", path, strerror(errno));
        return SAVE_FAILED;
    } else if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        error_set(error, "%s is not a regular file", path);
        return SAVE_FAILED;
    } else if (!overwrite) {
        return SAVE_WOULD_OVERWRITE;
    }
    if (write_file(snapshot, reporter ? reporter : reporter_get(0), path, error))
        return SAVE_DONE;
    if (descriptor >= 0)
        unlink(path);
    return SAVE_FAILED;
}

static bool reads_standard_input(const struct cli_options *options)
{
    for (size_t i = 0; i < options->files.count; i++)
        if (path_is_stdio(options->files.items[i]))
            return true;
    return false;
}

/* In `sudo tcpdump -w - | respscope -r -`, sudo needs the terminal for its password prompt. */
static void wait_for_standard_input(void)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    if (isatty(STDIN_FILENO) || poll(&input, 1, WAIT_MESSAGE_DELAY_MS) != 0)
        return;
    struct termios attributes;
    if (tcgetattr(STDOUT_FILENO, &attributes) == 0 && attributes.c_lflag & ECHO)
        fputs("respscope: waiting for a capture on standard input\n", stderr);
    poll(&input, 1, -1);
}

static enum exit_status run_tui(struct cli_capture *capture, struct error *error)
{
    const struct tui_options tui_options = {
        session_get_feed(capture->session),
        options_get_report_options(capture->options, stdout).use_color, save_report};
    struct error tui_error;
    const enum tui_exit_reason reason = tui_run(&tui_options, &tui_error);
    if (reason == TUI_UNAVAILABLE) {
        fprintf(stderr, "respscope: %s, so the report follows as text\n", tui_error.message);
        return capture_write_report(capture, error);
    }
    session_request_stop(capture->session);
    struct capture_status status;
    session_get_status(capture->session, &status);
    /* Traffic that cannot be read again is reported on Ctrl-C, as in `report`. */
    if (reason == TUI_INTERRUPTED && (status.live || reads_standard_input(capture->options)))
        return capture_write_report(capture, error);
    return session_wait(capture->session, error) ? STATUS_DONE : STATUS_ERROR;
}

int watch_main(const struct cli_options *options, struct error *error)
{
    struct cli_options interactive_options = *options;
    interactive_options.session.settings.interactive = true;
    if (reads_standard_input(options))
        wait_for_standard_input();
    struct cli_capture capture;
    const bool started =
        capture_open(&capture, &interactive_options, NULL, error) && capture_start(&capture, error);
    const enum exit_status status = started ? run_tui(&capture, error) : STATUS_ERROR;
    capture_close(&capture);
    return (int)status;
}
