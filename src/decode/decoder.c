#include "decode/decoder.h"

#include <stdlib.h>

#include "base/memory.h"
#include "decode/detect/detector.h"
#include "decode/monitor/reader.h"

struct decoder {
    struct pairing_context context;
    struct detector detector;
    struct monitor_reader *monitor; /* NULL until MONITOR text is added */
};

struct decoder *decoder_create(const struct decoder_options *options, struct batch_sink sink,
                               struct error *error)
{
    struct decoder *decoder = NEW(struct decoder);
    struct pairing_context *context = &decoder->context;
    struct detector *detector = &decoder->detector;
    detector->tls = tls_decoder_create(context, options->key_log_path, error);
    if (!detector->tls) {
        free(decoder);
        return NULL;
    }
    catalog_init(&context->catalog, options->extra_commands, options->extra_command_count);
    batch_writer_init(&context->writer, sink);
    context->writer.observer = options->observer;
    detector->context = context;
    detector->port_count = options->port_count;
    if (options->port_count)
        detector->ports = arena_copy_bytes(&context->catalog.arena, options->ports,
                                           options->port_count * sizeof *options->ports);
    return decoder;
}

static void set_time(void *context, nanos now)
{
    struct batch_writer *writer = &((struct decoder *)context)->context.writer;
    if (UNLIKELY(writer->deferred.count))
        batch_writer_advance_time(writer, now);
    else
        writer->now = now;
}

static void open_stream(void *context, struct byte_stream *stream)
{
    detector_open_stream(&((struct decoder *)context)->detector, stream);
}

static bool retry_stream(void *context, struct bytes data, uint64_t skipped_bytes)
{
    return detector_retry_stream(&((struct decoder *)context)->detector, data, skipped_bytes);
}

struct stream_consumer decoder_get_stream_consumer(struct decoder *decoder)
{
    return (struct stream_consumer){decoder, set_time, open_stream, retry_stream};
}

void decoder_add_key_log(struct decoder *decoder, struct bytes key_log)
{
    tls_decoder_add_key_log(decoder->detector.tls, key_log);
}

void decoder_add_monitor_text(struct decoder *decoder, struct bytes text)
{
    if (!decoder->monitor)
        decoder->monitor =
            monitor_reader_create(&decoder->context.writer, &decoder->context.catalog);
    monitor_reader_add_text(decoder->monitor, text);
}

void decoder_flush(struct decoder *decoder)
{
    if (decoder->monitor)
        monitor_reader_flush(decoder->monitor);
    batch_writer_flush(&decoder->context.writer);
}

void decoder_finish(struct decoder *decoder)
{

    if (decoder->monitor)
        monitor_reader_finish(decoder->monitor);
    decoder_flush(decoder);
}

void decoder_get_status(const struct decoder *decoder, struct capture_status *status)
{
    const struct pairing_context *context = &decoder->context;
    struct loss_counters losses = context->losses;
    losses.unpaired_commands += context->writer.revoked_reply_count;
    losses.unlisted_commands = context->catalog.unlisted_count;
    tls_decoder_get_status(decoder->detector.tls, status);
    loss_counters_get_status(&losses, status);
    if (decoder->monitor)
        monitor_reader_get_status(decoder->monitor, status);
}

void decoder_destroy(struct decoder *decoder)
{
    if (!decoder)
        return;

    if (decoder->monitor)
        monitor_reader_destroy(decoder->monitor);
    tls_decoder_destroy(decoder->detector.tls);
    batch_writer_free(&decoder->context.writer);
    buffer_pool_free(&decoder->context.buffers.pool);
    catalog_free(&decoder->context.catalog);
    free(decoder);
}
