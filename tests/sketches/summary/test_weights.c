/* Real weights, in every sketch that counts. */
#include "sketches/base/random.h"
#include "sketches/registry.h"
#include "sketches/summary/weights.h"
#include "sketchfold/distinct.h"
#include "sketchfold/quantile.h"
#include "tests/support/data.h"
#include "tests/support/test.h"

#include <math.h>

enum { ROWS = 24000, VALUES = 1500, PARTS = 4 };
typedef enum { TINY, HUGE_WHOLE, RISING, FALLING, WHOLE_THEN_NOT, PATTERN_COUNT } pattern;

typedef struct {
    int64_t values[ROWS];
    double weights[ROWS], by_value[VALUES], total;
} column;

static void make(column *data, pattern kind) {
    sf_random random = {kind};
    memset(data, 0, sizeof *data);
    for (size_t i = 0; i < ROWS; i++) {
        const double along = (double)i / ROWS, unit = i % 7 ? sf_random_unit(&random) : 0;
        const double weights[] = {1e-30 * unit, 1e30 * unit, pow(10, 60 * along - 30) * unit,
                                  pow(10, 30 - 60 * along) * unit, along < 0.6 ? floor(9 * unit) : 9 * unit};
        data->values[i] = (int64_t)(pow(sf_random_unit(&random), 3) * VALUES);
        data->weights[i] = weights[kind];
        data->by_value[data->values[i]] += weights[kind];
        data->total += weights[kind];
    }
}

/* Each part is fed in short runs and then sent, as between processes. */
static sf_summary *sketch(const column *data, const sf_algorithm *algorithm, size_t parts) {
    const sf_spec spec = {.algorithm = algorithm, .error = 0.02, .items = 5};
    sf_summary *whole = sf_test_summary(&spec, (sf_hashing){0}, (sf_array){.type = SF_INT64});
    for (size_t part = 0; part < parts; part++) {
        sf_summary *own = sf_test_summary(&spec, (sf_hashing){0}, (sf_array){.type = SF_INT64});
        for (size_t first = part * ROWS / parts; first < (part + 1) * ROWS / parts; first += 1000) {
            const sf_array rows = {SF_INT64, 1000, data->values + first, .origin = part};
            SF_CHECK_OK(sf_summary_update_weighted(own, &rows, data->weights + first, &error));
        }
        sf_summary *sent = sf_test_summary_copy(own);
        SF_CHECK_OK(sf_summary_merge(whole, sent, &error));
        sf_summary_destroy(own);
        sf_summary_destroy(sent);
    }
    sf_summary *saved = sf_test_summary_copy(whole);
    sf_summary_destroy(whole);
    return saved;
}

static void check_answers(const column *data, sf_summary *summary, const sf_algorithm *algorithm, pattern kind) {
    const double unit = sf_summary_weight_unit(summary), noise = 1e-13; // Of the sums that this test makes.
    SF_CHECK(summary->totals.rows == ROWS && fabs((double)summary->totals.weight * unit / data->total - 1) < 1e-9);
    double below = 0;
    for (int64_t value = 0; value < VALUES; value++) {
        const sf_value asked = sf_number(SF_INT64, (uint64_t)value);
        below += data->by_value[value];
        if (value % 50)
            continue;
        sf_estimate share;
        if (algorithm->family == SF_QUANTILES) {
            SF_CHECK_OK(sf_summary_ranks(summary, &asked, 1, 1 - 1e-6, &share, &error));
        } else {
            sf_count count;
            SF_CHECK_OK(sf_summary_count(summary, asked, 1 - 1e-6, &count, &error));
            share = (sf_estimate){(double)count.estimate * unit / data->total, (double)count.lower * unit / data->total,
                                  (double)count.upper * unit / data->total, false};
        }
        const double truth = (algorithm->family == SF_QUANTILES ? below : data->by_value[value]) / data->total;
        const bool has_bounds = algorithm->family != SF_QUANTILES || sf_summary_certainty(summary) != SF_UNBOUNDED;
        SF_CHECK_THAT(fabs(share.estimate - truth) < 0.03 &&
                          (!has_bounds || (share.lower - noise <= truth && truth <= share.upper + noise)),
                      "%s, pattern %d, value %d: %.15g (%.15g to %.15g) for %.15g", algorithm->name, kind, (int)value,
                      share.estimate, share.lower, share.upper, truth);
    }
}

SF_TEST(bounds_hold_for_weights_of_any_size) {
    static column data;
    for (pattern kind = 0; kind < PATTERN_COUNT; kind++) {
        make(&data, kind);
        const sf_algorithm *algorithm;
        for (size_t i = 0; (algorithm = sf_algorithm_at(i)); i++)
            for (size_t parts = 1; algorithm->rescale && parts <= PARTS; parts *= PARTS) {
                sf_summary *summary = sketch(&data, algorithm, parts);
                check_answers(&data, summary, algorithm, kind);
                sf_summary_destroy(summary);
            }
    }
}

static sf_summary *weigh(const char *name, const double *values, const double *weights, size_t count) {
    sf_summary *summary = sf_test_summary_named(name, (sf_array){.type = SF_FLOAT64});
    SF_CHECK_OK(sf_summary_update_weighted(summary, &(sf_array){SF_FLOAT64, count, values, NULL, 0}, weights, &error));
    return summary;
}

SF_TEST(whole_weights_stay_exact) {
    sf_summary *summary = weigh("misra-gries", (double[]){1, 2, 1, NAN}, (double[]){3, 0x1p62, 4, 5}, 4);
    const sf_count count = sf_test_count(summary, sf_real(1));
    SF_CHECK(sf_summary_weight_unit(summary) == 1 && count.lower == 7 && count.upper == 7);
    SF_CHECK(summary->totals.missing == 1 && summary->totals.weight == (UINT64_C(1) << 62) + 7);
    sf_summary_destroy(summary);
}

SF_TEST(the_least_weight_still_occurs_and_none_does_not) {
    sf_summary *summary = weigh("cpc", (double[]){1, 2, 3, 4}, (double[]){1e-30, 1e30, 0, -0.0}, 4);
    SF_CHECK(sf_test_distinct(summary).estimate == 2 && summary->totals.rows == 4 && !summary->totals.missing);
    SF_CHECK(summary->totals.min.float64 == 1 && summary->totals.max.float64 == 2);
    sf_summary_destroy(summary);
}

SF_TEST(impossible_weights_are_refused) {
    const double wrong[] = {-1, NAN, INFINITY};
    for (size_t i = 0; i < SF_COUNT_OF(wrong); i++) {
        sf_summary *summary = sf_test_summary_named("kll", (sf_array){.type = SF_FLOAT64});
        SF_CHECK_FAILS(
            sf_summary_update_weighted(summary, &(sf_array){SF_FLOAT64, 1, wrong, NULL, 0}, wrong + i, &error),
            "weight");
        sf_summary_destroy(summary);
    }
}
