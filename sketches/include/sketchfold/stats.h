/* The sum, mean and standard deviation of numbers, exact to rounding. */
#ifndef SKETCHFOLD_STATS_H
#define SKETCHFOLD_STATS_H

#include "sketchfold/core.h"

/* All are weighted. `std` divides by the total weight. Without values, the sum is 0 and the others are NaN. */
typedef struct {
    double sum, mean, std;
} sf_stats;

/* Call it before any value. A merge with a summary that has values but no moments drops them. */
SF_API sf_status sf_summary_add_moments(sf_summary *summary, sf_error *error);

SF_API sf_status sf_summary_stats(sf_summary *summary, sf_stats *answer, sf_error *error);

#endif
