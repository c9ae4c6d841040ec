#include "engine/session.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "attribution/process_lookup.h"
#include "attribution/saved_owners.h"
#include "base/memory.h"
#include "engine/capture_loop.h"
#include "engine/server_poller.h"
#include "platform/interrupt.h"
#include "platform/pages.h"
#include "platform/privileges.h"
#include "platform/thread.h"

/* In batches. A pipe can wait for the analyzer; a live source must be read during a snapshot. */
enum { FILE_QUEUE_SIZE = 14, LIVE_QUEUE_SIZE = 64 };

#define PROGRESS_INTERVAL (200 * MILLISECOND)

struct session {
    const struct session_options *options;
    const struct source_ops *source_ops;
    struct server_poller *poller;          /* NULL without --server */
    struct process_lookup *process_lookup; /* NULL without -i */
    struct saved_owners saved_owners;
    struct source_options source_options;
    struct idle_scheduler *scheduler; /* may be NULL */
    struct batch_queue *queue;
    struct capture_loop *loop;
    struct batch_consumer consumer;
    bool accepts_more; /* the consumer has not asked to stop */

    struct analyzer *analyzer; /* NULL with the caller's own consumer */
    /* A thread holds `fairness_mutex` while it waits for `analyzer_mutex`, so that a stream of
     * batches cannot starve a snapshot. */
    pthread_mutex_t analyzer_mutex, fairness_mutex;

    pthread_t producer_thread, consumer_thread;
    bool has_threads; /* started, and not yet joined */
    struct latch finished;
    atomic_uint_least64_t batch_count;
    bool input_failed;
    struct error input_error;
};

static void lock_analyzer(struct session *session)
{
    pthread_mutex_lock(&session->fairness_mutex);
    pthread_mutex_lock(&session->analyzer_mutex);
    pthread_mutex_unlock(&session->fairness_mutex);
}

static bool analyze_batch(void *context, const struct batch *batch)
{
    struct session *session = context;
    lock_analyzer(session);
    analyzer_consume_batch(session->analyzer, batch);
    pthread_mutex_unlock(&session->analyzer_mutex);
    return true;
}

static bool open_stages(struct session *session, struct error *error)
{
    const struct session_options *options = session->options;
    if (options->server_url) {
        session->poller = server_poller_open(options->server_url, &options->source,
                                             session->source_ops->is_live, error);
        if (!session->poller)
            return false;
    }
    struct decoder_options decoder_options = {.ports = options->source.ports,
                                              .port_count = options->source.port_count,
                                              .key_log_path = options->key_log_path};
    server_poller_configure_decoder(session->poller, &decoder_options);
    struct source_options *source = &session->source_options;
    *source = options->source;
    if (source->interface) {
        session->scheduler = idle_scheduler_start(LIVE_QUEUE_SIZE);
        batch_queue_set_progress(session->queue, idle_scheduler_get_progress(session->scheduler));
        session->process_lookup = process_lookup_start(error);
        if (!session->process_lookup)
            return false;
        decoder_options.observer =
            (struct connection_observer){session->process_lookup, process_lookup_request_process};
        source->owners = (struct owner_channel){session->process_lookup,
                                                .take_owner = process_lookup_take_owner};
    } else {
        decoder_options.observer =
            (struct connection_observer){&session->saved_owners, saved_owners_set_process};
        source->owners =
            (struct owner_channel){&session->saved_owners, .add_owner = saved_owners_add_owner};
    }
    session->loop = capture_loop_open(source, &decoder_options, session->queue, error);
    /* Without an invoker, root keeps its capabilities until its output files exist. */
    const bool has_invoker = privileges_get_invoker(&(struct user_ids){0});
    return session->loop &&
           (!session->source_ops->needs_privileges || !has_invoker || privileges_drop(error));
}

struct session *session_open(const struct session_options *options,
                             const struct batch_consumer *consumer, struct error *error)
{
    const struct source_ops *source_ops = source_find_ops(&options->source, error);
    if (!source_ops)
        return NULL;
    struct session *session = NEW(struct session);
    session->options = options;
    session->source_ops = source_ops;
    session->accepts_more = true;
    session->queue = batch_queue_create(source_ops->is_live ? LIVE_QUEUE_SIZE : FILE_QUEUE_SIZE);
    session->consumer =
        consumer ? *consumer : (struct batch_consumer){session, analyze_batch, NULL};
    pthread_mutex_init(&session->analyzer_mutex, NULL);
    pthread_mutex_init(&session->fairness_mutex, NULL);
    latch_init(&session->finished);
    if (!open_stages(session, error)) {
        session_free(session);
        return NULL;
    }
    if (consumer)
        capture_loop_enable_flushing(session->loop);
    else
        session->analyzer = analyzer_create(&options->settings);
    return session;
}

static void *run_producer(void *context)
{
    struct session *session = context;
    session->input_failed = !capture_loop_run(session->loop, &session->input_error);
    if (session->analyzer)
        server_poller_finish(session->poller);
    batch_queue_close(session->queue);
    return NULL;
}

static void consume_batch(void *context, struct batch *batch)
{
    struct session *session = context;
    const struct batch_consumer *consumer = &session->consumer;
    if (session->process_lookup)
        process_lookup_annotate_batch(session->process_lookup, batch);
    if (session->options->annotator.annotate_batch)
        session->options->annotator.annotate_batch(session->options->annotator.context, batch);
    session->accepts_more =
        session->accepts_more && consumer->consume_batch(consumer->context, batch);
    if (session->accepts_more && consumer->flush_output && batch_queue_is_empty(session->queue))
        session->accepts_more = consumer->flush_output(consumer->context);
    if (!session->accepts_more)
        session_request_stop(session);
    session->batch_count++;
}

static void *run_consumer(void *context)
{
    struct session *session = context;
    idle_scheduler_register_consumer(session->scheduler);
    for (struct batch *batch = NULL; (batch = batch_queue_pop_batch(session->queue, batch));)
        consume_batch(session, batch);
    latch_set(&session->finished);
    return NULL;
}

static bool start_threads(struct session *session, struct error *error)
{
    int error_number =
        thread_start(&session->consumer_thread, "respscope-batch", run_consumer, session);
    if (!error_number) {
        error_number =
            thread_start(&session->producer_thread, "respscope-read", run_producer, session);
        if (error_number) {
            batch_queue_close(session->queue);
            pthread_join(session->consumer_thread, NULL);
        }
    }
    session->has_threads = !error_number;
    return !error_number || error_set(error, "cannot start a thread: %s", strerror(error_number));
}

bool session_start(struct session *session, struct error *error)
{
    if (!capture_loop_create_files(session->loop, error) ||
        (session->source_ops->needs_privileges && !privileges_drop(error)))
        return false;
    if (session->analyzer) {
        struct capture_status status;
        session_get_status(session, &status);
        /* A regular file can wait, and one thread needs less CPU time than two. */
        if (!status.live && status.progress >= 0)
            batch_queue_bypass(session->queue, consume_batch, session);
        if (status.from_cluster)
            analyzer_set_server_features(session->analyzer,
                                         (struct server_features){.cluster = true});
        server_poller_start(session->poller, session->analyzer);
    }
    interrupt_install_handlers();
    return start_threads(session, error);
}

void session_request_stop(struct session *session)
{
    capture_loop_request_stop(session->loop);
}

static void show_progress_until_finished(struct session *session)
{
    const nanos start_time = clock_read(CLOCK_MONOTONIC);
    if (latch_wait(&session->finished, PROGRESS_INTERVAL))
        return;
    do {
        struct capture_status status;
        session_get_status(session, &status);
        session->options->show_progress(&status, clock_read(CLOCK_MONOTONIC) - start_time);
    } while (!latch_wait(&session->finished, PROGRESS_INTERVAL));
    session->options->show_progress(NULL, 0);
}

static void join_threads(struct session *session)
{
    if (!session->has_threads)
        return;
    pthread_join(session->consumer_thread, NULL);
    pthread_join(session->producer_thread, NULL);
    session->has_threads = false;
}

bool session_wait(struct session *session, struct error *error)
{
    if (session->options->show_progress)
        show_progress_until_finished(session);
    join_threads(session);
    if (session->input_failed)
        *error = session->input_error;
    return !session->input_failed;
}

void session_get_status(struct session *session, struct capture_status *status)
{
    const bool finished = session->finished.is_set; /* first, so that a finished status is final */
    capture_loop_get_status(session->loop, status);
    status->finished = finished;
    if (session->options->annotator.add_status)
        session->options->annotator.add_status(session->options->annotator.context, status);
}

struct snapshot *session_create_snapshot(struct session *session, enum snapshot_scope scope)
{
    struct capture_status status;
    session_get_status(session, &status);
    lock_analyzer(session);
    struct snapshot *snapshot = analyzer_create_snapshot(session->analyzer, &status, scope);
    pthread_mutex_unlock(&session->analyzer_mutex);
    server_poller_annotate_snapshot(session->poller, snapshot);
    return snapshot;
}

/* The reader of a feed does not call session_wait(), so an input error becomes a diagnostic. */
static struct snapshot *create_feed_snapshot(void *context, enum snapshot_scope scope)
{
    struct session *session = context;
    struct snapshot *snapshot = session_create_snapshot(session, scope);
    if (snapshot->capture_status.finished && session->input_failed)
        capture_status_add_diagnostic(&snapshot->capture_status, DIAGNOSTIC_WARNING, "input-failed",
                                      1, "%s", session->input_error.message);
    return snapshot;
}

static uint64_t get_feed_revision(void *context)
{
    const struct session *session = context;
    return capture_loop_get_revision(session->loop) + session->batch_count +
           session->finished.is_set;
}

struct snapshot_feed session_get_feed(struct session *session)
{
    capture_loop_enable_flushing(session->loop);
    return (struct snapshot_feed){session, create_feed_snapshot, get_feed_revision};
}

void session_free(struct session *session)
{
    if (!session)
        return;
    if (session->has_threads)
        session_request_stop(session);
    join_threads(session);
    if (session->analyzer)
        analyzer_free(session->analyzer);
    if (session->loop)
        capture_loop_free(session->loop);
    process_lookup_stop(session->process_lookup);
    idle_scheduler_stop(session->scheduler);
    saved_owners_free(&session->saved_owners);
    server_poller_close(session->poller);
    batch_queue_free(session->queue);
    latch_destroy(&session->finished);
    pthread_mutex_destroy(&session->fairness_mutex);
    pthread_mutex_destroy(&session->analyzer_mutex);
    free(session);
}

struct snapshot *session_wait_for_snapshot(struct session *session, struct error *error)
{
    bool succeeded = session_wait(session, error);
    struct capture_status status;
    session_get_status(session, &status);
    if (succeeded && interrupt_is_requested() && !status.live && status.progress >= 0)
        succeeded = error_set(error, "interrupted");
    interrupt_reset();
    pages_release_free();
    return succeeded ? session_create_snapshot(session, SCOPE_TOTAL) : NULL;
}

struct snapshot *session_analyze(const struct session_options *options, struct error *error)
{
    struct session *session = session_open(options, NULL, error);
    struct snapshot *snapshot =
        session && session_start(session, error) ? session_wait_for_snapshot(session, error) : NULL;
    session_free(session);
    return snapshot;
}
