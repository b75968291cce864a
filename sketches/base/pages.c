#include "sketches/base/pages.h"

#include "sketches/base/numbers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20, LEAST_MAPPED = HUGE_PAGE / 2 };

static size_t round_up(size_t size, size_t unit) {
    return sf_divide_up(size, unit) * unit;
}

void *sf_pages_allocate(size_t size) {
    if (size < LEAST_MAPPED) {
        void *lines = aligned_alloc(CACHE_LINE, round_up(size, CACHE_LINE));
        return lines ? memset(lines, 0, size) : NULL;
    }
    if (size > SIZE_MAX / 2)
        return NULL;
    // Only aligned ranges get huge pages, so one more is mapped and the ends are cut off.
    size = round_up(size, HUGE_PAGE);
    char *mapped = mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
        return NULL;
    size_t before = -(uintptr_t)mapped % HUGE_PAGE;
    if (before)
        munmap(mapped, before);
    munmap(mapped + before + size, HUGE_PAGE - before);
    madvise(mapped + before, size, MADV_HUGEPAGE);
    return mapped + before;
}

void sf_pages_free(void *pages, size_t size) {
    if (size < LEAST_MAPPED)
        free(pages);
    else if (pages)
        munmap(pages, round_up(size, HUGE_PAGE));
}

void sf_pages_advise(void *bytes, size_t size) {
    const size_t before = -(uintptr_t)bytes % HUGE_PAGE;
    if (bytes && size >= before + HUGE_PAGE)
        madvise((char *)bytes + before, (size - before) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
}
