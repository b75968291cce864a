/* Counts a batch against a few ranges of keys at once, and picks out the rows that lie in none. */
#ifndef SF_EXACT_KERNELS_CUTS_H
#define SF_EXACT_KERNELS_CUTS_H

#include "sketches/batch.h"

enum { SF_MOST_FENCES = 128, SF_FENCED_STEP = 64, SF_COARSE_BITS = 30 };

/* Half a word of a key, so that twice as many are compared at once: (key - base) >> shift, below 2^SF_COARSE_BITS. */
typedef struct {
    uint64_t base;
    unsigned shift;
    size_t count;
    int32_t at[SF_MOST_FENCES]; /* rising pairs: each range is from one up to, but not including, the next */
} sf_fences;

typedef struct {
    /* For the batch's first `count` rows, a multiple of SF_FENCED_STEP: gives how many are below each fence, writes the
     * keys of those in no range, and returns their number. */
    size_t (*fence)(const sf_batch *batch, size_t count, const sf_fences *fences, uint32_t *below,
                    uint64_t keys[SF_BATCH_ROOM]);
} sf_cut_kernels;
SF_DECLARE_KERNELS(sf_cut_kernels);

#endif
