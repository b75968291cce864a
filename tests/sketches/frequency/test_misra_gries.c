#include "sketches/base/random.h"
#include "sketches/frequency/misra_gries.h"
#include "tests/support/test.h"
#include "tests/support/verdict.h"

#include <math.h>
#include <stdlib.h>

static const sf_hashing HASHING = {SF_HASH_XXH3, SF_DEFAULT_SEED};
static const sf_spec ONE_PERCENT = {.algorithm = &sf_misra_gries_algorithm, .error = 0.01};

static sf_top top_of(sf_summary *summary, size_t k) {
    sf_top top;
    SF_CHECK_OK(sf_summary_top(summary, k, &top, &error));
    return top;
}

static void check_every_count(sf_summary *summary, const sf_test_data *data) {
    for (size_t id = 0; id < data->ids / 2; id++) {
        const sf_count count = sf_test_count(summary, sf_test_value(data, id));
        if (count.lower > data->counts[id] || count.upper < data->counts[id])
            sf_test_fail(__FILE__, __LINE__, "%s: id %zu is out of bounds", sf_test_shape_name(data->plan.shape), id);
    }
    const sf_test_verdict verdict = sf_test_judge(summary, &ONE_PERCENT, data, 0.95);
    SF_CHECK_THAT(!verdict.broken && verdict.error <= 0.5, "%s, error %g", verdict.complaint, verdict.error);
}

SF_TEST(every_bound_holds_on_long_columns_of_every_shape) {
    for (unsigned variant = 0; variant < 3 * SF_SHAPE_COUNT; variant++) {
        const sf_test_plan plan = {variant % 5, variant % SF_SHAPE_COUNT, 40000, variant % 3 == 0, .seed = variant};
        sf_test_data data = sf_test_data_make(plan);
        sf_spec spec = ONE_PERCENT;
        spec.parts = 1 + variant % 4;
        sf_summary *summary = sf_test_summary_merged(&spec, HASHING, &data);
        check_every_count(summary, &data);
        sf_summary_destroy(summary);
        sf_test_data_free(&data);
    }
}

/* Values come and go in bursts near the floor, which is where a counter is dropped and made anew. */
SF_TEST(bounds_hold_while_the_frequent_values_keep_changing) {
    enum { KEYS = 4000, ROUNDS = 300 };
    static uint64_t truth[KEYS], values[SF_BATCH_ROWS], weights[SF_BATCH_ROWS];
    sf_random random = {7};
    sf_summary *summary = sf_test_summary(&ONE_PERCENT, HASHING, (sf_array){.type = SF_UINT64});
    for (int round = 0; round < ROUNDS; round++) {
        const uint64_t first = sf_random_below(&random, KEYS), span = 1 + sf_random_below(&random, 600);
        const size_t count = 1 + sf_random_below(&random, SF_BATCH_ROWS);
        const bool weighted = round % 4 == 3;
        for (size_t i = 0; i < count; i++) {
            values[i] = (first + sf_random_below(&random, i % 2 ? span : KEYS)) % KEYS;
            weights[i] = weighted ? 1 + sf_random_below(&random, 1 + (uint64_t)round) : 1;
            truth[values[i]] += weights[i];
        }
        const sf_array array = {SF_UINT64, count, values, weighted ? weights : NULL, 0};
        SF_CHECK_OK(sf_summary_update(summary, &array, &error));
        size_t outside = 0;
        for (uint64_t key = 0; key < KEYS && round % 5 == 4; key++) {
            const sf_count found = sf_test_count(summary, sf_number(SF_UINT64, key));
            outside += found.lower > truth[key] || found.upper < truth[key];
        }
        SF_CHECK_THAT(!outside, "%zu counts are out of bounds in round %d", outside, round);
    }
    sf_summary_destroy(sf_test_summary_copy(summary)); // Decoding checks the invariant behind the guarantee.
    sf_summary_destroy(summary);
}

SF_TEST(one_percent_fits_ten_kilobytes_with_the_widest_numbers) {
    enum { ROWS = 3000 };
    static uint64_t values[ROWS], weights[ROWS];
    sf_summary *summary = sf_test_summary(&ONE_PERCENT, HASHING, (sf_array){.type = SF_UINT64});
    for (size_t i = 0; i < ROWS; i++) {
        values[i] = UINT64_MAX - i;
        weights[i] = UINT64_MAX / ROWS - i;
        size_t bytes = 0;
        SF_CHECK_OK(sf_summary_update(summary, &(sf_array){SF_UINT64, 1, values + i, weights + i, 0}, &error));
        SF_CHECK_OK(sf_summary_sketch_size(summary, SF_TOP, &bytes, &error));
        SF_CHECK_THAT(bytes <= 10000, "%zu bytes", bytes);
    }
    sf_summary_destroy(summary);
}

SF_TEST(a_weight_too_great_for_the_sieve_is_counted) {
    sf_test_data data = sf_test_data_make((sf_test_plan){SF_UINT64, SF_SKEWED, 20000, .plain = true});
    sf_summary *summary = sf_test_summary(&ONE_PERCENT, HASHING, data.array);
    const uint64_t rare = 30000, weight = SF_SIGN_BIT + 1;
    SF_CHECK_OK(sf_summary_update(summary, &(sf_array){SF_UINT64, 1, &rare, &weight, 0}, &error));
    SF_CHECK_OK(sf_summary_update(summary, &data.array, &error));
    SF_CHECK(sf_test_count(summary, sf_number(SF_UINT64, rare)).lower == weight);
    sf_summary_destroy(summary);
    sf_test_data_free(&data);
}

SF_TEST(noise_is_not_ranked) {
    sf_test_data data = sf_test_data_make((sf_test_plan){SF_INT64, SF_RUNS, 50000, .seed = 1});
    sf_summary *summary = sf_test_summary(&(sf_spec){.algorithm = &sf_misra_gries_algorithm}, HASHING, data.array);
    const sf_top top = top_of(summary, 10);
    SF_CHECK(top.count == 0 && !top.exact && !top.proven && top.cutoff >= 10);
    free(top.items);
    sf_summary_destroy(summary);
    sf_test_data_free(&data);
}

SF_TEST(both_zeros_are_one_value_and_ties_go_by_value) {
    const double values[] = {2, -0.0, NAN, 1, 0.0, -1};
    sf_summary *summary = sf_test_summary(&ONE_PERCENT, HASHING, (sf_array){SF_FLOAT64, 6, values, NULL, 0});
    const sf_top top = top_of(summary, 3);
    SF_CHECK(top.count == 3 && top.exact && top.proven && top.cutoff == 1);
    SF_CHECK(top.items[0].value.uint64 == 0 && top.items[0].lower == 2);
    SF_CHECK(top.items[1].value.float64 == -1 && top.items[2].value.float64 == 1);
    SF_CHECK(sf_test_count(summary, (sf_value){.type = SF_FLOAT64, .float64 = -0.0}).lower == 2);
    SF_CHECK(sf_test_count(summary, sf_number(SF_INT64, 2)).lower == 1);
    sf_count count;
    SF_CHECK_FAILS(sf_summary_count(summary, (sf_value){.type = SF_TEXT}, 0.95, &count, &error), "cannot be counted");
    free(top.items);
    sf_summary_destroy(summary);
}

SF_TEST(texts_with_one_hash_stay_apart) {
    const uint64_t words[] = {5, 5, 5};
    const sf_text texts[] = {{"a", 1}, {"b", 1}, {"a", 1}};
    sf_tally tally = {.is_text = true};
    SF_CHECK(sf_tally_add(&tally, &(sf_tally_rows){.words = words, .texts = texts, .count = 3}, &(size_t){0}, 9, 0));
    SF_CHECK(sf_tally_find(&tally, 5, texts[0])->count == 2 && sf_tally_find(&tally, 5, texts[1])->count == 1);
    sf_tally_free(&tally);
}
