/* Counts a sorted batch into the gaps of a summary of biased quantiles (biased.h). */
#ifndef SF_QUANTILE_KERNELS_GAPS_H
#define SF_QUANTILE_KERNELS_GAPS_H

#include "sketches/base/isa.h"
#include "sketches/base/numbers.h"

/* As the sorting network leaves them. */
typedef struct {
    const uint64_t *keys;
    size_t count;
} sf_sorted_keys;

/* A column for each field of gk.h's tuples. Kernels may touch 16 words past the end of each. */
typedef struct {
    uint64_t *keys, *least, *most;
    size_t count;
} sf_tuples;

/* How far apart a tuple's bounds may lie. Slopes are in 2^-64. */
typedef struct {
    uint64_t total, ceiling, low_slope, high_slope;
} sf_allowance;

/* The greatest `most` that a tuple with this `least` may have. */
static inline uint64_t sf_most_allowed(const sf_allowance *allowed, uint64_t least) {
    return least + sf_min(allowed->ceiling, sf_min(sf_scale(least, allowed->low_slope),
                                                   sf_scale(allowed->total - least, allowed->high_slope)));
}

typedef struct {
    /* Each of the rising limits' place: twice the number of keys below it, plus 1 if the next key equals it. */
    void (*locate)(sf_sorted_keys batch, const uint64_t *limits, size_t count, uint64_t *places);
    /* `old` starts at or below all of the batch, and is overwritten. `places` has those of its keys, and then that of
     * the batch's end. Where a gap gets too uncertain, keys of the batch cut it. */
    void (*count_in)(sf_tuples old, const uint64_t *places, sf_sorted_keys batch, sf_allowance allowed,
                     sf_tuples *list);
} sf_gap_kernels;
SF_DECLARE_KERNELS(sf_gap_kernels);

#endif
