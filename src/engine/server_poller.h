/* --server: queries the server before, during and after a capture, and adds the results to the
 * decoder, the analyzer and the snapshots. Every function but server_poller_open() does nothing if
 * `poller` is NULL. */
#pragma once

#include "analyze/analyzer.h"
#include "decode/decoder.h"
#include "source/source.h"

struct server_poller;

#ifdef HAVE_HIREDIS

/* Call before the source opens; starts no thread. Fails only if `url` is malformed: any other error
 * becomes a diagnostic of the snapshots. `source` outlives the poller. */
struct server_poller *server_poller_open(const char *url, const struct source_options *source,
                                         bool is_live, struct error *error);

/* Adds the commands of the server's modules to `options`. `poller` outlives the decoder. */
void server_poller_configure_decoder(struct server_poller *poller, struct decoder_options *options);

/* Gives `analyzer` the server's features and client list, and starts polling if the source is live.
 * Call after the source has opened and before the first batch is analyzed. */
void server_poller_start(struct server_poller *poller, struct analyzer *analyzer);

/* Stops polling and queries a last time. Call once, when the input has ended. */
void server_poller_finish(struct server_poller *poller);

/* Adds the server's information and diagnostics to a new `snapshot`. Thread-safe. */
void server_poller_annotate_snapshot(struct server_poller *poller, struct snapshot *snapshot);

void server_poller_close(struct server_poller *poller);

#else

#define server_poller_open(url, source, is_live, error)                                            \
    (error_set(error, "--server needs hiredis, and respscope was built without it"), NULL)
#define server_poller_configure_decoder(poller, options) ((void)0)
#define server_poller_start(poller, analyzer) ((void)0)
#define server_poller_finish(poller) ((void)0)
#define server_poller_annotate_snapshot(poller, snapshot) ((void)0)
#define server_poller_close(poller) ((void)0)

#endif
