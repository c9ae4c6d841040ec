/* respscope export: serves metrics until a live input ends or, for files, until an interrupt. */
#include "cli/capture.h"
#include "cli/subcommand.h"
#include "platform/interrupt.h"
#include "report/metrics/exporter.h"

static bool serve_metrics(struct exporter *exporter, struct session *session, struct error *error)
{
    struct capture_status status;
    session_get_status(session, &status);
    /* Regular files are read completely first, so that no scrape sees partial counts. */
    if (!status.live && status.progress >= 0 && !session_wait(session, error))
        return false;
    if (!exporter_start(exporter, session_get_feed(session), error))
        return false;
    fprintf(stderr, "serving %s\n", exporter_get_url(exporter));
    if (!session_wait(session, error))
        return false;
    session_get_status(session, &status);
    /* A service manager restarts the exporter only if it fails. */
    if (status.live && status.truncated) {
        capture_print_warnings(&status);
        return error_set(error, "lost the input %s", status.source);
    }
    while (!status.live && !interrupt_is_requested())
        nanosleep(&(struct timespec){.tv_nsec = 100 * MILLISECOND}, NULL);
    return true;
}

int export_main(const struct cli_options *options, struct error *error)
{
    struct cli_options masked_options = *options;
    masked_options.session.settings.show_values = false;
    /* Binding comes first, because a port below 1024 needs the privileges. */
    struct exporter *exporter =
        exporter_open(options->listen_address, options->serve_report, error);
    if (!exporter)
        return STATUS_ERROR;
    struct cli_capture capture;
    const bool served = capture_open(&capture, &masked_options, NULL, error) &&
                        capture_start(&capture, error) &&
                        serve_metrics(exporter, capture.session, error);
    exporter_free(exporter);
    capture_close(&capture);
    return served ? STATUS_DONE : STATUS_ERROR;
}
