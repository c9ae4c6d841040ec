/* Most stored arguments are a few dozen bytes, for which a memcpy() call costs more than the copy.
 */
#pragma once

#include "base/bytes.h"
#include "base/macros.h"

/* Two moves of `width` bytes that overlap as needed cover any size from `width` to twice that. */
static inline void copy_both_ends(uint8_t *destination, struct bytes source, size_t width)
{
    memcpy(destination, source.data, width);
    memcpy(destination + source.size - width, source.data + source.size - width, width);
}

/* `source.data` may be NULL if `source.size` is 0. */
static FORCE_INLINE void copy_short_bytes(uint8_t *destination, struct bytes source)
{
    if (source.size > 32) {
        if (source.size <= 64)
            copy_both_ends(destination, source, 32);
        else if (source.size <= 128)
            copy_both_ends(destination, source, 64);
        else if (source.size <= 256)
            copy_both_ends(destination, source, 128);
        else
            memcpy(destination, source.data, source.size);
    } else if (source.size >= 16) {
        copy_both_ends(destination, source, 16);
    } else if (source.size >= 8) {
        copy_both_ends(destination, source, 8);
    } else if (source.size >= 4) {
        copy_both_ends(destination, source, 4);
    } else if (source.size >= 2) {
        copy_both_ends(destination, source, 2);
    } else if (source.size) {
        *destination = *source.data;
    }
}
