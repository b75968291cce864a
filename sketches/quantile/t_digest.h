/* The core of `t-digest`. */
#ifndef SF_QUANTILE_T_DIGEST_H
#define SF_QUANTILE_T_DIGEST_H

#include "sketches/quantile/ranker.h"

typedef struct {
    uint64_t key, weight; /* the key of the mean, as a double */
    bool is_pure;         /* all of its values are equal, so nothing is interpolated within it */
} sf_cluster;

typedef struct {
    sf_cluster *clusters; /* in order of mean */
    size_t count;
    uint64_t min_key, max_key; /* of doubles */
} sf_digest;

static inline uint64_t sf_key_of_double(double number) {
    return sf_key_of(SF_FLOAT64, (sf_value){.float64 = number}.uint64);
}

static inline double sf_double_of_key(sf_type type, uint64_t key) {
    const sf_value value = sf_value_of_key(type, key);
    return type == SF_FLOAT64 ? value.float64 : type == SF_INT64 ? (double)value.int64 : (double)value.uint64;
}

#endif
