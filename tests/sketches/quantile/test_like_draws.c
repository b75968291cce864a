/* Scans of the same bytes make the same sampling errors. Their merge must not count on those to cancel. */
#include "sketches/registry.h"
#include "sketchfold/quantile.h"
#include "tests/support/data.h"
#include "tests/support/test.h"

enum { ROWS = 120000, RANKS = 19, TRIALS = 6 };

/* Adds up how many bounds miss the truth, and how wide they are. The copies differ in their last rows. */
static void merge_copies(const char *name, uint64_t seed, size_t copies, bool alike, double *missed, double *width) {
    sf_spec spec;
    SF_CHECK_OK(sf_spec_parse(name, &spec, &error));
    sf_test_data data = sf_test_data_make((sf_test_plan){SF_INT64, SF_SHUFFLED, ROWS, .plain = true, .seed = seed});
    sf_summary *whole = sf_test_summary(&spec, (sf_hashing){.seed = seed}, sf_test_rows(&data, 0, 0));
    for (size_t copy = 0; copy < copies; copy++) {
        sf_array rows = sf_test_rows(&data, 0, ROWS - copy);
        rows.origin = alike ? 0 : copy;
        sf_summary *own = sf_test_summary(&spec, (sf_hashing){.seed = seed}, rows), *saved = sf_test_summary_copy(own);
        SF_CHECK_OK(sf_summary_merge(whole, saved, &error));
        sf_summary_destroy(own);
        sf_summary_destroy(saved);
    }
    for (size_t i = 1; i <= RANKS; i++) {
        const size_t id = i * ROWS / (RANKS + 1);
        const sf_value value = sf_test_value(&data, id);
        sf_estimate share;
        SF_CHECK_OK(sf_summary_ranks(whole, &value, 1, 0.95, &share, &error));
        const double truth = (double)(id + 1) / ROWS;
        *missed += (truth < share.lower || truth > share.upper) / (double)(RANKS * TRIALS);
        *width += (share.upper - share.lower) / (RANKS * TRIALS);
    }
    sf_summary_destroy(whole);
    sf_test_data_free(&data);
}

SF_TEST(bounds_hold_for_merged_copies_and_stay_narrow_for_others) {
    static const char *const names[] = {"tails", "kll"};
    for (size_t i = 0; i < SF_COUNT_OF(names); i++) {
        double missed[2] = {0}, width[2] = {0};
        for (uint64_t trial = 0; trial < TRIALS; trial++)
            for (int alike = 0; alike < 2; alike++)
                merge_copies(names[i], trial, 30, alike, &missed[alike], &width[alike]);
        SF_CHECK_THAT(missed[0] <= 0.05 && missed[1] <= 0.05 && width[0] < 0.01 && 2 * width[0] < width[1],
                      "%s misses %g with a width of %g, and for copies %g with %g", names[i], missed[0], width[0],
                      missed[1], width[1]);
    }
}
