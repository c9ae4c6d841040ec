/* Fuzzes capture files and MONITOR logs through the file source. The input is read together with a
 * copy of its first half, which covers merging and truncated files too. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/hash.h"
#include "source/file/file_format.h"
#include "source/source.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void hash_text(void *context, struct bytes text)
{
    *(uint64_t *)context += hash_bytes(text.data, text.size);
}

static enum flow_protocol check_segment(void *context, const struct segment *segment)
{
    if (segment->captured > segment->length || segment->time < 0)
        abort();
    hash_text(context, (struct bytes){segment->payload, segment->captured});
    return (enum flow_protocol)(segment->sequence % 3);
}

static int create_memory_file(const uint8_t *data, size_t size, struct label *path)
{
    const int descriptor = memfd_create("capture", 0);
    if (write(descriptor, data, size) != (ssize_t)size)
        abort();
    snprintf(path->text, sizeof path->text, "/proc/self/fd/%d", descriptor);
    return descriptor;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Any other input would only exercise libarchive. */
    const struct bytes half = {data, size / 2};
    const bool is_capture = pcap_format.detect_format(half) == FORMAT_MATCH ||
                            pcapng_format.detect_format(half) == FORMAT_MATCH;
    if (!is_capture && monitor_format.detect_format(half) != FORMAT_MATCH)
        return 0;

    struct label paths[2];
    const int whole = create_memory_file(data, size, &paths[0]);
    const int part = create_memory_file(half.data, half.size, &paths[1]);
    const struct source_options options = {.files = (const char *[]){paths[0].text, paths[1].text},
                                           .file_count = 1 + size % 2,
                                           .from = size % 5 ? NULL : "00:00Z",
                                           .to = size % 7 ? NULL : "+1s",
                                           .save_path = is_capture ? "/dev/null" : NULL};
    uint64_t digest = 0;
    const struct source_sink sink = {&digest, check_segment, hash_text, hash_text, NULL, {0}};
    struct error error;
    struct source *source = source_open(&options, &error);
    if (source) {
        const bool has_files = source_create_files(source, &error);
        while (has_files && source_read(source, &sink, &error) == SOURCE_MORE)
            continue;
        source_get_status(source, &(struct capture_status){0});
        source_close(source, &error);
    }
    close(whole);
    close(part);
    return 0;
}
