/* The contents of `kll` and `t-digest` sketches, for formats other than our own. Reading leaves a sketch as it is;
 * the caller frees `items` or `centroids`. Building checks what it is given and copies it. */
#ifndef SF_QUANTILE_CONTENTS_H
#define SF_QUANTILE_CONTENTS_H

#include "sketches/base/sort.h"
#include "sketches/sketch.h"

extern const sf_algorithm sf_kll, sf_t_digest;

typedef struct {
    double error; /* in rank, at 99%; one outside the algorithm's range sizes the sketch at the nearest end */
    /* Keys (see sf_key_of) with their levels as values: an item of level h weighs 2^h. They are read in order of
     * level and then key, and may be given in any order. */
    sf_pair *items;
    size_t count;
} sf_kll_contents;

sf_status sf_kll_read(sf_sketch *sketch, sf_kll_contents *contents, sf_error *error);
sf_status sf_kll_build(const sf_kll_contents *contents, sf_type type, sf_hashing hashing, sf_sketch **sketch,
                       sf_error *error);

typedef struct {
    double mean;
    uint64_t weight;
} sf_centroid;

typedef struct {
    double compression; /* DataSketches' k, which is 2 / error */
    double min, max;
    /* They are read in order of mean, and may be given in any order. Infinities are centroids of their own. A value
     * that is repeated has three, of weights 1, w - 2 and 1, since other t-digests interpolate across a heavy one. */
    sf_centroid *centroids;
    size_t count;
} sf_t_digest_contents;

sf_status sf_t_digest_read(sf_sketch *sketch, sf_t_digest_contents *contents, sf_error *error);
/* The sketch's type is float64. */
sf_status sf_t_digest_build(const sf_t_digest_contents *contents, sf_hashing hashing, sf_sketch **sketch,
                            sf_error *error);

#endif
