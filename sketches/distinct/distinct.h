/* What the distinct sketches share: their one question, and how values become the hashes that they count. */
#ifndef SF_DISTINCT_DISTINCT_H
#define SF_DISTINCT_DISTINCT_H

#include "sketches/sketch.h"
#include "sketchfold/distinct.h"

/* Every distinct sketch is exact up to at least this many different values. */
enum { SF_DISTINCT_EXACT = 256 };

struct sf_distinct_queries {
    /* From the sketch alone: neither rounded nor limited by the number of values seen. */
    sf_estimate (*estimate)(sf_sketch *sketch, double confidence);
    /* The relative standard error that theory gives its size, far beyond the exact stage. */
    double (*standard_error)(const sf_sketch *sketch);
    /* It holds the sample that theta.h reads, so intersections and differences can be counted too. */
    bool keeps_sample;
};

extern const sf_algorithm sf_cpc, sf_hll, sf_loglog, sf_theta;

#define SF_DISTINCT_ALGORITHM \
    .family = SF_DISTINCT, .order_free = true, .default_error = 0.01, .min_error = 1e-4, .max_error = 0.1

static inline sf_estimate sf_estimate_exactly(double count) {
    return (sf_estimate){.estimate = count, .lower = count, .upper = count, .exact = true};
}

/* Which bits of Murmur3 stand for a value, as in Apache DataSketches. XXH3 has only the one word. */
typedef enum {
    SF_FIRST_HALF,  /* Theta */
    SF_BOTH_HALVES, /* HLL: the low 26 bits of the first half under the high 38 of the second */
} sf_halves;

/* Writes those of the batch's hashes that lie below `ceiling` to `kept`, which has SF_BATCH_ROOM words, and returns
 * their number. Under Murmur3 it follows DataSketches: 1 differs from 1.0, and the empty string is left out. */
size_t sf_distinct_hashes(sf_batch *batch, sf_halves halves, uint64_t ceiling, uint64_t *kept);

#endif
