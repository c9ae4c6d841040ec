/* Loads one input of `diff`. A capture is analyzed and converted to a JSON report, so that captures
 * and saved reports are compared in the same way. */
#pragma once

#include "diff/diff.h"
#include "engine/session.h"

/* `path` is a capture or a JSON report; "-" is standard input. For a capture, `*status` is set to
 * its final status. Call diff_input_free() whether or not this succeeds. */
bool report_loader_load(struct diff_input *input, struct capture_status *status, const char *path,
                        const struct session_options *options, struct error *error);
