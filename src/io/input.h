/* Buffered reading of a file or pipe. Compressed data is decompressed, and UTF-16 with a byte order
 * mark is converted to UTF-8. */
#pragma once

#include <iconv.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/text.h"

enum { READ_TIMEOUT_MS = 100 }; /* the longest that one read blocks */

enum read_status {
    READ_MORE,
    READ_IDLE, /* no input is available now */
    READ_END,
    READ_FAILED,
};

enum input_encoding { ENCODING_UNKNOWN, ENCODING_RAW, ENCODING_UTF16 };

struct input {
    int descriptor;
    bool may_block;
    struct decompressor *decompressor;
    enum input_encoding encoding;
    iconv_t converter;     /* for ENCODING_UTF16 */
    struct text undecoded; /* read, but not yet in `buffer` */
    struct text buffer;
    size_t position;    /* of the first unread byte in `buffer`; the caller advances it */
    uint64_t offset;    /* bytes read from `descriptor` */
    struct error error; /* why the input ended early; an empty message if it did not */
};

/* Takes ownership of `descriptor`. */
void input_open(struct input *input, int descriptor);

/* Reads one block, which may move the unread bytes. With `wait`, blocks for up to READ_TIMEOUT_MS.
 * Never returns READ_FAILED: a failure sets `input->error` and returns READ_END. */
enum read_status input_fill(struct input *input, bool wait);

/* Blocks until at least `size` bytes are unread or the input ends. Returns the unread bytes, which
 * are followed by a NUL. */
struct bytes input_fill_to(struct input *input, size_t size);

static inline struct bytes input_get_unread(const struct input *input)
{
    return bytes_slice_from(text_get_bytes(&input->buffer), input->position);
}

/* Returns the number of bytes read from the file, before decompression. */
uint64_t input_get_offset(const struct input *input);

void input_close(struct input *input);
