/* File operations that Linux does better than POSIX requires. Each has a portable fallback. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Requests read-ahead for a regular file, or a larger buffer for a pipe. */
void file_advise_sequential_read(int descriptor);

/* Opens an unnamed file in `directory` for reading and writing. Returns -1 if that fails or is
 * unsupported. */
int file_open_unnamed(const char *directory);

/* Allocates `size` bytes without changing the file's content or size. Returns false, with errno
 * set, only if the space is known to be unavailable. */
bool file_reserve_space(int descriptor, off_t size);
