#include "sketches/quantile/curve.h"

#include "sketches/base/numbers.h"

#include <math.h>

uint64_t sf_key_between(sf_type type, uint64_t from, uint64_t to, double share) {
    const double offset = sf_key_distance(type, from, to) * share;
    if (type != SF_FLOAT64)
        return from + sf_whole_weight(offset, to - from - 1);
    const double value = fmax(sf_value_of_key(type, from).float64, -DBL_MAX) + offset + offset;
    return sf_min(sf_max(sf_key_of(type, sf_real(value).uint64), from), to - 1);
}

static double width_of(const sf_staircase *buckets, sf_type type, size_t at) {
    return sf_key_distance(type, buckets->steps[at].key, buckets->steps[at + 1].key);
}

/* The density where a bucket meets a neighbour, as a multiple of its own. Up to 3, the cubic never falls. A much
 * lighter neighbour has too few rows to go by. */
static double end_slope(const sf_staircase *buckets, sf_type type, size_t at, size_t neighbour) {
    if (neighbour >= buckets->count - 1 || sf_bucket_weight(buckets, neighbour) < sf_bucket_weight(buckets, at) / 8)
        return 1;
    const double widths = width_of(buckets, type, neighbour) / width_of(buckets, type, at);
    const double densities =
        (double)sf_bucket_weight(buckets, neighbour) / (double)sf_bucket_weight(buckets, at) / widths;
    // A density that jumps is an edge of the data or a repeated value, and says nothing of this side.
    if (!(densities > 1.0 / 3 && densities < 3))
        return 1;
    return (1 + widths) / (widths + 1 / densities);
}

typedef struct {
    double first, last; /* slopes */
} cubic;

static cubic cubic_of(const sf_staircase *buckets, sf_type type, size_t at) {
    return (cubic){end_slope(buckets, type, at, at - 1), end_slope(buckets, type, at, at + 1)};
}

/* From 0 to 1 as x goes from 0 to 1. */
static double rise(cubic curve, double x) {
    return x + x * (1 - x) * ((curve.first - 1) * (1 - x) - (curve.last - 1) * x);
}

uint64_t sf_curve_rank(const sf_staircase *buckets, sf_type type, size_t at, uint64_t key) {
    const sf_step *bucket = &buckets->steps[at];
    const uint64_t weight = sf_bucket_weight(buckets, at), below = bucket->rank - weight;
    if (key == bucket->key || !weight)
        return below;
    const double x = sf_key_distance(type, bucket->key, key) / width_of(buckets, type, at);
    return below + sf_whole_weight(rise(cubic_of(buckets, type, at), x) * (double)weight + 0.5, weight);
}

uint64_t sf_curve_key(const sf_staircase *buckets, sf_type type, size_t at, uint64_t weight) {
    const sf_step *bucket = &buckets->steps[at];
    if (sf_bucket_is_one_key(buckets, at))
        return bucket->key;
    const cubic curve = cubic_of(buckets, type, at);
    // An integer takes up the way to the next, so its middle is aimed at. A float's rank is reached just above it.
    const double own = (double)sf_bucket_weight(buckets, at);
    const double wanted = (own - (double)(bucket->rank - weight) - (type == SF_FLOAT64 ? 0 : 0.5)) / own;
    double x = 0, stride = 1;
    for (int halvings = 0; halvings < 32; halvings++) {
        stride /= 2;
        x += rise(curve, x + stride) <= wanted ? stride : 0;
    }
    return sf_key_between(type, bucket->key, bucket[1].key, x);
}
