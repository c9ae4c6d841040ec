#include "source/source_reader.h"

#include "base/text.h"
#include "support/temp_directory.h"
#include "support/test.h"

/* Returns a NUL-terminated copy of `text`, and frees `text`. */
static const void *move_text(struct text *text)
{
    const struct bytes copy = JOIN(text_get_bytes(text));
    text_free(text);
    return copy.data;
}

const char *write_input(const char *name, struct bytes contents)
{
    return temp_write_bytes(name, contents.data, contents.size);
}

struct collector {
    struct text segments, key_log, monitor_text;
    segment_classifier *classify;
};

static enum flow_protocol collect_segment(void *context, const struct segment *segment)
{
    struct collector *collector = context;
    struct segment copy = *segment;
    copy.payload = JOIN({segment->payload, segment->captured}).data;
    text_add_bytes(&collector->segments, &copy, sizeof copy);
    return collector->classify ? collector->classify(segment) : FLOW_REDIS;
}

static void collect_key_log(void *context, struct bytes text)
{
    text_add_bytes(&((struct collector *)context)->key_log, text.data, text.size);
}

static void collect_monitor_text(void *context, struct bytes text)
{
    text_add_bytes(&((struct collector *)context)->monitor_text, text.data, text.size);
}

struct read_result read_source(struct source_options options, segment_classifier *classify)
{
    struct collector collector = {.classify = classify};
    const struct source_sink sink = {
        &collector, collect_segment, collect_key_log, collect_monitor_text, NULL, {0}};
    struct read_result result = {0};
    struct error error;
    struct source *source = source_open(&options, &error);
    enum source_status status =
        source && source_create_files(source, &error) ? SOURCE_MORE : SOURCE_FAILED;
    while (status == SOURCE_MORE || status == SOURCE_IDLE)
        status = source_read(source, &sink, &error);
    if (source)
        source_get_status(source, &result.status);
    if ((source && !source_close(source, &error)) || status == SOURCE_FAILED)
        result.error = test_printf("%s", error.message);
    result.segment_count = collector.segments.size / sizeof(struct segment);
    result.segments = (void *)move_text(&collector.segments);
    result.key_log = move_text(&collector.key_log);
    result.monitor_text = move_text(&collector.monitor_text);
    return result;
}

struct read_result read_with_options(struct bytes contents, struct source_options options)
{
    const char *path = write_input("input", contents);
    options.files = &path;
    options.file_count = 1;
    return read_source(options, NULL);
}

struct read_result read_bytes(struct bytes contents)
{
    return read_with_options(contents, (struct source_options){0});
}

const char *get_diagnostic(const struct read_result *result, const char *code)
{
    for (size_t i = 0; i < result->status.diagnostic_count; i++)
        if (strcmp(result->status.diagnostics[i].code, code) == 0)
            return result->status.diagnostics[i].text;
    return "";
}

void assert_requests(const struct read_result *result, uint32_t first, size_t count)
{
    ck_assert_pstr_eq(result->error, NULL);
    ck_assert_uint_eq(result->segment_count, count);
    for (size_t i = 0; i < count; i++) {
        const struct segment *segment = &result->segments[i];
        if (segment->sequence != first + i || segment->length != strlen(REQUEST) ||
            strcmp((const char *)segment->payload, REQUEST) != 0)
            ck_abort_msg("segment %zu has number %u and %u bytes", i, segment->sequence,
                         segment->length);
    }
}
