/* Injects the hooks into the command of `run`, and receives their records through a FIFO. */
#pragma once

#include "attribution/call_site_join.h"
#include "base/error.h"

struct call_site_hooks;

/* Creates the FIFO in a temporary directory that belongs to the user who will run the command, and
 * adds the hooks to the environment of this process. Call it before the command is forked. A
 * failure becomes a diagnostic, since the command can run without hooks. */
struct call_site_hooks *call_site_hooks_create(void);

/* Starts the thread that reads records. Call it after privileges are dropped. */
bool call_site_hooks_start(struct call_site_hooks *hooks, struct error *error);

/* See call_site_join_get_contexts(). */
const struct call_context *call_site_hooks_get_contexts(const struct call_site_hooks *hooks);

/* Thread-safe forms of the call_site_join functions. `context` is a struct call_site_hooks. */
void call_site_hooks_annotate_batch(void *context, struct batch *batch);
void call_site_hooks_add_status(void *context, struct capture_status *status);

/* Removes the directory, so that a signal during the report cannot leave it behind. Records that
 * were already written can still be read. */
void call_site_hooks_remove_files(struct call_site_hooks *hooks);

/* Also stops the thread and removes the directory. */
void call_site_hooks_free(struct call_site_hooks *hooks);
