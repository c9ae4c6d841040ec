#include "io/input.h"

#include <errno.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/decompressor.h"
#include "platform/file.h"

enum { BLOCK_SIZE = 256 << 10 }; /* small enough to stay in the CPU cache until it is parsed */

static void set_descriptor(struct input *input, int descriptor)
{
    struct stat status;
    input->descriptor = descriptor;
    input->may_block = fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode);
    file_advise_sequential_read(descriptor);
}

void input_open(struct input *input, int descriptor)
{
    *input = (struct input){0};
    text_reserve(&input->buffer, 0);
    set_descriptor(input, descriptor);
}

static bool start_decompressor(struct input *input)
{
    int descriptor = -1;
    input->decompressor = decompressor_start(text_get_bytes(&input->undecoded), input->descriptor,
                                             &descriptor, &input->error);
    if (input->decompressor)
        set_descriptor(input, descriptor);
    input->undecoded.size = 0;
    return input->decompressor != NULL;
}

static bool select_encoding(struct input *input)
{
    const struct bytes prefix = text_get_bytes(&input->undecoded);
    if (!bytes_has_prefix(prefix, "\xff\xfe") && !bytes_has_prefix(prefix, "\xfe\xff")) {
        text_add_bytes(&input->buffer, prefix.data, prefix.size);
        text_free(&input->undecoded);
        input->encoding = ENCODING_RAW;
        return true;
    }
    input->converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)input->converter == -1)
        return error_set(&input->error, "cannot decode UTF-16: %s", strerror(errno));
    input->encoding = ENCODING_UTF16;
    return true;
}

/* A character that the end of the block splits stays in `undecoded`. */
static bool convert_utf16(struct input *input, bool at_end)
{
    char *source = input->undecoded.data;
    size_t capacity = 2 * input->undecoded.size;
    char *target = text_reserve(&input->buffer, capacity);
    const bool converted =
        iconv(input->converter, &source, &input->undecoded.size, &target, &capacity) != (size_t)-1;
    const bool valid = converted || (errno == EINVAL && !at_end);
    input->buffer.size = (size_t)(target - input->buffer.data);
    memmove(input->undecoded.data, source, input->undecoded.size);
    return valid || *input->error.message || error_set(&input->error, "invalid UTF-16 text");
}

/* Moves bytes from `undecoded` to `buffer`, once there are enough to detect the encoding. */
static bool decode_block(struct input *input, bool at_end)
{
    if (input->encoding == ENCODING_UNKNOWN) {
        if (input->undecoded.size < COMPRESSION_MAGIC_SIZE && !at_end)
            return true;
        if (!at_end && !input->decompressor &&
            decompressor_accepts(text_get_bytes(&input->undecoded)))
            return start_decompressor(input);
        if (!select_encoding(input))
            return false;
    }
    return input->encoding == ENCODING_RAW || convert_utf16(input, at_end);
}

/* The unread bytes move only once as many have been consumed, which keeps large records linear. */
static void compact_buffer(struct input *input)
{
    const struct bytes unread = input_get_unread(input);
    if (input->position < unread.size)
        return;
    memcpy(input->buffer.data, unread.data, unread.size);
    input->buffer.size = unread.size;
    input->position = 0;
}

enum read_status input_fill(struct input *input, bool wait)
{
    struct pollfd readable = {.fd = input->descriptor, .events = POLLIN};
    /* Wait 1 ms even without `wait`: a decompressor soon has more, and READ_IDLE causes a flush. */
    if (input->may_block && poll(&readable, 1, wait ? READ_TIMEOUT_MS : 1) <= 0)
        return READ_IDLE;
    compact_buffer(input);
    struct text *target = input->encoding == ENCODING_RAW ? &input->buffer : &input->undecoded;
    const ssize_t size = read(input->descriptor, text_reserve(target, BLOCK_SIZE), BLOCK_SIZE);
    if (size > 0) {
        target->size += (size_t)size;
        input->offset += (uint64_t)size;
    } else if (size < 0 && (errno == EAGAIN || errno == EINTR)) {
        return READ_IDLE;
    } else if (size < 0) {
        error_set(&input->error, "%s", strerror(errno));
    } else if (input->decompressor) {
        decompressor_get_result(input->decompressor, &input->error);
    }
    return decode_block(input, size <= 0) && size > 0 ? READ_MORE : READ_END;
}

struct bytes input_fill_to(struct input *input, size_t size)
{
    while (input_get_unread(input).size < size && !*input->error.message &&
           input_fill(input, true) != READ_END)
        continue;
    text_get_string(&input->buffer);
    return input_get_unread(input);
}

uint64_t input_get_offset(const struct input *input)
{
    return input->decompressor ? decompressor_get_offset(input->decompressor) : input->offset;
}

void input_close(struct input *input)
{
    close(input->descriptor);
    if (input->decompressor)
        decompressor_free(input->decompressor);
    if (input->encoding == ENCODING_UTF16)
        iconv_close(input->converter);
    text_free(&input->undecoded);
    text_free(&input->buffer);
}
