/* The exact totals, and how values of several types become one column. */
#include "tests/support/data.h"
#include "tests/support/test.h"

#include "sketches/base/random.h"
#include "sketchfold/frequency.h"

#include <math.h>

#define ARRAY(kind, element, ...)                                                                 \
    (sf_array) {                                                                                  \
        .type = (kind), .count = SF_COUNT_OF(((element[]){__VA_ARGS__})), .values = (element[]) { \
            __VA_ARGS__                                                                           \
        }                                                                                         \
    }
#define SIGNED(...) ARRAY(SF_INT64, int64_t, __VA_ARGS__)
#define UNSIGNED(...) ARRAY(SF_UINT64, uint64_t, __VA_ARGS__)
#define FLOATS(...) ARRAY(SF_FLOAT64, double, __VA_ARGS__)

static sf_summary *summary_of(sf_array array) {
    return sf_test_summary_named("misra-gries", array);
}

static uint64_t count_of(sf_summary *summary, sf_value value) {
    return sf_test_count(summary, value).lower;
}

/* By update and by a merge of decoded summaries, in both orders. `refusal` is NULL if they must become `type`. */
static void check_joined(sf_array first, sf_array second, sf_type type, const char *refusal) {
    const sf_array arrays[] = {first, second};
    for (int way = 0; way < 4; way++) {
        sf_summary *summary = summary_of(arrays[way % 2]), *other = summary_of(arrays[1 - way % 2]);
        sf_summary *decoded = sf_test_summary_copy(other);
        sf_error error = {.message = ""};
        const sf_status status = way < 2 ? sf_summary_update(summary, &arrays[1 - way % 2], &error)
                                         : sf_summary_merge(summary, decoded, &error);
        SF_CHECK_THAT(refusal ? status != SF_OK && strstr(error.message, refusal) : status == SF_OK, "way %d said '%s'",
                      way, error.message);
        if (!refusal) {
            SF_CHECK(summary->type == type && summary->totals.min.type == type && summary->totals.max.type == type);
            SF_CHECK(count_of(summary, sf_number(SF_INT64, 1)) == 2);
            SF_CHECK(count_of(summary, sf_value_at(first.type, first.values, 1)) == 1);
            SF_CHECK(count_of(summary, sf_value_at(second.type, second.values, 1)) == 1);
        }
        sf_summary_destroy(summary);
        sf_summary_destroy(other);
        sf_summary_destroy(decoded);
    }
}

SF_TEST(numbers_take_the_narrowest_type_that_changes_none) {
    check_joined(SIGNED(1, -5), UNSIGNED(1, INT64_MAX), SF_INT64, NULL);
    check_joined(SIGNED(1, 5), UNSIGNED(1, UINT64_MAX), SF_UINT64, NULL);
    check_joined(SIGNED(1, -5), UNSIGNED(1, SF_SIGN_BIT), SF_FLOAT64, NULL);
    check_joined(SIGNED(1, INT64_MIN), FLOATS(1, 0.5), SF_FLOAT64, NULL);
    check_joined(UNSIGNED(1, (UINT64_C(1) << 53) + 2), FLOATS(1, INFINITY), SF_FLOAT64, NULL);
}

SF_TEST(an_integer_that_would_change_is_named) {
    check_joined(SIGNED(1, -1), UNSIGNED(1, UINT64_MAX), 0, "18446744073709551615");
    check_joined(SIGNED(0, 9007199254740993, INT64_C(1) << 60), FLOATS(1), 0, "9007199254740993");
    check_joined(SIGNED(-9007199254740993), FLOATS(1), 0, "-9007199254740993");
}

SF_TEST(numbers_text_and_tuples_do_not_mix) {
    const sf_text text = {"\3", 1};
    const sf_array texts = {SF_TEXT, 1, &text, NULL, 0}, tuples = {SF_TUPLE, 1, &text, NULL, 0};
    check_joined(SIGNED(1), texts, 0, "cannot be one column");
    check_joined(tuples, texts, 0, "cannot be one column");
}

SF_TEST(nan_is_missing_wherever_it_stands) {
    enum { ROWS = 2 * SF_BATCH_ROWS + 37 };
    static double values[ROWS];
    static uint64_t weights[ROWS];
    for (size_t period = 1; period < 40; period += 3) {
        uint64_t missing = 0, weight = 0;
        for (size_t i = 0; i < ROWS; i++) {
            const bool is_missing = i % period == 0;
            values[i] = is_missing ? NAN : (double)(i % 2) - 0.5;
            weights[i] = i + 1;
            missing += is_missing;
            weight += is_missing ? 0 : weights[i];
        }
        sf_summary *summary = summary_of((sf_array){SF_FLOAT64, ROWS, values, weights, 0});
        const sf_totals *totals = sf_summary_totals(summary);
        SF_CHECK(totals->rows == ROWS && totals->missing == missing && totals->weight == weight);
        SF_CHECK(!weight || (totals->min.float64 == -0.5 && totals->max.float64 == 0.5));
        SF_CHECK(!weight || count_of(summary, totals->min) + count_of(summary, totals->max) == weight);
        sf_summary_destroy(summary);
    }
}

SF_TEST(a_row_of_no_weight_is_a_row_without_a_value) {
    sf_array array = SIGNED(-9, 2, 3, 9);
    array.weights = (uint64_t[]){0, 5, 1, 0};
    sf_summary *summary = summary_of(array);
    const sf_totals *totals = sf_summary_totals(summary);
    SF_CHECK(totals->rows == 4 && totals->missing == 0 && totals->weight == 6);
    SF_CHECK(totals->min.int64 == 2 && totals->max.int64 == 3 && count_of(summary, totals->min) == 5);
    sf_summary_destroy(summary);
}

SF_TEST(a_total_never_overflows_unnoticed) {
    sf_array pair = SIGNED(1, 2);
    pair.weights = (uint64_t[]){SF_SIGN_BIT, SF_SIGN_BIT - 1};
    sf_summary *full = summary_of(pair), *also_full = summary_of(pair), *one = summary_of(SIGNED(1));
    SF_CHECK(full->totals.weight == UINT64_MAX);
    SF_CHECK_FAILS(sf_summary_update(full, &SIGNED(1), &error), "2^64");
    SF_CHECK_FAILS(sf_summary_merge(also_full, one, &error), "2^64");
    pair.weights = (uint64_t[]){SF_SIGN_BIT, SF_SIGN_BIT};
    SF_CHECK_FAILS(sf_summary_update(one, &pair, &error), "2^64");
    sf_summary_destroy(full);
    sf_summary_destroy(also_full);
    sf_summary_destroy(one);
}

SF_TEST(the_range_is_exact_for_every_type_and_order) {
    for (unsigned variant = 0; variant < 5 * 3; variant++) {
        const size_t rows = SF_BATCH_ROWS + 1 + 11 * variant;
        sf_test_data data = sf_test_data_make((sf_test_plan){variant % 5, variant % 3, rows, .seed = variant});
        sf_summary *summary = summary_of(data.array);
        SF_CHECK(sf_value_compare(summary->totals.min, sf_test_value(&data, 0)) == 0);
        SF_CHECK(sf_value_compare(summary->totals.max, sf_test_value(&data, rows - 1)) == 0);
        sf_summary_destroy(summary);
        sf_test_data_free(&data);
    }
}

SF_TEST(the_range_of_text_goes_by_unsigned_bytes_and_is_copied) {
    char bytes[] = "a\0\xff";
    const sf_text texts[] = {{bytes, 2}, {bytes, 1}, {bytes + 2, 1}, {bytes, 3}}, empty = {NULL, 0};
    sf_summary *summary = summary_of((sf_array){SF_TEXT, 4, texts, NULL, 0});
    memset(bytes, '?', sizeof bytes);
    SF_CHECK(sf_text_equal(summary->totals.min.text, sf_text_of("a")));
    SF_CHECK(sf_text_equal(summary->totals.max.text, sf_text_of("\xff")));
    SF_CHECK_OK(sf_summary_update(summary, &(sf_array){SF_TEXT, 1, &empty, NULL, 0}, &error));
    SF_CHECK(summary->totals.min.text.length == 0 && count_of(summary, summary->totals.min) == 1);
    sf_summary_destroy(summary);
}

SF_TEST(nothing_is_added_or_merged_that_would_miss_values) {
    sf_summary *summary = summary_of(SIGNED(1)), *bare = sf_summary_create(SF_INT64, NULL);
    sf_summary *reseeded = sf_summary_create(SF_INT64, &(sf_hashing){SF_HASH_XXH3, 1});
    SF_CHECK_OK(sf_summary_add_sketch(reseeded, "misra-gries", &error));
    SF_CHECK_FAILS(sf_summary_add_sketch(summary, "count-min", &error), "add sketches first");
    SF_CHECK_FAILS(sf_summary_add_sketch(reseeded, "misra-gries", &error), "choose one");
    SF_CHECK_FAILS(sf_summary_merge(summary, summary, &error), "itself");
    SF_CHECK_FAILS(sf_summary_merge(bare, summary, &error), "only one side");
    SF_CHECK_FAILS(sf_summary_merge(reseeded, summary, &error), "different seeds");
    sf_summary_destroy(summary);
    sf_summary_destroy(bare);
    sf_summary_destroy(reseeded);
}

SF_TEST(a_summary_cut_short_is_refused) {
    sf_summary *summary = summary_of(SIGNED(-3, 9007199254740993)), *decoded;
    sf_buffer bytes = {0};
    SF_CHECK_OK(sf_summary_encode(summary, &bytes, &error));
    for (size_t length = 0; length < bytes.length; length++) {
        sf_cursor in = sf_cursor_over(bytes.bytes, length);
        SF_CHECK_FAILS(sf_summary_decode(&in, &decoded, &error), "damaged");
    }
    sf_buffer_free(&bytes);
    sf_summary_destroy(summary);
}

SF_TEST(runs_count_as_their_rows_do) {
    enum { COUNT = 9001, VALUES = 7 };
    static double values[COUNT];
    sf_random random = {5};
    for (sf_isa isa = 0; isa <= sf_isa_best(); isa++) {
        uint64_t wanted[VALUES + 1] = {0}; // The last stands for NaN.
        for (size_t i = 0, value = 0; i < COUNT; i++) {
            value = sf_random_below(&random, 90) && i + 1 < COUNT ? value : sf_random_below(&random, VALUES + 1);
            values[i] = value < VALUES ? (double)value : NAN;
            wanted[value]++;
        }
        sf_summary *summary = sf_summary_create(SF_FLOAT64, NULL);
        summary->isa = isa;
        SF_CHECK_OK(sf_summary_add_sketch(summary, "misra-gries", &error));
        SF_CHECK_OK(
            sf_summary_update(summary, &(sf_array){.type = SF_FLOAT64, .count = COUNT, .values = values}, &error));
        SF_CHECK(summary->totals.rows == COUNT && summary->totals.missing == wanted[VALUES]);
        for (size_t value = 0; value < VALUES; value++) {
            sf_count count;
            SF_CHECK_OK(sf_summary_count(summary, sf_real((double)value), 0.95, &count, &error));
            SF_CHECK(count.lower == wanted[value] && count.upper == wanted[value]);
        }
        sf_summary_destroy(summary);
    }
}
