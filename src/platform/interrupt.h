/* SIGINT, SIGTERM and SIGHUP as a request to finish. A second signal terminates the process. */
#pragma once

#include <stdbool.h>

/* May be called again. In the main thread, a signal makes poll() and sleeps fail with EINTR. */
void interrupt_install_handlers(void);
bool interrupt_is_requested(void);

/* Clears the request, so that the next signal counts as the first. */
void interrupt_reset(void);

/* Names a file to delete if a second signal terminates the process; NULL for none. */
void interrupt_set_cleanup_path(const char *path);

/* For a forked child: requests SIGKILL when its parent exits. Does nothing except on Linux. */
void interrupt_exit_with_parent(void);
