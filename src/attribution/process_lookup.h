/* Finds the local process and container of captured connections. A helper process searches /proc,
 * since that is slow and needs capabilities; it receives endpoints, and never any traffic. */
#pragma once

#include "base/error.h"
#include "model/batch.h"

struct process_lookup;

#ifdef HAVE_LIBCAP_NG

/* Call before privileges are dropped and threads start. */
struct process_lookup *process_lookup_start(struct error *error);

/* Starts the search for `connection`, and never blocks. Call it on the capture thread for every
 * connection, in the order of their CONNECTION_OPENED events. `context` is the lookup. */
void process_lookup_request_process(void *context, struct connection *connection);

/* Sets `connection.process` in the events of `batch`. Waits for a search until 250 ms after its
 * request. Call it on the consumer thread for every batch. */
void process_lookup_annotate_batch(struct process_lookup *lookup, struct batch *batch);

/* The `take_owner` of struct owner_channel. Call it on the capture thread. */
bool process_lookup_take_owner(void *context, struct connection_owner *owner);

/* Accepts NULL. */
void process_lookup_stop(struct process_lookup *lookup);

#else

#define process_lookup_start(error) NULL
#define process_lookup_request_process NULL
#define process_lookup_take_owner NULL
#define process_lookup_annotate_batch(lookup, batch) ((void)0)
#define process_lookup_stop(lookup) ((void)0)

#endif
