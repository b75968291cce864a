/* Test data. A value is a function of the seed and its row, so any rank can make any part, in any order. */
#ifndef SF_SYNTHETIC_DISTRIBUTION_H
#define SF_SYNTHETIC_DISTRIBUTION_H

#include "sketches/base/error.h"

typedef enum {
    SF_UNIFORM,     /* independent keys; with `keys` 0, 64-bit words, no two alike */
    SF_ZIPF,        /* key k comes in proportion to (k + 1)^-skew */
    SF_LOGNORMAL,   /* doubles whose logarithm is normal */
    SF_PERMUTATION, /* each key in turn, shuffled; with more keys than rows, a sample without repeats */
    SF_SEQUENCE,    /* each key in turn */
} sf_shape;

/* In the order of sf_shape, ended by NULL. */
extern const char *const sf_shape_names[];

typedef struct {
    sf_shape shape;
    uint64_t rows;
    uint64_t keys; /* they run from 0; only uniform and lognormal may leave this 0 */
    double skew, mu, sigma;
} sf_synthetic_distribution;

typedef struct sf_generator sf_generator;

/* The caller frees the generator with free(). */
sf_status sf_generator_create(const sf_synthetic_distribution *distribution, sf_generator **made, sf_error *error);

/* Writes the values of `count` rows, from row `first` on: uint64 keys, or the doubles of a lognormal. */
void sf_generator_fill(const sf_generator *generator, uint64_t seed, uint64_t first, size_t count, void *values);

#endif
