/* Writes MONITOR logs with timestamps that the test chooses. */
#pragma once

#include "base/clock.h"
#include "base/text.h"

/* Initialize with {0}. */
struct monitor_log {
    struct text text;
    nanos elapsed;
    const char *client; /* NULL for 192.0.2.7:40000 */
};

/* Appends `command` at `gap` after the previous line. Spaces separate its arguments, and each # is
 * replaced by `number`. */
void monitor_log_add_command(struct monitor_log *log, nanos gap, const char *command,
                             unsigned number);
/* Writes `log` to a file and frees it. Returns the path. */
const char *monitor_log_save(struct monitor_log *log);
/* Saves a log of `command` numbered from 0 to `count` - 1, 1 ms apart. Returns the path. */
const char *monitor_log_save_loop(const char *command, unsigned count);
