#include "job/synthetic/distribution.h"
#include "tests/support/test.h"

#include <math.h>
#include <stdlib.h>

enum { ROWS = 400000, BINS = 40 };
static uint64_t keys[ROWS];
static double reals[ROWS];

static void fill(sf_synthetic_distribution distribution, uint64_t seed, uint64_t first, size_t count, void *values) {
    sf_generator *generator;
    SF_CHECK_OK(sf_generator_create(&distribution, &generator, &error));
    sf_generator_fill(generator, seed, first, count, values);
    free(generator);
}

/* Pearson's statistic, within five of its standard deviations. */
static void check_fit(const double *seen, const double *shares, int bins) {
    double total = 0, misfit = 0;
    for (int bin = 0; bin < bins; bin++)
        total += shares[bin];
    for (int bin = 0; bin < bins; bin++) {
        double expected = ROWS * shares[bin] / total;
        misfit += expected ? pow(seen[bin] - expected, 2) / expected : seen[bin] * ROWS;
    }
    SF_CHECK_THAT(misfit < bins + 5 * sqrt(2 * bins), "%g over %d bins", misfit, bins);
}

SF_TEST(a_value_depends_only_on_the_seed_and_its_row) {
    for (sf_shape shape = 0; sf_shape_names[shape]; shape++) {
        const sf_synthetic_distribution distribution = {shape, .rows = 3000, .keys = 2000, .skew = 1, .sigma = 1};
        uint64_t part[700];
        fill(distribution, 1, 0, 3000, keys);
        fill(distribution, 1, 1234, SF_COUNT_OF(part), part);
        SF_CHECK(memcmp(part, keys + 1234, sizeof part) == 0);
        fill(distribution, 2, 1234, SF_COUNT_OF(part), part);
        SF_CHECK((memcmp(part, keys + 1234, sizeof part) == 0) == (shape == SF_SEQUENCE));
    }
}

static int zipf_bin(uint64_t key) {
    return (int)(2 * log2((double)key + 1));
}

SF_TEST(zipf_keys_come_in_their_proportions) {
    static const double skews[] = {0, 0.6, 1, 1.4};
    for (size_t i = 0; i < SF_COUNT_OF(skews); i++) {
        double seen[BINS] = {0}, shares[BINS] = {0};
        const sf_synthetic_distribution zipf = {SF_ZIPF, ROWS, .keys = 100001, .skew = skews[i]};
        fill(zipf, i, 0, ROWS, keys);
        for (uint64_t key = 0; key < zipf.keys; key++)
            shares[zipf_bin(key)] += pow((double)key + 1, -zipf.skew);
        for (size_t row = 0; row < ROWS; row++)
            seen[keys[row] < zipf.keys ? zipf_bin(keys[row]) : BINS - 1]++;
        check_fit(seen, shares, BINS);
    }
}

SF_TEST(zipf_reaches_across_64_bits) {
    fill((sf_synthetic_distribution){SF_ZIPF, 1000, .keys = UINT64_MAX, .skew = 1}, 1, 0, 1000, keys);
    int high = 0;
    for (int row = 0; row < 1000; row++)
        high += keys[row] >> 32 != 0;
    SF_CHECK_THAT(high > 430 && high < 560, "%d", high);
}

SF_TEST(a_lognormal_has_a_normal_logarithm) {
    double seen[BINS] = {0}, shares[BINS];
    fill((sf_synthetic_distribution){SF_LOGNORMAL, ROWS, .mu = 3, .sigma = 2}, 1, 0, ROWS, reals);
    for (int bin = 0; bin < BINS; bin++)
        shares[bin] =
            (bin == BINS - 1 ? 1 : erf((bin - 19) / 5.0 / M_SQRT2)) - (bin ? erf((bin - 20) / 5.0 / M_SQRT2) : -1);
    for (size_t row = 0; row < ROWS; row++)
        seen[(int)fmin(fmax((log(reals[row]) - 3) / 2 * 5 + 20, 0), BINS - 1)]++;
    check_fit(seen, shares, BINS);
}

SF_TEST(a_permutation_has_each_key_once) {
    static const size_t sizes[] = {1, 2, 255, 256, 257, 4097};
    for (size_t i = 0; i < SF_COUNT_OF(sizes); i++) {
        bool seen[4097] = {0};
        fill((sf_synthetic_distribution){SF_PERMUTATION, sizes[i], .keys = sizes[i]}, i, 0, sizes[i], keys);
        for (size_t row = 0; row < sizes[i]; row++) {
            SF_CHECK(keys[row] < sizes[i] && !seen[keys[row]]);
            seen[keys[row]] = true;
        }
    }
}

SF_TEST(neighbours_in_a_permutation_are_unrelated) {
    double seen[BINS] = {0}, shares[BINS];
    fill((sf_synthetic_distribution){SF_PERMUTATION, ROWS, .keys = ROWS}, 1, 0, ROWS, keys);
    for (int bin = 0; bin < BINS; bin++)
        shares[bin] = 1;
    for (size_t row = 0; row < ROWS; row++)
        seen[(keys[row] + ROWS - keys[(row + 1) % ROWS]) % ROWS * BINS / ROWS]++;
    check_fit(seen, shares, BINS);
}
