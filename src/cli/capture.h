/* A session with its output: the steps that the subcommands share. */
#pragma once

#include "cli/options.h"
#include "io/output.h"

struct cli_capture {
    const struct cli_options *options;
    struct session *session;
    struct output output;
};

/* Opens the input and the output. `consumer` is as in session_open(). Call capture_close() whether
 * or not this succeeds. */
bool capture_open(struct cli_capture *capture, const struct cli_options *options,
                  const struct batch_consumer *consumer, struct error *error);

/* Starts the session, and prints "listening on" for a live source. */
bool capture_start(struct cli_capture *capture, struct error *error);

/* Waits for the end of the input, writes the report and applies --fail-on. */
enum exit_status capture_write_report(struct cli_capture *capture, struct error *error);

/* Discards the output unless it was committed. */
void capture_close(struct cli_capture *capture);

/* Prints the warnings of `status` to standard error. */
void capture_print_warnings(const struct capture_status *status);
