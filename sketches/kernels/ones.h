/* Counting the set bits of a table. */
#ifndef SF_KERNELS_ONES_H
#define SF_KERNELS_ONES_H

#include "sketches/base/isa.h"

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t (*count)(const void *bytes, size_t size);
} sf_ones_kernels;

SF_DECLARE_KERNELS(sf_ones_kernels);

#endif
