/* Standard output or an output file. An existing file keeps its content until output_commit(). */
#pragma once

#include <stdio.h>

#include "base/bytes.h"
#include "base/error.h"

struct output {
    FILE *stream;
    const char *name;    /* for error messages */
    char *created_path;  /* the file's real path, if output_open() created the file */
    FILE *existing_file; /* the file, if it existed; `stream` is then a temporary file */
};

/* Opens `path`, or standard output if `path` is NULL. */
bool output_open(struct output *output, const char *path, struct error *error);

/* Closes `output`. Returns false if any write failed, except with EPIPE. */
bool output_commit(struct output *output, struct error *error);

/* Closes `output`, and leaves its file as it was before output_open(). */
void output_discard(struct output *output);

/* Returns false, with errno set, unless all of `data` was written. */
bool output_write_all(int descriptor, struct bytes data);

/* Copies the rest of `source` to `target`. Returns false, with errno set, on failure. */
bool output_copy_file(int target, int source);
