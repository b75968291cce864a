/* Where a hash falls in each row of count-min, and the loop that adds a batch there. */
#ifndef SF_FREQUENCY_COUNT_MIN_ROWS_H
#define SF_FREQUENCY_COUNT_MIN_ROWS_H

#include "sketches/base/isa.h"

#include <stddef.h>
#include <stdint.h>

/* A row has 17 x 2^scale columns. 17 x 16 is the 272 that an error of 1% needs. */
enum { SF_COUNT_MIN_ROWS = 5, SF_COUNT_MIN_UNIT = 17 };

static inline size_t sf_count_min_width(unsigned scale) {
    return (size_t)SF_COUNT_MIN_UNIT << scale;
}

/* Each row mixes the hash's halves with its own two multipliers. One scale lower, the column is halved. */
static inline uint32_t sf_count_min_column(uint64_t hash, int row, unsigned scale) {
    static const uint32_t multipliers[SF_COUNT_MIN_ROWS][2] = {{0x9e3779b1, 0x85ebca77},
                                                               {0xc2b2ae3d, 0x27d4eb2f},
                                                               {0x165667b1, 0xcc9e2d51},
                                                               {0x1b873593, 0xe6546b65},
                                                               {0x7feb352d, 0x846ca68b}};
    const uint32_t mixed = (uint32_t)hash * multipliers[row][0] + (uint32_t)(hash >> 32) * multipliers[row][1];
    return (mixed >> 5) * SF_COUNT_MIN_UNIT >> (27 - scale);
}

typedef struct {
    /* `weights` may be NULL for all 1. */
    void (*add)(uint64_t *cells, unsigned scale, const uint64_t *hashes, const uint64_t *weights, size_t count);
} sf_count_min_kernels;
SF_DECLARE_KERNELS(sf_count_min_kernels);

#endif
