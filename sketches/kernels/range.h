/* The first pass over every batch: its least and greatest value, and its NaNs. */
#ifndef SF_KERNELS_RANGE_H
#define SF_KERNELS_RANGE_H

#include "sketches/base/isa.h"
#include "sketches/base/value.h"

typedef struct {
    uint64_t min_key, max_key; /* of the values that are not NaN */
    bool has_nan;
} sf_range;

typedef struct {
    /* `count` is at least 1. Meanwhile it prefetches half as many values, from `ahead` bytes on. */
    sf_range (*measure)(sf_type type, const void *values, size_t count, size_t ahead);
    /* Copies the words of `from` whose value is not NaN, and returns their number. */
    size_t (*drop_nan)(const double *values, const void *from, size_t count, uint64_t *to);
    /* The bits that are set in any word. */
    uint64_t (*join_bits)(const sf_bits *words, size_t count);
} sf_range_kernels;
SF_DECLARE_KERNELS(sf_range_kernels);

#endif
