#include "sketches/frequency/queries.h"
#include "tests/support/data.h"
#include "tests/support/test.h"

static const sf_hashing HASHING = {SF_HASH_XXH3, SF_DEFAULT_SEED};
static const sf_spec ONE_PERCENT = {.algorithm = &sf_count_min_algorithm, .error = 0.01};

SF_TEST(one_percent_fits_eleven_kilobytes_with_the_widest_counts) {
    enum { ROWS = 1000 };
    static uint64_t values[ROWS], weights[ROWS];
    for (size_t i = 0; i < ROWS; i++) {
        values[i] = i;
        weights[i] = UINT64_MAX / ROWS;
    }
    sf_summary *summary = sf_test_summary(&ONE_PERCENT, HASHING, (sf_array){SF_UINT64, ROWS, values, weights, 0});
    size_t bytes = 0;
    SF_CHECK_OK(sf_summary_sketch_size(summary, SF_COUNTS, &bytes, &error));
    SF_CHECK_THAT(bytes > 10000 && bytes <= 11000, "%zu bytes", bytes);
    sf_summary_destroy(summary);
}

/* The hardest case: a hundred values that each spoil a cell of every row, among many light ones. */
SF_TEST(it_never_undercounts_and_rarely_passes_its_error) {
    enum { ROWS = 20000, HEAVY = 99, WEIGHT = 1000000 };
    static uint64_t values[ROWS], weights[ROWS];
    for (size_t i = 0; i < ROWS; i++) {
        values[i] = i;
        weights[i] = i < HEAVY ? WEIGHT : 1;
    }
    sf_summary *summary = sf_test_summary(&ONE_PERCENT, HASHING, (sf_array){SF_UINT64, ROWS, values, weights, 0});
    size_t under = 0, over = 0;
    for (size_t i = 0; i < ROWS; i++) {
        sf_count count;
        SF_CHECK_OK(sf_summary_count(summary, sf_number(SF_UINT64, i), 0.99, &count, &error));
        under += count.estimate < weights[i];
        over += count.estimate - weights[i] > summary->totals.weight / 100;
    }
    SF_CHECK_THAT(!under && over <= ROWS / 100, "%zu under, %zu over", under, over);
    sf_summary_destroy(summary);
}

SF_TEST(a_wide_sketch_folds_into_what_a_narrow_one_would_hold) {
    sf_test_data data = sf_test_data_make((sf_test_plan){SF_TEXT, SF_SKEWED, 5000, .seed = 1});
    const sf_spec fine = {.algorithm = &sf_count_min_algorithm, .error = 0.001};
    sf_summary *wide = sf_test_summary(&fine, HASHING, sf_test_rows(&data, 0, 3000));
    sf_summary *narrow = sf_test_summary(&ONE_PERCENT, HASHING, sf_test_rows(&data, 3000, 5000));
    sf_summary *whole = sf_test_summary(&ONE_PERCENT, HASHING, data.array);
    SF_CHECK_OK(sf_summary_merge(wide, narrow, &error));
    SF_CHECK(sf_test_summaries_equal(wide, whole));
    sf_summary_destroy(wide);
    sf_summary_destroy(narrow);
    sf_summary_destroy(whole);
    sf_test_data_free(&data);
}

SF_TEST(a_value_outside_the_range_or_the_type_never_occurred) {
    sf_test_data data = sf_test_data_make((sf_test_plan){SF_UINT64, SF_SHUFFLED, 5000, .plain = true});
    sf_summary *summary = sf_test_summary(&ONE_PERCENT, HASHING, data.array);
    const sf_value absent[] = {
        sf_number(SF_UINT64, 5000), {.type = SF_INT64, .int64 = -1}, {.type = SF_FLOAT64, .float64 = 2.5}};
    for (size_t i = 0; i < SF_COUNT_OF(absent); i++) {
        sf_count count;
        SF_CHECK_OK(sf_summary_count(summary, absent[i], 0.95, &count, &error));
        SF_CHECK(count.upper == 0 && sf_value_compare(count.value, absent[i]) == 0);
    }
    sf_summary_destroy(summary);
    sf_test_data_free(&data);
}
