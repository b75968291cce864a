/* Sorts a batch of numbers by a sorting network, many times faster than any sort that branches or scatters. */
#ifndef SF_QUANTILE_KERNELS_NETWORK_H
#define SF_QUANTILE_KERNELS_NETWORK_H

#include "sketches/batch.h"

/* A power of two that searches can halve, and a little more that they can overrun. */
static inline size_t sf_padded_keys(size_t count) {
    return ((size_t)2 << (63 - __builtin_clzll((count - 1) | 16))) + (SF_BATCH_ROOM - SF_BATCH_ROWS);
}

typedef struct {
    /* Writes the keys of the batch's values in order, and then UINT64_MAX up to sf_padded_keys. Floats that float32
     * holds, and keys that lie close together, are sorted as 32 bits, at twice the speed. */
    void (*sort)(const sf_batch *batch, uint64_t keys[SF_BATCH_ROOM]);

    /* Between the keys of doubles and float32. Narrowing returns whether float32 holds them all. */
    bool (*narrow)(const uint64_t *keys, size_t count, float *to);
    void (*widen)(const float *values, size_t count, uint64_t *keys);
} sf_network_kernels;
SF_DECLARE_KERNELS(sf_network_kernels);

#endif
