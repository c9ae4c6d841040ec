#include "base/hash.h"

/* One copy, specialized for the default seed, is faster than the shared library's. */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/macros.h"

NEVER_INLINE __attribute__((flatten)) uint64_t hash_bytes(const void *data, size_t size)
{
    return XXH3_64bits(data, size);
}

__attribute__((flatten)) uint64_t hash_pair(uint64_t first, uint64_t second)
{
    const uint64_t both[] = {first, second};
    return XXH3_64bits(both, sizeof both);
}
