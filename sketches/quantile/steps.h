/* What every quantile sketch answers with: a staircase that follows the column's cumulative weight, between two
 * others that bound it. Quantiles, ranks and histograms are all read from it. */
#ifndef SF_QUANTILE_STEPS_H
#define SF_QUANTILE_STEPS_H

#include "sketches/base/error.h"
#include "sketches/base/sort.h"

/* For any number from `key` up to, but not including, the next step's: the weight at or below that number. */
typedef struct {
    uint64_t key, rank, least, most;
} sf_step;

/* Keys never fall, nor do ranks; the last rank is the total weight. The steps are the holder's to free. */
typedef struct {
    sf_step *steps;
    size_t count;
    uint64_t most_before; /* bounds the weight below the first key */
    bool sloped;          /* keys are of doubles, whatever the sketch's type, and ranks rise evenly between them */
    bool curved;          /* a step's rank is reached only just before the next key, along the cubic of curve.h */
} sf_staircase;

/* Makes an empty staircase with room for `count` steps. */
sf_status sf_staircase_reserve(sf_staircase *stairs, size_t count, sf_error *error);

/* Appends an exact step that is `weight` above the last. */
static inline void sf_staircase_climb(sf_staircase *stairs, uint64_t key, uint64_t weight) {
    const uint64_t rank = (stairs->count ? stairs->steps[stairs->count - 1].rank : 0) + weight;
    stairs->steps[stairs->count++] = (sf_step){key, rank, rank, rank};
}

/* The exact staircase of rising keys with their weights. */
sf_status sf_staircase_of_rows(sf_staircase *stairs, const sf_pair *rows, size_t count, sf_error *error);

/* Makes a staircase that of its own weight and another's together. Neither is sloped. It frees the other's steps. */
sf_status sf_staircase_add(sf_staircase *stairs, sf_staircase other, sf_error *error);

/* Moves a step's bounds apart by `slack` each, as far as there is weight. */
void sf_step_widen(sf_step *step, double slack, uint64_t total);
/* The same for every step, and for what lies before them. */
void sf_staircase_widen(sf_staircase *stairs, double slack);
/* Moves every bound `factor` times as far from its rank. */
void sf_staircase_stretch(sf_staircase *stairs, double factor);

/* Hoeffding's bound on a sum of errors of mean 0. One that lies in a range of width w adds w^2 / 4 to `spread`. */
double sf_random_slack(double spread, double confidence);

/* Rounds down, into [0, limit]. */
static inline uint64_t sf_whole_weight(double weight, uint64_t limit) {
    return weight >= (double)limit ? limit : weight > 0 ? (uint64_t)weight : 0;
}

#endif
