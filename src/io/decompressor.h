/* Decompresses a file or pipe into a pipe. It runs on its own thread, so that decompression
 * overlaps with decoding and a stalled writer never blocks the reader. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

enum { COMPRESSION_MAGIC_SIZE = 4 };

struct decompressor;

/* Returns true if `prefix` starts like gzip, zstd, xz, lz4 or bzip2 data. */
bool decompressor_accepts(struct bytes prefix);

/* `prefix` holds the bytes already read from `input_descriptor`. On success, takes ownership of
 * `input_descriptor` and sets `*output_descriptor` to the read end of the pipe. */
struct decompressor *decompressor_start(struct bytes prefix, int input_descriptor,
                                        int *output_descriptor, struct error *error);

/* Returns the number of compressed bytes read so far. */
uint64_t decompressor_get_offset(const struct decompressor *decompressor);

/* Call at the end of the pipe. Returns false if the compressed data was corrupt or truncated. */
bool decompressor_get_result(const struct decompressor *decompressor, struct error *error);

/* Close the output descriptor first. */
void decompressor_free(struct decompressor *decompressor);
