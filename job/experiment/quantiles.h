/* What the experiments on quantiles share. */
#ifndef SF_EXPERIMENT_QUANTILES_H
#define SF_EXPERIMENT_QUANTILES_H

#include "job/experiment/trial.h"

/* Errors of rank, as shares of the rows. */
typedef struct {
    double worst; /* at any of 1,011 ranks */
    double median, p001, p999;
    double in_tails; /* the worst in the outer 1% at either end, as a multiple of the distance to that end */
} sf_rank_errors;

/* Only the generated Pareto values need no census. */
sf_status sf_rank_errors_of(sf_summary *summary, const sf_census *census, double rows, sf_rank_errors *errors,
                            sf_error *error);

#endif
