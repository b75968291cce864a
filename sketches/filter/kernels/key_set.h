/* Looking integers up in a bitmap of their range. */
#ifndef SF_FILTER_KERNELS_KEY_SET_H
#define SF_FILTER_KERNELS_KEY_SET_H

#include "sketches/batch.h"

typedef struct {
    /* Each number less `first`, or `spare` if that is less or the number has a `foreign` bit. Returns the greatest. */
    uint64_t (*locate)(const sf_bits *numbers, size_t count, uint64_t first, uint64_t foreign, uint64_t spare,
                       uint64_t *bits);
    void (*test)(const uint64_t *bitmap, const uint64_t *bits, size_t count, uint8_t *found);
} sf_key_set_kernels;
SF_DECLARE_KERNELS(sf_key_set_kernels);

#endif
