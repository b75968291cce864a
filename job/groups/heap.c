#include "job/groups/heap.h"

#include <malloc.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LEAST_BYTES = 4 << 20, STEP = 64 << 20, HUGE_PAGE = 2 << 20 };

/* The allocator grows the heap a long step at a time, and each step is advised before much of it is touched. */
void sf_heap_prepare(size_t bytes) {
    static uintptr_t advised;
    if (!advised && bytes < LEAST_BYTES)
        return;
    const uintptr_t end = (uintptr_t)sbrk(0) / HUGE_PAGE * HUGE_PAGE;
    if (!advised)
        mallopt(M_TOP_PAD, STEP);
    else if (end > advised)
        madvise((void *)advised, (uintptr_t)sbrk(0) - advised, MADV_HUGEPAGE);
    advised = end;
}
