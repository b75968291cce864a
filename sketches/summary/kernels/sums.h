/* Sums of doubles over a batch. Each adds in the same order on every instruction set, and so rounds alike. */
#ifndef SF_SUMMARY_KERNELS_SUMS_H
#define SF_SUMMARY_KERNELS_SUMS_H

#include "sketches/base/isa.h"
#include "sketches/base/value.h"

/* Of the weights, of weight x d, and of weight x d^2. */
typedef struct {
    double weight, first, second;
} sf_power_sums;

typedef struct {
    double sum;
    bool has_zero, has_fraction, has_negative; /* NaN shows in the sum */
} sf_weight_survey;

typedef struct {
    /* d is a value less the `pivot`, which has its type; for integers, that must fit int64. `weights` may be NULL. */
    sf_power_sums (*powers)(sf_type type, const void *values, const double *weights, size_t count, size_t ahead,
                            uint64_t pivot);
    sf_weight_survey (*survey)(const double *weights, size_t count);
    /* Rounds each weight x `scale` to a whole number above 0, and returns the sum of how far they moved. */
    double (*to_units)(const double *weights, size_t count, double scale, uint64_t *units);
    /* A guess at where each value lies: mostly 1 + (value - low) x scale, rounded down, and always in [0, most].
     * Returns for how many of the first values that is sure to be more than `margin` from a whole number. */
    size_t (*place)(sf_type type, const void *values, size_t count, double low, double scale, int32_t most,
                    double margin, int32_t *places);
} sf_sum_kernels;
SF_DECLARE_KERNELS(sf_sum_kernels);

#endif
