/* Sorts a batch of numbers by a sorting network, many times faster than any sort that branches or scatters. */
#ifndef SF_QUANTILE_KERNELS_NETWORK_H
#define SF_QUANTILE_KERNELS_NETWORK_H

#include "sketches/batch.h"

typedef struct {
    /* Writes the keys of the batch's values in order, and pads them for `count_below`. Floats that float32 holds,
     * and keys that lie close together, are sorted as 32 bits, at twice the speed. */
    void (*sort)(const sf_batch *batch, uint64_t keys[SF_BATCH_ROOM]);
    /* For each of `count` limits, how many of `length` such keys lie below it. `below` needs room for 7 more. */
    void (*count_below)(const uint64_t *keys, size_t length, const uint64_t *limits, size_t count, uint32_t *below);

    /* Between the keys of doubles and float32. Narrowing returns whether float32 holds them all. */
    bool (*narrow)(const uint64_t *keys, size_t count, float *to);
    void (*widen)(const float *values, size_t count, uint64_t *keys);
} sf_network_kernels;
SF_DECLARE_KERNELS(sf_network_kernels);

#endif
