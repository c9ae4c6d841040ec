/* A progress line on standard error. */
#pragma once

#include "model/capture_status.h"

/* Returns true if standard error is a capable terminal and this process is in its foreground. */
bool progress_is_supported(void);

/* Redraws the line, or erases it if `status` is NULL. */
void progress_show(const struct capture_status *status, nanos elapsed);
