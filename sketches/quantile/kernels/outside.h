/* Picks out the few values of a batch that lie in the tails. */
#ifndef SF_QUANTILE_KERNELS_OUTSIDE_H
#define SF_QUANTILE_KERNELS_OUTSIDE_H

#include "sketches/base/isa.h"
#include "sketches/base/value.h"

/* The keys from `low` up to `high`, both included. */
typedef struct {
    uint64_t low, high;
} sf_zone;

static inline bool sf_zone_holds(sf_zone zone, uint64_t key) {
    return key - zone.low <= zone.high - zone.low;
}

typedef struct {
    /* Writes the keys that lie outside the zone, in order, and returns their number. `keys` has room for `count`. */
    size_t (*outside)(sf_type type, const void *values, size_t count, size_t ahead, sf_zone zone, uint64_t *keys);
} sf_zone_kernels;
SF_DECLARE_KERNELS(sf_zone_kernels);

#endif
