/* The terminal interface. It runs on the calling thread and only reads snapshots, so a slow or
 * blocked terminal cannot delay the capture. */
#pragma once

#include "base/error.h"
#include "model/snapshot.h"

enum save_result { SAVE_DONE, SAVE_WOULD_OVERWRITE, SAVE_FAILED };

struct tui_options {
    struct snapshot_feed feed;
    bool use_color;
    /* Writes `snapshot` to `path`, in the format of its extension. */
    enum save_result (*save_report)(const struct snapshot *snapshot, const char *path,
                                    bool overwrite, struct error *error);
};

enum tui_exit_reason {
    TUI_QUIT,        /* by a key or a hangup */
    TUI_INTERRUPTED, /* by Ctrl-C or SIGTERM */
    TUI_UNAVAILABLE, /* the terminal could not be opened; `error` is set */
};

enum tui_exit_reason tui_run(const struct tui_options *options, struct error *error);
