#include "job/experiment/statistics.h"
#include "sketches/base/random.h"
#include "tests/support/test.h"

#include <math.h>

static void check_interval(sf_estimate got, double estimate, double lower, double upper) {
    SF_CHECK_THAT(fabs(got.estimate / estimate - 1) < 1e-3 && fabs(got.lower / lower - 1) < 1e-3 &&
                      fabs(got.upper / upper - 1) < 1e-3,
                  "%g in %g to %g", got.estimate, got.lower, got.upper);
}

SF_TEST(intervals_match_the_printed_tables) {
    check_interval(sf_statistic_of(SF_SIGNED_MEAN, (double[]){0, 2}, 2), 1, 1 - 12.706, 1 + 12.706);
    SF_CHECK(sf_statistic_of(SF_MEAN, (double[]){0, 2}, 2).lower == 0);
    check_interval(sf_statistic_of(SF_MEAN, (double[]){9, 10, 11}, 3), 10, 10 - 4.303 / sqrt(3), 10 + 4.303 / sqrt(3));
    check_interval(sf_statistic_of(SF_MEAN, (double[]){8, 9, 10, 11, 12}, 5), 10, 10 - 2.776 / M_SQRT2,
                   10 + 2.776 / M_SQRT2);
    check_interval(sf_statistic_of(SF_MEAN_SQUARE, (double[]){1, -1, 1, -1}, 4), 1, 4 / 11.143, 4 / 0.4844);
    check_interval(sf_statistic_of(SF_SUCCESS_RATE, (double[]){1, 1, 1, 1, 0, 1, 1, 1, 0, 1}, 10), 0.8, 0.4902, 0.9433);
}

SF_TEST(what_is_unknown_stays_unknown) {
    SF_CHECK(isnan(sf_statistic_of(SF_MEAN, (double[]){3}, 1).upper));
    for (sf_statistic statistic = SF_MEAN; statistic <= SF_SUCCESS_RATE; statistic++) {
        sf_estimate got = sf_statistic_of(statistic, (double[]){NAN, NAN}, 2);
        SF_CHECK(isnan(got.estimate) && isnan(got.lower) && isnan(got.upper));
    }
    SF_CHECK(sf_statistic_of(SF_ROOT_MEAN_SQUARE, (double[]){0, 0}, 2).upper == 0);
}

/* The square of an exponential variable has a mean of 2, and 2.5 times the relative variance that a normal's would
 * have. */
SF_TEST(heavy_tails_widen_the_interval_of_a_mean_square) {
    enum { RUNS = 400, SAMPLES = 2000 };
    static double samples[SAMPLES];
    sf_random random = {1};
    int covered = 0;
    for (int run = 0; run < RUNS; run++) {
        for (int i = 0; i < SAMPLES; i++)
            samples[i] = log(sf_random_unit(&random));
        sf_estimate got = sf_statistic_of(SF_MEAN_SQUARE, samples, SAMPLES);
        covered += got.lower <= 2 && 2 <= got.upper;
    }
    SF_CHECK_THAT(covered > 0.91 * RUNS && covered < 0.99 * RUNS, "%d of %d", covered, RUNS);
}
