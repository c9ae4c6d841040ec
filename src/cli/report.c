/* respscope report: analyzes the input and writes one report. */
#include "cli/capture.h"
#include "cli/subcommand.h"

int report_main(const struct cli_options *options, struct error *error)
{
    struct cli_capture capture;
    const bool started =
        capture_open(&capture, options, NULL, error) && capture_start(&capture, error);
    const enum exit_status status = started ? capture_write_report(&capture, error) : STATUS_ERROR;
    capture_close(&capture);
    return (int)status;
}
