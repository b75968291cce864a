/* A monotone cubic through the ranks of a staircase, whose slope at a key is a harmonic mean of those on either side.
 *
 * Here a step is a bucket. Its weight lies from its key up to the next step's, and its rank is reached only at the end.
 * The last bucket is its key alone. */
#ifndef SF_QUANTILE_CURVE_H
#define SF_QUANTILE_CURVE_H

#include "sketches/base/value.h"
#include "sketches/quantile/steps.h"

#include <float.h>

static inline bool sf_bucket_is_one_key(const sf_staircase *buckets, size_t at) {
    return at + 1 == buckets->count || buckets->steps[at + 1].key - buckets->steps[at].key == 1;
}

static inline uint64_t sf_bucket_weight(const sf_staircase *buckets, size_t at) {
    return buckets->steps[at].rank - (at ? buckets->steps[at - 1].rank : 0);
}

/* In proportion to how far the value of one key is above another's. Infinities count as the largest numbers. */
static inline double sf_key_distance(sf_type type, uint64_t from, uint64_t to) {
    if (type != SF_FLOAT64)
        return (double)(to - from);
    const double low = sf_value_of_key(type, from).float64, high = sf_value_of_key(type, to).float64;
    return (high > DBL_MAX ? DBL_MAX : high) / 2 - (low < -DBL_MAX ? -DBL_MAX : low) / 2;
}

/* The key that lies a share of the way from the value of one key to another's, and is below the second. */
uint64_t sf_key_between(sf_type type, uint64_t from, uint64_t to, double share);

/* The weight below a key that lies in this bucket. */
uint64_t sf_curve_rank(const sf_staircase *buckets, sf_type type, size_t at, uint64_t key);
/* The key in this bucket at which the running weight reaches `weight`. */
uint64_t sf_curve_key(const sf_staircase *buckets, sf_type type, size_t at, uint64_t weight);

#endif
