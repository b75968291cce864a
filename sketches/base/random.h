/* SplitMix64 (Steele, Lea and Flood, 2014). Any word is a good seed, and the state is the caller's. */
#ifndef SF_BASE_RANDOM_H
#define SF_BASE_RANDOM_H

#include "sketches/base/numbers.h"

typedef struct {
    uint64_t state;
} sf_random;

/* A bijection in which every input bit reaches every output bit. */
static inline uint64_t sf_mix(uint64_t word) {
    word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9;
    word = (word ^ (word >> 27)) * 0x94d049bb133111eb;
    return word ^ (word >> 31);
}

static inline uint64_t sf_random_next(sf_random *random) {
    return sf_mix(random->state += 0x9e3779b97f4a7c15);
}

/* A seed for the `part`th independent stream under `seed`. */
static inline uint64_t sf_seed_for(uint64_t seed, uint64_t part) {
    return sf_mix(sf_random_next(&(sf_random){seed}) + part);
}

static inline uint64_t sf_random_below(sf_random *random, uint64_t bound) {
    return sf_scale(sf_random_next(random), bound);
}

/* Uniform in (0, 1), so that its logarithm exists. */
static inline double sf_random_unit(sf_random *random) {
    return ((double)(sf_random_next(random) >> 12) + 0.5) * 0x1p-52;
}

#endif
