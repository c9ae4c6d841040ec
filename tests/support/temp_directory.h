/* Files for one test, in a directory that is removed when the test program exits. Every string that
 * tests/support returns is valid until the test ends, and must not be freed. */
#pragma once

#include <stddef.h>

#include "base/macros.h"

char *test_printf(const char *format, ...) PRINTF_LIKE(1, 2);

/* Returns the path of `name` in the test's directory. */
const char *temp_get_path(const char *name);
/* Both return the file's path. */
const char *temp_write_file(const char *name, const char *text);
const char *temp_write_bytes(const char *name, const void *data, size_t size);

/* Returns the absolute path of a file in the source tree, such as "doc/tui.md". */
const char *get_source_path(const char *relative);
/* Returns the path of samples/`name`.pcap.gz. */
const char *get_sample_path(const char *name);

/* Returns the contents of `path`, NUL-terminated. `size` may be NULL. */
char *file_read(const char *path, size_t *size);

/* For main(). */
void temp_create_directory(void);
void temp_remove_directory(void);
