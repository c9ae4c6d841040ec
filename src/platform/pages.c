#include "platform/pages.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

void pages_advise_huge(void *start, size_t size)
{
#ifdef MADV_HUGEPAGE
    const size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    const size_t offset = page_size - (uintptr_t)start % page_size;
    if (offset < size)
        madvise((char *)start + offset, (size - offset) / page_size * page_size, MADV_HUGEPAGE);
#else
    (void)start;
    (void)size;
#endif
}

void pages_release_free(void)
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}
