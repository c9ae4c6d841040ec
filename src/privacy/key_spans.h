/* Scans the bytes of a key, and finds the parts that are never names: credentials and binary data.
 */
#pragma once

#include "base/bytes.h"

/* Returns 0 if `offset` is past the end of `key`. */
static inline uint8_t key_get_byte(struct bytes key, size_t offset)
{
    return offset < key.size ? key.data[offset] : 0;
}

/* Letters, digits and all that is not ASCII. */
static inline bool is_word_byte(uint8_t byte)
{
    return is_letter_or_digit(byte) || byte >= 0x80;
}

static inline bool is_one_of(uint8_t byte, const char *bytes)
{
    return byte && strchr(bytes, byte);
}

struct key_span {
    size_t start, end;
};

/* Finds the first credential in `key`: the password of a URL or DSN, a bearer token, or the value
 * of a parameter such as "password=" or "api_key=". */
bool key_find_credential(struct bytes key, struct key_span *credential);

/* Returns the number of bytes in `key` that are not UTF-8 text, and sets `binary` to run from the
 * first to the last of them. */
size_t key_find_binary(struct bytes key, struct key_span *binary);
