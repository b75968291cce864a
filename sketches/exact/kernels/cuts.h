/* Counts a batch against a few keys at once, and picks out the rows between some of them. */
#ifndef SF_EXACT_KERNELS_CUTS_H
#define SF_EXACT_KERNELS_CUTS_H

#include "sketches/base/isa.h"
#include "sketches/base/value.h"

enum { SF_MOST_FENCES = 48, SF_FENCED_STEP = 32 };

typedef struct {
    /* For rising `fences` and a multiple of SF_FENCED_STEP values: gives how many keys are below each fence, and writes
     * those that are below an odd number of fences. Returns their number. `keys` has room for a whole vector more. */
    size_t (*fence)(sf_type type, const void *values, size_t count, size_t ahead, const uint64_t *fences,
                    size_t fence_count, uint64_t *below, uint64_t *keys);
} sf_cut_kernels;
SF_DECLARE_KERNELS(sf_cut_kernels);

#endif
