/* The meaning of quantiles, ranks and histograms, on inputs small enough to be exact in every sketch. */
#include "sketches/quantile/contents.h"
#include "sketches/registry.h"
#include "sketchfold/quantile.h"
#include "tests/support/data.h"
#include "tests/support/test.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static const sf_hashing HASHING = {.seed = SF_DEFAULT_SEED};

static sf_summary *summary_by(const sf_algorithm *algorithm, sf_array rows) {
    return sf_test_summary(&(sf_spec){.algorithm = algorithm}, HASHING, rows);
}

static sf_summary *of_doubles(const double *values, size_t count) {
    return summary_by(sf_quantile_algorithms[0], (sf_array){.type = SF_FLOAT64, .count = count, .values = values});
}

static sf_value quantile(sf_summary *summary, double q) {
    sf_quantile answer;
    SF_CHECK_OK(sf_summary_quantiles(summary, &q, 1, 0.95, &answer, &error));
    return answer.value;
}

static double rank(sf_summary *summary, sf_value value) {
    sf_estimate answer;
    SF_CHECK_OK(sf_summary_ranks(summary, &value, 1, 0.95, &answer, &error));
    return answer.estimate;
}

/* `counts` has those below the bins first, and those above them last. */
static void check_histogram(sf_summary *summary, sf_binning binning, const double *counts) {
    sf_bin bins[16];
    sf_estimate outside[2];
    SF_CHECK_OK(sf_summary_histogram(summary, &binning, 0.95, bins, outside, &error));
    SF_CHECK(outside[0].estimate == counts[0] && outside[1].estimate == counts[binning.bins + 1]);
    for (size_t i = 0; i < binning.bins; i++)
        SF_CHECK_THAT(bins[i].count.estimate == counts[i + 1] && bins[i].count.exact && bins[i].low < bins[i].high,
                      "bin %zu, %.17g to %.17g, holds %g", i, bins[i].low, bins[i].high, bins[i].count.estimate);
    sf_summary_destroy(summary);
}

SF_TEST(a_rank_typed_in_decimals_is_not_rounded_past_its_value) {
    uint64_t values[200];
    for (size_t i = 0; i < 200; i++)
        values[i] = 200 - i;
    for (const sf_algorithm *const *algorithm = sf_quantile_algorithms; *algorithm; algorithm++) {
        sf_summary *summary = summary_by(*algorithm, (sf_array){.type = SF_UINT64, .count = 200, .values = values});
        for (uint64_t i = 0; i <= 1000; i++)
            SF_CHECK(quantile(summary, (double)i / 1000).uint64 == (i ? (i + 4) / 5 : 1));
        sf_summary_destroy(summary);
    }
    sf_summary *summary = of_doubles((double[]){10, 20, 30, 40, 50}, 5);
    SF_CHECK(quantile(summary, 0.8).float64 == 40 && quantile(summary, nextafter(0.8, 1)).float64 == 50);
    SF_CHECK(quantile(summary, DBL_TRUE_MIN).float64 == 10);
    sf_summary_destroy(summary);
    summary = of_doubles((double[]){1, 2, 3, 4, 5, 6}, 6);
    SF_CHECK(quantile(summary, 5.0 / 6).float64 == 5);
    sf_summary_destroy(summary);
}

SF_TEST(one_unit_of_weight_counts_in_a_total_of_two_to_the_64) {
    const uint64_t values[] = {1, 2, 3, 4}, weights[] = {INT64_MAX - 1, 1, 1, INT64_MAX - 1};
    for (const sf_algorithm *const *algorithm = sf_quantile_algorithms; *algorithm; algorithm++) {
        sf_summary *summary = summary_by(*algorithm, (sf_array){SF_UINT64, 4, values, weights, 0});
        SF_CHECK(quantile(summary, 0.5).uint64 == 2 && sf_summary_certainty(summary) == SF_EXACT);
        sf_summary_destroy(summary);
    }
}

SF_TEST(ranks_compare_exactly_across_types) {
    const int64_t big = INT64_C(1) << 60, values[] = {-3, 0, big, big + 1};
    sf_summary *summary = summary_by(&sf_kll, (sf_array){.type = SF_INT64, .count = 4, .values = values});
    SF_CHECK(rank(summary, sf_real(-3.5)) == 0 && rank(summary, sf_real(-2.5)) == 0.25 &&
             rank(summary, sf_real(-0.0)) == 0.5);
    SF_CHECK(rank(summary, sf_real(0x1p60)) == 0.75 && rank(summary, sf_number(SF_UINT64, UINT64_MAX)) == 1);
    SF_CHECK(rank(summary, sf_real(-INFINITY)) == 0 && rank(summary, sf_real(INFINITY)) == 1);
    sf_summary_destroy(summary);
}

SF_TEST(bins_hold_their_lower_edges) {
    const double tenths[] = {0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9}, signs[] = {-0.1, 0, 0.1, 0.2, 0.3};
    check_histogram(of_doubles(tenths, 9), (sf_binning){.bins = 8}, (double[]){0, 1, 1, 1, 1, 1, 1, 1, 2, 0});
    check_histogram(of_doubles(signs, 5), (sf_binning){.bins = 4}, (double[]){0, 1, 1, 1, 2, 0});
    check_histogram(of_doubles(tenths, 9), (sf_binning){.bins = 2, .has_range = true, .low = 0.3, .high = 0.7},
                    (double[]){2, 2, 3, 2});
}

SF_TEST(logarithmic_bins_span_the_positive_values) {
    const double tens[] = {-1, 0, 0.001, 0.01, 0.1, 1, 10, 100}, twos[] = {1, 2, 4, 8, 16, 32, 64, 128};
    check_histogram(of_doubles(tens, 8), (sf_binning){.bins = 5, .logarithmic = true}, (double[]){2, 1, 1, 1, 1, 2, 0});
    check_histogram(of_doubles(twos, 8), (sf_binning){.bins = 7, .logarithmic = true},
                    (double[]){0, 1, 1, 1, 1, 1, 1, 2, 0});
    check_histogram(of_doubles(tens, 2), (sf_binning){.bins = 1, .logarithmic = true}, (double[]){2, 0, 0});
}

SF_TEST(bins_span_any_finite_values) {
    const double wide[] = {-INFINITY, -DBL_MAX, 0, DBL_MAX, INFINITY};
    check_histogram(of_doubles(wide, 5), (sf_binning){.bins = 2}, (double[]){1, 1, 2, 1});
    check_histogram(of_doubles(wide + 2, 1), (sf_binning){.bins = 3}, (double[]){0, 0, 1, 0, 0});
    const uint64_t unroundable[] = {(UINT64_C(1) << 60) - 1, (UINT64_C(1) << 61) + 1};
    check_histogram(summary_by(&sf_kll, (sf_array){.type = SF_UINT64, .count = 2, .values = unroundable}),
                    (sf_binning){.bins = 2}, (double[]){0, 1, 1, 0});
}

SF_TEST(the_bounds_of_bins_hold_their_counts) {
    sf_test_data data = sf_test_data_make((sf_test_plan){.type = SF_INT64, .rows = 50000, .plain = true, .seed = 3});
    for (const sf_algorithm *const *algorithm = sf_quantile_algorithms; *algorithm; algorithm++) {
        sf_summary *summary = summary_by(*algorithm, data.array);
        sf_bin bins[10];
        sf_estimate outside[2];
        const sf_binning binning = {.bins = 10, .has_range = true, .low = -0.5, .high = 49999.5};
        SF_CHECK_OK(sf_summary_histogram(summary, &binning, 0.999, bins, outside, &error));
        const bool has_bounds = sf_summary_certainty(summary) == SF_BOUNDED;
        SF_CHECK(has_bounds == (*algorithm != &sf_t_digest) && outside[0].upper == 0 && outside[1].upper == 0);
        for (size_t i = 0; i < 10; i++) {
            const sf_estimate count = bins[i].count;
            SF_CHECK_THAT(fabs(count.estimate - 5000) < 1000 && count.upper - count.lower < 2500 && !count.exact &&
                              (!has_bounds || (count.lower <= 5000 && 5000 <= count.upper)),
                          "%s: %g, from %g to %g", (*algorithm)->name, count.estimate, count.lower, count.upper);
        }
        sf_summary_destroy(summary);
    }
    sf_test_data_free(&data);
}

SF_TEST(senseless_questions_are_refused) {
    sf_summary *summary = of_doubles((double[]){1, 2}, 2), *empty = of_doubles((double[]){NAN}, 1);
    sf_quantile answer;
    sf_estimate counts[2];
    sf_bin bin;
    const sf_value nan = sf_real(NAN);
    SF_CHECK_FAILS(sf_summary_quantiles(summary, &(double){1.5}, 1, 0.95, &answer, &error), "from 0 to 1");
    SF_CHECK_FAILS(sf_summary_quantiles(summary, &(double){0.5}, 1, 1, &answer, &error), "confidence");
    SF_CHECK_FAILS(sf_summary_quantiles(empty, &(double){0.5}, 1, 0.95, &answer, &error), "no values");
    SF_CHECK_FAILS(sf_summary_ranks(summary, &nan, 1, 0.95, counts, &error), "only a number");
    const sf_binning none = {0}, falling = {1, false, true, 2, 1}, from_zero = {1, true, true, 0, 1};
    SF_CHECK_FAILS(sf_summary_histogram(summary, &none, 0.95, &bin, counts, &error), "one bin");
    SF_CHECK_FAILS(sf_summary_histogram(summary, &falling, 0.95, &bin, counts, &error), "must rise");
    SF_CHECK_FAILS(sf_summary_histogram(summary, &from_zero, 0.95, &bin, counts, &error), "above 0");
    sf_summary_destroy(summary);
    sf_summary_destroy(empty);
}

SF_TEST(kll_levels_and_centroids_build_the_sketch_they_came_from) {
    sf_test_data data = sf_test_data_make((sf_test_plan){.type = SF_FLOAT64, .rows = 30000, .plain = true, .seed = 4});
    sf_summary *kll = summary_by(&sf_kll, data.array), *digest = summary_by(&sf_t_digest, data.array);
    const double kll_median = quantile(kll, 0.5).float64, digest_median = quantile(digest, 0.5).float64;
    sf_sketch **levels_of = &kll->sketches[SF_QUANTILES], **centroids_of = &digest->sketches[SF_QUANTILES];
    sf_kll_contents levels;
    sf_t_digest_contents centroids;
    SF_CHECK_OK(sf_kll_read(*levels_of, &levels, &error));
    SF_CHECK_OK(sf_t_digest_read(*centroids_of, &centroids, &error));
    sf_sketch_destroy(*levels_of);
    sf_sketch_destroy(*centroids_of);
    SF_CHECK_OK(sf_kll_build(&levels, SF_FLOAT64, HASHING, levels_of, &error));
    SF_CHECK_OK(sf_t_digest_build(&centroids, HASHING, centroids_of, &error));
    SF_CHECK(quantile(kll, 0.5).float64 == kll_median && quantile(digest, 0.5).float64 == digest_median);

    sf_sketch *refused;
    levels.items[0].value = levels.items[1].value = 63;
    centroids.centroids[0].mean = NAN;
    SF_CHECK_FAILS(sf_kll_build(&levels, SF_FLOAT64, HASHING, &refused, &error), "2^64");
    SF_CHECK_FAILS(sf_t_digest_build(&centroids, HASHING, &refused, &error), "NaN");
    free(levels.items);
    free(centroids.centroids);
    sf_summary_destroy(kll);
    sf_summary_destroy(digest);
    sf_test_data_free(&data);
}
