/* Finds where runs of equal numbers end. */
#ifndef SF_KERNELS_REPEATS_H
#define SF_KERNELS_REPEATS_H

#include "sketches/base/isa.h"
#include "sketches/base/value.h"

typedef struct {
    /* Writes the place after each run, and returns their number. `ends` has room for a vector more than `count`, which
     * is at least 1. Meanwhile it prefetches, `ahead` bytes past each value. */
    size_t (*find_ends)(const sf_bits *values, size_t count, size_t ahead, uint64_t *ends);
} sf_repeat_kernels;
SF_DECLARE_KERNELS(sf_repeat_kernels);

#endif
