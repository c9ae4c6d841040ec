#include "cli/capture.h"

#include <unistd.h>

#include "engine/gate.h"

bool capture_open(struct cli_capture *capture, const struct cli_options *options,
                  const struct batch_consumer *consumer, struct error *error)
{
    *capture = (struct cli_capture){options, session_open(&options->session, consumer, error), {0}};
    return capture->session && output_open(&capture->output, options->output_path, error);
}

bool capture_start(struct cli_capture *capture, struct error *error)
{
    if (!session_start(capture->session, error))
        return false;
    struct capture_status status;
    session_get_status(capture->session, &status);
    if (status.live)
        fprintf(stderr, "listening on %s\n", status.source);
    return true;
}

void capture_print_warnings(const struct capture_status *status)
{
    for (size_t i = 0; i < status->diagnostic_count; i++)
        if (status->diagnostics[i].level == DIAGNOSTIC_WARNING)
            fprintf(stderr, "respscope: warning: %s\n", status->diagnostics[i].text);
}

static enum exit_status write_snapshot(struct cli_capture *capture, const struct snapshot *snapshot,
                                       struct error *error)
{
    const struct cli_options *options = capture->options;
    FILE *stream = capture->output.stream;
    const bool is_text = options->reporter == reporter_get(0);
    const bool is_terminal = isatty(fileno(stream));
    const struct report_options report_options = options_get_report_options(options, stream);
    options->reporter->write_report(stream, snapshot, &report_options);
    if (!output_commit(&capture->output, error))
        return STATUS_ERROR;
    /* Standard error repeats what the user may not see in the report. */
    if (!is_text || !is_terminal)
        capture_print_warnings(&snapshot->capture_status);
    if (options->has_fail_on)
        return gate_check_snapshot(snapshot, options->fail_on, error);
    struct error no_traffic;
    if ((!is_text || options->output_path) && !gate_require_traffic(snapshot, &no_traffic))
        fprintf(stderr, "respscope: %s\n", no_traffic.message);
    return STATUS_DONE;
}

enum exit_status capture_write_report(struct cli_capture *capture, struct error *error)
{
    struct error input_error;
    const bool succeeded = session_wait(capture->session, &input_error);
    struct snapshot *snapshot = session_create_snapshot(capture->session, SCOPE_TOTAL);
    enum exit_status status = STATUS_ERROR;
    /* Live traffic cannot be read again, so it is reported even after an input error. */
    if (succeeded || (snapshot->capture_status.live && snapshot->saw_redis))
        status = write_snapshot(capture, snapshot, error);
    snapshot_free(snapshot);
    if (!succeeded)
        *error = input_error;
    return succeeded ? status : STATUS_ERROR;
}

void capture_close(struct cli_capture *capture)
{
    session_free(capture->session);
    output_discard(&capture->output);
}
