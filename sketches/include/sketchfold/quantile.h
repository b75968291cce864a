/* Where values lie. Needs a quantile sketch and at least one value in the summary. */
#ifndef SKETCHFOLD_QUANTILE_H
#define SKETCHFOLD_QUANTILE_H

#include "sketchfold/core.h"

/* What a quantile sketch can say for its answers. Without bounds, `lower` and `upper` mean nothing. */
typedef enum { SF_UNBOUNDED, SF_BOUNDED, SF_EXACT } sf_certainty;

typedef struct {
    sf_value value, lower, upper;
    bool exact; /* whatever the sketch can say for its other answers */
} sf_quantile;

/* The values from `low` up to, but not including, `high`; the last bin includes its `high` too. */
typedef struct {
    double low, high;
    sf_estimate count;
} sf_bin;

typedef struct {
    size_t bins;
    bool logarithmic;
    bool has_range; /* without it, the bins span the finite values */
    double low, high;
} sf_binning;

SF_API sf_certainty sf_summary_certainty(sf_summary *summary);

/* For each rank q in [0, 1], the smallest value with at least a share q of the values at or below it. */
SF_API sf_status sf_summary_quantiles(sf_summary *summary, const double *ranks, size_t count, double confidence,
                                      sf_quantile *answers, sf_error *error);

/* For each number, of any numeric type, the share of the values at or below it. */
SF_API sf_status sf_summary_ranks(sf_summary *summary, const sf_value *values, size_t count, double confidence,
                                  sf_estimate *answers, sf_error *error);

/* Fills `binning->bins` answers; `outside` gets the counts below the first bin and above the last. */
SF_API sf_status sf_summary_histogram(sf_summary *summary, const sf_binning *binning, double confidence,
                                      sf_bin *answers, sf_estimate outside[2], sf_error *error);

#endif
