#include "sketches/base/random.h"
#include "sketches/summary/moments.h"
#include "tests/support/data.h"
#include "tests/support/test.h"

#include <math.h>

enum { ROWS = 20011 };

static sf_summary *moments_of(sf_isa isa, sf_type type, const void *values, const double *weights, size_t count) {
    sf_summary *summary = sf_summary_create(type, NULL);
    summary->isa = isa;
    SF_CHECK_OK(sf_summary_add_moments(summary, &error));
    SF_CHECK_OK(sf_summary_update_weighted(summary, &(sf_array){type, count, values, NULL, 0}, weights, &error));
    return summary;
}

/* Destroys the summary. */
static sf_stats stats_of(sf_summary *summary) {
    sf_stats stats;
    sf_summary *saved = sf_test_summary_copy(summary);
    SF_CHECK_OK(sf_summary_stats(saved, &stats, &error));
    sf_summary_destroy(summary);
    sf_summary_destroy(saved);
    return stats;
}

static bool is_close(double got, long double truth) {
    return fabsl(got - truth) <= 1e-14 * fabsl(truth);
}

/* The values are `offset` plus the noise, exactly. */
static void check(sf_type type, const void *values, const double *weights, long double offset, const double *noise) {
    long double total = 0, mean = 0, squares = 0;
    for (size_t i = 0; i < ROWS; i++) {
        total += weights ? weights[i] : 1;
        mean += (long double)noise[i] * (weights ? weights[i] : 1);
    }
    mean /= total;
    for (size_t i = 0; i < ROWS; i++)
        squares += (noise[i] - mean) * (noise[i] - mean) * (weights ? weights[i] : 1);
    sf_summary *merged = moments_of(sf_isa_best(), type, values, weights, 999);
    sf_summary *rest =
        moments_of(sf_isa_best(), type, (const sf_bits *)values + 999, weights ? weights + 999 : NULL, ROWS - 999);
    SF_CHECK_OK(sf_summary_merge(merged, rest, &error));
    sf_summary_destroy(rest);
    const sf_stats ways[] = {stats_of(moments_of(sf_isa_best(), type, values, weights, ROWS)), stats_of(merged),
                             sf_stats_of(sf_isa_best(), type, values, weights, ROWS)};
    for (const sf_stats *got = ways; got < ways + SF_COUNT_OF(ways); got++)
        SF_CHECK_THAT(is_close(got->mean, offset + mean) && is_close(got->sum, (offset + mean) * total) &&
                          is_close(got->std, sqrtl(squares / total)),
                      "way %d: mean %.17g, std %.17g for %.17Lg", (int)(got - ways), got->mean, got->std,
                      sqrtl(squares / total));
    for (sf_isa isa = 0; isa < sf_isa_best(); isa++) {
        const sf_stats got = stats_of(moments_of(isa, type, values, weights, ROWS));
        SF_CHECK(got.sum == ways[0].sum && got.mean == ways[0].mean && got.std == ways[0].std);
    }
}

SF_TEST(noise_far_below_the_mean_is_kept) {
    static double reals[ROWS], noise[ROWS], steps[ROWS], weights[ROWS];
    static uint64_t integers[ROWS];
    sf_random random = {1};
    for (size_t i = 0; i < ROWS; i++) {
        reals[i] = 1e9 + 1e-3 * sf_random_unit(&random);
        noise[i] = reals[i] - 1e9;
        steps[i] = (double)sf_random_below(&random, 100);
        integers[i] = (UINT64_C(3) << 62) + (uint64_t)steps[i];
        weights[i] = 1e-20 * sf_random_unit(&random);
    }
    for (int weighted = 0; weighted < 2; weighted++) {
        check(SF_FLOAT64, reals, weighted ? weights : NULL, 1e9L, noise);
        check(SF_UINT64, integers, weighted ? weights : NULL, 0x3p62L, steps);
        check(SF_INT64, integers, weighted ? weights : NULL, -0x1p62L, steps);
    }
}

SF_TEST(extremes_give_what_arithmetic_does) {
    const sf_isa isa = sf_isa_best();
    sf_stats got = stats_of(moments_of(isa, SF_INT64, (int64_t[]){INT64_MIN, INT64_MAX, 0, 0}, NULL, 4));
    SF_CHECK(fabs(got.sum) <= 1 && is_close(got.std, 0x1p63L / sqrtl(2)));
    got = stats_of(moments_of(isa, SF_FLOAT64, (double[]){INFINITY, INFINITY, 1, NAN}, NULL, 4));
    SF_CHECK(got.sum == INFINITY && got.mean == INFINITY && isnan(got.std));
    got = stats_of(moments_of(isa, SF_FLOAT64, (double[]){0.1, 0.1, 0.1}, NULL, 3));
    SF_CHECK(got.mean == 0.1 && got.std == 0);
    got = stats_of(moments_of(isa, SF_FLOAT64, (double[]){NAN}, NULL, 1));
    SF_CHECK(got.sum == 0 && isnan(got.mean));
}

SF_TEST(a_merge_with_values_that_lack_moments_drops_them) {
    sf_summary *ours = moments_of(sf_isa_best(), SF_FLOAT64, (double[]){1, 2}, NULL, 2);
    sf_summary *theirs = sf_summary_create(SF_FLOAT64, NULL);
    sf_stats stats;
    SF_CHECK_OK(sf_summary_merge(ours, theirs, &error));
    SF_CHECK_OK(sf_summary_stats(ours, &stats, &error));
    SF_CHECK_OK(sf_summary_update(theirs, &(sf_array){SF_FLOAT64, 1, (double[]){3}, NULL, 0}, &error));
    SF_CHECK_OK(sf_summary_merge(ours, theirs, &error));
    SF_CHECK(ours->totals.rows == 3);
    SF_CHECK_FAILS(sf_summary_stats(ours, &stats, &error), "moments");
    sf_summary_destroy(ours);
    sf_summary_destroy(theirs);
}
