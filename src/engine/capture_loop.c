#include "engine/capture_loop.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/memory.h"
#include "platform/interrupt.h"
#include "tcp/flow_table.h"

/* How often batches and the status are published, while the source is idle and while it is not. */
#define IDLE_PUBLISH_INTERVAL (20 * MILLISECOND)
#define BUSY_PUBLISH_INTERVAL (100 * MILLISECOND)

struct capture_loop {
    struct source *source; /* NULL once closed */
    struct flow_table *flows;
    struct decoder *decoder;
    struct batch_queue *queue;
    atomic_bool flushing_enabled, stop_requested;

    pthread_mutex_t status_mutex;
    struct capture_status status;
    atomic_uint_least64_t revision;
};

static enum flow_protocol forward_segment(void *context, const struct segment *segment)
{
    return flow_table_add_segment(((struct capture_loop *)context)->flows, segment);
}

static void forward_ports(void *context, uint16_t port, uint16_t other_port)
{
    flow_table_prefetch_flow(((struct capture_loop *)context)->flows, port, other_port);
}

static void forward_key_log(void *context, struct bytes key_log)
{
    decoder_add_key_log(((struct capture_loop *)context)->decoder, key_log);
}

static void forward_monitor_text(void *context, struct bytes text)
{
    decoder_add_monitor_text(((struct capture_loop *)context)->decoder, text);
}

static void publish_status(struct capture_loop *loop)
{
    struct capture_status status = {0};
    source_get_status(loop->source, &status);
    decoder_get_status(loop->decoder, &status);
    flow_table_get_status(loop->flows, &status);

    const struct capture_status *previous = &loop->status;
    const bool changed = status.packets != previous->packets || status.bytes != previous->bytes ||
                         status.dropped != previous->dropped ||
                         status.diagnostic_count != previous->diagnostic_count;
    pthread_mutex_lock(&loop->status_mutex);
    loop->status = status;
    pthread_mutex_unlock(&loop->status_mutex);
    loop->revision += changed;
}

struct capture_loop *capture_loop_open(const struct source_options *source_options,
                                       const struct decoder_options *decoder_options,
                                       struct batch_queue *queue, struct error *error)
{
    struct capture_loop *loop = NEW(struct capture_loop);
    loop->queue = queue;
    pthread_mutex_init(&loop->status_mutex, NULL);
    loop->decoder = decoder_create(decoder_options, batch_queue_get_sink(queue), error);
    if (loop->decoder) {
        loop->flows = flow_table_create(decoder_get_stream_consumer(loop->decoder));
        loop->source = source_open(source_options, error);
    }
    if (!loop->source) {
        capture_loop_free(loop);
        return NULL;
    }
    publish_status(loop);
    return loop;
}

bool capture_loop_create_files(struct capture_loop *loop, struct error *error)
{
    return source_create_files(loop->source, error);
}

static void publish_batches(struct capture_loop *loop, bool is_idle)
{
    /* A flush finalizes pairings that later packets could still correct, so it is opt-in. While the
     * consumer lags, it would only fill the queue with small batches. */
    if (loop->flushing_enabled && (is_idle || loop->status.live) &&
        batch_queue_is_empty(loop->queue))
        decoder_flush(loop->decoder);
    batch_queue_wake_consumer(loop->queue);
}

bool capture_loop_run(struct capture_loop *loop, struct error *error)
{
    const struct source_sink sink = {loop,
                                     forward_segment,
                                     forward_key_log,
                                     forward_monitor_text,
                                     forward_ports,
                                     decoder_get_stream_consumer(loop->decoder)};
    nanos publish_time = clock_read(CLOCK_MONOTONIC);
    enum source_status status = SOURCE_MORE;
    while (status == SOURCE_MORE || status == SOURCE_IDLE) {
        const bool is_idle = status == SOURCE_IDLE;
        const nanos now = clock_read(CLOCK_MONOTONIC);
        if (now - publish_time >= (is_idle ? IDLE_PUBLISH_INTERVAL : BUSY_PUBLISH_INTERVAL)) {
            publish_batches(loop, is_idle);
            publish_status(loop);
            publish_time = now;
        }
        if (loop->stop_requested || interrupt_is_requested())
            source_request_stop(loop->source);
        status = source_read(loop->source, &sink, error);
    }
    flow_table_finish(loop->flows);
    decoder_finish(loop->decoder);
    publish_status(loop);
    /* A read error takes precedence over an error in closing. */
    const bool closed =
        source_close(loop->source, status == SOURCE_END ? error : &(struct error){0});
    loop->source = NULL;
    return closed && status == SOURCE_END;
}

void capture_loop_enable_flushing(struct capture_loop *loop)
{
    loop->flushing_enabled = true;
}

void capture_loop_request_stop(struct capture_loop *loop)
{
    loop->stop_requested = true;
}

void capture_loop_get_status(struct capture_loop *loop, struct capture_status *status)
{
    pthread_mutex_lock(&loop->status_mutex);
    *status = loop->status;
    pthread_mutex_unlock(&loop->status_mutex);
}

uint64_t capture_loop_get_revision(const struct capture_loop *loop)
{
    return loop->revision;
}

void capture_loop_free(struct capture_loop *loop)
{
    if (loop->source)
        source_close(loop->source, &(struct error){0});
    flow_table_destroy(loop->flows);
    decoder_destroy(loop->decoder);
    pthread_mutex_destroy(&loop->status_mutex);
    free(loop);
}
