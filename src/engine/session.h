/* Connects the stages for one input: a producer thread reads and decodes, and a consumer thread
 * analyzes the batches. Call open, start, wait and free, in that order. */
#pragma once

#include "analyze/analyzer.h"
#include "model/batch.h"
#include "source/source.h"

struct session_options {
    struct source_options source;
    const char *key_log_path; /* --keylog, or NULL */
    const char *server_url;   /* --server, or NULL */
    struct settings settings;
    /* Optional. session_wait() calls it five times a second and, if it did, last with NULL. */
    void (*show_progress)(const struct capture_status *status, nanos elapsed);
    /* Optional. annotate_batch() runs on the consumer thread before each batch is consumed;
     * add_status() must be thread-safe. */
    struct {
        void *context;
        void (*annotate_batch)(void *context, struct batch *batch);
        void (*add_status)(void *context, struct capture_status *status);
    } annotator;
};

/* Replaces the analyzer. Both callbacks run on the consumer thread; returning false stops the
 * input, and no further call follows. */
struct batch_consumer {
    void *context;
    bool (*consume_batch)(void *context, const struct batch *batch);
    bool (*flush_output)(void *context); /* called when the queue is empty; may be NULL */
};

struct session;

/* Opens the source. If that needed privileges, the process then switches to the user behind sudo,
 * so that files created before session_start() are created as whoever ran the command. `consumer`
 * is NULL for the analyzer. `options` outlives the session. */
struct session *session_open(const struct session_options *options,
                             const struct batch_consumer *consumer, struct error *error);

/* Creates the file of -w, drops the remaining privileges and starts the threads. From then on
 * SIGINT, SIGTERM and SIGHUP stop the input. */
bool session_start(struct session *session, struct error *error);

/* Stops the input; what the kernel has buffered is still read. */
void session_request_stop(struct session *session);

/* Blocks until every batch is consumed. Returns false if the input failed. May be called again. */
bool session_wait(struct session *session, struct error *error);

/* Thread-safe, also after session_wait(). The last two need the analyzer. */
void session_get_status(struct session *session, struct capture_status *status);
struct snapshot *session_create_snapshot(struct session *session, enum snapshot_scope scope);
struct snapshot_feed session_get_feed(struct session *session);

/* Stops `session` if it is running. Accepts NULL. */
void session_free(struct session *session);

/* Waits and returns the final snapshot, which the caller frees. Consumes an interrupt: that is the
 * normal end of a live input or a pipe, and an error for regular files. */
struct snapshot *session_wait_for_snapshot(struct session *session, struct error *error);

/* Runs a whole session, and returns the result of session_wait_for_snapshot(). */
struct snapshot *session_analyze(const struct session_options *options, struct error *error);
