/* What every quantile sketch answers with: a staircase that follows the column's cumulative weight, between two
 * others that bound it. Quantiles, ranks and histograms are all read from it. */
#ifndef SF_QUANTILE_STEPS_H
#define SF_QUANTILE_STEPS_H

#include "sketches/sketch.h"
#include "sketchfold/quantile.h"

/* For any number from `key` up to, but not including, the next step's: the weight at or below that number. */
typedef struct {
    uint64_t key, rank, least, most;
} sf_step;

/* Keys never fall, nor do ranks; the last rank is the total weight. */
typedef struct {
    sf_step *steps;
    size_t count;
    uint64_t most_before; /* bounds the weight below the first key */
    bool sloped;          /* keys are of doubles, whatever the sketch's type, and ranks rise evenly between them */
} sf_staircase;

struct sf_quantile_queries {
    sf_certainty (*certainty)(const sf_sketch *sketch);
    /* The caller frees the steps, of which an empty sketch has none. */
    sf_status (*staircase)(sf_sketch *sketch, double confidence, sf_staircase *stairs, sf_error *error);
};

/* Makes room for `count` steps. */
sf_status sf_staircase_reserve(sf_staircase *stairs, size_t count, sf_error *error);

/* Appends an exact step, or raises the last if it has this key. */
static inline void sf_staircase_climb(sf_staircase *stairs, uint64_t key, uint64_t weight) {
    const sf_step *last = stairs->count ? &stairs->steps[stairs->count - 1] : NULL;
    const uint64_t rank = (last ? last->rank : 0) + weight;
    stairs->count += !last || last->key != key;
    stairs->steps[stairs->count - 1] = (sf_step){key, rank, rank, rank};
}

/* Moves a step's bounds apart by `slack` each, as far as there is weight. */
void sf_step_widen(sf_step *step, double slack, uint64_t total);
/* The same for every step, and for what lies before them. */
void sf_staircase_widen(sf_staircase *stairs, double slack);

/* The whole weight that is nearest to `weight` from below, and within [0, limit]. */
static inline uint64_t sf_whole_weight(double weight, uint64_t limit) {
    return weight >= (double)limit ? limit : weight > 0 ? (uint64_t)weight : 0;
}

#endif
