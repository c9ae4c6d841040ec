/* Hints on the pages of the process. They change no result, and do nothing on other systems. */
#pragma once

#include <stddef.h>

/* Asks for huge pages within the `size` bytes at `start`, which saves page faults and TLB misses.
 */
void pages_advise_huge(void *start, size_t size);
/* Returns the allocator's free pages to the system. Otherwise one thread cannot reuse the memory
 * that another has freed. */
void pages_release_free(void);
