/* Sorts short blocks of keys, several at once. */
#ifndef SF_QUANTILE_KERNELS_BLOCKS_H
#define SF_QUANTILE_KERNELS_BLOCKS_H

#include "sketches/base/isa.h"

#include <stddef.h>
#include <stdint.h>

/* The blocks of a bundle are interleaved: key i of block b lies at i x SF_BUNDLE_BLOCKS + b. */
enum { SF_BLOCK_KEYS = 16, SF_BUNDLE_BLOCKS = 4, SF_BUNDLE_KEYS = SF_BLOCK_KEYS * SF_BUNDLE_BLOCKS };

typedef struct {
    void (*sort)(uint64_t *keys, size_t bundles);
} sf_block_kernels;
SF_DECLARE_KERNELS(sf_block_kernels);

#endif
