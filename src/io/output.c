#include "io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "platform/file.h"
#include "platform/interrupt.h"

bool output_write_all(int descriptor, struct bytes data)
{
    while (data.size) {
        const ssize_t size = write(descriptor, data.data, data.size);
        if (size < 0 && errno != EINTR)
            return false;
        data = bytes_slice_from(data, (size_t)MAX(size, 0));
    }
    return true;
}

bool output_copy_file(int target, int source)
{
    uint8_t block[64 << 10];
    ssize_t size = 0;
    while ((size = read(source, block, sizeof block)) > 0)
        if (!output_write_all(target, (struct bytes){block, (size_t)size}))
            return false;
    return size == 0;
}

/* The temporary file is later copied to `path`, not renamed: dropping privileges may remove the
 * permission to rename, and a copy preserves the owner, mode and links of `path`. */
static FILE *open_temporary_file(const char *path)
{
    char *path_copy = memory_copy_string(path);
    const int descriptor = file_open_unnamed(dirname(path_copy));
    free(path_copy);
    return descriptor >= 0 ? fdopen(descriptor, "w+") : tmpfile();
}

static bool refers_to_file(int descriptor, const struct stat *file)
{
    struct stat status;
    return fstat(descriptor, &status) == 0 && status.st_dev == file->st_dev &&
           status.st_ino == file->st_ino;
}

static FILE *open_stream(struct output *output, const char *path)
{
    struct stat status;
    const bool exists = stat(path, &status) == 0;
    /* /dev/stdout may refer to a log that other processes append to. */
    if (exists && refers_to_file(STDOUT_FILENO, &status))
        return stdout;
    if (exists && refers_to_file(STDERR_FILENO, &status))
        return fdopen(dup(STDERR_FILENO), "w");
    const int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return NULL;
    if (!exists)
        output->created_path = realpath(path, NULL);
    if (!exists || !S_ISREG(status.st_mode))
        return fdopen(descriptor, "w");
    output->existing_file = fdopen(descriptor, "w");
    return open_temporary_file(path);
}

static void close_output(struct output *output)
{
    interrupt_set_cleanup_path(NULL);
    if (output->stream && output->stream != stdout)
        fclose(output->stream);
    if (output->existing_file)
        fclose(output->existing_file);
    free(output->created_path);
    *output = (struct output){0};
}

void output_discard(struct output *output)
{
    if (output->created_path)
        unlink(output->created_path);
    close_output(output);
}

static bool fail_with_errno(struct output *output, struct error *error)
{
    error_set(error, "cannot write to %s: %s", output->name, strerror(errno));
    output_discard(output);
    return false;
}

bool output_open(struct output *output, const char *path, struct error *error)
{
    *output = (struct output){.name = path ? path : "standard output"};
    output->stream = path ? open_stream(output, path) : stdout;
    interrupt_set_cleanup_path(output->created_path);
    return output->stream || fail_with_errno(output, error);
}

static bool flush_stream(FILE *stream)
{
    if (fflush(stream) != 0)
        return false;
    if (!ferror(stream))
        return true;
    /* An earlier write failed, possibly on another thread: repeat one to obtain errno. */
    if (write(fileno(stream), "\n", 1) >= 0)
        errno = EIO;
    return false;
}

static bool replace_content(int target, int source)
{
    const off_t size = lseek(source, 0, SEEK_END);
    return file_reserve_space(target, size) && lseek(source, 0, SEEK_SET) == 0 &&
           output_copy_file(target, source) && ftruncate(target, size) == 0;
}

bool output_commit(struct output *output, struct error *error)
{
    const int target = fileno(output->existing_file ? output->existing_file : output->stream);
    /* A network file system may report a failed write only when a descriptor is closed. */
    const bool written =
        flush_stream(output->stream) &&
        (!output->existing_file || replace_content(target, fileno(output->stream))) &&
        close(dup(target)) == 0;
    if (!written && errno != EPIPE)
        return fail_with_errno(output, error);
    close_output(output);
    return true;
}
