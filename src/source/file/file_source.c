#include "source/file/file_source.h"

#include <stdlib.h>

#include "base/memory.h"
#include "source/file/file_set.h"
#include "source/packet_processor.h"

enum { SPANS_PER_READ = 128 }; /* a few milliseconds of work */

/* The packets of a pipe may be out of order by this much. */
#define MAX_REORDERING (SECOND / 2)
/* The writer of a pipe receives the same Ctrl-C, and may still flush its buffer for this long. */
#define DRAIN_TIME (SECOND / 2)

struct file_source {
    struct source base;
    struct file_set *files;
    struct packet_processor processor;
    nanos open_time, stop_time; /* monotonic; `stop_time` is 0 until a stop is requested */
};

static bool close_source(struct source *base, struct error *error)
{
    struct file_source *source = (struct file_source *)base;
    const bool saved = packet_processor_close(&source->processor, error);
    if (source->files)
        file_set_free(source->files);
    free(source);
    return saved;
}

static bool init_processor(struct packet_processor *processor, const struct source_options *options,
                           struct error *error)
{
    if (!packet_processor_init(processor, options, error))
        return false;
    processor->time_range.duration = options->duration;
    if (options->filter)
        processor->filter = packet_filter_create(options->filter, error);
    return !options->filter || processor->filter;
}

static struct source *open_source(const struct source_options *options, struct error *error)
{
    struct file_source *source = NEW(struct file_source);
    if (init_processor(&source->processor, options, error))
        source->files = file_set_open(options->files, options->file_count, error);
    if (!source->files) {
        close_source(&source->base, error);
        return NULL;
    }
    source->open_time = clock_read(CLOCK_MONOTONIC);
    return &source->base;
}

static bool create_files(struct source *base, struct error *error)
{
    return packet_processor_create_file(&((struct file_source *)base)->processor, error);
}

/* Regular files are read to their end whatever the time range: packets may be in any order. */
static bool should_end(const struct file_source *source, bool is_idle)
{
    if (!file_set_has_pipe(source->files))
        return source->stop_time != 0;
    const struct time_range *range = &source->processor.time_range;
    const nanos now = clock_read(CLOCK_MONOTONIC);
    return source->processor.counters.last_out_of_range_time - MAX_REORDERING > range->to ||
           (is_idle && range->duration && now - source->open_time >= range->duration) ||
           (source->stop_time && now - source->stop_time > DRAIN_TIME);
}

static enum source_status read_input(struct source *base, const struct source_sink *sink,
                                     struct error *error)
{
    struct file_source *source = (struct file_source *)base;
    enum read_status status = READ_MORE;
    for (int i = 0; i < SPANS_PER_READ && status == READ_MORE; i++) {
        struct packet_span span;
        status = file_set_read(source->files, base->status == SOURCE_IDLE && i == 0, &span, error);
        if (span.count &&
            !packet_processor_process(&source->processor, span.packets, span.count, sink, error))
            status = READ_FAILED;
    }
    if (status == READ_FAILED)
        return SOURCE_FAILED;
    const bool ended = status == READ_END || should_end(source, status == READ_IDLE);
    if (status == READ_MORE && !ended)
        return SOURCE_MORE;
    packet_processor_flush(&source->processor);
    return ended ? SOURCE_END : SOURCE_IDLE;
}

static void request_stop(struct source *base)
{
    struct file_source *source = (struct file_source *)base;
    if (!source->stop_time)
        source->stop_time = clock_read(CLOCK_MONOTONIC);
}

static void get_status(struct source *base, struct capture_status *status)
{
    const struct file_source *source = (struct file_source *)base;
    file_set_get_status(source->files, status);
    if (status->finished && source->stop_time && status->progress >= 0 && status->progress < 1) {
        status->truncated = true;
        capture_status_add_diagnostic(status, DIAGNOSTIC_WARNING, "interrupted", 1,
                                      "Reading was interrupted after %s of the input.",
                                      format_percent(status->progress).text);
    }
    packet_processor_get_status(&source->processor, status);
}

const struct source_ops file_source_ops = {
    .open_source = open_source,
    .create_files = create_files,
    .read_input = read_input,
    .request_stop = request_stop,
    .get_status = get_status,
    .close_source = close_source,
};
