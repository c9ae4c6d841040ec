/* Parses the records of the hooks, and joins them to captured commands. doc/call-sites.md has the
 * record format. Not thread-safe. */
#pragma once

#include "model/batch.h"
#include "model/call_site.h"
#include "model/capture_status.h"

/* With its line feed. It is PIPE_BUF on Linux, so records of different writers never interleave. */
enum { MAX_RECORD_SIZE = 4096 };

struct call_site_join;

/* File names are made relative to the absolute directory name `root`. */
struct call_site_join *call_site_join_create(const char *root);
void call_site_join_free(struct call_site_join *join);

/* Returns the array that exchange.call_site_id indexes. It lives as long as `join`. */
const struct call_context *call_site_join_get_contexts(const struct call_site_join *join);

/* `input` is the next part of the record stream, and may end in the middle of a record. `now` is on
 * the clock of the packets. */
void call_site_join_add_input(struct call_site_join *join, struct bytes input, nanos now);

/* Sets call_site_id, thread_id and EXCHANGE_EXACT_CALLER in the exchanges that have a record. */
void call_site_join_annotate_batch(struct call_site_join *join, struct batch *batch);

/* Adds the diagnostics about missing call sites to `status`. */
void call_site_join_add_status(const struct call_site_join *join, struct capture_status *status);
