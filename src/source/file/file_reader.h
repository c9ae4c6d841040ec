/* Detects the format of one file or pipe, and reads its packets. */
#pragma once

#include "io/input.h"
#include "source/file/file_format.h"

struct file_reader {
    const char *name; /* for error messages */
    struct input input;
    const struct file_format *format; /* NULL until detected, and for an empty file */
    struct file_parser parser;
    bool at_eof;    /* the rest of the file is in `input` */
    bool truncated; /* the file ends within a record */
};

/* Takes ownership of `descriptor`. `name` outlives the reader. */
struct file_reader *file_reader_create(int descriptor, const char *name);

/* With READ_MORE, `reader->parser` holds zero or more packets until the next call. Fails only if
 * the input has no known format. */
enum read_status file_reader_read(struct file_reader *reader, bool wait, struct error *error);

void file_reader_free(struct file_reader *reader);
