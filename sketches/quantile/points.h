/* The core of `tails`: keys with weights, of which neighbours are joined at random.
 *
 * A run of points becomes one point of their total weight, at the key of one of them, drawn in proportion to its
 * weight. That leaves every rank right on average. Only a number inside the run has its rank changed at all, with
 * variance (weight of the run below it) x (weight above it). Each point carries the most variance that any number
 * between it and the next has gathered so, and no join is made that would take this past a budget. */
#ifndef SF_QUANTILE_POINTS_H
#define SF_QUANTILE_POINTS_H

#include "sketches/base/random.h"
#include "sketches/base/sort.h"
#include "sketchfold/core.h"

typedef struct {
    uint64_t key, weight;
    double variance;
} sf_point;

/* In rising order of key. The first and last are never joined, so nothing is uncertain beyond them. */
typedef struct {
    sf_point *points;
    size_t count;
} sf_points;

/* The standard deviation that a rank may gather: `slope` for each unit of weight between it and the nearer end, more
 * `base`, and at most `ceiling`. The budgets of two sets of points add up to no more than that of their union. */
typedef struct {
    uint64_t total;
    double slope, base, ceiling;
} sf_budget;

static inline double sf_budget_at(const sf_budget *budget, uint64_t rank) {
    const double deviation = budget->base + budget->slope * (double)sf_min(rank, budget->total - rank);
    return deviation < budget->ceiling ? deviation : budget->ceiling;
}

/* No joined point weighs more than this many budgets, so that no one draw moves a rank far. */
#define SF_HEAVIEST_JOIN 1.35

/* Adds other points, and loses nothing. */
sf_status sf_points_add(sf_points *self, const sf_points *other, sf_error *error);

/* Makes every join that the budget allows. */
void sf_points_join(sf_points *self, const sf_budget *budget, sf_random *random);

/* The same, and quicker, for exact rows of rising keys. `points` has room for `count`. */
void sf_points_of_rows(sf_points *self, const sf_pair *rows, size_t count, const sf_budget *budget, sf_random *random);

#endif
