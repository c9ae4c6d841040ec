/* Turns byte streams and MONITOR output into batches of exchanges. */
#pragma once

#include "base/error.h"
#include "model/batch.h"
#include "model/byte_stream.h"
#include "model/capture_status.h"

struct decoder_options {
    const uint16_t *ports; /* of Redis servers; with none, Redis is recognized by content */
    size_t port_count;
    const char *key_log_path;
    /* A server's module commands, in addition to the built-in table. */
    const struct command *extra_commands;
    size_t extra_command_count;
    struct connection_observer observer;
};

struct decoder;

/* Returns NULL and sets `error` if `options->key_log_path` cannot be opened. */
struct decoder *decoder_create(const struct decoder_options *options, struct batch_sink sink,
                               struct error *error);

/* Returns the interface through which a flow table or another producer feeds `decoder`. */
struct stream_consumer decoder_get_stream_consumer(struct decoder *decoder);

/* `key_log` is complete lines in the SSLKEYLOGFILE format. */
void decoder_add_key_log(struct decoder *decoder, struct bytes key_log);

/* `text` may end anywhere, even within a line. */
void decoder_add_monitor_text(struct decoder *decoder, struct bytes text);

/* Passes the completed exchanges to the sink without waiting for a full batch. */
void decoder_flush(struct decoder *decoder);

/* Call at the end of the input, after the producer has closed all streams. Flushes. */
void decoder_finish(struct decoder *decoder);

/* Adds the decoder's counters and diagnostics to `status`. */
void decoder_get_status(const struct decoder *decoder, struct capture_status *status);

/* The decoder owns the `command` of exchanges outside the built-in table, so destroy it after
 * everything that holds exchanges. Accepts NULL. */
void decoder_destroy(struct decoder *decoder);
