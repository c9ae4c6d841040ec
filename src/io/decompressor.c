#include "io/decompressor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "base/memory.h"
#include "io/output.h"
#include "platform/thread.h"

enum { BLOCK_SIZE = 64 << 10 };

#define GZIP_MAGIC "\x1f\x8b"

struct decompressor {
    pthread_t thread;
    int input_descriptor, output_descriptor;
    uint8_t *block;
    size_t prefix_size; /* bytes in `block` that read_block() has yet to return */
    _Atomic uint64_t offset;
    atomic_bool failed; /* set after `error` */
    struct error error;
};

bool decompressor_accepts(struct bytes prefix)
{
    static const char *const magics[] = {
        GZIP_MAGIC,
        "\x28\xb5\x2f\xfd", /* zstd */
        "\x50\x2a\x4d\x18", /* zstd's skippable frame, written first by pzstd */
        "\xfd\x37\x7a\x58", /* xz */
        "\x04\x22\x4d\x18",
        "\x02\x21\x4c\x18", /* lz4, and its legacy format */
        "BZh",
    };
    for (size_t i = 0; i < COUNT_OF(magics); i++)
        if (bytes_has_prefix(prefix, magics[i]))
            return true;
    return false;
}

/* Reads into `block`. Fails as soon as the reader has closed the output pipe. */
static ssize_t read_block(struct decompressor *decompressor)
{
    ssize_t size = (ssize_t)decompressor->prefix_size;
    for (bool retry = size == 0; retry; retry = size < 0 && errno == EAGAIN) {
        struct pollfd descriptors[] = {{.fd = decompressor->input_descriptor, .events = POLLIN},
                                       {.fd = decompressor->output_descriptor}};
        if (poll(descriptors, COUNT_OF(descriptors), -1) < 0 || descriptors[1].revents)
            return -1;
        size = read(decompressor->input_descriptor, decompressor->block, BLOCK_SIZE);
    }
    decompressor->prefix_size = 0;
    decompressor->offset += (uint64_t)MAX(size, 0);
    return size;
}

/* libarchive also reads gzip, but loses the last 64 KiB of a truncated file and buffers as much of
 * a slow pipe. */
static bool decompress_gzip(struct decompressor *decompressor, z_stream *stream)
{
    enum { EXPECT_GZIP_HEADER = 16 };
    struct error *error = &decompressor->error;
    uint8_t output[BLOCK_SIZE];
    int status = inflateInit2(stream, MAX_WBITS + EXPECT_GZIP_HEADER);
    while (status == Z_OK || status == Z_BUF_ERROR || status == Z_STREAM_END) {
        if (stream->avail_in == 0 && status != Z_OK) {
            const ssize_t size = read_block(decompressor);
            if (size <= 0)
                return (size == 0 && status == Z_STREAM_END) ||
                       error_set(error, "%s", size ? strerror(errno) : "the gzip data ends early");
            stream->next_in = decompressor->block;
            stream->avail_in = (uInt)size;
        }
        if (status == Z_STREAM_END) /* another gzip member follows */
            inflateReset(stream);
        stream->next_out = output;
        stream->avail_out = sizeof output;
        status = inflate(stream, Z_NO_FLUSH);
        if (!output_write_all(decompressor->output_descriptor,
                              (struct bytes){output, sizeof output - stream->avail_out}))
            return error_set(error, "%s", strerror(errno));
    }
    return error_set(error, "bad gzip data (%s)", stream->msg ? stream->msg : zError(status));
}

#ifdef HAVE_LIBARCHIVE

#include <archive.h>

static la_ssize_t read_archive_block(struct archive *archive, void *context, const void **block)
{
    struct decompressor *decompressor = context;
    const ssize_t size = read_block(decompressor);
    if (size < 0)
        archive_set_error(archive, errno, "%s", strerror(errno));
    *block = decompressor->block;
    return size;
}

static bool decompress_with_libarchive(struct decompressor *decompressor)
{
    struct archive *archive = archive_read_new();
    archive_read_support_filter_zstd(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_lz4(archive);
    archive_read_support_filter_bzip2(archive);
    archive_read_support_format_raw(archive);
    archive_read_support_format_empty(archive);

    struct archive_entry *entry = NULL;
    int status = archive_read_open(archive, decompressor, NULL, read_archive_block, NULL);
    if (status == ARCHIVE_OK)
        status = archive_read_next_header(archive, &entry);
    if (status == ARCHIVE_OK)
        status = archive_read_data_into_fd(archive, decompressor->output_descriptor);
    if (status < ARCHIVE_OK) {
        const char *cause = archive_error_string(archive);
        error_set(&decompressor->error, "%s", cause ? cause : "corrupt compressed data");
    }
    archive_read_free(archive);
    return status >= ARCHIVE_OK;
}

#else

static bool decompress_with_libarchive(struct decompressor *decompressor)
{
    return error_set(&decompressor->error,
                     "zstd, xz, lz4 and bzip2 need libarchive, and respscope was built without it");
}

#endif

static void *run_decompressor(void *context)
{
    struct decompressor *decompressor = context;
    if (bytes_has_prefix((struct bytes){decompressor->block, decompressor->prefix_size},
                         GZIP_MAGIC)) {
        z_stream stream = {0};
        decompressor->failed = !decompress_gzip(decompressor, &stream);
        inflateEnd(&stream);
    } else {
        decompressor->failed = !decompress_with_libarchive(decompressor);
    }
    close(decompressor->output_descriptor);
    return NULL;
}

struct decompressor *decompressor_start(struct bytes prefix, int input_descriptor,
                                        int *output_descriptor, struct error *error)
{
    int pipe_ends[2];
    if (pipe(pipe_ends) != 0) {
        error_set(error, "cannot start decompression: %s", strerror(errno));
        return NULL;
    }
    fcntl(pipe_ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(pipe_ends[1], F_SETFD, FD_CLOEXEC);
    struct decompressor *decompressor = NEW(struct decompressor);
    decompressor->input_descriptor = input_descriptor;
    decompressor->output_descriptor = pipe_ends[1];
    decompressor->block = memory_resize(NULL, MAX(prefix.size, BLOCK_SIZE), 1);
    decompressor->prefix_size = prefix.size;
    memcpy(decompressor->block, prefix.data, prefix.size);
    const int error_number =
        thread_start(&decompressor->thread, "respscope-unzip", run_decompressor, decompressor);
    if (error_number) {
        error_set(error, "cannot start decompression: %s", strerror(error_number));
        close(pipe_ends[0]);
        close(pipe_ends[1]);
        free(decompressor->block);
        free(decompressor);
        return NULL;
    }
    *output_descriptor = pipe_ends[0];
    return decompressor;
}

uint64_t decompressor_get_offset(const struct decompressor *decompressor)
{
    return decompressor->offset;
}

bool decompressor_get_result(const struct decompressor *decompressor, struct error *error)
{
    return !decompressor->failed || error_set(error, "%s", decompressor->error.message);
}

void decompressor_free(struct decompressor *decompressor)
{
    pthread_join(decompressor->thread, NULL);
    close(decompressor->input_descriptor);
    free(decompressor->block);
    free(decompressor);
}
