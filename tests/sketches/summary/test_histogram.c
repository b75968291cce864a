#include "sketches/base/random.h"
#include "sketches/summary/histogram.h"
#include "tests/support/data.h"
#include "tests/support/test.h"

#include <math.h>

enum { ROWS = 5003, MOST_BINS = 200 };

static sf_value whole(int64_t number) {
    return sf_number(SF_INT64, (uint64_t)number);
}

static sf_summary *counters_of(const sf_edges *edges, sf_isa isa, sf_array rows) {
    sf_summary *summary = sf_summary_create(rows.type, NULL);
    summary->isa = isa;
    SF_CHECK_OK(sf_summary_add_spec(summary, &(sf_spec){.algorithm = &sf_histogram, .edges = *edges}, &error));
    SF_CHECK_OK(sf_summary_update(summary, &rows, &error));
    return summary;
}

/* The values lie on the edges and next to them, where a guess goes wrong, and at the ends of their type. */
static void check(sf_type type, sf_edges edges) {
    static uint64_t values[ROWS];
    sf_value list[MOST_BINS + 1];
    double truth[MOST_BINS + 2] = {0};
    sf_edges_list(&edges, list);
    sf_random random = {edges.bins};
    for (size_t i = 0; i < ROWS; i++) {
        uint64_t key = UINT64_MAX;
        sf_first_key_from(type, list[sf_random_below(&random, edges.bins + 1)], true, &key);
        const sf_value value = i < 2 && type == SF_FLOAT64 ? sf_real(i ? INFINITY : -INFINITY)
                                                           : sf_value_of_key(type, i < 2 ? -i : key + i % 3 - 1);
        size_t at = 0;
        while (at <= edges.bins && sf_value_compare(value, list[at]) >= (at == edges.bins))
            at++;
        values[i] = value.uint64;
        truth[at]++;
    }
    for (sf_isa isa = 0; isa <= sf_isa_best(); isa++) {
        sf_summary *first = counters_of(&edges, isa, (sf_array){type, 3000, values, NULL, 0});
        sf_summary *rest = counters_of(&edges, isa, (sf_array){type, ROWS - 3000, values + 3000, NULL, 0});
        sf_summary *sent = sf_test_summary_copy(first);
        SF_CHECK_OK(sf_summary_merge(sent, rest, &error));
        sf_estimate counts[MOST_BINS + 2];
        SF_CHECK_OK(sf_summary_bin(sent, &edges, 0.95, counts, &error));
        for (size_t i = 0; i < edges.bins + 2; i++)
            SF_CHECK_THAT(counts[i].exact && counts[i].estimate == truth[i], "%s, counter %zu of %zu: %g for %g",
                          sf_type_name(type), i, edges.bins, counts[i].estimate, truth[i]);
        sf_summary *all[] = {first, rest, sent};
        for (size_t i = 0; i < SF_COUNT_OF(all); i++)
            sf_summary_destroy(all[i]);
    }
}

SF_TEST(every_row_is_counted_in_its_own_bin) {
    const int64_t large = INT64_C(1700000000000000001);
    for (sf_type type = 0; type <= SF_FLOAT64; type++) {
        check(type, (sf_edges){200, .low = sf_real(-0.7), .high = sf_real(813.1)});
        check(type, (sf_edges){4, .low = whole(0), .high = whole(4)});
        check(type, (sf_edges){7, .low = whole(large), .high = whole(large + 100)});
        check(type, (sf_edges){9, .low = sf_real(-1e308), .high = sf_real(1e308)});
        check(type, (sf_edges){33, true, SF_EDGES_FLOAT32, sf_real(1e-3), sf_real(1e25)});
    }
}

SF_TEST(edges_are_the_numbers_that_were_meant) {
    sf_value list[11];
    sf_edges_list(&(sf_edges){10, .low = whole(0), .high = whole(1)}, list);
    SF_CHECK(list[3].float64 == 0.3 && list[7].float64 == 0.7);
    sf_edges_list(&(sf_edges){10, false, SF_EDGES_FLOAT32, whole(0), whole(1)}, list);
    SF_CHECK(list[7].float64 == 0.7F);
    sf_edges_list(&(sf_edges){3, .low = whole(INT64_MAX - 10), .high = whole(INT64_MAX)}, list);
    SF_CHECK(list[1].type == SF_INT64 && list[1].int64 == INT64_MAX - 6 && list[2].int64 == INT64_MAX - 3);
}

SF_TEST(other_bins_are_counted_from_the_quantile_sketch) {
    const sf_edges two = {2, .low = whole(0), .high = whole(4)}, four = {4, .low = whole(0), .high = whole(4)};
    const sf_array rows = {SF_INT64, 5, (int64_t[]){0, 1, 2, 2, 4}, NULL, 0};
    sf_summary *bare[] = {counters_of(&two, 0, rows), counters_of(&four, 0, rows)}, *full[2];
    SF_CHECK_FAILS(sf_summary_merge(bare[0], bare[1], &error), "different bins");
    for (size_t i = 0; i < 2; i++) {
        full[i] = counters_of(i ? &four : &two, 0, (sf_array){.type = SF_INT64});
        SF_CHECK_OK(sf_summary_add_sketch(full[i], "tails", &error));
        SF_CHECK_OK(sf_summary_update(full[i], &rows, &error));
    }
    SF_CHECK_OK(sf_summary_merge(full[0], full[1], &error));
    sf_estimate counts[4];
    SF_CHECK_OK(sf_summary_bin(full[0], &two, 0.95, counts, &error));
    SF_CHECK(!sf_summary_edges(full[0]) && counts[1].estimate == 4 && counts[2].estimate == 6);
    for (size_t i = 0; i < 2; i++) {
        sf_summary_destroy(bare[i]);
        sf_summary_destroy(full[i]);
    }
}
