/* Finds the OpenSSL functions in a shared library or an executable. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum ssl_function {
    SSL_FUNCTION_READ,
    SSL_FUNCTION_WRITE,
    SSL_FUNCTION_READ_EX,
    SSL_FUNCTION_WRITE_EX,
    SSL_FUNCTION_FREE,
    SSL_FUNCTION_COUNT,
};

/* Sets `offsets` to the offset in the ELF file `descriptor` at which to probe each function, or to
 * 0 if it is undefined or another probe covers it. Returns true if it defines SSL_read() and
 * SSL_write(). */
bool ssl_symbols_find_offsets(int descriptor, uint64_t offsets[SSL_FUNCTION_COUNT]);
