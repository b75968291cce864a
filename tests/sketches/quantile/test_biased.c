/* The sketch that groups and cells get: its bounds are certain, so every answer is checked against the sorted values.
 */
#include "sketches/base/random.h"
#include "sketches/quantile/distribution.h"
#include "sketches/quantile/kernels/gaps.h"
#include "sketches/quantile/kernels/network.h"
#include "sketches/registry.h"
#include "sketches/summary/summary.h"
#include "tests/support/test.h"

#include <math.h>
#include <stdlib.h>

typedef enum { UNIFORM, RISING, FALLING, CLOSING_IN, SEASONS, MOSTLY_ZERO, FEW_VALUES, ORDER_COUNT } order;

static double value_at(order kind, size_t row, size_t rows, sf_random *random) {
    const double noise = sf_random_unit(random), place = (double)row;
    const double values[] = {noise - 0.5,
                             place,
                             -place,
                             row % 2 ? place : 2 * (double)rows - place,
                             sin(place / 1400) + noise / 3,
                             noise < 0.7 ? 0 : -log(1 - noise),
                             floor(noise * 40)};
    return (float)values[kind];
}

static sf_summary *summary_among(sf_company company) {
    sf_recipe recipe = {.hashing.seed = SF_DEFAULT_SEED, .isa = sf_isa_best()};
    recipe.specs[SF_QUANTILES] = (sf_spec){.algorithm = sf_algorithm_default(SF_QUANTILES), .company = company};
    sf_summary *summary;
    SF_CHECK_OK(sf_summary_from_recipe(&recipe, SF_FLOAT64, &summary, &error));
    return summary;
}

static void add(sf_summary *summary, const double *values, size_t count) {
    for (size_t done = 0; done < count; done += 1024) {
        const sf_array some = {.type = SF_FLOAT64, .count = sf_min(count - done, 1024), .values = values + done};
        SF_CHECK_OK(sf_summary_update(summary, &some, &error));
    }
}

static int compare_doubles(const void *a, const void *b) {
    return SF_COMPARE(*(const double *)a, *(const double *)b);
}

/* Sorts the values. */
static void check_guarantee(sf_summary *summary, double *values, size_t count) {
    static const double shares[] = {1e-5, 1e-4, 0.001, 0.01, 0.03, 0.2, 0.5, 0.77, 0.97, 0.99, 0.999, 0.9999};
    sf_quantile answers[SF_COUNT_OF(shares)];
    SF_CHECK_OK(sf_summary_quantiles(summary, shares, SF_COUNT_OF(shares), 0.9999, answers, &error));
    qsort(values, count, sizeof *values, compare_doubles);
    for (size_t i = 0; i < SF_COUNT_OF(shares); i++) {
        const double q = shares[i], slack = fmin(0.005, 0.2 * fmin(q, 1 - q)) + 1 / (double)count;
        const double low = values[(size_t)fmax(0, ceil((q - slack) * (double)count) - 1)];
        const double high = values[(size_t)fmin((double)count, ceil((q + slack) * (double)count)) - 1];
        const double truth = values[sf_weight_of_share(q, count) - 1];
        SF_CHECK_THAT(low <= answers[i].value.float64 && answers[i].value.float64 <= high, "q %g of %zu: %g", q, count,
                      answers[i].value.float64);
        SF_CHECK_THAT(answers[i].lower.float64 <= truth && truth <= answers[i].upper.float64, "bounds at q %g", q);
    }
}

static double *make_values(order kind, size_t count) {
    double *values = malloc(count * sizeof *values);
    sf_random random = {kind};
    for (size_t i = 0; i < count; i++)
        values[i] = value_at(kind, i, count, &random);
    return values;
}

static void check_sorting(const sf_batch *batch, const uint64_t *expected) {
    const size_t count = batch->count;
    uint64_t keys[SF_BATCH_ROOM];
    for (sf_isa isa = 0; isa <= sf_isa_best(); isa++) {
        SF_KERNELS(sf_network_kernels, isa)->sort(batch, keys);
        SF_CHECK_THAT(memcmp(keys, expected, count * sizeof *keys) == 0, "%zu of type %d", count, batch->type);
        uint64_t below[SF_BATCH_ROOM];
        SF_KERNELS(sf_gap_kernels, isa)->locate((sf_sorted_keys){keys, count}, expected, count, below);
        size_t wrong = 0;
        for (size_t i = 0; i < count; i++)
            wrong += below[i] != (i && expected[i - 1] == expected[i] ? below[i - 1] : 2 * i + 1);
        SF_CHECK(!wrong);
    }
}

SF_TEST(the_network_sorts_every_length_and_type_on_every_instruction_set) {
    sf_random random = {1};
    for (size_t count = 1; count <= SF_BATCH_ROWS; count += count < 2000 ? count / 3 + 1 : 1)
        for (int kind = 0; kind < 5; kind++) {
            uint64_t values[SF_BATCH_ROWS], expected[SF_BATCH_ROWS], scratch[SF_BATCH_ROWS];
            const sf_type type = kind < 2 ? SF_FLOAT64 : kind < 4 ? SF_INT64 : SF_UINT64;
            for (size_t i = 0; i < count; i++) {
                const uint64_t word = sf_random_next(&random);
                const double real = word % 9 ? sf_random_unit(&random) - 0.5 : word & 16 ? -0.0 : INFINITY;
                const uint64_t choices[] = {sf_real(real).uint64, sf_real((float)real).uint64, word, word % 50 - 25,
                                            word % 3 ? word : UINT64_MAX};
                expected[i] = sf_key_of(type, values[i] = choices[kind]);
            }
            sf_sort_keys(expected, count, scratch);
            const sf_batch batch = {type, count, values, .min_key = expected[0], .max_key = expected[count - 1]};
            check_sorting(&batch, expected);
        }
}

SF_TEST(a_cell_keeps_the_guarantee_in_any_order_and_stops_growing) {
    for (order kind = 0; kind < ORDER_COUNT; kind++)
        for (size_t count = 3650; count < 400000; count *= 10) {
            double *values = make_values(kind, count);
            sf_summary *summary = summary_among(SF_AMONG_CELLS);
            add(summary, values, count);
            SF_CHECK_THAT(sf_summary_memory(summary) < (kind == CLOSING_IN ? 20000 : 6000),
                          "%zu bytes for %zu in order %d", sf_summary_memory(summary), count, kind);
            SF_CHECK((sf_summary_certainty(summary) == SF_EXACT) == (kind == FEW_VALUES));
            check_guarantee(summary, values, count);
            sf_summary_destroy(summary);
            free(values);
        }
}

SF_TEST(the_guarantee_holds_through_a_deep_tree_of_encoded_merges) {
    enum { PARTS = 128, ROWS = 1100 };
    for (order kind = 0; kind < ORDER_COUNT; kind++) {
        double *values = make_values(kind, (size_t)PARTS * ROWS);
        sf_summary *parts[PARTS];
        for (size_t i = 0; i < PARTS; i++)
            add(parts[i] = summary_among(SF_AMONG_CELLS), values + i * ROWS, ROWS);
        for (size_t step = 1; step < PARTS; step *= 2)
            for (size_t i = 0; i < PARTS; i += 2 * step) {
                sf_summary *sent;
                SF_CHECK_OK(sf_summary_copy(parts[i + step], &sent, &error));
                SF_CHECK_OK(sf_summary_merge(parts[i], sent, &error));
                sf_summary_destroy(sent);
                sf_summary_destroy(parts[i + step]);
            }
        SF_CHECK_THAT(sf_summary_memory(*parts) < 24000, "%zu bytes in order %d", sf_summary_memory(*parts), kind);
        check_guarantee(*parts, values, (size_t)PARTS * ROWS);
        sf_summary_destroy(*parts);
        free(values);
    }
}

SF_TEST(a_group_is_exact_as_long_as_a_whole_column_is) {
    double *values = make_values(RISING, 1501);
    sf_summary *summary = summary_among(SF_AMONG_GROUPS);
    add(summary, values, 1500);
    add(summary, values, 1500);
    SF_CHECK(sf_summary_certainty(summary) == SF_EXACT);
    add(summary, values, 1501);
    SF_CHECK(sf_summary_certainty(summary) == SF_BOUNDED);
    sf_summary_destroy(summary);
    free(values);
}

SF_TEST(a_long_group_goes_on_in_points_and_merges_with_a_sketch_that_has_only_those) {
    enum { ROWS = 1400000, ALONE = 100000 };
    double *values = make_values(SEASONS, ROWS);
    sf_summary *group = summary_among(SF_AMONG_GROUPS), *alone = summary_among(SF_ALONE), *sent;
    add(alone, values, ALONE);
    add(group, values + ALONE, ROWS - ALONE);
    SF_CHECK(((const sf_ranker *)group->sketches[SF_QUANTILES])->core);
    SF_CHECK_OK(sf_summary_copy(group, &sent, &error));
    SF_CHECK_OK(sf_summary_merge(alone, sent, &error));
    check_guarantee(alone, values, ROWS);
    sf_summary_destroy(group);
    sf_summary_destroy(alone);
    sf_summary_destroy(sent);
    free(values);
}
