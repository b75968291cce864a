/* What many trials say about one quantity, with the 95% interval of that figure's sampling error. */
#ifndef SF_EXPERIMENT_STATISTICS_H
#define SF_EXPERIMENT_STATISTICS_H

#include "sketchfold/core.h"

typedef enum {
    SF_MEAN,             /* of what is never negative; Student's interval, cut off at 0 */
    SF_SIGNED_MEAN,      /* Student's interval */
    SF_MEAN_SQUARE,      /* the chi-square interval, widened if the tails are heavier than a normal's */
    SF_ROOT_MEAN_SQUARE, /* the root of that */
    SF_SUCCESS_RATE,     /* of samples that are 0 or 1; Wilson's interval */
} sf_statistic;

/* A NaN among the samples makes all of it NaN, and the mean of one sample has NaN for its bounds. */
sf_estimate sf_statistic_of(sf_statistic statistic, const double *samples, size_t count);

#endif
