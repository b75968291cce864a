/* Counts a batch against a few ranges of keys at once, and picks out the rows that lie in none. */
#ifndef SF_EXACT_KERNELS_CUTS_H
#define SF_EXACT_KERNELS_CUTS_H

#include "sketches/batch.h"

enum { SF_MOST_FENCES = 64, SF_FENCED_STEP = 64, SF_COARSE_BITS = 30 };

/* Half a word of a key, so that twice as many are compared at once: (key - base) >> shift, below 2^SF_COARSE_BITS. */
typedef struct {
    uint64_t base;
    unsigned shift;
    size_t count;
    uint32_t from[SF_MOST_FENCES], width[SF_MOST_FENCES]; /* of the range that each fence goes round */
} sf_fences;

typedef struct {
    /* For the batch's first `count` rows, a multiple of SF_FENCED_STEP: gives how many are within each fence, writes
     * the keys of those in no range, and returns their number. */
    size_t (*fence)(const sf_batch *batch, size_t count, const sf_fences *fences, uint32_t *within,
                    uint64_t keys[SF_BATCH_ROOM]);
    /* Gives the last of the rising `starts` that each key reaches. Returns how many keys that was done for: the first
     * whole vectors, or none where the starts are so many that a binary search is quicker. */
    size_t (*place)(const uint64_t *starts, size_t start_count, const uint64_t *keys, size_t count, uint64_t *places);
} sf_cut_kernels;
SF_DECLARE_KERNELS(sf_cut_kernels);

#endif
